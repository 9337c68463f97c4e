"""Trees applied to the rows of a table."""

import functools
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike, NDArray

from deapx import jit
from deapx.arrays import Floats, Positions
from deapx.trees import machine
from deapx.trees.encoding import symbols_of
from deapx.trees.expressions import Expression
from deapx.trees.interpreter import Interpreter, SetError
from deapx.trees.primitives import check_pset, column_names
from deapx.trees.tree import encoding_of
from deapx.trees.vocabulary import Vocabulary, vocabulary_of

Trees = Sequence[gp.PrimitiveTree]
_NO_TARGETS = np.empty(0)
# After this many trees in a row have raised, the fault is taken to be in the primitives.
_MOST_FAILURES_IN_A_ROW = 200


def evaluate_trees(
    trees: Iterable[gp.PrimitiveTree], pset: gp.PrimitiveSetTyped, X: ArrayLike
) -> NDArray[Any]:
    """Return the value of each tree on each row of ``X``, as a (trees, rows) float64 array.

    The result is ``gp.compile``'s: to the last bit for arithmetic, and to rounding for
    functions such as ``sin``. Overflow and invalid operations give inf or NaN, silently. If a
    tree gives text or other objects, the array holds objects. A tree in which a primitive
    raises any other error gives NaN, with a warning; if every tree does, the error is raised.

    Parameters
    ----------
    trees
        Any primitive trees. A subtree that several of them share is computed once.
    pset
        Any primitive set. `primitive_report` tells which of its primitives run compiled.
    X
        A table with one column for each of ``pset``'s arguments, in their order.
    """
    if isinstance(trees, gp.PrimitiveTree):
        raise TypeError("trees must be a list of trees: pass [tree] for a single one.")
    return TreeEvaluator(pset, X).outputs(list(trees))[0]


def as_table(X: ArrayLike, pset: gp.PrimitiveSetTyped) -> NDArray[Any]:
    """Return ``X`` as a matrix of floats or truth values, with ``pset``'s arguments as columns."""
    check_pset(pset)
    try:
        table = np.asarray(X)
        is_complex = table.dtype.kind == "c"
        table = table if is_complex or table.dtype == bool else table.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a dense table of numbers; encode any text: {error}") from error
    if is_complex:
        raise ValueError("X holds complex numbers: pass their real and imaginary parts as columns.")
    width = len(pset.arguments)
    if table.ndim == 1 == width:
        table = table[:, None]
    if table.ndim != 2 or table.shape[1] != width:
        raise ValueError(
            f"X must have a row for each case and a column for each of pset's "
            f"{width} arguments, but its shape is {table.shape}."
        )
    if hasattr(X, "columns"):
        given, expected = list(map(str, list(X.columns))), column_names(pset)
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

    Attributes
    ----------
    failures
        How many trees have raised an error, and so given NaN.
    interpreted
        Whether any tree has needed a primitive that is not compiled.
    """

    failures = _successes = _failures_in_a_row = 0
    interpreted = False
    _interpreter: Interpreter | None = None

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: ArrayLike, order: Positions | None = None
    ) -> None:
        table = as_table(X, pset)
        kind = table.dtype
        if order is not None:
            table = _reordered(table, order)
        self.__setstate__((pset, table.astype(np.float64, copy=False), order, kind))

    def __getstate__(self) -> tuple[Any, ...]:
        return self.pset, self.table, self.order, self._kind

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.pset, table, self.order, self._kind = state
        flags, n_rows = table.flags, len(table)
        self.table = table = table if flags.forc and flags.aligned else np.array(table, order="F")
        self.n_rows: int = n_rows
        self.data = table.ravel("K")
        self.data.setflags(write=False)  # else numba compiles again for read-only input
        by_columns = table.flags.f_contiguous
        self.shape = (n_rows, 1, n_rows) if by_columns else (n_rows, table.shape[1], 1)

    def values(self, trees: Trees) -> Floats:
        """Return a new (trees, rows) array of values."""
        return self.fill(trees, np.empty((len(trees), self.n_rows)))

    def fill(self, trees: Trees, out: Floats) -> Floats:
        """Write each tree's values to its row of the C-ordered array ``out``, and return it."""
        if out.shape != (len(trees), self.n_rows):
            raise ValueError(f"out must have shape {len(trees), self.n_rows}, not {out.shape}.")
        for row, result in self._run(trees, out, out[:, :0]).items():
            out[row] = _numbers(result, trees[row])
        return out

    def outputs(self, trees: Trees) -> tuple[NDArray[Any], list[int]]:
        """Return `values`, or objects if a tree gives any; and which trees raised an error."""
        out: NDArray[Any] = np.empty((len(trees), self.n_rows))
        results = self._run(trees, out, out[:, :0])
        if not results:
            return out, []
        if any(each is not None and each.dtype.kind not in "biuf" for each in results.values()):
            out = out.astype(object)
        for row, result in results.items():
            out[row] = np.nan if result is None else result
        return out, [row for row, result in results.items() if result is None]

    def sums(
        self,
        trees: Trees,
        losses: tuple[Expression, ...],
        targets: Floats,
        values: Floats | None = None,
    ) -> Floats:
        """Return the sum over the rows of each loss for each tree, and `fill` any ``values``.

        A loss is a function of a tree's value and of each row of the C-ordered ``targets``.
        """
        totals = np.empty((len(trees), len(losses)))
        out = totals[:, :0] if values is None else values
        for row, result in self._run(trees, out, totals, losses, targets.reshape(-1)).items():
            numbers = _numbers(result, trees[row])
            if values is not None:
                values[row] = numbers
            with np.errstate(all="ignore"):
                totals[row] = [np.sum(loss(numbers, *targets)) for loss in losses]
        return totals

    def _run(
        self,
        trees: Trees,
        out: Floats,
        totals: Floats,
        losses: tuple[Expression, ...] = (),
        targets: Floats = _NO_TARGETS,
    ) -> dict[int, NDArray[Any] | None]:
        """Fill the compiled trees' rows of ``out`` and ``totals``. Return the others' values."""
        vocabulary, joined = vocabulary_of(self.pset), joined_encodings(trees)
        if jit.DISABLED:
            return self._interpret(trees, range(len(trees)), vocabulary)
        table, n_symbols, loss_rows = vocabulary.program(losses)
        data = self.data, self.shape, targets
        if machine.run(joined, table, n_symbols, *data, loss_rows, out, totals):
            self._successes, self._failures_in_a_row = self._successes + len(trees), 0
            return {}

        # The path is chosen tree by tree, so that a tree's values never depend on its batch.
        not_compiled = vocabulary.learn(set(symbols_of(joined)))
        compiled, others = list[int](), list[int]()
        for row, tree in enumerate(trees):
            (compiled if not_compiled.isdisjoint(symbols_of(encoding_of(tree))) else others).append(
                row
            )
        if compiled:
            parts = out[compiled], totals[compiled]
            joined = joined_encodings([trees[row] for row in compiled])
            table, n_symbols, loss_rows = vocabulary.program(losses)
            machine.run(joined, table, n_symbols, *data, loss_rows, *parts)
            out[compiled], totals[compiled] = parts
            self._successes, self._failures_in_a_row = self._successes + len(compiled), 0
        return self._interpret(trees, others, vocabulary) if others else {}

    def _interpret(
        self, trees: Trees, rows: Iterable[int], vocabulary: Vocabulary
    ) -> dict[int, NDArray[Any] | None]:
        self.interpreted, interpreter = True, self._interpreter
        if interpreter is None or interpreter.vocabulary is not vocabulary:
            column = functools.partial(_column, self.table, self.order, self._kind)
            interpreter = self._interpreter = Interpreter(
                self.pset, vocabulary, column, self.n_rows
            )
        results: dict[int, NDArray[Any] | None] = {}
        errors = []
        for row in rows:
            try:
                values = _one_for_each_row(interpreter(trees[row]), self.n_rows)
            except (SetError, MemoryError):
                raise
            except Exception as error:
                error.add_note(f"This arose in the tree {trees[row]!s:.300}")
                errors.append(error)
                results[row] = None
                self._failures_in_a_row += 1
            else:
                results[row] = values if self.order is None else values[self.order]
                self._successes += 1
                self._failures_in_a_row = 0
        if errors:
            self._count(errors, all_failed=len(errors) == len(trees))
        return results

    def _count(self, errors: list[Exception], all_failed: bool) -> None:
        first_time = not self.failures
        self.failures += len(errors)
        if all_failed and (
            not self._successes or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW
        ):
            raise errors[0]
        if first_time:
            warnings.warn(
                f"A primitive raised {errors[0]!r:.200}. A tree that raises gives NaN and gets the "
                "worst fitness; a fitness counts such trees in its `failures`.",
                RuntimeWarning,
                stacklevel=1,
            )


