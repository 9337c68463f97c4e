"""The link of a model whose formulas are new features, and predict nothing themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deapx.arrays import Floats


@dataclass(frozen=True)
class FeatureLink:
    """Each of ``count`` formulas gives a column of the output."""

    count: int

    @property
    def labels(self) -> list[Any]:
        """``f0``, ``f1`` and so on."""
        return [f"f{position}" for position in range(self.count)]

    def scores(self, values: Floats) -> Floats:
        """Return the values, kept finite."""
        return np.nan_to_num(values)

    def predict(self, values: Floats) -> Floats:
        """Return the features, as a (rows, count) array."""
        return self.scores(values)
