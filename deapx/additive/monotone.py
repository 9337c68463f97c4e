"""A proof that a tree only rises, or only falls, as constrained features move their given way.

It carries bounds and the signs of derivatives from the leaves up, so it holds for every input. It
errs on the safe side: ``x - x + x`` rises, but is refused.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from deap import gp

from deapx.arrays import Ints
from deapx.formulas.steps import Kind, Step, column_steps, step_of
from deapx.gp.leaves import FARTHEST
from deapx.trees import operations as ops
from deapx.trees.intervals import ANYTHING, Interval, point
from deapx.trees.operation import Operation

# Sets of the ways in which a value may move, as bits.
STILL, RISES, FALLS, EITHER = range(4)
_REVERSED = (STILL, FALLS, RISES, EITHER)


class _Trend(NamedTuple):
    bounds: Interval
    moves: int


def _sign(factor: Interval) -> int:
    """The way in which a product with this factor follows its other factor."""
    return RISES * (factor.high > 0) | FALLS * (factor.low < 0)


_INCREASING = ops.ADD, ops.MIN, ops.MAX, ops.SOFTSIGN, ops.TANH, ops.PROTECTED_EXP
#: Maps the operands' bounds to the way in which the result follows each operand.
_FOLLOWS: dict[Operation, Callable[..., tuple[int, ...]]] = {
    **dict.fromkeys(_INCREASING, lambda *operands: (RISES,) * len(operands)),
    ops.SUB: lambda a, b: (RISES, FALLS),
    ops.NEG: lambda a: (FALLS,),
    ops.MUL: lambda a, b: (_sign(b), _sign(a)),
    # A divisor that may be 0 makes the bounds infinite, which is refused.
    ops.PROTECTED_DIV: lambda a, b: (_sign(b), _REVERSED[_sign(a)]),
    ops.ABS: lambda a: (_sign(a),),
    ops.PROTECTED_SQRT: lambda a: (_sign(a),),
    ops.PROTECTED_LOG: lambda a: (RISES if a.low > 0 else EITHER,),
    ops.IF_POSITIVE: lambda condition, a, b: (EITHER, RISES, RISES),
}


@lru_cache(2**14)  # related trees share most of their subtrees
def _applied(operation: Operation, *operands: _Trend) -> _Trend:
    limits = [operand.bounds for operand in operands]
    bounds, moves = operation.bounds(*limits), STILL
    follows = _FOLLOWS[operation](*limits) if operation in _FOLLOWS else (EITHER,) * len(limits)
    for operand, way in zip(operands, follows, strict=True):
        moves |= operand.moves * bool(way & RISES) | _REVERSED[operand.moves] * bool(way & FALLS)
    # An overflow could end in NaN for some values of a constrained feature, and not for others.
    is_unsafe = not bounds.finite and any(operand.moves for operand in operands)
    return _Trend(bounds, EITHER if is_unsafe else moves)


class Constraints:
    """The weights that a term may have in a monotone sum.

    Parameters
    ----------
    pset, directions
        The primitive set, and -1, 0 or 1 for each of its arguments.
    """

    def __init__(self, pset: gp.PrimitiveSet, directions: Ints) -> None:
        self._pset, self._steps = pset, column_steps(pset)
        anywhere, ways = Interval(-FARTHEST, FARTHEST), {0: STILL, 1: RISES, -1: FALLS}
        self._columns = [_Trend(anywhere, ways[direction]) for direction in directions.tolist()]
        self._constrained = {
            pset.mapping[pset.arguments[at]].name for at in directions.nonzero()[0]
        }

    def moves(self, tree: gp.PrimitiveTree) -> int:
        """Return `STILL`, `RISES`, `FALLS`, or `EITHER` if nothing could be proved."""
        if self._constrained.isdisjoint([node.name for node in tree]):
            return STILL
        stack: list[_Trend] = []
        for node in reversed(tree):  # `fold` would list every column again for each tree
            step = step_of(node, self._pset, self._steps)
            stack.append(self._trend(step, [stack.pop() for _ in range(node.arity)]))
        return stack[0].moves

    def allows(self, tree: gp.PrimitiveTree, weight: float) -> bool:
        """Tell whether ``weight * softsign(tree)`` never moves against a constraint."""
        return not self.moves(tree) & (FALLS if weight > 0 else RISES)

    def _trend(self, step: Step, operands: list[_Trend]) -> _Trend:
        if isinstance(step.meaning, Operation):
            return _applied(step.meaning, *operands)
        if step.meaning is Kind.COLUMN:
            return self._columns[int(step.value)]
        if step.meaning is Kind.OWN:
            return _Trend(ANYTHING, EITHER * any(operand.moves for operand in operands))
        return _Trend(point(float(step.value)), STILL)
