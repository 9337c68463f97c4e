"""Read a user's file as a table."""

import difflib
import warnings
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
import pyarrow as pa

from deapx.data.arff import is_arff, read_arff
from deapx.data.binary_tables import read_parquet, read_workbook
from deapx.data.cells import MOST_CATEGORIES, are_codes, as_text, fold, gap_markers, to_series
from deapx.data.delimited import read_delimited
from deapx.data.large_text import read_large
from deapx.data.layout import Table
from deapx.data.read_options import ReadOptions

# Among all encodings, a table's few accented letters are too little to choose by.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD_BYTES = 1 << 20  # a longer text file counts as large
_TOTALS = ("total", "totals", "grand total", "sum")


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
        header : bool
            Whether the table's first row names the columns.
        skip : int
            How many lines lie above the table.
        sheet : str or int
            A workbook's sheet, by name or 0-based position.
        missing : str or list of str
            Further cells that mark a missing value, beside empty ones, ``?``, ``NA`` and the like.
        text : str or list of str
            Columns to keep as text, so that ``01`` is not read as 1.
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
    try:
        table = _read(path, settings, keep_blanks=False)
        for name in settings.text:
            _find_column(table.frame, name, "text")
        name = _choose_target(table, target)
        X = table.frame.drop(columns=[name, *table.unused, *_declared_targets(table)])
        if X.columns.empty:
            raise ValueError(
                f"it has no column but the target, {name[:60]!r}. If it should have, set separator."
            )
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    y = table.frame[name]
    is_kept_as_text = fold(name) in map(fold, settings.text)
    if is_kept_as_text:
        return X, y
    if y.dtype.kind in "if" and name in table.spellings and y.nunique() <= MOST_CATEGORIES:
        return X, _numbers_or_codes(path, settings, y, table.spellings[name])
    return X, _whole_number_labels(y)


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
    try:
        return _read(path, settings, keep_blanks=True).frame
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from None


def _read(path: str | PathLike[str], options: ReadOptions, *, keep_blanks: bool) -> Table:
    source = Path(path).expanduser()
    with source.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if head.startswith(b"PAR1\x15"):
            return read_parquet(head + file.read(), options)
        table = None
        if head.startswith(_WORKBOOK_SIGNATURES):
            table = read_workbook(head + file.read(), options, keep_blanks=keep_blanks)
        elif source.stat().st_size > _HEAD_BYTES:
            encoding = options.encoding or _detect_encoding(head)
            if not is_arff(head.decode(encoding, "ignore").encode()):
                table = read_large(source, head, encoding, options)
        if table is None:
            data = _to_utf8(head + file.read(), options.encoding)
            if is_arff(data):
                return read_arff(data, options)
            table = read_delimited(data, options, keep_blanks=keep_blanks)
    if fold(str(last := table.frame.iloc[-1, 0])) in _TOTALS:
        warnings.warn(
            f"The last row of {path} starts with {last!r} and was read as data. "
            "Delete it if it sums up the others.",
            stacklevel=3,
        )
    return table


def _detect_encoding(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    # The only accented letter may be on the last line, so the detector is shown all of them.
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError(
            "it is not text, a workbook or Parquet. Unpack it if it is compressed, or set encoding."
        )
    if not encoding.lower().startswith("utf"):
        warnings.warn(
            "The file is not Unicode, and was read as Windows-1252. "
            "If its names or categories look wrong, set encoding.",
            stacklevel=1,
        )
    return encoding


def _to_utf8(data: bytes, given: str | None) -> bytes:
    encoding = given or _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ValueError(
            f"line {line} is not {encoding} text. Set encoding, for example to 'cp1252'. "
            "Unpack it first if it is compressed."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or set encoding.")
    return text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").encode()


def _declared_targets(table: Table) -> list[str]:
    return [_find_column(table.frame, name, "@outputs") for name in table.targets]


def _choose_target(table: Table, target: str | int | None) -> str:
    names: list[str] = list(table.frame.columns)
    if target is None:
        declared = _declared_targets(table)
        if len(declared) > 1:
            raise ValueError(f"it declares several outputs, {declared}. Set target to one.")
        name = (declared or [name for name in names if name not in table.unused] or names)[-1]
    elif isinstance(target, str):
        name = _find_column(table.frame, target, "target")
    elif not isinstance(target, Integral) or isinstance(target, bool):
        raise ValueError(f"target must be a column's name or 0-based position, not {target!r}.")
    elif not -len(names) <= target < len(names):
        raise ValueError(f"target is {target}, but its columns run from 0 to {len(names) - 1}.")
    else:
        name = names[target]
        if name in table.unused:
            raise ValueError(
                f"column {target} ({name!r}) holds row names or is unused. Positions count every "
                "column of the file: set target to another, or to a name."
            )
    if table.frame[name].isna().all():
        raise ValueError(f"the target, {name!r}, is empty. Set target to another column.")
    return name


def _find_column(frame: pd.DataFrame, wanted: str, option: str) -> str:
    names: list[str] = list(frame.columns)
    found = [wanted] if wanted in names else [name for name in names if fold(name) == fold(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"{option} {wanted!r} could be any of {found}. Spell it exactly.")
    close = difflib.get_close_matches(wanted, names, n=1)
    listing = ", ".join(map(repr, names[:30])) + (" and more" if len(names) > 30 else "")
    raise ValueError(
        f"{option} {wanted!r} is not a column. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"The columns are {listing}."
    )


def _numbers_or_codes(
    path: str | PathLike[str], options: ReadOptions, y: pd.Series, spellings: Any
) -> pd.Series:
    """Return labels as numbers, unless that would alter or merge them."""
    name = str(y.name)
    texts = as_text(spellings, gap_markers(name, options))
    if len(texts) < len(y):
        # Of a large file only the first spellings are known. Plain integers there are trusted.
        if y.dtype.kind == "i" and not are_codes(texts, y.head(len(texts))):
            return y
        again = _read(path, replace(options, text=(*options.text, name)), keep_blanks=False)
        texts = pa.array(again.frame[name], pa.large_string())
    return to_series(texts).rename(name) if are_codes(texts, y) else y


def _whole_number_labels(y: pd.Series) -> pd.Series:
    """Read ARFF's classes {0, 1} as the integers that they would be in a CSV file."""
    if y.dtype.kind != "O" or y.isna().any():
        return y
    is_whole = y.drop_duplicates().astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,17}")
    return y.astype("int64") if is_whole.all() else y
