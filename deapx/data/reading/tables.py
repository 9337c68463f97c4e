"""Read a user's file as a table, or as features and a target."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import pandas as pd

from deapx.data.names import find_column
from deapx.data.reading.cells import TEXT_TYPES, Table
from deapx.data.reading.column_types import MOST_NUMERIC_CODES, build_frame
from deapx.data.reading.formats import read_file
from deapx.data.reading.numbers import is_number
from deapx.data.reading.options import ReadOptions


def read_table(
    path: str | PathLike[str], target: str | int | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a file as features and a target.

    It may be delimited text, a workbook, Parquet, ARFF, KEEL, LIBSVM, Stata or SPSS, and may be
    compressed. Titles, notes, totals, blank rows and row names are left out. A file that is
    malformed or has two readings raises a ValueError that names the line and the option to set.

    Parameters
    ----------
    path : str or path
        A local file.
    target : str or int, optional
        The target's name, or its 0-based position. By default the declared or else the last column.
    **options
        Needed only when an error asks for one: ``separator``, ``decimal``, ``encoding``,
        ``sheet``; ``header`` (False, True or a number of rows), ``skip`` and ``footer`` (lines
        above and below the table); ``missing`` (further markers of a gap); ``text`` (columns that
        are categories, or True for all) and ``verbatim`` (the same, with ``NA`` as a category).
    """
    settings = ReadOptions.parse(options)
    table = open_table(path, settings, keep_blanks=False)
    X, y = features_and_target(path, table, target, settings)
    return X, as_labels(y, table, settings)


def read_quantities(
    path: str | PathLike[str], target: str | int | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """As `read_table`, for a target that is a quantity: ``5%`` is 0.05 however few its values."""
    settings = ReadOptions.parse(options)
    table = open_table(path, settings, keep_blanks=False)
    return features_and_target(path, table, target, settings)


def read_frame(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read every column of a file, and every data row in order.

    Unlike `read_table`, whose options it takes, this keeps row names and rows of empty cells, so
    that results line up with the file. ``text`` may name columns that the file lacks.
    """
    settings = ReadOptions.parse(options)
    return frame_of(path, open_table(path, settings, keep_blanks=True), settings)


def open_table(path: str | PathLike[str], options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a file's names and cells, for a caller that chooses their types by the names."""
    with _naming(path):
        return read_file(path, options, keep_blanks=keep_blanks)


def frame_of(path: str | PathLike[str], table: Table, options: ReadOptions) -> pd.DataFrame:
    """Finish `read_frame`."""
    with _naming(path):
        return build_frame(table, options)


def features_and_target(
    path: str | PathLike[str], table: Table, target: str | int | None, options: ReadOptions
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features, and the target as any other column is read."""
    with _naming(path):
        for listed in options.listed_columns.values():
            find_column(table.names, listed, "text")
        declared = [find_column(table.names, name, "@outputs") for name in table.targets]
        name, frame = _choose_target(table, target, declared), build_frame(table, options)
        X = frame.drop(columns=[name, *table.unused, *declared])
        if X.columns.empty:
            raise ValueError(
                f"it has no column but the target, {name[:60]!r}. If it should have, set separator."
            )
        if frame[name].isna().all():
            raise ValueError(f"the target, {name!r}, is empty. Set target to another column.")
        return X, frame[name]


def as_labels(y: pd.Series, table: Table, options: ReadOptions) -> pd.Series:
    """Finish `read_table`'s target. It is categorical if the file declares it so."""
    labels = _typed_labels(y, table, options)
    return labels.astype("category") if y.name in table.nominal or y.dtype == "category" else labels


def _choose_target(table: Table, target: str | int | None, declared: list[str]) -> str:
    """Return the column that ``target`` gives; by default the declared or the last one."""
    names = table.names
    if target is None:
        if len(declared) > 1:
            raise ValueError(f"it declares several outputs, {declared}. Set target to one.")
        return (declared or [name for name in names if name not in table.unused] or names)[-1]
    if (name := find_column(names, target, "target")) in table.unused and type(target) is not str:
        raise ValueError(
            f"column {target} ({name!r}) holds row names or is unused. Positions count every "
            "column of the file: set target to another, or to a name."
        )
    return name


def _typed_labels(y: pd.Series, table: Table, options: ReadOptions) -> pd.Series:
    """Return the target as numbers, unless that would alter or merge labels."""
    if y.dtype.kind not in "if":
        # ARFF's classes {0, 1} are the integers that they would be in a CSV file.
        may_convert = y.dtype.kind == "O" and not y.hasnans and not options.keeps_as_text(y.name)
        is_whole = y.drop_duplicates().astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
        return y.astype("int64") if may_convert and is_whole else y
    cells = table.columns[table.names.index(y.name)]
    if cells.type not in TEXT_TYPES or (n_labels := y.nunique()) > MOST_NUMERIC_CODES:
        return y
    written = (cells.filter(y.notna().to_numpy()) if y.hasnans else cells).unique().to_pylist()
    # As numbers, 01 would lose its zero, 5% its sign, and 1.10 its difference from 1.1.
    texts = {re.sub(r"^\+|[.,]0*$", "", text.strip()) for text in written}
    is_altered = any(re.match("0[0-9]", text) or not is_number(text or "0") for text in texts)
    if is_altered or len(texts) > n_labels:
        return pd.Series(cells.to_pylist(), name=y.name).str.strip().where(y.notna())
    return y


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
