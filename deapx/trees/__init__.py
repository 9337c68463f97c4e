"""Primitive sets, trees, their variation, their compiled evaluation and their formulas."""

from deapx.trees.declarations import by_columns, by_rows
from deapx.trees.evaluation import TreeEvaluator, evaluate_trees
from deapx.trees.formulas import feature_counts, formula_text
from deapx.trees.generation import gen_half_and_half
from deapx.trees.latex import formula_latex
from deapx.trees.parsing import parse_formula
from deapx.trees.primitives import ARITHMETIC, FUNCTIONS, column_names, constant, primitive_set
from deapx.trees.report import primitive_report
from deapx.trees.simplification import simplify
from deapx.trees.source import formula_numpy
from deapx.trees.symbolic import formula_sympy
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
    "feature_counts",
    "formula_latex",
    "formula_numpy",
    "formula_sympy",
    "formula_text",
    "gen_half_and_half",
    "mut_point",
    "mut_subtree",
    "parse_formula",
    "primitive_report",
    "primitive_set",
    "simplify",
]
