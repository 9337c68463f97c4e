"""Telling a file's format and encoding from its content, and calling its reader."""

import codecs
import re
import warnings
from contextlib import suppress
from os import PathLike
from pathlib import Path

import chardet
import pyarrow as pa

from deapx.data.reading import archives, arff, delimited, typed, workbooks
from deapx.data.reading.cells import Table
from deapx.data.reading.options import ReadOptions

# Among all encodings, a table's few accented letters are too little to choose by.
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_GUESSED = "The file was read as Windows-1252. If its names or categories look wrong, set encoding."
_BINARY = {"Parquet": rb"PAR1\x15", "Stata": rb"<stata_dta>|[f-s][\0-\2]\x01", "SPSS": rb"\$FL[23]"}


def read_file(path: str | PathLike[str], options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a file of any format. ``keep_blanks`` keeps the rows whose cells are all empty."""
    name, data = archives.unpack(Path(path).name, Path(path).expanduser().read_bytes())
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbooks.read_workbook(data, options, keep_blanks=keep_blanks)
    if kinds := [kind for kind, start in _BINARY.items() if re.match(start, data)]:
        return typed.read_binary(kinds[0], data)
    if re.match(arff.START, data := _to_utf8(data, options.encoding)):
        return arff.read_arff(data, options)
    is_libsvm = name.endswith((".libsvm", ".svm", ".svmlight")) or typed.LIBSVM.search(data[:99999])
    if is_libsvm and options.separator is None:
        return typed.read_libsvm(data, options.skip)
    return delimited.read_delimited(data, options, keep_blanks=keep_blanks)


def _to_utf8(data: bytes, given: str | None) -> bytes:
    if codecs.lookup(given or "utf-8").name == "utf-8" and b"\0" not in data:
        with suppress(pa.ArrowInvalid):  # most text needs no decoding, and Arrow checks it fastest
            ends = pa.array([0, len(data)]).buffers()[1]
            pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
            return data.removeprefix(codecs.BOM_UTF8)
    # The only accented letter may be on the last line, so the detector is shown all of them.
    found = given or chardet.detect(data, max_bytes=len(data), include_encodings=_USUAL)["encoding"]
    if found is None:
        raise ValueError("it is not text or a known format. Save it as CSV, or set encoding.")
    try:
        text = data.decode(found)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(found, "replace").count("\n") + 1
        guess = chardet.detect(data, max_bytes=len(data))["encoding"] or "latin-1"
        advice = f"Set encoding to {guess!r}, which fits its bytes, or to its own if you know it."
        raise ValueError(f"line {line} is not {found} text. {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or set encoding.")
    if not given and not found.lower().startswith("utf"):
        warnings.warn(_GUESSED, stacklevel=1)
    return text.encode().removeprefix(codecs.BOM_UTF8)
