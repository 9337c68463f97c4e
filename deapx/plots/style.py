"""What all figures share: colours, axes, literal text and saving. Global styles are left alone."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from deapx.checks import check_choice
from deapx.writing import write_whole

#: Okabe and Ito's colour-blind-safe set.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
GREY = "#666666"
_DASHES = ("-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))

#: From a method's label to its ``color``, ``marker`` and ``linestyle``.
Styles = Mapping[Any, Mapping[str, Any]]


def series_style(number: int) -> dict[str, Any]:
    """Return the colour and the marker of a series. No two of the first 56 share both."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def method_styles(labels: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Return each label's ``color``, ``marker`` and ``linestyle``, by its place in ``labels``.

    Make them once for all methods, and pass them as ``styles`` to figures of any subset.
    """
    return {
        label: series_style(number) | {"linestyle": _DASHES[number % len(_DASHES)]}
        for number, label in enumerate(labels)
    }


def styles_for(labels: Iterable[Any], styles: Styles | None) -> dict[Any, dict[str, Any]]:
    """Return the labels' own styles, with what ``styles`` says laid over them."""
    own = method_styles(labels)
    if styles is None:
        return own
    for label in own:
        check_choice("With these styles, a label", label, styles)
    return {label: {**style, **styles[label]} for label, style in own.items()}


def set_scale(ax: Axes, axis: Literal["x", "y"], values: ArrayLike, log: bool | None) -> None:
    """Make an axis logarithmic if asked to, or by default if its values span a factor of 100.

    Zeros and negative values stay in view, on a linear stretch around zero.
    """
    numbers = np.asarray(values, dtype=float)
    numbers = numbers[np.isfinite(numbers)]
    sizes = abs(numbers[numbers != 0])
    if not len(sizes) or log is False:
        return
    # Counts and shares that start from zero span a factor of 100 too, and are better left linear.
    span = 100 if numbers.min() > 0 else 10_000
    if log is None and (numbers.min() < 0 or sizes.max() < span * sizes.min()):
        return
    scale = ax.set_xscale if axis == "x" else ax.set_yscale
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    if numbers.min() > 0:
        scale("log")
        ticks.get_major_locator().set_params(numticks=5 if axis == "x" else 7)  # type: ignore[call-arg]
    else:
        top = np.ceil(np.log10(sizes.max()))
        bottom = max(np.floor(np.log10(sizes.min())), top - 250)
        stride = max(np.ceil((top - bottom) / 4), 1)
        scale("symlog", linthresh=10**bottom, linscale=0.8 * stride)
        powers = 10 ** np.arange(bottom, np.log10(sizes.max()) + 1e-9, stride)
        ticks.set_ticks([*(-powers[powers <= -numbers.min()]), 0, *powers])
        ax.autoscale_view()
        if numbers.min() == 0:
            (ax.set_xlim if axis == "x" else ax.set_ylim)(-0.25 * 10**bottom, None)
    if sizes.max() >= 100 * sizes.min():
        ticks.set_minor_locator(NullLocator())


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
    file = Path(path)
    if not file.suffix:
        file = file.with_name(f"{file.name.rstrip('.')}.{mpl.rcParams['savefig.format']}")
    write_whole(file, figure_bytes(whole, file.suffix[1:].lower(), bbox_inches="tight"))


def figure_bytes(figure: Figure, kind: str, *, dpi: float = 200, **options: Any) -> bytes:
    """Return a figure's file, without a date and with its fonts embedded."""
    image = io.BytesIO()
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "deapx"}):
        figure.savefig(image, format=kind, dpi=dpi, metadata=undated.get(kind), **options)
    return image.getvalue()
