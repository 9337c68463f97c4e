"""Bringing the rows that ``deapx predict`` labels to the units and spellings of training."""

import math
import shlex
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.data import CategoryColumn
from deapx.data.categories import category_text, match_categories
from deapx.data.names import find_column
from deapx.data.units import SIGNS, Units
from deapx.wording import listing


def recorded_units(model: Any, training: dict[str, Any]) -> dict[str, Units]:
    """Return the units of training. Files of format 1 have only ranges, in the table's record."""
    return {
        name: Units(low, high, max(low, -high, 0.0))
        for name, (low, high) in training.get("ranges", {}).items()
        if low < high
    } | {name: Units(*units) for name, units in getattr(model, "column_units_", {}).items()}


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
    first, last = readings[0], readings[-1]
    differing = [name for name in units if name in first and not first[name].equals(last[name])]
    if not differing:
        return first
    suitable = [
        X
        for X in readings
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
    signs, converted, doubts = X.attrs.get(SIGNS, {}), {}, []
    for name, cells in X.items():
        factor: float | None = stated.get(str(name), 1.0)
        if cells.dtype.kind not in "if":
            if factor != 1:
                raise ValueError(f"--multiply is for numbers, and {name!r} holds other cells.")
            continue
        values, sign = _numbers(cells), signs.get(name, "")
        if name in units and name not in stated:
            factor = units[str(name)].factor(values, sign)
        if factor is None:
            doubts.append((str(name), values, sign))
        elif factor != 1:
            converted[str(name)] = values * factor
    if doubts:
        (name, values, sign), *others = doubts
        setting = f"{name}={units[name].other_reading(sign) or 'FACTOR'}"
        raise ValueError(
            f"column {name!r} {units[name].contrast(values, sign)}. If its units differ, convert "
            f"it with --multiply {shlex.quote(setting)}. If it is right as read, add "
            f"--trust {shlex.quote(name)}."
            + (f" The same goes for {listing(repr(n) for n, *_ in others)}." if others else "")
        )
    X = X.copy(deep=False)
    for name, values in converted.items():
        X[name] = values
    return X


def refuse_recoded(column: CategoryColumn, cells: pd.Series) -> None:
    """Stop at M and F where training had male and female. One new category is ordinary."""
    counts = cells.dropna().map(category_text).value_counts()
    new = counts[np.array(match_categories(list(counts.index), column.known)) < 0]
    knows_most = column.is_complete or column.pooled < 0.1
    if knows_most and len(new) > 1 and 2 * new.sum() > counts.sum():
        raise ValueError(
            f"column {column.name!r} mostly has categories that training never saw: "
            f"{listing(map(repr, new.index))}. Spell them as it did "
            f"({listing(map(repr, column.known))}), or if they are new ones, add "
            f"--trust {shlex.quote(column.name)}."
        )


def _numbers(cells: pd.Series) -> Floats:
    return np.asarray(cells.to_numpy(float, na_value=np.nan))
