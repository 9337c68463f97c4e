"""The shapes that a readable sum is made of, written as they print.

``w`` is the weight, and ``a`` and ``b`` are variables. Each other letter is a round constant, which
is set by a place from 0 to 1:

=========  ==========================================================
``c, e``   quantiles of ``a``
``d``      a quantile of ``b``
``f``      a floor above 0 for the last variable
``k, m``   how much of ``a`` a unit of ``b`` is worth; ``m`` is above 0
``s, t``   quantiles of ``a + k * b``
``r``      a distance in the units of ``a``
=========  ==========================================================
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from deap import gp

from deapx.additive.readable.variables import Role, Variable, round_to
from deapx.arrays import Floats
from deapx.formulas import parse_formula
from deapx.formulas.conditions import add_conditions
from deapx.formulas.rounding import rounded
from deapx.formulas.steps import Step, fold
from deapx.trees import constant, primitive_set
from deapx.trees.operation import Operation

#: The functions that shapes use, beside conditions.
IN_SHAPES = ("add", "sub", "mul", "div", "min", "max", "abs", "log")
_CONSTANTS = "cedfkmstr"
_LETTERS = primitive_set(["w", "a", "b", *_CONSTANTS], functions=IN_SHAPES)
add_conditions(_LETTERS)
#: Stands for the weight among a summand's nodes.
WEIGHT = _LETTERS.mapping["w"]
_QUANTILE_ROWS = 200
#: The places at which a constant is first tried. A cut has fewer in a shape of more constants.
_PLACES = {
    "f": (0.0, 0.15, 0.4),
    "k": (0.12, 0.25, 0.38, 0.62, 0.75, 0.88),
    "m": (0.5,),
    "r": (0.45, 0.65),
}
_CUT_PLACES = {1: (0.06, 0.18, 0.33, 0.5, 0.67, 0.82, 0.94), 2: (0.12, 0.37, 0.63, 0.88)}


@dataclass(frozen=True)
class Shape:
    """A summand with letters for its variables and constants.

    Attributes
    ----------
    slopes
        For each variable, 1 or -1 if the shape only rises or only falls with it, over all
        numbers and whatever its constants; otherwise 0.
    """

    text: str
    slopes: tuple[int, ...]

    @cached_property
    def tree(self) -> gp.PrimitiveTree:
        """The text as a tree, whose leaves are letters."""
        return parse_formula(self.text, _LETTERS)

    @cached_property
    def names(self) -> list[str]:
        """The name of each node."""
        return [node.name if node.arity else node.value for node in self.tree]

    @cached_property
    def functions(self) -> set[str]:
        """The names of its primitives."""
        return {node.name for node in self.tree if node.arity}

    @cached_property
    def letters(self) -> list[str]:
        """Its constants."""
        return [letter for letter in _CONSTANTS if letter in self.names]

    @cached_property
    def steps(self) -> list[Step]:
        """Its steps, from the leaves up."""
        steps: list[Step] = []
        fold(self.tree, _LETTERS, lambda step, _: steps.append(step))
        return steps

    @cached_property
    def grid(self) -> Floats:
        """The places of its constants that are tried first, as (trials, constants)."""
        cuts = _CUT_PLACES[min(max(len(self.letters), 1), 2)]
        grid = np.array([*product(*(_PLACES.get(letter, cuts) for letter in self.letters))])
        for low, high in ("ce", "st"):
            if high in self.letters:
                grid = grid[grid[:, self.letters.index(low)] < grid[:, self.letters.index(high)]]
        return grid

    def constants(self, variables: Sequence[Variable], places: Floats) -> dict[str, Floats]:
        """Return each constant at (trials, constants) places; NaN where it has no valid value."""
        a, b, found = variables[0], variables[-1], dict[str, Floats]()
        for letter, place in zip(self.letters, places.T, strict=True):
            if letter in "ced":
                value = (b if letter == "d" else a).cut(place)
            elif letter == "f":
                positive = b.cuts[b.cuts > 0] if b.cuts[0] >= 0 else b.cuts[:0]
                value = np.append(positive, np.nan)[(place * (len(positive) - 1)).astype(np.intp)]
            elif letter in "kmr":
                angle = np.pi * (place.clip(0.01, 0.99) - 0.5 * (letter == "k"))
                value = np.tan(angle if letter == "k" else angle / 2) * a.spread
                value = value if letter == "r" else value / b.spread
                value = round_to(value, np.abs(value) / 10 + 1e-300)
            else:
                value = _cut_of_sum(a, found["k"], b, place)
            found[letter] = value
        return found

    def values(self, variables: Sequence[Variable], constants: dict[str, Floats]) -> Floats:
        """Return the (trials, rows) values with a weight of 1."""
        leaves: dict[str, Any] = {letter: value[:, None] for letter, value in constants.items()}
        leaves |= {"a": variables[0].values[None], "b": variables[-1].values[None], "w": None}
        stack = []
        for step in self.steps:
            if not isinstance(step.meaning, Operation):
                stack.append(leaves[step.name])
            else:
                operands = [stack.pop() for _ in range(step.meaning.arity)]
                function = _UNPROTECTED.get(step.name, step.meaning.function)
                stack.append(operands[1] if operands[0] is None else function(*operands))
        return np.asarray(stack[0], dtype=np.float64)

    def nodes(
        self, variables: Sequence[Variable], constants: dict[str, float], pset: gp.PrimitiveSet
    ) -> list[Any]:
        """Return the summand's nodes, with `WEIGHT` among them."""
        leaves = {
            letter: [constant(rounded(value, 15) + 0.0)] for letter, value in constants.items()
        }
        leaves |= {"a": variables[0].nodes, "b": variables[-1].nodes, "w": [WEIGHT]}
        return [node for name in self.names for node in leaves.get(name) or [pset.mapping[name]]]


