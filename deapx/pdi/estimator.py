"""pdi-Bagging as a scikit-learn classifier."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from deap import base
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice, check_count, check_hook
from deapx.data import UnitScaling, copy_groups
from deapx.data.redundancy import CONSTANT, first_copies
from deapx.data.unit_scaling import UNIT_SCALES
from deapx.estimators import Classifier, FuzzyClassifier, RandomState
from deapx.estimators.fuzzy_classifier import one_row
from deapx.fuzzy.effects import survey
from deapx.fuzzy.regions import expand_grid, region_in_unit_box
from deapx.pdi.assignment import EQUAL_WEIGHTS
from deapx.pdi.bagging import MAX_POINTS, pdi_bagging
from deapx.pdi.directed import DIRECTIONS
from deapx.pdi.explanation import explain_vote
from deapx.pdi.sources import METHODS
from deapx.pdi.toolbox import check_learner, pdi_toolbox
from deapx.pdi.voting import VOTINGS
from deapx.tasks import validation_split


class PDIBaggingClassifier(Classifier):
    """pdi-Bagging (Irie & Hayashi, ICAART 2023): a vote of learners trained with virtual data.

    It scales the features, builds a `pdi_toolbox` and runs `pdi_bagging`. Compare it with the
    controls ``method="vote"`` and ``method="bootstrap"`` before crediting the virtual data.

    Parameters
    ----------
    estimator
        Any scikit-learn classifier; by default `FuzzyClassifier`. It is given scaled features,
        but a fuzzy learner's regions are named in the user's units.
    method
        Where sources lie: ``"CA"``, ``"CC"``, ``"E"``, ``"MA"`` or ``"MC"``; or ``"balanced"``,
        which evens out the class counts as far as ``max_points`` allows. ``"vote"`` has no
        virtual data, and ``"bootstrap"`` is ordinary bagging.
    n_estimators
        The paper's K: the number of members.
    sigma
        How far points lie from their sources, on scaled features. The paper's is 0.5.
    direction
        None draws points in every direction, as the paper does. Otherwise ``"along"`` or
        ``"across"`` the local class boundary, or by local ``"covariance"``.
    weights
        The weights of E1, E2 and E3 in the class assignment.
    points_per_source
        Virtual points drawn for each source.
    max_points
        The paper's v: the most virtual points that a member gets. None is no limit.
    position
        Where CC looks between the nearest correct row (0) and the farthest (1).
    voting
        ``"soft"`` for the mean score, or ``"hard"`` for the paper's majority.
    theta, validation_fraction
        With ``theta``, this share of the training rows is set aside, and no member is added
        once the vote reaches that accuracy on it.
    scale
        How features are mapped to [0, 1]: ``"quantile"``, ``"minmax"``, or None for the
        paper's set-up, in which they lie there already.
    configure
        Called with the toolbox before the run, to register other steps. They see scaled
        features, and positions in ``classes_`` as labels.
    random_state
        Fixes the result, unless ``estimator`` holds a splitter that shuffles with no seed.

    Attributes
    ----------
    layers_ : list of Layer
        Each member's virtual points in the user's units, with source rows, criteria and classes.
    ensemble_ : PDIEnsemble
        The members and their vote, on scaled features.
    scaling_ : UnitScaling
        The map between the user's units and [0, 1].
    """

    text_choices: ClassVar = {
        "method": METHODS,
        "voting": VOTINGS,
        "scale": UNIT_SCALES,
        "direction": (None, *DIRECTIONS),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "MC",
        n_estimators: int = 5,
        sigma: float = 0.05,
        direction: str | None = None,
        weights: Sequence[float] = EQUAL_WEIGHTS,
        points_per_source: int = 1,
        max_points: int | None = MAX_POINTS,
        position: float = 0.5,
        voting: str = "soft",
        theta: float | None = None,
        validation_fraction: float = 0.2,
        scale: str | None = "quantile",
        configure: Callable[[base.Toolbox], object] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.n_estimators = n_estimators
        self.sigma = sigma
        self.direction = direction
        self.weights = weights
        self.points_per_source = points_per_source
        self.max_points = max_points
        self.position = position
        self.voting = voting
        self.theta = theta
        self.validation_fraction = validation_fraction
        self.scale = scale
        self.configure = configure
        self.random_state = random_state

    def _fit(self, table: Any, targets: Positions, seed: int) -> None:
        features = self.encoder_.transform(table)
        rng = np.random.default_rng(seed)
        rows, validation = np.arange(len(targets)), None
        self.scaling_ = UnitScaling.fit(features, self.scale)
        X, y = self.scaling_.transform(features), targets
        if self.theta is not None:
            groups = copy_groups(table, targets)
            rows, held_out = validation_split(targets, self.validation_fraction, rng, groups)
            X, y, validation = X[rows], y[rows], (X[held_out], y[held_out])
        toolbox = pdi_toolbox(
            self._learner(),
            self.method,
            self.sigma,
            self.weights,
            position=self.position,
            direction=self.direction,
            voting=self.voting,
        )
        firsts = first_copies(X)
        if (firsts != np.arange(len(firsts))).any():
            toolbox.register("learner", _with_ties_kept, learner=toolbox.learner, firsts=firsts)
        check_hook(self.configure)
        if self.configure is not None:
            self.configure(toolbox)
        self.ensemble_ = pdi_bagging(
            X,
            y,
            toolbox,
            self.n_estimators,
            rng,
            points_per_source=self.points_per_source,
            max_points=self.max_points,
            theta=self.theta,
            validation=validation,
        )
        self.layers_ = [
            dataclasses.replace(
                layer,
                points=self.scaling_.inverse_transform(layer.points),
                rows=rows[layer.rows],
                classes=self.classes_[layer.classes],
            )
            for layer in self.ensemble_.layers
        ]
        self.ensemble_.layers.clear()
        order = rng.permutation(len(X))
        for member in self.ensemble_.members:  # rules are described on real rows alone
            if isinstance(member, FuzzyClassifier) and len(member.classes_) == len(self.classes_):
                member.support_, member.coverage_ = survey(member.rule_base_, X, y, order)

    def _learner(self) -> Any:
        """The estimator, for members that see scaled features and positions in ``classes_``."""
        learner = FuzzyClassifier() if self.estimator is None else self.estimator
        check_learner("estimator", learner)
        if not isinstance(learner, FuzzyClassifier):
            return self._weighted_by_position(learner)
        names = self.encoder_.feature_names
        grid, regions = expand_grid(learner.grid, learner.regions, len(names))
        regions = [region_in_unit_box(region, names, self.scaling_) for region in regions]
        return clone(learner).set_params(grid=grid, regions=regions, scale=None)

    def _weighted_by_position(self, learner: Any) -> Any:
        labels, learner = self.classes_.tolist(), clone(learner)
        for key, weights in learner.get_params().items():
            if key.split("__")[-1] == "class_weight" and isinstance(weights, dict):
                for label in weights:
                    check_choice(f"Each key of the estimator's {key}", label, labels)
                learner.set_params(**{key: {labels.index(c): w for c, w in weights.items()}})
        return learner

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each of ``classes_``, as a (rows, classes) array."""
        features = self.features(X)
        return self.ensemble_.predict_proba(self.scaling_.transform(features))

    def explain(self, X: ArrayLike, row: int = 0) -> pd.DataFrame:
        """Return the fuzzy members' rules that fire on one row of ``X``, most influential first.

        Returns
        -------
        DataFrame
            ``rule`` is the text, ``members`` how many have a rule in those words, and ``strength``
            how fully it holds. ``contribution`` is what it adds to the probability of the second
            of two classes, or of the predicted one of more. With the last line, for an average
            training row, these sum to that probability.
        """
        cells, features = one_row(self, X, row)
        shares = self.ensemble_.predict_proba(self.scaling_.transform(features[None]))[0]
        at = 1 if len(shares) == 2 else int(shares.argmax())
        members = [self.member(number) for number in range(len(self.ensemble_.members))]
        return explain_vote(members, cells, features, self.classes_.tolist()[at], shares[at])

    def member(self, number: int = 0) -> FuzzyClassifier:
        """Return a fuzzy member as a model of its own, in the user's names, units and labels."""
        check_is_fitted(self)
        members = self.ensemble_.members
        member = members[check_count("number", number, 0, len(members) - 1)]
        if not isinstance(member, FuzzyClassifier):
            raise ValueError(
                f"The members are of type {type(member).__name__}, and have no fuzzy rules. "
                "They are in ensemble_.members, and take scaled features."
            )
        member = copy.copy(member)
        member.scale = self.scale
        if self.estimator is not None:
            member.set_params(grid=self.estimator.grid, regions=self.estimator.regions)
        about_columns = ("column_labels_", "column_units_", "feature_names_in_", "n_features_in_")
        member.classes_ = self.classes_[member.classes_]
        for name in ("scaling_", "encoder_", *about_columns):
            if hasattr(self, name):
                setattr(member, name, getattr(self, name))
        return member


def _with_ties_kept(
    X: Floats, y: Any, rng: np.random.Generator, *, learner: Any, firsts: Positions
) -> Any:
    """Fit a member that can see which columns are constant or copies: virtual noise hides that."""
    return learner(np.where(firsts == CONSTANT, X[0], X[:, firsts]), y, rng)
