"""How a column of text becomes features."""

import datetime
import re
import unicodedata
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deapx.arrays import Floats, Positions
from deapx.data.effects import LEAST_ROWS, category_effects, held_out_effects, telling_classes
from deapx.data.frames import is_categorical, is_declared_text
from deapx.data.names import loose
from deapx.data.reading.options import GAP_MARKERS
from deapx.wording import counted, listing

MAX_CATEGORIES = 30
_FEW_ROWS, _LARGE_SHARE = 50, 0.05
#: The category of a missing or blank cell.
MISSING_CATEGORY = "(missing)"
_YEAR, _DAY = r"[12]\d{3}", r"\d\d?"  # or month
_DATE = re.compile(
    rf"({_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d)"
    r"([ T]\d\d?:\d\d.*)?"
)


class ColumnWarning(UserWarning):
    """A column was left out, kept only some categories, has lookalikes, or met a new one."""


@dataclass(frozen=True)
class _Encoded:
    """A training cell that carries its features, which its category alone does not give."""

    features: tuple[float, ...]


@dataclass(frozen=True)
class CategoryColumn:
    """A column of categories, with a feature ``name=category`` of 0 or 1 for each one kept.

    Of just two categories only the second is kept, and of dates, identifiers or free text none.
    Over 30 categories that differ in their labels give the feature ``name=(effect)``.

    A cell belongs to the category that is spelt as it is, or else to the only one that differs in
    outer spaces, or in letter case too, or else to the only one of equal value: ``1.0``, ``01``
    and ``true`` are all 1. Training strips outer spaces, unless that would merge a categorical's.

    Attributes
    ----------
    name : str
        The column's name.
    categories : tuple of str
        The categories that have a feature.
    others : tuple of str
        Categories from training that have none: the first of two, those with only an effect, or
        pooled ones that could be mistaken for one that was kept.
    is_complete : bool
        Whether those are all that training saw.
    left_out : str
        Why the column gives no feature, or else empty.
    shares : tuple of float
        The features of an unknown cell: each category's share of the training rows. If empty
        they are 0, as for the pooled categories.
    pooled : float
        The share of training rows whose category was not kept. Twice as many unknown cells draw a
        `ColumnWarning`.
    effects : tuple
        Pairs of a class's position, and how far each of `known` moves that class's log-odds.
    """

    name: str
    categories: tuple[str, ...]
    others: tuple[str, ...] = ()
    is_complete: bool = False
    left_out: str = ""
    shares: tuple[float, ...] = ()
    pooled: float = 1.0
    effects: tuple[tuple[int, tuple[float, ...]], ...] = ()

    @classmethod
    def fit(cls, name: str, cells: Any, y: Positions | None = None) -> Self:
        """Learn the column from its training cells, and their classes if they are given."""
        if holds_dates(cells):
            _warn(name, "holds dates, which new rows will not repeat, and is left out")
            return cls(name, (), left_out="dates")
        places, texts = _read_texts(cells)
        texts = _stripped(texts, declared=is_categorical(cells.dtype))
        counts = pd.Series(np.bincount(places, minlength=len(texts))).groupby(texts).sum()
        counts = counts[counts > 0]
        known = counts.drop(MISSING_CATEGORY, errors="ignore")
        if len(known) > MAX_CATEGORIES and not _is_declared(cells):
            _refuse_spoilt_numbers(name, known)
        if len(known) > 10 and len(known) > known.sum() / 2:
            _warn(name, "looks like identifiers or free text, and is left out")
            return cls(name, (), left_out="identifiers or free text")

        # A category of one row can teach nothing, and may be a name or a private remark.
        is_kept = (
            (counts.to_numpy() > 1) | (counts.index == MISSING_CATEGORY) | (len(places) < _FEW_ROWS)
        )
        if is_kept.sum() > MAX_CATEGORIES:
            return cls._fit_many(name, counts, counts.index.get_indexer(texts)[places], y)
        kept = counts
        if not is_kept.all():
            values = set(map(category_value, counts.index[is_kept]))
            kept = counts[[category_value(text) in values for text in counts.index]]
        _warn_of_lookalikes(name, kept.index)
        first = int(len(kept) == 2)
        return cls(
            name,
            tuple(kept.index[first:]),
            tuple(kept.index[:first]),
            len(kept) == len(counts),
            shares=_shares(kept.iloc[first:], len(places)),
            pooled=float(1 - kept.sum() / len(places)),
        )

    @classmethod
    def _fit_many(cls, name: str, counts: Any, positions: Positions, y: Positions | None) -> Self:
        """``positions`` has the place in ``counts`` of each row's category."""
        kept = counts[counts >= LEAST_ROWS]
        found = kept.index.get_indexer(counts.index)[positions]
        if y is not None and (classes := telling_classes(found, y)):
            # A large category keeps a feature of its own, so that it can interact with others.
            is_large = kept >= _LARGE_SHARE * len(y)
            large, small = kept[is_large], kept[~is_large]
            order = large.index.append(small.index)
            found, shares = order.get_indexer(counts.index)[positions], _shares(large, len(y))
            effects = tuple(
                (k, tuple(category_effects(found, y == k, len(order)).tolist())) for k in classes
            )
        else:
            _warn(
                name,
                f"has {len(counts):,} different values. It keeps its {MAX_CATEGORIES} commonest "
                "categories, and pools the rest"
                + ("" if y is None else ", since their labels differ no more than by chance"),
            )
            large = kept = counts.nlargest(MAX_CATEGORIES).sort_index()
            small, shares, effects = kept.iloc[:0], (), ()
        values = set(map(category_value, kept.index))
        alike = [t for t in counts.index.difference(kept.index) if category_value(t) in values]
        return cls(
            name,
            tuple(large.index),
            (*small.index, *alike),
            shares=shares,
            pooled=float(1 - kept.sum() / len(positions)),
            effects=tuple((k, each + (0.0,) * len(alike)) for k, each in effects),
        )

    @property
    def known(self) -> tuple[str, ...]:
        """The categories that cells are matched with."""
        return self.categories + self.others

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        is_plain = [k for k, _ in self.effects] == [1]
        effects = ["(effect)" if is_plain else f"(effect {k})" for k, _ in self.effects]
        return [f"{self.name}={category}" for category in (*self.categories, *effects)]

    @property
    def lookup(self) -> Floats:
        """The features of each of `known`, a row each, and lastly those of an unknown cell."""
        indicators = np.eye(len(self.known) + 1, len(self.categories))
        indicators[-1] = self.shares or 0
        return np.column_stack([indicators, *((*each, 0) for _, each in self.effects)])

    def transform(self, cells: Any) -> Floats:
        """Return the features, as a (rows, features) array."""
        if not self.feature_names:
            return np.empty((len(cells), 0))
        if self.effects and isinstance(np.asarray(cells)[0], _Encoded):
            return np.array([cell.features for cell in np.asarray(cells)])
        places, texts = _read_texts(cells)
        found = np.array(match_categories(texts.tolist(), self.known))[places]
        if (found < 0).any():
            self._warn_of_new(pd.Series(texts[places[found < 0]]).value_counts(), len(places))
        return self.lookup.take(found, axis=0)

    def for_training(self, cells: Any, y: Positions, groups: Positions) -> NDArray[Any]:
        """Return cells for `transform` whose effects owe nothing to their own row's label."""
        places, texts = _read_texts(cells)
        found = np.array(match_categories(texts.tolist(), self.known))[places]
        features = self.lookup[found]
        for position, (k, _) in enumerate(self.effects, len(self.categories)):
            features[:, position] = held_out_effects(found, y == k, groups)
        # The first row of each kind stands for the rest, which spares an object a row.
        kinds = pd.util.hash_pandas_object(pd.DataFrame(features), index=False).to_numpy()
        _, first, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        return np.array([_Encoded(tuple(row)) for row in features[first].tolist()])[kinds]

    def _warn_of_new(self, counts: Any, n_rows: int) -> None:
        outcome = " They count as an average row." if self.shares or self.effects else ""
        if not self.is_complete and counts.sum() <= 2 * self.pooled * n_rows:
            return
        if MISSING_CATEGORY in counts:
            what = f"has gaps in {counted(int(counts[MISSING_CATEGORY]), 'row')}, unlike training."
            if markers := [text for text in self.known if text in GAP_MARKERS]:
                what += (
                    f" If a file's category {markers[0]!r} was read as a gap, list the column in "
                    "the verbatim option."
                )
            _warn(self.name, f"{what}{outcome}".removesuffix("."))
        counts = counts.drop(MISSING_CATEGORY, errors="ignore")
        if rows := int(counts.sum()):
            listed = listing(repr(text[:60]) for text in counts.index)
            seen = "never saw" if self.is_complete else "never saw or pooled"
            what = f"has categories that training {seen}, in {counted(rows, 'row')}: {listed}."
            _warn(self.name, f"{what}{outcome}".removesuffix("."))


