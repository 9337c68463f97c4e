"""Setting a table of problems by methods in LaTeX, in parts that each fit a page.

Type is never below 7 points. Lengths are in points, and are estimates for 8-point Computer Modern,
which is wider than Times.
"""

import itertools
import math
import re
import unicodedata
from typing import NamedTuple

from deapx.wording import latex_text

_GAP = 6  # between columns
_ONE_COLUMN = 225  # a wider table spans both columns of a page
_HEIGHT = 450  # leaves room for a caption on a page 550 points high
#: For each size of type, the distance between lines and the width of letters beside 8 points.
_TYPES = {8: (9.5, 1.0), 7: (8.0, 0.94)}
#: The widths at which to wrap the names of problems and of methods, the roomiest first.
_WRAPS = ((150, 70), (150, 40), (90, 40), (75, 40), (60, 40))
_WIDTHS = (
    dict.fromkeys(" .,:;!'il[]|", 2.8)
    | dict.fromkeys("()-fjrst", 3.4)
    | dict.fromkeys("0123456789/_acegoz", 4.3)
    | dict.fromkeys("bdhknpquvxy", 4.8)
    | dict.fromkeys("MW", 8.8)
)
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
# pdfLaTeX cannot read these letters, and names such as (mu + lambda) are often spelt with them.
_SYMBOLS = {
    chr(code): rf"$\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1) if name != "-"
} | {
    **{
        unicodedata.lookup(f"GREEK CAPITAL LETTER {name.replace('Lambda', 'Lamda')}"): rf"$\{name}$"
        for name in "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split()  # noqa: SIM905
    },
    "\N{ALMOST EQUAL TO}": r"$\approx$",
    "\N{MINUS SIGN}": "$-$",
    "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\N{EN DASH}": "--",
}


class Entry(NamedTuple):
    """The texts of one cell. Any but the first may be empty."""

    average: str
    spread: str
    mark: str
    runs: str
    is_best: bool


class _Layout(NamedTuple):
    size: int
    is_stacked: bool  # whether spreads go under averages
    name_width: float
    heading_width: float


class _Box(NamedTuple):
    latex: str
    width: float
    lines: int


def latex_name(text: str) -> str:
    """Return `latex_text`, with Greek letters and signs that pdfLaTeX can set."""
    return "".join(_SYMBOLS.get(character, character) for character in latex_text(text))


def latex_tables(
    methods: list[str],
    rows: dict[str, list[Entry]],
    footer: list[str],
    caption: str,
    width: float,
    label: str | None,
) -> str:
    """Return floats that hold the table, in the roomiest layout that takes the fewest."""
    if label is not None and not re.fullmatch(r"[\w:.-]+", label):
        raise ValueError(f"label may hold only letters, digits and _ : . -, but it is {label!r}.")
    options = itertools.product(_TYPES, (False, True), _WRAPS)
    layouts = [_Layout(size, is_stacked, *wraps) for size, is_stacked, wraps in options]
    size, parts = min(
        ((layout.size, _parts(methods, rows, footer, width, layout)) for layout in layouts),
        key=lambda option: (any(used > width for _, used in option[1]), len(option[1])),
    )
    floats = []
    for number, (tabular, used) in enumerate(parts, start=1):
        kind = "table*" if used > _ONE_COLUMN else "table"
        part = f" Part {number} of {len(parts)}." if len(parts) > 1 else ""
        text = caption if number == 1 else f"{caption.partition('. ')[0]}, continued."
        anchor = rf"\label{{{label}}}" if label and number == 1 else ""
        lines = [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{text}{part}}}{anchor}",
            rf"\smallskip\centering\fontsize{{{size}}}{{{_TYPES[size][0]}}}\selectfont"
            rf"\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}",
            *tabular,
            rf"\end{{{kind}}}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(floats)


