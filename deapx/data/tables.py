"""Read a user's file as a table."""

from os import PathLike
from typing import Any

import pandas as pd


def read_frame(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read every column of a CSV file."""
    return pd.read_csv(path, na_values=["?"], **options)


def read_table(
    path: str | PathLike[str], target: str | int | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a CSV file as features and a target, which is the last column unless named."""
    frame = read_frame(path, **options)
    name = target if isinstance(target, str) else frame.columns[-1 if target is None else target]
    return frame.drop(columns=name), frame[name]
