"""The one writer of a store."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from deapx.study.store.connection import FILE_NAME, connect
from deapx.study.store.file_systems import has_locks, is_shared
from deapx.study.store.records import CellRow, Outcome, StoredRun
from deapx.study.store.scorecard import Scorecard
from deapx.study.store.tables import DETAILS, FORMAT_VERSION, SCHEMA, TABLES, pack
from deapx.writing import write_whole


class Writer:
    """Records a design and its outcomes."""

    def __init__(self, connection: sqlite3.Connection, commit: Callable[[], None]) -> None:
        self._connection, self._execute, self._commit = connection, connection.execute, commit
        self._execute("PRAGMA foreign_keys = ON")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the block's changes all together, or not at all."""
        with self._connection:
            self._execute("BEGIN")
            yield
            self._commit()

    def design(self) -> list[tuple[str, str, str]]:
        """Return the key, the data set and the configuration of each cell that results show."""
        return self._execute("SELECT cell, dataset, config FROM cells").fetchall()

    def set_design(self, title: str, runs: int, cells: Sequence[CellRow], card: Scorecard) -> None:
        """Make these the cells that results show. Runs of other cells are kept, but hidden."""
        rows: dict[str, list[Any]] = {
            "study": [(title, runs, card.to_json())],
            "cells": [(None, *cell) for cell in cells],
        }
        for table in rows:
            self._execute(f"DELETE FROM {table}")
            _insert(self._connection, table, rows[table])

    def stored_runs(self, n_runs: int) -> list[StoredRun]:
        """Return every fit that succeeded in the first ``n_runs`` runs, hidden ones too."""
        rows = self._execute(
            "SELECT cell, run, fold, runs.id, libraries, digests, drawn FROM runs "
            "JOIN versions ON versions.id = coalesce(kept_under, runs.versions) "
            "LEFT JOIN files ON files.id = runs.files WHERE run < ?",
            (n_runs,),
        )
        return [StoredRun(*row) for row in rows]

    def metric_names(self, cell: str) -> list[str]:
        """Return the metrics that any of a cell's fits has."""
        query = "SELECT DISTINCT name FROM runs JOIN measures ON fit = id WHERE cell = ?"
        return [name for (name,) in self._execute(query, (cell,))]

    def refile(self, run: StoredRun, cell: str) -> None:
        """Put a run under another key."""
        self._execute("UPDATE OR REPLACE runs SET cell = ? WHERE id = ?", (cell, run.id))

    def keep(self, run: StoredRun, versions: dict[str, str], drawn: str | None) -> None:
        """Note that the user chose to keep a run under these versions."""
        values = self._id("versions", "libraries", versions), drawn, run.id
        self._execute("UPDATE runs SET kept_under = ?, drawn = ? WHERE id = ?", values)

    def record(self, outcome: Outcome) -> None:
        """Commit what one fit gave, or its error."""
        key = outcome.cell, outcome.run, outcome.fold
        with self.transaction():
            self._execute("DELETE FROM failures WHERE (cell, run, fold) = (?, ?, ?)", key)
            if outcome.error is not None:
                error = outcome.error.encode(errors="backslashreplace").decode()
                _insert(self._connection, "failures", [(*key, error)])
                return
            row = [None, *key, outcome.seed, *(getattr(outcome, name) for name in DETAILS)]
            row += [self._id("versions", "libraries", outcome.versions)]
            row += [self._id("files", "digests", outcome.files), outcome.drawn, None]
            _insert(self._connection, "runs", [row])
            (fit,) = self._execute("SELECT last_insert_rowid()").fetchone()
            _insert(self._connection, "measures", ((fit, *m) for m in outcome.metrics.items()))
            for table, arrays in (("curves", outcome.curves), ("arrays", outcome.arrays)):
                _insert(self._connection, table, ((fit, n, *pack(arrays[n])) for n in arrays))

    def _id(self, table: str, column: str, value: Any) -> Any:
        """The id of a value in a table that holds each once, as JSON."""
        text = (json.dumps(value),)
        self._execute(f"INSERT OR IGNORE INTO {table} VALUES (NULL, ?)", text)
        return self._execute(f"SELECT id FROM {table} WHERE {column} = ?", text).fetchone()[0]


@contextmanager
def open_writer(folder: Path, confirm: Callable[[], None]) -> Iterator[Writer]:
    """Write in a claimed folder. ``confirm`` raises if the claim is lost."""
    with connect(folder, create=True) as connection:
        is_current = connection.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
        if is_current and has_locks(folder) and not is_shared(folder):
            # Keeping the journal between commits halves their cost, and is as safe.
            connection.execute("PRAGMA journal_mode = PERSIST")
            try:
                yield Writer(connection, confirm)
            finally:
                with suppress(sqlite3.Error):
                    connection.execute("PRAGMA journal_mode = DELETE")
            return
        memory = sqlite3.connect(":memory:")
        memory.executescript(SCHEMA)
        with memory:
            for table in TABLES:
                _insert(memory, table, connection.execute(f"SELECT * FROM {table}"))
    with closing(memory):
        yield from _replacing_whole(folder / FILE_NAME, memory, confirm)


def _replacing_whole(
    path: Path, memory: sqlite3.Connection, confirm: Callable[[], None]
) -> Iterator[Writer]:
    """Work on a copy in memory, and replace the file whole when something is committed.

    A store of an older format so stays as it is until its migrated copy is on the disk. And
    without sound locks, a reader would take a commit in progress for a crash, and undo half of it.
    """
    started, spent, is_saved = time.monotonic(), 0.0, True

    def save() -> None:
        nonlocal spent, is_saved
        before = time.monotonic()
        confirm()
        write_whole(path, memory.serialize())
        spent, is_saved = spent + time.monotonic() - before, True

    def commit() -> None:
        nonlocal is_saved
        memory.commit()
        is_saved = False
        if spent < 1 + 0.03 * (time.monotonic() - started):  # a large store is slow to write
            save()

    try:
        yield Writer(memory, commit)
    finally:
        if not is_saved:
            save()


def _insert(connection: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    for row in rows:
        connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
