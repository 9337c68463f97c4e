"""How a column of text becomes features."""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deapx.arrays import Floats, Positions
from deapx.data.names import loose
from deapx.data.reading.options import GAP_MARKERS
from deapx.wording import counted, listing

MAX_CATEGORIES = 30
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
class CategoryColumn:
    """A column of categories, with a feature ``name=category`` of 0 or 1 for each one kept.

    Any other category, such as one that training never saw, has 0 in all of them. Of just two
    categories only the second is kept, and of dates, identifiers or free text none.

    A cell belongs to the category that is spelt as it is, or else to the only one that differs in
    letter case, or else to the only one of equal value: ``1.0``, ``01`` and ``true`` are all 1.

    Attributes
    ----------
    name : str
        The column's name.
    categories : tuple of str
        The categories that have a feature.
    others : tuple of str
        Categories from training that have none: the first of two, or pooled ones that could be
        mistaken for one that was kept.
    is_complete : bool
        Whether those are all that training saw. If so, a new one draws a `ColumnWarning`.
    left_out : str
        Why the column gives no feature, or else empty.
    """

    name: str
    categories: tuple[str, ...]
    others: tuple[str, ...] = ()
    is_complete: bool = False
    left_out: str = ""

    @classmethod
    def fit(cls, name: str, cells: Any) -> Self:
        """Learn the column from its training cells."""
        codes, texts = _read_texts(cells)
        counts = pd.Series(np.bincount(codes, minlength=len(texts))).groupby(texts).sum()
        counts = counts[counts > 0]
        known = counts.drop(MISSING_CATEGORY, errors="ignore")
        if len(known) > MAX_CATEGORIES:
            _refuse_spoilt_numbers(name, known)
        left_out = ""
        if holds_dates(cells):
            left_out = "dates"
            what = "holds dates, which new rows will not repeat, and is left out"
            counts = counts[:0]
        elif len(known) > 10 and len(known) > known.sum() / 2:
            left_out = "identifiers or free text"
            what = "looks like identifiers or free text, and is left out"
            counts = counts[:0]
        elif len(counts) > MAX_CATEGORIES:
            what = f"keeps its {MAX_CATEGORIES} commonest categories, and pools the rest"
            counts = counts.nlargest(MAX_CATEGORIES).sort_index()
        else:
            _warn_of_lookalikes(name, known.index)
            first = int(len(counts) == 2)
            return cls(name, tuple(counts.index[first:]), tuple(counts.index[:first]), True)
        message = f"Column {name!r} has {len(known):,} different values. It {what}."
        warnings.warn(message, ColumnWarning, stacklevel=2)
        kept = tuple(counts.index)
        values = set(map(category_value, kept))
        pooled = known.index.difference(kept) if kept else ()
        alike = tuple(text for text in pooled if category_value(text) in values)
        return cls(name, kept, alike, left_out=left_out)

    @property
    def known(self) -> tuple[str, ...]:
        """The categories that cells are matched with."""
        return self.categories + self.others

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        return [f"{self.name}={category}" for category in self.categories]

    def transform(self, cells: Any) -> Floats:
        """Return the features, as a (rows, categories) array."""
        if not self.categories:
            return np.empty((len(cells), 0))
        codes, texts = _read_texts(cells)
        found = np.array(match_categories(texts.tolist(), self.known))[codes]
        # Loading a model tries it on a lone gap, which must pass in silence.
        if self.is_complete and (found < 0).any():
            self._warn_of_new(pd.Series(texts[codes[found < 0]]).value_counts())
        return np.asarray(found[:, None] == np.arange(len(self.categories)), dtype=np.float64)

    def _warn_of_new(self, counts: Any) -> None:
        if MISSING_CATEGORY in counts and (
            markers := [text for text in self.known if text in GAP_MARKERS]
        ):
            message = (
                f"Column {self.name!r} has gaps, where training had none but had the category "
                f"{markers[0]!r}. If a file's {markers[0]!r} was read as a gap, list the column "
                "in the verbatim option."
            )
            warnings.warn(message, ColumnWarning, stacklevel=3)
        counts = counts.drop(MISSING_CATEGORY, errors="ignore")
        if rows := int(counts.sum()):
            listed = listing(repr(text[:60]) for text in counts.index)
            message = (
                f"Column {self.name!r} has categories that training never saw, in "
                f"{counted(rows, 'row')}: {listed}."
            )
            warnings.warn(message, ColumnWarning, stacklevel=3)


def holds_categories(cells: Any) -> bool:
    """Whether cells are declared categorical, or hold text that is not all numbers."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return True
    if cells.dtype.kind not in "OUST":
        return False
    texts = [cell for cell in np.asarray(cells, dtype=object).tolist() if isinstance(cell, str)]
    try:
        np.array([text for text in set(texts) if text.strip()], dtype=np.float64)
    except ValueError:
        return True
    return False


def holds_dates(cells: Any) -> bool:
    """Whether cells are text that spells dates, and were not declared categorical."""
    if cells.dtype.kind not in "OUST" or isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    texts = (
        text for text in map(category_text, cells[~pd.isna(cells)]) if text != MISSING_CATEGORY
    )
    return bool(_DATE.fullmatch(next(texts, ""))) and all(map(_DATE.fullmatch, texts))


def category_text(cell: Any) -> str:
    """Return the category of one cell: its text without outer spaces, where 1.0 reads as 1."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    text = "" if cell is None else str(cell).strip()
    return unicodedata.normalize("NFC", text) or MISSING_CATEGORY  # an accent has two spellings


# Exported formulas hold the source of the next two functions, so these use built-ins alone.
def category_value(text: str) -> object:
    """The number or truth value that a category spells, or else its text in lower case."""
    text = text.casefold()
    for number in (int, float):
        try:
            return text if "_" in text or text == "nan" else number(text)
        except ValueError:
            pass
    return {"true": 1, "false": 0}.get(text, text)


def match_categories(texts: list[str], known: tuple[str, ...]) -> list[int]:
    """Each text's position in `known`, by spelling, letter case or value; -1 if none or several."""
    found = dict.fromkeys(texts, -1)
    for key in (str, str.casefold, category_value):
        positions: dict[object, int] = {}
        for position, category in enumerate(known):
            positions[key(category)] = -1 if key(category) in positions else position
        found |= {text: positions.get(key(text), -1) for text in found if found[text] < 0}
    return [found[text] for text in texts]


def _read_texts(cells: Any) -> tuple[Positions, NDArray[Any]]:
    """Each cell's position among the distinct cells, and the categories of those."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    texts = np.array([*map(category_text, distinct), MISSING_CATEGORY], dtype=object)
    return codes % len(texts), texts


def _warn_of_lookalikes(name: str, categories: Any) -> None:
    """Such categories may be typing errors, or codes like ``a`` and ``A``: only the user knows."""
    alike = categories[categories.map(loose).duplicated(keep=False)]
    if len(alike):
        message = (
            f"Column {name!r} has categories that differ only in letter case or spaces, and count "
            f"as separate: {listing(repr(text[:60]) for text in alike)}."
        )
        warnings.warn(message, ColumnWarning, stacklevel=3)


def _refuse_spoilt_numbers(name: str, counts: Any) -> None:
    words = counts[pd.to_numeric(counts.index, errors="coerce").isna()]
    if len(words) and len(words) < len(counts) / 10:
        raise ValueError(
            f"Column {name!r} of X holds numbers, but also {words.index[0]!r}. Correct such "
            "cells or make them missing; or convert the column to a pandas category."
        )
