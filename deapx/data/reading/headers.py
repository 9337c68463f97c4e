"""Telling titles, notes and the header from the data, by a file's first rows."""

from collections import Counter
from collections.abc import Sequence

from deapx.data.reading.cells import is_number
from deapx.data.reading.layout import Layout, Row
from deapx.data.reading.options import GAP_MARKERS, ReadOptions

_MOST_TITLE_ROWS = 30


def find_layout(sample: Sequence[Row], options: ReadOptions) -> Layout:
    """Work out the layout from a file's first rows."""
    rows = [row for row in sample if row.filled]
    if not rows:
        raise ValueError("it is empty" + (" below the skipped lines." if options.skip else "."))
    body = [row for row in rows if not row.is_comment] or rows
    if len(body) > 2 and any(len(row.cells) > 1 for row in body[:2]):
        body = [row for row in body if len(row.cells) > 1]
    width = Counter(len(row.cells) for row in reversed(body)).most_common(1)[0][0]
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
        return Layout(None, first_line, width, max(least_width, min(_extent(top), width)))
    if _extent(top) > width or len(top.cells) < least_width - 1:
        raise header_mismatch(top.line, _extent(top), width)
    return Layout(top.cells, top.line + 1, width, max(least_width, _extent(top)))


def header_mismatch(line: int, n_names: int, width: int) -> ValueError:
    """Make the error for a header that does not fit its rows."""
    return ValueError(
        f"line {line} has {n_names} names but the rows below have {width} cells. Correct the "
        "header, set separator if the file is split at the wrong character, or set skip to pass "
        "over lines above the table."
    )


def _extent(row: Row) -> int:
    return max((position + 1 for position, cell in enumerate(row.cells) if cell), default=0)


def _count_title_rows(rows: list[Row], width: int, options: ReadOptions) -> int:
    """Count the titles, notes and comments above the table."""
    start = 0
    while start < len(rows) - 1 and _is_note(rows[start], rows[start + 1 :], width, options):
        start += 1
    if options.header is False:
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
    if 2 * sum(map(is_number, column)) > len(column):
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
    for position, cell in enumerate(top.cells):
        column = [row.cells[position] for row in below if position < len(row.cells)]
        column = [other for other in column if other not in options.gaps]
        if cell in options.gaps:
            continue
        if is_number(cell):
            numbers += 1
        elif 2 * sum(map(is_number, column[:20])) > len(column[:20]):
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
