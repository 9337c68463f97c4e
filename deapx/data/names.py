"""Finding the column that a user means, forgiving letter case and stray spaces."""

import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral

from deapx.wording import listing, suggest


def loose(name: str) -> str:
    """Return a name without regard to letter case, stray spaces or how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def match_name(columns: Sequence[str], wanted: str) -> str | None:
    """Return the column of this name, or None. An exact match wins."""
    return wanted if wanted in columns else match_names(columns, [wanted])[0]


def match_names(columns: Sequence[str], wanted: Iterable[str]) -> list[str | None]:
    """Return `match_name` of each name, in one pass over the columns."""
    alike: dict[str, list[str]] = {}
    for name in columns:
        alike.setdefault(loose(name), []).append(name)
    matches: list[str | None] = []
    for name in wanted:
        found = alike.get(loose(name), [])
        if len(found) > 1 and name not in found:
            raise ValueError(f"{name!r} could be any of the columns {found}. Spell it exactly.")
        matches.append(name if name in found else next(iter(found), None))
    return matches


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
