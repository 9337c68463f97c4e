"""Text in a table's own units, parsed into a tree on its scaled columns."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from deap import gp

from deapx.formulas.parsing import parse_formula
from deapx.formulas.steps import Scaling
from deapx.formulas.text import formula_text
from deapx.trees import Tree, constant


def parse_scaled(text: str, pset: gp.PrimitiveSetTyped, scaling: Scaling) -> Tree:
    """Turn ``(x - center) / spread`` into the scaled column, and undo the scaling of other x."""
    tree = parse_formula(text, pset)
    used = set(_words(tree))
    nodes = list(tree)
    for argument, (center, spread) in zip(pset.arguments, scaling or (), strict=True):
        if argument not in used or (center, spread) == (0, 1):
            continue
        column, shown = pset.mapping[argument], None
        with suppress(ValueError):  # without these functions the formula cannot hold it either
            shown = _words(parse_formula(formula_text(Tree([column]), pset, scaling=scaling), pset))
        words, old, nodes, at = _words(nodes), nodes, [], 0
        while at < len(old):
            if shown and words[at : at + len(shown)] == shown:
                nodes.append(column)
                at += len(shown)
            else:
                nodes += (
                    _unscaled(column, center, spread, pset) if words[at] == argument else [old[at]]
                )
                at += 1
    return Tree(nodes)


def _unscaled(column: Any, center: float, spread: float, pset: gp.PrimitiveSetTyped) -> list[Any]:
    nodes = [column]
    for name, number, neutral in ("mul", spread, 1), ("add", center, 0):
        if number != neutral:
            if name not in pset.mapping:
                raise ValueError(
                    f"undoing a column's scaling needs {name!r}. Add it to functions, or pass "
                    "scale=None."
                )
            nodes = [pset.mapping[name], *nodes, constant(number)]
    return nodes


def _words(nodes: Sequence[Any]) -> list[Any]:
    return [node.name if isinstance(node, gp.Primitive) else node.value for node in nodes]
