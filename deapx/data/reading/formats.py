"""Telling a file's format and encoding from its content, and calling its reader."""

import warnings
from os import PathLike
from pathlib import Path

import chardet

from deapx.data.names import loose
from deapx.data.reading.arff import is_arff, read_arff
from deapx.data.reading.binary_tables import read_parquet, read_workbook
from deapx.data.reading.delimited import read_delimited
from deapx.data.reading.large_text import read_large
from deapx.data.reading.layout import Table
from deapx.data.reading.options import ReadOptions

# Among all encodings, a table's few accented letters are too little to choose by.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD_BYTES = 1 << 20  # a longer text file counts as large
_TOTALS = ("total", "totals", "grand total", "sum")


def read_file(path: str | PathLike[str], options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a file of any format. ``keep_blanks`` keeps the rows whose cells are all empty."""
    source = Path(path).expanduser()
    with source.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if head.startswith(b"PAR1\x15"):
            return read_parquet(head + file.read(), options)
        table = None
        if head.startswith(_WORKBOOK_SIGNATURES):
            table = read_workbook(head + file.read(), options, keep_blanks=keep_blanks)
        elif source.stat().st_size > _HEAD_BYTES:
            encoding = options.encoding or _detect_encoding(head)
            if not is_arff(head.decode(encoding, "ignore").encode()):
                table = read_large(source, head, encoding, options)
        if table is None:
            data = _to_utf8(head + file.read(), options.encoding)
            if is_arff(data):
                return read_arff(data, options)
            table = read_delimited(data, options, keep_blanks=keep_blanks)
    if loose(str(last := table.frame.iloc[-1, 0])) in _TOTALS:
        warnings.warn(
            f"The last row of {path} starts with {last!r} and was read as data. "
            "Delete it if it sums up the others.",
            stacklevel=3,
        )
    return table


def _detect_encoding(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    # The only accented letter may be on the last line, so the detector is shown all of them.
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError(
            "it is not text, a workbook or Parquet. Unpack it if it is compressed, or set encoding."
        )
    if not encoding.lower().startswith("utf"):
        warnings.warn(
            "The file is not Unicode, and was read as Windows-1252. "
            "If its names or categories look wrong, set encoding.",
            stacklevel=1,
        )
    return encoding


def _to_utf8(data: bytes, given: str | None) -> bytes:
    encoding = given or _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ValueError(
            f"line {line} is not {encoding} text. Set encoding, for example to 'cp1252'. "
            "Unpack it first if it is compressed."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or set encoding.")
    return text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").encode()