def _cut_of_sum(a: Variable, rates: Floats, b: Variable, places: Floats) -> Floats:
    """Return a round number near the quantile of ``a + rate * b``, for each rate and place."""
    rows = slice(None, None, -(-len(a.values) // _QUANTILE_ROWS))
    sums = np.sort(a.values[rows] + rates[:, None] * b.values[rows])
    last = sums.shape[1] - 1
    cuts = sums[np.arange(len(sums)), np.rint((0.02 + 0.96 * places) * last).astype(np.intp)]
    return round_to(cuts, (sums[:, 3 * last // 4] - sums[:, last // 4]) / 8 + a.spread / 100)


_UNPROTECTED: dict[str, Any] = {"div": np.divide, "log": np.log}  # floors keep operands above 0
_Q, _C = Role.QUANTITY, Role.CONDITION
#: The shapes for variables of these roles. A pair is offered in both orders.
SHAPES: dict[tuple[Role, ...], list[Shape]] = {
    (Role.EFFECT,): [Shape("w * a", (1,))],
    (_C,): [Shape("w if a", (1,))],
    (_Q,): [
        Shape("w * a", (1,)),
        Shape("w * min(a, c)", (1,)),
        Shape("w * max(a, c)", (1,)),
        Shape("w * min(max(a, c), e)", (1,)),
        Shape("w * log(max(a, f))", (1,)),
        Shape("w if a > c", (1,)),
        Shape("w * abs(a - c)", (0,)),
        Shape("w * min(abs(a - c), r)", (0,)),
    ],
    (_C, _C): [Shape("w if a and b", (1, 1))],
    (_Q, _C): [
        Shape("w if b and a > c", (1, 1)),
        Shape("w if b and a <= c", (-1, 1)),
        Shape("w * (a - c) if b", (1, 0)),
        Shape("w * (max(a, c) - c) if b", (1, 1)),
        Shape("w * (c - min(a, c)) if b", (-1, 1)),
    ],
    (_Q, _Q): [
        Shape("w * (a / max(b, f))", (1, 0)),
        Shape("w if a > c and b <= d", (1, -1)),
        Shape("w * (max(a, c) - c) * (d - min(b, d))", (1, -1)),
    ],
}
#: The shapes for two quantities whose order matters little, which are offered once.
SYMMETRIC = [
    Shape("w if a > c and b > d", (1, 1)),
    Shape("w if a <= c and b <= d", (-1, -1)),
    Shape("w * (a - c) * (b - d)", (0, 0)),
    Shape("w * (max(a, c) - c) * (max(b, d) - d)", (1, 1)),
    Shape("w * (c - min(a, c)) * (d - min(b, d))", (-1, -1)),
    Shape("w * max(a + k * b, s)", (1, 0)),
    Shape("w * min(a + k * b, s)", (1, 0)),
    Shape("w * abs(a + k * b - s)", (0, 0)),
    Shape("w * min(max(a + k * b, s), t)", (1, 0)),
    Shape("w * min(abs(a - c) + m * abs(b - d), r)", (0, 0)),
]
