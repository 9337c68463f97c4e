"""Telling titles and the header from the data, by a file's first rows."""

import re
from collections import Counter
from collections.abc import Iterator

from deapx.data.reading.cells import Row
from deapx.data.reading.numbers import holds_numbers, is_number
from deapx.data.reading.options import ReadOptions

_UNIT = re.compile(r"[(\[].*[)\]]")
_MOST_TITLE_ROWS = 30


def find_header(rows: list[Row], width: int, options: ReadOptions) -> tuple[list[str], int]:
    """Return the names, if there are any, and the position of the first row of data."""
    start = _count_title_rows(rows, width, options) if options.skip is None else 0
    (top, *below), count = rows[start:], options.header
    is_short = len(top.cells) == width - 1 and any(row.extent == width for row in below)
    if count is None:
        count = (is_short and not top.has_numbers) or _is_header(top, below, options)
        count = count and _count_header_rows(top, below, options)
    if count is None:
        raise ValueError(f"{top} could be column names or data. Set header to True or False.")
    if not count:
        return [], _first_data_row(rows, start, width, options)
    names, above = top.cells, rows[start - 1]
    if start and above.line == top.line - 1 and len(above.cells) == width and above.filled[1:]:
        # A row of group names is a title, but for the names that the header leaves to it.
        names = [own or upper for own, upper in zip(names, above.cells, strict=False)]
    for row in below[: count - 1]:
        # A name above several columns gives way to the names below it.
        lower = row.cells + [""] * (len(names) + 1)
        near = zip([None, *names], names, [*names[1:], None], lower, lower[1:], strict=False)
        names = [x or b if b in ("", a, c) or (c == "" and y) else b for a, b, c, x, y in near]
    return names, start + count


def _kinds(row: Row, below: list[Row], options: ReadOptions, few: int = 10) -> Iterator[str]:
    """Tell how each cell differs from those below it. Of very many, the outer ones will do."""
    gaps, width = set(options.gaps), len(row.cells)
    for at in [*range(min(width, 200)), *range(max(width - 20, 200), width)]:
        cells = (other.cells[at] for other in below if at < len(other.cells))
        cell, column = row.cells[at], [other for other in cells if other not in gaps]
        if cell in gaps or is_number(cell):
            yield "number" if cell not in gaps else "blank" if column and not cell else "gap"
        elif (is_numeric := holds_numbers(column[:20])) or cell in column:
            yield "word above numbers" if is_numeric else "recurring"
        else:  # a stranger among few categories; the last column likely holds labels
            least = min(few, 3) if at == width - 1 else few
            yield "stranger" if len(column) >= least * len(set(column)) > 0 else "text"


def _is_header(top: Row, below: list[Row], options: ReadOptions) -> bool | None:
    """Tell names from data. None if in doubt."""
    seen = Counter(kinds := list(_kinds(top, below, options)))
    words, numbers, recurring = seen["word above numbers"], seen["number"], seen["recurring"]
    if not below or words > numbers + recurring or (words and not numbers):
        return bool(below or not numbers)
    if numbers:
        # pandas heads unnamed columns 0, 1, 2 and so on.
        counted = [*map(str, range(min(numbers, 200)))]
        is_counted = numbers > 1 and top.filled[: len(counted)] == counted
        if is_counted and (words or seen["stranger"]):
            return True
        is_corner = not top.cells[0] and len({r.cells[0] for r in below} - {""}) == len(below) > 1
        is_odd = (words or is_corner or seen["stranger"]) and not recurring
        return None if is_odd or (is_counted and numbers > 2) else False
    if not recurring:
        return bool(seen["stranger"] or seen["text"])
    # A name may recur as a category, as "smoker" does. Only a wide row excuses a stranger.
    return False if recurring > 10 * seen["stranger"] and kinds[-1] != "stranger" else None


def _count_header_rows(top: Row, below: list[Row], options: ReadOptions) -> int:
    """Count the header and the rows of units or subheadings below it."""
    for count, row in enumerate(below[:-1][:3], start=1):
        seen = Counter(kinds := list(_kinds(row, below[count:], options, few=2)))
        words, strangers = seen["word above numbers"], seen["stranger"]
        repeats = seen["blank"] and len(set(row.filled)) < len(row.filled)
        is_unlike = words or repeats or (strangers and strangers + seen["blank"] > 1)
        if seen["number"] or seen["recurring"] or row.is_comment or not is_unlike:
            return count
        has_spans = "" in top.cells[1:] or len(set(top.cells)) < len(top.cells)
        # One word above every column of numbers, such as ND, may mark gaps in a row of data.
        units = {c for c, kind in zip(row.cells, kinds, strict=False) if kind.startswith("word")}
        is_sure = len(units) > 1 and (has_spans or (seen["blank"] and words == len(row.filled)))
        if not is_sure and not (words and all(map(_UNIT.fullmatch, row.filled))):
            raise ValueError(
                f"{row} could belong to the header or be data. Set header to {count + 1} if it "
                f"holds units or subheadings, or to {count} if it is data. If it holds the names, "
                f"set skip to {row.line - 1}."
            )
    return min(max(len(below), 1), 4)


def _count_title_rows(rows: list[Row], width: int, options: ReadOptions) -> int:
    """Count the titles, notes and comments above the table."""
    start = 0
    while start < len(rows) - 1 and _is_note(rows[start], rows[start + 1 :], width, options):
        start += 1
    # Notes of several cells look like rows, so they go only if a fuller header follows them.
    first, most = start, _MOST_TITLE_ROWS if options.header in (None, True) else 0
    for at in range(first + 1, min(first + most, len(rows) - 1)):
        row, above, below = rows[at], rows[first:at], rows[at + 1 :]
        notes = [note for note in above if len(note.cells) == width]
        is_fuller = all(len(n.filled) < len(row.filled) - (not n.cells[0]) for n in notes)
        if is_fuller and len(row.cells) + 1 >= width >= row.extent and not row.has_numbers:
            is_sure = "word above numbers" in _kinds(row, below, options)
            is_alike = any(abs(len(note.cells) - width) == 1 for note in above)
            start = at if is_sure or (not is_alike and _is_header(row, below, options)) else start
    return start


def _first_data_row(rows: list[Row], n_titles: int, width: int, options: ReadOptions) -> int:
    """Take back the titles that, with no header below them, are rows with one filled cell."""
    column = [row.cells[0] for row in rows[n_titles:] if row.cells[0] not in options.gaps]
    if holds_numbers(column):
        return n_titles
    start = n_titles
    while start and len(rows[start - 1].cells) == width and not rows[start - 1].is_comment:
        start -= 1
    if start < n_titles and rows[start].cells[0] not in column:
        raise ValueError(
            f"{rows[start]} could be a title or data. Set header to False if it is data, or set "
            "skip to pass over it."
        )
    return start


def _is_note(row: Row, below: list[Row], width: int, options: ReadOptions) -> bool:
    """Tell whether a row is a comment, or a lone piece of text above a wider table."""
    if row.is_comment and len(row.cells) != width:
        return True
    text = row.cells[0]
    if row.filled != [text] or text in options.gaps or is_number(text):
        return False
    if width == 1 or (len(row.cells) == width and options.header is False):
        return False
    if len(row.cells) == 1 and (width == 2 or any(mark in text[1:] for mark in ";\t|")):
        # With no other header below, this is one that the separator failed to split.
        return len(below[0].filled) == 1 or bool(_is_header(below[0], below[1:], options))
    return any(len(other.filled) > 1 for other in below)