def holds_categories(cells: Any) -> bool:
    """Whether cells are declared as text or categories, are dates, or are not all numbers."""
    if cells.dtype.kind not in "OUSTM":
        return False
    if _is_declared(cells) or holds_dates(cells):
        return True
    texts = [cell for cell in _each_kind(cells).tolist() if isinstance(cell, str)]
    try:
        np.array([text for text in set(texts) if text.strip()], dtype=np.float64)
    except ValueError:
        return True
    return False


def holds_dates(cells: Any) -> bool:
    """Whether cells are dates or text that spells them, and were not declared categorical."""
    if cells.dtype.kind not in "OUST" or is_categorical(cells.dtype):
        return bool(cells.dtype.kind == "M")
    are_dates = (
        isinstance(cell, datetime.date | np.datetime64 | pd.Period) or bool(_DATE.fullmatch(text))
        for cell in _each_kind(cells)
        if pd.isna(cell) is not True and (text := category_text(cell)) != MISSING_CATEGORY
    )
    return next(are_dates, False) and all(are_dates)


def category_text(cell: Any) -> str:
    """Return the category of one cell: its text without outer spaces, where 1.0 reads as 1."""
    return _spelling(cell).strip()


def _spelling(cell: Any) -> str:
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    text = unicodedata.normalize("NFC", str(cell))  # an accent has two spellings
    return text if text.strip() and cell is not None else MISSING_CATEGORY


