"""Telling a file's format and encoding from its content, and calling its reader."""

import codecs
import re
import warnings
from contextlib import suppress
from os import PathLike
from pathlib import Path

import chardet
import pyarrow as pa

from deapx.data.reading.archives import unpack
from deapx.data.reading.arff import ARFF_START, read_arff
from deapx.data.reading.cells import Table
from deapx.data.reading.delimited import read_delimited
from deapx.data.reading.options import ReadOptions
from deapx.data.reading.typed import is_libsvm, read_libsvm, read_parquet, read_spss, read_stata
from deapx.data.reading.workbooks import read_workbook

# Among all encodings, a table's few accented letters are too little to choose by.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SIGNATURES = {
    rb"PAR1\x15": read_parquet,
    rb"<stata_dta>|[\x66-\x73][\0-\2]\x01": read_stata,
    rb"\$FL[23]@": read_spss,
}


def read_file(path: str | PathLike[str], options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a file of any format. ``keep_blanks`` keeps the rows whose cells are all empty."""
    name, data = unpack(Path(path).name, Path(path).expanduser().read_bytes())
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, options, keep_blanks=keep_blanks)
    for signature, read in _SIGNATURES.items():
        if re.match(signature, data):
            return read(data)
    data = _to_utf8(data, options.encoding)
    if re.match(ARFF_START, data):
        return read_arff(data, options)
    if options.separator is None and is_libsvm(name, data):
        return read_libsvm(data, options)
    return read_delimited(data, options, keep_blanks=keep_blanks)


def _to_utf8(data: bytes, given: str | None) -> bytes:
    if codecs.lookup(given or "utf-8").name == "utf-8" and b"\0" not in data:
        with suppress(pa.ArrowInvalid):  # most text needs no decoding, and Arrow checks it fastest
            ends = pa.array([0, len(data)]).buffers()[1]
            pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
            return data.removeprefix(codecs.BOM_UTF8)
    # The only accented letter may be on the last line, so the detector is shown all of them.
    found = (
        given or chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    )
    if found is None:
        raise ValueError("it is not text or a known format. Save it as CSV, or set encoding.")
    try:
        text = data.decode(found)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(found, "replace").count("\n") + 1
        guess = chardet.detect(data, max_bytes=len(data))["encoding"] or "latin-1"
        raise ValueError(
            f"line {line} is not {found} text. Set encoding to {guess!r}, which reads all of the "
            "file, or to the one that it was saved in."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL character. Remove it, or set encoding.")
    if not given and not found.lower().startswith("utf"):
        warnings.warn(
            "The file is not Unicode, and was read as Windows-1252. "
            "If its names or categories look wrong, set encoding.",
            stacklevel=1,
        )
    return text.encode().removeprefix(codecs.BOM_UTF8)
