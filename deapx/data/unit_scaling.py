"""Mapping each feature to [0, 1] and back, by a few rounded quantiles of the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from deapx.arrays import Floats
from deapx.checks import check_choice
from deapx.summaries import few_quantiles, rounded_apart

UNIT_SCALES = ("quantile", "minmax", None)


@dataclass(frozen=True, eq=False)
class UnitScaling:
    """A rising, piecewise-linear map for each column. With no columns it changes nothing.

    Attributes
    ----------
    knots
        For each column, a (2, n) array: values in the user's units, and their places in [0, 1].
        Model files hold these, so they are few and rounded.
    """

    knots: tuple[Floats, ...] = ()

    @classmethod
    def fit(cls, X: Floats, scale: str | None = "quantile") -> Self:
        """Learn the map: by ``"quantile"``, which survives outliers, or by ``"minmax"``.

        With None, ``X`` must lie in [0, 1] already. A constant column maps to 0.
        """
        check_choice("scale", scale, UNIT_SCALES)
        if scale is None:
            check_unit_range(X, "Scale them first, or pass scale='quantile'.")
            return cls()
        knots, rows_up_to = [], np.arange(1.0, len(X) + 1)
        for column in X.T:
            values = np.sort(column)
            if scale == "quantile":
                quantiles = few_quantiles(values, rows_up_to)
            else:
                quantiles = np.unique(values[[0, -1]])
            ranks = values.searchsorted(quantiles) + values.searchsorted(quantiles, "right")
            places = ((ranks - 1) / (2 * max(len(X) - 1, 1))).round(3)
            places[-1], places[0] = 1, 0
            knots.append(np.array([rounded_apart(quantiles), places]))
        return cls(tuple(knots))

    def transform(self, X: Floats) -> Floats:
        """Return ``X`` in [0, 1]. Values beyond the training range are clipped."""
        if not self.knots:
            check_unit_range(X, "The model was fitted on such features, unscaled.", slack=1)
        return self._map(X, 0)

    def inverse_transform(self, X: Floats) -> Floats:
        """Return points of [0, 1] in the user's units."""
        return self._map(X, 1)

    def to_unit(self, column: int, values: ArrayLike) -> Floats:
        """`transform` for values of one column."""
        return self._map_column(column, values, 0)

    def from_unit(self, column: int, values: ArrayLike) -> Floats:
        """`inverse_transform` for values of one column."""
        return self._map_column(column, values, 1)

    def _map(self, X: Floats, source: int) -> Floats:
        if not self.knots:
            return X
        result = np.empty(X.shape)
        # In blocks, so that reading and writing by column stays within the cache.
        for start in range(0, len(X), 8192):
            rows = slice(start, start + 8192)
            for column in range(X.shape[1]):
                result[rows, column] = self._map_column(column, X[rows, column], source)
        return result

    def _map_column(self, column: int, values: ArrayLike, source: int) -> Floats:
        values = np.asarray(values, dtype=np.float64)
        if not self.knots:
            return values
        given, wanted = self.knots[column][source], self.knots[column][1 - source]
        # Halves, because the gap between two finite values can overflow.
        mapped: Floats = np.interp(values / 2, given / 2, wanted / 2) * 2
        return mapped.clip(wanted[0], wanted[-1])


def check_unit_range(X: Floats, remedy: str, slack: float = 0.1) -> None:
    """Refuse features outside [0, 1]. Up to ``slack`` over, as from noise, passes."""
    X = np.atleast_2d(X)
    inside = ((-slack <= X) & (1 + slack >= X)).all(axis=0)
    if not inside.all():
        column = int(inside.argmin())
        raise ValueError(
            f"The features of X must lie in [0, 1], but column {column} (counting from 0) runs "
            f"from {X[:, column].min():.4g} to {X[:, column].max():.4g}. {remedy}"
        )
