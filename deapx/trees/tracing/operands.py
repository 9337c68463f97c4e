"""Symbolic operands, which record what a function does with them."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from deapx.trees import operations as ops
from deapx.trees.operation import Operation
from deapx.trees.tracing.graph import Node
from deapx.trees.tracing.paths import Sign, Tracer

_ORDERINGS = (ops.LESS, ops.LESS_EQUAL, ops.GREATER, ops.GREATER_EQUAL)
_DIVISIONS = (ops.DIVIDE, ops.REMAINDER, ops.FLOOR_DIVIDE)


def _operators(operation: Operation) -> tuple[Any, Any, Any]:
    """Return the forward, the reflected and the in-place method of an operator."""

    def forward(self: "Symbolic", other: Any) -> "Operand":
        return python_operator(operation, self, other)

    def reflected(self: "Symbolic", other: Any) -> "Operand":
        return python_operator(operation, other, self)

    def in_place(self: "Symbolic", other: Any) -> "Operand":
        result = forward(self, other)
        if not (isinstance(self, Operand) and self.varies and self.tracer.columns):
            return result
        self.node = result.node  # every name for an array sees the change
        return self

    return forward, reflected, in_place


class Symbolic:
    """What takes part in arithmetic during a trace. `as_operand` gives its value."""

    __slots__ = ()

    def as_operand(self) -> "Operand":
        raise NotImplementedError

    def __neg__(self) -> "Operand":
        return python_operator(ops.NEG, self)

    def __pos__(self) -> "Operand":
        return replace(self.as_operand())

    def __abs__(self) -> "Operand":
        return python_operator(ops.ABS, self)

    def __invert__(self) -> "Operand":
        operand = self.as_operand()
        if not operand.node.is_truth:
            operand.tracer.note(Sign.NO_KERNEL, "uses ~ on a number")
        return python_operator(ops.NOT, operand)

    def __divmod__(self, other: Any) -> tuple["Operand", ...]:
        return tuple(python_operator(op, self, other) for op in (ops.FLOOR_DIVIDE, ops.REMAINDER))

    def __bool__(self) -> bool:
        operand = self.as_operand()
        operand.used_singly()
        return operand.tracer.decide(operand.node)

    def __round__(self, digits: Any = None) -> "Operand":
        if digits is None:
            return whole_number(ops.RINT, self)
        return self.as_operand().used_singly().unknown(Sign.NO_KERNEL, "rounds to decimals")

    def _as_python_number(self) -> NoReturn:
        tracer = self.as_operand().used_singly().tracer
        tracer.stop(Sign.NO_KERNEL, "uses a value as an index, a key, a count or text")

    def _as_sequence(self, *_: Any, **__: Any) -> NoReturn:
        operand = self.as_operand()
        sign = Sign.WHOLE_COLUMN if operand.varies else Sign.UNFINISHED
        operand.tracer.stop(sign, "uses a value as a sequence")

    def _unsupported(self, *_: Any) -> "Operand":
        return self.as_operand().unknown(Sign.NO_KERNEL, "uses an operator that has no kernel")

    def _as_text(self, *_: Any) -> str:
        self.as_operand().used_singly().tracer.note(Sign.NO_KERNEL, "turns a value into text")
        return "0"

    __add__, __radd__, __iadd__ = _operators(ops.ADD)
    __sub__, __rsub__, __isub__ = _operators(ops.SUB)
    __mul__, __rmul__, __imul__ = _operators(ops.MUL)
    __truediv__, __rtruediv__, __itruediv__ = _operators(ops.DIVIDE)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(ops.FLOOR_DIVIDE)
    __mod__, __rmod__, __imod__ = _operators(ops.REMAINDER)
    __pow__, __rpow__, __ipow__ = _operators(ops.POWER)
    __and__, __rand__, __iand__ = _operators(ops.BIT_AND)
    __or__, __ror__, __ior__ = _operators(ops.BIT_OR)
    __xor__, __rxor__, __ixor__ = _operators(ops.BIT_XOR)
    __lt__, __le__ = _operators(ops.LESS)[0], _operators(ops.LESS_EQUAL)[0]
    __gt__, __ge__ = _operators(ops.GREATER)[0], _operators(ops.GREATER_EQUAL)[0]
    __eq__, __ne__ = _operators(ops.EQUAL)[0], _operators(ops.NOT_EQUAL)[0]
    __float__ = __int__ = __index__ = __complex__ = __hash__ = _as_python_number
    __len__: Any = _as_sequence
    __iter__: Any = _as_sequence
    __contains__ = __array__ = __matmul__ = __rmatmul__ = _as_sequence
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = __rdivmod__ = _unsupported
    __str__ = __format__ = _as_text
    __array_ufunc__ = None  # so that a NumPy number leaves its arithmetic to our methods


@dataclass(eq=False, repr=False, slots=True)
class Operand(Symbolic):
    """A number for each row."""

    tracer: Tracer
    node: Node
    #: Whether it depends on the primitive's operands, row by row.
    varies: bool = True
    #: Whether NumPy made it. Its arithmetic then raises nothing.
    from_numpy: bool = False
    #: Where Python's ``**`` would have made it a complex number.
    complex_where: Node | None = None
    #: The truth values that chose its rows, as in ``a[mask]``.
    mask: Node | None = None

    def as_operand(self) -> "Operand":
        if not self.varies and self.node.operation is None and self.node.number is None:
            self.tracer.note(Sign.READS_OUTSIDE)
        return self

    def used_singly(self) -> "Operand":
        """Record a use that a NumPy array would refuse."""
        if self.varies:
            self.tracer.note(Sign.SINGLE_NUMBERS)
        return self

    def unknown(self, sign: Sign, words: str) -> "Operand":
        """Return an unknown value, so that tracing can go on and collect more signs."""
        self.tracer.note(sign, words)
        return Operand(self.tracer, Node(), self.varies)

    def must_be_real(self) -> None:
        """Raise what Python raises for a complex number, on the path where this is one."""
        if self.complex_where is not None:
            self.tracer.may_raise(TypeError("a complex number"), self.complex_where)

    def __getitem__(self, key: Any) -> "Operand":
        if isinstance(key, Operand) and key.node.is_truth and self.mask is key.mask is None:
            self.tracer.note(Sign.WRITES_ARRAY)
            return replace(self, mask=key.node)
        if isinstance(key, tuple) and not key:
            return self
        return self._as_sequence() if self.varies else self

    def __setitem__(self, key: Any, value: Any) -> None:
        new = operand_of(value, self.tracer)
        masked = isinstance(key, Operand) and key.node.is_truth and key.mask is None
        if not masked or new.mask is not (key.node if new.varies else None):
            self._as_sequence()
        self.tracer.note(Sign.WRITES_ARRAY)
        if self.node.is_truth and self.node.number is None and not new.node.is_truth:
            self.tracer.note(Sign.NO_KERNEL, "writes numbers to an array of truth values")
        self.node = self.tracer.graph.apply(ops.WHERE, key.node, new.node, self.node)
        self.varies = True

    def __getattr__(self, name: str) -> Any:
        return self.tracer.attribute(self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> "Operand":
        if "axis" in kwargs:
            self.tracer.note(Sign.ARRAY_IDIOM)
        return outside_call(self.tracer, "a method of an object", [self, *args, *kwargs.values()])

    def __enter__(self) -> "Operand":
        return self

    def __exit__(self, *_: Any) -> None:
        pass


def operand_of(value: Any, tracer: Tracer) -> Operand:
    """Return anything that a function computes with, or returns, as an operand."""
    if isinstance(value, Symbolic):
        return value.as_operand()
    if isinstance(value, Real | np.bool_):
        node = tracer.graph.constant(float(value))
        return Operand(tracer, node, varies=False, from_numpy=isinstance(value, np.generic))
    sign = Sign.LISTS if any_varies([value]) else Sign.NO_KERNEL
    tracer.note(sign, f"computes with a {type(value).__name__}, which is no number")
    return Operand(tracer, Node(), varies=False)


def symbols_in(values: Any) -> list[Symbolic]:
    """Return the symbolic values in nested lists and tuples."""
    if isinstance(values, list | tuple):
        return [symbol for value in values for symbol in symbols_in(value)]
    return [values] if isinstance(values, Symbolic) else []


def any_varies(values: Any) -> bool:
    """Tell whether any of these, at any depth, differs from row to row."""
    return any(isinstance(symbol, Operand) and symbol.varies for symbol in symbols_in(values))


def outside_call(tracer: Tracer, name: str, arguments: list[Any]) -> Operand:
    """Return the result of a call that the trace does not make."""
    varies = any_varies(arguments)
    tracer.note(Sign.CALLS_OUT if varies else Sign.NO_KERNEL, f"calls {name}")
    return Operand(tracer, Node(), varies)


def operands_of(values: tuple[Any, ...]) -> list[Operand]:
    """Return values, of which one at least is symbolic, as operands."""
    tracer = symbols_in(values)[0].as_operand().tracer
    return [operand_of(value, tracer) for value in values]


def apply(operation: Operation, *values: Any) -> Operand:
    """Return an operation's result as NumPy would give it."""
    operands = operands_of(values)
    tracer = operands[0].tracer
    masks = {operand.mask for operand in operands if operand.varies}
    if len(masks) > 1:
        tracer.stop(Sign.WHOLE_COLUMN, "combines different selections of rows")
    if operation is ops.ABS and operands[0].complex_where is not None:
        tracer.note(Sign.NO_KERNEL, "takes the magnitude of a power that may be complex")
        operands[0].used_singly()
    node = tracer.graph.apply(operation, *(operand.node for operand in operands))
    return Operand(tracer, node, bool(masks), True, None, next(iter(masks), None))


