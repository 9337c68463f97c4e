"""Rules as if-then text, in the user's names and units."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from deapx.data import UnitScaling
from deapx.fuzzy.rule_base import RuleBase

LEGEND = (
    "A condition holds fully between its first numbers, and fades to nothing at those in "
    "brackets.\nThe output is the mean of the rules' values, weighted by how fully each holds."
)


def rule_sentences(
    rules: RuleBase,
    numbers: Iterable[int],
    names: Sequence[str],
    scaling: UnitScaling,
    classes: Sequence[Any],
) -> list[str]:
    """Return an if-then sentence for each of the rules with these numbers."""
    corners = rules.corners()
    labels = classes[-len(rules.consequents) :]
    quantity, style = ("log-odds", "+.2f") if rules.logistic else ("score", ".2f")
    sentences = []
    for number in numbers:
        conditions = []
        for term in rules.antecedents[number][rules.antecedents[number] >= 0]:
            column = rules.features[term]
            conditions.append(_condition(names[column], corners[term], column, scaling))
        values = ", ".join(
            f"{label!r} = {value:{style}}"
            for label, value in zip(labels, rules.consequents[:, number], strict=True)
        )
        sentences.append(f"if {' and '.join(conditions)} then {quantity} of {values}")
    return sentences


def _condition(name: str, corners: Any, column: int, scaling: UnitScaling) -> str:
    values = scaling.from_unit(column, corners).tolist()
    # Enough digits to tell the corners apart, even in a column such as 1e9 + small changes.
    size, width = max(map(abs, values)), values[3] - values[0]
    extra = math.log10(size / width) if 0 < width < size else 0
    digits = min(max(3 + int(extra), len(f"{size:.0f}") if size < 1e7 else 0), 17)
    foot, start, end, other_foot = (f"{value + 0.0:.{digits}g}" for value in values)
    # A scaled column is clipped to [0, 1], so a term that reaches an end goes on for ever.
    clipped = bool(scaling.knots)
    open_below, open_above = clipped and corners[1] <= 0, clipped and corners[2] >= 1
    foot = "-inf" if clipped and corners[0] < 0 else foot
    other_foot = "inf" if clipped and corners[3] > 1 else other_foot
    if open_below and open_above:
        return f"{name} is anything"
    if open_below:
        return f"{name} is at most {end} [{other_foot}]"
    if open_above:
        return f"{name} is at least {start} [{foot}]"
    return f"{name} is {start if start == end else f'{start} to {end}'} [{foot}, {other_foot}]"
