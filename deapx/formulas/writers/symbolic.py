"""Formulas as sympy expressions."""

from typing import Any

from deap import gp

from deapx.formulas.formula import Formula
from deapx.formulas.steps import Meaning, Scaling, Step, fold
from deapx.trees import operations as ops

_MOST_NODES = 20_000
_UNGUARDED: dict[Meaning, Meaning] = {
    ops.PROTECTED_DIV: ops.DIVIDE,
    ops.PROTECTED_SQRT: ops.SQRT,
    ops.PROTECTED_LOG: ops.LOG,
    ops.PROTECTED_EXP: ops.EXP,
}


def write(formula: Formula) -> Any:
    """Return an expression, or a dict of each class's."""
    pset, scaling = formula.pset, formula.encoder.scaling
    return formula.by_class(
        [_sympy(tree, pset, scaling, formula.guarded) for tree in formula.trees]
    )


def formula_sympy(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, *, scaling: Scaling = None
) -> Any:
    """Return ``tree`` as a sympy expression. Parameters are as for `formula_text`.

    Each column is ``sympy.Symbol(name, real=True)``. ``protected_div``, ``protected_log``,
    ``softsign`` and ``if_positive`` stay functions, which ``subs``, ``diff`` and ``lambdify``
    understand; ``expression.rewrite(sympy.Piecewise)`` spells them out. sympy reorders
    arithmetic, so values agree to rounding.
    """
    return _sympy(tree, pset, scaling, guarded=True)


def _sympy(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, scaling: Scaling, guarded: bool
) -> Any:
    if len(tree) > _MOST_NODES:
        raise ValueError(
            f"The formula has {len(tree):,} nodes, and sympy is too slow for over {_MOST_NODES:,}. "
            "Use the NumPy form, or fit a smaller model."
        )
    try:
        from deapx.formulas.writers.sympy_functions import expression
    except ModuleNotFoundError as error:
        raise ImportError("This form needs sympy: pip install 'deapx[sympy]'") from error

    def unguarded(step: Step, operands: list[Any]) -> Any:
        meaning = _UNGUARDED.get(step.meaning, step.meaning)
        return expression(step._replace(meaning=meaning), operands)

    try:
        return fold(tree, pset, expression if guarded else unguarded, scaling)
    except RecursionError:
        raise ValueError("The tree is too deep for sympy. Use formula_numpy instead.") from None
