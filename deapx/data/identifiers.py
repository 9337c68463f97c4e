"""Telling numbers that name rows from numbers that measure them.

In a file that is sorted by class, a row counter predicts every label and nothing about new rows.
The values alone cannot tell a counter from a dose of 1, 2, 3, so the column's name counts too.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.data.names import find_column

IDENTIFIERS = "identifiers"
_FEW, _MANY = 10, 30  # different values
# Measurements that lie this close would have had about this many ties.
_TELLING_TIES = 6
_YEARS = (1800, 2100)
_ENTITY = (
    "patient|subject|participant|respondent|person|student|customer|client|user|member|employee|"
    "passenger|account|case|sample|specimen|record|row|obs|observation|order|invoice|ticket|serial"
)
# These are matched with a name's words, in lower case and with one space between them.
_SURE_NAME = re.compile(
    rf"id .*|(.* )?(id|uid|identifier|mrn)( \d+)?|({_ENTITY}) ?(id|no|nr|num|number|key|index|code)"
)
_LIKELY_NAME = re.compile(
    rf"(.* )?(no|nr|number|key|code|ref|idx|seqn?|{_ENTITY})|index|rownames|unnamed \d+|[a-z]id|"
)
_MEASURE_NAME = re.compile(
    r"\b(dos(e|age|is)|year|yr|age|price|cost|amount|income|salary|balance|value|score|rank|count|"
    r"total|size|weight|mass|height|length|width|depth|distance|area|volume|level|rate|speed|"
    r"temp(erature)?|pressure|conc(entration)?|duration|time|month|week|day|hour|minute|second|"
    r"quantity|percent|pct|population|easting|northing|mg|kg|ml|mm|cm|km|usd|eur)s?\b"
)


def keep_columns(X: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return ``X`` with these columns declared, so that none is taken for a counter or for dates.

    Numbers get pandas' type ``"Float64"``, which marks a measurement, and any other column
    ``"category"``. Unlike an option, a type stays with the table through splits and pipelines.
    """
    columns = [label for label in X if isinstance(label, str)]
    found = [name if name in X else find_column(columns, name, "keep") for name in names]
    return X.astype({n: "Float64" if X[n].dtype.kind in "biuf" else "category" for n in found})


def holds_identifiers(name: str, ordered: Floats, cells: Any, table: Any) -> bool:
    """Whether a column of ``table`` numbers its rows. ``ordered`` has its known values, sorted."""
    if isinstance(cells.dtype, pd.Float64Dtype) or (ordered[:_MANY] % 1).any():
        return False
    values = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
    if len(values) <= _FEW or values[0] < 0 or values[-1] >= 2.0**63 or (values % 1).any():
        return False
    words = " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    words, share = words.casefold(), len(values) / len(ordered)
    if _SURE_NAME.fullmatch(words):
        return share > 0.5 or len(values) > _MANY
    if _MEASURE_NAME.search(words) or share < 0.1:
        return False
    is_likely = bool(_LIKELY_NAME.fullmatch(words))
    if is_likely and share > 0.9 and values[0] >= 10_000:
        return True
    if not _is_numbering(values, is_likely, pd.Index(cells).is_monotonic_increasing):
        return False
    # A few may have been entered twice, and a resampled table repeats whole rows.
    return share > 0.98 or _ties_are_copies(cells, table)


def _is_numbering(values: Floats, is_likely: bool, is_sorted: bool) -> bool:
    """Whether distinct whole numbers look handed out in turn, given that none was used twice."""
    steps = np.diff(values.astype(np.int64))
    ties = len(values) / (3 * np.median(steps))
    if is_likely:
        return bool(ties >= 2 or is_sorted)
    if np.gcd.reduce(steps) > 1 or _YEARS[0] <= values[0] <= values[-1] <= _YEARS[1]:
        return False
    digits = len(str(int(values[0])))
    is_long = digits == len(str(int(values[-1]))) >= (6 if is_sorted else 8)
    return bool(ties >= _TELLING_TIES or is_long)


def _ties_are_copies(cells: Any, table: Any) -> bool:
    frame, codes = pd.DataFrame(table, copy=False), pd.factorize(cells, use_na_sentinel=False)[0]
    first = np.unique(codes, return_index=True)[1][codes]
    others = (pd.factorize(other)[0] for _, other in frame.items())
    return all((other == other[first]).all() for other in others)
