"""Tables as CSV, Markdown and LaTeX, in which names stay text."""

import os
import re
from collections.abc import Callable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deapx.checks import check_choice, check_count
from deapx.wording import latex_text
from deapx.writing import check_file_path, write_whole

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?%?")
# A sign starts a formula only if a name, a number, a text or a bracket follows: "+/-" is none.
_FORMULA = re.compile(r"""[\t\r]|\s*[=+@-].*[\w"'({]""", re.DOTALL)
_QUOTED = re.compile(r'[",\r\n]')
_PLAIN = r'^[\pL\pN][^",\r\n]*$'
# An underscore between letters or digits is not emphasis, so column names stay readable.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def export_table(table: pd.DataFrame, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a table in UTF-8, as `to_csv`, `to_markdown` or `to_latex` gives it.

    Parameters
    ----------
    table : DataFrame
        Its index is written too, unless it is unnamed row numbers.
    path : path-like
        The suffix picks the format: ``.csv``, ``.md`` or ``.tex``.
    force : bool
        Replace any file. By default only a table with the same headings is replaced.
    """
    write_whole(path, table_file(table, Path(path), force=force))


def table_file(table: pd.DataFrame, path: Path, *, force: bool) -> bytes:
    """Return what `export_table` would write to ``path``, or refuse to replace what is there."""
    writers: dict[str, Callable[[pd.DataFrame], str]]
    writers = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}
    suffix = path.suffix.lower()
    check_choice("The suffix of path", suffix, writers)
    content = writers[suffix](table).encode()
    # LaTeX has its headings on the third line. Text after a table makes it someone's document.
    headings = re.escape(content.splitlines()[2 if suffix == ".tex" else 0])
    shapes = {
        ".csv": rb"%b\r\n(?s:.*)",
        ".md": rb"%b\n(\|.*\n)*",
        ".tex": rb"\\begin{tabular}.*\n.*\n%b\n.*\n(.*\\\\\n)*.*\n\\end{tabular}\n",
    }
    if not force:
        check_replaceable(path, shapes[suffix] % headings, "an earlier export of this table")
    return content


def check_replaceable(path: Path, pattern: bytes, kind: str) -> None:
    """Refuse a path that holds anything but an empty file, or one that matches ``pattern``."""
    check_file_path(path)
    if path.exists() and path.stat().st_size and not re.fullmatch(pattern, path.read_bytes()):
        raise ValueError(
            f"{path} exists, and is not {kind}. Write elsewhere, or replace it with force=True "
            "(--force)."
        )


def to_csv(table: pd.DataFrame, *, newline: str = "\r\n") -> str:
    """Return a table as CSV, with numbers in full.

    Text that a spreadsheet would run as a formula gets an apostrophe before it.
    """
    header, columns = _columns(table)
    lines = [",".join(map(_csv_cell, header))]
    if columns:
        comma = pa.scalar(",", pa.large_string())
        lines += pc.binary_join_element_wise(*map(_csv_column, columns), comma).to_pylist()
    # A blank line would be skipped, so a lone empty cell is quoted.
    return newline.join([line or '""' for line in lines]) + newline


def to_markdown(table: pd.DataFrame, *, digits: int = 4) -> str:
    """Return a table in GitHub's Markdown, with ``digits`` decimal places."""
    header, rows, numeric = _typeset(table, digits, markdown_text)
    rule = ["---:" if right else ":---" for right in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def markdown_text(text: str) -> str:
    """Return Markdown, on one line, that shows ``text`` as it is."""
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def to_latex(table: pd.DataFrame, *, digits: int = 4) -> str:
    """Return a LaTeX ``tabular`` for the booktabs package, with ``digits`` decimal places."""
    header, rows, numeric = _typeset(table, digits, latex_text, _latex_number)
    head, *body = (" & ".join(row) + r" \\" for row in [header, *rows])
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    lines = [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _columns(table: pd.DataFrame) -> tuple[list[str], list[pd.Series]]:
    """Return the headings and the columns, starting with the index if it says anything."""
    if table.index.names != [None] or not pd.api.types.is_integer_dtype(table.index):
        names = ["" if name is None else name for name in table.index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name in table.columns
    ]
    return header, [column for _, column in table.items()]


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _cells(column: pd.Series) -> list[Any]:
    return list(column.astype(object).where(column.notna(), ""))


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _csv_column(column: pd.Series) -> Any:
    """Return each cell as `_csv_cell` does. Arrow is quicker, and takes those that it can."""
    if column.dtype == np.float64:
        sizes = np.abs(column.to_numpy())
        # Outside this range, and for whole numbers, Arrow's notation is not Python's.
        is_plain = (sizes >= 1e-4) & (sizes < 1e9) & (sizes != np.floor(sizes))
        texts = pa.array(column.to_numpy()).cast(pa.large_string())
    elif pd.api.types.infer_dtype(column) == "string":
        texts = pa.array(column.to_numpy(object), pa.large_string(), from_pandas=True)
        is_plain = np.asarray(pc.match_substring_regex(texts, _PLAIN).fill_null(False))
    else:
        texts, is_plain = pa.nulls(len(column), pa.large_string()), np.zeros(len(column), bool)
    others = pa.array(map(_csv_cell, _cells(column[~is_plain])), pa.large_string())
    return pc.replace_with_mask(texts, pa.array(~is_plain), others)


def _csv_cell(cell: Any) -> str:
    text = str(cell)
    if isinstance(cell, float | int):
        return text
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def _typeset(
    table: pd.DataFrame,
    digits: int,
    escape: Callable[[str], str],
    set_number: Callable[[str], str] = str,
) -> tuple[list[str], list[list[str]], list[bool]]:
    """Return the headings, the rows, and whether each column holds numbers."""
    digits = check_count("digits", digits, 1, 17)
    header, columns = _columns(table)

    def set_text(cell: Any) -> str:
        return escape(_one_line(str(cell)))

    texts, numeric = [], []
    for column in columns:
        cells = _cells(column)
        numbers = [cell for cell in cells if _is_number(cell)]
        # A whole-numbered factor is stored as floats when some models lack it.
        whole = all(float(number).is_integer() for number in numbers)
        places = 0 if whole else digits
        texts.append(
            [set_number(_number(c, places)) if _is_number(c) else set_text(c) for c in cells]
        )
        numeric.append(len(numbers) == column.count() > 0)
    return list(map(set_text, header)), list(map(list, zip(*texts, strict=True))), numeric


def _number(value: Any, places: int) -> str:
    if isinstance(value, Integral):
        return str(value)
    # A small p-value or learning rate must not read as zero.
    return f"{value:.1e}" if 0 < abs(value) < 10.0**-places else f"{value:.{places}f}"


def _latex_number(number: str) -> str:
    maths = re.sub(r"e-0*(\d+)", r" \\times 10^{-\1}", number).replace("inf", r"\infty")
    return number if number.replace(".", "").isdigit() else f"${maths}$"
