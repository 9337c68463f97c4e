"""A tree as a picture."""

import textwrap
from dataclasses import dataclass
from typing import Any

from deap import gp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from deapx.checks import check_choice
from deapx.formulas.rounding import fold_rounded
from deapx.formulas.steps import Kind, Meaning, Scaling, Step
from deapx.plots.style import get_axes, literal
from deapx.trees import operations as ops

MAX_NODES = 1_000
_SIGNS: dict[Meaning, str] = {
    ops.ADD: "+",
    ops.SUB: "\u2212",
    ops.MUL: "\u00d7",
    ops.PROTECTED_DIV: "/",
    ops.DIVIDE: "/",
    ops.POWER: "^",
}
_FILLS = {"function": "#FFFFFF", "column": "#CFE6F5", "constant": "#FCEBC5"}
_FONT_SIZE = 9.0
# In inches, at that size of type.
_LETTER, _LINE, _GAP = 0.078, 0.15, 0.2
_WIDEST_UPRIGHT, _LONGEST_SIDE = 9.0, 40.0


@dataclass(eq=False)
class _Box:
    """A node, placed across the tree and down from its root."""

    lines: list[str]
    kind: str
    children: list["_Box"]
    span: float = 0.0
    start: float = 0.0
    across: float = 0.0
    depth: int = 0

    def size(self) -> tuple[float, float]:
        return _LETTER * max(map(len, self.lines)) + _GAP, _LINE * len(self.lines) + _GAP / 2


def plot_tree(
    tree: Any,
    pset: gp.PrimitiveSetTyped | None = None,
    *,
    scaling: Scaling = None,
    digits: int | None = 3,
    label: object = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree of up to 1,000 nodes: from the top down, or from the left if it is wide.

    Operands are in order from the left, or from the top.

    Parameters
    ----------
    tree
        A primitive tree; or a fitted GP classifier or regressor, whose simplified formula is drawn.
    pset, scaling, digits
        As for `formula_text`. A model brings its own ``pset`` and ``scaling``.
    label
        The class whose tree to draw, for a model of more than two classes.
    ax
        Axes to fit the tree into. By default the figure is as large as the tree needs.
    """
    if hasattr(tree, "formula_trees"):
        model, trees = tree, tree.formula_trees()
        labels = model.model_.link.labels
        if len(trees) > 1 or label is not None:
            check_choice("label", label, labels)
        tree = trees[labels.index(label) if len(trees) > 1 else 0]
        pset, scaling, digits = (
            model.pset_,
            model.encoder_.scaling,
            model.model_.shown_digits(digits),
        )
    if len(tree) > MAX_NODES:
        raise ValueError(
            f"The tree has {len(tree):,} nodes, and a picture holds at most {MAX_NODES:,}. "
            "Draw a subtree, or use formula_text."
        )
    boxes: list[_Box] = []

    def make_box(step: Step, children: list[_Box]) -> _Box:
        if children and step.node is None:  # the scaling of a column joins its box
            column, amount = children[0], boxes.pop().lines[0]
            line = f"{_SIGNS[step.meaning]} {amount}".replace("\u2212 -", "+ ")
            if step.meaning is ops.PROTECTED_DIV and column.kind == "centered":
                column.lines[0] = f"({column.lines[0]}"
                line = f"{column.lines.pop()}) {line}"
            column.lines.append(line)
            column.kind = "centered"
            return column
        lines = textwrap.wrap(_SIGNS.get(step.meaning, step.name), 28) or [""]
        kind = "function" if children else "column" if step.meaning is Kind.COLUMN else "constant"
        boxes.append(_Box(lines, kind, children))
        return boxes[-1]

    fold_rounded(tree, pset, make_box, scaling, digits)
    return _draw(boxes, ax)


def _spread(boxes: list[_Box], axis: int) -> float:
    """Place boxes, given children first, across the tree; and return its extent that way."""
    for box in boxes:
        box.span = max(box.size()[axis], sum(child.span for child in box.children))
    for box in reversed(boxes):
        start = box.start + (box.span - sum(child.span for child in box.children)) / 2
        for child in box.children:
            child.start, child.depth = start, box.depth + 1
            start += child.span
    for box in boxes:
        half, ends = box.size()[axis] / 2, box.children
        middle = (ends[0].across + ends[-1].across) / 2 if ends else box.start
        box.across = min(max(middle, box.start + half), box.start + box.span - half)
    return boxes[-1].span


def _draw(boxes: list[_Box], ax: Axes | None) -> Axes:
    upright = _spread(boxes, 0) <= _WIDEST_UPRIGHT
    if not upright:
        for box in boxes:
            box.lines = [" ".join(box.lines)]
    breadth = _spread(boxes, 0 if upright else 1)
    # Sideways, a leaf has its row to itself, so only functions set the distance between levels.
    spaced = [box for box in boxes if upright or box.children]
    pitch = _GAP + max((box.size()[upright] for box in spaced), default=0.0)
    places = {box: (box.across, (box.depth + 0.5) * pitch) for box in boxes}
    if upright:
        width, height = breadth, max(y for _, y in places.values()) + pitch / 2
    else:
        places = {box: (x, y) for box, (y, x) in places.items()}
        width, height = max(x + box.size()[0] for box, (x, _) in places.items()), breadth

    if ax is None:
        scale = min(1.0, _LONGEST_SIDE / max(width, height))
        ax = get_axes(None, (width * scale + 0.1, height * scale + 0.1))
    else:
        pixels = ax.figure.dpi
        scale = min(1.3, ax.bbox.width / pixels / width, ax.bbox.height / pixels / height)
    edges = []
    for box, (x, y) in places.items():
        for child_x, child_y in map(places.__getitem__, box.children):
            edges.append([(x, y), *([] if upright else [(x, child_y)]), (child_x, child_y)])
        fill = _FILLS.get(box.kind, _FILLS["column"])
        ax.text(
            x,
            y,
            literal("\n".join(box.lines)),
            ha="center" if upright or box.children else "left",
            va="center",
            fontsize=_FONT_SIZE * scale,
            bbox={"boxstyle": "round,pad=0.25", "fc": fill, "ec": "#666666", "lw": 0.6 * scale},
        )
    ax.add_collection(LineCollection(edges, colors="#888888", linewidths=0.9 * scale))
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return ax
