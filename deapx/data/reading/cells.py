"""Columns of text cells, and how a number or a gap is written in one."""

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

MINUS = "\N{MINUS SIGN}"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
THOUSANDS = {".": f"[,'{_SPACES}]", ",": f"[.'{_SPACES}]"}
# How a number is written, for each decimal mark.
NUMBER = {
    mark: rf"^[-+{MINUS}]?((([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    for mark, group in THOUSANDS.items()
}
_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
GLANCE = 100  # cells tried before a whole column is, since a failed cast is slow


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
        column[:GLANCE].cast(pa.float64())
        numbers = column.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if column.null_count:
        return numbers
    try:
        # Arrow takes a plus sign before a float, but not before an integer.
        pc.utf8_ltrim(column[:GLANCE], "+").cast(pa.int64())
        return pc.utf8_ltrim(column, "+").cast(pa.int64())
    except pa.ArrowInvalid:
        return numbers


def to_series(column: Any) -> pd.Series:
    """Convert an Arrow column, keeping booleans boolean where some are missing."""
    if isinstance(column, pd.Series):
        return column
    nullable = {pa.bool_(): pd.BooleanDtype()} if column.null_count else {}
    # By way of a table, text reaches pandas without becoming Python strings.
    series = pa.table({"": column}).to_pandas(types_mapper=nullable.get)[""]
    return series.copy() if isinstance(series.dtype, np.dtype) else series  # Arrow's is read-only
