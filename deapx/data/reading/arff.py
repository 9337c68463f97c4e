"""Read Weka's ARFF files, dense or sparse, and KEEL's variant of them."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.data.names import loose
from deapx.data.reading.cells import TEXT_TYPES, Cells, Table, numbered_apart
from deapx.data.reading.column_types import without_gaps
from deapx.data.reading.numbers import as_numbers
from deapx.data.reading.options import ReadOptions

START = rb"(?i)(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\b"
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
_ESCAPES, _ABSENT = {"n": "\n", "r": "\r", "t": "\t"}, ("?", "<null>", "")


def read_arff(data: bytes, options: ReadOptions) -> Table:
    """Read a table from UTF-8 text. Each column has the type that the file declares."""
    numbered = enumerate((line.decode().strip() for line in data.splitlines()), start=1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    names, kinds, omitted, roles = list[str](), [], [], dict[str, list[str]]()
    for number, line in lines:
        if (keyword := re.split(r"[\s%]", line)[0].lower()) == "@data":
            if not names:
                raise ValueError(f"line {number} has @data before any @attribute. Move it below.")
            break
        if keyword in ("@input", "@inputs", "@output", "@outputs"):
            roles[keyword[1]] = [_unquote(name).strip() for name in _fields(line[len(keyword) :])]
        elif match := _ATTRIBUTE.fullmatch(line):
            kind, rest = (match[2] or "nominal").lower(), _uncommented(match[3]).rstrip(",}")
            first = _unquote(_fields(rest if "," in rest else ",".join(_WORD.findall(rest)))[0])
            omitted.append({"nominal": first, "string": None, "date": None}.get(kind, "0"))
            names.append(_unquote(match[1]).strip())
            kinds.append((kind, rest))
        elif keyword != "@relation":
            raise ValueError(
                f"line {number} ({line[:60]!r}) is not an ARFF declaration of a flat table. Write "
                "it as '@attribute NAME TYPE', or put @data above the rows."
            )
    if not (body := dict(lines)):
        raise ValueError("it has no rows. They belong below a line that says @data.")
    if len(body) * len(names) > max(200_000_000, len(data)):
        raise ValueError("its sparse rows are over the limit of 200,000,000 cells.")
    cells = Cells.from_rows(((n, _row(n, line, omitted)) for n, line in body.items()), len(names))
    names, used = numbered_apart(names), {loose(n) for listed in roles.values() for n in listed}
    parts = zip(names, kinds, cells.columns, strict=True)
    columns = [_typed(name, *kind, column, cells.lines, options) for name, kind, column in parts]
    texts = {n for n, c in zip(names, columns, strict=True) if c.type in TEXT_TYPES}
    unused = tuple(name for name in names if "i" in roles and loose(name) not in used)
    nominal = frozenset(n for n, (kind, _) in zip(names, kinds, strict=True) if kind == "nominal")
    targets = tuple(roles.get("o", ()))
    return Table(names, columns, cells.lines, frozenset(texts), targets, unused, nominal=nominal)


def _uncommented(text: str) -> str:
    return (_UNCOMMENTED.findall(text)[0] if "%" in text else text).strip()


def _fields(text: str) -> list[str]:
    return [field.strip() for field in _FIELD.findall(_uncommented(text))]


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])


def _row(number: int, line: str, omitted: list[str | None]) -> list[str | None]:
    line, width = _uncommented(line), len(omitted)
    if line.endswith("}") and re.search(r"[,\s}]\{[\d.eE+-]+\}$", line):
        raise ValueError(f"line {number} gives its row a weight, which no model uses. Remove it.")
    if line.startswith("{") and line.endswith("}"):
        words, row = _WORD.findall(line[1:-1]), omitted.copy()
        for at, value in zip(words[::2], [*words[1::2], ""], strict=False):
            if not (at.isdecimal() and int(at) < width and value):
                advice = f"Write it as a position below {width}, a space and a value."
                raise ValueError(f"line {number} has the sparse entry {at[:60]!r}. {advice}")
            row[int(at)] = None if value in _ABSENT else _unquote(value)
        return row
    if len(values := _WORD.findall(line)) != width and ("," in line or width == 1):
        values = _fields(line)
    if len(values) < width or any(values[width:]):
        raise ValueError(f"line {number} has {len(values)} values, not {width}. Correct it.")
    return [None if value in _ABSENT else _unquote(value) for value in values[:width]]


def _typed(name: str, kind: str, rest: str, column: Any, lines: Any, options: ReadOptions) -> Any:
    """Convert a column to its declared type. `rest` is what follows the type in the declaration."""
    listed = set(map(_unquote, _fields(rest) + _WORD.findall(rest)))
    if len(stripped := {value.strip() for value in listed}) == len(listed) or kind != "nominal":
        column, listed = pc.utf8_trim_whitespace(column), stripped  # no two values merge
    column = column if kind in ("nominal", "string") else without_gaps(column, options.gaps)
    if kind == "string" or options.keeps_as_text(name):
        return column
    if kind == "nominal":
        typed, wrong = column, {*column.unique().to_pylist()} - {None, *listed, *options.missing}
    elif kind == "date":
        form = re.sub(r"'(.*?)'|([a-zA-Z])\2*", _date_code, _unquote(rest)) or "ISO8601"
        texts = column.to_pandas().replace(r"\b(?!OCT|SAT)(UTC|[A-Z]{2,4}T)\b", "+0000", regex=True)
        if len(codes := re.findall("%[^%]", form)) > len(set(codes)):
            raise ValueError(f"the date format of {name!r} gives one field twice. List it in text.")
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        typed, wrong = pa.array(dates), set(column.to_pandas()[dates.isna()].dropna())
    elif as_numbers(column):
        return as_numbers(pc.ascii_ltrim(column, "+"))  # a plus sign makes floats of integers
    else:
        wrong = {next(str(value) for value in column.unique() if not as_numbers(pa.array([value])))}
    if wrong:
        row = pc.index(pc.is_in(column, pa.array(wrong, column.type)), True).as_py()
        raise ValueError(
            f"line {lines[row]} has {column[row].as_py()[:60]!r} in column {name!r}, which is "
            f"declared {kind}. Correct it, or list it in missing, or its column in the text option."
        )
    return typed


def _date_code(match: re.Match[str]) -> str:
    """Translate a run of letters, or quoted text, of a Java date format."""
    return _JAVA_DATES.get(match[0]) or _JAVA_DATES.get(match[2]) or match[1] or match[0]
