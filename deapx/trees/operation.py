"""The record of a built-in operation. `operations` holds one for each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from deapx.jit import BlockKernel
from deapx.trees import kernels
from deapx.trees.intervals import Rule

Function = Callable[..., Any]


@dataclass(eq=False, repr=False)
class Operation:
    """All that deapx knows of one operation."""

    name: str
    arity: int
    #: The functions that mean it. The first takes arrays as well as numbers.
    functions: tuple[Function, ...]
    #: Maps the operands and the result to the partial derivative for each operand.
    derivative: Function
    bounds: Rule
    #: Maps sympy and the operands to an expression.
    sympy: Function | None
    #: By default, a loop over the first of ``functions``, which is then a NumPy ufunc.
    kernel: BlockKernel = None  # type: ignore[assignment]
    #: The sign between its operands in a formula.
    infix: str = ""
    #: A template with ``%s`` for each operand, and what a reader must be told of the notation.
    latex: str = ""
    latex_note: str = ""
    #: Whether formulas print ``name``, or the name that a set registered the function under.
    renames: bool = True
    #: Whether it gives truth values, and whether it takes whole numbers.
    is_test: bool = False
    is_bitwise: bool = False

    def __post_init__(self) -> None:
        function: Any = self.functions[0]
        self.function, self.kernel = function, self.kernel or kernels.of_ufunc(function)

    @property
    def primitive(self) -> Function:
        """The function for a primitive set: Python's operator if it has a sign, for its speed."""
        signed = self.infix or self.name == "neg"
        return self.functions[-1] if signed else self.functions[0]

    def __call__(self, *operands: Any) -> Any:
        """Apply it to float64 arrays or numbers through NumPy, with a float64 result."""
        if self.is_bitwise:
            operands = tuple(np.asarray(operand).astype(np.int64) for operand in operands)
        result = self.function(*operands)
        return result * 1.0 if self.is_test or self.is_bitwise else result

    def __repr__(self) -> str:
        return self.name
