"""A table's cells as features, read as the encoder reads them."""

import math
import unicodedata
from collections.abc import Iterator
from typing import Any

from deapx.data import CategoryColumn, NumberColumn
from deapx.data.categories import MISSING_CATEGORY, category_value, match_categories
from deapx.data.reading.options import GAP_MARKERS
from deapx.formulas.writers.tabular.nodes import OTHER_SPACES, Form, Node, least, look_up, most

_EXACT_INTEGERS = 2**53


def number_node(column: NumberColumn) -> Node:
    """Return a column's number with gaps filled in. It is undefined where a cell is other text."""
    return Node(Form.NUMBER, Node(Form.CELL, value=column.name), column.fill)


def feature_nodes(column: NumberColumn | CategoryColumn, limit: float) -> Iterator[Node]:
    """Yield each of a column's features, with numbers cut off at the size ``limit``."""
    cell = Node(Form.CELL, value=column.name)
    if isinstance(column, CategoryColumn):
        position = _position(cell, column.known)
        for *values, unknown in column.lookup.T.tolist():
            # Position -1 is an unknown cell's. Most features are 0 for all other positions but one.
            table = {at: value for at, value in enumerate([unknown, *values], -1) if value}
            yield look_up(position, table, 0)
    elif not column.left_out:
        number = number_node(column)
        number = (number - column.center) / column.spread if column.is_scaled else number
        yield most(least(number, limit), -limit) if limit < math.inf else number
        if column.marks_gaps:
            yield Node(Form.IS_GAP, cell)


def _position(cell: Node, known: tuple[str, ...]) -> Node:
    """Follow `match_categories`. A strict comparison lists only what a looser one would miss."""

    def match(text: str) -> int:
        return match_categories([text], known)[0]

    def unique(keys: list[Any]) -> dict[Any, int]:
        positions: dict[Any, int] = {}
        for position, key in enumerate(keys):
            positions[key] = -1 if key in positions else position
        return {key: position for key, position in positions.items() if position >= 0}

    values = unique([category_value(category) for category in known])
    by_value = {
        value: position
        for value, position in values.items()
        if isinstance(value, int | float) and abs(value) < _EXACT_INTEGERS
    }
    by_folded = unique([category.strip().casefold() for category in known])
    for value, position in values.items():
        if isinstance(value, tuple) and not value[1]:  # a date, with or without midnight
            for time in ("", " 00:00:00", "t00:00:00"):
                by_folded.setdefault(value[0] + time, position)
    stripped = unique([category.strip() for category in known])
    by_stripped = {key: at for key, at in stripped.items() if key.casefold() not in by_folded}
    by_spelling = {key: at for at, key in enumerate(known) if key.strip() not in stripped}
    # As in a file, a marker such as NA is a gap unless training had it as a category.
    gap = match(MISSING_CATEGORY)
    by_stripped |= {mark: gap for mark in GAP_MARKERS if mark not in known and match(mark) != gap}

    text = Node(Form.TEXT, cell)
    letters = sorted({c for each in known for c in each + each.casefold() if not c.isascii()})
    cased = dict.fromkeys(c for each in letters for c in (each, each.upper()) if len(c) == 1)
    # The longest first, since the start of a letter with two accents is a letter too.
    decomposed = {unicodedata.normalize("NFD", letter): letter for letter in cased}
    for parts in sorted(decomposed, key=len, reverse=True):
        if parts != decomposed[parts]:
            text = Node(Form.REPLACE, text, parts, decomposed[parts])
    spaced = text
    for space in OTHER_SPACES:
        spaced = Node(Form.REPLACE, spaced, space, " ")
    bare = Node(Form.STRIP, text, spaced)
    folded = Node(Form.LOWER, bare)
    for letter in cased:
        if letter != letter.casefold():
            folded = Node(Form.REPLACE, folded, letter, letter.casefold())

    found = look_up(Node(Form.NUMBER, bare, math.nan), by_value, -1)
    for subject, table in (folded, by_folded), (bare, by_stripped), (text, by_spelling):
        found = look_up(subject, table, found)
    return found
