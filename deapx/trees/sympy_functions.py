"""The meaning of each step in sympy, which only this module imports."""

import operator
from collections.abc import Callable
from typing import Any

import sympy
from sympy.utilities.lambdify import implemented_function

from deapx.trees import functions as protected, machine
from deapx.trees.steps import Step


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
        slope = type(self).definition(*dummies).diff(dummies[argindex - 1])
        return slope.xreplace(dict(zip(dummies, self.args, strict=True)))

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


_abs, _min = _unevaluated(sympy.Abs), _unevaluated(sympy.Min)
_FORMS: dict[int, Callable[..., Any]] = {
    machine.ADD: operator.add,
    machine.SUB: operator.sub,
    machine.MUL: operator.mul,
    machine.NEG: operator.neg,
    machine.SAFE_DIV: protected_div,
    machine.SAFE_LOG: protected_log,
    machine.SOFTSIGN: softsign,
    machine.IF_POSITIVE: if_positive,
    machine.SAFE_SQRT: lambda a: sympy.sqrt(_abs(a)),
    machine.SAFE_EXP: lambda a: sympy.exp(_min(a, sympy.Integer(700))),
    machine.ABS: _abs,
    machine.MINIMUM: _min,
    machine.FIRST_MIN: _min,
    machine.MAXIMUM: _unevaluated(sympy.Max),
    machine.FIRST_MAX: _unevaluated(sympy.Max),
    machine.DIV: operator.truediv,
    machine.POWER: operator.pow,
    machine.SQUARE: lambda a: a**2,
    machine.SQRT: sympy.sqrt,
    machine.LOG: sympy.log,
    machine.EXP: sympy.exp,
    machine.SIN: sympy.sin,
    machine.COS: sympy.cos,
    machine.TAN: sympy.tan,
    machine.TANH: sympy.tanh,
}


def expression(step: Step, operands: list[Any]) -> Any:
    """Return the expression for one step."""
    if step.opcode == machine.COLUMN:
        return sympy.Symbol(step.name, real=True)
    if step.opcode in (machine.LITERAL, machine.NAMED_NUMBER):
        value = float(step.value)
        return sympy.Integer(int(value)) if value.is_integer() else sympy.Float(value)
    if step.opcode in _FORMS:
        return _FORMS[step.opcode](*operands)
    if not operands:
        raise ValueError(f"The tree's leaf {step.name} is no number, so sympy cannot hold it.")
    # The prefix keeps a user's gamma or protected_div apart from sympy's and from ours.
    name = step.name.replace(".", "_") if "." in step.name else f"own_{step.name}"
    return implemented_function(name, step.value)(*operands)
