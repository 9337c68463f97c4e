"""Each primitive's routine with its reverse pass, for differentiating trees.

A value's *adjoint* is the derivative of the tree's result by that value. The reverse pass of a
primitive turns its result's adjoint into those of its operands, by the chain rule.
"""

import functools
from typing import Any

from deapx.trees import operations as ops
from deapx.trees.descent import ADJOINT, SEED
from deapx.trees.expressions import Expression
from deapx.trees.operation import Operation
from deapx.trees.tracing import spelt_out
from deapx.trees.vocabulary import Routine, Vocabulary, instructions_of


class AdjointVocabulary(Vocabulary):
    """A vocabulary for `descent`, whose routines go on past their result.

    After the forward instructions comes ``SEED``, which stands for the result's adjoint. Then
    come the reverse instructions, and an ``ADJOINT`` that names the value for each operand.
    """

    @staticmethod
    def routine_of(expression: Expression) -> Routine:
        arity, steps = expression.arity, [*expression.steps, 0.0]
        seed = arity + len(expression.steps)
        numbers: dict[Any, int] = {step: arity + at for at, step in enumerate(expression.steps)}

        def emit(step: Any) -> int:
            if step not in numbers:
                numbers[step] = arity + len(steps)
                steps.append(step)
            return numbers[step]

        def apply(operation: Operation, *operands: int) -> int:
            return emit((operation, operands))

        # In a branch that was not taken the adjoint is 0, and the partial derivative may be NaN.
        branches = any(isinstance(step, tuple) and step[0] is ops.WHERE for step in steps)
        adjoints = {expression.result: seed}
        for value, step in reversed(list(enumerate(expression.steps, arity))):
            if not isinstance(step, tuple) or value not in adjoints:
                continue
            (operation, operands), adjoint = step, adjoints[value]
            for operand, partial in zip(operands, _partials(operation), strict=True):
                if partial == 0:
                    continue
                if isinstance(partial, Expression):
                    factor = partial.fold([*operands, value], emit, apply)
                    share = apply(ops.MUL, adjoint, factor)
                    share = apply(ops.WHERE, adjoint, share, emit(0.0)) if branches else share
                else:
                    share = adjoint if partial == 1 else apply(ops.MUL, adjoint, emit(partial))
                known = adjoints.get(operand)
                adjoints[operand] = share if known is None else apply(ops.ADD, known, share)

        instructions, result = instructions_of(Expression(arity, tuple(steps), expression.result))
        instructions[seed - arity] = (SEED, 0, 0, 0)
        ends = [(ADJOINT, at, adjoints[at], 0) for at in range(arity) if at in adjoints]
        return instructions + ends, result


@functools.cache
def _partials(operation: Operation) -> list[Expression | float]:
    """The derivative by each operand: a number, or an expression of the operands and the result."""
    partials: list[Expression | float] = []
    for position in range(operation.arity):
        partial = spelt_out(_one_of(operation.derivative, position), operation.arity + 1)
        last = partial.steps[-1] if partial.result > operation.arity else None
        partials.append(last if isinstance(last, float) else partial)
    return partials


def _one_of(derivative: Any, position: int) -> Any:
    return lambda *values: derivative(*values)[position]
