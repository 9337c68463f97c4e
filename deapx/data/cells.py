"""Turn columns of text cells into numbers, booleans or text."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.arrays import Ints, Mask
from deapx.data.read_options import MISSING, ReadOptions

_MINUS = "\N{MINUS SIGN}"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_THOUSANDS = {".": f"[,'{_SPACES}]", ",": f"[.'{_SPACES}]"}
# How a number is written, for each decimal mark.
_NUMBER = {
    mark: rf"^[-+{_MINUS}]?((([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    for mark, group in _THOUSANDS.items()
}
_ANY_NUMBER = re.compile("|".join(_NUMBER.values()))
# A number with a currency, a unit, a bound or an accountant's minus: $5, 5 kg, <5, (5), 5-.
_QUANTITY = r"^[($€£<>]? ?-?[0-9][0-9.,]*( ?[-%)$€]| [\pL°/]{1,6})?$"
_BOOLEAN = "^(?i:true|false)$"
_NOT_A_WORD = rf"^\PL|{_BOOLEAN}|^(?i:inf|infinity)$"
MOST_CATEGORIES = 25  # more distinct numbers than this are measurements
_GLANCE = 100  # cells tried before a whole column is, since a failed cast is slow


@dataclass(frozen=True)
class Cells:
    """A table's columns, and the line that each row came from.

    A column is an Arrow array of text, or a Series of numbers that pandas has parsed. A table
    with any such Series has no blank rows.
    """

    columns: list[Any]
    lines: Ints

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, Sequence[str | None]]], width: int) -> Self:
        """Gather numbered rows into columns, holding few as Python objects at a time."""
        rows = iter(rows)
        chunks: list[list[Any]] = [[] for _ in range(width)]
        lines: list[int] = []
        while batch := list(islice(rows, max(100, 100_000 // width))):
            lines += [line for line, _ in batch]
            columns = zip(*(cells for _, cells in batch), strict=True)
            for chunk, column in zip(chunks, columns, strict=True):
                chunk.append(pa.array(column, pa.large_string()))
        return cls(
            [pa.chunked_array(chunk, pa.large_string()) for chunk in chunks],
            np.array(lines, dtype=np.int64),
        )

    def without_blank_rows(self) -> Self:
        """Drop the rows whose cells are all empty."""
        blank = np.ones(len(self.lines), dtype=bool)
        for column in reversed(self.columns):
            blank &= is_empty(column)
            if not blank.any():
                return self
        keep = ~blank
        return type(self)([column.filter(keep) for column in self.columns], self.lines[keep])


def fold(name: str) -> str:
    """Return a column's name without regard to letter case or stray spaces."""
    return " ".join(name.split()).casefold()


def gap_markers(name: str, options: ReadOptions) -> tuple[str, ...]:
    """Return the cells that mark a missing value in a column."""
    return (("",) if fold(name) in map(fold, options.verbatim) else MISSING) + options.missing


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return _ANY_NUMBER.match(cell) is not None


def is_empty(column: Any) -> Mask:
    """Mark the cells that hold nothing."""
    if isinstance(column, pd.Series):
        return np.asarray(column.isna())
    return np.asarray(pc.equal(column, "").fill_null(True))


def as_text(column: Any, missing: Collection[str]) -> Any:
    """Strip each cell, and put nulls for those that mark a missing value."""
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.is_in(column, pa.array(list(missing), column.type)), None, column)


def as_numbers(column: Any) -> Any:
    """Return integers or floats if every cell is a plain number, and otherwise None."""
    try:
        column[:_GLANCE].cast(pa.float64())
        numbers = column.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if column.null_count:
        return numbers
    try:
        # Arrow takes a plus sign before a float, but not before an integer.
        pc.utf8_ltrim(column[:_GLANCE], "+").cast(pa.int64())
        return pc.utf8_ltrim(column, "+").cast(pa.int64())
    except pa.ArrowInvalid:
        return numbers


def are_codes(spellings: Any, numbers: pd.Series) -> bool:
    """Tell whether labels lose something as `numbers`: 01 its zero, or 1.10 its difference."""
    texts = {
        re.sub(r"^\+|[.,]0*$", "", text) for text in spellings.unique().drop_null().to_pylist()
    }
    return len(texts) > numbers.nunique() or any(re.match("0[0-9]", text) for text in texts)


def to_series(column: Any) -> pd.Series:
    """Convert an Arrow column, keeping booleans boolean where some are missing."""
    if isinstance(column, pd.Series):
        return column
    nullable = {pa.bool_(): pd.BooleanDtype()} if column.null_count else {}
    # By way of a table, text reaches pandas without becoming Python strings.
    series = pa.table({"": column}).to_pandas(types_mapper=nullable.get)[""]
    return series.copy() if isinstance(series.dtype, np.dtype) else series  # Arrow's is read-only