def python_operator(operation: Operation, *values: Any) -> Operand:
    """Return an operator's result, raising on the paths where Python's own numbers would."""
    operands = operands_of(values)
    result = apply(operation, *operands)
    tracer, graph = result.tracer, result.tracer.graph
    result.from_numpy = any(operand.from_numpy for operand in operands)
    if tracer.columns or (result.from_numpy and not tracer.in_numba):
        return result
    complex_where = [each.complex_where for each in operands if each.complex_where is not None]
    if operation in _ORDERINGS:
        for operand in operands:
            operand.must_be_real()
    elif operation in _DIVISIONS:
        by_zero = graph.apply(ops.EQUAL, operands[1].node, graph.constant(0))
        tracer.may_raise(ZeroDivisionError("division by zero"), by_zero)
    elif operation is ops.POWER and not tracer.in_numba:
        pole, overflow, root_of_negative = power_errors(operands[0], operands[1], result)
        tracer.may_raise(ZeroDivisionError("0 to a negative power"), pole)
        tracer.may_raise(OverflowError("result too large"), overflow)
        complex_where += [root_of_negative] * (root_of_negative.number != 0)
    for node in complex_where if not operation.is_test else ():
        result.complex_where = graph.apply(ops.OR, result.complex_where or graph.constant(0), node)
    return result


