"""What the leaves of a search see: no column that says nothing new, and no stray huge value."""

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.data.redundancy import informative_columns
from deapx.trees.generation import choices_by_type

# Far beyond any scaled feature, yet a product of 25 such values is finite.
FARTHEST = 1e12


def clip_extremes(X: Floats) -> Floats:
    """Cut scaled features off, so that one absurd row cannot make every product overflow."""
    return X if max(X.max(), -X.min()) <= FARTHEST else X.clip(-FARTHEST, FARTHEST)


def drop_redundant_leaves(pset: gp.PrimitiveSet, X: Floats) -> None:
    """Stop new leaves from being constant or repeated columns. They remain arguments."""
    positions = np.setdiff1d(np.arange(X.shape[1]), informative_columns(X))
    redundant = {id(pset.mapping[pset.arguments[position]]) for position in positions}
    pset.terminals[object] = [leaf for leaf in pset.terminals[object] if id(leaf) not in redundant]
    pset.terms_count -= len(redundant)


def variables(pset: gp.PrimitiveSet) -> list[gp.Terminal]:
    """Return the columns that new leaves may be."""
    return choices_by_type(pset)[object].variables
