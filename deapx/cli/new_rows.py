"""Reading the rows that ``deapx predict`` labels, lined up with the model's columns."""

import argparse
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from deapx.cli.files import reading_options
from deapx.cli.new_units import (
    in_training_units,
    recorded_units,
    refuse_recoded,
    stated_factors,
    with_either_decimal,
)
from deapx.cli.training_table import choose_column
from deapx.data import CategoryColumn
from deapx.data.categories import category_text
from deapx.data.names import match_names
from deapx.data.reading.cells import TEXT_TYPES, Table
from deapx.data.reading.options import GAP_MARKERS, ReadOptions
from deapx.data.reading.tables import frame_of, open_table
from deapx.data.units import CHECK_UNITS, SIGNS
from deapx.wording import counted, listing, suggest


def read_new_rows(
    arguments: argparse.Namespace, model: Any, training: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Return every row of the file as the model takes it, and the columns of ``--id`` as text.

    ``training`` is the record of the model's table. Columns that it does not use are not read.
    """
    path, options = arguments.table, reading_options(arguments)
    at_fit = training.get("options", {})
    options["missing"] = [*at_fit.get("missing", []), *options.get("missing", [])]
    has_names = hasattr(model, "feature_names_in_")
    inputs = [column.name for column in model.encoder_.columns]
    columns = [column for column in model.encoder_.columns if not column.left_out]
    offered = [column.name for column in columns]
    if hasattr(model, "model_"):  # a constant still needs a column to count the rows by
        columns = [model.encoder_.columns[at] for at in model.model_.used_columns()] or columns[:1]
    names = [column.name for column in columns]
    factors = stated_factors(offered, arguments.multiply, arguments.trust)
    stated = {name: factor for name, factor in factors.items() if name in names}
    known = training.get("columns", inputs)
    options.pop("text", None)  # the model says which columns are text
    table = open_table(path, ReadOptions.parse(options), keep_blanks=True)
    if table.is_sparse:
        absent = sorted(filter(re.compile(r"x\d+").fullmatch, set(names) - set(table.names)))
        zeros = [pa.repeat(0.0, len(table.lines))] * len(absent)
        table = replace(table, names=table.names + absent, columns=table.columns + zeros)
    found = list(table.names)
    id_names = [choose_column(found, name, "--id") for name in arguments.id]
    ids = {name: _as_written(table.columns[found.index(name)]) for name in id_names}
    if not table.has_header or not (has_names or set(names) <= set(found)):
        sources = _by_position(path, found, names, offered, known, training.get("target"))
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
    text = [name for name in sources if name not in numeric]
    table = _narrowed(table, sources, numeric)

    def read(decimal: str | None) -> pd.DataFrame:
        settings = options | {"decimal": decimal, "text": text, "verbatim": [*given, *gaps]}
        frame = frame_of(path, table, ReadOptions.parse(settings))
        signs, frame.attrs = frame.attrs.get(SIGNS, {}), {}
        for source, markers in gaps.items():
            frame[source] = frame[source].mask(frame[source].isin(markers))
        X = frame.set_axis(names, axis=1)
        X.attrs[SIGNS] = {n: signs[s] for n, s in zip(names, sources, strict=True) if s in signs}
        return X

    units = recorded_units(model, training)
    if "decimal" in at_fit and "decimal" not in options:
        X = with_either_decimal(read, at_fit["decimal"], units)
    else:
        X = read(options.get("decimal"))
    X = in_training_units(X, units, stated)
    for column in columns:
        if isinstance(column, CategoryColumn) and column.name not in stated:
            refuse_recoded(column, X[column.name])
    _warn_of_gaps(X)
    # The model expects all its columns. Those that it does not use get cells that draw no warning.
    unused = [c for c in model.encoder_.columns if c.name not in names]
    fillers = {c.name: c.known[0] for c in unused if isinstance(c, CategoryColumn) and c.known}
    X = X.join(pd.DataFrame(fillers, X.index, dtype="category")).reindex(columns=inputs)
    X.attrs[CHECK_UNITS] = False
    return X if has_names else X.to_numpy(), ids


def _as_written(cells: Any) -> Any:
    """Return a column as text. Whole numbers that a typed file holds as floats get no exponent."""
    if cells.type in TEXT_TYPES:
        return cells.to_pandas()
    return ["" if pd.isna(cell) else category_text(cell) for cell in cells.to_pylist()]


def _narrowed(table: Table, sources: list[str], numeric: set[str]) -> Table:
    """Return the model's columns alone. Where it has numbers, the file's own type gives way."""
    columns = dict(zip(table.names, table.columns, strict=True))
    for name in numeric:
        if pa.types.is_dictionary(columns[name].type):
            columns[name] = columns[name].cast(columns[name].type.value_type)
    return replace(
        table,
        names=sources,
        columns=[columns[name] for name in sources],
        declared_text=table.declared_text - numeric,
    )


def _by_position(
    path: Path,
    found: list[str],
    names: list[str],
    offered: list[str],
    known: list[str],
    target: str | None,
) -> list[str]:
    layouts = {
        "the training table's": known,
        "those without the target": [name for name in known if name != target],
        "the model's own": offered,
    }
    widths: dict[int, str] = {}
    for description, layout in layouts.items():
        if len(layout) == len(found):
            source_of = dict(zip(layout, found, strict=True))
            return [source_of[name] for name in names]
        widths.setdefault(len(layout), f"{len(layout)} ({description})")
    raise ValueError(
        f"{path} has {counted(len(found), 'column')} and no names to match them by. "
        f"Give it {' or '.join(widths.values())}, in order, or a header."
    )


def _by_name(path: Path, found: list[str], names: list[str], known: list[str]) -> list[str]:
    # A column that bears one training name exactly cannot stand in for another.
    present, taken = set(found), set(known)
    spare = [name for name in found if name not in taken]
    matches = iter(match_names(spare, [name for name in names if name not in present]))
    sources = [name if name in present else next(matches) for name in names]
    uses = Counter(sources)
    absent = [
        name
        for name, source in zip(names, sources, strict=True)
        if source is None or uses[source] > 1
    ]
    if absent:
        hint = suggest(absent[0], [name for name in spare if name not in uses])
        raise ValueError(
            f"{path} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listing(map(repr, absent))}.{hint} Its columns are {listing(map(repr, found))}."
        )
    return [source for source in sources if source is not None]


def _warn_of_gaps(X: pd.DataFrame) -> None:
    """Warn of what the model accepts without complaint, but knows nothing about."""
    gaps = X.isna().to_numpy()
    if blank := int(gaps.all(axis=1).sum()):
        warnings.warn(f"Predicted from no data: {counted(blank, 'empty row')}.", stacklevel=3)
    if len(X) > 1 and (empty := list(X.columns[gaps.all(axis=0)])):
        warnings.warn(f"Empty in every row: {listing(map(repr, empty))}.", stacklevel=3)
