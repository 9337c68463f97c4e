"""Read Weka's ARFF files, dense or sparse, and KEEL's variant of them."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.data.names import loose
from deapx.data.reading.cells import Cells, Table, as_numbers, as_text, numbered_apart
from deapx.data.reading.options import ReadOptions

ARFF_START = rb"(?i)(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\b"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TYPE = r"""(?<=[\s'"])(numeric|real|integer|string|date)\b"""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({_QUOTED}|[^{{]+?(?<!\s))\s*+(?:\{{|{_TYPE})(.*)")
# Weka ends a value at a space or a comment. KEEL does so only at a comma, and has values like 5%.
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^\s,%](?:[^\s,%]|%(?![^,}}]))*+|[\s,])*+")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_FIELD = re.compile(rf"(?:^|,)\s*+({_QUOTED}|[^,]*)")
_JAVA_DATES = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_JAVA_DATES |= {"EEEE": "%A", "E": "%a", "H": "%H", "k": "%H", "h": "%I", "K": "%I", "a": "%p"}
_JAVA_DATES |= {"m": "%M", "s": "%S", "S": "%f", "z": "%z", "Z": "%z", "X": "%z"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MOST_SPARSE_CELLS = 200_000_000


def read_arff(data: bytes, options: ReadOptions) -> Table:
    """Read a table from UTF-8 text. Each column has the type that the file declares."""
    numbered = enumerate((line.decode().strip() for line in data.splitlines()), start=1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    names, kinds, roles = [], [], dict[str, list[str]]()
    for number, line in lines:
        if (keyword := re.split(r"[\s%]", line)[0].lower()) == "@data":
            if not names:
                raise ValueError(f"line {number} has @data before any @attribute. Move it below.")
            break
        if keyword in ("@input", "@inputs", "@output", "@outputs"):
            roles[keyword[1]] = [_unquote(name).strip() for name in _fields(line[len(keyword) :])]
        elif match := _ATTRIBUTE.fullmatch(line):
            names.append(_unquote(match[1]).strip())
            kinds.append(
                ((match[2] or "nominal").lower(), _uncommented(match[3]).removesuffix("}"))
            )
        elif keyword != "@relation":
            raise ValueError(
                f"line {number} ({line[:60]!r}) is not an ARFF declaration of a flat table. Write "
                "it as '@attribute NAME TYPE', or put @data above the rows."
            )
    if not (body := dict(lines)):
        raise ValueError("it has no rows. They belong below a line that says @data.")
    if len(body) * len(names) > max(_MOST_SPARSE_CELLS, len(data)):
        raise ValueError(
            f"it is over the limit of {_MOST_SPARSE_CELLS:,} cells. Select some first."
        )
    firsts = [
        (_fields(rest) if "," in rest else _WORD.findall(rest) or [""])[0] for _, rest in kinds
    ]
    omitted = [
        _unquote(first) if kind == "nominal" else None if kind in ("string", "date") else "0"
        for (kind, _), first in zip(kinds, firsts, strict=True)
    ]
    cells = Cells.from_rows(((n, _row(n, line, omitted)) for n, line in body.items()), len(names))
    names, used = numbered_apart(names), {loose(n) for listed in roles.values() for n in listed}
    parts = zip(names, kinds, cells.columns, strict=True)
    columns = [_typed(name, *kind, column, cells.lines, options) for name, kind, column in parts]
    texts = {n for n, c in zip(names, columns, strict=True) if pa.types.is_large_string(c.type)}
    unused = tuple(name for name in names if "i" in roles and loose(name) not in used)
    return Table(names, columns, cells.lines, frozenset(texts), tuple(roles.get("o", ())), unused)


def _uncommented(text: str) -> str:
    return (_UNCOMMENTED.findall(text)[0] if "%" in text else text).strip()


def _fields(text: str) -> list[str]:
    return [field.strip() for field in _FIELD.findall(_uncommented(text))]


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])


def _row(number: int, line: str, omitted: list[str | None]) -> list[str | None]:
    line, width, row = _uncommented(line), len(omitted), omitted.copy()
    if line.endswith("}") and re.search(r"[,\s}]\{[\d.eE+-]+\}$", line):
        raise ValueError(f"line {number} gives its row a weight, which no model uses. Remove it.")
    if not (line.startswith("{") and line.endswith("}")):
        if len(values := _WORD.findall(line)) != width:
            values = max(_fields(line), values if "," not in line else [], key=len)
        if len(values) < width or any(values[width:]):
            raise ValueError(f"line {number} has {len(values)} values, not {width}. Correct it.")
        return [
            None if value in ("?", "<null>", "") else _unquote(value) for value in values[:width]
        ]
    words = _WORD.findall(line[1:-1])
    for index, value in zip(words[::2], [*words[1::2], ""], strict=False):
        if not (index.isdecimal() and int(index) < width and value):
            raise ValueError(
                f"line {number} has the sparse entry {f'{index} {value}'[:60]!r}. Write it as a "
                f"position below {width}, a space and a value."
            )
        row[int(index)] = None if value in ("?", "<null>") else _unquote(value)
    return row


def _typed(name: str, kind: str, rest: str, column: Any, lines: Any, options: ReadOptions) -> Any:
    """Convert a column to its declared type. `rest` is what follows the type in the declaration."""
    listed = set(map(_unquote, _fields(rest) + _WORD.findall(rest)))
    if len(stripped := {value.strip() for value in listed}) == len(listed) or kind != "nominal":
        column, listed = pc.utf8_trim_whitespace(column), stripped  # no two values merge
    if kind == "string" or options.keeps_as_text(name):
        return column
    if kind == "nominal":
        wrong = set(column.unique().to_pylist()) - {None, *listed, *options.missing}
        typed, expected = None if wrong else column, "one of its declared values"
    elif kind == "date":
        column = as_text(column, options.gaps)
        form = re.sub(r"'(.*?)'|([a-zA-Z])\2*", _date_code, _unquote(rest)) or "ISO8601"
        texts = column.to_pandas().replace(r"\b(?!OCT|SAT)(UTC|[A-Z]{2,4}T)\b", "+0000", regex=True)
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        wrong = set(column.filter(dates.isna().to_numpy()).drop_null().to_pylist())
        typed, expected = None if wrong else pa.array(dates), "a date in the declared format"
    else:
        typed, expected = as_numbers(column := as_text(column, options.gaps)), "a number"
        values = column.unique().drop_null().to_pylist() if typed is None else []
        wrong = {value for value in values if as_numbers(pa.array([value])) is None}
    if typed is None:
        row = pc.index(pc.is_in(column, pa.array(wrong, column.type)), True).as_py()
        raise ValueError(
            f"line {lines[row]} has {column[row].as_py()[:60]!r} in column {name!r}, which is not "
            f"{expected}. Correct it, list it in the missing option, or list the column in the "
            "text option."
        )
    return typed


def _date_code(match: re.Match[str]) -> str:
    """Translate a run of letters, or quoted text, of a Java date format."""
    return _JAVA_DATES.get(match[0]) or _JAVA_DATES.get(match[2]) or match[1] or match[0]
