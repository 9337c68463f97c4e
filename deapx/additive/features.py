"""A given number of terms that are useful together, to serve as another model's features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp

from deapx.additive.compact import CompactSearch, Fit
from deapx.additive.sums import TERM_NODES, TermFactory, with_rounded_constants
from deapx.formulas import simplify
from deapx.formulas.rounding import rounded
from deapx.trees import Tree, constant
from deapx.trees.primitives import is_constant

# Limits on a feature's standard deviation. With several classes, larger features keep
# scikit-learn's logistic regression from converging in its 100 iterations.
_LEAST_SPREAD, _MOST_SHARED_SPREAD = 0.01, 0.5


def evolve_features(
    searches: Sequence[CompactSearch], factory: TermFactory, count: int
) -> list[Tree]:
    """Return ``count`` trees ``weight * softsign(term) + offset``, the weightiest first.

    A feature keeps its weight in the sum, so that a penalised model shrinks the weak ones most.
    The offset centres it.
    """
    terms = [_tidied(term, factory.sum_pset) for term in _terms(searches, count)]
    terms = with_rounded_constants(terms)
    fits = [search.weighted(terms) for search in searches]
    values, by_response = fits[0].values[1:], np.array([fit.weights[1:] for fit in fits])
    weights = by_response[np.abs(by_response).argmax(axis=0), np.arange(count)]
    spreads = np.maximum(values.std(axis=1), 1e-3)
    sizes = np.abs(weights) * spreads
    limited = sizes.clip(_LEAST_SPREAD, _MOST_SHARED_SPREAD if len(fits) > 1 else None)
    features = []
    for at in np.argsort(-sizes, kind="stable"):
        weight = rounded(np.copysign(limited[at] / spreads[at], weights[at]), 2)
        nodes = factory.call("mul", weight, factory.call("softsign", terms[at]))
        offset = round(float(-weight * values[at].mean()), 1)
        features.append(Tree(factory.call("add", nodes, offset) if offset else nodes))
    return features


def _terms(searches: Sequence[CompactSearch], count: int) -> list[Tree]:
    """Evolve each term for the response that the earlier ones fit worst, and for what it adds."""
    terms: list[Tree] = []
    owners: list[CompactSearch] = []
    for _ in range(count):
        fits = {search: search.weighted(terms) for search in searches}
        search = max(fits, key=lambda each: fits[each].loss)
        owners.append(search)
        terms = _tuned([*terms, search.evolved(fits[search], TERM_NODES)], owners, search)
    # An early term was chosen without the later ones, so each is evolved again beside them.
    for at, search in enumerate(owners):
        before, after = terms[:at], terms[at + 1 :]
        successor = search.evolved(search.weighted(before + after), TERM_NODES, terms[at])
        terms = _better(search, terms, [*before, successor, *after])
    for search in dict.fromkeys(owners):
        terms = _tuned(terms, owners, search)
    return terms


def _tuned(terms: list[Tree], owners: list[CompactSearch], search: CompactSearch) -> list[Tree]:
    """Tune the terms that were evolved for one response, if that helps it beside the others."""
    own = [term for term, owner in zip(terms, owners, strict=True) if owner is search]
    tuned = iter(search.tuned(search.weighted(own)).trees)
    rival = [next(tuned) if owner is search else terms[at] for at, owner in enumerate(owners)]
    return _better(search, terms, rival)


def _better(search: CompactSearch, *rivals: list[Tree]) -> list[Tree]:
    """Rank comes before cost, or the charge for nodes would favour constants and repeats."""

    def merit(fit: Fit) -> tuple[int, float]:
        return int(np.linalg.matrix_rank(fit.values @ fit.values.T)), -search.cost(fit)

    return max(map(search.weighted, rivals), key=merit).trees


def _tidied(term: Tree, pset: gp.PrimitiveSet) -> Tree:
    """Simplify a term, and join the factors of ``a * (b * x)``, which tuning leaves apart."""
    nodes: list[Any] = []
    for node in simplify(term, pset):
        nodes.append(node)
        last = nodes[-4:]
        if [is_constant(each) or each.name for each in last] == ["mul", True, "mul", True]:
            nodes[-3:] = [constant(last[1].value * last[3].value)]
    return Tree(nodes)
