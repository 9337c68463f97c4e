"""Finding the table among the rows of a text file or a sheet."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deapx.data.names import loose
from deapx.data.reading.cells import Cells, Row, Table, is_empty, numbered_apart
from deapx.data.reading.headers import Layout, find_layout, header_mismatch, holds_numbers
from deapx.data.reading.numbers import is_number
from deapx.data.reading.options import ReadOptions

ROW_NAMES = "rownames"
_ROW_NAME_HEADINGS = (ROW_NAMES, "row.names", "unnamed: 0")
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average)\b ?(:|\(.*\))?|total .*", re.IGNORECASE)
_NOTE = re.compile(r"(sources?|notes?)\b.*|\w[\w ]*: .+|[*†].+", re.IGNORECASE)


def find_table(
    cells: Cells,
    options: ReadOptions,
    *,
    keep_blanks: bool,
    padded: bool = False,
    quoted: bool = False,
) -> Table:
    """Return the table without what stands above and below it.

    ``keep_blanks`` keeps rows whose cells are all empty. With ``padded``, a row that is too long
    may double its separators. With ``quoted``, a header that is one name short is above row names.
    """
    width, blank = len(cells.columns), cells.blank()
    count = min(max(30_000 // width, 6), 300)
    filled = np.flatnonzero(~blank)
    sample = cells.rows(slice(filled[:count][-1] + 1 if len(filled) else count))
    layout = find_layout(sample, width, options)
    body = [row for row in sample if row.line >= layout.first_line and row.filled]
    if layout.header and len(layout.header) < layout.least_width:
        layout = _with_row_names(layout, body, quoted)
    last = cells.rows(slice(filled[-min(count // 2, 50) :][0] if len(filled) else 0, None))
    end = _end_line([row for row in last if row.line >= layout.first_line], body, width, options)

    inside = (cells.lines >= layout.first_line) & (cells.lines < end)
    table = cells.where(inside if keep_blanks else inside & ~blank)
    odd = [row for row in cells.odd if layout.first_line <= row.line < end]
    if fitted := list(_fitted([r for r in odd if keep_blanks or r.filled], layout, width, padded)):
        more = Cells.from_rows(fitted, width)
        order = np.argsort(lines := np.append(table.lines, more.lines))
        pairs = zip(table.columns, more.columns, strict=True)
        table = Cells(
            [pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in pairs], lines[order]
        )
    if not len(table.lines):
        raise ValueError("it has a header but no rows. If that line is data, set header to False.")
    return _named(table, layout.header)


def _with_row_names(layout: Layout, body: list[Row], quoted: bool) -> Layout:
    header, names = layout.header or [], [row.cells[0] for row in body]
    is_counted = len(names) > 1 < len(header) and names == [str(n + 1) for n in range(len(names))]
    if len(set(names)) < len(names) or not (quoted or is_counted):
        raise header_mismatch(layout.first_line - 1, len(header), layout.least_width)
    return layout._replace(header=["", *header])


def _end_line(last: list[Row], body: list[Row], width: int, options: ReadOptions) -> float:
    """Return the first line of the notes and totals below the table."""
    rows = [row for row in last if row.filled]
    if options.footer is not None:
        return rows[-options.footer :][0].line if options.footer and rows else np.inf
    firsts = {row.line: row.cells[0] for row in body + rows}

    def is_stranger(row: Row) -> bool:
        return not is_number(row.filled[0]) and [*firsts.values()].count(row.filled[0]) <= 1

    end = at = len(rows)
    while width > 1 and (at := at - 1) > 0 and is_stranger(row := rows[at]):
        is_sparse = len(row.cells) != width or len(row.filled) <= max(width // 3, 1)
        is_prose = " " in row.filled[0] or not any(map(is_number, row.filled))
        is_labelled = _NOTE.fullmatch(row.filled[0]) and (
            is_sparse or row.line > rows[at - 1].line + 1
        )
        if not (is_labelled or (is_sparse and is_prose)):
            break
        # A note that does not say what it is must stand apart, or be words below numbers.
        below_numbers = row.filled == row.cells[:1] and holds_numbers([*firsts.values()])
        if (
            is_labelled
            or row.line > rows[at - 1].line + 1
            or (below_numbers and " " in row.cells[0])
        ):
            end = at
    while end > 1 and _TOTAL.fullmatch((row := rows[end - 1]).filled[0]) and is_stranger(row):
        if not any(map(is_number, row.filled)) or row.filled[0] in rows[end - 2].cells:
            break
        end -= 1
        warnings.warn(
            f"Line {row.line} starts with {row.filled[0][:60]!r}, and is left out as a summary of "
            f"the rows above. If it is data, set footer to {len(rows) - end - 1}.",
            stacklevel=1,
        )
    return np.inf if end == len(rows) else _after(rows[end - 1], last, rows[end])


def _after(kept: Row, rows: list[Row], left_out: Row) -> int:
    """The blank rows that set a note apart go with it."""
    return next((row.line for row in rows if row.line > kept.line), left_out.line)


def _fitted(rows: list[Row], layout: Layout, width: int, padded: bool) -> Iterator[Row]:
    for row in rows:
        cells = row.cells
        if row.is_comment:
            continue
        if padded and len(cells) > width and len(row.filled) == layout.least_width:
            cells = row.filled
        elif any(cells[width:]) or (len(cells) < layout.least_width and any(cells)):
            raise ValueError(
                f"line {row.line} has {len(cells)} cells where the table has {width}. Correct or "
                "delete the line, set separator if the file is split at the wrong character, or "
                "set skip or footer to pass over lines above or below the table."
            )
        yield Row(row.line, (cells + [""] * width)[:width])


def _named(cells: Cells, header: list[str] | None) -> Table:
    headings = (header or []) + [""] * len(cells.columns)
    names, columns, unused = list[str](), [], []
    for position, (heading, column) in enumerate(zip(headings, cells.columns, strict=False)):
        name = heading or f"x{position}"
        if not heading and not column[0].as_py().strip() and is_empty(column).all():
            if header:
                continue
            unused.append(name)
        elif header and not heading and _names_rows(column, position):
            name = name if ROW_NAMES in headings + names else ROW_NAMES
            unused.append(name)
        elif loose(heading) in _ROW_NAME_HEADINGS:
            unused.append(name)
        names.append(name)
        columns.append(column)
    return Table(
        numbered_apart(names), columns, cells.lines, unused=(*unused,), has_header=bool(header)
    )


def _names_rows(column: Any, position: int) -> bool:
    """Tell whether an unnamed column is R's row names or pandas' index."""
    cells = column.filter(~is_empty(column))
    is_counted = pc.all(pc.utf8_is_digit(pc.utf8_trim_whitespace(cells[:300]))).as_py()
    return bool((position == 0 or is_counted) and len(cells.unique()) == len(cells))
