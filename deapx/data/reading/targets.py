"""Choosing the column to learn, and giving its labels the type that alters none of them."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa

from deapx.data.names import find_column
from deapx.data.reading.cells import as_text, is_number, to_series
from deapx.data.reading.column_types import MOST_NUMERIC_CODES
from deapx.data.reading.layout import Table
from deapx.data.reading.options import ReadOptions


def declared_targets(table: Table) -> list[str]:
    """Return the columns that the file itself calls outputs."""
    return [find_column(list(table.frame), name, "@outputs") for name in table.targets]


def choose_target(table: Table, target: str | int | None) -> str:
    """Return the column that ``target`` gives; by default the declared or the last one."""
    names: list[str] = list(table.frame)
    if target is None:
        declared = declared_targets(table)
        if len(declared) > 1:
            raise ValueError(f"it declares several outputs, {declared}. Set target to one.")
        name = (declared or [name for name in names if name not in table.unused] or names)[-1]
    else:
        name = find_column(names, target, "target")
        if name in table.unused and not isinstance(target, str):
            raise ValueError(
                f"column {target} ({name!r}) holds row names or is unused. Positions count every "
                "column of the file: set target to another, or to a name."
            )
    if table.frame[name].isna().all():
        raise ValueError(f"the target, {name!r}, is empty. Set target to another column.")
    return name


def typed_labels(
    table: Table, name: str, options: ReadOptions, read_as_text: Callable[[], pd.Series]
) -> pd.Series:
    """Return a column as numbers, unless that would alter or merge labels."""
    y = table.frame[name]
    if options.keeps_as_text(name):
        return y
    if y.dtype.kind not in "if":
        return _whole_number_labels(y)
    if name not in table.spellings or y.nunique() > MOST_NUMERIC_CODES:
        return y
    texts = as_text(table.spellings[name], options.gaps)
    if len(texts) < len(y):
        # Of a large file only the first spellings are known. Plain integers there are trusted.
        if y.dtype.kind == "i" and not _are_codes(texts, y.head(len(texts))):
            return y
        texts = pa.array(read_as_text(), pa.large_string())
    return to_series(texts).rename(name) if _are_codes(texts, y) else y


def _are_codes(spellings: Any, numbers: pd.Series) -> bool:
    """Tell whether labels lose something as `numbers`: 01 its zero, 5% its sign, or 1.10 its 0."""
    texts = {
        re.sub(r"^\+|[.,]0*$", "", text) for text in spellings.unique().drop_null().to_pylist()
    }
    is_altered = any(re.match("0[0-9]", text) or not is_number(text or "0") for text in texts)
    return is_altered or len(texts) > numbers.nunique()


def _whole_number_labels(y: pd.Series) -> pd.Series:
    """Read ARFF's classes {0, 1} as the integers that they would be in a CSV file."""
    if y.dtype.kind != "O" or y.isna().any():
        return y
    is_whole = y.drop_duplicates().astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,17}")
    return y.astype("int64") if is_whole.all() else y
