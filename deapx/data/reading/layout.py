"""Where the table lies among the rows of a text file or a sheet, and building it from them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from deapx.data.names import loose
from deapx.data.reading.cells import Cells, is_empty
from deapx.data.reading.column_types import build_frame
from deapx.data.reading.options import ReadOptions

SAMPLE_ROWS = 300
ROW_NAMES = "rownames"
_ROW_NAME_HEADINGS = (ROW_NAMES, "row.names", "unnamed: 0")


class Row(NamedTuple):
    """The stripped cells of a row, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        """Whether the row starts as a comment does."""
        return self.cells[0].startswith(("#", "%", "//"))


@dataclass(frozen=True)
class Table:
    """What a file holds, and the roles that it gives to some columns."""

    frame: pd.DataFrame
    targets: tuple[str, ...] = ()  # declared as outputs
    unused: tuple[str, ...] = ()  # neither feature nor target, such as row names
    # Columns as they were written, or their first rows in a large file.
    spellings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """Where a table's data starts, how wide it is and what heads it."""

    header: list[str] | None
    first_line: int
    width: int
    least_width: int  # without the separators that end every row

    def gather(self, rows: Iterable[Row], *, padded: bool = False) -> Cells:
        """Collect the data rows. With `padded`, a row that is too long may double separators."""
        return Cells.from_rows(self._fitted(rows, padded), self.width)

    def name(self, position: int) -> str:
        """Return a column's heading, or a name made from its position."""
        header = self.header or []
        return (header[position] if position < len(header) else "") or f"x{position}"

    def _fitted(self, rows: Iterable[Row], padded: bool) -> Iterator[tuple[int, list[str]]]:
        for row in rows:
            cells = row.cells
            if row.line < self.first_line:
                continue
            if len(cells) != self.width:
                if row.is_comment:
                    continue
                if padded and len(cells) > self.width and len(row.filled) == self.least_width:
                    cells = row.filled
                elif any(cells[self.width :]) or (len(cells) < self.least_width and any(cells)):
                    raise ValueError(
                        f"line {row.line} has {len(cells)} cells where the table has {self.width}. "
                        "Correct or delete the line, set separator if the file is split at the "
                        "wrong character, or set skip to pass over lines above the table."
                    )
                cells = (cells + [""] * self.width)[: self.width]
            yield row.line, cells

    def build(
        self, cells: Cells, options: ReadOptions, *, keep_blanks: bool, expect_points: bool = True
    ) -> Table:
        """Name and type the columns. `keep_blanks` keeps the rows whose cells are all empty."""
        cells = cells if keep_blanks else cells.without_blank_rows()
        if not len(cells.lines):
            raise ValueError(
                "it has a header but no rows. If that line is data, set header to False."
            )
        headings = ((self.header or []) + [""] * self.width)[: self.width]
        names: list[str] = []
        columns, unused = [], []
        for position, (heading, column) in enumerate(zip(headings, cells.columns, strict=True)):
            name = self.name(position)
            if not heading and is_empty(column[:1]).all() and is_empty(column).all():
                if self.header:
                    continue
                unused.append(name)
            elif self.header and not heading and _names_rows(column, position):
                name = name if ROW_NAMES in headings + names else ROW_NAMES
                unused.append(name)
            elif loose(heading) in _ROW_NAME_HEADINGS:
                unused.append(name)
            names.append(name)
            columns.append(column)
        check_distinct(names)
        frame = build_frame(
            names, Cells(columns, cells.lines), options, expect_points=expect_points
        )
        return Table(frame, unused=tuple(unused), spellings=dict(zip(names, columns, strict=True)))


def check_distinct(names: Sequence[str]) -> None:
    """Refuse a header that gives one name to two columns."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}. Give each a name of its own.")


def _names_rows(column: Any, position: int) -> bool:
    """Tell whether an unnamed column is R's row names or pandas' index."""
    cells = pd.Series(np.asarray(column))[~is_empty(column)]
    is_counted = all(str(cell).isdigit() for cell in cells.head(SAMPLE_ROWS))
    return (position == 0 or is_counted) and bool(cells.is_unique)
