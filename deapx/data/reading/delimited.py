"""Split text at its separator: CleverCSV finds the dialect, and Arrow parses it."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from statistics import mode
from typing import Any, NamedTuple, cast

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from deapx.arrays import Ints
from deapx.data.reading.cells import Cells, Row, Table
from deapx.data.reading.layout import find_table
from deapx.data.reading.options import ReadOptions

MAX_COLUMNS = 200_000
_EXCEL_SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t|])"?\n')
_UNSPLIT_NUMBERS = re.compile(r"-?[\d.]+([;\t| ]+-?[\d.]+)+")


class _Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    escape: str = ""

    def quoted_cell(self) -> str:
        quote, escaped = self.quote, r"\\.|" * bool(self.escape)
        return f"{quote}(?:{escaped}[^{quote}]|{quote}{quote})*+{quote}"


def read_delimited(data: bytes, options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a table from UTF-8 text."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    skip, separator = options.skip or 0, options.separator
    if declared := _EXCEL_SEPARATOR_LINE.match(data):
        skip, separator = max(skip, 1), separator or declared[1].decode()
    data = b"".join(data.split(b"\n", skip)[skip:]) if skip else data
    data = data.rstrip(b"\n ").rsplit(b"\n", options.footer)[0] if options.footer else data
    if not data.endswith(b"\n") or data.endswith(b"\n\n"):
        data = data.rstrip(b"\n") + b"\n"
    dialect = _sniff(_start(data).decode(), separator)
    data = _without_padding(data, dialect)
    cells = _without_blank_lines(_split(data, dialect, 1 + skip), data, 1 + skip)
    table = find_table(cells, options, keep_blanks=keep_blanks)
    if separator is None and not table.has_header:
        rows = Cells(table.columns[:50], table.lines).rows(slice(50))
        if all(any(map(_UNSPLIT_NUMBERS.fullmatch, row.cells)) for row in rows):
            raise ValueError(f"line {rows[0].line} can be split in two ways. Set separator.")
    # Where semicolons separate cells, a point often groups thousands.
    return replace(table, expects_points=dialect.separator != ";")


def _start(data: bytes) -> bytes:
    return found[0] if (found := re.match(rb"(?:\s*+.*+\n){1,60}", data)) else data


def _sniff(start: str, separator: str | None) -> _Dialect:
    sample = ""
    for line in filter(str.strip, start.split("\n")):
        if len(line) > 5000:  # the first hundred cells show as much
            mark = separator or next((mark for mark in ";\t|," if line.count(mark) > 100), " ")
            line = mark.join(line.split(mark, 100)[:100])[:5000]
        # Spaces that only line cells up would hide the pattern that the sniffer looks for.
        sample += re.sub(r" ?([,;\t|]) ?", r"\1", re.sub(" +", " ", line.strip(" "))) + "\n"
        if len(sample) > 15_000:
            break
    found = clevercsv.Detector().detect(sample, list(separator or ",;\t| "))
    if found is None:
        if separator is None and sample:
            raise ValueError("it is unclear what separates its cells. Set separator.")
        return _Dialect(separator or ",")
    # A file of one column is split at a character that text does not hold.
    quote, escape = "'" if found.quotechar == "'" else '"', "\\" * (found.escapechar == "\\")
    return _Dialect(separator or found.delimiter or "\x1f", quote, escape)


def _without_padding(data: bytes, dialect: _Dialect) -> bytes:
    """Take out the spaces that Arrow would read as further cells, or as the start of one."""
    if dialect.separator == " ":
        return b"\n".join([b" ".join(line.split()) for line in data.split(b"\n")])
    quote, separator = dialect.quote.encode(), re.escape(dialect.separator)
    if quote in data and b" " in data and b" " + quote in data:  # quickest first
        return re.sub(f"(?m)(^|{separator}) *({dialect.quoted_cell()})".encode(), rb"\1\2", data)
    return data


def _split(data: bytes, dialect: _Dialect, first_line: int) -> Cells:
    """Return all rows, each with its line."""
    quote, last = dialect.quote.encode(), data[data.rfind(b"\n", 0, -1) + 1 :]
    if last.count(quote) % 2:
        data += b"\n"  # a quote left open runs into this line, and so shows
    start = _parse(_start(data), dialect, 1)[1]  # all rows of several cells are odd here
    body = [row for row in start if not Row(row.number, [row.text]).is_comment] or start
    width = mode([row.actual_columns for row in reversed(body)] or [1])

    # In blocks that fit the processor's cache, NumPy counts three times as fast as bytes.count.
    blocks = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // 2**18)
    lines = first_line + np.arange(sum(np.count_nonzero(block == ord("\n")) for block in blocks))
    columns, odd = _parse(data, dialect, width, len(lines))
    odd_at = np.array([row.number - 1 for row in odd], np.int64)
    if len(columns[0]) + len(odd) < len(lines):  # some cells hold line breaks
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in columns)
        odd_breaks = [row.text.count("\n") for row in odd]
        spans = 1 + np.insert(breaks, odd_at - np.arange(len(odd)), odd_breaks)
        lines = first_line + spans.cumsum() - spans
        _refuse_stray_quotes(data, lines, dialect, first_line)
    others, has_tabs = _split_odd_rows(odd, lines, dialect), dialect.separator == "\t"
    return Cells(columns, np.delete(lines, odd_at), others, last.startswith(quote), has_tabs)


def _split_odd_rows(odd: list[Any], lines: Ints, dialect: _Dialect) -> list[Row]:
    """Split the rows that Arrow set aside, all those of one width at a time."""
    rows, filled = [], [row for row in odd if row.text.strip(" ")]
    for width in {row.actual_columns for row in filled}:
        alike = [row for row in filled if row.actual_columns == width]
        text = "".join(f"{row.text}\n" for row in alike)
        columns, _ = _parse(text.encode(), dialect, width, len(alike))
        rows += Cells(columns, lines[[row.number - 1 for row in alike]]).rows(slice(None))
    return sorted(rows)


def _without_blank_lines(cells: Cells, data: bytes, first_line: int) -> Cells:
    """Arrow reads a blank line as empty cells. It is a row only amid a file of one column."""
    if (keep := ~cells.blank).all():
        return cells
    texts = data.split(b"\n")
    keep[~keep] = [bool(texts[line - first_line].strip(b" ")) for line in cells.lines[~keep]]
    if len(cells.columns) == 1:
        keep = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1]
    return cells.where(keep)


def _parse(data: bytes, dialect: _Dialect, width: int, n_lines: int = 0) -> tuple[Any, list[Any]]:
    """Return the rows of this width as columns, and Arrow's account of the others."""
    if width > MAX_COLUMNS:
        raise ValueError(f"a row has {width:,} cells; the limit is {MAX_COLUMNS:,}.")
    names, block, odd = list(map(str, range(width))), max(2**22, 2000 * width), cast(Any, [])
    reading = csv.ReadOptions(column_names=names, block_size=block, use_threads=len(data) > block)
    parsing = csv.ParseOptions(delimiter=dialect.separator, quote_char=dialect.quote)
    parsing.escape_char, parsing.ignore_empty_lines = dialect.escape or False, False
    text = csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "large_string"))
    # Threads share the text at line ends, which is right if each line proves to be one row.
    with suppress(pa.ArrowInvalid):
        if len(table := csv.read_csv(pa.BufferReader(data), reading, parsing, text)) == n_lines:
            return table.columns, []
    # Arrow numbers odd rows only on one thread, and after a stray quote a row outgrows a block.
    reading.use_threads, reading.block_size = False, min(len(data) + 1, 2**31 - 1)
    parsing.newlines_in_values = True
    parsing.invalid_row_handler = lambda row: odd.append(row) or "skip"
    return csv.read_csv(pa.BufferReader(data), reading, parsing, text).columns, odd


def _refuse_stray_quotes(data: bytes, starts: Ints, dialect: _Dialect, first_line: int) -> None:
    """A stray quote would swallow rows, so a row of several lines must be flawless."""
    separator, texts = re.escape(dialect.separator), data.decode().split("\n")[:-1]
    cell = rf"(?:{dialect.quoted_cell()} *|(?!{dialect.quote})[^{separator}\n]*+)"
    flawless = re.compile(rf"{cell}(?:{separator}{cell})*+", re.DOTALL)
    for start, end in pairwise([*(starts - first_line).tolist(), len(texts)]):
        if end > start + 1 and not flawless.fullmatch("\n".join(texts[start:end])):
            raise ValueError(
                f"line {first_line + start} opens a quote that is not properly closed. "
                "Correct or delete the line."
            )
