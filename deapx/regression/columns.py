"""Which columns a regression search draws on, and in what units."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from deapx.arrays import Floats, Positions
from deapx.data.redundancy import informative_columns
from deapx.data.scaling import fit_scaling
from deapx.regression.fitness import Rows
from deapx.regression.stepwise import forward_selection

#: A short formula has room for fewer columns than this, and each further one dilutes the search.
MOST_COLUMNS = 16
_SCREENING_ROWS = 1500
#: A column that varies by less than this share of its size is a position, like a year.
_LEAST_VARIATION = 0.02


def unit_scaling(X: Floats) -> Floats:
    """Return ``(center, spread)`` for each column, which bring it to about size 1.

    Columns are not centred, so that a product of them stays a product, unless they hardly vary.
    """
    scaling = np.zeros((X.shape[1], 2))
    for position, column in enumerate(X.T):
        size = np.abs(column / len(column)).sum() or 1.0
        if (column / size).std() < _LEAST_VARIATION:
            scaling[position] = fit_scaling(column, "standard")
        else:
            scaling[position, 1] = 1.0 if np.isin(column, (0, 1)).all() else size
    return scaling


def useful_columns(rows: Rows, seed: int) -> Positions:
    """Return at most `MOST_COLUMNS` columns: those that a linear model or a forest finds of use."""
    columns = informative_columns(rows.X)
    if len(columns) <= MOST_COLUMNS:
        return columns
    rows = rows.take(slice(_SCREENING_ROWS))
    X, y = rows.X[:, columns], (rows.y - rows.mean) / (rows.variance**0.5 or 1.0)
    linear, residuals = forward_selection(X.T, y, 3 * MOST_COLUMNS // 4)
    # The forest sees what is left, so that weak curves and interactions are not drowned out.
    forest = ExtraTreesRegressor(
        12, max_features=0.5, min_samples_leaf=5, max_depth=8, random_state=seed % 2**32
    )
    merit = sum(forest.fit(X, t, rows.weights).feature_importances_ for t in (y, residuals))
    ranked = dict.fromkeys([*linear, *np.argsort(-merit, kind="stable").tolist()])
    return np.sort(columns[list(ranked)[:MOST_COLUMNS]])
