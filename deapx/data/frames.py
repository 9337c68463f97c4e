"""The kinds of table that are accepted, and the types that their columns declare."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array


def check_table(X: Any) -> Any:
    """Return ``X`` as a DataFrame or a 2-D array, with its cells as they are.

    A frame of polars, Arrow or the like becomes one of pandas, with its names and types. Empty,
    sparse and one-dimensional input is refused.
    """
    if not isinstance(X, pd.DataFrame | np.ndarray):
        frame = nw.from_native(X, pass_through=True)
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        if isinstance(frame, nw.DataFrame):
            # pandas' default type for text would not say that it was declared.
            texts = [name for name, kind in frame.schema.items() if kind == nw.String]
            X = with_types(frame.to_pandas(), dict.fromkeys(texts, "string"))
    is_table = isinstance(X, pd.DataFrame) or (
        type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
    )
    if is_table and X.size:
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers and NaN into text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def is_declared_text(dtype: Any) -> bool:
    """Whether a type was chosen for text, unlike those that pandas gives any text by default."""
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.pyarrow_dtype in (pa.string(), pa.large_string(), pa.string_view())
    return isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA


def is_categorical(dtype: Any) -> bool:
    """Whether a type is categorical, in the words of pandas or of Arrow."""
    return bool(dtype.kind == "O" and dtype.name.startswith(("category", "dictionary")))


def is_plain_number(dtype: Any) -> bool:
    """Whether a type is one of NumPy's for real numbers or booleans."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def columns_of(table: Any) -> Iterator[Any]:
    """Yield each column: plain numbers as an array, which is far quicker, and others as Series."""
    if not isinstance(table, pd.DataFrame):
        yield from table.T
        return
    frame, dtypes = without_attrs(table), table.dtypes.tolist()
    arrays = {
        dtype: iter(frame.iloc[:, np.array([each == dtype for each in dtypes])].to_numpy().T)
        for dtype in set(filter(is_plain_number, dtypes))
    }
    for position, dtype in enumerate(dtypes):
        yield next(arrays[dtype]) if is_plain_number(dtype) else frame.iloc[:, position]


def with_types(frame: pd.DataFrame, types: dict[Any, str]) -> pd.DataFrame:
    """Return ``frame.astype(types)``, without its work on each of the other columns."""
    result = without_attrs(frame)
    for position, name in enumerate(frame.columns.tolist()):
        if name in types:
            result.isetitem(position, result.iloc[:, position].astype(types[name]))
    result.attrs = frame.attrs
    return result


def without_attrs(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a view without ``attrs``, which pandas would copy in full into every column taken."""
    view = frame.copy(deep=False)
    view.attrs = {}
    return view
