"""How a number is written in a cell, and reading columns of them."""

import re
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_MINUS = "\N{MINUS SIGN}"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_THOUSANDS = {".": f"[,'{_SPACES}]", ",": f"[.'{_SPACES}]"}
#: The pattern of a number, for each decimal mark.
NUMBER = {
    mark: rf"^[-+{_MINUS}]?((([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)([{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    for mark, group in _THOUSANDS.items()
}
_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_GLANCE = 100  # cells tried before a whole column is, since a failure is slow


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return _ANY_NUMBER.match(cell) is not None


def holds_numbers(cells: list[str]) -> bool:
    """Tell whether most cells are numbers."""
    return 2 * sum(map(is_number, cells)) > len(cells)


def as_numbers(column: Any) -> Any:
    """Return integers, or else floats, if every cell is plainly one, and otherwise None."""
    for kind in pa.int64(), pa.float64():
        with suppress(pa.ArrowInvalid):
            column[:_GLANCE].cast(kind)
            numbers, hexadecimal = column.cast(kind), ("0x", "0X") if kind == pa.int64() else ()
            if not any(pc.any(pc.starts_with(column, start)).as_py() for start in hexadecimal):
                return numbers
    return None


def respelt(column: Any, mark: str) -> Any:
    """Return numbers that have this decimal mark as Python writes them."""
    for pattern, new in (_THOUSANDS[mark], ""), (_MINUS, "-"), (",", "."):
        if holds(column, pattern):
            column = pc.replace_substring_regex(column, pattern, new)
    return column


def holds(column: Any, pattern: str) -> bool:
    """Tell whether a regular expression is found in any cell."""
    parts = column[:_GLANCE], column[_GLANCE:]
    return any(pc.any(pc.match_substring_regex(part, pattern)).as_py() for part in parts)


def all_match(column: Any, pattern: str) -> bool:
    """Tell whether it is found in every cell."""
    parts = column[:_GLANCE], column[_GLANCE:]
    return all(pc.all(pc.match_substring_regex(p, pattern), min_count=0).as_py() for p in parts)
