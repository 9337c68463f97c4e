"""The fuzzy learner as a scikit-learn classifier."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped,unused-ignore]

from deapx.arrays import Floats, Positions
from deapx.checks import check_choice, check_count
from deapx.data import UnitScaling, check_table, copy_groups
from deapx.data.copies import first_rows
from deapx.data.redundancy import informative_columns
from deapx.data.unit_scaling import UNIT_SCALES
from deapx.estimators.base import Classifier
from deapx.estimators.seeds import RandomState
from deapx.fuzzy.layouts import initial_rules
from deapx.fuzzy.pooling import pooled_grids
from deapx.fuzzy.regions import (
    PAPER_MODELS,
    Region,
    expand_grid,
    full_grid,
    region_block,
    region_in_unit_box,
)
from deapx.fuzzy.sentences import LEGEND, row_conditions, rule_sentences, term_conditions
from deapx.fuzzy.training import Schedule, pooled_schedule, recalibrate, train
from deapx.tasks import validation_split

_CALIBRATION_ROWS, _SUPPORT_ROWS = 20_000, 256
_thread_pools = functools.cache(ThreadpoolController)


class FuzzyClassifier(Classifier):
    """Simplified fuzzy inference with trapezoids, trained row by row by descent.

    This is the learner of Irie & Hayashi (ICAART 2023). Their full grid has 5 ** features
    rules, so the default is our own extension, which pools small grids.

    Parameters
    ----------
    grid
        ``"pooled"``: a 4-term grid for each feature, and small grids on pairs and triples that
        seem to interact; constant and repeated features get none. A number of terms, or one for
        each feature: a full grid, of at most 20,000 rules. ``"25"``, ``"78T"`` or ``"78R"``: the
        paper's models, with ``scale=None``.
    regions
        Extra grids, in the user's names and units. Each is like
        ``{"bounds": {"age": (30, 50), "bmi": (25, 40)}, "terms": 3, "right_angled": True}``.
        A right-angled region keeps its extent while it learns.
    schedule
        Changes to the epochs and rates, by the names of `Schedule`, as in ``{"rounds": 0}``.
        A full grid starts from the paper's schedule.
    scale
        How features are mapped to [0, 1]: ``"quantile"``, ``"minmax"``, or None if they lie there.
    random_state
        Fixes the pairs and the order of the rows.

    Attributes
    ----------
    rule_base_, initial_rule_base_ : RuleBase
        The rules after and before learning, on scaled features.
    scaling_ : UnitScaling
        The map between the user's units and [0, 1].
    blocks_ : list of Block
        The regions, on scaled features.
    support_ : ndarray of shape (rules,)
        Each rule's mean share of the output, on a sample of the training rows.
    n_rules_ : int
        The number of rules.
    """

    text_choices: ClassVar = {"grid": ("pooled", *PAPER_MODELS), "scale": UNIT_SCALES}

    def __init__(
        self,
        grid: str | int | Sequence[int] = "pooled",
        *,
        regions: Sequence[Region] = (),
        schedule: Mapping[str, Any] | None = None,
        scale: str | None = "quantile",
        random_state: RandomState = None,
    ) -> None:
        self.grid = grid
        self.regions = regions
        self.schedule = schedule
        self.scale = scale
        self.random_state = random_state

    def _fit(self, table: Any, targets: Positions, seed: int) -> None:
        # On matrices this small, waking BLAS threads costs several times the work itself.
        with _thread_pools().limit(limits=1, user_api="blas"):
            self._learn(table, targets, seed)

    def _learn(self, table: Any, targets: Positions, seed: int) -> None:
        features = self.encoder_.transform(table)
        rng, names = np.random.default_rng(seed), self.encoder_.feature_names
        grid, regions = expand_grid(self.grid, self.regions, len(names))
        self.scaling_ = UnitScaling.fit(features, self.scale)
        self.blocks_ = [region_block(region_in_unit_box(r, names, self.scaling_)) for r in regions]
        X = self.scaling_.transform(features)
        if grid == "pooled":
            useful = informative_columns(X)
            grids = [
                (tuple(useful[list(columns)].tolist()), size)
                for columns, size in pooled_grids(
                    X if len(useful) == X.shape[1] else X[:, useful], targets, rng
                )
            ]
            initial = initial_rules(len(self.classes_), self.blocks_, grids)
            schedule = pooled_schedule(len(grids), len(X), len(useful))
        else:
            blocks = [full_grid(grid, len(names)), *self.blocks_]
            initial, schedule = initial_rules(len(self.classes_), blocks), Schedule()
        if not isinstance(self.schedule, Mapping | None):
            raise ValueError(f"schedule must be like {{'rounds': 5}}, not {self.schedule!r}.")
        for key in self.schedule or {}:
            check_choice("Each key of schedule", key, [field.name for field in fields(Schedule)])

        self.initial_rule_base_ = initial
        schedule = replace(schedule, **self.schedule or {})
        self.rule_base_ = judge = train(initial, X, targets, schedule, rng)
        sample = rng.permutation(len(X))[:_CALIBRATION_ROWS]
        if initial.logistic:
            rows = sample
            if split := _split_for_calibration(initial.n_rules, table, X, targets, rng):
                seen, rows = split
                judge = train(initial, X[seen], targets[seen], schedule, rng)
            recalibrate(self.rule_base_, judge.outputs(X[rows]), targets[rows])
        self.support_ = _shares(self.rule_base_.strengths(X[sample[:_SUPPORT_ROWS]])).mean(axis=0)

    @property
    def n_rules_(self) -> int:
        """The number of rules."""
        return self.rule_base_.n_rules

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each of ``classes_``, as a (rows, classes) array."""
        features = self.features(X)
        return self.rule_base_.probabilities(self.scaling_.transform(features))

    def rules_text(self, top: int | None = None) -> str:
        """Return the rules as if-then text, those that move the output most first.

        Parameters
        ----------
        top
            How many rules to give; by default all.
        """
        check_is_fitted(self)
        consequents = self.rule_base_.consequents
        unusual = np.abs(consequents - (consequents @ self.support_)[:, None]).max(axis=0)
        order = np.argsort(-unusual * self.support_, kind="stable")
        shown = order if top is None else order[: check_count("top", top)]
        conditions = term_conditions(self.rule_base_, self.encoder_.feature_names, self.scaling_)
        lines = rule_sentences(self.rule_base_, shown, conditions, self.classes_.tolist())
        if len(lines) < len(order):
            lines.append(f"... and {len(order) - len(lines):,} more rules")
        return "\n".join([*lines, "", LEGEND])

    def explain(self, X: ArrayLike, row: int = 0) -> pd.DataFrame:
        """Return the rules that fire on one row of ``X``, the most influential first.

        The columns are ``rule`` (its text), ``strength`` (how fully it holds), ``share`` (of
        all strengths), and ``contribution`` (share x value). Contributions sum to the output:
        that for the second of two classes, or for the predicted one of more.

        The row meets every condition. A range is where the term holds at least as fully as it
        does on this row. ``rules_text`` gives the terms' whole shapes.
        """
        features, cells = self.features(X), pd.DataFrame(check_table(X))
        row = check_count("row", row, 0, len(features) - 1)
        case = self.scaling_.transform(features[[row]])
        conditions = row_conditions(
            self.rule_base_, self.encoder_, self.scaling_, cells.iloc[[row]], features[row]
        )
        rules, strengths = self.rule_base_, self.rule_base_.strengths(case)
        fired, shares = np.flatnonzero(strengths[0]), _shares(strengths)[0]
        output = min(int(rules.probabilities(case).argmax()), len(rules.consequents) - 1)
        table = pd.DataFrame(
            {
                "rule": rule_sentences(rules, fired, conditions, self.classes_.tolist()),
                "strength": strengths[0, fired],
                "share": shares[fired],
                "contribution": shares[fired] * rules.consequents[output, fired],
            },
            index=fired,
        )
        return table.sort_values("contribution", key=abs, ascending=False, kind="stable")


def _split_for_calibration(
    n_rules: int, table: Any, X: Floats, targets: Positions, rng: np.random.Generator
) -> tuple[Positions, Positions] | None:
    """Split the rows if so many rules would memorise them, to calibrate on unseen ones."""
    # A quick count of the distinct rows spares most fits the search for copies.
    mixtures = (X @ np.sin(np.arange(1.0, X.shape[1] + 1))).astype(np.float32)
    if n_rules <= 4 * len(np.unique(mixtures)):
        return None
    groups = copy_groups(table, targets)
    cases = targets if groups is None else targets[first_rows(groups)]
    if n_rules <= 4 * len(cases) or np.bincount(cases, minlength=targets.max() + 1).min() < 12:
        return None
    return validation_split(targets, 0.25, rng, groups)


def _shares(strengths: Floats) -> Floats:
    totals = strengths.sum(axis=1, keepdims=True)
    return strengths / np.where(totals > 0, totals, 1.0)
