"""Choosing the column to learn, and giving its labels the type that alters none of them."""

import re

import pandas as pd

from deapx.data.names import find_column
from deapx.data.reading.cells import Table
from deapx.data.reading.column_types import MOST_NUMERIC_CODES
from deapx.data.reading.numbers import is_number
from deapx.data.reading.options import ReadOptions


def declared_targets(table: Table) -> list[str]:
    """Return the columns that the file itself calls outputs."""
    return [find_column(table.names, name, "@outputs") for name in table.targets]


def choose_target(table: Table, target: str | int | None) -> str:
    """Return the column that ``target`` gives; by default the declared or the last one."""
    names = table.names
    if target is None:
        declared = declared_targets(table)
        if len(declared) > 1:
            raise ValueError(f"it declares several outputs, {declared}. Set target to one.")
        return (declared or [name for name in names if name not in table.unused] or names)[-1]
    if (name := find_column(names, target, "target")) in table.unused and type(target) is not str:
        raise ValueError(
            f"column {target} ({name!r}) holds row names or is unused. Positions count every "
            "column of the file: set target to another, or to a name."
        )
    return name


def typed_labels(y: pd.Series, table: Table, options: ReadOptions) -> pd.Series:
    """Return the target as numbers, unless that would alter or merge labels."""
    if y.isna().all():
        raise ValueError(f"the target, {y.name!r}, is empty. Set target to another column.")
    if options.keeps_as_text(y.name):
        return y
    if y.dtype.kind not in "if":
        # ARFF's classes {0, 1} are the integers that they would be in a CSV file.
        is_whole = y.drop_duplicates().astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
        return y.astype("int64") if is_whole and not y.hasnans and y.dtype.kind == "O" else y
    cells = table.columns[table.names.index(y.name)]
    if "string" not in str(cells.type) or y.nunique() > MOST_NUMERIC_CODES:
        return y
    written = [text.strip() for text in cells.filter(y.notna().to_numpy()).unique().to_pylist()]
    # As numbers, 01 would lose its zero, 5% its sign, and 1.10 its difference from 1.1.
    texts = {re.sub(r"^\+|[.,]0*$", "", text) for text in written}
    is_altered = any(re.match("0[0-9]", text) or not is_number(text or "0") for text in texts)
    if is_altered or len(texts) > y.nunique():
        return pd.Series(cells.to_pylist(), name=y.name).str.strip().where(y.notna())
    return y
