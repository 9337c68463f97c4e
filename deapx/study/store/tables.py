"""The tables of a store, and how an array is kept in one."""

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"dpxs")
#: The columns of ``runs`` that results show, besides the seed. Any may be NULL.
DETAILS = ("n_train", "n_test", "formula", "warning")

_KEY = "cell TEXT NOT NULL, run INTEGER NOT NULL, fold INTEGER NOT NULL"
_NAMED = "fit INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, name TEXT NOT NULL"
_ARRAY = f"({_NAMED}, dtype TEXT, shape TEXT, content BLOB, PRIMARY KEY (fit, name))"
TABLES = {
    "study": "(title TEXT, runs INTEGER, scorecard TEXT)",
    "cells": """(position INTEGER PRIMARY KEY, cell TEXT, dataset TEXT, config TEXT, model TEXT,
        levels TEXT, settings TEXT, split TEXT, generated INTEGER, folds INTEGER,
        copies INTEGER)""",
    "versions": "(id INTEGER PRIMARY KEY, libraries TEXT UNIQUE)",
    "files": "(id INTEGER PRIMARY KEY, digests TEXT UNIQUE)",
    "runs": f"""(id INTEGER PRIMARY KEY, {_KEY}, seed INTEGER, n_train INTEGER, n_test INTEGER,
        formula TEXT, warning TEXT, versions INTEGER, files INTEGER, drawn TEXT,
        kept_under INTEGER, UNIQUE (cell, run, fold))""",
    "measures": f"({_NAMED}, value REAL, PRIMARY KEY (fit, name)) WITHOUT ROWID",
    "curves": _ARRAY,
    "arrays": _ARRAY,
    "failures": f"({_KEY}, error TEXT, PRIMARY KEY (cell, run, fold))",
}
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
{"".join(f"CREATE TABLE {name} {columns};" for name, columns in TABLES.items())}
COMMIT;
"""


def pack(array: NDArray[Any]) -> tuple[str, str, bytes]:
    """Return an array's type, shape and compressed bytes."""
    return array.dtype.str, json.dumps(array.shape), zlib.compress(array.tobytes())


def unpack(dtype: str, shape: str, content: bytes) -> NDArray[Any]:
    """The reverse of `pack`."""
    return np.frombuffer(zlib.decompress(content), dtype).reshape(json.loads(shape))
