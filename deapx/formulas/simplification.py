"""Smaller trees with the very same values."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from deapx.formulas.conditions import condition_sign
from deapx.formulas.steps import Branch, Kind, Meaning, Step, flatten, fold
from deapx.formulas.text import INFIX
from deapx.trees import operations as ops
from deapx.trees.evaluation import TreeEvaluator
from deapx.trees.intervals import ANYTHING, Interval, point
from deapx.trees.primitives import constant
from deapx.trees.tree import Tree

# These can tell -0.0 from 0.0, which rules such as x + 0 = x do not keep apart.
_SEE_SIGNED_ZERO = {ops.DIVIDE, ops.POWER, ops.COPYSIGN, ops.ARCTAN2, ops.FLOOR_DIVIDE, Kind.OWN}
_CHOOSERS = (ops.MIN, ops.MAX, ops.FIRST_MIN, ops.FIRST_MAX)


class _Term(NamedTuple):
    branch: Branch
    #: Equal subtrees have the same key.
    key: int
    meaning: Meaning
    operands: list["_Term"]
    #: The values on finite rows. It is not finite if the term may be inf or NaN.
    bounds: Interval
    number: float | None = None


def simplify(tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped) -> Tree:
    """Return a new tree, never larger, whose value equals ``tree``'s on every finite row.

    Constants are folded, and ``x + 0``, ``x * 1``, ``x - x``, ``x / x``, branches never taken
    and the like are removed. Nothing is reordered, since that would change the rounding, and
    ``x - x`` stays if ``x`` could overflow. With a typed set, a primitive of your own, a power or
    an unprotected division, only arithmetic on constants is folded.
    """
    meanings: set[Meaning] = set()
    fold(tree, pset, lambda step, _: meanings.add(step.meaning))
    use_rules = isinstance(pset, gp.PrimitiveSet) and not meanings & _SEE_SIGNED_ZERO
    return Tree(flatten(fold(tree, pset, _Simplifier(pset, use_rules)).branch))


class _Simplifier:
    def __init__(self, pset: gp.PrimitiveSetTyped, use_rules: bool) -> None:
        self._use_rules, self._typed = use_rules, not isinstance(pset, gp.PrimitiveSet)
        # Folding with the evaluator itself gives its rounding.
        self._evaluator = TreeEvaluator(pset, np.zeros((1, len(pset.arguments))))
        self._keys: dict[Any, int] = {}

    def __call__(self, step: Step, operands: list[_Term]) -> _Term:
        if step.meaning in (Kind.LITERAL, Kind.NAMED_NUMBER) and (
            self._use_rules or isinstance(step.value, float)
        ):
            return self._number(float(step.value), step.node)
        branch = (step.node, *(operand.branch for operand in operands))
        foldable = operands and (self._use_rules or step.meaning in INFIX)
        if foldable and all(operand.number is not None for operand in operands):
            value = self._evaluator.values([Tree(flatten(branch))]).item()
            if math.isfinite(value):
                leaf = gp.Terminal(value, False, step.node.ret) if self._typed else None
                return self._number(value, leaf)
        if operands and self._use_rules and not condition_sign(step):  # (1 if x) reads best
            shorter = self._rule(step.meaning, operands)
            if shorter is not None:
                return shorter
        keys = [operand.key for operand in operands]
        if step.meaning in (ops.ADD, ops.MUL):
            keys.sort()
        key = self._key(step.meaning, step.name, *keys)
        return _Term(branch, key, step.meaning, operands, _bounds(step.meaning, operands))

    def _key(self, *identity: Any) -> int:
        return self._keys.setdefault(identity, len(self._keys))

    def _number(self, value: float, node: Any = None) -> _Term:
        branch = (constant(value) if node is None else node,)
        return _Term(branch, self._key(value.hex()), Kind.LITERAL, [], point(value), value)

    def _rule(self, meaning: Meaning, operands: list[_Term]) -> _Term | None:
        """Return a smaller term with the same values, if there is one."""
        a, b = operands[0], operands[-1]
        same, finite = a.key == b.key, a.bounds.finite and b.bounds.finite
        match meaning:
            case ops.ADD | ops.SUB if b.number == 0:
                return a
            case ops.MUL | ops.PROTECTED_DIV if b.number == 1:
                return a
            case ops.ADD if a.number == 0:
                return b
            case ops.MUL if a.number == 1:
                return b
            case ops.SUB if same and finite:
                return self._number(0.0)
            case ops.MUL if finite and 0 in (a.number, b.number):
                return self._number(0.0)
            case ops.PROTECTED_DIV if b.number == 0 or (same and finite):
                return self._number(1.0)
            case ops.NEG if a.meaning is ops.NEG:
                return a.operands[0]
            case ops.ABS if a.meaning in (ops.ABS, ops.PROTECTED_SQRT, ops.PROTECTED_EXP):
                return a
            case ops.IF_POSITIVE if a.number is not None:
                return operands[1] if a.number > 0 else b
            case ops.IF_POSITIVE if operands[1].key == b.key:
                return b
        return a if meaning in _CHOOSERS and same else None


def _bounds(meaning: Meaning, operands: list[_Term]) -> Interval:
    if meaning is Kind.COLUMN:
        return Interval(-sys.float_info.max, sys.float_info.max)
    if isinstance(meaning, Kind) or not all(operand.bounds.finite for operand in operands):
        return ANYTHING
    return meaning.bounds(*(operand.bounds for operand in operands))
