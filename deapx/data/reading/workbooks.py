"""Read a sheet of an xlsx, xls or ods file, by the same rules as a text file."""

import io
import re
from math import inf
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring, iterparse
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from deapx.data.names import loose
from deapx.data.reading.archives import UNPACKING_ERRORS
from deapx.data.reading.cells import Cells, Table
from deapx.data.reading.layout import find_table
from deapx.data.reading.options import ReadOptions

_FILLED = rb'c [^>]*?\br="([A-Z]+)(\d+)"[^>]*+(?<!/)><(?!/)'
_FORMULA = rb'c r="[A-Z]+(\d+)"([^>]*+)><f\b[^<]*+(?:</f>)?(?:<v>([^<]*))?'


def read_workbook(data: bytes, options: ReadOptions, *, keep_blanks: bool) -> Table:
    """Read the sheet that ``options`` names, or else the one that holds a table."""
    try:
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        parts = archive.namelist() if archive else []
        formulas: dict[str, list[int]] = {}
        spans = _survey_ods(archive, formulas) if archive and "content.xml" in parts else None
        book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)), []
        for name in _candidates(book, options.sheet):
            if archive and "xl/workbook.xml" in parts:
                formulas[name] = _survey_xlsx(archive, name)
            sheets.append(book.get_sheet_by_name(name, load_merged_cells=spans is None))
    except (CalamineError, ParseError, LookupError, *UNPACKING_ERRORS) as error:
        raise ValueError(f"it is not a readable workbook ({error}). Save it again.") from None
    if len(tables := [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]) > 1:
        raise ValueError(f"several sheets hold tables. Set sheet to one of {book.sheet_names}.")
    sheet = max(tables or sheets, key=lambda sheet: sheet.height)
    n_filled = sum(row.count("") < len(row) for row in sheet.iter_rows())
    _check_span(sheet.height * sheet.width, n_filled * sheet.width)
    (top, left), skip, mark = sheet.start or (0, 0), options.skip or 0, options.decimal or "."
    rows = {n: [_text(cell, mark) for cell in row] for n, row in enumerate(sheet.to_python(), top)}
    for (y, x), (last, _) in sheet.merged_cell_ranges if spans is None else spans[sheet.name]:
        for n in range(y, min(last + 1, top + sheet.height)):
            if y >= top and 0 <= x - left < sheet.width and any(rows[n]):  # else one tall row
                rows[n][x - left] = rows[y][x - left]
    end = top + sheet.height - options.footer if options.footer else inf
    cells = Cells.from_rows(((n + 1, rows[n]) for n in rows if skip <= n < end), sheet.width or 1)
    unsaved = [line for line in formulas.get(sheet.name, []) if skip < line <= end]
    # Formulas on one line alone may be totals, which are left out anyway.
    table = None if len(set(unsaved)) > 1 else find_table(cells, options, keep_blanks=keep_blanks)
    if table is None or (unsaved and unsaved[0] in table.lines):
        raise ValueError(
            f"line {unsaved[0]} has a formula with no saved value. Open the workbook in a "
            "spreadsheet program, recalculate it and save it, or write values for the formulas."
        )
    return table


def _candidates(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    names, visible = book.sheet_names, SheetVisibleEnum.Visible
    if wanted is None:
        return [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible] or names
    found = [name for name in names if loose(name) == loose(str(wanted))]
    if not (found := found or [name for n, name in enumerate(names) if str(n) == str(wanted)]):
        raise ValueError(f"it has no sheet {wanted!r}. Set sheet to one of {names}.")
    return found[:1]


def _text(cell: object, mark: str) -> str:
    is_float = isinstance(cell, float)
    return repr(cell).removesuffix(".0").replace(".", mark) if is_float else str(cell).strip()


def _check_span(span: int, used: int) -> None:
    """Refuse a vast or nearly empty sheet: calamine sets memory aside for every cell of it."""
    if span > (limit := min(50_000_000, max(1_000_000, 10 * used))):
        raise ValueError(
            f"a sheet spans more than the limit of {limit:,} cells. Delete any stray cell far "
            "from the table, or save the table as CSV."
        )


def _survey_xlsx(archive: ZipFile, name: str) -> list[int]:
    """Check a sheet's span. Return the lines of formulas with no value, which calamine hides."""
    book, links = archive.read("xl/workbook.xml"), archive.read("xl/_rels/workbook.xml.rels")
    entry = [e for e in fromstring(book).iterfind(".//{*}sheet") if e.get("name") == name][:1]
    ids = [value for key, value in entry[0].items() if key.endswith("}id")]
    part = {link.get("Id"): link.attrib["Target"] for link in fromstring(links)}[ids[0]]
    xml = archive.read(part[1:] if part.startswith("/") else f"xl/{part}")
    if cells := re.findall(_FILLED, xml):
        xs = [sum((c - 64) * 26**n for n, c in enumerate(x[::-1])) for x in {x for x, _ in cells}]
        ys = [int(y) for y in {y for _, y in cells}]
        _check_span((max(xs) - min(xs) + 1) * (max(ys) - min(ys) + 1), len(xs) * len(ys))
    found = re.findall(_FORMULA, xml) if b"<f" in xml else []
    # XlsxWriter saves 0 for every formula, and asks for them to be calculated on opening.
    zeros = b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, _, value in found)
    return [int(y) for y, kind, value in found if zeros or not (value or b'"str"' in kind)]


def _survey_ods(archive: ZipFile, formulas: dict[str, list[int]]) -> dict[str, list[Any]]:
    """Do likewise for every sheet, and return its merged cells, which calamine does not read."""
    sheets, merged, unsaved, x, y, width, used = {}, [], [], 0, 0, 0, 0
    for _, element in iterparse(archive.open("content.xml")):
        tag, has = element.tag.split("}")[-1], {k.split("}")[-1]: v for k, v in element.items()}
        if tag.endswith("table-cell"):
            if "number-rows-spanned" in has:
                merged.append(((y, x), (y + int(has["number-rows-spanned"]) - 1, x)))
            x += int(has.get("number-columns-repeated", 1))
            if "value-type" in has:
                _check_span((y + 1) * (width := max(width, x)), used := used + x)
            elif "formula" in has and not len(element):
                unsaved.append(y + 1)
        elif tag == "table-row":
            x, y = 0, y + int(has.get("number-rows-repeated", 1))
        elif tag == "table":
            sheets[has["name"]], formulas[has["name"]] = merged, unsaved
            merged, unsaved, y, width = [], [], 0, 0
        element.clear()
    return sheets
