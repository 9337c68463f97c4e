"""Smaller trees with the very same values."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from deapx.trees import machine
from deapx.trees.evaluation import TreeEvaluator
from deapx.trees.formulas import INFIX
from deapx.trees.primitives import constant
from deapx.trees.steps import Branch, Step, flatten, fold
from deapx.trees.tree import Tree

# These can tell -0.0 from 0.0, which rules such as x + 0 = x do not keep apart.
_SEE_SIGNED_ZERO = {machine.DIV, machine.POWER, machine.PYTHON}
_CHOOSERS = (machine.MINIMUM, machine.MAXIMUM, machine.FIRST_MIN, machine.FIRST_MAX)
_LARGEST = sys.float_info.max


class _Term(NamedTuple):
    branch: Branch
    #: Equal subtrees have the same key.
    key: int
    opcode: int
    operands: list["_Term"]
    #: No value on a finite row is larger in size. It is inf if the term may be inf or NaN.
    bound: float
    number: float | None = None


def simplify(tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped) -> Tree:
    """Return a new tree, never larger, whose value equals ``tree``'s on every finite row.

    Constants are folded, and ``x + 0``, ``x * 1``, ``x - x``, ``x / x``, branches never taken
    and the like are removed. Nothing is reordered, since that would change the rounding, and
    ``x - x`` stays if ``x`` could overflow. With a typed set, a primitive of your own, a power or
    an unprotected division, only arithmetic on constants is folded.
    """
    opcodes: set[int] = set()
    fold(tree, pset, lambda step, _: opcodes.add(step.opcode))
    use_rules = isinstance(pset, gp.PrimitiveSet) and not opcodes & _SEE_SIGNED_ZERO
    return Tree(flatten(fold(tree, pset, _Simplifier(pset, use_rules)).branch))


class _Simplifier:
    def __init__(self, pset: gp.PrimitiveSetTyped, use_rules: bool) -> None:
        self._use_rules, self._typed = use_rules, not isinstance(pset, gp.PrimitiveSet)
        # Folding with the evaluator itself gives its rounding.
        self._evaluator = TreeEvaluator(pset, np.zeros((1, len(pset.arguments))))
        self._keys: dict[Any, int] = {}

    def __call__(self, step: Step, operands: list[_Term]) -> _Term:
        if step.opcode in (machine.LITERAL, machine.NAMED_NUMBER) and (
            self._use_rules or isinstance(step.value, float)
        ):
            return self._number(float(step.value), step.node)
        branch = (step.node, *(operand.branch for operand in operands))
        foldable = operands and (self._use_rules or step.opcode in INFIX)
        if foldable and all(operand.number is not None for operand in operands):
            value = self._evaluator.values([Tree(flatten(branch))]).item()
            if math.isfinite(value):
                leaf = gp.Terminal(value, False, step.node.ret) if self._typed else None
                return self._number(value, leaf)
        if operands and self._use_rules:
            shorter = self._rule(step.opcode, operands)
            if shorter is not None:
                return shorter
        keys = [operand.key for operand in operands]
        if step.opcode in (machine.ADD, machine.MUL):
            keys.sort()
        key = self._key(step.opcode, step.name, *keys)
        return _Term(branch, key, step.opcode, operands, _bound(step.opcode, operands))

    def _key(self, *identity: Any) -> int:
        return self._keys.setdefault(identity, len(self._keys))

    def _number(self, value: float, node: Any = None) -> _Term:
        branch = (constant(value) if node is None else node,)
        bound = abs(value) if math.isfinite(value) else math.inf
        return _Term(branch, self._key(value.hex()), machine.LITERAL, [], bound, value)

    def _rule(self, opcode: int, operands: list[_Term]) -> _Term | None:
        """Return a smaller term with the same values, if there is one."""
        a, b = operands[0], operands[-1]
        same, finite = a.key == b.key, max(a.bound, b.bound) < math.inf
        match opcode:
            case machine.ADD | machine.SUB if b.number == 0:
                return a
            case machine.MUL | machine.SAFE_DIV if b.number == 1:
                return a
            case machine.ADD if a.number == 0:
                return b
            case machine.MUL if a.number == 1:
                return b
            case machine.SUB if same and finite:
                return self._number(0.0)
            case machine.MUL if finite and 0 in (a.number, b.number):
                return self._number(0.0)
            case machine.SAFE_DIV if b.number == 0 or (same and finite):
                return self._number(1.0)
            case machine.NEG if a.opcode == machine.NEG:
                return a.operands[0]
            case machine.ABS if a.opcode in (machine.ABS, machine.SAFE_SQRT, machine.SAFE_EXP):
                return a
            case machine.IF_POSITIVE if a.number is not None:
                return operands[1] if a.number > 0 else b
            case machine.IF_POSITIVE if operands[1].key == b.key:
                return b
        return a if opcode in _CHOOSERS and same else None


def _bound(opcode: int, operands: list[_Term]) -> float:
    """Rounding is monotone, so the same arithmetic on the operands' bounds gives a bound."""
    bounds = [operand.bound for operand in operands]
    if opcode == machine.COLUMN:
        return _LARGEST
    if not bounds or math.inf in bounds:
        return math.inf
    match opcode:
        case machine.ADD | machine.SUB:
            return bounds[0] + bounds[1]
        case machine.MUL:
            return bounds[0] * bounds[1]
        case machine.SAFE_DIV if operands[1].number:
            return bounds[0] / bounds[1]
        case machine.SIN | machine.COS | machine.TANH | machine.SOFTSIGN:
            return 1.0
        case machine.SAFE_SQRT:
            return math.sqrt(bounds[0])
        case machine.SAFE_LOG:
            return 745.0  # of the smallest float above 0
        case machine.SAFE_EXP:
            return 2 * math.exp(min(bounds[0], 700.0))
    chooses = opcode in (*_CHOOSERS, machine.NEG, machine.ABS, machine.IF_POSITIVE)
    return max(bounds) if chooses else math.inf
