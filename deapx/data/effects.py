"""What the labels say about a column: whether its gaps matter, and each category's effect."""

import numpy as np
from scipy.special import chdtrc, logit
from scipy.stats import hypergeom

from deapx.arrays import Floats, Mask, Positions

# The chance that a column of noise gains a feature.
_FALSE_ALARMS = 0.01
#: A category of fewer rows has no effect of its own, which would give away their labels.
LEAST_ROWS = 3
_FOLDS = 5


def gaps_tell(is_gap: Mask, y: Positions, n_gapped: int) -> bool:
    """Whether some class is commoner among the gaps than by chance, by Fisher's exact test."""
    totals = np.bincount(y)
    found = np.bincount(y[is_gap], minlength=len(totals))
    tails = hypergeom.sf(found - 1, len(y), totals, found.sum())
    # Among many columns with gaps, some would pass by chance.
    return bool(min(tails) * np.count_nonzero(totals) * max(n_gapped / 3, 1) < _FALSE_ALARMS)


def telling_classes(categories: Positions, y: Positions) -> list[int]:
    """Return the classes whose share varies between categories by more than chance."""
    classes = np.unique(y).tolist()
    classes = classes[1:] if len(classes) <= 2 else classes
    p_values = {k: chdtrc(*_variation(categories, y == k)) for k in classes}
    return [k for k, p in p_values.items() if p * len(classes) < _FALSE_ALARMS]


def category_effects(categories: Positions, is_class: Mask, count: int) -> Floats:
    """Return how far each of ``count`` categories moves a class's log-odds.

    Shares are shrunk towards the overall one by empirical Bayes. Rows of category -1 are pooled.
    """
    share, (freedom, chi_square) = is_class.mean(), _variation(categories, is_class)
    if chi_square <= freedom or not freedom:
        return np.zeros(count)
    prior_rows = max(len(is_class) / (chi_square - freedom) - 1, 1)
    rows = np.bincount(categories + 1, minlength=count + 1)[1:]
    hits = np.bincount(categories + 1, is_class, minlength=count + 1)[1:]
    shrunk = (hits + prior_rows * share) / (rows + prior_rows)
    return np.asarray(np.round(logit(shrunk) - logit(share), 2) + 0.0)


def held_out_effects(categories: Positions, is_class: Mask, groups: Positions) -> Floats:
    """Return each row's effect as learnt without its own label, or that of a row in its group."""
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    effects = np.zeros(len(categories))
    for held in (folds == fold for fold in range(_FOLDS)):
        learnt = category_effects(categories[~held], is_class[~held], categories.max() + 1)
        effects[held] = np.append(learnt, 0)[categories[held]]
    return effects


def _variation(categories: Positions, is_class: Mask) -> tuple[int, float]:
    """Pearson's degrees of freedom and chi-square for a class's share in each category."""
    rows, hits = np.bincount(categories + 1), np.bincount(categories + 1, is_class)
    rows, hits, share = rows[rows > 0], hits[rows > 0], is_class.mean()
    if share in (0, 1):
        return 0, 0.0
    return len(rows) - 1, float(((hits - rows * share) ** 2 / rows).sum() / (share * (1 - share)))
