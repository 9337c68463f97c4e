"""Writing a file so that a failure, such as a full disk, leaves the old one whole."""

import os
import secrets
from pathlib import Path


def check_file_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path at which there is something other than a file."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is a folder or a device. Give the name of a file.")


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """Write ``data`` under another name, and then rename it to ``path``."""
    check_file_path(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
