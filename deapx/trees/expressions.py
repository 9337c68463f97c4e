"""A function of a few numbers, spelt out in built-in operations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from deapx.trees.operation import Operation
from deapx.trees.operations import OPERATIONS

T = TypeVar("T")
MAX_STEPS = 1_000


@dataclass(frozen=True)
class Expression:
    """What tracing makes of a primitive. Called on numbers or arrays, it runs through NumPy.

    Values are numbered: first the ``arity`` operands, then the result of each step. A step is a
    constant, or an operation and the numbers of its operands.
    """

    arity: int
    steps: tuple[float | tuple[Operation, tuple[int, ...]], ...]
    result: int

    @classmethod
    def of(cls, operation: Operation) -> Self:
        """Return the expression that is just this operation."""
        arity = operation.arity
        return cls(arity, ((operation, tuple(range(arity))),), arity)

    def fold(
        self, operands: Sequence[T], constant: Callable[[float], T], apply: Callable[..., T]
    ) -> T:
        """Run the steps on values of any kind, with ``apply(operation, *values)``."""
        values = list(operands)
        for step in self.steps:
            if isinstance(step, tuple):
                values.append(apply(step[0], *[values[at] for at in step[1]]))
            else:
                values.append(constant(step))
        return values[self.result]

    def __call__(self, *operands: Any) -> Any:
        with np.errstate(all="ignore"):
            arrays = [np.asarray(operand, np.float64) for operand in operands]
            result = self.fold(arrays, np.asarray, Operation.__call__)
        return result if np.ndim(result) else float(result)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression.from_data, (self.to_data(), self.arity)

    def to_data(self) -> dict[str, Any]:
        """Return it as lists, names and numbers."""
        steps = [[s[0].name, *s[1]] if isinstance(s, tuple) else s for s in self.steps]
        return {"steps": steps, "result": self.result}

    @classmethod
    def from_data(cls, data: dict[str, Any], arity: int) -> Self:
        """The reverse of `to_data`. The checks keep compiled code within its memory."""

        def earlier(number: Any) -> int:
            if type(number) is not int or not 0 <= number < arity + len(steps):
                raise ValueError(f"a primitive's step reads {number!r}, which is no earlier value")
            return number

        if len(data["steps"]) > MAX_STEPS:
            raise ValueError(f"a primitive has more than {MAX_STEPS:,} steps")
        steps: list[Any] = []
        for step in data["steps"]:
            if not isinstance(step, list):
                steps.append(float(step))
            elif (operation := OPERATIONS[step[0]]).arity == len(step) - 1:
                steps.append((operation, tuple(map(earlier, step[1:]))))
            else:
                raise ValueError(f"{operation} takes {operation.arity} operands")
        return cls(arity, tuple(steps), earlier(data["result"]))
