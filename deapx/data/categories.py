"""How a column of text becomes features."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import OneHotEncoder

MAX_CATEGORIES = 30
#: The category of a missing or blank cell.
MISSING = "(missing)"


class ColumnWarning(UserWarning):
    """A column was left out, or only its commonest categories were kept."""


@dataclass(frozen=True)
class CategoryColumn:
    """A column of categories, with a feature ``name=category`` of 0 or 1 for each one kept.

    Any other category, such as one that training never saw, has 0 in all of them. Of just two
    categories only the second is kept, and of identifiers or free text none.
    """

    name: str
    categories: tuple[str, ...]

    @classmethod
    def fit(cls, name: str, cells: Any) -> Self:
        """Learn the column from its training cells."""
        codes, texts = _read_texts(cells)
        counts = pd.Series(np.bincount(codes, minlength=len(texts))).groupby(texts).sum()
        counts = counts[counts > 0]
        known = counts.drop(MISSING, errors="ignore")
        if len(known) > MAX_CATEGORIES:
            _refuse_spoilt_numbers(name, known)
        if len(known) > 10 and len(known) > known.sum() / 2:
            what = "looks like identifiers or free text, and is left out"
            counts = counts[:0]
        elif len(counts) > MAX_CATEGORIES:
            what = f"keeps its {MAX_CATEGORIES} commonest categories, and pools the rest"
            counts = counts.nlargest(MAX_CATEGORIES).sort_index()
        else:
            return cls(name, tuple(counts.index[len(counts) == 2 :]))
        message = f"Column {name!r} has {len(known):,} different values. It {what}."
        warnings.warn(message, ColumnWarning, stacklevel=2)
        return cls(name, tuple(counts.index))

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        return [f"{self.name}={category}" for category in self.categories]

    def transform(self, cells: Any) -> NDArray[np.float64]:
        """Return the features, as a (rows, categories) array."""
        if not self.categories:
            return np.empty((len(cells), 0))
        codes, texts = _read_texts(cells)
        encoder = OneHotEncoder(categories=[list(self.categories)], handle_unknown="ignore")
        indicators = encoder.fit_transform(texts[:, None])
        return np.asarray(indicators[codes].toarray())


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


def category_text(cell: Any) -> str:
    """Return the category of one cell: its text without outer spaces, where 1.0 reads as 1."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    return MISSING if cell is None else str(cell).strip() or MISSING


def _read_texts(cells: Any) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each cell's position among the distinct cells, and the categories of those."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    texts = np.array([*map(category_text, distinct), MISSING], dtype=object)
    return codes % len(texts), texts


def _refuse_spoilt_numbers(name: str, counts: Any) -> None:
    words = counts[pd.to_numeric(counts.index, errors="coerce").isna()]
    if len(words) and len(words) < len(counts) / 10:
        raise ValueError(
            f"Column {name!r} of X holds numbers, but also {words.index[0]!r}. Correct such "
            "cells or make them missing; or convert the column to a pandas category."
        )
