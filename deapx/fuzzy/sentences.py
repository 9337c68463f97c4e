"""A rule's conditions in plain words, in the user's names and units."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.data import CategoryColumn, NumberColumn, TableEncoder, UnitScaling
from deapx.data.categories import MISSING_CATEGORY, category_text
from deapx.fuzzy.rule_base import RuleBase
from deapx.wording import listing

#: A term is named for the middle of its range, on the scale from 0 to 1.
_NAMES, _NAME_EDGES = ("very low", "low", "medium", "high", "very high"), (0.11, 0.42, 0.58, 0.89)
_RARE = 0.01


class Condition(NamedTuple):
    """Such as "age is high (at least 60)"."""

    column: str
    claim: str
    extent: str = ""
    #: Whether it only rules a category out.
    excludes: bool = False
    #: Whether that category is so rare that the condition tells nothing beside another.
    is_idle: bool = False

    def __str__(self) -> str:
        return f"{self.column} is {self.claim}" + f" ({self.extent})" * bool(self.extent)


def premise(conditions: list[Condition]) -> str:
    """Return the "if" half of a rule."""
    return f"if {' and '.join(map(str, conditions))}" if conditions else "on any row"


@dataclass(frozen=True)
class Phrasing:
    """Puts a rule base's terms into words. ``by_quantile`` says how ``scaling`` was fitted."""

    rules: RuleBase
    encoder: TableEncoder
    scaling: UnitScaling
    by_quantile: bool

    def conditions(self, rule: int) -> list[Condition]:
        """Return a rule's conditions. A range is where a term has half its top grade or more."""
        return _needed([self._condition(t) for t in self.rules.antecedents[rule] if t >= 0])

    def met_conditions(self, rule: int, cells: list[Any], features: Floats) -> list[Condition]:
        """Return the conditions of a rule that fires on a row, worded so that the row meets all."""
        terms = [term for term in self.rules.antecedents[rule] if term >= 0]
        return _needed([self._met_condition(term, cells, features) for term in terms])

    @cached_property
    def _sources(self) -> list[tuple[int, NumberColumn | CategoryColumn, int]]:
        """For each feature: its column's position, that column, and its place among its own."""
        columns = enumerate(self.encoder.columns)
        return [(at, each, own) for at, each in columns for own in range(len(each.feature_names))]

    @cached_property
    def _corners(self) -> Floats:
        return self.rules.corners()

    def _condition(self, term: int) -> Condition | None:
        feature = self.rules.features[term]
        _, column, own = self._sources[feature]
        start, end = self._span(term, self._half(term))
        if isinstance(column, CategoryColumn) and own >= len(column.categories):
            places = self.scaling.to_unit(feature, column.lookup[:-1, own])
            inside = np.array(column.known)[(start <= places) & (places <= end)]
            return Condition(column.name, f"one of {listing(inside, 6) or 'no known category'}")
        if isinstance(column, NumberColumn) and not own and not self._is_flag(feature):
            return self._named_range(term, start, end)
        at_no, at_yes = self._grades(term, self.scaling.to_unit(feature, [0.0, 1.0]))
        if at_no == at_yes > 0:
            return None
        if isinstance(column, CategoryColumn):
            return _category(column, column.categories[own], at_yes > at_no)
        if own:
            return Condition(column.name, "missing" if at_yes > at_no else "not missing")
        return Condition(column.name, str(int(at_yes > at_no)))

    def _met_condition(self, term: int, cells: list[Any], features: Floats) -> Condition | None:
        feature = self.rules.features[term]
        (at, column, own), value = self._sources[feature], float(features[feature])
        text = MISSING_CATEGORY if pd.isna(cells[at]) else category_text(cells[at])
        if text == MISSING_CATEGORY:
            return Condition(column.name, "missing")
        if isinstance(column, CategoryColumn):
            if value or own >= len(column.categories):
                return Condition(column.name, text)
            return _category(column, column.categories[own], False)
        if own:
            return Condition(column.name, "not missing", excludes=True)
        if self._is_flag(feature) and value in (0, 1):
            return Condition(column.name, str(int(value)))
        grade, half = self._grades(term, self.scaling.to_unit(feature, value)), self._half(term)
        return self._named_range(term, *self._span(term, min(grade, half)), value, grade < half)

    def _is_flag(self, feature: int) -> bool:
        """Whether all the training quantiles of a feature were 0 or 1."""
        return self.by_quantile and self.scaling.knots[feature][0].tolist() == [0, 1]

    def _is_whole(self, feature: int) -> bool:
        """Whether all the training quantiles of a feature were whole numbers."""
        return self.by_quantile and not (self.scaling.knots[feature][0] % 1).any()

    def _grades(self, term: int, places: Any) -> Any:
        _, b, c, _ = corners = self._corners[term]
        # The plateau is tested apart, since np.interp gives 0 at the top of a vertical side.
        return np.maximum(np.interp(places, corners, [0, 1, 1, 0]), (b <= places) & (places <= c))

    def _half(self, term: int) -> float:
        """Half the term's highest grade on the data. Learning can move its plateau outside."""
        return float(self._grades(term, self._corners[term, 1:3].mean().clip(0, 1))) / 2

    def _span(self, term: int, grade: float) -> tuple[float, float]:
        """The places between which a term has at least this grade."""
        left, b, c, right = self._corners[term].tolist()
        return left + grade * (b - left), right - grade * (right - c)

    def _named_range(
        self, term: int, start: float, end: float, value: float | None = None, weak: bool = False
    ) -> Condition | None:
        """Name a term, with a rounded range that holds any ``value`` given."""
        feature = self.rules.features[term]
        own_span = self._span(term, self._half(term))
        name = _NAMES[np.searchsorted(_NAME_EDGES, np.clip(own_span, 0, 1).mean())]
        low, high = self.scaling.from_unit(feature, [start, end]).tolist()
        if value is not None:  # mapping there and back is inexact
            low, high = (value if math.isclose(x, value, rel_tol=1e-13) else x for x in (low, high))
            low, high = min(low, value), max(high, value)
        if self._is_whole(feature) and (value or 0.0).is_integer():
            low, high = float(np.ceil(low)), float(np.floor(high))
        digits = _digits(*self.scaling.from_unit(feature, [0.1, 0.9]).tolist())
        first, last = _rounded(low, digits, ROUND_FLOOR), _rounded(high, digits, ROUND_CEILING)
        # A scaled column is clipped to [0, 1], so a range that reaches an end goes on for ever.
        open_below, open_above = (bool(self.scaling.knots) and x for x in (start <= 0, end >= 1))
        if open_below and open_above:
            if not weak:
                return None
            extent = ""
        elif open_below or open_above:
            extent = f"at most {last}" if open_below else f"at least {first}"
        elif low > high:  # it holds no whole number
            extent = f"between {last} and {first}"
        else:
            extent = first if first == last else f"{first} to {last}"
        claim = f"only partly {name}" if weak else name
        return Condition(self._sources[feature][1].name, claim, extent)


