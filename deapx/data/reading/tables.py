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

    The format is told from the content: delimited text (CSV, TSV, columns between spaces), ARFF,
    KEEL, a workbook (xlsx, xls, ods) or Parquet. Titles, blank rows and row names are left out.
    The columns of a file with no header are named ``x0``, ``x1`` and so on. Options are needed
    only when an error asks for one.

    Parameters
    ----------
    path : str or path
        A local file.
    target : str or int, optional
        The target's name, forgiving letter case and stray spaces, or its 0-based position among
        the file's columns, row names included. By default the declared or else the last column.
    **options
        separator : str
            One character, ``"tab"``, or ``"space"`` for any run of spaces and tabs.
        decimal : {".", ","}
            The decimal mark. The other mark may group thousands.
        encoding : str
            Needed unless the text is UTF-8, UTF-16 or Windows-1252.
        header : bool or int
            Whether the table's first row names the columns; or how many rows do.
        skip, footer : int
            How many lines lie above the table, and how many that are not blank below it.
        sheet : str or int
            A workbook's sheet, by name or 0-based position.
        missing : str or list of str
            Further cells that mark a missing value, beside empty ones, ``?``, ``NA`` and the like.
        text : str, list of str or True
            Columns to keep as text, so that ``01`` is not read as 1. True is every column.
        verbatim : str or list of str
            Columns to keep as text in which ``NA``, ``?`` and the like are categories, not gaps.

    Returns
    -------
    X : pandas.DataFrame
        The features: numbers, booleans and text, with missing values left missing.
    y : pandas.Series
        The target. Labels that numbers would alter, such as ``01``, or ``1.10`` beside ``1.1``,
        stay text.

    Raises
    ------
    ValueError
        If the file is malformed or can be read in two ways. The message names the line or
        column, and the option that settles it.
    OSError
        If the file cannot be opened.

    See Also
    --------
    read_frame : Every column, with no target.
    """
    settings = ReadOptions.parse(options)
    return features_and_target(
        path, open_table(path, settings, keep_blanks=False), target, settings
    )


def read_frame(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read every column of a file, and every data row in order.

    Unlike `read_table` this keeps row names, as a column, and rows of empty cells, so that
    results line up with the file.

    Parameters
    ----------
    path : str or path
        A local file, in any format that `read_table` takes.
    **options
        As for `read_table`, except that `text` may name columns that the file lacks.

    Returns
    -------
    pandas.DataFrame
        The table, with its rows numbered from 0.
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
        return X, typed_labels(frame[name], table, options)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
