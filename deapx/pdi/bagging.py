"""The pdi-Bagging loop, which does every step through a toolbox."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapx.arrays import Floats, Positions
from deapx.checks import check_count, check_rate
from deapx.data.unit_scaling import check_unit_range
from deapx.estimators import Estimator, safe_to_pass

#: The default for the paper's v. It keeps a fit linear in the rows.
MAX_POINTS = 2000
MAX_POINTS_PER_SOURCE = 10_000


@dataclass(frozen=True, eq=False)
class Layer:
    """The virtual points that one member trained on.

    Attributes
    ----------
    points
        A (points, features) array.
    rows
        The row number of each point's source.
    criteria
        E1, E2 and E3 for each point and class, as (points, 3, classes).
    classes
        The class k* that each point was given.
    """

    points: Floats
    rows: Positions
    criteria: Floats
    classes: NDArray[Any]


@dataclass(eq=False)
class PDIEnsemble:
    """Fitted members and their vote.

    Attributes
    ----------
    classes
        The sorted labels.
    vote
        Turns the members' scores into probabilities.
    members
        The fitted learners.
    layers
        Each member's `Layer`. The first is empty.
    validation_accuracy
        The vote's accuracy after each member, if there were validation rows.
    """

    classes: NDArray[Any]
    vote: Callable[[Floats], Floats]
    members: list[Any] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return a (rows, classes) array of probabilities."""
        X = np.asarray(X, dtype=np.float64)
        check_unit_range(X, "Scale them as the training rows were scaled.", slack=1)
        return self.vote(np.array([self.scores(member, X) for member in self.members]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class of each row."""
        labels: NDArray[Any] = self.classes[np.argmax(self.predict_proba(X), axis=1)]
        return labels

    def scores(self, member: Any, X: Floats) -> Floats:
        """Return one member's probabilities, or its vote if it has none."""
        if not hasattr(member, "predict_proba"):
            return self._ballots(member, X)
        scores = np.zeros((len(X), len(self.classes)))
        known = np.searchsorted(self.classes, getattr(member, "classes_", self.classes))
        scores[:, known] = member.predict_proba(safe_to_pass(X, member))
        counts_votes = getattr(self.vote, "keywords", {}).get("voting") == "hard"
        if counts_votes and not isinstance(member, Estimator):
            # With a tuned threshold, say, it votes for a class that is not its most probable.
            return (2 * self._ballots(member, X) + scores) / 3
        return scores

    def _ballots(self, member: Any, X: Floats) -> Floats:
        predicted = np.asarray(member.predict(safe_to_pass(X, member)))
        return np.asarray(predicted[:, None] == self.classes, np.float64)


def pdi_bagging(
    X: ArrayLike,
    y: ArrayLike,
    toolbox: Any,
    n_estimators: int = 5,
    random_state: int | np.random.Generator | None = None,
    *,
    points_per_source: int = 1,
    max_points: int | None = MAX_POINTS,
    theta: float | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
) -> PDIEnsemble:
    """Fit an ensemble by pdi-Bagging (Irie & Hayashi, ICAART 2023).

    The first member trains on the real rows. Each later one trains afresh on those and on new
    virtual points, whose sources are chosen by the previous member's predictions.

    Parameters
    ----------
    X, y
        Training rows with features in [0, 1], and their classes.
    toolbox
        From `pdi_toolbox`, or with the same aliases. ``real_rows`` and ``criteria`` are optional.
    n_estimators
        The paper's K: the number of members, the first included.
    random_state
        A seed or a NumPy generator.
    points_per_source
        Virtual points drawn for each source.
    max_points
        The paper's v: the most virtual points that a member gets, drawn without replacement.
    theta, validation
        Stop once the vote reaches accuracy ``theta`` on ``validation``, a pair ``(X, y)`` that
        was cut from the training rows. Never pass test rows.
    """
    X, y = _check_rows(X, y)
    if len(np.unique(y)) < 2:
        raise ValueError("y has only one class. Pass rows of at least two.")
    check_count("n_estimators", n_estimators)
    check_count("points_per_source", points_per_source, 1, MAX_POINTS_PER_SOURCE)
    if max_points is not None:
        check_count("max_points", max_points, 0)
    if validation is not None:
        validation = _check_rows(*validation, name="validation's ")
    if theta is not None:
        check_rate("theta", theta)
        if validation is None:
            raise ValueError("theta needs validation=(X, y), cut from the training rows.")
    for alias in ("learner", "select_sources", "generate", "assign_class", "vote"):
        if not hasattr(toolbox, alias):
            raise ValueError(f"toolbox has no {alias!r}. Register it, or start from pdi_toolbox.")

    # Two streams, so that members get the same seeds under every method and both controls.
    for_members, for_data = np.random.default_rng(random_state).spawn(2)
    ensemble = PDIEnsemble(np.unique(y), toolbox.vote)
    validation_scores = []
    for number in range(n_estimators):
        rows = np.empty(0, np.intp)
        if number:
            latest = ensemble.members[-1]
            sources = toolbox.select_sources(X, y, latest.predict(safe_to_pass(X, latest)), number)
            rows = _pool(sources, len(X), points_per_source, max_points, for_data)
        layer = _make_layer(rows, X, y, ensemble.classes, toolbox, for_data)
        real = toolbox.real_rows(y, for_data) if hasattr(toolbox, "real_rows") else slice(None)
        training = np.concatenate([X[real], layer.points]), np.concatenate([y[real], layer.classes])
        ensemble.members.append(toolbox.learner(*training, for_members))
        ensemble.layers.append(layer)
        if validation is not None:
            held_out = np.asarray(validation[0], dtype=np.float64)
            validation_scores.append(ensemble.scores(ensemble.members[-1], held_out))
            voted = ensemble.classes[np.argmax(toolbox.vote(np.array(validation_scores)), axis=1)]
            ensemble.validation_accuracy.append(float(np.mean(voted == np.asarray(validation[1]))))
            if theta is not None and ensemble.validation_accuracy[-1] >= theta:
                break
    return ensemble


def _check_rows(X: ArrayLike, y: ArrayLike, name: str = "") -> tuple[Floats, NDArray[Any]]:
    X, y = np.asarray(X, dtype=np.float64), np.asarray(y)
    if X.ndim != 2 or y.shape != (len(X),):
        raise ValueError(
            f"{name}X must be a table and y one class a row, not {X.shape} and {y.shape}."
        )
    check_unit_range(X, "Scale them first, or use PDIBaggingClassifier, which does.")
    return X, y


def _pool(
    sources: ArrayLike, n_rows: int, repeats: int, most: int | None, rng: np.random.Generator
) -> Positions:
    """The source of each point to draw. The choice of v comes first, so a large pool is cheap."""
    rows = np.asarray(sources)
    if rows.size and not (
        rows.ndim == 1 and rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < n_rows
    ):
        raise ValueError("toolbox.select_sources must return row numbers; try np.flatnonzero.")
    size = rows.size * repeats
    kept = np.arange(size) if most is None or size <= most else rng.choice(size, most, False)
    return rows.astype(np.intp)[np.sort(kept) // repeats]


def _make_layer(
    rows: Positions,
    X: Floats,
    y: NDArray[Any],
    classes: NDArray[Any],
    toolbox: Any,
    rng: np.random.Generator,
) -> Layer:
    criteria = np.full((len(rows), 3, len(classes)), np.nan)
    if not len(rows):
        return Layer(X[rows], rows, criteria, y[rows])
    parameters = inspect.signature(toolbox.generate).parameters.values()
    required = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty}
    context = {name: v for name, v in {"rows": rows, "X": X, "y": y}.items() if name in required}
    points = np.asarray(toolbox.generate(X[rows], rng, **context), dtype=np.float64)
    if points.shape != (len(rows), X.shape[1]) or not np.isfinite(points).all():
        raise ValueError("toolbox.generate must return one finite point for each source.")
    extra = {}
    if hasattr(toolbox, "criteria"):
        criteria = toolbox.criteria(points, rows, X, y)
        if "criteria" in inspect.signature(toolbox.assign_class).parameters:
            extra["criteria"] = criteria
    assigned = np.asarray(toolbox.assign_class(points, rows, X, y, **extra))
    if assigned.shape != rows.shape or not np.isin(assigned, classes).all():
        raise ValueError("toolbox.assign_class must return one of y's classes for each point.")
    return Layer(points, rows, criteria, assigned.astype(y.dtype))
