"""Evaluation node by node in Python, for a tree with a primitive that is not compiled.

Nothing is shared between nodes, since such a primitive need not give the same result twice.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import NDArray

from deapx.trees.calling import call_by_row, call_on_columns, plain
from deapx.trees.operations import recognise
from deapx.trees.tracing import Style, Trace
from deapx.trees.vocabulary import Vocabulary

Step = Callable[[list[Any]], Any]
_ON_COLUMNS = (Style.COLUMNS, Style.COLUMNS_OR_ROWS)
_FLOAT = np.dtype(np.float64)


class SetError(ValueError):
    """An error in the primitive set, which no single tree is to blame for."""


class Interpreter:
    """Evaluates single trees. ``column`` maps a position to that column of the table."""

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        vocabulary: Vocabulary,
        column: Callable[[int], NDArray[Any]],
        n_rows: int,
    ) -> None:
        self.vocabulary, self._pset, self._column, self._n_rows = vocabulary, pset, column, n_rows
        self._columns: dict[str, NDArray[Any]] = {}
        self._steps: dict[str, Step] = {}
        self._styles: dict[str, Style] = {}
        self._error_handling: Any = np.geterr()

    def __call__(self, tree: Sequence[Any]) -> Any:
        """Return an array, or one value for all rows."""
        steps, stack = self._steps, []
        names = {node.name: node for node in tree if not isinstance(node, gp.Terminal)}
        for name in names.keys() - steps.keys():
            steps[name] = self._step(names[name])
        styles = list(map(self._styles.get, names))
        if Style.TREE_BY_ROWS in styles and not any(style in styles for style in _ON_COLUMNS):
            # Draws and changes of state must come in DEAP's order.
            function, arguments = gp.compile(tree, self._pset), self._pset.arguments
            return call_by_row(function, list(map(self._argument, arguments)), self._n_rows)
        with np.errstate(all="ignore"):
            for node in reversed(tree):
                if isinstance(node, gp.Terminal):
                    stack.append(self._named(node.value) if node.conv_fct is str else node.value)
                else:
                    operands = [stack.pop() for _ in node.args]
                    stack.append(steps[node.name](operands))
        return stack[0]

    def _named(self, name: str) -> Any:
        return self._argument(name) if name in self.vocabulary.positions else self._look_up(name)

    def _argument(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            values = self._column(self.vocabulary.positions[name])
            self._columns[name] = values = _as_declared(values, self._pset.mapping[name].ret)
            values.flags.writeable = False
        return self._columns[name]

    def _look_up(self, name: str) -> Any:
        if name not in self._pset.context:
            raise SetError(
                f"A tree uses {name!r}, which pset does not define. "
                "Pass the primitive set that the tree was built from."
            )
        return self._pset.context[name]

    def _step(self, node: gp.Primitive) -> Step:
        function, n_rows = self._look_up(node.name), self._n_rows
        trace = self.vocabulary.trace_of(node.name, node.arity)
        self._styles[node.name] = trace.style
        if trace.style is Style.COMPILED:
            return _compiled_step(node, function, trace, n_rows)
        if trace.style is Style.UNCLEAR:
            raise SetError(
                f"The primitive {node.name!r} {trace.reason}, and would give other values on whole "
                "columns than on one row at a time. Say which you mean: add it to the set as "
                "deapx.by_rows(function) or as deapx.by_columns(function)."
            )
        # pset.ins may be a spent iterator.
        column_types = {self._pset.mapping[name].ret for name in self._pset.arguments}
        places = [at for at, kind in enumerate(node.args) if kind in column_types | {object}]

        def by_row(operands: list[Any]) -> Any:
            if trace.style is Style.ROWS and np.ndarray not in map(type, operands):
                return plain(call_by_row(function, operands, 1)[0])
            return call_by_row(function, operands, n_rows)

        def by_row_with_handlers(operands: list[Any]) -> Any:
            with np.errstate(**self._error_handling):  # its `try` may expect NumPy to raise
                return by_row(operands)

        def on_columns(operands: list[Any]) -> Any:
            if any(type(each) is np.ndarray and each.dtype == object for each in operands):
                return by_row(operands)
            return call_on_columns(function, trace, operands, places, n_rows)

        if trace.style in _ON_COLUMNS:
            return on_columns
        return by_row_with_handlers if trace.handlers else by_row


def _compiled_step(node: gp.Primitive, function: Any, trace: Trace, n_rows: int) -> Step:
    """Run a compilable primitive through NumPy, in a tree that cannot be compiled."""
    expression: Any = trace.expression
    operation = recognise(function, node.arity)
    on_floats = expression if operation is None or operation.is_bitwise else operation.function
    last = expression.steps[-1] if expression.steps else None
    is_test = isinstance(last, tuple) and last[0].is_test

    def step(operands: list[Any]) -> Any:
        arrays = [each for each in operands if type(each) is np.ndarray]
        if len(arrays) < len(operands) and not all(map(_is_numeric, operands)):
            return call_by_row(function, operands, n_rows) if arrays else function(*operands)
        if not arrays:
            try:  # the function itself keeps a whole number whole, for a window's length
                return plain(function(*operands))
            except (ArithmeticError, AttributeError, TypeError, ValueError):
                return expression(*operands)
        kinds = [each.dtype.kind for each in arrays if each.dtype is not _FLOAT]
        if kinds and not all(map(_is_numeric, arrays)):
            return call_by_row(function, operands, n_rows)
        result = expression(*operands) if kinds else on_floats(*operands)
        if type(result) is not np.ndarray:
            return result
        truth_valued = is_test or all(np.result_type(each).kind == "b" for each in operands)
        return _as_declared(result, bool if truth_valued else node.ret)

    return step


def _is_numeric(value: Any) -> bool:
    if isinstance(value, float | int):
        return True
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"


def _as_declared(values: NDArray[Any], kind: Any) -> NDArray[Any]:
    """Floats as truth values or integers, if a typed set says so and nothing is lost."""
    if (kind is bool or kind is int) and values.dtype == _FLOAT:
        with np.errstate(invalid="ignore"):
            converted = values.astype(kind)
        return converted if (converted == values).all() else values
    return values
