"""Telling titles, notes and the header from the data, by a file's first rows."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deapx.data.reading.cells import Row
from deapx.data.reading.numbers import is_number
from deapx.data.reading.options import GAP_MARKERS, ReadOptions

_UNIT = re.compile(r"[(\[].*[)\]]")
_MOST_TITLE_ROWS = 30


class Layout(NamedTuple):
    """Where a table's data starts, and what heads it."""

    header: list[str] | None
    first_line: int
    least_width: int  # without the separators that end every row


def find_layout(sample: Sequence[Row], width: int, options: ReadOptions) -> Layout:
    """Work out the layout from a file's first rows."""
    rows = [row for row in sample if row.filled]
    if not rows:
        raise ValueError("it is empty" + (" below the skipped lines." if options.skip else "."))
    n_titles = _count_title_rows(rows, width, options) if options.skip is None else 0
    top, *below = rows[n_titles:]
    least_width = max(
        (_extent(row) for row in below if len(row.cells) == width), default=_extent(top)
    )

    has_header = options.header
    if has_header is None:
        is_short = len(top.cells) == width - 1 and least_width == width
        is_shifted = is_short and not any(map(is_number, top.cells))
        has_header = is_shifted or _is_header(top, below, options)
    if has_header is None:
        raise ValueError(
            f"line {top.line} ({', '.join(top.cells)[:60]}) could be column names or data. "
            "Set header to True or False."
        )
    if not has_header:
        start = _first_data_row(rows, n_titles, width)
        # With nothing above them, rows of empty cells belong to the table too.
        first_line = rows[start].line if start else sample[0].line
        return Layout(None, first_line, max(least_width, min(_extent(top), width)))
    if _extent(top) > width or len(top.cells) < least_width - 1:
        raise header_mismatch(top.line, _extent(top), width)
    count = _count_header_rows(top, below, options) if options.header is None else options.header
    heading = [top, *below[: count - 1]]
    # A row of group names is a title, but for the names that the header leaves to it.
    if n_titles and len(above := rows[n_titles - 1].cells) == width and sum(map(bool, above)) > 1:
        if rows[n_titles - 1].line == top.line - 1 and len(top.cells) >= width:
            heading[0] = Row(top.line, [a or b for a, b in zip(top.cells, above, strict=False)])
    return Layout(_names(heading), heading[-1].line + 1, max(least_width, _extent(top)))


def header_mismatch(line: int, n_names: int, width: int) -> ValueError:
    """Make the error for a header that does not fit its rows."""
    return ValueError(
        f"line {line} has {n_names} names but the rows below have {width} cells. Correct the "
        "header, set separator if the file is split at the wrong character, or set skip to pass "
        "over lines above the table."
    )


def holds_numbers(column: Sequence[str]) -> bool:
    """Tell whether most cells are numbers."""
    return 2 * sum(map(is_number, column)) > len(column)


def _with_columns(
    row: Row, below: list[Row], options: ReadOptions
) -> Iterator[tuple[int, str, list[str]]]:
    """Yield a row's cells, or the outer ones of very many, each with the values below it."""
    gaps, width = set(options.gaps), len(row.cells)
    for at in [*range(min(width, 200)), *range(max(width - 20, 200), width)]:
        cells = (other.cells[at] for other in below if at < len(other.cells))
        yield at, row.cells[at], [cell for cell in cells if cell not in gaps]


def _count_header_rows(top: Row, below: list[Row], options: ReadOptions) -> int:
    """Count the header and the rows of units or subheadings below it."""
    for count, row in enumerate(below[:3], start=1):
        words = blanks = strangers = 0
        for _, cell, column in _with_columns(row, below[count:], options):
            if cell in options.gaps:
                blanks += not cell and bool(column)
            elif is_number(cell) or cell in column or not column:
                return count
            elif holds_numbers(column):
                words += 1
            else:
                strangers += len(column) >= 2 * len(set(column)) or row.cells.count(cell) > 1
        if (
            row.is_comment
            or len(row.cells) > len(top.cells)
            or not (words or strangers > 1 or (strangers and blanks))
        ):
            return count
        spans = "" in top.cells[1:] or len(set(top.cells)) < len(top.cells)
        if not (words > 1 and (blanks or spans)) and not (
            words and all(map(_UNIT.fullmatch, row.filled))
        ):
            raise ValueError(
                f"line {row.line} ({', '.join(row.cells)[:60]}) could belong to the header or be "
                f"data. Set header to {count + 1} if it holds units or subheadings, or to {count} "
                f"if it is data. If it holds the names, set skip to {row.line - 1}."
            )
    return 1


