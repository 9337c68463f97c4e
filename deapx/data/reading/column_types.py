"""Deciding whether a column holds numbers, booleans or text."""

import re
import warnings
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.arrays import Ints
from deapx.data.reading.cells import Table
from deapx.data.reading.numbers import NUMBER, all_match, as_floats, holds, is_number, respelt
from deapx.data.reading.options import ReadOptions
from deapx.data.units import SIGNS

# A number with a currency, a unit, a bound or an accountant's minus: $5, 5 kg, <5, (5), 5-.
_QUANTITY = r"^[($€£<>]? ?-?[0-9][0-9.,]*( ?[-%)$€]| [\pL°/]{1,6})?$"
_SIGNS = {sign: rf"^(?:(-?)[{sign}]\pZ?(.*)|(.*\d)\pZ?[{sign}])$" for sign in "%$€£¥"}
_BOOLEAN = "^(?i:true|false)$"
_NOT_A_WORD = rf"^\PL|{_BOOLEAN}|^(?i:inf|infinity)$"
MOST_NUMERIC_CODES = 25  # more distinct numbers than this are measurements
# Short columns are joined end to end, up to this many cells, and read in one go if they are alike.
_JOINED_CELLS = 50_000
_DECLARED_TEXT = pd.StringDtype()


class _Numbers(NamedTuple):
    """Joined columns of numbers: as Python writes them, for each decimal mark that they allow."""

    names: list[str]
    written: Any
    readings: dict[str, Any]
    floats: Any = None  # if they are written as Python would
    sign: str = ""


