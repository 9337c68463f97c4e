"""Finding the table among the rows of a text file or a sheet."""

import re
import warnings
from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deapx.data.names import loose
from deapx.data.reading.cells import Cells, Row, Table, is_empty, numbered_apart
from deapx.data.reading.headers import find_header
from deapx.data.reading.numbers import holds_numbers, is_number
from deapx.data.reading.options import ReadOptions

ROW_NAMES = "rownames"
_ROW_NAME_HEADINGS = (ROW_NAMES, "row.names", "unnamed: 0")
_TOTAL = re.compile(r"(?i)(grand )?totals?\b ?(:|\(.*\))?")
_SUMMARY = re.compile(r"(?i)(sum|mean|average)\b ?(:|\(.*\))?")
_STATISTICS = ("sd", "std", "stdev", "variance", "median", "min", "max", "count", "n")
_NOTE = re.compile(r"(?i)(data )?(sources?|notes?) ?\d*(:.*)?|[*†].+")
_REMEDIES = (
    "set separator if the file is split at the wrong character, or set skip or footer to pass "
    "over lines above or below the table."
)


def find_table(cells: Cells, options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Return the table without what stands above and below it, and perhaps its blank rows."""
    width, filled = len(cells.columns), np.flatnonzero(~cells.blank)
    count, bounds = min(max(30_000 // width, 6), 300), filled if len(filled) else [0]
    sample = cells.rows(slice(bounds[:count][-1] + 1))
    if not (rows := [row for row in sample if row.filled]):
        raise ValueError("it is empty" + (" below the skipped lines." if options.skip else "."))
    header, start = find_header(rows, width, options)
    # Rows of empty cells belong to the table, unless they only set a title apart.
    first = rows[start - 1].line + 1 if header else rows[start].line if start else 0
    body = rows[start:]
    # The width without the separators that end every row.
    least = max([row.extent for row in body if len(row.cells) == width], default=0)
    header = header and _fitted_header(Row(first - 1, header), body, least, cells)
    last = [row for row in cells.rows(slice(bounds[-count // 3 :][0], None)) if row.line >= first]
    end = _end_line(last, body, width) if options.footer is None and width > 1 else np.inf

    table = cells.where((cells.lines >= first) & (cells.lines < end) & (keep_blanks | ~cells.blank))
    within = (row for row in cells.odd if first <= row.line < end and not row.is_comment)
    if odd := [row for row in within if keep_blanks or row.filled]:
        least = max(least, Row(0, header).extent)
        more = Cells.from_rows((_fitted(row, least, cells) for row in odd), width)
        order = np.argsort(lines := np.append(table.lines, more.lines))
        pairs = zip(table.columns, more.columns, strict=True)
        joined = [pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in pairs]
        table = Cells(joined, lines[order])
    if not len(table.lines):
        raise ValueError("it has a header but no rows. If that line is data, set header to False.")
    return _named(table, header)


def _fitted_header(top: Row, body: list[Row], least: int, cells: Cells) -> list[str]:
    """Accept a header that is one name short only as R writes it, above row names."""
    names = [row.cells[0] for row in body]
    is_counted = len(names) > 1 < len(top.cells) and names == [*map(str, range(1, len(names) + 1))]
    are_row_names = len(set(names)) == len(names) and (cells.starts_quoted or is_counted)
    if top.extent > len(cells.columns) or len(top.cells) < least - are_row_names:
        raise ValueError(
            f"line {top.line} has {top.extent} names but the rows below have {len(cells.columns)} "
            f"cells. Correct the header, {_REMEDIES}"
        )
    return [""] * (len(top.cells) < least) + top.cells


def _fitted(row: Row, least: int, table: Cells) -> Row:
    cells, width = row.cells, len(table.columns)
    if table.may_double_separators and len(cells) > width and len(row.filled) == least:
        cells = row.filled
    elif row.extent > width or (len(cells) < least and row.filled):
        raise ValueError(
            f"line {row.line} has {len(cells)} cells where the table has {width}. Correct or "
            f"delete the line, {_REMEDIES}"
        )
    return Row(row.line, (cells + [""] * width)[:width])


def _end_line(last: list[Row], body: list[Row], width: int) -> float:
    """Return the first line of the notes and totals below the table."""
    end = len(rows := [row for row in last if row.filled])
    uses = Counter(cell for row in dict(body + rows).values() for cell in set(row))
    is_spaced = all(below.line > above.line + 1 for above, below in pairwise(body[:4]))
    is_numeric = holds_numbers([row.cells[0] for row in body])
    for at in range(len(rows) - 1, 0, -1):
        row, words = rows[at], [cell for cell in rows[at].filled if not is_number(cell)]
        if not words or uses[text := words[0]] > 1:
            break  # notes and totals start with a word that no other row has
        is_apart = row.line > rows[at - 1].line + 1 and not is_spaced
        is_lone, is_odd = row.filled == [text], len(row.cells) != width
        if (_NOTE.fullmatch(text) and (is_lone or is_apart or is_odd)) or _is_total(row, width):
            end = at
        elif " " in text and (is_lone or (is_odd and not row.has_numbers)):
            end = at if is_apart or is_numeric else end  # else it may be a name, with gaps
        elif words[1:] or (len(row.filled) >= width and text.lower() not in _STATISTICS):
            break  # this is data, while a statistic or a short row may have a total above it
    if left := [row for row in rows[end:] if not _NOTE.fullmatch(row.filled[0])]:
        advice = f"If it is data, set footer to {last[-1].line - left[0].line}."
        warnings.warn(f"The summary or note in {left[0]} is left out. {advice}", stacklevel=1)
    return np.inf if end == len(rows) else min(r.line for r in last if r.line > rows[end - 1].line)


def _is_total(row: Row, width: int) -> bool:
    """Tell whether a row has numbers, and its first word calls them a total or another summary."""
    text, *others = [cell for cell in row.filled if not is_number(cell)]
    is_total_of = text.lower().startswith("total ") and len(row.filled) < width
    is_summary = (_SUMMARY.fullmatch(text) or is_total_of) and text == row.filled[0] and not others
    return row.has_numbers and bool(_TOTAL.fullmatch(text) or is_summary)


def _named(cells: Cells, header: list[str]) -> Table:
    headings = header + [""] * len(cells.columns)
    names, columns, unused = list[str](), [], []
    for position, (heading, column) in enumerate(zip(headings, cells.columns, strict=False)):
        is_void = not heading and not column[0].as_py().strip() and is_empty(column).all()
        if is_void and header:
            continue
        is_index = header and not heading and _names_rows(column, position)
        is_first_index = is_index and ROW_NAMES not in headings + names
        name = ROW_NAMES if is_first_index else heading or f"x{position}"
        if is_void or is_index or loose(heading) in _ROW_NAME_HEADINGS:
            unused.append(name)
        names.append(name)
        columns.append(column)
    names = numbered_apart(names)
    return Table(names, columns, cells.lines, unused=(*unused,), has_header=bool(header))


def _names_rows(column: Any, position: int) -> bool:
    """Tell whether an unnamed column is R's row names or pandas' index."""
    cells = column.filter(~is_empty(column))
    is_counted = pc.all(pc.utf8_is_digit(pc.utf8_trim_whitespace(cells[:300]))).as_py()
    return bool((position == 0 or is_counted) and len(cells.unique()) == len(cells))
