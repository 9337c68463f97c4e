"""The steps of pdi-Bagging, registered in a DEAP toolbox."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import base
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from deapx.arrays import Positions
from deapx.checks import check_choice, check_positive
from deapx.estimators import FuzzyClassifier, seed_parameters
from deapx.pdi.assignment import EQUAL_WEIGHTS, assign_class, check_weights, class_criteria
from deapx.pdi.directed import DIRECTIONS, generate_directed
from deapx.pdi.sources import METHODS, select_sources
from deapx.pdi.virtual import generate_points
from deapx.pdi.voting import VOTINGS, vote


def pdi_toolbox(
    learner: Any = None,
    method: str = "MC",
    sigma: float = 0.05,
    weights: Sequence[float] = EQUAL_WEIGHTS,
    *,
    position: float = 0.5,
    direction: str | None = None,
    voting: str = "soft",
) -> base.Toolbox:
    """Return a toolbox for `pdi_bagging`, on features in [0, 1]. Register any alias to change it.

    ============================================  =========================================
    ``learner(X, y, rng)``                        a fitted member, with ``predict``
    ``real_rows(y, rng)``                         the real rows that a member trains on
    ``select_sources(X, y, predicted, layer)``    row numbers
    ``generate(sources, rng)``                    one virtual point for each source
    ``criteria(points, rows, X, y)``              E1 to E3, as (points, 3, classes)
    ``assign_class(points, rows, X, y)``          k* for each point
    ``vote(scores)``                              (rows, classes) probabilities
    ============================================  =========================================

    An ``assign_class`` with a parameter named ``criteria`` is given them. A ``generate`` is
    given any of ``rows``, ``X`` and ``y`` that it requires as keyword-only parameters.

    Parameters
    ----------
    learner
        Any scikit-learn classifier, which is cloned for each member. By default the fuzzy one.
    method, position
        As for `select_sources`.
    sigma
        As for `generate_points`.
    direction
        As for `generate_directed`. None is the paper's `generate_points`.
    weights
        As for `assign_class`.
    voting
        As for `vote`.
    """
    check_choice("method", method, METHODS)
    check_choice("voting", voting, VOTINGS)
    check_choice("direction", direction, (None, *DIRECTIONS))
    check_weights(weights)
    if learner is None:
        learner = FuzzyClassifier(scale=None)
    check_learner("learner", learner)

    toolbox = base.Toolbox()
    toolbox.register("learner", fit_clone, estimator=learner)
    toolbox.register("real_rows", bootstrap_rows if method == "bootstrap" else all_rows)
    toolbox.register("select_sources", select_sources, method=method, position=position)
    toolbox.register("generate", generate_points, sigma=check_positive("sigma", sigma))
    if direction is not None:
        toolbox.register("generate", generate_directed, direction=direction, sigma=sigma)
    toolbox.register("criteria", class_criteria)
    toolbox.register("assign_class", assign_class, weights=weights)
    toolbox.register("vote", vote, voting=voting)
    return toolbox


def check_learner(name: str, learner: Any) -> None:
    """Refuse anything but an instance of a scikit-learn classifier."""
    estimator = not isinstance(learner, type) and hasattr(learner, "__sklearn_tags__")
    if not (estimator and is_classifier(learner)):
        raise ValueError(
            f"{name} must be a scikit-learn classifier, such as DecisionTreeClassifier(), "
            f"not {learner!r}."
        )


def fit_clone(X: Any, y: Any, rng: np.random.Generator, *, estimator: Any) -> Any:
    """Fit a clone of ``estimator``, with every ``random_state`` in it drawn from ``rng``."""
    member = clone(estimator)
    seeds = {key: int(rng.integers(2**31)) for key in seed_parameters(member)}
    member.set_params(**seeds)
    return member.fit(X, y)


def all_rows(y: NDArray[Any], rng: np.random.Generator) -> Positions:
    """Return every row number: pdi-Bagging does not resample the real rows."""
    return np.arange(len(y))


def bootstrap_rows(y: NDArray[Any], rng: np.random.Generator) -> Positions:
    """Draw as many row numbers as there are rows, and one more for any class that was missed."""
    rows = rng.integers(len(y), size=len(y))
    missed = [rng.choice(np.flatnonzero(y == label)) for label in np.setdiff1d(y, y[rows])]
    return np.append(rows, np.array(missed, dtype=rows.dtype))
