"""Reading the table that ``deapx fit`` learns from, and recording what was found in it."""

import argparse
import re
import warnings
from typing import Any

import pandas as pd
from pandas.api.types import is_string_dtype

import deapx
from deapx.cli.files import reading_options, user_path
from deapx.cli.labels import class_labels
from deapx.cli.replacing import table_place
from deapx.data import CategoryColumn, ColumnWarning, TableEncoder, keep_columns
from deapx.data.categories import holds_categories
from deapx.data.frames import with_types
from deapx.data.names import find_column, loose, match_name
from deapx.data.reading.options import ReadOptions
from deapx.data.reading.tables import features_and_target, open_table
from deapx.data.units import SIGNS
from deapx.wording import counted


def read_training_table(
    arguments: argparse.Namespace,
) -> tuple[pd.DataFrame, pd.Series, dict[str, Any]]:
    """Return the columns to learn from, the labels, and JSON data that describes the table."""
    X, y, columns = _read(arguments)
    signs, X.attrs = X.attrs.get(SIGNS, {}), {}
    dropped = _dropped(columns, arguments.drop)
    if y.name in dropped:
        raise ValueError(f"{y.name!r} is the target. Take it out of --drop, or set --target.")
    left_out = {name: "not a feature" for name in columns if name not in X and name != y.name}
    left_out |= dict.fromkeys(dropped, "--drop")
    X = X.drop(columns=dropped, errors="ignore")
    if X.columns.empty:
        raise ValueError("--drop leaves no column to learn from.")

    unlabelled = int(y.isna().sum())
    if unlabelled and not arguments.drop_unlabelled:
        raise ValueError(
            f"the target, {y.name!r}, has missing labels in {counted(unlabelled, 'row')}. "
            "Label them, or leave them out with --drop-unlabelled."
        )
    if unlabelled:
        X, y = X[y.notna()], y.dropna().convert_dtypes()
    y = class_labels(y, arguments)
    kept = [_choose_column(columns, name, "--keep") for name in arguments.keep]
    X = keep_columns(X, [name for name in kept if name in X])

    # Text stays text even if the held-out rows take all its words and leave only numbers.
    texts = [name for name, dtype in X.dtypes.items() if is_string_dtype(dtype)]
    X = with_types(X, {name: "string" for name in texts if holds_categories(X[name])})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)  # fitting warns of any that stay
        encoder = TableEncoder.fit(X, y=y.cat.codes.to_numpy(int), names=X.columns)
    unused = {column.name: column.left_out for column in encoder.columns if column.left_out}
    left_out |= unused
    X = X.drop(columns=list(unused))
    if lost := [name for name in kept if name not in X]:
        reason = left_out.get(lost[0], "the target")
        raise ValueError(f"--keep cannot keep {lost[0]!r} ({reason}). It is for numbers and dates.")
    path = user_path(arguments.table)
    record = {
        "source": path.name,
        "place": table_place(path, arguments.out) if path.is_file() else None,
        "options": reading_options(arguments),
        "columns": columns,
        "target": y.name,
        "above": arguments.above,
        "rows": len(y),
        "unlabelled_rows": unlabelled,
        "classes": [(str(label), n) for label, n in y.value_counts(sort=False).items()],
        "features": list(X.columns),
        "categories": [
            (column.name, X[column.name].nunique())
            for column in encoder.columns
            if isinstance(column, CategoryColumn) and not column.left_out
        ],
        "gaps": [(name, int(count)) for name, count in X.isna().sum().items() if count],
        "left_out": list(left_out.items()),
    }
    X.attrs[SIGNS] = signs  # so that a model records the units of any source
    return X, y, record


def _read(arguments: argparse.Namespace) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Return the features, the target and the names of all the source's columns, in order."""
    path, options, target = user_path(arguments.table), reading_options(arguments), arguments.target
    if not path.exists() or (path.is_dir() and loose(arguments.table) in deapx.DATASETS):
        return _load_dataset(arguments)
    table = open_table(path, ReadOptions.parse(options), keep_blanks=False)
    columns = list(table.names)
    if target is not None:
        target = _choose_column(columns, target, "--target")
    # As text, a column that is to be dropped cannot stop the reading.
    options["text"] = options.get("text", []) + _dropped(columns, arguments.drop)
    return *features_and_target(path, table, target, ReadOptions.parse(options)), columns


def _load_dataset(arguments: argparse.Namespace) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    if loose(arguments.table) not in deapx.DATASETS:
        raise ValueError(
            f"there is no file {arguments.table}, nor a data set of that name "
            f"({', '.join(deapx.DATASETS)})."
        )
    if options := reading_options(arguments):
        raise ValueError(f"--{min(options)} is for files, and {arguments.table} is a data set.")
    X, y = deapx.load_dataset(arguments.table)
    frame = X.join(y)
    columns = list(frame.columns)
    target = (
        y.name
        if arguments.target is None
        else _choose_column(columns, arguments.target, "--target")
    )
    return frame.drop(columns=target), frame[target], columns


def _choose_column(columns: list[str], wanted: str, flag: str) -> str:
    """Return the column of this name, or failing that, the one at this 0-based position."""
    is_position = re.fullmatch(r"-?[0-9]+", wanted) and match_name(columns, wanted) is None
    return find_column(columns, int(wanted) if is_position else wanted, flag)


def _dropped(columns: list[str], wanted: list[str]) -> list[str]:
    return [_choose_column(columns, name, "--drop") for name in wanted]
