"""Choosing the columns of the pooled grids: every feature, and those that seem to act together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Floats, Ints, Mask, Positions
from deapx.fuzzy.layouts import Grid

_LEAST_PAIRS, _TRIPLES, _ROWS_FOR_TRIPLES = 20, 8, 1000
#: Interactions are scored on a sample of at most this size, so that their cost is bounded.
_SCORED_VALUES, _SCORED_ROWS, _SCORED_COLUMNS = 60_000, 2000, 100
#: About one pair in 50 reaches the first score by chance, and practically none the second.
_CHANCE_SCORE, _CLEAR_SCORE = 12.0, 40.0
#: The other pairs are left to chance, so that the members of an ensemble differ.
_SCORED_SHARE = 0.6


def pooled_grids(X: Floats, y: Positions, rng: np.random.Generator) -> list[Grid]:
    """Return the small grids for the rows ``X`` with class numbers ``y``.

    There is a grid for each feature. As many pairs are drawn, and at least 20: some by their
    `interaction_scores`, the rest evenly over the features. Up to two pairs with clear scores
    get finer grids too. Above 1,000 rows, the first eight pairs also give a grid with a third
    feature. Repeats are dropped.
    """
    n_rows, n_features = X.shape
    singles: list[Grid] = [((column,), 4) for column in range(n_features)]
    if n_features == 1:
        return singles
    columns = rng.permutation(n_features)[:_SCORED_COLUMNS]
    rows = rng.permutation(n_rows)[: min(_SCORED_ROWS, _SCORED_VALUES // len(columns))]
    # One class against the rest, so that the cost does not grow with the classes.
    scores = interaction_scores(X[rows][:, columns], y[rows] == y[rows[0]])

    n_pairs = max(n_features, _LEAST_PAIRS)
    evidence = np.sqrt(np.triu(scores - _CHANCE_SCORE, 1).clip(0))
    drawn = _draw(evidence.ravel(), int(_SCORED_SHARE * n_pairs), rng)
    scored = np.column_stack(np.unravel_index(drawn, scores.shape))
    pairs: list[Sequence[int]] = columns[scored].tolist()
    while len(pairs) < n_pairs:
        order = rng.permutation(n_features).tolist()
        pairs += zip(order[::2], order[1::2], strict=False)
    # A curved surface needs evidence. Without it, a pair gets a plane with a twist.
    grids = [(pair, 3 if n < len(drawn) else 2) for n, pair in enumerate(pairs[:n_pairs])]
    # The output is a mean over grids, so on a wide table one grid would drown among the rest.
    for pair in scored[scores[tuple(scored.T)] > _CLEAR_SCORE][:2]:
        grids += [(columns[pair].tolist(), size) for size in (4, 5)]

    if n_rows > _ROWS_FOR_TRIPLES and n_features > 2:
        for pair in pairs[:_TRIPLES]:
            taken = np.isin(columns, pair)
            weights = np.where(taken, 0, scores[taken].sum(axis=0) + 1e-9)
            grids.append(((*pair, int(columns[_draw(weights, 1, rng)[0]])), 3))
    return singles + sorted({(tuple(sorted(grid)), size) for grid, size in grids})


def interaction_scores(X: Floats, target: Mask) -> Floats:
    """Return a (features, features) array: how much each pair explains that an additive fit misses.

    Each feature gives a straight and a curved column. A pair's score sums the squared
    z-statistics of its four products against the residuals, and is about 4 by chance.
    """
    straight = _standardised(X.astype(np.float32))
    squares = straight**2
    curved = _standardised(squares - straight * (squares * straight).mean(axis=0))
    basis, centred = np.hstack([straight, curved]), (target - target.mean()).astype(np.float32)
    ridge = basis.T @ basis + 10 * np.eye(basis.shape[1], dtype=np.float32)
    residuals = centred - basis @ np.linalg.solve(ridge, basis.T @ centred)
    weighted = basis * residuals[:, None]
    # The floor keeps two sparse columns that barely overlap from scoring.
    variances = (basis**2).T @ weighted**2 + 1e-3 * (residuals @ residuals) + 1e-12
    statistics = (basis.T @ weighted) ** 2 / variances
    scores: Floats = statistics.reshape(2, X.shape[1], 2, X.shape[1]).sum(axis=(0, 2))
    return scores.astype(np.float64)


def _standardised(X: NDArray[np.float32]) -> NDArray[np.float32]:
    # The floor keeps rounding errors in a constant column, such as a flag's square, near 0.
    result: NDArray[np.float32] = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-3)
    return result


def _draw(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Up to ``count`` different positions, with chances in proportion to ``weights``."""
    count = min(count, int(np.count_nonzero(weights)))
    if not count:
        return np.empty(0, np.int64)
    return rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
