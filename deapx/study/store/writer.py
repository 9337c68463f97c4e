"""The SQLite file of a study, and its one writer."""

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from deapx.study.store.claim import claiming
from deapx.study.store.file_systems import has_locks, is_shared
from deapx.writing import write_whole

if TYPE_CHECKING:
    from deapx.study.running.fitting import Outcome
    from deapx.study.design.plan import Cell

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 2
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
PRAGMA user_version = 1;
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
_TO_FORMAT_2 = (
    "CREATE TABLE files (id INTEGER PRIMARY KEY, digests TEXT UNIQUE)",
    "ALTER TABLE cells ADD copies INTEGER",
    "ALTER TABLE runs ADD files INTEGER",
    "ALTER TABLE runs ADD drawn TEXT",
    "ALTER TABLE runs ADD kept_under INTEGER",
    "PRAGMA user_version = 2",
)
_IS_FIT = "(cell, run, fold) = (?, ?, ?)"


class StoredRun(NamedTuple):
    """A finished fit, and what it rests on besides its cell."""

    cell: str
    run: int
    fold: int
    #: As JSON, the versions that made it, or the last under which the user chose to keep it.
    versions: str
    files: str | None
    drawn: str | None


@contextmanager
def connect(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a study's file, and turn SQLite's errors into ones that say what to do."""
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise FileNotFoundError(f"{folder} holds no study: it has no {FILE_NAME}.")
    address = f"file:{quote(os.fsencode(path), safe='')}"
    try:
        # Where there are no locks, the file is only ever replaced whole, so none are needed.
        options = "" if has_locks(folder) else "?nolock=1"
        with closing(sqlite3.connect(address + options, timeout=600, uri=True)) as connection:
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
    except sqlite3.IntegrityError as error:
        raise OSError(
            f"Another study is running in {folder}, and has saved the same fit. Wait for it. The "
            "runs that were saved are safe."
        ) from error
    except sqlite3.OperationalError as error:
        name = getattr(error, "sqlite_errorname", "")
        advice = (
            "Another program holds it, or the file system's locks fail. Try again later, or on "
            "a copy of the folder on a local disk"
            if "LOCK" in name or "BUSY" in name
            else "Check that the folder can be written. If the disk is full, free some space "
            "and run the study again"
        )
        raise OSError(
            f"Cannot use {path}: {error}. {advice}: the runs that were saved are safe."
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is damaged or is no study file: {error}.") from error


class Writer:
    """Records a design and its outcomes."""

    def __init__(self, connection: sqlite3.Connection, commit: Callable[[], None]) -> None:
        self._connection, self._commit = connection, commit

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the block's changes all together, or not at all."""
        with self._connection:
            self._connection.execute("BEGIN")
            if self._connection.execute("PRAGMA user_version").fetchone() == (1,):
                for statement in _TO_FORMAT_2:
                    self._connection.execute(statement)
            yield
            self._commit()

    def design(self) -> list[tuple[str, str, str]]:
        """Return the key, the data set and the configuration of each cell that results show."""
        return self._connection.execute("SELECT cell, dataset, config FROM cells").fetchall()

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
                cell.copies,
            )
            for cell in cells
        ]
        self._connection.execute("DELETE FROM study")
        self._connection.execute("DELETE FROM cells")
        self._connection.execute("INSERT INTO study VALUES (?, ?)", (title, runs))
        self._connection.executemany(f"INSERT INTO cells VALUES (NULL{', ?' * 10})", rows)

    def stored_runs(self, n_runs: int) -> list[StoredRun]:
        """Return every fit that succeeded in the first ``n_runs`` runs, hidden ones too."""
        rows = self._connection.execute(
            "SELECT cell, run, fold, libraries, digests, drawn FROM runs "
            "JOIN versions ON versions.id = coalesce(kept_under, runs.versions) "
            "LEFT JOIN files ON files.id = runs.files WHERE run < ?",
            (n_runs,),
        )
        return [StoredRun(*row) for row in rows]

    def refile(self, run: StoredRun, cell: str) -> None:
        """Put a run under another key."""
        move = f"SET cell = ? WHERE {_IS_FIT}"
        self._connection.execute(f"UPDATE OR REPLACE runs {move}", (cell, *run[:3]))
        # The name is part of the index, so without it each move would scan the whole cell.
        move += " AND name IN ('curves', 'roc', 'predictions')"
        self._connection.execute(f"UPDATE OR REPLACE arrays {move}", (cell, *run[:3]))

    def keep(self, run: StoredRun, versions: dict[str, str], drawn: str | None) -> None:
        """Note that the user chose to keep a run under these versions."""
        self._connection.execute(
            f"UPDATE runs SET kept_under = ?, drawn = ? WHERE {_IS_FIT}",
            (self._number("versions", "libraries", versions), drawn, *run[:3]),
        )

    def record(self, outcome: "Outcome", files: dict[str, str | None]) -> None:
        """Commit one fit's measures or its error."""
        fit, execute = (outcome.cell, outcome.run, outcome.fold), self._connection.execute
        with self.transaction():
            execute(f"DELETE FROM failures WHERE {_IS_FIT}", fit)
            if outcome.error is not None:
                error = outcome.error.encode(errors="backslashreplace").decode()
                execute("INSERT INTO failures VALUES (?, ?, ?, ?)", (*fit, error))
                return
            row = [*fit, self._number("versions", "libraries", outcome.versions)]
            row += map(outcome.measures.get, MEASURES)
            row += [self._number("files", "digests", files), outcome.drawn]
            execute(f"INSERT INTO runs VALUES ({'?, ' * len(row)}NULL)", row)
            for name, array in outcome.arrays.items():
                execute(
                    "INSERT INTO arrays VALUES (?, ?, ?, ?, ?, ?, ?)", (*fit, name, *pack(array))
                )

    def _number(self, table: str, column: str, value: Any) -> Any:
        """The id of a value in a table that holds each once, as JSON."""
        text = (json.dumps(value),)
        self._connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (NULL, ?)", text)
        query = f"SELECT id FROM {table} WHERE {column} = ?"
        return self._connection.execute(query, text).fetchone()[0]


