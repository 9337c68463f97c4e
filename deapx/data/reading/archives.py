"""Unpack a compressed file."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from pathlib import PurePath
from zipfile import BadZipFile, ZipFile

MAX_UNPACKED_BYTES = 1_000_000_000
UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error)
_STREAMS = {b"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, b"\xfd7zXZ": lzma}
_HIDDEN = re.compile(r"(^|/)(\.[^/]|__MACOSX/)|/$")
_NOTES = re.compile(r"(?i)(^|/)(readme|licen[cs]e|index$)|\.(names|info|md|pdf|docx?|html?)$")


def unpack(name: str, data: bytes) -> tuple[str, bytes]:
    """Return the name and content of the file inside, or these if it is not compressed."""
    try:
        if kinds := [kind for start, kind in _STREAMS.items() if re.match(start, data)]:
            name, file = PurePath(name).stem, kinds[0].open(io.BytesIO(data))
        elif data[:4] == b"PK\3\4" and (member := _member(archive := ZipFile(io.BytesIO(data)))):
            name, file = member, archive.open(member)
        else:
            return name, data
        with file, io.BytesIO() as content:
            while content.write(file.read(1 << 20)):
                if content.tell() > MAX_UNPACKED_BYTES:
                    limit = f"{MAX_UNPACKED_BYTES:,} bytes"
                    raise ValueError(f"it unpacks to over the limit of {limit}. Unpack it first.")
            data = content.getvalue()
    except UNPACKING_ERRORS as error:
        raise ValueError(f"it is not a readable workbook or archive ({error}).") from None
    if data[257:263] in (b"ustar\0", b"ustar "):
        raise ValueError("it is a tar archive. Unpack it, and give the file that holds the table.")
    return name, data


def _member(archive: ZipFile) -> str | None:
    """Return the one file that could be a table, or None if the archive is a workbook."""
    names = [name for name in archive.namelist() if not _HIDDEN.search(name)]
    if {"[Content_Types].xml", "mimetype"}.intersection(names):
        return None
    names = [name for name in names if not _NOTES.search(name)] or names
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files, {names[:10]}. Unpack it, and give one.")
    return names[0]
