"""Deciding whether a column holds numbers, booleans or text."""

import re
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.arrays import Ints
from deapx.data.reading.cells import TEXT_TYPES, Table
from deapx.data.reading.numbers import NUMBER, all_match, as_numbers, holds, is_number, respelt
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
_TEXT = pd.StringDtype()  # unlike the default type of text, it is a declaration


class _Numbers(NamedTuple):
    """Columns of numbers, joined. ``plain`` is their reading if Python would write them so."""

    names: list[str]
    cells: Any
    plain: Any = None
    sign: str = ""


def build_frame(table: Table, options: ReadOptions) -> pd.DataFrame:
    """Give each column its type, and apply the options ``missing``, ``text`` and ``verbatim``."""
    typed: dict[str, Any] = dict(zip(table.names, table.columns, strict=True))
    unknown, markers = [], [*options.missing, *_marker_values(options, options.decimal or ".")]
    for name, column in typed.items():
        if name in table.declared_text:
            texts = _TEXT.__from_arrow__(without_gaps(column, options.missing))
            # Estimators heed outer spaces only in a categorical.
            is_spaced = name in table.nominal and holds(column, r"^\s|\s$")
            typed[name] = pd.Categorical(texts) if is_spaced else texts
        elif options.keeps_as_text(name):
            typed[name] = _TEXT.__from_arrow__(_cleaned(_spelt(column), options.gaps_in(name)))
        elif column.type in TEXT_TYPES:
            unknown.append(name)
        else:
            series = _series(column)
            typed[name] = series.mask(series.isin(markers)) if markers else series
    size = max(_JOINED_CELLS // len(table.lines), 1)
    groups = (unknown[start : start + size] for start in range(0, len(unknown), size))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow works without Python's lock
        found = pool.map(list[_Numbers], (_read(names, typed, table, options) for names in groups))
        marks = _decimal_marks(numbers := [*chain(*found)], table, options)
        typed.update(chain(*pool.map(list, map(_number_columns, numbers, marks, repeat(options)))))
    frame = pd.DataFrame(typed, copy=len(typed) > 100)  # pandas is slow on many separate blocks
    signs = {name: each.sign for each in numbers if each.sign for name in each.names}
    frame.attrs[SIGNS] = {name: sign for name, sign in signs.items() if pd.notna(typed[name]).any()}
    if shares := [name for name, sign in frame.attrs[SIGNS].items() if sign == "%"]:
        more = f", as do {len(shares) - 1:,} more" * (len(shares) > 1)
        warnings.warn(f"Column {shares[0]!r} holds percentages{more}: 50% is read as 0.5.", None, 1)
    return frame


def without_gaps(column: Any, gaps: Collection[str]) -> Any:
    """Put nulls for the cells that mark a missing value."""
    markers = pa.array(gaps, column.type)
    is_gap = pc.equal(column, markers[0]) if len(gaps) == 1 else pc.is_in(column, markers)
    return pc.if_else(is_gap, None, column) if pc.any(is_gap).as_py() else column


def _cleaned(column: Any, gaps: Collection[str]) -> Any:
    return without_gaps(pc.utf8_trim_whitespace(column), gaps)


def _spelt(column: Any) -> Any:
    if column.type in TEXT_TYPES:
        return column
    return pa.array([None if c is None else str(c) for c in column.to_pylist()], pa.large_string())


def _series(column: Any) -> pd.Series:
    """Convert a column that has a type. Dates become text, as they are in a text file."""
    if pa.types.is_temporal(column.type) and not pa.types.is_duration(column.type):
        column = _spelt(column)
    column = column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
    nullable = {pa.bool_(): pd.BooleanDtype()} if column.null_count else {}
    return pa.table({"": column}).to_pandas(types_mapper=nullable.get)[""]


def _read(names: list[str], typed: Any, table: Table, options: ReadOptions) -> Iterator[_Numbers]:
    """Yield those of some columns that are numbers, and put the others in ``typed``."""
    chunks = [c for name in names for c in getattr(typed[name], "chunks", [typed[name]])]
    cells = pa.concat_arrays(chunks) if names[1:] else pa.chunked_array(chunks)
    # Cleaning is slow, so numbers are first tried with little of it, and a few cells lead the way.
    for clean, gaps in (without_gaps, ("", *options.missing)), (_cleaned, options.gaps):
        is_promising = options.decimal != "," and as_numbers(clean(cells[:100], gaps))
        if is_promising and (plain := as_numbers(cleaned := clean(cells, gaps))):
            yield _Numbers(names, cleaned, plain)
            return
    values = _cleaned(written := cells.unique(), options.gaps)
    cells = cells if values.equals(written) else _cleaned(cells, options.gaps)
    values, marks = values.unique().drop_null(), options.decimal or ".,"
    sign = next((sign for sign in _SIGNS if values and all_match(values, _SIGNS[sign])), "")
    unsigned = partial(pc.replace_substring_regex, pattern=_SIGNS.get(sign), replacement=r"\1\2\3")
    # Beside decimal commas, a column of 1.234 must not be taken along unasked.
    is_mixed = names[1:] and table.expects_points and holds(values, "[.]") and holds(values, ",")
    bare = unsigned(values) if sign else values
    if not is_mixed and any(all_match(bare, NUMBER[mark]) for mark in marks):
        yield _Numbers(names, unsigned(cells) if sign else cells, None, sign)
    elif not holds(values, _NOT_A_WORD):
        texts, n_rows = _series(cells).array, len(table.lines)
        typed.update((name, texts[n * n_rows :][:n_rows]) for n, name in enumerate(names))
    elif names[1:]:
        for half in names[: len(names) // 2], names[len(names) // 2 :]:
            yield from _read(half, typed, table, options)
    elif all_match(values, _BOOLEAN):
        typed[names[0]] = _series(pc.equal(pc.utf8_lower(cells), "true"))
    else:
        _refuse_stray_text(names[0], cells, values, table.lines, marks)
        typed[names[0]] = _series(cells)


def _decimal_marks(numbers: list[_Numbers], table: Table, options: ReadOptions) -> Iterator[str]:
    """Choose each one's mark. 1,234 and 1.234 have two readings, and other columns decide."""
    if options.decimal or (table.expects_points and all(each.plain for each in numbers)):
        yield from (options.decimal or ".") * len(numbers)
        return
    filled = (without_gaps(each.cells, options.gaps) for each in numbers)  # NaN shows no mark
    fitting = [[m for m in ".," if all_match(cells, NUMBER[m])] or ["."] for cells in filled]
    shown = {marks[0] for marks in fitting if len(marks) == 1}
    for (names, cells, *_), marks in zip(numbers, fitting, strict=True):
        at = pc.index(pc.match_substring_regex(cells, "[.,]"), True).as_py() if marks[1:] else -1
        is_fraction = at >= 0 and table.expects_points and "." in cells[at].as_py()
        if at >= 0 and ("," in shown if is_fraction else len(shown) != 1):
            (column, row), cell = divmod(at, len(table.lines)), cells[at : at + 1]
            raise ValueError(
                f"{cell[0].as_py()!r} in column {names[column]!r}, line {table.lines[row]}, could "
                f"be {respelt(cell, '.')[0]} or {respelt(cell, ',')[0]}. Set decimal to '.' or ','."
            )
        yield marks[0] if at < 0 or is_fraction else next(iter(shown))


def _number_columns(found: _Numbers, mark: str, options: ReadOptions) -> Iterator[Any]:
    """Yield each column by name: floats, or integers if it has no gap and no decimal mark."""
    names, cells, plain, sign = found
    if plain is None or mark == ",":
        cells = respelt(cells, mark)
        plain = cells.cast(pa.float64())
    columns = np.require(plain, requirements="W").reshape(len(names), -1)
    if (is_marker := np.isin(columns, _marker_values(options, mark))).any():
        columns = np.where(is_marker, np.nan, columns)
    for at, column in enumerate(columns / 100 if sign == "%" else columns):
        may_be_whole = sign != "%" and column.dtype.kind == "f" and column[0].is_integer()
        if may_be_whole and (column == column.round()).all():
            # A neighbour or a plus sign can have made floats of integers.
            own = pc.ascii_ltrim(cells.slice(at * len(column), len(column)), "+")
            column = np.array(as_numbers(own))
        yield names[at], column


def _marker_values(options: ReadOptions, mark: str) -> list[float]:
    """The numbers among the markers of a gap, so that -999 also matches -999.0."""
    markers = filter(is_number, options.missing)
    marks = {text: mark if re.match(NUMBER[mark], text) else ".,".strip(mark) for text in markers}
    return [float(respelt(pa.array([text]), marks[text])[0].as_py()) for text in marks]


def _refuse_stray_text(name: str, column: Any, values: Any, lines: Ints, marks: str) -> None:
    """Stop at numbers with a few words among them, unless they look like categories or codes."""
    matches = [pc.match_substring_regex(values, NUMBER[mark]) for mark in marks]
    numeric = max(matches, key=lambda match: match.true_count)
    numbers, words = values.filter(numeric), values.filter(pc.invert(numeric))
    is_word = pc.is_in(column, words)
    n_words, n_cells = pc.sum(is_word).as_py(), len(column) - column.null_count
    is_measured = len(numbers) > MOST_NUMERIC_CODES or holds(numbers, f"[{marks}]")
    if is_measured:
        is_stray = len(words) <= min(5, len(numbers)) or n_words <= 0.1 * n_cells
    else:
        is_stray = n_words <= max(1, 0.02 * n_cells) and 2 * n_words < n_cells
    is_quantity = (is_measured or len(words) > MOST_NUMERIC_CODES) and all_match(words, _QUANTITY)
    if is_stray or is_quantity or all(is_number(word.as_py()) for word in words):
        row = pc.index(is_word, True).as_py()
        cell = column[row].as_py()
        remedy = "Make it a plain number, list it in the missing option if it marks a missing value"
        if is_number(cell):
            remedy = "Write every number with the mark that the decimal option names"
        raise ValueError(
            f"column {name!r} holds numbers, but line {lines[row]} has {cell[:60]!r}. {remedy}, "
            "or list the column in the text option to read it as categories. If the line is a "
            "summary below the table, set footer to pass over it."
        )