def build_frame(table: Table, options: ReadOptions) -> pd.DataFrame:
    """Give each column its type, and apply the options ``missing``, ``text`` and ``verbatim``."""
    typed: dict[str, Any] = dict(zip(table.names, table.columns, strict=True))
    declared = {
        name for name in typed if name in table.declared_text or options.keeps_as_text(name)
    }
    for name in declared:
        gaps = options.missing if name in table.declared_text else options.gaps_in(name)
        typed[name] = as_text(_spelt(typed[name]), gaps, strip=name not in table.declared_text)
    unknown = [name for name, column in typed.items() if name not in declared and _is_text(column)]
    size = max(_JOINED_CELLS // len(table.lines), 1)
    numbers = [
        found
        for start in range(0, len(unknown), size)
        for found in _read_columns(unknown[start : start + size], typed, table, options)
    ]
    for found, mark in zip(numbers, _decimal_marks(numbers, table, options.decimal), strict=True):
        typed.update(zip(found.names, _number_columns(found, mark, options), strict=True))
    frame = _frame(typed, declared, options)
    frame.attrs[SIGNS] = {name: each.sign for each in numbers if each.sign for name in each.names}
    return frame


def as_text(column: Any, gaps: Collection[str], *, strip: bool = True) -> Any:
    """Strip each cell, and put nulls for those that mark a missing value."""
    column = pc.utf8_trim_whitespace(column) if strip else column
    is_gap = pc.is_in(column, pa.array(list(gaps), column.type))
    return pc.if_else(is_gap, None, column) if pc.any(is_gap).as_py() else column


def _is_text(column: Any) -> bool:
    return bool(column.type in (pa.large_string(), pa.string()))


def _spelt(column: Any) -> Any:
    if _is_text(column):
        return column
    texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
    return pa.array(texts, pa.large_string())


def _read_columns(
    names: list[str], typed: dict[str, Any], table: Table, options: ReadOptions
) -> Iterator[_Numbers]:
    """Yield those of some columns that are numbers. Put the others back, cleaned."""
    parts = [
        typed[name].cast(pa.large_string()) if typed[name].type == pa.string() else typed[name]
        for name in names
    ]
    joined = pa.chunked_array([c for part in parts for c in getattr(part, "chunks", [part])])
    joined = as_text(joined.combine_chunks() if names[1:] else joined, options.gaps, strip=False)
    floats = None if options.decimal == "," else as_floats(joined)
    values = joined.unique().drop_null() if floats is None else None
    if values is not None and holds(values, r"^\s|\s$|^\pZ|\pZ$"):
        joined = as_text(joined, options.gaps)
        values = joined.unique().drop_null()
        floats = None if options.decimal == "," else as_floats(joined)
    marks, n_rows = [options.decimal] if options.decimal else [".", ","], len(table.lines)
    if floats is not None:
        yield _Numbers(names, joined, {".": joined}, floats)
    elif values and not holds(values, _NOT_A_WORD):
        typed.update((name, joined.slice(n * n_rows, n_rows)) for n, name in enumerate(names))
    elif (found := _written_numbers(names, joined, values, marks)) and not (
        # Beside decimal commas, a column of 1.234 must not be taken along unasked.
        names[1:] and (found.sign or (table.expects_points and holds(values, "[.]")))
    ):
        yield found
    elif names[1:]:
        for half in names[: len(names) // 2], names[len(names) // 2 :]:
            yield from _read_columns(half, typed, table, options)
    elif all_match(values, _BOOLEAN):
        typed[names[0]] = pc.equal(pc.utf8_lower(joined), "true")
    else:
        _refuse_stray_text(names[0], joined, table.lines, marks)
        typed[names[0]] = joined


def _written_numbers(
    names: list[str], joined: Any, values: Any, marks: list[str]
) -> _Numbers | None:
    """Read numbers with thousands, a decimal comma, or one currency or per cent sign on all."""
    sign = next((s for s, pattern in _SIGNS.items() if values and all_match(values, pattern)), "")
    if sign:
        joined, values = (
            pc.replace_substring_regex(c, _SIGNS[sign], r"\1\2\3") for c in (joined, values)
        )
    readings = {mark: respelt(joined, mark) for mark in marks if all_match(values, NUMBER[mark])}
    return _Numbers(names, joined, readings, None, sign) if readings else None


def _decimal_marks(numbers: list[_Numbers], table: Table, given: str | None) -> Iterator[str]:
    """Choose each one's mark. 1,234 and 1.234 have two readings, and other columns decide."""
    if given or (table.expects_points and not any("," in each.readings for each in numbers)):
        yield from (given or ".") * len(numbers)
        return
    marked = [holds(each.written, "[.,]") for each in numbers]
    for each, is_marked in zip(numbers, marked, strict=True):
        if is_marked and each.floats is not None and all_match(each.written, NUMBER[","]):
            each.readings[","] = respelt(each.written, ",")
    shown = {
        m
        for n, each in enumerate(numbers)
        if marked[n] and len(each.readings) == 1
        for m in each.readings
    }
    for each, is_marked in zip(numbers, marked, strict=True):
        if len(each.readings) == 1 or not is_marked:
            yield next(iter(each.readings))
            continue
        at = pc.index(pc.match_substring_regex(each.written, "[.,]"), True).as_py()
        cell, (column, row) = each.written[at].as_py(), divmod(at, len(table.lines))
        is_fraction = "." in cell and table.expects_points
        if ("," in shown) if is_fraction else len(shown) != 1:
            point, comma = (float(each.readings[mark][at].as_py()) for mark in ".,")
            raise ValueError(
                f"{cell!r} in column {each.names[column]!r}, line {table.lines[row]}, could be "
                f"{point:.15g} or {comma:.15g}. Set decimal to '.' or ','."
            )
        yield "." if is_fraction else next(iter(shown))


def _number_columns(found: _Numbers, mark: str, options: ReadOptions) -> list[Any]:
    """Return each column as floats, or as integers if it has no gap and no decimal mark."""
    text = found.readings[mark]
    floats = found.floats if found.floats is not None and mark == "." else text.cast(pa.float64())
    values = np.array(floats.to_numpy(zero_copy_only=False)).reshape(len(found.names), -1)
    if markers := _marker_values(options, mark):
        values[np.isin(values, markers)] = np.nan
    if found.sign == "%":
        warnings.warn(
            f"Column {found.names[0]!r} holds percentages: 50% is read as 0.5.", stacklevel=1
        )
        return list(values / 100)
    whole = (np.floor(values[:, :100]) == values[:, :100]).all(axis=1)
    if not whole.any():
        return list(values)
    has_point = np.asarray(pc.match_substring(text, ".").fill_null(True)).reshape(values.shape)
    whole &= ~has_point.any(axis=1) & ((np.floor(values) == values) & (abs(values) < 2**63)).all(
        axis=1
    )
    columns = list(values)
    for at in np.flatnonzero(whole):
        columns[at] = values[at].astype(np.int64)
        if abs(values[at]).max() > 2**53:  # a float has lost digits
            own = text.slice(at * values.shape[1], values.shape[1]).to_pylist()
            columns[at] = np.array([int(Decimal(cell)) for cell in own], np.int64)
    return columns


def _marker_values(options: ReadOptions, mark: str) -> list[float]:
    """The numbers among the markers of a gap, so that -999 also matches -999.0."""
    markers = [
        (text, m) for text in options.missing for m in (mark, ".", ",") if re.match(NUMBER[m], text)
    ]
    return [
        float(respelt(pa.array([text]), m)[0].as_py()) for text, m in dict(markers[::-1]).items()
    ]


def _frame(typed: dict[str, Any], declared: set[str], options: ReadOptions) -> pd.DataFrame:
    """Convert Arrow's columns. Dates become text, as they are in a text file."""
    arrow = {name: column for name, column in typed.items() if not isinstance(column, np.ndarray)}
    for name, column in arrow.items():
        if pa.types.is_temporal(column.type) and not pa.types.is_duration(column.type):
            arrow[name] = _spelt(column)
        elif pa.types.is_decimal(column.type):
            arrow[name] = column.cast(pa.float64())
    kinds = dict.fromkeys(declared, _DECLARED_TEXT) | {
        name: pd.BooleanDtype()
        for name, c in arrow.items()
        if c.type == pa.bool_() and c.null_count
    }
    plain = pa.table(
        {name: column for name, column in arrow.items() if name not in kinds}
    ).to_pandas()
    markers = [*options.missing, *_marker_values(options, options.decimal or ".")]
    typed.update((plain.mask(plain.isin(markers)) if markers else plain).items())
    typed.update((name, kind.__from_arrow__(arrow[name])) for name, kind in kinds.items())
    return pd.DataFrame(typed, copy=len(typed) > 100)  # pandas is slow on many separate blocks


def _refuse_stray_text(name: str, column: Any, lines: Ints, marks: list[str]) -> None:
    """Stop at numbers with a few words among them, unless they look like categories or codes."""
    values = pc.unique(column).drop_null()
    matches = [pc.match_substring_regex(values, NUMBER[mark]) for mark in marks]
    numeric = max(matches, key=lambda match: match.true_count)
    numbers, words = values.filter(numeric), values.filter(pc.invert(numeric))
    is_word = pc.is_in(column, words)
    n_words, n_cells = pc.sum(is_word).as_py(), len(column) - column.null_count
    is_measured = len(numbers) > MOST_NUMERIC_CODES or any(
        holds(numbers, f"[{mark}]") for mark in marks
    )
    if is_measured:
        is_stray = len(words) <= min(5, len(numbers)) or n_words <= 0.1 * n_cells
    else:
        is_stray = n_words <= max(1, 0.02 * n_cells) and 2 * n_words < n_cells
    is_quantity = (is_measured or len(words) > MOST_NUMERIC_CODES) and all_match(words, _QUANTITY)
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
