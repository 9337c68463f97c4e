"""Read a user's file as a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import pandas as pd

from deapx.data.names import find_column
from deapx.data.reading.cells import Table
from deapx.data.reading.column_types import build_frame
from deapx.data.reading.formats import read_file
from deapx.data.reading.options import ReadOptions
from deapx.data.reading.targets import choose_target, declared_targets, typed_labels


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
    """Finish `read_table`."""
    with _naming(path):
        for listed in options.listed_columns:
            find_column(table.names, listed, "text")
        name, frame = choose_target(table, target), build_frame(table, options)
        X = frame.drop(columns=[name, *table.unused, *declared_targets(table)])
        if X.columns.empty:
            raise ValueError(
                f"it has no column but the target, {name[:60]!r}. If it should have, set separator."
            )
        y = typed_labels(frame[name], table, options)
        is_declared = name in table.nominal or frame[name].dtype == "category"
        return X, y.astype("category") if is_declared else y


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
