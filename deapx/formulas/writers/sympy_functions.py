"""The meaning of each step in sympy, which only this module imports."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import sympy
from sympy.utilities.lambdify import implemented_function

from deapx.formulas.steps import Kind, Step
from deapx.trees import functions as protected, operations as ops
from deapx.trees.expressions import Expression
from deapx.trees.operation import Operation


class _Protected(sympy.Function):
    """A function that stays folded until it is given numbers.

    Spelt out, each repeats an operand, so nesting them would double the expression at each level.
    """

    definition: Callable[..., Any]
    is_real = True

    @classmethod
    def eval(cls, *operands: Any) -> Any:
        return cls.definition(*operands) if all(one.is_number for one in operands) else None

    def fdiff(self, argindex: int = 1) -> Any:
        dummies = [sympy.Dummy(real=True) for _ in self.args]
        derivative = type(self).definition(*dummies).diff(dummies[argindex - 1])
        return derivative.xreplace(dict(zip(dummies, self.args, strict=True)))

    def _eval_rewrite(self, rule: Any, args: Any, **hints: Any) -> Any:
        return type(self).definition(*args) if rule is sympy.Piecewise else None


class protected_div(_Protected):
    _imp_ = staticmethod(protected.div)

    @staticmethod
    def definition(a: Any, b: Any) -> Any:
        return sympy.S.One if b.is_zero else sympy.Piecewise((1, sympy.Eq(b, 0)), (a / b, True))

    @classmethod
    def eval(cls, *operands: Any) -> Any:
        return cls.definition(*operands) if operands[1].is_number else None


class protected_log(_Protected):
    _imp_ = staticmethod(protected.log)

    @staticmethod
    def definition(a: Any) -> Any:
        return sympy.Piecewise((0, sympy.Eq(a, 0)), (sympy.log(abs(a)), True))


class softsign(_Protected):
    _imp_ = staticmethod(protected.softsign)

    @staticmethod
    def definition(a: Any) -> Any:
        return a / (1 + abs(a))


class if_positive(_Protected):
    _imp_ = staticmethod(protected.if_positive)

    @staticmethod
    def definition(condition: Any, a: Any, b: Any) -> Any:
        return sympy.Piecewise((a, condition > 0), (b, True))


def _unevaluated(function: Any) -> Callable[..., Any]:
    """Spare sympy its search for signs and order, which is very slow on large operands."""
    return lambda *operands: function(*operands, evaluate=all(one.is_Atom for one in operands))


#: The ``s`` in which the operations' records write their sympy forms.
_NAMES = SimpleNamespace(
    **{
        **vars(sympy),
        **{kind.__name__: kind for kind in _Protected.__subclasses__()},
        **{name: _unevaluated(getattr(sympy, name)) for name in ("Abs", "Min", "Max")},
        "holds": lambda a: sympy.Ne(a, 0),
        "truncated": lambda a: sympy.sign(a) * sympy.floor(abs(a)),
    }
)


def _number(value: float) -> Any:
    return sympy.Integer(int(value)) if value.is_integer() else sympy.Float(value)


def _apply(operation: Operation, *operands: Any) -> Any:
    if operation.sympy is None:
        return implemented_function(operation.name.replace(".", "_"), operation)(*operands)
    return operation.sympy(_NAMES, *operands)


@functools.lru_cache(maxsize=256)
def _folded(name: str, expression: Expression) -> Any:
    """A function that sympy prints by name, and can spell out and differentiate."""

    def definition(*operands: Any) -> Any:
        # Numbers go in last, so that a branch not taken cannot divide by zero.
        dummies = [sympy.Dummy(real=True) for _ in operands]
        spelt_out = expression.fold(dummies, _number, _apply)
        return spelt_out.subs(dict(zip(dummies, operands, strict=True)))

    members = {"definition": staticmethod(definition), "_imp_": staticmethod(expression)}
    return type(name, (_Protected,), members)


def expression(step: Step, operands: list[Any]) -> Any:
    """Return the expression for one step."""
    if step.meaning is Kind.COLUMN:
        return sympy.Symbol(step.name, real=True)
    if step.meaning in (Kind.LITERAL, Kind.NAMED_NUMBER):
        return _number(float(step.value))
    # The prefix keeps a user's gamma or protected_div apart from sympy's and from ours.
    name = step.name.replace(".", "_") if "." in step.name else f"own_{step.name}"
    if isinstance(step.meaning, Operation):
        operation = step.meaning
        if not operation.is_test and operation is not ops.WHERE:
            return _apply(operation, *operands)
        return _folded(name, Expression.of(operation))(*operands)
    if isinstance(step.value, Expression):
        return _folded(name, step.value)(*operands)
    if not operands:
        raise ValueError(f"The tree's leaf {step.name} is no number, so sympy cannot hold it.")
    return implemented_function(name, step.value)(*operands)
