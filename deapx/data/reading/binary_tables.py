"""Read spreadsheets and Parquet files."""

import io
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from deapx.data.names import loose
from deapx.data.reading.cells import to_series
from deapx.data.reading.headers import find_layout
from deapx.data.reading.layout import SAMPLE_ROWS, Row, Table, check_distinct
from deapx.data.reading.options import ReadOptions

MAX_SHEET_CELLS = 50_000_000


def read_workbook(data: bytes, options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read a sheet of an xlsx, xls or ods file, by the same rules as a text file."""
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet)
    except CalamineError as error:
        if "limit" in str(error):
            raise _too_many_cells() from None
        raise ValueError(
            f"it is not a readable workbook ({error}). Unpack it if it is a zip archive, "
            "or save it again as xlsx or CSV."
        ) from None
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        raise _too_many_cells()
    first_line = 1 + (sheet.start[0] if sheet.start else 0)
    rows = [
        Row(line, [_cell_text(cell, options.decimal or ".") for cell in cells])
        for line, cells in enumerate(sheet.to_python(), start=first_line)
        if line > (options.skip or 0)
    ]
    layout = find_layout(rows[:SAMPLE_ROWS], options)
    return layout.build(layout.gather(rows), options, keep_blanks=keep_blanks)


def _too_many_cells() -> ValueError:
    return ValueError(
        f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells. Delete any stray cell "
        "far from the table, or save the table as CSV."
    )


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> Any:
    names = book.sheet_names
    listing = ", ".join(map(repr, names))
    if wanted is not None:
        found = [name for name in names if loose(name) == loose(str(wanted))]
        found = found or [name for n, name in enumerate(names) if str(n) == str(wanted)]
        if not found:
            raise ValueError(f"it has no sheet {wanted!r}. Set sheet to one of {listing}.")
        return book.get_sheet_by_name(found[0], load_merged_cells=False)
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible or names]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        raise ValueError(f"several sheets hold tables. Set sheet to one of {listing}.")
    return max(tables or sheets, key=lambda sheet: sheet.height)


def _cell_text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).strip()


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    """Read a Parquet file with its own types, but for dates, and without an unnamed index."""
    try:
        table = parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is a damaged Parquet file ({error}). Write it again.") from None
    names = [name.strip() for name in table.column_names]
    check_distinct(names)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns = {}
    for name, column in zip(names, table.columns, strict=True):
        if name.startswith("__index_level_"):
            continue
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.float64())
        # Dates and times are text, as they are in the other formats.
        is_date = pa.types.is_temporal(column.type) and not pa.types.is_duration(column.type)
        is_text = is_date or options.keeps_as_text(name)
        if is_text and not pa.types.is_nested(column.type):
            texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
            column = pa.array(texts, pa.large_string())
        series = to_series(column)
        if options.missing:
            is_marked = series.astype(str).str.removesuffix(".0").isin(options.missing)
            series = series.mask(is_marked)
        columns[name] = series
    if not len(table):
        raise ValueError("it has no rows.")
    return Table(pd.DataFrame(columns), unused=tuple(name for name in columns if name in index))
