"""Evaluation through NumPy calls, for trees that hold a primitive of the user's own."""

import functools
import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import NDArray

from deapx.trees import machine
from deapx.trees.encoding import as_array
from deapx.trees.opcodes import recognise
from deapx.trees.tree import code_of

Function = Callable[..., Any]
# The values at which protected functions usually take another branch.
_PROBES = np.array([0.0, 1.0, -1.0, 0.5, -2.75, 3.0, 1e-12, -1e-300, 1e3, -1e3, 1e200])


class NumPyEvaluator:
    """Runs each distinct subtree once, on whole columns in the user's row order."""

    def __init__(self, pset: gp.PrimitiveSetTyped) -> None:
        self._pset = pset
        self._forms: dict[tuple[str, int], Function] = {}

    def __call__(
        self, trees: Sequence[gp.PrimitiveTree], column: Callable[[str], Any], n_rows: int
    ) -> NDArray[np.float64]:
        """Return a row for each tree. ``column`` gives an argument's values, or None."""
        nodes = list(itertools.chain.from_iterable(trees))
        words = as_array(b"".join(map(code_of, trees)))
        _, origins, operands, last_use, roots = machine.share_subtrees(words)
        pending, last = iter(operands.tolist()), last_use[: len(origins)].tolist()
        wanted = set(roots.tolist())
        values: dict[int, Any] = {}
        with np.errstate(all="ignore"):
            for step, origin in enumerate(origins.tolist()):
                node = nodes[origin]
                if isinstance(node, gp.Terminal):
                    values[step] = self._leaf(node, column)
                    continue
                inputs = list(itertools.islice(pending, node.arity))
                values[step] = self._form(node)(n_rows, *[values[each] for each in inputs])
                for each in inputs:
                    if last[each] == step and each not in wanted:
                        values.pop(each, None)

        out = np.empty((len(trees), n_rows))
        for row, root in enumerate(roots[::-1].tolist()):
            try:
                out[row] = values[root]
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"A tree must give one number for each row, but {trees[row]} does not: {error}"
                ) from error
        return out

    def _leaf(self, node: gp.Terminal, column: Callable[[str], Any]) -> Any:
        if node.conv_fct is not str:
            return node.value
        values = column(node.value)
        return self._look_up(node.value) if values is None else values

    def _look_up(self, name: str) -> Any:
        if name not in self._pset.context:
            raise ValueError(
                f"A tree uses {name!r}, which pset does not define. "
                "Pass the primitive set that the tree was built from."
            )
        return self._pset.context[name]

    def _form(self, node: gp.Primitive) -> Function:
        form = self._forms.get((node.name, node.arity))
        if form is None:
            function = self._look_up(node.name)
            known = recognise(function, node.arity)
            if known is not None:
                counts = known.opcode < machine.IF_POSITIVE
                form = functools.partial(_call_known, known.on_arrays, counts)
            else:
                call = _call_on_columns if _suits_columns(function, node.args) else _call_by_row
                form = functools.partial(call, function)
            self._forms[node.name, node.arity] = form
        return form


def _call_known(function: Function, counts: bool, n_rows: int, *args: Any) -> Any:
    if counts:
        # In arithmetic True + True is 2, but NumPy would make it True.
        return function(*[a * 1 if getattr(a, "dtype", None) == np.bool_ else a for a in args])
    return function(*args)


def _call_on_columns(function: Function, n_rows: int, *args: Any) -> Any:
    # Copies, since results are shared between trees and the function may write to its operands.
    try:
        return function(*[a.copy() if isinstance(a, np.ndarray) else a for a in args])
    except ArithmeticError:  # plain Python numbers raise where arrays give inf or NaN
        return np.nan


def _call_by_row(function: Function, n_rows: int, *args: Any) -> Any:
    """Call ``function`` on Python numbers. A row outside its domain gives NaN."""
    columns = [
        a.tolist() if np.shape(a) == (n_rows,) and isinstance(a, np.ndarray) else [a] * n_rows
        for a in args
    ]
    results: list[Any] = []
    rows = itertools.starmap(function, zip(*columns, strict=True) if args else [()] * n_rows)
    while len(results) < n_rows:
        try:
            results.extend(rows)
        except (ArithmeticError, ValueError):
            results.append(np.nan)
    numeric = set(map(type, results)) <= {bool, int, float, np.bool_, np.int64, np.float64}
    return np.array(results) if numeric else np.fromiter(results, object, n_rows)


def _suits_columns(function: Function, types: Sequence[Any]) -> bool:
    """Whether to call ``function`` on whole columns, judged by trying it.

    One written for single numbers may fail on arrays or, worse, quietly differ: NumPy never
    raises the ZeroDivisionError that the usual protected division waits for.
    """
    rng = np.random.default_rng(0)
    columns: list[Any] = []
    for kind in types:
        values = rng.choice(_PROBES, 256)
        if kind in (bool, int):
            values = values.clip(-9, 9).astype(kind)
        columns.append(values)

    def attempt(*args: Any) -> NDArray[np.float64] | None:
        try:
            return np.asarray(_call_on_columns(function, 0, *args), dtype=np.float64)
        except Exception:
            return None

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        together = attempt(*columns)
        rows = zip(*[column.tolist() for column in columns], strict=True)
        singly = [attempt(*row) for row in rows]
        if all(result is None or result.ndim > 0 for result in singly):
            return not all(result is None for result in singly) or together is not None
        if together is None or together.shape not in ((), (256,)):
            return False
        together = np.broadcast_to(together, 256)
        expected = np.array([np.nan if r is None or r.ndim else r for r in singly])
        defined = np.isfinite(expected)
        if np.allclose(together[defined], expected[defined], rtol=1e-9, atol=0):
            return True
        # A function of the whole column, such as x - mean(x), differs for a good reason.
        half = attempt(*[column[128:] for column in columns])
        return (
            half is not None
            and half.shape == (128,)
            and not np.array_equal(half, together[128:], equal_nan=True)
        )
