"""Fuzzy terms, rule bases, and their training by descent."""

from deapx.fuzzy.layouts import MAX_GRID_RULES, Block, initial_rules
from deapx.fuzzy.pooling import pooled_grids
from deapx.fuzzy.rule_base import RuleBase
from deapx.fuzzy.training import Schedule, pooled_schedule, train

__all__ = [
    "MAX_GRID_RULES",
    "Block",
    "RuleBase",
    "Schedule",
    "initial_rules",
    "pooled_grids",
    "pooled_schedule",
    "train",
]
