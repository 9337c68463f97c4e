"""The migration of a store of format 1, which had a column for each of a classifier's metrics.

Temporary views show its tables as today's. So it is read without being changed or copied, and
migrated by copying the views.
"""

import sqlite3

from deapx.study.store.scorecard import DEFAULT
from deapx.study.store.tables import pack, unpack

_COLUMNS = ("train_auc", "test_auc", "train_accuracy", "test_accuracy", "size", "fit_seconds")
# These were the columns of one array, named "curves".
_CURVES = ("train_auc", "test_auc", "best_size", "mean_size")
_ARRAYS = "main.runs AS runs JOIN main.arrays AS arrays USING (cell, run, fold)"
_VIEWS = {
    "study": "SELECT *, scorecard() AS scorecard FROM main.study",
    "cells": "SELECT *, NULL AS copies FROM main.cells",
    "files (id, digests)": "SELECT NULL, NULL WHERE FALSE",
    "runs": """SELECT rowid AS id, cell, run, fold, seed, n_train, n_test, formula, warning,
        versions, NULL AS files, NULL AS drawn, NULL AS kept_under FROM main.runs""",
    "measures (fit, name, value)": " UNION ALL ".join(
        f"SELECT rowid, '{name}', CAST({name} AS REAL) FROM main.runs" for name in _COLUMNS
    ),
    "curves (fit, name, dtype, shape, content)": " UNION ALL ".join(
        f"""SELECT runs.rowid, '{name}', dtype, json_remove(shape, '$[1]'),
            array_column(dtype, shape, content, {position}) FROM {_ARRAYS} WHERE name = 'curves'"""
        for position, name in enumerate(_CURVES)
    ),
    "arrays": f"""SELECT runs.rowid AS fit, name, dtype, shape, content FROM {_ARRAYS}
        WHERE name != 'curves'""",
}


def view_as_current(connection: sqlite3.Connection) -> None:
    """Make a connection to a store of format 1 answer queries on today's tables."""
    connection.create_function("array_column", 4, _array_column, deterministic=True)
    connection.create_function("scorecard", 0, lambda: DEFAULT.to_json(), deterministic=True)
    connection.execute("PRAGMA temp_store = MEMORY")
    for name, query in _VIEWS.items():
        connection.execute(f"CREATE TEMP VIEW {name} AS {query}")


def _array_column(dtype: str, shape: str, content: bytes, position: int) -> bytes:
    return pack(unpack(dtype, shape, content)[:, position])[2]