def build_frame(
    names: list[str], cells: Cells, options: ReadOptions, *, expect_points: bool
) -> pd.DataFrame:
    """Give each column its type.

    A number such as 1,234 or 1.234 has two readings, and the other columns choose between them.
    If they show no decimal mark, `expect_points` allows 1.234 to be read as it is in Python.
    """
    kept_as_text = {fold(name) for name in options.text}
    readings = {}
    for name, column in zip(names, cells.columns, strict=True):
        if fold(name) in kept_as_text:
            readings[name] = {"": as_text(column, gap_markers(name, options))}
        else:
            readings[name] = _read_column(name, column, cells.lines, options)
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found} - {""}

    columns = {}
    for (name, found), column in zip(readings.items(), cells.columns, strict=True):
        if len(found) == 1:
            (mark,) = found
        else:
            row = pc.index(pc.not_equal(found["."], found[","]), True).as_py()
            cell = as_text(column, ())[row].as_py()
            if "." in cell and expect_points and "," not in shown:
                mark = "."
            elif len(shown) == 1 and not ("." in cell and expect_points):
                (mark,) = shown
            else:
                raise ValueError(
                    f"{cell!r} in column {name!r}, line {cells.lines[row]}, could be "
                    f"{found['.'][row]} or {found[','][row]}. Set decimal to '.' or ','."
                )
        columns[name] = to_series(found[mark])
    return pd.DataFrame(columns, copy=False)


def _read_column(name: str, column: Any, lines: Ints, options: ReadOptions) -> dict[str, Any]:
    """Return the column's readings, keyed by the decimal mark that each needs ("" for none)."""
    if isinstance(column, pd.Series):
        return {"": column}
    if not any(is_number(cell or "") for cell in column[:10].to_pylist()):
        # Most text needs no cleaning, which its few distinct values show quickly.
        values = pc.unique(column).drop_null()
        is_clean = len(values) and as_text(values, MISSING + options.missing).equals(values)
        if is_clean and not pc.any(pc.match_substring_regex(values, _NOT_A_WORD)).as_py():
            return {"": column}
    is_plain = options.decimal != ","
    numbers = as_numbers(column) if is_plain and not options.missing else None
    if numbers is None:
        column = as_text(column, MISSING + options.missing)
        numbers = as_numbers(column) if is_plain else None
    if numbers is not None:
        if pa.types.is_integer(numbers.type) or not _holds(column, "."):
            return {"": numbers}
        if options.decimal or not _all_match(column, _NUMBER[","]):
            return {".": numbers}

    marks = [options.decimal] if options.decimal else [".", ","]
    readings = {mark: _parse(column, mark) for mark in marks if _all_match(column, _NUMBER[mark])}
    if readings:
        has_mark = _holds(column, ".") or _holds(column, ",")
        return readings if has_mark else {"": readings[marks[0]]}
    if _all_match(column, _BOOLEAN):
        return {"": pc.equal(pc.utf8_lower(column), "true")}
    _refuse_stray_text(name, column, lines, marks)
    return {"": column}


def _holds(column: Any, text: str) -> bool:
    return any(pc.any(pc.match_substring(part, text)).as_py() for part in _glance_first(column))


def _all_match(column: Any, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py()
        for part in _glance_first(column)
    )


def _glance_first(column: Any) -> tuple[Any, Any]:
    return column[:_GLANCE], column[_GLANCE:]


def _parse(column: Any, mark: str) -> Any:
    column = pc.replace_substring_regex(column, _THOUSANDS[mark], "")
    return as_numbers(pc.replace_substring(pc.replace_substring(column, _MINUS, "-"), mark, "."))


def _refuse_stray_text(name: str, column: Any, lines: Ints, marks: list[str]) -> None:
    """Stop at numbers with a few words among them, unless they look like categories or codes."""
    values = pc.unique(column).drop_null()
    matches = [pc.match_substring_regex(values, _NUMBER[mark]) for mark in marks]
    numeric = max(matches, key=lambda match: match.true_count)
    numbers, words = values.filter(numeric), values.filter(pc.invert(numeric))
    is_word = pc.is_in(column, words)
    n_words, n_cells = pc.sum(is_word).as_py(), len(column) - column.null_count
    is_measured = len(numbers) > MOST_CATEGORIES or any(_holds(numbers, mark) for mark in marks)
    if is_measured:
        is_stray = len(words) <= min(5, len(numbers)) or n_words <= 0.1 * n_cells
    else:
        is_stray = n_words <= max(1, 0.02 * n_cells) and 2 * n_words < n_cells
    is_quantity = (is_measured or len(words) > MOST_CATEGORIES) and _all_match(words, _QUANTITY)
    if is_stray or is_quantity or all(is_number(word.as_py()) for word in words):
        row = pc.index(is_word, True).as_py()
        cell = column[row].as_py()
        remedy = (
            "Write every number with the mark that the decimal option names"
            if is_number(cell)
            else "Make it a plain number, list it in the missing option if it marks a missing value"
        )
        raise ValueError(
            f"column {name!r} holds numbers, but line {lines[row]} has {cell[:60]!r}. {remedy}, "
            "or list the column in the text option to read it as categories."
        )
