"""Primitive sets, trees, their variation and their compiled evaluation."""

from deapx.trees.declarations import by_columns, by_rows
from deapx.trees.evaluation import TreeEvaluator, evaluate_trees
from deapx.trees.generation import gen_half_and_half
from deapx.trees.primitives import ARITHMETIC, FUNCTIONS, column_names, constant, primitive_set
from deapx.trees.report import primitive_report
from deapx.trees.tree import Tree, clone
from deapx.trees.variation import cx_subtree, mut_point, mut_subtree

__all__ = [
    "ARITHMETIC",
    "FUNCTIONS",
    "Tree",
    "TreeEvaluator",
    "by_columns",
    "by_rows",
    "clone",
    "column_names",
    "constant",
    "cx_subtree",
    "evaluate_trees",
    "gen_half_and_half",
    "mut_point",
    "mut_subtree",
    "primitive_report",
    "primitive_set",
]
