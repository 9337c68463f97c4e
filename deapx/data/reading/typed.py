"""Read the formats that a library turns into typed columns: Parquet, Stata, SPSS and LIBSVM."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from deapx.data.reading.cells import TEXT_TYPES, Table, numbered_apart

_NUMBER = rb"[-+]?[\d.]++(?:[eE][-+]?\d+)?"
_PAIR = rb"[ \t]+(?:qid|0|[1-9]\d*):%b(?!\S)" % _NUMBER
#: A first row of a label and a pair, or any row of pairs that cannot all be times of day.
LIBSVM = re.compile(
    rb"(?m)\A(?:\s*+(?:#.*|%b(?!\S)))++%b" % (_NUMBER, _PAIR)
    + rb"|^ *+[^\s#]++(?!(?:[ \t]+\d\d?:\d\d?)+\s*$)(?:%b){2,}+[ \t\r]*$" % _PAIR
)


def read_binary(kind: str, data: bytes) -> Table:
    """Read a file of the kind "Parquet", "Stata" or "SPSS"."""
    try:
        table = _parquet(data) if kind == "Parquet" else _labelled(kind, io.BytesIO(data))
    except ImportError:
        raise ValueError("SPSS files need pyreadstat: pip install 'deapx[spss]'") from None
    except Exception as error:  # these libraries meet damage with errors of many types
        raise ValueError(f"it is a damaged {kind} file ({error}). Write it again.") from None
    if not len(table.lines):
        raise ValueError("it has no rows.")
    return table


def _table(columns: list[tuple[str, Any]], inferred: Any = (), unused: Any = ()) -> Table:
    names, arrays = numbered_apart([name.strip() for name, _ in columns]), [a for _, a in columns]
    texts = {n for n, a in zip(names, arrays, strict=True) if a.type in TEXT_TYPES}
    lines = np.arange(len(arrays[0])) + 1
    return Table(names, arrays, lines, frozenset(texts - set(inferred)), unused=tuple(unused))


def _parquet(data: bytes) -> Table:
    table = parquet.ParquetFile(pa.BufferReader(data)).read()
    notes = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
    # Parquet itself keeps only those categories that are text.
    coded = {c.get("field_name") for c in notes["columns"] if c["pandas_type"] == "categorical"}
    pairs = zip(table.column_names, table.columns, strict=True)
    columns = [(n, c.dictionary_encode() if n in coded else c) for n, c in pairs]
    columns = [(n, c) for n, c in columns if not n.startswith("__index_level_")]
    return _table(columns, unused=[name for name, _ in columns if name in notes["index_columns"]])


def _labelled(kind: str, file: io.BytesIO) -> Table:
    """Make value labels text. Beside unlabelled numbers they are judged as in a CSV file."""
    if kind == "SPSS":
        import pyreadstat

        frame, _ = pyreadstat.read_sav(file, apply_value_formats=True)
    else:
        with pd.read_stata(file, iterator=True) as reader:
            for labels in reader.value_labels().values():  # pandas refuses a label used twice
                labels.update(zip(labels, numbered_apart([*labels.values()]), strict=True))
            frame = reader.read()
    frame = frame.astype(dict.fromkeys(coded := list(frame.select_dtypes("category")), object))
    mixed = [name for name in coded if set(map(type, frame[name].dropna())) - {str}]
    frame[mixed] = frame[mixed].map(lambda cell: str(cell).removesuffix(".0"), na_action="ignore")
    return _table([(n, pa.array(cells.mask(cells == ""))) for n, cells in frame.items()], mixed)


def read_libsvm(data: bytes, skip: int | None) -> Table:
    """Read LIBSVM text. Index 3 is the column ``x3``, whether indices start at 0 or 1."""
    from sklearn.datasets import load_svmlight_file  # slow to import

    try:
        X, y = load_svmlight_file(io.BytesIO(b"\n".join(data.splitlines()[skip:])), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"it is not valid LIBSVM ({error}). Give each row one number, then rising index:value "
            "pairs. Set skip to pass over a header, or set separator if it is delimited text."
        ) from None
    if not 0 < X.shape[0] * X.shape[1] <= 100_000_000 or X.shape[1] - 1 > 100_000:
        raise ValueError("it is empty, or over the limit of 100,000,000 cells or 100,000 columns.")
    columns = [(f"x{n}", pa.array(column)) for n, column in enumerate(X.T.tocsr().toarray())]
    labels = pa.array(y.astype(np.int64) if (abs(y) < 2**53).all() and not (y % 1).any() else y)
    return replace(_table([*columns[0 not in X.indices :], ("label", labels)]), is_sparse=True)