@contextmanager
def open_writer(folder: Path) -> Iterator[Writer]:
    """Become the one writer of a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with claiming(folder) as confirm:
        in_place = has_locks(folder) and not is_shared(folder)
        with (_in_place if in_place else _through_a_copy)(folder, confirm) as writer:
            yield writer


@contextmanager
def _in_place(folder: Path, confirm: Callable[[], None]) -> Iterator[Writer]:
    with connect(folder, create=True) as connection:
        # Keeping the journal between commits halves their cost, and is as safe.
        connection.execute("PRAGMA journal_mode = PERSIST")
        try:
            yield Writer(connection, confirm)
        finally:
            with suppress(sqlite3.Error):
                connection.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def _through_a_copy(folder: Path, confirm: Callable[[], None]) -> Iterator[Writer]:
    """Work in memory, and replace the file whole.

    Without sound locks, a reader would take a commit in progress for a crash, and undo half of it.
    """
    started, spent, is_saved = time.monotonic(), 0.0, True

    def save() -> None:
        nonlocal spent, is_saved
        before = time.monotonic()
        confirm()
        write_whole(folder / FILE_NAME, memory.serialize())
        spent, is_saved = spent + time.monotonic() - before, True

    def commit() -> None:
        nonlocal is_saved
        memory.commit()
        is_saved = False
        if spent < 1 + 0.03 * (time.monotonic() - started):  # a large store is slow to write
            save()

    with closing(sqlite3.connect(":memory:")) as memory:
        with connect(folder, create=True) as connection:
            connection.backup(memory)
        try:
            yield Writer(memory, commit)
        finally:
            if not is_saved:
                save()


def pack(array: NDArray[Any]) -> tuple[str, str, bytes]:
    """Return an array's type, shape and compressed bytes."""
    return array.dtype.str, json.dumps(array.shape), zlib.compress(array.tobytes())


def unpack(dtype: str, shape: str, content: bytes) -> NDArray[Any]:
    """The reverse of `pack`."""
    return np.frombuffer(zlib.decompress(content), dtype).reshape(json.loads(shape))
