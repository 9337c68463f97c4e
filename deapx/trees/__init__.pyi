from .declarations import by_columns as by_columns, by_rows as by_rows
from .evaluation import TreeEvaluator as TreeEvaluator, evaluate_trees as evaluate_trees
from .generation import gen_half_and_half as gen_half_and_half
from .primitives import (
    ARITHMETIC as ARITHMETIC,
    FUNCTIONS as FUNCTIONS,
    column_names as column_names,
    constant as constant,
    primitive_set as primitive_set,
)
from .report import primitive_report as primitive_report
from .tree import Tree as Tree, clone as clone
from .variation import cx_subtree as cx_subtree, mut_point as mut_point, mut_subtree as mut_subtree