def _names(heading: list[Row]) -> list[str]:
    """Join header rows. A name above several columns gives way to the names below it."""
    names = heading[0].cells
    for row in heading[1:]:
        upper, lower = names, row.cells + [""] * len(names)
        shared = [
            not name
            or name in upper[max(at - 1, 0) : at]
            or upper[at + 1 : at + 2] in ([""], [name])
            for at, name in enumerate(upper)
        ]
        names = [(lower[at] or name) if shared[at] else name for at, name in enumerate(upper)]
    return names


def _extent(row: Row) -> int:
    return max((position + 1 for position, cell in enumerate(row.cells) if cell), default=0)


def _count_title_rows(rows: list[Row], width: int, options: ReadOptions) -> int:
    """Count the titles, notes and comments above the table."""
    start = 0
    while start < len(rows) - 1 and _is_note(rows[start], rows[start + 1 :], width, options):
        start += 1
    if options.header is False or (options.header or 1) > 1:
        return start
    # Notes of several cells look like rows, so they go only if a fuller header follows them.
    first = start
    for position in range(first + 1, min(first + _MOST_TITLE_ROWS, len(rows) - 1)):
        row, above = rows[position], rows[first:position]
        is_fuller = all(
            len(note.cells) != width or len(note.filled) < len(row.filled) - bool(not note.cells[0])
            for note in above
        )
        is_alike = any(abs(len(note.cells) - width) == 1 for note in above)
        fits = len(row.cells) >= width - 1 and _extent(row) <= width
        if (
            fits
            and is_fuller
            and not any(map(is_number, row.cells))
            and _is_header(row, rows[position + 1 :], options, by_numbers=is_alike)
        ):
            start = position
    return start


def _first_data_row(rows: list[Row], n_titles: int, width: int) -> int:
    """Take back the titles that, with no header below them, are rows with one filled cell."""
    column = [row.cells[0] for row in rows[n_titles:] if row.cells[0] not in GAP_MARKERS]
    if holds_numbers(column):
        return n_titles
    start = n_titles
    while start and len(rows[start - 1].cells) == width and not rows[start - 1].is_comment:
        start -= 1
    if start < n_titles and rows[start].cells[0] not in column:
        raise ValueError(
            f"line {rows[start].line} ({rows[start].cells[0][:60]}) could be a title or data. "
            "Set header to False if it is data, or set skip to pass over it."
        )
    return start


def _is_note(row: Row, below: list[Row], width: int, options: ReadOptions) -> bool:
    """Tell whether a row is a comment, or a lone piece of text above a wider table."""
    if row.is_comment and len(row.cells) != width:
        return True
    text = row.cells[0]
    if row.filled != [text] or not _is_word(text, options):
        return False
    if width == 1 or (len(row.cells) == width and options.header is False):
        return False
    if len(row.cells) == 1 and (width == 2 or any(mark in text[1:] for mark in ";\t|")):
        # With no other header below, this is one that the separator failed to split.
        return len(below[0].filled) == 1 or bool(_is_header(below[0], below[1:], options))
    return any(len(other.filled) > 1 for other in below)


def _is_word(cell: str, options: ReadOptions) -> bool:
    return cell not in options.gaps and not is_number(cell)


def _is_header(
    top: Row, below: list[Row], options: ReadOptions, *, by_numbers: bool = False
) -> bool | None:
    """Tell names from data by how they differ from the cells below them. None if in doubt.

    With `by_numbers`, only words above columns of numbers count as names.
    """
    if not below:
        return not any(map(is_number, top.cells))
    # Each cell on top is a word above numbers, a number, a category that recurs below, a
    # stranger among few categories (the last column likely holds labels), or other text.
    words = numbers = recurring = novel = others = 0
    is_new_label = False
    for position, cell, column in _with_columns(top, below, options):
        if cell in options.gaps:
            continue
        if is_number(cell):
            numbers += 1
        elif holds_numbers(column[:20]):
            words += 1
        elif cell in column:
            recurring += 1
        elif len(column) >= (3 if position == len(top.cells) - 1 else 10) * len(set(column)) > 0:
            novel += 1
            is_new_label = position == len(top.cells) - 1
        else:
            others += 1
    if words > numbers + recurring or (words and not numbers):
        return True
    if by_numbers:
        return False
    if numbers:
        # pandas heads unnamed columns 0, 1, 2 and so on.
        is_counted = numbers > 1 and top.filled[:numbers] == [str(n) for n in range(numbers)]
        if is_counted and (words or novel):
            return True
        row_names = {row.cells[0] for row in below} - {""}
        is_corner = not top.cells[0] and len(row_names) == len(below) > 1
        if ((words or is_corner) and not recurring) or (is_counted and numbers > 2):
            return None
        return None if novel and not recurring else False
    if not recurring:
        return bool(novel or others)
    # A name may recur as a category, as "smoker" does. Only a wide row excuses a stranger.
    return False if recurring > 10 * novel and not is_new_label else None
