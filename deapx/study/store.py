"""The SQLite file of a study, and its one writer."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from deapx.study.fitting import Outcome
    from deapx.study.plan import Cell

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"dpxs")
CURVES = ("train_auc", "test_auc", "best_size", "mean_size")
ROC_POINTS = 101
MEASURES = {
    "seed": "INTEGER",
    "train_auc": "REAL",
    "test_auc": "REAL",
    "train_accuracy": "REAL",
    "test_accuracy": "REAL",
    "size": "INTEGER",
    "fit_seconds": "REAL",
    "n_train": "INTEGER",
    "n_test": "INTEGER",
    "formula": "TEXT",
    "warning": "TEXT",
}
_FIT = "cell TEXT NOT NULL, run INTEGER NOT NULL, fold INTEGER NOT NULL"
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (title TEXT, runs INTEGER);
CREATE TABLE cells (position INTEGER PRIMARY KEY, cell TEXT, dataset TEXT, config TEXT, model TEXT,
    levels TEXT, settings TEXT, split TEXT, generated INTEGER, folds INTEGER);
CREATE TABLE versions (id INTEGER PRIMARY KEY, libraries TEXT UNIQUE);
CREATE TABLE runs ({_FIT}, versions INTEGER, {", ".join(map(" ".join, MEASURES.items()))},
    PRIMARY KEY (cell, run, fold));
CREATE TABLE arrays ({_FIT}, name TEXT, dtype TEXT, shape TEXT, content BLOB,
    PRIMARY KEY (cell, name, run, fold));
CREATE TABLE failures ({_FIT}, error TEXT, PRIMARY KEY (cell, run, fold));
COMMIT;
"""


@contextmanager
def connect(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a study's file, and turn SQLite's errors into ones that say what to do."""
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise FileNotFoundError(f"{folder} holds no study: it has no {FILE_NAME}.")
    try:
        # A rollback journal, unlike a write-ahead log, is safe on network drives.
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            owner, version, tables = connection.execute(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if not tables and create:
                connection.executescript(_SCHEMA)
            elif not tables:
                raise FileNotFoundError(f"{folder} holds no study yet.")
            elif owner != _APPLICATION_ID:
                raise ValueError(f"{path} is not a deapx study. Use another folder.")
            elif version > FORMAT_VERSION:
                raise ValueError(
                    f"{path} has format {version}, and this deapx reads up to {FORMAT_VERSION}. "
                    "Upgrade deapx."
                )
            yield connection
    except sqlite3.OperationalError as error:
        raise OSError(
            f"Cannot use {path}: {error}. If the disk is full, free some space and run the study "
            "again: the runs that were saved are safe."
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is damaged or is no study file: {error}.") from error


class Writer:
    """Records a design and its outcomes, each in a transaction of its own."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def set_design(self, title: str, runs: int, cells: Sequence["Cell"]) -> None:
        """Make these the cells that results show. Runs of other cells are kept, but hidden."""
        rows = [
            (
                cell.key,
                cell.dataset,
                cell.configuration.label,
                cell.configuration.model,
                json.dumps(cell.configuration.levels),
                cell.configuration.settings,
                "fixed" if cell.source.repeats_its_splits() else cell.source.kind,
                cell.source.table is None,
                cell.folds,
            )
            for cell in cells
        ]
        with self._connection as transaction:
            transaction.execute("DELETE FROM study")
            transaction.execute("DELETE FROM cells")
            transaction.execute("INSERT INTO study VALUES (?, ?)", (title, runs))
            transaction.executemany(f"INSERT INTO cells VALUES (NULL{', ?' * 9})", rows)

    def finished(self) -> set[tuple[str, int, int]]:
        """Return the cell, run and fold of every fit that succeeded."""
        return set(self._connection.execute("SELECT cell, run, fold FROM runs"))

    def record(self, outcome: "Outcome") -> None:
        """Commit one fit's measures or its error."""
        fit = (outcome.cell, outcome.run, outcome.fold)
        with self._connection as transaction:
            transaction.execute("DELETE FROM failures WHERE (cell, run, fold) = (?, ?, ?)", fit)
            if outcome.error is not None:
                error = outcome.error.encode(errors="backslashreplace").decode()
                transaction.execute("INSERT INTO failures VALUES (?, ?, ?, ?)", (*fit, error))
                return
            libraries = json.dumps(outcome.versions)
            transaction.execute("INSERT OR IGNORE INTO versions VALUES (NULL, ?)", (libraries,))
            transaction.execute(
                "INSERT INTO runs VALUES (?, ?, ?, (SELECT id FROM versions WHERE libraries = ?)"
                f"{', ?' * len(MEASURES)})",
                (*fit, libraries, *map(outcome.measures.get, MEASURES)),
            )
            transaction.executemany(
                "INSERT INTO arrays VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(*fit, name, *pack(array)) for name, array in outcome.arrays.items()],
            )


@contextmanager
def open_writer(folder: Path) -> Iterator[Writer]:
    """Become the one writer of a folder. The claim ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        claim = filelock.FileLock(folder / "study.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise OSError(
            f"Another study is running in {folder}. Wait for it, or use another folder."
        ) from None
    with claim, connect(folder, create=True) as connection:
        # Keeping the journal between commits halves their cost, and is as safe.
        connection.execute("PRAGMA journal_mode = PERSIST")
        try:
            yield Writer(connection)
        finally:
            with suppress(sqlite3.Error):
                connection.execute("PRAGMA journal_mode = DELETE")


def pack(array: NDArray[Any]) -> tuple[str, str, bytes]:
    """Return an array's type, shape and compressed bytes."""
    return array.dtype.str, json.dumps(array.shape), zlib.compress(array.tobytes())


def unpack(dtype: str, shape: str, content: bytes) -> NDArray[Any]:
    """The reverse of `pack`."""
    return np.frombuffer(zlib.decompress(content), dtype).reshape(json.loads(shape))
