"""What all figures share: colours, axes, literal text and saving. Global styles are left alone."""

import io
import os
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deapx.writing import write_whole

#: Okabe and Ito's colour-blind-safe set.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
GREY = "#666666"


def series_style(number: int) -> dict[str, Any]:
    """Return the colour and the marker of a series. No two of the first 56 share both."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def get_axes(ax: Axes | None, size: tuple[float, float] = (6.0, 4.0)) -> Axes:
    """Return ``ax``, or new pyplot axes of this size in inches, without the top and right lines."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object) -> str:
    """Return a label that matplotlib shows as it is: not as mathematics, nor hidden for its _."""
    label = str(text).replace("$", r"\$")
    return f"\u200b{label}" if label.startswith("_") else label


def save_figure(figure: Figure | Axes, path: str | os.PathLike[str]) -> None:
    """Save a figure for print, as PNG (200 dpi), SVG or PDF (with TrueType fonts) by its suffix.

    The same figure gives the same bytes. A failure leaves any old file whole.
    """
    whole = figure.get_figure(root=True)
    assert whole is not None
    file, image = Path(path), io.BytesIO()
    if not file.suffix:
        file = file.with_name(f"{file.name.rstrip('.')}.{mpl.rcParams['savefig.format']}")
    kind = file.suffix[1:].lower()
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "deapx"}):
        whole.savefig(image, format=kind, dpi=200, bbox_inches="tight", metadata=undated.get(kind))
    write_whole(file, image.getvalue())
