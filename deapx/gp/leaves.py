"""What the leaves of a search see: no column that says nothing new, and no stray huge value."""

import hashlib
from collections import Counter

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.trees.generation import choices_by_type

# Far beyond any scaled feature, yet a product of 25 such values is finite.
_FARTHEST = 1e12


def clip_extremes(X: Floats) -> Floats:
    """Cut scaled features off, so that one absurd row cannot make every product overflow."""
    return X if max(X.max(), -X.min()) <= _FARTHEST else X.clip(-_FARTHEST, _FARTHEST)


def drop_redundant_leaves(pset: gp.PrimitiveSet, X: Floats) -> None:
    """Stop new leaves from being constant or repeated columns. They remain arguments."""
    seen, redundant = set(), set()
    # Only columns that look alike on a few rows are read in full.
    glances = [column.tobytes() for column in X[:: max(len(X) // 50, 1)].T]
    alike = Counter(glances)
    for name, column, glance in zip(pset.arguments, X.T, glances, strict=True):
        if alike[glance] == 1 and np.ptp(np.frombuffer(glance)) > 0:
            continue
        values = np.ascontiguousarray(column)
        digest = hashlib.sha1(values.data, usedforsecurity=False).digest()
        if digest in seen or values.min() == values.max():
            redundant.add(id(pset.mapping[name]))
        seen.add(digest)
    if len(redundant) < len(pset.arguments):
        pset.terminals[object] = [t for t in pset.terminals[object] if id(t) not in redundant]
        pset.terms_count -= len(redundant)


def variables(pset: gp.PrimitiveSet) -> list[gp.Terminal]:
    """Return the columns that new leaves may be."""
    return choices_by_type(pset)[object].variables
