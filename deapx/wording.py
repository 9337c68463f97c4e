"""Pieces of the sentences that users read, and their own names as LaTeX."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # At the start of a table's row, these would be options of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)

_MATH_SIGNS = {
    character.translate(_LATEX): sign
    for character, sign in zip(
        "&%#_<>|`\\~^",
        [r"\&", r"\%", r"\#", r"\_", r"\lt", r"\gt", "|", "`", r"\backslash", r"\sim", r"\hat{}"],
        strict=True,
    )
}


def counted(number: int, noun: str) -> str:
    """Return such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def four_digits(value: float) -> str:
    """Return a measure in any units, such as "0.01250", "7.330" or "16,868"."""
    return format(value, ",.0f" if 999.5 <= abs(value) < 1e9 else "#.4g")


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join the first few items with commas, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggest(value: Any, choices: Iterable[Any]) -> str:
    """Return a sentence, with a space before it, that names the nearest choice; or nothing."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    # Matching takes quadratic time, so a long value is cut short.
    nearest = difflib.get_close_matches(str(value)[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def latex_text(text: str) -> str:
    """Return LaTeX, for text mode, that prints ``text`` as it is."""
    return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))


def for_mathjax(formula: str) -> str:
    """Move `latex_text`'s escapes out of a formula's text, where MathJax shows them as typed."""
    escapes = "|".join(map(re.escape, _MATH_SIGNS))
    return re.sub(escapes, lambda found: rf"}}{{{_MATH_SIGNS[found[0]]}}}\text{{", formula)
