"""Finding the columns that a user means, forgiving letter case and stray spaces."""

import re

from deapx.checks import check_choice
from deapx.data.cells import fold


def match_name(columns: list[str], wanted: str) -> str | None:
    """Return the column of this name, or None. An exact match wins."""
    if wanted in columns:
        return wanted
    found = [name for name in columns if fold(name) == fold(wanted)]
    if len(found) > 1:
        raise ValueError(f"{wanted!r} could be any of the columns {found}. Spell it exactly.")
    return found[0] if found else None


def choose_column(columns: list[str], wanted: str, flag: str) -> str:
    """Return the column of this name, or failing that, the one at this 0-based position."""
    name = match_name(columns, wanted)
    if name is None and re.fullmatch(r"-?[0-9]+", wanted):
        if not -len(columns) <= int(wanted) < len(columns):
            raise ValueError(f"{flag} is {wanted}, but columns run from 0 to {len(columns) - 1}.")
        return columns[int(wanted)]
    check_choice(flag, name or wanted, columns)
    return name or wanted
