"""Finding the column that a user means, forgiving letter case and stray spaces."""

import unicodedata
from collections.abc import Sequence
from numbers import Integral

from deapx.wording import listing, suggest


def loose(name: str) -> str:
    """Return a name without regard to letter case, stray spaces or how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def match_name(columns: Sequence[str], wanted: str) -> str | None:
    """Return the column of this name, or None. An exact match wins."""
    if wanted in columns:
        return wanted
    found = [name for name in columns if loose(name) == loose(wanted)]
    if len(found) > 1:
        raise ValueError(f"{wanted!r} could be any of the columns {found}. Spell it exactly.")
    return found[0] if found else None


def find_column(columns: Sequence[str], wanted: object, option: str) -> str:
    """Return the column of this name or 0-based position. Errors speak of ``option``."""
    if isinstance(wanted, str):
        if (name := match_name(columns, wanted)) is None:
            raise ValueError(
                f"{option} {wanted!r} is not a column.{suggest(wanted, columns)} "
                f"The columns are {listing(map(repr, columns), 30)}."
            )
        return name
    if not isinstance(wanted, Integral) or isinstance(wanted, bool):
        raise ValueError(f"{option} must be a column's name or 0-based position, not {wanted!r}.")
    if not -len(columns) <= int(wanted) < len(columns):
        raise ValueError(f"{option} is {wanted}, but the columns run from 0 to {len(columns) - 1}.")
    return columns[int(wanted)]
