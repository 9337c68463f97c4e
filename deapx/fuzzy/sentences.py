"""Rules as if-then text, in the user's names and units."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import pandas as pd

from deapx.arrays import Floats
from deapx.data import NumberColumn, TableEncoder, UnitScaling
from deapx.data.categories import MISSING_CATEGORY, category_text
from deapx.fuzzy.rule_base import RuleBase

LEGEND = (
    "A condition holds fully between its first numbers, and fades to nothing at those in "
    "brackets;\n[0.4 at 7] fades only to 0.4, at 7 and beyond.\n"
    "The output is the mean of the rules' values, weighted by how fully each holds."
)
#: The words for a term, given its number.
Conditions = Callable[[int], str]


def rule_sentences(
    rules: RuleBase, numbers: Iterable[int], condition: Conditions, classes: Sequence[Any]
) -> list[str]:
    """Return an if-then sentence for each of the rules with these numbers."""
    labels = classes[-len(rules.consequents) :]
    quantity, style = ("log-odds", "+.2f") if rules.logistic else ("score", ".2f")
    sentences = []
    for number in numbers:
        conditions = dict.fromkeys(condition(t) for t in rules.antecedents[number] if t >= 0)
        values = ", ".join(
            f"{label!r} = {value:{style}}"
            for label, value in zip(labels, rules.consequents[:, number], strict=True)
        )
        sentences.append(f"if {' and '.join(conditions)} then {quantity} of {values}")
    return sentences


def term_conditions(rules: RuleBase, names: Sequence[str], scaling: UnitScaling) -> Conditions:
    """Describe terms by their whole shape: where they hold fully, and where they fade out."""
    corners = rules.corners()

    def condition(term: int) -> str:
        column, (left, b, c, right) = rules.features[term], corners[term]
        values = scaling.from_unit(column, corners[term]).tolist()
        digits = _digits(values[0], values[3])
        foot, start, end, other_foot = (f"{value + 0.0:.{digits}g}" for value in values)
        below, above = _open_ends(scaling, b, c)
        if scaling.knots and left < 0 < b:
            foot = f"{left / (left - b):.2g} at {foot}"
        if scaling.knots and c < 1 < right:
            other_foot = f"{(right - 1) / (right - c):.2g} at {other_foot}"
        feet = ", ".join([foot] * (not below) + [other_foot] * (not above))
        words = f"{names[column]} is {_range(start, end, below, above)}"
        return f"{words} [{feet}]" if feet else words

    return condition


def row_conditions(
    rules: RuleBase, encoder: TableEncoder, scaling: UnitScaling, row: Any, features: Floats
) -> Conditions:
    """Describe the terms that fire on a one-row table, by conditions that its cells meet."""
    corners = rules.corners()
    sources = [
        (column, name, cells.iloc[0])
        for column, (_, cells) in zip(encoder.columns, row.items(), strict=True)
        for name in column.feature_names
    ]

    def condition(term: int) -> str:
        at = rules.features[term]
        column, name, cell = sources[at]
        text = MISSING_CATEGORY if pd.isna(cell) else category_text(cell)
        if text == MISSING_CATEGORY:
            return f"{column.name} is missing"
        if isinstance(column, NumberColumn):
            if name != column.name:
                return f"{column.name} is not missing"
            return f"{name} is {_range_around(float(features[at]), corners[term], at, scaling)}"
        category = name.removeprefix(f"{column.name}=")
        if features[at] or category == name:
            return f"{column.name} is {text}"
        return f"{column.name} is not {'missing' if category == MISSING_CATEGORY else category}"

    return condition


def _range_around(value: float, corners: Floats, column: int, scaling: UnitScaling) -> str:
    """The range in which a term holds at least as fully as at ``value``, rounded outwards."""
    left, b, c, right = corners.tolist()
    place = float(scaling.to_unit(column, value))
    if place < b:
        b, c = place, c + (right - c) * (b - place) / (b - left)
    elif place > c:
        b, c = b - (b - left) * (place - c) / (right - c), place
    # Mapping there and back is inexact, so an end that is the value itself is taken as it is.
    low, high = (value if end == place else float(scaling.from_unit(column, end)) for end in (b, c))
    digits = _digits(*scaling.from_unit(column, [left, right]).tolist())
    start, end = (
        f"{Context(digits, rounding).create_decimal(repr(number + 0.0)).normalize():f}"
        if 1e-6 < abs(number) < 1e15 or not number
        else repr(number)
        for number, rounding in ((min(low, value), ROUND_FLOOR), (max(high, value), ROUND_CEILING))
    )
    return _range(start, end, *_open_ends(scaling, b, c))


def _open_ends(scaling: UnitScaling, start: float, end: float) -> tuple[bool, bool]:
    """A scaled column is clipped to [0, 1], so a range that reaches an end goes on for ever."""
    return bool(scaling.knots and start <= 0), bool(scaling.knots and end >= 1)


def _range(start: str, end: str, open_below: bool, open_above: bool) -> str:
    if open_below:
        return "anything" if open_above else f"at most {end}"
    if open_above:
        return f"at least {start}"
    return start if start == end else f"{start} to {end}"


def _digits(low: float, high: float) -> int:
    """Enough digits to tell a term's corners apart, even in a column such as 1e9 + a little."""
    size, width = max(abs(low), abs(high)), high - low
    extra = math.log10(size / width) if 0 < width < size else 0
    return min(max(3 + int(extra), len(f"{size:.0f}") if size < 1e7 else 0), 17)
