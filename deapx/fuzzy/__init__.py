"""Fuzzy terms, rule bases, their training by descent, and the classifier on them."""

from deapx.fuzzy.classifier import FuzzyClassifier
from deapx.fuzzy.layouts import MAX_GRID_RULES, Block, initial_rules
from deapx.fuzzy.pooling import pooled_grids
from deapx.fuzzy.rule_base import RuleBase
from deapx.fuzzy.training import Schedule, pooled_schedule, train

__all__ = [
    "MAX_GRID_RULES",
    "Block",
    "FuzzyClassifier",
    "RuleBase",
    "Schedule",
    "initial_rules",
    "pooled_grids",
    "pooled_schedule",
    "train",
]
