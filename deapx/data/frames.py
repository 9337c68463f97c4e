"""The kinds of table that are accepted."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array


def check_table(X: Any) -> Any:
    """Return ``X`` as a DataFrame or a 2-D array, with its cells as they are.

    A frame of polars, Arrow or the like becomes one of pandas, with its names and types. Empty,
    sparse and one-dimensional input is refused.
    """
    if not isinstance(X, pd.DataFrame | np.ndarray):
        frame = nw.from_native(X, pass_through=True)
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        X = frame.to_pandas() if isinstance(frame, nw.DataFrame) else X
    is_table = isinstance(X, pd.DataFrame) or (
        type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    )
    if is_table and X.size:
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers and NaN into text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
