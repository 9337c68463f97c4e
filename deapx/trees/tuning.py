"""The constants of trees, fitted to a table by Levenberg-Marquardt steps."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from deapx import jit
from deapx.arrays import Floats, Ints, Mask
from deapx.trees import descent, encoding, operations as ops
from deapx.trees.adjoints import AdjointVocabulary
from deapx.trees.evaluation import TreeEvaluator, Trees, joined_encodings
from deapx.trees.expressions import Expression
from deapx.trees.tracing import spelt_out
from deapx.trees.tree import Tree, encoding_of
from deapx.trees.vocabulary import vocabulary_of

MAX_CONSTANTS = 2_000


def _probability(value: Any) -> Any:
    return 1 / (1 + np.exp(-value))


def _logistic_root(value: Any) -> Any:
    probability = _probability(value)
    return np.sqrt(np.maximum(probability * (1 - probability), 1e-6))


def _logistic_deviance(value: Any, y: Any) -> Any:
    return 2 * np.abs(np.maximum(value, 0) - y * value + np.log(1 + np.exp(-np.abs(value))))


#: For each loss, the functions of a value and its target that `descent.tune` asks for.
LOSSES: dict[str, tuple[Any, ...]] = {
    "squared": (lambda value, y: 1.0, lambda value, y: y - value),
    "logistic": (
        lambda value, y: _logistic_root(value),
        lambda value, y: (y - _probability(value)) / _logistic_root(value),
        lambda value, y: np.sqrt(_logistic_deviance(value, y)),
    ),
}


class Fits(NamedTuple):
    """What `Tuner.tune` found for some trees."""

    #: For each tree, its sum of squares or twice its log loss. NaN if it is not compiled.
    deviances: Floats
    #: With ``linear``: each tree's intercept, and for each node of all the trees in turn, its
    #: weight if it heads a term, or else NaN.
    intercepts: Floats
    weights: Floats


class Tuner:
    """Tunes trees to one table.

    Parameters
    ----------
    pset, X
        As for `evaluate_trees`.
    y, weights
        A finite target for each row, and perhaps a weight above 0.
    loss
        One of `LOSSES`.
    linear
        ``"tree"`` judges a tree with its least-squares slope and intercept, and ``"terms"`` with
        a weight for each term of its top-level sum. Either is for the squared loss.
    keep_whole
        Whether to leave literals of type int as they are, such as the 2 of a square.
    """

    def __init__(
        self,
        pset: gp.PrimitiveSetTyped,
        X: ArrayLike,
        y: Floats,
        weights: Floats | None = None,
        loss: str = "squared",
        linear: str | None = None,
        keep_whole: bool = False,
    ) -> None:
        self._table, self._linear, self._keep_whole = TreeEvaluator(pset, X), linear, keep_whole
        self._targets = np.concatenate([y] if weights is None else [y, np.sqrt(weights)])
        self._losses, self._is_weighted = _losses(loss, weights is not None), weights is not None

    def tune(
        self, trees: Trees, steps: int, *, tolerance: float = 1e-7, ridge: float = 0.0
    ) -> Fits:
        """Take up to ``steps`` trial steps on each tree, in place. See `descent.tune`.

        A tree that changes gets new leaves, and loses its fitness. One with a primitive that is
        not compiled is left as it is.
        """
        pset, sizes = self._table.pset, np.fromiter(map(len, trees), np.int64, len(trees))
        ends, before = sizes.cumsum(), words_of(joined_encodings(trees))
        vocabulary = vocabulary_of(pset, AdjointVocabulary)
        present = np.flatnonzero(np.bincount(before[:, 0])).tolist()
        if blocked := [*present] if jit.DISABLED else [*vocabulary.learn(present) & {*present}]:
            runs = ~np.logical_or.reduceat(np.isin(before[:, 0], blocked), ends - sizes)
            fits = Fits(*(np.full(n, np.nan) for n in (len(trees), len(trees), len(before))))
            if runs.any():
                chosen = [trees[at] for at in np.flatnonzero(runs).tolist()]
                found = self.tune(chosen, steps, tolerance=tolerance, ridge=ridge)
                fits.deviances[runs], fits.intercepts[runs], fits.weights[runs.repeat(sizes)] = (
                    found
                )
            return fits

        program, n_symbols, losses = vocabulary.program(self._losses)
        joins = np.zeros(n_symbols, bool)
        tunable = _tunable(pset, n_symbols, self._keep_whole) if steps else joins.copy()
        if sizes.max(initial=0) > MAX_CONSTANTS:
            _check_count(tunable[before[:, 0]], ends - sizes)
        for symbol in present if self._linear == "terms" else ():
            joins[symbol] = is_join(pset, *encoding.SYMBOLS[symbol])
        words, mul = before.copy(), ops.MUL.kernel.address if self._is_weighted else 0
        table = self._table.data, self._table.shape, self._targets
        options = self._linear is not None, mul, *table, steps, float(tolerance), float(ridge)
        fits = Fits(*descent.tune(words, ends, program, losses, tunable, joins, *options))
        if steps:
            _write_back(trees, ends, before, words)
        return fits


def constant_gradients(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, X: ArrayLike, *, keep_whole: bool = False
) -> Floats:
    """Return the derivative of a tree's value by each of its constants, as (constants, rows).

    The constants are those that `tune_constants` changes, in prefix order.

    Parameters
    ----------
    tree
        A primitive tree whose primitives all run compiled.
    pset, X
        As for `evaluate_trees`.
    keep_whole
        Whether to leave whole numbers out, so that the constants are only the floats.
    """
    table, words = TreeEvaluator(pset, X), words_of(encoding_of(tree))
    vocabulary, present = vocabulary_of(pset, AdjointVocabulary), set(words[:, 0].tolist())
    if jit.DISABLED or vocabulary.learn(present) & present:
        raise ValueError("Gradients need a tree that runs compiled. See deapx.primitive_report.")
    program, n_symbols, one = vocabulary.program(_losses("squared", False)[:1])
    tunable = _tunable(pset, n_symbols, keep_whole)
    gradients = descent.jacobian(words.copy(), program, one, tunable, table.data, table.shape)
    return np.asarray(gradients[tunable[words[:, 0]]])


def is_join(pset: gp.PrimitiveSetTyped, name: str, arity: int) -> bool:
    """Tell whether a primitive joins the terms of a sum."""
    return ops.recognise(pset.context.get(name), arity) in (ops.ADD, ops.SUB)


@functools.cache
def _losses(name: str, weighted: bool) -> tuple[Expression, ...]:
    return tuple(spelt_out(*(_weighted(f), 3) if weighted else (f, 2)) for f in LOSSES[name])


def _weighted(function: Any) -> Any:
    return lambda value, y, root: root * function(value, y)


def words_of(encoded: bytes) -> Any:
    """Return an encoding as an array, with a row for each node."""
    return np.frombuffer(encoded, np.int32).reshape(-1, 4)


def _tunable(pset: gp.PrimitiveSetTyped, n_symbols: int, keep_whole: bool) -> Mask:
    """Floats are tuned; and whole numbers too, unless the set has a type for them."""
    tunable = np.zeros(n_symbols, bool)
    tunable[encoding.FLOAT] = True
    tunable[encoding.INTEGER] = not keep_whole and pset.terminals.keys() <= {object, float, bool}
    return tunable


def _check_count(is_constant: Mask, starts: Ints) -> None:
    if (most := np.add.reduceat(is_constant.astype(int), starts).max()) > MAX_CONSTANTS:
        raise ValueError(
            f"A tree has {most:,} constants, and at most {MAX_CONSTANTS:,} can be tuned together. "
            "Limit the size of the trees."
        )


def _write_back(trees: Sequence[Any], ends: Ints, before: Any, words: Any) -> None:
    """Give the trees new leaves for the literals that changed. Other trees share the old ones."""
    moved = np.flatnonzero(words.view(np.int64)[:, 1] != before.view(np.int64)[:, 1])
    words[moved, 0] = encoding.FLOAT
    owners, encoded, bounds = (
        ends.searchsorted(moved, "right"),
        words.tobytes(),
        [0, *ends.tolist()],
    )
    numbers = words.view(np.float64)[moved, 1].tolist()
    for node, owner, number in zip(moved.tolist(), owners.tolist(), numbers, strict=True):
        tree, position = trees[owner], node - bounds[owner]
        kind = type(old := tree[position])
        if type(kind) is gp.MetaEphemeral:  # it stays one, for gp.mutEphemeral
            leaf = object.__new__(kind)
            leaf.value = number
        else:
            leaf = gp.Terminal(number, False, old.ret)
        list.__setitem__(tree, position, leaf)
    for owner in np.unique(owners).tolist():
        tree, (start, end) = trees[owner], bounds[owner : owner + 2]
        if isinstance(tree, Tree):
            tree._encoding = encoded[start * encoding.NODE_BYTES : end * encoding.NODE_BYTES]
        if (fitness := getattr(tree, "fitness", None)) is not None:
            del fitness.values
