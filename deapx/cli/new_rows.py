"""Reading the rows that ``deapx predict`` labels, lined up with the model's columns."""

import math
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import deapx
from deapx.data import CategoryColumn
from deapx.data.names import match_name
from deapx.data.reading.options import GAP_MARKERS
from deapx.wording import counted, listing, suggest


def read_new_rows(path: Path, options: dict[str, Any], model: Any, training: dict[str, Any]) -> Any:
    """Return every row of the file as the model takes it. ``training`` is its table's record."""
    options = _with_remembered(options, training.get("options", {}))
    columns = model.encoder_.columns
    names = [column.name for column in columns]
    known = training.get("columns", names)
    options.pop("text", None)  # the model says which columns are text
    # This reading is for the names alone, and a column read as text cannot stop it.
    raw = deapx.read_frame(path, **options, text=True)
    found = list(raw.columns)
    has_names = hasattr(model, "feature_names_in_")
    if _is_headerless(path, raw, options) or not (has_names or set(names) <= set(found)):
        sources = _by_position(path, found, names, known, training.get("target"))
    else:
        sources = _by_name(path, found, names, known)

    numeric = {
        source
        for source, column in zip(sources, columns, strict=True)
        if not isinstance(column, CategoryColumn)
    }
    # Where training had a category such as NA, that spelling alone stops marking a gap.
    gaps = {
        source: [marker for marker in GAP_MARKERS if marker not in column.known]
        for source, column in zip(sources, columns, strict=True)
        if isinstance(column, CategoryColumn) and not set(GAP_MARKERS).isdisjoint(column.known)
    }
    given = options.pop("verbatim", [])
    text = [name for name in found if name not in numeric]
    frame = deapx.read_frame(path, **options, text=text, verbatim=[*given, *gaps])
    for source, markers in gaps.items():
        frame[source] = frame[source].mask(frame[source].isin(markers))
    X = frame[sources].set_axis(names, axis=1)
    _warn_of_gaps(X)
    _warn_of_other_units(X, training.get("ranges", {}))
    return X if has_names else X.to_numpy()


def _with_remembered(given: dict[str, Any], at_fit: dict[str, Any]) -> dict[str, Any]:
    """Add the options that say what cells mean. Those about one file's layout do not carry."""
    missing = [*at_fit.get("missing", []), *given.get("missing", [])]
    return {"decimal": at_fit.get("decimal")} | given | {"missing": missing}


def _is_headerless(path: Path, raw: pd.DataFrame, options: dict[str, Any]) -> bool:
    if list(raw.columns) != [f"x{position}" for position in range(raw.shape[1])]:
        return False
    # A real header may read x0, x1 and so on, but it would be one more row.
    return len(deapx.read_frame(path, **options | {"header": False}, text=True)) == len(raw)


def _by_position(
    path: Path, found: list[str], names: list[str], known: list[str], target: str | None
) -> list[str]:
    layouts = {
        "the training table's": known,
        "those without the target": [name for name in known if name != target],
        "the model's own": names,
    }
    widths: dict[int, str] = {}
    for description, layout in layouts.items():
        if len(layout) == len(found):
            return [found[layout.index(name)] for name in names]
        widths.setdefault(len(layout), f"{len(layout)} ({description})")
    raise ValueError(
        f"{path} has {counted(len(found), 'column')} and no names to match them by. "
        f"Give it {' or '.join(widths.values())}, in order, or a header."
    )


def _by_name(path: Path, found: list[str], names: list[str], known: list[str]) -> list[str]:
    # A column that bears one training name exactly cannot stand in for another.
    spare = [name for name in found if name not in known]
    sources = [name if name in found else match_name(spare, name) for name in names]
    absent = [
        name
        for name, source in zip(names, sources, strict=True)
        if source is None or sources.count(source) > 1
    ]
    if absent:
        hint = suggest(absent[0], [name for name in spare if name not in sources])
        raise ValueError(
            f"{path} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listing(map(repr, absent))}.{hint} Its columns are {listing(map(repr, found))}."
        )
    return [source for source in sources if source is not None]


def _warn_of_gaps(X: pd.DataFrame) -> None:
    """Warn of what the model accepts without complaint, but knows nothing about."""
    messages = []
    gaps = X.isna()
    if blank := int(gaps.all(axis=1).sum()):
        messages.append(f"Predicted from no data: {counted(blank, 'empty row')}.")
    if len(X) > 1 and (empty := list(X.columns[gaps.all()])):
        messages.append(f"Empty in every row: {listing(map(repr, empty))}.")
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _warn_of_other_units(X: pd.DataFrame, ranges: dict[str, list[float]]) -> None:
    """Catch 5 where training had 5%, or grams where it had kilograms."""
    for name, values in X.select_dtypes("number").items():
        low, high = ranges.get(name, (-math.inf, math.inf))
        if 2 * values.between(low, high).sum() < values.count():
            warnings.warn(
                f"Column {name!r} lies mostly outside its range in training, {low:.6g} to "
                f"{high:.6g}. Check its units.",
                stacklevel=3,
            )
