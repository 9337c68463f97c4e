"""Whether a formula can meet a pole or blow up between the rows that it was fitted on."""

from typing import Any

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.trees import Tree, machine, operations as ops
from deapx.trees.ranges import node_ranges
from deapx.trees.tree import encoding_of
from deapx.trees.tuning import words_of
from deapx.trees.vocabulary import vocabulary_of

#: How far new rows may be expected to lie outside the training range, as a share of it.
_MARGIN = 0.1
#: In multiples of the target's range: how far a formula may leave it, and how far its terms may
#: swing. A product of several columns rightly passes every row in the corners of the box, so both
#: grow as the fit gets closer.
_REACH, _SWING, _TRUST = 2.0, 1.0, 0.15
_MOST_BOXES = 80


def box_of(X: Floats) -> Floats:
    """Return the least and the greatest value of each column, as (columns, 2)."""
    return np.column_stack([X.min(axis=0), X.max(axis=0)])


def widened(box: Floats) -> Floats:
    """Return a box with a margin. A column of one sign keeps it."""
    low, high = box.T
    margin = _MARGIN * (high - low)
    lower = np.where(low >= 0, np.maximum(low - margin, 0.7 * low), low - margin)
    higher = np.where(high <= 0, np.minimum(high + margin, 0.7 * high), high + margin)
    return np.column_stack([lower, higher])


def allowed_range(y: Floats, unexplained: float) -> tuple[float, float]:
    """Return the bounds for a formula that leaves this share of the target's variance."""
    reach = np.ptp(y) * (_REACH + _TRUST / np.sqrt(unexplained))
    return float(y.min() - reach), float(y.max() + reach)


def are_wild(squared_swings: Any, y: Floats, unexplained: Any) -> Any:
    """Tell from the summed squares of their terms' ranges whether sums may stray on new rows.

    That catches a spike, and terms that cancel only on the training rows, but not a long sum of
    mild terms.
    """
    return ~(np.sqrt(squared_swings) <= np.ptp(y) * (_SWING + _TRUST / np.sqrt(unexplained)))


class Ranges:
    """Interval arithmetic for the trees of one primitive set."""

    def __init__(self, pset: gp.PrimitiveSet) -> None:
        leaves = [pset.mapping[name] for name in pset.arguments]
        nodes = [node for node in pset.mapping.values() if isinstance(node, gp.Primitive)]
        sample = [Tree([node, *leaves[:1] * node.arity]) for node in nodes]
        symbols = words_of(b"".join(map(encoding_of, [*sample, *(Tree([x]) for x in leaves)])))
        vocabulary = vocabulary_of(pset)
        vocabulary.learn([0, 1, *symbols[:, 0].tolist()])
        self._program = vocabulary.program(())[0]
        # A protected function gives a finite value at its pole, which would hide it.
        poles = [(ops.PROTECTED_DIV, 1), (ops.PROTECTED_LOG, 0)]
        self._poles = np.array([(operation.kernel.address, at) for operation, at in poles])

    def of_nodes(self, encoded: bytes, box: Floats) -> Floats:
        """Return the range of each node of some encoded trees; NaN where there may be a pole."""
        return node_ranges(words_of(encoded), self._program, self._poles, box)

    def stays_within(self, tree: Tree, box: Floats, low: float, high: float) -> bool:
        """Tell whether a tree can be shown to keep between two bounds, all over a box.

        Intervals overstate the range where a column occurs twice, and less so in a smaller box.
        So one that fails is halved, along the column that helps most.
        """
        encoded, boxes, count = encoding_of(tree), [box], 0

        def excess(part: Floats) -> float:
            least, most = self.of_nodes(encoded, part)[0].tolist()
            return max(low - least, 0) + max(most - high, 0) if least <= most else 1e300

        if not excess(box):
            return True
        symbols = np.unique(words_of(encoded)[:, 0])
        rows = self._program[self._program[symbols, 0]]
        columns = rows[rows[:, 0] == machine.COLUMN, 1].tolist()
        while boxes and columns and (count := count + 1) <= _MOST_BOXES:
            part, options = boxes.pop(), []
            for column in columns:
                halves = np.array([part, part])
                halves[0, column, 1] = halves[1, column, 0] = (
                    part[column, 0] + part[column, 1]
                ) / 2
                excesses = [excess(half) for half in halves]
                share = (part[column, 1] - part[column, 0]) / (box[column, 1] - box[column, 0] or 1)
                failing = [half for half, over in zip(halves, excesses, strict=True) if over]
                options.append((len(failing), -share, column, failing))
            boxes += min(options)[-1]
        return not boxes
