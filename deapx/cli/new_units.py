"""Bringing the rows that ``deapx predict`` labels to the units and spellings of training."""

import math
import shlex
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.data import CategoryColumn
from deapx.data.categories import category_text, match_categories
from deapx.data.frames import columns_of, without_attrs
from deapx.data.names import find_column
from deapx.data.units import SIGNS, Units, surely_suit
from deapx.wording import listing


def recorded_units(model: Any, training: dict[str, Any]) -> dict[str, Units]:
    """Return the units of training. Files of format 1 have only ranges, in the table's record."""
    return {
        name: Units(low, high, max(low, -high, 0.0))
        for name, (low, high) in training.get("ranges", {}).items()
        if low < high
    } | {name: Units(*units) for name, units in model.column_units_.items()}


def stated_factors(names: list[str], multiply: list[str], trust: list[str]) -> dict[str, float]:
    """Return the factor of each column that ``--multiply`` or ``--trust`` settles."""
    factors = {find_column(names, name, "--trust"): 1.0 for name in trust}
    for setting in multiply:
        name, _, text = setting.rpartition("=")
        factor = float(pd.to_numeric(text, errors="coerce"))
        if not name or not math.isfinite(factor):
            raise ValueError(f"--multiply takes COLUMN=NUMBER, as in mass=0.001, not {setting!r}.")
        factors[find_column(names, name, "--multiply")] = factor
    return factors


def with_either_decimal(
    read: Callable[[str], pd.DataFrame], remembered: str, units: dict[str, Units]
) -> pd.DataFrame:
    """Read with both marks, since the one that ``fit`` was given may not be this file's."""
    readings, errors = [], []
    for mark in (remembered, "," if remembered == "." else "."):
        try:
            readings.append(read(mark))
        except ValueError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if readings[0].equals(readings[-1]):
        return readings[0]
    views = list(map(without_attrs, readings))
    first, last = views
    differing = [name for name in units if name in first and not first[name].equals(last[name])]
    if not differing:
        return readings[0]
    suitable = [
        reading
        for reading, X in zip(readings, views, strict=True)
        if all(X[n].dtype.kind in "if" and units[n].suits(_numbers(X[n])) for n in differing)
    ]
    if len(suitable) == 1:
        return suitable[0]
    name = differing[0]
    row = (first[name].ne(last[name]) & first[name].notna()).idxmax()
    raise ValueError(
        f"column {name!r} has a number that could be {first[name][row]} or {last[name][row]}. "
        "Name this file's decimal mark: add --decimal . or --decimal ,"
    )


def in_training_units(
    X: pd.DataFrame, units: dict[str, Units], stated: dict[str, float]
) -> pd.DataFrame:
    """Convert the columns whose units are stated or plain to see, and stop at doubtful ones."""
    signs, X, converted, doubts = X.attrs.get(SIGNS, {}), without_attrs(X), {}, []
    numbers = {
        name: _numbers(cells)
        for name, cells in zip(X.columns.tolist(), columns_of(X), strict=True)
        if cells.dtype.kind in "if"
    }
    for name in stated:
        if name not in numbers and stated[name] != 1:
            raise ValueError(f"--multiply is for numbers, and {name!r} holds other cells.")
    same_sign = [n for n in numbers if n in units and units[n].sign == signs.get(n, "")]
    matrix = np.array([numbers[name] for name in same_sign]).reshape(len(same_sign), len(X)).T
    settled = set(compress(same_sign, surely_suit([units[name] for name in same_sign], matrix)))
    for name, values in numbers.items():
        factor: float | None = stated.get(name, 1.0)
        if name in units and name not in stated and name not in settled:
            factor = units[name].factor(values, signs.get(name, ""))
        if factor is None:
            doubts.append((name, values, signs.get(name, "")))
        elif factor != 1:
            converted[name] = values * factor
    if doubts:
        (name, values, sign), *others = doubts
        setting = f"{name}={units[name].other_reading(sign) or 'FACTOR'}"
        raise ValueError(
            f"column {name!r} {units[name].contrast(values, sign)}. If its units differ, convert "
            f"it with --multiply {shlex.quote(setting)}. If it is right as read, add "
            f"--trust {shlex.quote(name)}."
            + (f" The same goes for {listing(repr(n) for n, *_ in others)}." if others else "")
        )
    if not converted:
        return X
    return X.drop(columns=list(converted)).join(pd.DataFrame(converted, X.index))[X.columns]


def refuse_recoded(column: CategoryColumn, cells: pd.Series) -> None:
    """Stop at M and F where training had male and female. One new category is ordinary."""
    counts = cells.astype(object).value_counts()
    counts = counts.groupby(list(map(category_text, counts.index)), sort=False).sum()
    new = counts[np.array(match_categories(list(counts.index), column.known)) < 0]
    knows_most = column.is_complete or column.pooled < 0.1
    if knows_most and len(new) > 1 and 2 * new.sum() > counts.sum():
        raise ValueError(
            f"column {column.name!r} mostly has categories that training never saw: "
            f"{listing(map(repr, new.index))}. Spell them as it did "
            f"({listing(map(repr, column.known))}), or if they are new ones, add "
            f"--trust {shlex.quote(column.name)}."
        )


def _numbers(cells: Any) -> Floats:
    return np.asarray(cells, dtype=float)
