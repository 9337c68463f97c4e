"""Read Weka's ARFF files, dense or sparse, and KEEL's variant of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.data.names import loose
from deapx.data.reading.cells import Cells, as_numbers, as_text, to_series
from deapx.data.reading.layout import Table, check_distinct
from deapx.data.reading.options import GAP_MARKERS, ReadOptions

_START = re.compile(rb"(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\b", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"({_QUOTED}|[^{{]+?(?<!\s))\s*+(?:\{{(.*)\}}|\b(numeric|real|integer|string|date|relational)\b"
    r"(?:\s*+\[.*\]|(?<=date)\s++.*)?)\s*+(?:%.*)?",
    re.IGNORECASE,
)
_VALUE = re.compile(rf"\s*+((?:\d+\s++)?(?:{_QUOTED})|(?:[^,]*?[^,\s])??)\s*+(,|$|(?<=\s)%.*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ABSENT = ("?", "<null>", "")
_MOST_SPARSE_CELLS = 200_000_000


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_numeric: bool
    categories: list[str] | None

    @property
    def omitted(self) -> str | None:
        """What a sparse row means by leaving the attribute out."""
        return self.categories[0] if self.categories else "0" if self.is_numeric else None


def is_arff(data: bytes) -> bool:
    """Tell whether text opens with an ARFF declaration."""
    return _START.match(data) is not None


def read_arff(data: bytes, options: ReadOptions) -> Table:
    """Read a table from UTF-8 text. Each column has the type that the file declares."""
    numbered = enumerate((line.decode().strip() for line in data.splitlines()), start=1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    attributes, inputs, outputs = _read_header(lines)
    names = [attribute.name for attribute in attributes]
    check_distinct(names)
    body = dict(lines)
    if not body:
        raise ValueError("it has no rows after @data.")
    if len(body) * len(names) > max(_MOST_SPARSE_CELLS, len(data)):
        raise ValueError(
            f"its {len(body):,} sparse rows of {len(names):,} columns exceed the limit of "
            f"{_MOST_SPARSE_CELLS:,} cells. Select rows or columns first."
        )
    omitted = [attribute.omitted for attribute in attributes]
    cells = Cells.from_rows(
        ((n, _read_row(n, line, omitted)) for n, line in body.items()), len(names)
    )
    row_lines = list(body)
    frame = pd.DataFrame(
        {
            attribute.name: to_series(_typed(attribute, column, row_lines, options))
            for attribute, column in zip(attributes, cells.columns, strict=True)
        }
    )
    unused = [name for name in names if inputs and loose(name) not in map(loose, inputs + outputs)]
    return Table(frame, tuple(outputs), tuple(unused))


def _read_header(
    lines: Iterator[tuple[int, str]],
) -> tuple[list[_Attribute], list[str], list[str]]:
    """Consume the lines up to @data. Return the attributes and KEEL's inputs and outputs."""
    attributes: list[_Attribute] = []
    inputs: list[str] = []
    outputs: list[str] = []
    for number, line in lines:
        keyword, rest = [*line.split(maxsplit=1), ""][:2]
        keyword = keyword.lower()
        if keyword == "@data":
            if not attributes:
                raise ValueError(f"line {number} has @data before any @attribute. Move it below.")
            return attributes, inputs, outputs
        if keyword in ("@input", "@inputs"):
            inputs = list(map(_unquote, _split(rest)))
        elif keyword in ("@output", "@outputs"):
            outputs = list(map(_unquote, _split(rest)))
        elif keyword == "@attribute" and (match := _ATTRIBUTE.fullmatch(rest)):
            name, listed, kind = _unquote(match[1]), match[2], (match[3] or "").lower()
            if kind == "relational":
                raise ValueError(f"line {number} declares a nested table. Flatten it first.")
            categories = None if listed is None else list(map(_unquote, _split(listed)))
            attributes.append(_Attribute(name, kind in ("numeric", "real", "integer"), categories))
        elif keyword != "@relation":
            raise ValueError(
                f"line {number} ({line[:60]!r}) is not an ARFF declaration. Write it as "
                "'@attribute NAME TYPE', or put @data above the rows."
            )
    raise ValueError("it has no @data line. Put one between the attributes and the rows.")


def _split(text: str) -> list[str]:
    """Split at the commas that are outside quotes."""
    if not any(mark in text for mark in "'\"%"):
        return [value.strip() for value in text.split(",")]
    values = []
    for match in _VALUE.finditer(text):
        values.append(match[1])
        if match[2] != ",":
            break
    return values


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1]).strip()


def _read_row(number: int, line: str, omitted: list[str | None]) -> list[str | None]:
    width = len(omitted)
    if re.search(r",\s*\{[\d.eE+-]+\}$", line):
        raise ValueError(f"line {number} gives its row a weight, which no model uses. Remove it.")
    if line.startswith("{") and line.endswith("}"):
        row = omitted.copy()
        for entry in filter(None, _split(line[1:-1])):
            index, value = [*entry.split(maxsplit=1), ""][:2]
            if not (index.isdecimal() and int(index) < width and value):
                raise ValueError(
                    f"line {number} has the sparse entry {entry[:60]!r}. Write it as a position "
                    f"below {width}, a space and a value."
                )
            row[int(index)] = None if value in _ABSENT else _unquote(value)
        return row
    values = _split(line)
    if len(values) == 1 < width:  # Weka also takes spaces and tabs between values
        values = re.findall(rf"{_QUOTED}|\S+", line)
    if len(values) < width or any(values[width:]):
        raise ValueError(
            f"line {number} has {len(values)} values for {width} attributes. Correct or delete it."
        )
    return [None if value in _ABSENT else _unquote(value) for value in values[:width]]


def _typed(attribute: _Attribute, column: Any, lines: list[int], options: ReadOptions) -> Any:
    column = as_text(column, options.missing + (GAP_MARKERS if attribute.is_numeric else ()))
    if options.keeps_as_text(attribute.name):
        return column
    if attribute.is_numeric:
        if (numbers := as_numbers(column)) is not None:
            return numbers
        wrong = next(cell for cell in column.unique() if as_numbers(pa.array([cell])) is None)
        problem = "a number"
    else:
        unlisted = set(column.unique().to_pylist()) - {None, *(attribute.categories or ())}
        if attribute.categories is None or not unlisted:
            return column
        wrong = pa.scalar(min(unlisted), column.type)
        problem = "one of its declared values"
    raise ValueError(
        f"line {lines[pc.index(column, wrong).as_py()]} has {wrong.as_py()[:60]!r} in column "
        f"{attribute.name!r}, which is not {problem}. Correct it, list it in the missing option, "
        "or list the column in the text option."
    )
