"""The options that settle how a file is read."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self

from deapx.data.names import loose

#: The cells that always mark a missing value.
GAP_MARKERS = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "<null>")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword options of `read_table`, which describes them. None leaves it to the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # True is one row
    skip: int | None = None
    footer: int | None = None
    sheet: str | int | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] | Literal[True] = ()
    verbatim: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """Check the options as a user gave them, and put each in its one form."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise ValueError(f"There is no option {unknown[0]!r}. Choose from {', '.join(known)}.")
        options = {name: value for name, value in given.items() if value is not None}
        if isinstance(separator := options.get("separator"), str):
            options["separator"] = _SEPARATOR_NAMES.get(separator, separator)
        for name in options.keys() & {"missing", "text", "verbatim"}:
            value = options[name]
            is_list = isinstance(value, Iterable) and not isinstance(value, str)
            items = tuple(str(item).strip() for item in (value if is_list else [value]))
            options[name] = (value or ()) if name == "text" and isinstance(value, bool) else items
        return cls(**options)

    @property
    def gaps(self) -> tuple[str, ...]:
        """The cells that mark a missing value."""
        return GAP_MARKERS + self.missing

    def gaps_in(self, column: str) -> tuple[str, ...]:
        """Return the cells that mark a missing value in one column."""
        return ("", *self.missing) if loose(column) in map(loose, self.verbatim) else self.gaps

    def keeps_as_text(self, column: str) -> bool:
        """Tell whether a column is to be read as text, whatever it holds."""
        return self.text is True or loose(column) in self.listed_columns

    @cached_property
    def listed_columns(self) -> dict[str, str]:
        """The columns that ``text`` and ``verbatim`` name, by their loose spelling."""
        names = self.verbatim if self.text is True else self.text + self.verbatim
        return {loose(name): name for name in names}

    def __post_init__(self) -> None:
        mark = self.separator
        is_character = isinstance(mark, str) and len(mark) == 1 and mark.isascii()
        if mark is not None and (not is_character or mark in "\0\r\n\"'"):
            raise ValueError(
                f"separator must be one character such as ';', or 'tab' or 'space', not {mark!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.header, bool | None) and self.header not in range(1, 6):
            raise ValueError(
                f"header must be True, False or a number of rows from 1 to 5, not {self.header!r}. "
                "Use skip to pass over lines."
            )
        for name, count in {"skip": self.skip, "footer": self.footer}.items():
            if count is not None and not (type(count) is int and count >= 0):
                raise ValueError(f"{name} must be a number of lines, 0 or more, not {count!r}.")
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError):
            message = f"encoding must be a name such as 'utf-8' or 'cp1250', not {self.encoding!r}."
            raise ValueError(message) from None