def _stripped(texts: NDArray[Any], *, declared: bool) -> NDArray[Any]:
    """Remove outer spaces, except those that alone tell declared categories apart."""
    uses = Counter(text.strip() for text in set(texts))
    return np.array([t if declared and uses[t.strip()] > 1 else t.strip() for t in texts], object)


# Exported formulas hold the source of the next two functions, so these use built-ins alone.
def category_value(text: str) -> object:
    """The number, truth value or time that a category spells, or else its text in lower case."""
    text = text.strip().casefold()
    if text[4:8:3] == "--" and text[:10].replace("-", "").isdigit() and text[10:11] in " t":
        return text[:10], text[11:].rstrip("0:.")  # a date is the same with or without midnight
    for number in (int, float):
        try:
            return text if "_" in text or text == "nan" else number(text)
        except ValueError:
            pass
    return {"true": 1, "false": 0}.get(text, text)


def match_categories(texts: list[str], known: tuple[str, ...]) -> list[int]:
    """Each text's position in `known`, by spelling, letter case or value; -1 if none or several."""
    found = dict.fromkeys(texts, -1)
    for key in (str, str.strip, lambda text: text.strip().casefold(), category_value):
        positions: dict[object, int] = {}
        for position, category in enumerate(known):
            positions[key(category)] = -1 if key(category) in positions else position
        found |= {text: positions.get(key(text), -1) for text in found if found[text] < 0}
    return [found[text] for text in texts]


def _is_declared(cells: Any) -> bool:
    return is_categorical(cells.dtype) or is_declared_text(cells.dtype)


def _is_packed(cells: Any) -> bool:
    """Whether pandas finds the distinct cells without making an object of each, which is slow."""
    return isinstance(cells.dtype, pd.StringDtype | pd.CategoricalDtype)


def _each_kind(cells: Any) -> NDArray[Any]:
    """The cells as objects, without repeats where that is quick."""
    return np.asarray(cells.unique() if _is_packed(cells) else cells, dtype=object)


def _shares(counts: Any, n_rows: int) -> tuple[float, ...]:
    return tuple(round(count / n_rows, 2) for count in counts.tolist())


def _warn(name: str, what: str) -> None:
    warnings.warn(f"Column {name!r} {what}.", ColumnWarning, stacklevel=3)


def _read_texts(cells: Any) -> tuple[Positions, NDArray[Any]]:
    """Each cell's position among the distinct cells, and the spelling of those."""
    places, distinct = pd.factorize(cells if _is_packed(cells) else np.asarray(cells, dtype=object))
    texts = np.array([*map(_spelling, distinct.tolist()), MISSING_CATEGORY], dtype=object)
    return places % len(texts), texts


def _warn_of_lookalikes(name: str, categories: Any) -> None:
    """Such categories may be typing errors, or codes like ``a`` and ``A``: only the user knows."""
    alike = categories[categories.map(loose).duplicated(keep=False)]
    if len(alike):
        listed = listing(repr(text[:60]) for text in alike)
        what = "has categories that differ only in letter case or spaces, and count as separate"
        _warn(name, f"{what}: {listed}")


def _refuse_spoilt_numbers(name: str, counts: Any) -> None:
    words = counts[pd.to_numeric(counts.index, errors="coerce").isna()]
    if len(words) and len(words) < len(counts) / 10:
        raise ValueError(
            f"Column {name!r} of X holds numbers, but also {words.index[0]!r}. Correct such "
            "cells or make them missing. If they are categories, convert the column to a pandas "
            "category, or list it in the text option when reading its file."
        )
