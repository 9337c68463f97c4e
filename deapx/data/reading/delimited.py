"""Read text whose cells are split by a separator: CSV, TSV and columns between spaces."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import clevercsv

from deapx.data.reading.cells import Cells
from deapx.data.reading.headers import find_layout, header_mismatch
from deapx.data.reading.layout import SAMPLE_ROWS, Layout, Row, Table
from deapx.data.reading.options import ReadOptions

_SEPARATORS = [",", ";", "\t", "|", " "]
_SNIFFED_LINES = 60
_SNIFFED_CHARACTERS = 30_000
_EXCEL_SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t|])"?\r?\n')
_UNSPLIT_NUMBERS = re.compile(r"-?[\d.]+([;\t| ]+-?[\d.]+)+")


@dataclass(frozen=True)
class _Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str
    escape: str | None


@dataclass(frozen=True)
class Plan:
    """How a file is to be read, and the first data rows, from which that was learnt."""

    dialect: _Dialect
    skip: int
    layout: Layout
    sample: list[Row]

    def build(self, cells: Cells, options: ReadOptions, *, keep_blanks: bool) -> Table:
        """Name and type the columns."""
        # Where semicolons separate cells, a point often groups thousands.
        expect_points = self.dialect.separator != ";"
        return self.layout.build(
            cells, options, keep_blanks=keep_blanks, expect_points=expect_points
        )


def read_delimited(data: bytes, options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a table from UTF-8 text, line by line."""
    plan = plan_reading(data, options)
    rows = _rows(data, plan.dialect, plan.skip, blank_lines=plan.layout.width == 1)
    cells = plan.layout.gather(rows, padded=plan.dialect.separator == "\t")
    return plan.build(cells, options, keep_blanks=keep_blanks)


def plan_reading(data: bytes, options: ReadOptions) -> Plan:
    """Learn the dialect and the layout from the start of UTF-8 text."""
    skip, separator = options.skip or 0, options.separator
    if declared := _EXCEL_SEPARATOR_LINE.match(data):
        skip, separator = max(skip, 1), separator or declared[1].decode()
    dialect = _sniff(data, skip, separator)
    sample = list(islice(_rows(data, dialect, skip), SAMPLE_ROWS))
    layout = find_layout(sample, options)
    body = [row for row in sample if row.line >= layout.first_line and row.filled]
    if separator is None and layout.header is None:
        _refuse_second_separator(body)
    if layout.header and len(layout.header) < layout.least_width:
        layout = _with_row_names(layout, body, data, dialect)
    return Plan(dialect, skip, layout, body)


def _lines(data: bytes, skip: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""), skip, None)


def _sniff(data: bytes, skip: int, separator: str | None) -> _Dialect:
    lines = (line.strip(" \r\n") for line in _lines(data, skip) if line.strip())
    sample = ""
    for line in islice(lines, _SNIFFED_LINES):
        # Spaces that only line cells up would hide the pattern that the sniffer looks for.
        sample += re.sub(r" ?([,;\t|]) ?", r"\1", re.sub(" +", " ", line)) + "\n"
        if len(sample) > _SNIFFED_CHARACTERS and sample.count("\n") > 2:
            break
    found = clevercsv.Detector().detect(sample, [separator] if separator else _SEPARATORS)
    if found is None:
        if separator is None and sample:
            raise ValueError("it is unclear what separates its cells. Set separator.")
        return _Dialect(separator or ",", '"', None)
    return _Dialect(
        # A file of one column is split at a character that text does not hold.
        separator or found.delimiter or "\x1f",
        "'" if found.quotechar == "'" else '"',
        "\\" if found.escapechar == "\\" else None,
    )


def _rows(data: bytes, dialect: _Dialect, skip: int, *, blank_lines: bool = False) -> Iterator[Row]:
    """Yield each row. With `blank_lines`, a blank line above a row is a row of one empty cell."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in _lines(data, skip):
            if dialect.separator == " ":
                line = line.replace("\t", " ").strip() + "\n"
            taken.append(line)
            yield line
        # A last blank line, which a quote left open on the line before will run into.
        taken.append("\n")
        yield "\n"

    def split(lines: Iterator[str], *, strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=True,
            strict=strict,
        )

    line = after_row = skip + 1
    try:
        for cells in split(feed(), strict=False):
            if len(taken) > 1:
                # A stray quote would swallow rows, so a row of several lines must be flawless.
                next(split(iter(taken), strict=True))
            if len(cells) > 1 or taken[0].strip():
                if blank_lines:
                    yield from (Row(blank, [""]) for blank in range(after_row, line))
                yield Row(line, [cell.strip() for cell in cells])
                after_row = line + len(taken)
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise ValueError(
            f"line {line} opens a quote that is not properly closed, or has an overlong cell "
            f"({error}). Correct or delete the line."
        ) from None


def _refuse_second_separator(body: list[Row]) -> None:
    """Stop if every row has a cell such as ``5 2``, left by splitting ``1,5 2,5`` at commas."""
    if body and all(any(map(_UNSPLIT_NUMBERS.fullmatch, row.cells)) for row in body):
        raise ValueError(f"line {body[0].line} can be split in two ways. Set separator.")


def _with_row_names(layout: Layout, body: list[Row], data: bytes, dialect: _Dialect) -> Layout:
    """Accept a header that is one name short only as R writes it, above row names."""
    header = layout.header or []
    names = [row.cells[0] for row in body]
    is_quoted = next(_lines(data, body[0].line - 1)).startswith(dialect.quote)
    is_counted = min(len(names), len(header)) > 1 and names == [
        str(n + 1) for n in range(len(names))
    ]
    if len(set(names)) < len(names) or not (is_quoted or is_counted):
        raise header_mismatch(layout.first_line - 1, len(header), layout.width)
    return replace(layout, header=["", *header])
