"""Telling numbers that name rows from numbers that measure them.

In a file that is sorted by class, a row counter predicts every label and nothing about new rows.
The values alone cannot tell a counter from a dose of 1, 2, 3, so the column's name counts too.
"""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.data.categories import holds_categories
from deapx.data.frames import check_table, with_types
from deapx.data.names import find_column

IDENTIFIERS = "identifiers"
_FEW, _MANY = 10, 30  # different values
# If measurements that lie so close would have had this many ties, the lack of them is no chance.
_TELLING_TIES = 6
_LEAST_SHARE = 0.3  # of different values among the rows
_YEARS = (1800, 2100)
_ENTITY = (
    "patient|subject|participant|respondent|person|student|customer|client|user|member|employee|"
    "passenger|account|case|sample|specimen|record|row|obs|observation|order|invoice|ticket|serial|"
    "accession"
)
_WORD, _CAPITAL = re.compile(r"[^\W\d_]+|\d+"), re.compile(r"(?<=[a-z])(?=[A-Z])")
# These are matched with a name's words, in lower case and with one space between them.
_SURE_NAME = re.compile(
    rf"id .*|(.* )?(id|uid|identifier|mrn)( \d+)?|({_ENTITY}) ?(id|no|nr|num|number|key|index|code)"
    r"|rownames|unnamed 0"
)
_LIKELY_NAME = re.compile(rf"(.* )?(no|nr|number|key|code|ref|idx|seqn?|{_ENTITY})|index|[a-z]id|")
_MEASURE_NAME = re.compile(
    r"\b(dos(e|age|is)|year|yr|age|price|cost|amount|income|salary|balance|value|score|rank|count|"
    r"total|size|weight|mass|height|length|width|depth|distance|area|volume|level|rate|speed|"
    r"temp(erature)?|pressure|conc(entration)?|duration|time|month|week|day|hour|minute|second|"
    r"angle|frequency|wavelength|voltage|current|power|energy|force|load|rpm|hz|nm|"
    r"quantity|percent|pct|population|easting|northing|mg|kg|ml|mm|cm|km|usd|eur)s?\b"
)


def keep_columns(X: Any, names: Iterable[str]) -> pd.DataFrame:
    """Return ``X`` with these columns declared, so that none is taken for a counter or for dates.

    Numbers get pandas' type ``"Float64"``, which marks a measurement, and any other column
    ``"category"``. The type stays with the table through splits. After a step that returns an
    array, call this through scikit-learn's ``FunctionTransformer``.
    Columns without names are ``x0``, ``x1`` and so on.
    """
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(check_table(X))
    labels = {label if isinstance(label, str) else f"x{n}": label for n, label in enumerate(frame)}
    wanted = [names] if isinstance(names, str) else names
    found = [labels[find_column(list(labels), name, "keep")] for name in wanted]
    types = {name: "category" if holds_categories(frame[name]) else "Float64" for name in found}
    return with_types(frame, types)


def holds_identifiers(name: str, given: Floats, ordered: Floats, cells: Any, table: Any) -> bool:
    """Whether a column of ``table`` numbers its rows.

    ``given`` has the values of its ``cells`` without the gaps, and ``ordered`` has those sorted.
    """
    if isinstance(cells.dtype, pd.Float64Dtype) or ordered[0] < 0 or ordered[len(ordered) // 2] % 1:
        return False
    is_new = ordered[1:] != ordered[:-1]
    count = np.count_nonzero(is_new) + 1
    if count <= _FEW or ordered[-1] >= 2.0**63:
        return False
    words = " ".join(_WORD.findall(_CAPITAL.sub(" ", name))).casefold()
    share, is_sure = count / len(ordered), _SURE_NAME.fullmatch(words)
    if not is_sure and (share < _LEAST_SHARE or _MEASURE_NAME.search(words) or table.shape[1] == 1):
        return False
    values = np.append(ordered[0], ordered[1:][is_new])
    if (values % 1).any():
        return False
    if is_sure:
        return bool(share > 0.5 or count > _MANY)
    steps, is_sorted = np.diff(values.astype(np.int64)), np.array_equal(given, ordered)
    # As many ties as random draws would have.
    ties = len(values) / (3 * int(np.sort(steps)[len(steps) // 2]))
    if _LIKELY_NAME.fullmatch(words):
        # The second is a numbering of people who each have several rows.
        if (share > 0.9 and values[0] >= 10_000) or (is_sorted and steps.max() == 1):
            return True
        is_numbering = ties >= 2 or is_sorted
    elif np.gcd.reduce(steps) >= 5 or _YEARS[0] <= values[0] <= values[-1] <= _YEARS[1]:
        return False  # round steps are a design's; smaller ones are left by taking every nth row
    else:
        is_long = len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}") >= (6 if is_sorted else 8)
        is_dense = steps.max() == 1 or ties >= _TELLING_TIES + math.log(table.shape[1])
        is_numbering = is_long or is_dense
    # A few may have been entered twice, and a resampled table repeats whole rows.
    return bool(is_numbering) and (
        len(ordered) - len(values) <= ties / 20 or _ties_are_copies(cells, table)
    )


def _ties_are_copies(cells: Any, table: Any) -> bool:
    frame, places = pd.DataFrame(table, copy=False), pd.factorize(cells, use_na_sentinel=False)[0]
    first = np.unique(places, return_index=True)[1][places]
    others = (pd.factorize(other)[0] for _, other in frame.items())
    return all((other == other[first]).all() for other in others)
