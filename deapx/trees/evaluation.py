"""Trees applied to the rows of a table."""

from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats, Positions
from deapx.trees import encoding, machine
from deapx.trees.opcodes import recognise
from deapx.trees.own_primitives import NumPyEvaluator
from deapx.trees.primitives import column_names
from deapx.trees.tree import code_of


def evaluate_trees(
    trees: Iterable[gp.PrimitiveTree], pset: gp.PrimitiveSetTyped, X: ArrayLike
) -> Floats:
    """Return the value of each tree on each row of ``X``, as a (trees, rows) float64 array.

    The result is ``gp.compile``'s: to the last bit for arithmetic, and to rounding for
    functions such as ``sin``. Overflow and invalid operations give inf or NaN, silently.

    Parameters
    ----------
    trees
        Any primitive trees. A subtree that several of them share is computed once.
    pset
        Any primitive set. A tree with a primitive of your own runs through NumPy calls; the
        primitive must give the same result for the same operands.
    X
        A table with one column for each of ``pset``'s arguments, in their order.
    """
    if isinstance(trees, gp.PrimitiveTree):
        raise TypeError("trees must be a list of trees: pass [tree] for a single one.")
    return TreeEvaluator(pset, X).values(list(trees))


def as_table(X: ArrayLike, pset: gp.PrimitiveSetTyped) -> Floats:
    """Return ``X`` as a float64 matrix whose columns are ``pset``'s arguments."""
    if not isinstance(pset, gp.PrimitiveSetTyped):
        raise TypeError(f"pset must be a DEAP primitive set, not {type(pset).__name__}.")
    if np.iscomplexobj(X):
        raise ValueError("X holds complex numbers: pass their real and imaginary parts as columns.")
    try:
        table = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a dense table of numbers; encode any text: {error}") from error
    if table.ndim != 2 or table.shape[1] != len(pset.arguments):
        raise ValueError(
            f"X must have a row for each case and a column for each of pset's "
            f"{len(pset.arguments)} arguments, but its shape is {table.shape}."
        )
    if hasattr(X, "columns"):
        given, expected = [str(name) for name in X.columns], column_names(pset)
        if given != expected and sorted(given) == sorted(expected):
            raise ValueError(f"X has pset's columns in another order: pass X[{expected}].")
    return table


class TreeEvaluator:
    """Evaluates batches of trees on one table.

    Parameters
    ----------
    pset, X
        As for `evaluate_trees`.
    order
        Row numbers, if results are wanted in another order. ``X`` is then copied once, in
        the layout that is fastest to read again and again.
    """

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: ArrayLike, order: Positions | None = None
    ) -> None:
        table = as_table(X, pset)
        if order is not None:
            table = _reordered(table, order)
        elif not (table.flags.forc and table.flags.aligned):
            table = np.array(table, order="F")
        self.pset, self.table, self.order = pset, table, order
        self.n_rows = len(table)
        self._prepare()

    def _prepare(self) -> None:
        self._data = self.table.ravel(order="K")
        self._data.flags.writeable = False  # read-only input then needs no second compilation
        self._strides = (
            (1, self.n_rows) if self.table.flags.f_contiguous else (self.table.shape[1], 1)
        )
        self._meanings = np.zeros((encoding.OTHER_LITERAL + 1, 2))
        self._meanings[:, 0] = machine.LITERAL
        self._meanings[encoding.OTHER_LITERAL, 0] = machine.PYTHON
        self._positions: dict[str, int] = {}
        self._named_numbers: list[tuple[str, Real]] = []
        self._through_numpy = NumPyEvaluator(self.pset)

    def __getstate__(self) -> tuple[Any, ...]:
        # Meanings are indexed by symbols, which differ between processes.
        return self.pset, self.table, self.order, self.n_rows

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.pset, self.table, self.order, self.n_rows = state
        self._prepare()

    def values(self, trees: Sequence[gp.PrimitiveTree]) -> Floats:
        """Return a new (trees, rows) array of values."""
        return self.fill(trees, np.empty((len(trees), self.n_rows)))

    def fill(self, trees: Sequence[gp.PrimitiveTree], out: Floats) -> Floats:
        """Write each tree's values to its row of the C-ordered array ``out``, and return it."""
        if out.shape != (len(trees), self.n_rows):
            raise ValueError(f"out must have shape {len(trees), self.n_rows}, not {out.shape}.")
        for name, number in self._named_numbers:
            if self.pset.context.get(name) is not number:  # DEAP looks it up at each compilation
                self._prepare()
                break
        words = encoding.as_array(b"".join(map(code_of, trees)))
        if machine.run(words, self._meanings, self._data, self._strides, out):
            return out
        meanings = self._resolve(words[::4])
        if machine.run(words, meanings, self._data, self._strides, out):
            return out

        # The path is chosen tree by tree, so that a tree's values never depend on its batch.
        starts = np.cumsum([0, *map(len, trees[:-1])])
        own = np.logical_or.reduceat(meanings[words[::4], 0] == machine.PYTHON, starts)
        values = self._through_numpy(list(compress(trees, own)), self._column, self.n_rows)
        out[own] = values if self.order is None else values[:, self.order]
        if not own.all():
            out[~own] = self.values(list(compress(trees, ~own)))
        return out

    def _resolve(self, symbols: NDArray[np.int32]) -> Floats:
        """Look up the symbols that are new to this evaluator, in a copy that threads can share."""
        old = self._meanings
        meanings = np.zeros((len(encoding.SYMBOLS), 2))
        meanings[: len(old)] = old
        for symbol in set(symbols[meanings[symbols, 0] == machine.UNRESOLVED].tolist()):
            meanings[symbol] = self._meaning(*encoding.SYMBOLS[symbol])
        self._meanings = meanings
        return meanings

    def _meaning(self, name: str, arity: int) -> tuple[int, float]:
        if arity == 0 and (position := self._position(name)) is not None:
            return machine.COLUMN, position
        value = self.pset.context.get(name)
        if arity == 0 and isinstance(value, Real):
            self._named_numbers.append((name, value))
            return machine.NAMED_NUMBER, float(value)
        known = recognise(value, arity)
        return (machine.PYTHON if known is None else known.opcode), 0

    def _position(self, name: str) -> int | None:
        if name not in self._positions and name in self.pset.arguments:
            # Read again, since renameArguments may have been called meanwhile.
            self._positions = {argument: i for i, argument in enumerate(self.pset.arguments)}
        return self._positions.get(name)

    def _column(self, name: str) -> NDArray[Any] | None:
        """An argument's values in the user's row order, and of its declared type."""
        position = self._position(name)
        if position is None:
            return None
        values = np.empty(self.n_rows)
        values[slice(None) if self.order is None else self.order] = self.table[:, position]
        kind = self.pset.mapping[name].ret  # pset.ins may be a spent iterator
        exact = kind in (bool, int) and np.array_equal(values.astype(kind), values)
        return values.astype(kind) if exact else values


def _reordered(table: Floats, order: Positions) -> Floats:
    """``table[order]`` in column-major layout, without a second full-size copy."""
    result = np.empty(table.shape, order="F")
    step = max(2**16 // max(table.shape[1], 1), 64)
    for start in range(0, len(order), step):
        result[start : start + step] = table[order[start : start + step]]
    return result
