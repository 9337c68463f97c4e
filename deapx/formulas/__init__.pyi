from .formula import Formula as Formula
from .parsing import parse_formula as parse_formula
from .simplification import simplify as simplify
from .text import feature_counts as feature_counts, formula_text as formula_text
from .writers import LANGUAGES as LANGUAGES, write as write
from .writers.latex import formula_latex as formula_latex
from .writers.numpy_source import formula_numpy as formula_numpy
from .writers.symbolic import formula_sympy as formula_sympy
