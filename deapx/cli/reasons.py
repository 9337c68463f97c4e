"""The columns that ``deapx predict --reasons`` adds."""

from typing import Any

import numpy as np
import pandas as pd

from deapx.additive.readable.variables import round_to
from deapx.arrays import Floats, Positions
from deapx.formulas.explanation import Explanation, cell_text

_DIGITS = 4


def reason_columns(model: Any, X: Any, count: int, label: Any, predicted: Any) -> dict[str, Any]:
    """Return each row's largest reasons, as ``column = cell``, each beside its signed effect.

    Effects are on the log-odds of ``label``; or without one, on the score of what was predicted.
    A cell that changes nothing is no reason, so a row may have fewer than ``count``.
    """
    features, table = model.features(X), pd.DataFrame(X)
    count = min(count, len(model.model_.used_columns()))
    columns, effects = np.full((len(table), count), -1), np.zeros((len(table), count))
    labels = model.model_.link.labels if label is None else [label]
    for each in labels:
        rows = np.flatnonzero(predicted == each) if len(labels) > 1 else slice(None)
        if len(own := features[rows]):
            found = _largest(Explanation(model.model_, each), own, count)
            columns[rows, : found[0].shape[1]], effects[rows, : found[0].shape[1]] = found
    columns[effects == 0] = -1
    texts = np.full(columns.shape, "", dtype=object)
    for position, column in enumerate(model.encoder_.columns):
        rows, ranks = np.nonzero(columns == position)
        places, cells = pd.factorize(table.iloc[rows, position], use_na_sentinel=False)
        spelt = [f"{column.name} = {cell_text(cell)}" for cell in cells.tolist()]
        texts[rows, ranks] = np.array(spelt, dtype=object)[places]
    effects[effects == 0] = np.nan
    effects, result = round_to(effects, np.abs(effects) / 10 ** (_DIGITS - 1)), {}
    for rank in range(count):
        result[f"reason_{rank + 1}"] = texts[:, rank]
        result[f"effect_{rank + 1}" + ("" if label is None else f"_on_{label}")] = effects[:, rank]
    return result


def _largest(explanation: Explanation, features: Floats, count: int) -> tuple[Positions, Floats]:
    """Return the table's columns that move each row's score most, and their effects."""
    reasons = np.nan_to_num(explanation.reasons(features).to_numpy())
    order = np.argsort(-np.abs(reasons), axis=1, kind="stable")[:, :count]
    return np.array(explanation.columns, np.intp)[order], np.take_along_axis(reasons, order, 1)
