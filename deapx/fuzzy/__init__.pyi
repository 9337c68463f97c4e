from .layouts import (
    MAX_GRID_RULES as MAX_GRID_RULES,
    Block as Block,
    initial_rules as initial_rules,
)
from .pooling import pooled_grids as pooled_grids
from .rule_base import RuleBase as RuleBase
from .training import Schedule as Schedule, pooled_schedule as pooled_schedule, train as train
