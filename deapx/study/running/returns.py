"""What a study records of the value that a user's function returns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.study.running.scoring import Scoring
from deapx.study.store.fronts import FRONT, SIGNS, hypervolume, objectives_of
from deapx.study.store.records import Outcome
from deapx.study.store.scorecard import CPU_SECONDS, EVALUATIONS, HYPERVOLUME, OWN_COLUMNS
from deapx.wording import listing, suggest

#: A logbook's field with more numbers than this, such as a genome, is kept as text.
_MAX_COLUMNS = 20


def record_return(outcome: Outcome, returned: Any, scoring: Scoring) -> None:
    """Fill in an outcome, or raise an error that says what is wrong with ``returned``."""
    card, main = scoring.card, scoring.card.main.name
    if not isinstance(returned, Mapping):
        if _number(returned) is None:
            raise TypeError(
                f"The function must return a number or a dict, such as {{{main!r}: 0.3, "
                f"'logbook': logbook}}, not {_described(returned)}."
            )
        returned = {main: returned}
    values = {name: value for name, value in returned.items() if value is not None}
    if "logbook" in values:
        outcome.curves = _curves(values.pop("logbook"))
        if (used := _numbers(outcome.curves.get(EVALUATIONS.name))) is not None:
            outcome.metrics[EVALUATIONS.name] = float(np.fmax.reduce(used))
    if "formula" in values:
        outcome.formula = str(values.pop("formula"))
    taken, computed = {*OWN_COLUMNS, CPU_SECONDS.name}, {}
    if FRONT in values:
        outcome.arrays = _front(values.pop(FRONT))
        objectives_of(outcome.arrays, card)  # refuses a front that contradicts the study
        if point := card.reference_points.get(scoring.dataset):
            # It is not stored, so that another reference point needs no new runs.
            computed[HYPERVOLUME.name] = hypervolume(outcome.arrays, card, point)
            taken.add(HYPERVOLUME.name)
    for name, value in values.items():
        if not isinstance(name, str) or name in taken:
            raise ValueError(
                f"The function returned {name!r}, which cannot name a column: it must be text, "
                f"and none of {', '.join(sorted(taken))}. Rename it."
            )
        if (number := _number(value)) is None:
            raise TypeError(
                f"The function returned {_described(value)} as {name!r}. Only 'logbook', 'front' "
                "and 'formula' may be anything but one number."
            )
        outcome.metrics[name] = number
    _check_main(main, outcome.metrics | computed)


def _check_main(main: str, found: dict[str, float]) -> None:
    if main not in found:
        raise ValueError(
            f"The function returned no {main!r}, which is the study's metric. The run has "
            f"{listing(map(repr, found), 20)}.{suggest(main, found)}"
        )
    if not math.isfinite(found[main]):
        raise ValueError(
            f"The function returned {found[main]} as {main!r}, and the study's metric must be "
            "finite. To count such a run as a bad one, return a large penalty."
        )


def _described(value: Any) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _numbers(value: Any) -> Floats | None:
    """A number or an array of them, flattened; None for anything else."""
    try:
        array = np.asarray(value)
        if array.dtype == object and not array.ndim:  # such as a Fraction, or a huge integer
            array = np.asarray(float(value))
    except (TypeError, ValueError, OverflowError):
        return None
    return array.astype(np.float64).ravel() if array.dtype.kind in "biuf" else None


def _number(value: Any) -> float | None:
    """One number, which may be in a tuple, as the values of a fitness are."""
    numbers = _numbers(value)
    return float(numbers[0]) if numbers is not None and len(numbers) == 1 else None


def _curves(logbook: Any) -> dict[str, NDArray[Any]]:
    records = logbook.to_dict("records") if isinstance(logbook, pd.DataFrame) else logbook
    if not isinstance(records, list) or not all(isinstance(each, Mapping) for each in records):
        raise TypeError(
            "'logbook' must be a Logbook, a list of dicts or a DataFrame, not "
            f"{_described(logbook)}."
        )
    rows = [_flattened(record) for record in _with_chapters(records)]
    curves: dict[str, NDArray[Any]] = {}
    for field in dict.fromkeys(field for row in rows for field in row):
        name = f"logbook_{field}" if field in ("run", "fold") else field
        curves |= _columns(name, [row.get(field) for row in rows])
    counts = _numbers(curves.get("nevals", curves.get("evals")))
    if counts is not None:
        curves.setdefault(EVALUATIONS.name, np.nancumsum(counts))
    return curves


def _with_chapters(logbook: Any) -> list[dict[Any, Any]]:
    """The records as they were given to ``Logbook.record``, with a dict for each chapter."""
    records = [dict(record) for record in logbook]
    for title, chapter in getattr(logbook, "chapters", {}).items():
        entries = _with_chapters(chapter)
        if len(entries) != len(records):  # it was recorded in some generations only
            if not all("gen" in entry for entry in entries):
                raise ValueError(f"The logbook's chapter {title!r} has gaps, so it needs 'gen'.")
            by_generation = {entry["gen"]: entry for entry in entries}
            entries = [by_generation.get(record.get("gen"), {}) for record in records]
        for record, shared, entry in zip(records, logbook, entries, strict=True):
            record[title] = {key: value for key, value in entry.items() if key not in shared}
    return records


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        name = f"{prefix}{key}"
        flat |= _flattened(value, f"{name}_") if isinstance(value, Mapping) else {name: value}
    return flat


def _columns(name: str, values: list[Any]) -> dict[str, NDArray[Any]]:
    """One field: as a column of numbers, as one for each place of an array, or else as text."""
    rows = []
    for value in values:
        row = np.empty(0) if value is None else _numbers(value)
        if row is None or len(row) > _MAX_COLUMNS:
            return {name: np.array(["" if each is None else str(each) for each in values])}
        rows.append(row)
    table = np.full((len(rows), max(1, *map(len, rows))), np.nan)
    for place, row in zip(table, rows, strict=True):
        place[: len(row)] = row
    if table.shape[1] == 1:
        return {name: table[:, 0]}
    return {f"{name}_{position}": column for position, column in enumerate(table.T)}


def _front(front: Any) -> dict[str, NDArray[Any]]:
    arrays = {}
    try:
        members = list(front.to_numpy() if isinstance(front, pd.DataFrame) else front)
        if members and hasattr(members[0], "fitness"):
            arrays[SIGNS] = np.sign(members[0].fitness.weights)
            members = [each.fitness.values for each in members]
        points = np.array(members, np.float64) if members else np.empty((0, 0))
    except (TypeError, ValueError, AttributeError):
        points = np.empty(0)
    if points.ndim != 2 or (len(points) and not points.size) or np.isnan(points).any():
        raise ValueError(
            "'front' must hold evaluated individuals, or points with a number for each objective. "
            "None may be NaN."
        )
    return {FRONT: points, **arrays}
