"""Reading the table that ``deapx fit`` learns from, and recording what was found in it."""

import argparse
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

import deapx
from deapx.cli.files import reading_options, user_path
from deapx.cli.replacing import table_place
from deapx.cli.target import read_target
from deapx.data import CategoryColumn, ColumnWarning, TableEncoder, keep_columns
from deapx.data.categories import category_text, holds_categories
from deapx.data.frames import with_types
from deapx.data.names import find_column, loose, match_name
from deapx.data.reading.options import ReadOptions
from deapx.data.reading.tables import as_labels, features_and_target, open_table
from deapx.data.units import SIGNS
from deapx.metrics.labels import effective_weights
from deapx.tasks import Task
from deapx.wording import counted

#: The features; the target as any column is read, and as labels; and all the columns' names.
_Source = tuple[pd.DataFrame, pd.Series, pd.Series, list[str]]


class Rows(NamedTuple):
    """The columns to learn from, the target, and the columns of ``--weight`` and ``--group``."""

    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None
    groups: pd.Series | None

    def weighting(self, rows: Any = slice(None)) -> dict[str, Any]:
        """Return the keywords of a ``fit`` on these rows."""
        return {} if self.weights is None else {"sample_weight": self.weights.to_numpy()[rows]}


def read_training_table(arguments: argparse.Namespace) -> tuple[Rows, Task, dict[str, Any]]:
    """Return the rows, the target's task, and JSON data about the table."""
    X, y, labels, columns = _read(arguments)
    signs, X.attrs = X.attrs.get(SIGNS, {}), {}
    dropped = _dropped(columns, arguments.drop)
    if y.name in dropped:
        raise ValueError(f"{y.name!r} is the target. Take it out of --drop, or set --target.")
    left_out = {name: "not a feature" for name in columns if name not in X and name != y.name}
    left_out |= dict.fromkeys(dropped, "--drop")
    roles = {}
    for flag, wanted in ("--weight", arguments.weight), ("--group", arguments.group):
        if wanted is not None:
            name = choose_column(columns, wanted, flag)
            if name not in X or name in left_out:
                reason = left_out.get(name, "the target")
                raise ValueError(f"{flag} cannot use {name!r} ({reason}). Name another column.")
            roles[flag], left_out[name] = _filled(X[name][y.notna()], flag), flag
    weights = _weights(roles["--weight"]) if "--weight" in roles else None
    groups = roles["--group"].astype(object).map(category_text) if "--group" in roles else None
    X = X.drop(columns=list(left_out), errors="ignore")
    if X.columns.empty:
        raise ValueError("--drop leaves no column to learn from.")

    if unlabelled := int(y.isna().sum()):
        X = X[y.notna()]
    task, y, about_target = read_target(y, labels, arguments)
    kept = [choose_column(columns, name, "--keep") for name in arguments.keep]
    X = keep_columns(X, [name for name in kept if name in X])

    # Text stays text even if the held-out rows take all its words and leave only numbers.
    texts = [name for name, dtype in X.dtypes.items() if is_string_dtype(dtype)]
    X = with_types(X, {name: "string" for name in texts if holds_categories(X[name])})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)  # fitting warns of any that stay
        encoder = TableEncoder.fit(X, y=task.strata(task.encode(y)[1]), names=X.columns)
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
        "task": task.name,
        **about_target,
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
    return Rows(X, y, weights, groups), task, record


def _filled(cells: pd.Series, flag: str) -> pd.Series:
    if gaps := int(cells.isna().sum()):
        raise ValueError(
            f"{flag} {cells.name!r} is empty in {counted(gaps, 'row')}. Fill those in."
        )
    return cells


def _weights(cells: pd.Series) -> pd.Series:
    weights = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    if len(wrong := cells[~(np.isfinite(weights) & (weights >= 0))]):
        raise ValueError(
            f"--weight {cells.name!r} holds {str(wrong.iloc[0])[:60]!r}. "
            "A weight is a number, 0 or more."
        )
    if not weights.any():
        raise ValueError(f"--weight {cells.name!r} is 0 in every row.")
    # Some models take a weight for a count of rows, but weights such as amounts add no evidence.
    return pd.Series(effective_weights(weights.to_numpy()), weights.index, name=weights.name)


def _read(arguments: argparse.Namespace) -> _Source:
    path, options, target = user_path(arguments.table), reading_options(arguments), arguments.target
    if not path.exists() or (path.is_dir() and loose(arguments.table) in deapx.DATASETS):
        return _load_dataset(arguments)
    table = open_table(path, ReadOptions.parse(options), keep_blanks=False)
    columns = list(table.names)
    if target is not None:
        target = choose_column(columns, target, "--target")
    # As text, a column that is to be dropped or names groups cannot stop the reading.
    options["text"] = options.get("text", []) + _dropped(columns, arguments.drop)
    if arguments.group is not None:
        options["text"].append(choose_column(columns, arguments.group, "--group"))
    settings = ReadOptions.parse(options)
    X, y = features_and_target(path, table, target, settings)
    return X, y, as_labels(y, table, settings), columns


def _load_dataset(arguments: argparse.Namespace) -> _Source:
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
        y.name if arguments.target is None else choose_column(columns, arguments.target, "--target")
    )
    labels = y.astype("category") if target == y.name else frame[target]
    return frame.drop(columns=target), frame[target], labels, columns


def choose_column(columns: list[str], wanted: str, flag: str) -> str:
    """Return the column of this name, or failing that, the one at this 0-based position."""
    is_position = re.fullmatch(r"-?[0-9]+", wanted) and match_name(columns, wanted) is None
    return find_column(columns, int(wanted) if is_position else wanted, flag)


def _dropped(columns: list[str], wanted: list[str]) -> list[str]:
    return [choose_column(columns, name, "--drop") for name in wanted]