def _parts(
    methods: list[str],
    rows: dict[str, list[Entry]],
    footer: list[str],
    width: float,
    layout: _Layout,
) -> list[tuple[list[str], float]]:
    """Return the lines and the width of each tabular."""
    leading, scale = _TYPES[layout.size]
    body = [
        [_name(name, layout.name_width, "t", "l"), *(_cell(entry, layout) for entry in row)]
        for name, row in rows.items()
    ]
    last = [[_name(text, math.inf, "t", "l") for text in ["Win/tie/loss", *footer]]] * bool(footer)
    widths = [max(box.width for box in column) for column in zip(*body, *last, strict=True)]
    head = [
        _name(name, max(room, layout.heading_width), "b", "c")
        for name, room in zip(["Problem", *methods], widths, strict=True)
    ]
    widths = [scale * max(room, box.width) + _GAP for room, box in zip(widths, head, strict=True)]
    heights = [max(box.lines for box in row) for row in body]
    spacer = r" \addlinespace[2pt]" if max(heights) > 1 else ""
    sizes = [leading * lines + 2 * bool(spacer) for lines in heights]
    parts = []
    for group in _divide(widths[1:], width - widths[0] + _GAP):
        columns = [0, *(position + 1 for position in group)]
        head_line, *lines = (
            " & ".join(row[column].latex for column in columns) + r" \\"
            for row in [head, *body, *last]
        )
        for page in _divide(
            sizes, _HEIGHT - leading * max(head[column].lines for column in columns)
        ):
            tabular = [
                rf"\begin{{tabular}}{{@{{}}l{'c' * len(group)}@{{}}}}",
                *[r"\toprule", head_line, r"\midrule"],
                *(lines[row] + spacer * (row != page[-1]) for row in page),
                *([r"\midrule", lines[-1]] if footer and page.stop == len(body) else []),
                *[r"\bottomrule", r"\end{tabular}"],
            ]
            parts.append((tabular, sum(widths[column] for column in columns) - _GAP))
    return parts


def _divide(sizes: list[float], room: float) -> list[range]:
    """Cut positions into the fewest runs whose sizes fit, and make those as even as may be."""

    def starts(limit: float) -> list[int]:
        found, used = [], math.inf
        for position, size in enumerate(sizes):
            if (used := used + size) > limit:
                found.append(position)
                used = size
        return found

    fewest = len(starts(room))
    cuts = next(c for step in range(10, 21) if len(c := starts(room * step / 20)) == fewest)
    return list(map(range, cuts, [*cuts[1:], len(sizes)]))


def _cell(entry: Entry, layout: _Layout) -> _Box:
    average = latex_name(re.sub("^-", "\N{MINUS SIGN}", entry.average))
    width = _width(entry.average) + 3.3 * entry.average.startswith("-")
    if entry.is_best:
        average, width = rf"{{\boldmath\textbf{{{average}}}}}", 1.16 * width
    spread, runs = (_Box(latex_name(t), _width(t), 1) for t in (entry.spread, entry.runs))
    mark = _Box(entry.mark and f"$^{{{latex_name(entry.mark).strip('$')}}}$", 4.6, 1)
    first = _Box(average, width, 1)
    stacked = [[first, mark], [spread], [runs]]
    lines = stacked if layout.is_stacked else [[first, spread, runs, mark]]
    filled = [kept for line in lines if (kept := [box for box in line if box.latex])]
    return _stack(
        [r"\,".join(box.latex for box in line).replace(r"\,$^", "$^") for line in filled],
        max(sum(box.width + 1.5 for box in line) - 1.5 for line in filled),
        "t",
        "c",
    )


def _name(name: str, room: float, anchor: str, align: str) -> _Box:
    """Wrap a name after spaces and joining signs, and inside a word only if it is far too long."""
    lines = [""]
    for word in re.findall(r"[^ _=,/-]+[ _=,/-]?|.", " ".join(name.split())):
        for piece in [word] if _width(word) <= 1.6 * room else word:
            if lines[-1] and _width((lines[-1] + piece).rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    lines = [line.strip() for line in lines]
    return _stack(list(map(latex_name, lines)), max(map(_width, lines)), anchor, align)


def _stack(lines: list[str], width: float, anchor: str, align: str) -> _Box:
    latex = r"\\".join(lines)
    if len(lines) > 1:
        latex = rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{latex}\end{{tabular}}"
    return _Box(latex, width, len(lines))


def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, 6.9) for character in text)
