"""Split text at its separator: CleverCSV finds the dialect, and Arrow parses it."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from statistics import mode
from typing import Any, NamedTuple

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from deapx.data.reading.cells import Cells, Row, Table
from deapx.data.reading.layout import find_table
from deapx.data.reading.options import ReadOptions

MAX_COLUMNS = 200_000
_SEPARATORS = [",", ";", "\t", "|", " "]
_EXCEL_SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t|])"?\n')
_START = re.compile(rb"(?:\s*+.*+\n){1,60}")
_UNSPLIT_NUMBERS = re.compile(r"-?[\d.]+([;\t| ]+-?[\d.]+)+")


class _Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    escape: str = ""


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
    cells = _split(_without_padding(data, dialect), dialect, 1 + skip)
    table = find_table(cells, options, keep_blanks=keep_blanks)
    if separator is None and not table.has_header:
        rows = Cells(table.columns[:50], table.lines).rows(slice(50))
        if all(any(map(_UNSPLIT_NUMBERS.fullmatch, row.cells)) for row in rows):
            raise ValueError(f"line {rows[0].line} can be split in two ways. Set separator.")
    # Where semicolons separate cells, a point often groups thousands.
    return replace(table, expects_points=dialect.separator != ";")


def _start(data: bytes) -> bytes:
    return found[0] if (found := _START.match(data)) else data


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
    found = clevercsv.Detector().detect(sample, [separator] if separator else _SEPARATORS)
    if found is None and separator is None and sample:
        raise ValueError("it is unclear what separates its cells. Set separator.")
    if found is None:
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
        return re.sub(f"(?m)(^|{separator}) *({_quoted(dialect)})".encode(), rb"\1\2", data)
    return data


def _quoted(dialect: _Dialect) -> str:
    quote, escaped = dialect.quote, r"\\.|" * bool(dialect.escape)
    return f"{quote}(?:{escaped}[^{quote}]|{quote}{quote})*+{quote}"


def _split(data: bytes, dialect: _Dialect, first_line: int) -> Cells:
    """Return all rows, each with its line. Blank lines are rows only in a file of one column."""
    start = _parse(_start(data), dialect, 1)[1]
    body = [row for row in start if not Row(row.number, [row.text]).is_comment] or start
    width = mode([row.actual_columns for row in reversed(body)] or [1])
    quote, last = dialect.quote.encode(), data[data.rfind(b"\n", 0, -1) + 1 :]
    # A quote left open on the last line runs into this blank one, and so shows.
    columns, odd = _parse(data := data + b"\n" * (last.count(quote) % 2), dialect, width)
    is_odd = np.zeros(len(columns[0]) + len(odd), bool)
    is_odd[[row.number - 1 for row in odd]] = True
    starts = np.arange(len(is_odd))
    if quote in data and len(is_odd) != data.count(b"\n"):
        spans = np.ones(len(is_odd), np.int64)
        spans[~is_odd] += sum(pc.count_substring(column, "\n").to_numpy() for column in columns)
        spans[is_odd] += np.array([row.text.count("\n") for row in odd], np.int64)
        starts = spans.cumsum() - spans
        _refuse_stray_quotes(data.decode().split("\n")[:-1], starts, dialect, first_line)

    rows = []
    odd.sort(key=lambda row: row.actual_columns)
    for count, group in groupby(odd, key=lambda row: row.actual_columns):
        if alike := [row for row in group if row.text.strip(" ")]:
            parsed = _parse("".join(f"{row.text}\n" for row in alike).encode(), dialect, count)[0]
            lines = first_line + starts[[row.number - 1 for row in alike]]
            rows += Cells(parsed, lines).rows(slice(None))
    cells = Cells(columns, first_line + starts[~is_odd])
    if not (keep := ~cells.blank()).all():
        texts = data.split(b"\n")
        keep[~keep] = [bool(texts[line - first_line].strip(b" ")) for line in cells.lines[~keep]]
    if width == 1:
        keep = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1]
    kept = cells if keep.all() else cells.where(keep)
    has_tabs = dialect.separator == "\t"
    return Cells(kept.columns, kept.lines, sorted(rows), last.startswith(quote), has_tabs)


def _parse(data: bytes, dialect: _Dialect, width: int) -> tuple[list[Any], list[Any]]:
    """Return the rows of this width as columns, and Arrow's account of the others."""
    if width > MAX_COLUMNS:
        raise ValueError(f"a row has {width:,} cells; the limit is {MAX_COLUMNS:,}.")
    names, odd = list(map(str, range(width))), list[Any]()
    block = max(2**22, 2000 * width)
    reading = csv.ReadOptions(use_threads=len(data) > block, column_names=names, block_size=block)
    parsing = csv.ParseOptions(delimiter=dialect.separator, quote_char=dialect.quote)
    parsing.escape_char, parsing.ignore_empty_lines = dialect.escape or False, False
    parsing.newlines_in_values = dialect.quote.encode() in data
    text = csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "large_string"))
    with suppress(pa.ArrowInvalid):
        return csv.read_csv(pa.BufferReader(data), reading, parsing, text).columns, []

    def set_aside(row: Any) -> str:
        odd.append(row)
        return "skip"

    # Arrow numbers odd rows only on one thread, and after a stray quote a row outgrows a block.
    reading.use_threads, reading.block_size = False, min(len(data) + 1, 2**31 - 1)
    parsing.invalid_row_handler = set_aside
    return csv.read_csv(pa.BufferReader(data), reading, parsing, text).columns, odd


def _refuse_stray_quotes(lines: list[str], starts: Any, dialect: _Dialect, first_line: int) -> None:
    """A stray quote would swallow rows, so a row of several lines must be flawless."""
    separator = re.escape(dialect.separator)
    cell = rf"(?:{_quoted(dialect)} *|(?!{dialect.quote})[^{separator}\n]*+)"
    flawless = re.compile(rf"{cell}(?:{separator}{cell})*+", re.DOTALL)
    ends = np.append(starts[1:], len(lines))
    for start, end in zip(starts[ends > starts + 1], ends[ends > starts + 1], strict=True):
        if not flawless.fullmatch("\n".join(lines[start:end])):
            raise ValueError(
                f"line {first_line + start} opens a quote that is not properly closed. "
                "Correct or delete the line."
            )