def power_errors(base: Operand, exponent: Operand, result: Operand) -> tuple[Node, Node, Node]:
    """Return where a power has a pole, where it is infinite, and where it has no real value."""
    a, b, y = (replace(each, from_numpy=True) for each in (base, exponent, result))
    finite = apply(ops.IS_FINITE, a) & apply(ops.IS_FINITE, b)
    overflow = apply(ops.IS_INF, y) & finite
    pole, no_root = overflow & (a == 0), apply(ops.IS_NAN, y) & finite
    # A constant exponent or a base such as abs(x) rules some of these out.
    never = result.tracer.graph.constant(0)
    has_root = never in ((a < 0).node, (apply(ops.FLOOR, b) != b).node)
    return (
        never if (b < 0).node is never else pole.node,
        overflow.node,
        never if has_root else no_root.node,
    )


def whole_number(rounding: Operation, value: Symbolic) -> Operand:
    """Return ``int``, ``round``, ``math.floor`` or ``math.ceil`` of a value."""
    operand = value.as_operand().used_singly()
    operand.must_be_real()
    if operand.node.is_truth:
        return replace(operand, from_numpy=False)
    result = apply(ops.ADD, apply(rounding, operand), 0.0)  # an integer has no negative zero
    for test, error in (ops.IS_NAN, ValueError), (ops.IS_INF, OverflowError):
        operand.tracer.may_raise(error("no integer"), apply(test, operand).node, result.node)
    return replace(result, from_numpy=False)
