"""Initial rules: full grids, extra regions, and pooled small grids."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from deapx.arrays import Floats, Ints
from deapx.fuzzy.rule_base import RuleBase, n_outputs

MAX_GRID_RULES = 20_000
#: A pooled grid: its columns, and the number of terms on each.
Grid = tuple[tuple[int, ...], int]


@dataclass(frozen=True)
class Block:
    """A grid of rules over a box: one rule for each combination of terms.

    Attributes
    ----------
    axes
        For each column of the box: its low end, its high end and its number of terms.
    right_angled
        Whether the outer terms have vertical sides at the box's edges, and all stay inside it.
    """

    axes: Mapping[int, tuple[float, float, int]]
    right_angled: bool = False

    @property
    def n_rules(self) -> int:
        """The number of rules."""
        return math.prod(count for _, _, count in self.axes.values())


def partition(
    low: float, high: float, count: int, right_angled: bool = False, *, plateau: float = 0.25
) -> Floats:
    """Return ``count`` even terms whose grades sum to 1 from ``low`` to ``high``.

    Each row holds b, c, alpha and beta, and the two bounds of the term. ``plateau`` is the
    share of the spacing on which a grade is 1.
    """
    spacing = (high - low) / (count - 1)
    centres = np.linspace(low, high, count)
    terms = np.empty((count, 6))
    terms[:, 0], terms[:, 1] = centres - spacing * plateau / 2, centres + spacing * plateau / 2
    terms[:, 2:4] = (1 - plateau) * spacing
    terms[:, 4:] = (low, high) if right_angled else (-np.inf, np.inf)
    if right_angled:
        terms[0, [0, 2]] = low, 0
        terms[-1, [1, 3]] = high, 0
    return terms


def initial_rules(
    n_classes: int, blocks: Sequence[Block] = (), pooled: Sequence[Grid] = ()
) -> RuleBase:
    """Return untrained rules, on features that lie in [0, 1].

    Parameters
    ----------
    n_classes
        The number of classes.
    blocks
        Grids in which each rule owns its terms, as in the paper.
    pooled
        Small grids whose rules share their terms, each as its columns and the number of terms
        on an axis. With any of these, outputs are log-odds.
    """
    if (count := sum(block.n_rules for block in blocks)) > MAX_GRID_RULES:
        size = f"{count:,}" if count < 10**12 else f"about 10^{round(math.log10(count))}"
        raise ValueError(
            f"grid and regions ask for {size} rules, and the limit is {MAX_GRID_RULES:,}. "
            "Use grid='pooled', which grows with the features and not with their product."
        )
    terms: list[Floats] = []
    features: list[int] = []
    groups: list[Ints] = []

    def add(columns: Sequence[int], shapes: Floats) -> Ints:
        features.extend(columns)
        terms.append(np.broadcast_to(shapes, (len(columns), 6)))
        return np.arange(len(features) - len(columns), len(features))

    # Like rules lie side by side, and so do their terms, which lets the kernels vectorise.
    for kind in sorted({(len(columns), size) for columns, size in pooled}):
        grids = [columns for columns, size in pooled if (len(columns), size) == kind]
        # Triangles: plateaus would turn a steady trend into steps, and tie the extreme rows.
        shapes = partition(0, 1, kind[1], plateau=0)
        axes = [[add(columns, shape) for shape in shapes] for columns in zip(*grids, strict=True)]
        groups += [np.column_stack(cell) for cell in itertools.product(*axes)]
    for block in blocks:
        cells = np.indices([count for _, _, count in block.axes.values()])
        owned = [
            add([column] * block.n_rules, partition(*axis, block.right_angled)[cell.ravel()])
            for (column, axis), cell in zip(block.axes.items(), cells, strict=True)
        ]
        groups.append(np.column_stack(owned))

    antecedents = np.full((sum(map(len, groups)), max(g.shape[1] for g in groups)), -1)
    for end, group in zip(itertools.accumulate(map(len, groups)), groups, strict=True):
        antecedents[end - len(group) : end, : group.shape[1]] = group
    table = np.concatenate(terms).T
    start = 0.0 if pooled else 1 / n_classes
    return RuleBase(
        features=np.array(features),
        shapes=table[:4],
        bounds=table[4:],
        antecedents=antecedents,
        consequents=np.full((n_outputs(n_classes), len(antecedents)), start),
        fallback=np.full(n_classes, 1 / n_classes),
        logistic=bool(pooled),
    )