def _category(column: CategoryColumn, category: str, holds: bool) -> Condition:
    if not holds and column.is_complete and len(column.known) == 2:
        category, holds = column.others[0], True
    word = "missing" if category == MISSING_CATEGORY else category
    if holds:
        return Condition(column.name, word)
    is_rare = bool(column.shares) and column.shares[column.categories.index(category)] <= _RARE
    return Condition(column.name, f"not {word}", excludes=True, is_idle=is_rare)


def _needed(conditions: list[Condition | None]) -> list[Condition]:
    """Leave out repeats, idle conditions, and "town is not Bray" beside "town is Cork"."""
    distinct = [each for each in dict.fromkeys(conditions) if each]
    distinct = [each for each in distinct if not each.is_idle] or distinct
    settled = {each.column for each in distinct if not each.excludes}
    return [each for each in distinct if not (each.excludes and each.column in settled)]


def _rounded(number: float, digits: int, rounding: str) -> str:
    if number and not 1e-6 < abs(number) < 1e15:
        return f"{Context(digits, rounding).create_decimal(repr(number)).normalize():g}"
    return f"{Context(digits, rounding).create_decimal(repr(number + 0.0)).normalize():f}"


def _digits(low: float, high: float) -> int:
    """Enough digits to tell a column's values apart, even in one such as 1e9 + a little."""
    size, width = max(abs(low), abs(high)), high - low
    extra = math.log10(size / width) if 0 < width < size else 0
    return min(max(2 + math.ceil(extra - 0.2), 3 * (size >= 100)), 17)
