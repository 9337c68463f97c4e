"""Deciding whether a column of cells holds numbers, booleans or text."""

import warnings
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.arrays import Ints
from deapx.data.reading.cells import (
    GLANCE,
    MINUS,
    NUMBER,
    THOUSANDS,
    Cells,
    as_numbers,
    as_text,
    is_number,
    to_series,
)
from deapx.data.reading.options import ReadOptions
from deapx.data.units import SIGNS

# A number with a currency, a unit, a bound or an accountant's minus: $5, 5 kg, <5, (5), 5-.
_QUANTITY = r"^[($€£<>]? ?-?[0-9][0-9.,]*( ?[-%)$€]| [\pL°/]{1,6})?$"
_SIGNS = {sign: rf"^(?:(-?)[{sign}]\pZ?(.*)|(.*\d)\pZ?[{sign}])$" for sign in "%$€£¥"}
_BOOLEAN = "^(?i:true|false)$"
_NOT_A_WORD = rf"^\PL|{_BOOLEAN}|^(?i:inf|infinity)$"
MOST_NUMERIC_CODES = 25  # more distinct numbers than this are measurements


def build_frame(
    names: list[str], cells: Cells, options: ReadOptions, *, expect_points: bool
) -> pd.DataFrame:
    """Give each column its type.

    A number such as 1,234 or 1.234 has two readings, and the other columns choose between them.
    If they show no decimal mark, `expect_points` allows 1.234 to be read as it is in Python.
    """
    readings = {}
    signs: dict[str, str] = {}
    for name, column in zip(names, cells.columns, strict=True):
        if options.keeps_as_text(name):
            readings[name] = {"": as_text(column, options.gaps_in(name))}
        else:
            readings[name] = _read_column(name, column, cells.lines, options, signs)
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found} - {""}

    columns = {}
    for (name, found), column in zip(readings.items(), cells.columns, strict=True):
        if len(found) == 1:
            (mark,) = found
        else:
            row = pc.index(pc.not_equal(found["."], found[","]), True).as_py()
            cell = as_text(column, ())[row].as_py()
            if "." in cell and expect_points and "," not in shown:
                mark = "."
            elif len(shown) == 1 and not ("." in cell and expect_points):
                (mark,) = shown
            else:
                raise ValueError(
                    f"{cell!r} in column {name!r}, line {cells.lines[row]}, could be "
                    f"{found['.'][row]} or {found[','][row]}. Set decimal to '.' or ','."
                )
        columns[name] = to_series(found[mark])
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs[SIGNS] = signs
    return frame


def _read_column(
    name: str, column: Any, lines: Ints, options: ReadOptions, signs: dict[str, str]
) -> dict[str, Any]:
    """Return the column's readings, keyed by the decimal mark that each needs ("" for none).

    A currency or per cent sign that is taken off its numbers is noted in `signs`.
    """
    if isinstance(column, pd.Series):
        return {"": column}
    if not any(is_number(cell or "") for cell in column[:10].to_pylist()):
        # Most text needs no cleaning, which its few distinct values show quickly.
        values = pc.unique(column).drop_null()
        is_clean = len(values) and as_text(values, options.gaps).equals(values)
        if is_clean and not pc.any(pc.match_substring_regex(values, _NOT_A_WORD)).as_py():
            return {"": column}
    is_plain = options.decimal != ","
    numbers = as_numbers(column) if is_plain and not options.missing else None
    if numbers is None:
        column = as_text(column, options.gaps)
        numbers = as_numbers(column) if is_plain else None
    if numbers is not None:
        if pa.types.is_integer(numbers.type) or not _holds(column, "."):
            return {"": numbers}
        if options.decimal or not _all_match(column, NUMBER[","]):
            return {".": numbers}

    marks = [options.decimal] if options.decimal else [".", ","]
    if readings := _as_written(column, marks) or _without_sign(name, column, marks, signs):
        return readings
    if _all_match(column, _BOOLEAN):
        return {"": pc.equal(pc.utf8_lower(column), "true")}
    _refuse_stray_text(name, column, lines, marks)
    return {"": column}


def _as_written(column: Any, marks: list[str]) -> dict[str, Any]:
    readings = {mark: _parse(column, mark) for mark in marks if _all_match(column, NUMBER[mark])}
    if readings and not (_holds(column, ".") or _holds(column, ",")):
        return {"": readings[marks[0]]}
    return readings


def _without_sign(
    name: str, column: Any, marks: list[str], signs: dict[str, str]
) -> dict[str, Any]:
    """Read numbers that all carry one currency or per cent sign, as a spreadsheet exports them."""
    for sign, pattern in _SIGNS.items():
        if _all_match(column, pattern):
            readings = _as_written(pc.replace_substring_regex(column, pattern, r"\1\2\3"), marks)
            if readings:
                signs[name] = sign
            if sign != "%" or not readings:
                return readings
            warnings.warn(f"Column {name!r} holds percentages: 50% is read as 0.5.", stacklevel=1)
            return {mark: pc.divide(numbers, 100.0) for mark, numbers in readings.items()}
    return {}


def _holds(column: Any, text: str) -> bool:
    return any(pc.any(pc.match_substring(part, text)).as_py() for part in _glance_first(column))


def _all_match(column: Any, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py()
        for part in _glance_first(column)
    )


def _glance_first(column: Any) -> tuple[Any, Any]:
    return column[:GLANCE], column[GLANCE:]


def _parse(column: Any, mark: str) -> Any:
    column = pc.replace_substring_regex(column, THOUSANDS[mark], "")
    return as_numbers(pc.replace_substring(pc.replace_substring(column, MINUS, "-"), mark, "."))


def _refuse_stray_text(name: str, column: Any, lines: Ints, marks: list[str]) -> None:
    """Stop at numbers with a few words among them, unless they look like categories or codes."""
    values = pc.unique(column).drop_null()
    matches = [pc.match_substring_regex(values, NUMBER[mark]) for mark in marks]
    numeric = max(matches, key=lambda match: match.true_count)
    numbers, words = values.filter(numeric), values.filter(pc.invert(numeric))
    is_word = pc.is_in(column, words)
    n_words, n_cells = pc.sum(is_word).as_py(), len(column) - column.null_count
    is_measured = len(numbers) > MOST_NUMERIC_CODES or any(_holds(numbers, mark) for mark in marks)
    if is_measured:
        is_stray = len(words) <= min(5, len(numbers)) or n_words <= 0.1 * n_cells
    else:
        is_stray = n_words <= max(1, 0.02 * n_cells) and 2 * n_words < n_cells
    is_quantity = (is_measured or len(words) > MOST_NUMERIC_CODES) and _all_match(words, _QUANTITY)
    if is_stray or is_quantity or all(is_number(word.as_py()) for word in words):
        row = pc.index(is_word, True).as_py()
        cell = column[row].as_py()
        remedy = (
            "Write every number with the mark that the decimal option names"
            if is_number(cell)
            else "Make it a plain number, list it in the missing option if it marks a missing value"
        )
        raise ValueError(
            f"column {name!r} holds numbers, but line {lines[row]} has {cell[:60]!r}. {remedy}, "
            "or list the column in the text option to read it as categories."
        )
