"""Opening the SQLite file of a study, of any format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from deapx.study.store.file_systems import has_locks
from deapx.study.store.format_1 import view_as_current
from deapx.study.store.tables import APPLICATION_ID, FORMAT_VERSION, SCHEMA

FILE_NAME = "study.sqlite"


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
                connection.executescript(SCHEMA)
            elif not tables:
                raise FileNotFoundError(f"{folder} holds no study yet.")
            elif owner != APPLICATION_ID:
                raise ValueError(f"{path} is not a deapx study. Use another folder.")
            elif version > FORMAT_VERSION:
                raise ValueError(
                    f"{path} has format {version}, and this deapx reads up to {FORMAT_VERSION}. "
                    "Upgrade deapx."
                )
            elif version == 1:
                view_as_current(connection)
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
