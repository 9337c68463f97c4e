"""A file's cells as columns of text, and its table before the columns get their types."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deapx.arrays import Ints, Mask
from deapx.data.reading.numbers import is_number

TEXT_TYPES = (pa.large_string(), pa.string())


class Row(NamedTuple):
    """The stripped cells of a row, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def extent(self) -> int:
        """How many cells there are, without empty ones at the end."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))

    def __str__(self) -> str:
        return f"line {self.line} ({', '.join(self.filled)[:60]})"

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "%", "//"))


@dataclass(frozen=True)
class Cells:
    """Rows of the usual width as Arrow columns of text, with their lines; and the ``odd`` rows."""

    columns: list[Any]
    lines: Ints
    odd: Sequence[Row] = ()
    starts_quoted: bool = False  # as R's row names do
    may_double_separators: bool = False  # as tabs that line cells up do

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, Sequence[str | None]]], width: int) -> Self:
        """Gather numbered rows into columns, holding few as Python objects at a time."""
        rows, lines, batches = iter(rows), list[int](), []
        while batch := list(islice(rows, max(100, 100_000 // width))):
            lines += [line for line, _ in batch]
            columns = zip(*(cells for _, cells in batch), strict=True)
            batches.append([pa.array(column, pa.large_string()) for column in columns])
        joined = [pa.chunked_array([b[at] for b in batches], "large_string") for at in range(width)]
        return cls(joined, np.array(lines, dtype=np.int64))

    def rows(self, part: slice) -> list[Row]:
        """Return some of the usual rows, with the odd ones among and beside them."""
        start, stop, _ = part.indices(len(self.lines))
        columns = (column[start:stop].to_pylist() for column in self.columns)
        pairs = zip(self.lines[part].tolist(), zip(*columns, strict=True), strict=True)
        low = self.lines[start - 1] if start else 0
        high = self.lines[stop] if stop < len(self.lines) else np.inf
        odd = [row for row in self.odd if low < row.line < high]
        return sorted([Row(line, [(c or "").strip() for c in row]) for line, row in pairs] + odd)

    @cached_property
    def blank(self) -> Mask:
        """Mark the usual rows whose cells are all empty."""
        blank = np.ones(len(self.lines), dtype=bool)
        for column in reversed(self.columns):
            if not (blank := blank & is_empty(column)).any():
                break
        return blank

    def where(self, keep: Mask) -> Self:
        """Return only these of the usual rows."""
        at = np.flatnonzero(keep)
        is_run = len(at) and at[-1] - at[0] < len(at)  # which needs no copy
        columns = [c.slice(at[0], len(at)) if is_run else c.take(at) for c in self.columns]
        return replace(self, columns=columns, lines=self.lines[at])


@dataclass(frozen=True)
class Table:
    """A file's named Arrow columns. Those of text have yet to be given a type."""

    names: list[str]
    columns: list[Any]
    lines: Ints
    declared_text: frozenset[str] = frozenset()
    targets: tuple[str, ...] = ()  # declared as outputs
    unused: tuple[str, ...] = ()  # neither feature nor target, such as row names
    has_header: bool = True
    #: Whether ``1.234`` is a fraction where nothing shows the decimal mark.
    expects_points: bool = True
    nominal: frozenset[str] = frozenset()  # the columns whose values the file lists
    is_sparse: bool = False  # whether a column that the file never mentions is 0


def is_empty(column: Any) -> Mask:
    """Mark the cells that hold nothing but spaces."""
    return np.asarray(pc.or_(pc.equal(column, ""), pc.ascii_is_space(column)).fill_null(True))


def numbered_apart(names: Sequence[str]) -> list[str]:
    """Return names with repeats numbered as pandas does: ``note``, ``note.1``."""
    taken, uses, result = set(names), Counter[str](), []
    for name in names:
        while uses[name] and f"{name}.{uses[name]}" in taken:
            uses[name] += 1
        result.append(f"{name}.{uses[name]}" if uses[name] else name)
        uses[name] += 1
    return result
