"""Read a large delimited file at the speed of pandas' parser.

That parser pads short rows, lets a stray quote swallow others and loses line numbers. So its
result is used only when it shows no sign of these, and starts as the line-by-line reader's does.
"""

import mmap
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from deapx.data.names import loose
from deapx.data.reading.cells import Cells, is_number
from deapx.data.reading.delimited import Plan, plan_reading
from deapx.data.reading.layout import Table
from deapx.data.reading.options import ReadOptions


def read_large(path: Path, head: bytes, encoding: str, options: ReadOptions) -> Table | None:
    """Read a file that starts with `head`, or return None if it must be read line by line."""
    text = head.decode(encoding, "ignore").removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
    if "\0" in text:
        return None
    try:
        plan = plan_reading(text.rpartition("\n")[0].encode(), options)
        sample = plan.build(plan.layout.gather(plan.sample), options, keep_blanks=False)
        is_spaced = f"{plan.dialect.separator} " in text  # allowing for this slows pandas down
        frame = _parse(path, encoding, plan, options, is_spaced=is_spaced)
        misquoted = ["\n", "\r"] if is_spaced else ["\n", "\r", f" {plan.dialect.quote}"]
        columns = [_numbers_or_text(column) for _, column in frame.items()]
        if not _is_regular(frame, path, text, plan) or any(_holds(c, misquoted) for c in columns):
            return None
        table = plan.build(Cells(columns, np.arange(len(frame))), options, keep_blanks=False)
    except (ValueError, pa.ArrowTypeError):
        return None
    expected, table = sample.frame, replace(table, spellings=sample.spellings)
    start = table.frame.head(len(expected))
    if list(start) != list(expected) or len(start) < len(expected):
        return None
    return table if all(_agree(start[name], expected[name]) for name in start) else None


def _parse(
    path: Path, encoding: str, plan: Plan, options: ReadOptions, *, is_spaced: bool
) -> pd.DataFrame:
    """Parse the columns that start with numbers as numbers, and leave the rest as text."""
    rows = [row.cells for row in plan.sample if len(row.cells) == plan.layout.width]
    number_columns, forced_text, has_commas = [], [], False
    for position, cells in enumerate(zip(*rows, strict=True)):
        known = set(cells).difference(options.gaps)
        if options.keeps_as_text(plan.layout.name(position)):
            forced_text.append(position)
        elif all(map(is_number, known)):
            number_columns.append(position)
            has_commas |= any("," in cell for cell in known)
        elif any(is_number(cell) or loose(cell) in ("true", "false") for cell in known):
            # Naming a type slows pandas down, so plain words are left for it to find.
            forced_text.append(position)
    separator = plan.dialect.separator
    markers = {n: options.gaps_in(plan.layout.name(n)) for n in range(plan.layout.width)}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            path,
            sep=r"\s+" if separator == " " else separator,
            quotechar=plan.dialect.quote,
            escapechar=plan.dialect.escape,
            skipinitialspace=is_spaced,
            decimal=options.decimal or ("," if has_commas and separator != "," else "."),
            encoding=encoding,
            compression=None,
            header=None,
            skiprows=plan.layout.first_line - 1,
            dtype=dict.fromkeys(forced_text, str),
            na_values=markers if options.verbatim else options.gaps,
            skip_blank_lines=plan.layout.width > 1,
            keep_default_na=False,
        )
    for position in frame.columns.intersection(number_columns):
        if frame[position].dtype.kind not in "if":
            raise ValueError(f"column {position} starts with numbers but holds something else.")
    return frame


def _is_regular(frame: pd.DataFrame, path: Path, head: str, plan: Plan) -> bool:
    layout, separator = plan.layout, plan.dialect.separator
    if frame.shape[1] != layout.width:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(b"\0", 0, 100) < 0 <= data.find(b"\0"):
            return False
        # Only a row whose last cell is missing can be short or blank.
        suspects = frame[layout.least_width - 1].isna()
        if not suspects.any():
            return True
        if separator == " " or frame[suspects].isna().all(axis=1).any():
            return False
        block = 1 << 18
        n_separators = sum(
            np.count_nonzero(np.frombuffer(data[at : at + block], np.uint8) == ord(separator))
            for at in range(0, len(data), block)
        )
    above = sum(line.count(separator) for line in head.split("\n")[: layout.first_line - 1])
    return bool(n_separators == above + len(frame) * (layout.width - 1))


def _numbers_or_text(column: pd.Series) -> Any:
    return column if column.dtype.kind in "if" else pa.array(column, pa.large_string())


def _holds(column: Any, marks: list[str]) -> bool:
    if isinstance(column, pd.Series):
        return False
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    texts = (bytes(chunk.buffers()[-1] or b"") for chunk in chunks)  # all cells, end to end
    # One byte is found much faster than two.
    return any(
        mark[-1].encode() in text and mark.encode() in text for text in texts for mark in marks
    )


def _agree(found: pd.Series, expected: pd.Series) -> bool:
    if found.dtype.kind in "if" and expected.dtype.kind in "if":
        return bool(np.allclose(found, expected, rtol=1e-12, atol=0, equal_nan=True))
    return bool(found.dropna().to_dict() == expected.dropna().to_dict())