def joined_encodings(trees: Trees) -> bytes:
    try:
        return b"".join([tree._encoding or encoding_of(tree) for tree in trees])
    except AttributeError:  # not every one is a `Tree`
        return b"".join(map(encoding_of, trees))


def _column(table: Floats, order: Positions | None, kind: Any, position: int) -> NDArray[Any]:
    """Return a column as the user gave it: a lag or a window depends on the order of its rows."""
    if order is None:
        return np.ascontiguousarray(table[:, position], kind)
    values = np.empty(len(table), kind)
    values[order] = table[:, position]
    return values


def _one_for_each_row(result: Any, n_rows: int) -> NDArray[Any]:
    if isinstance(result, list) and len(result) == n_rows:
        result = np.array(result)
    if not isinstance(result, np.ndarray):
        values = np.empty(n_rows, np.float64 if isinstance(result, float | int) else object)
        values.fill(result)
        return values
    if result.shape not in ((n_rows,), (1,), ()):
        raise ValueError(f"A tree must give a value for each of {n_rows} rows, not {result.shape}.")
    return result if result.shape == (n_rows,) else np.broadcast_to(result, n_rows)


def _numbers(values: NDArray[Any] | None, tree: gp.PrimitiveTree) -> Any:
    if values is None:
        return np.nan
    if values.dtype.kind not in "biuf" and len(values):
        raise ValueError(
            f"The tree {tree!s:.300} gives {values[0]!r:.50}, but a number is needed here. For "
            "trees that give text or objects, use LabelFitness or ScoreFitness."
        )
    return values


def _reordered(table: Floats, order: Positions) -> Floats:
    """``table[order]`` in column-major layout, without a second full-size copy."""
    result = np.empty(table.shape, order="F")
    step = max(2**16 // max(table.shape[1], 1), 64)
    for start in range(0, len(order), step):
        result[start : start + step] = table[order[start : start + step]]
    return result
