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
from deapx.fuzzy.effects import Effects, estimated_coverage, shares_of, survey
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
from deapx.fuzzy.sentences import Phrasing, premise
from deapx.fuzzy.training import Schedule, pooled_schedule, recalibrate, train
from deapx.tasks import validation_split

_CALIBRATION_ROWS = 20_000
_LEGEND = """\
A rule moves a row by that much from the average row if it holds fully, and less if it holds partly.
The rules that hold add up. A range is where a term holds at least half as fully as it can."""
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
    coverage_ : ndarray of shape (classes, rules)
        Each rule's mean strength on that sample, split by class. None in a model saved by 0.1.0.
    n_rules_ : int
        The number of rules.
    """

    text_choices: ClassVar = {"grid": ("pooled", *PAPER_MODELS), "scale": UNIT_SCALES}
    coverage_: Floats | None = None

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
        self.support_, self.coverage_ = survey(self.rule_base_, X, targets, sample)

    @property
    def n_rules_(self) -> int:
        """The number of rules."""
        return self.rule_base_.n_rules

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each of ``classes_``, as a (rows, classes) array."""
        features = self.features(X)
        return self.rule_base_.probabilities(self.scaling_.transform(features))

    def rules_text(self, top: int | None = None) -> str:
        """Return the rules in plain words, each with its effect, the most influential first.

        Parameters
        ----------
        top
            How many rules to give; by default all that fire on the training rows.
        """
        phrasing, effects, by_class = self.phrasing(), self.effects(), self.coverage_
        rules, support = self.rule_base_, self.support_
        coverage = estimated_coverage(rules, support) if by_class is None else by_class.sum(axis=0)
        influence = effects.of_shares(support)
        # Pooled grids overlap, and rules that read alike are one rule to a reader.
        alike: dict[object, list[int]] = {}
        for rule in np.flatnonzero(coverage).tolist():
            words = frozenset(phrasing.conditions(rule)) if rule < effects.n_pooled else rule
            alike.setdefault(words, []).append(rule)
        order = sorted(alike.values(), key=lambda same: -abs(influence[:, same].sum(axis=1)).max())
        shown = order if top is None else order[: check_count("top", top)]
        lines = []
        for same in shown:
            rule = max(same, key=coverage.__getitem__)
            moves = influence[:, same].sum(axis=1) / coverage[rule]
            output = int(moves.argmax())  # of several classes, the one that it favours
            outcome = self._outcome(output, moves[output])
            facts = f"covers {_percent(coverage[rule])} of rows"
            if by_class is not None:
                at = output - len(moves)
                share = _percent(by_class[at, rule] / coverage[rule])
                facts += f", of which {share} are {self.classes_.tolist()[at]!r}"
            lines.append(f"{premise(phrasing.conditions(rule))} then {outcome}; {facts}")
        if len(shown) < len(order):
            lines.append(f"... and {len(order) - len(shown):,} more rules")
        return "\n".join([*lines, "", _LEGEND])

    def explain(self, X: ArrayLike, row: int = 0) -> pd.DataFrame:
        """Return the rules that fire on one row of ``X``, the most influential first.

        The output explained is that for the second of two classes, or for the predicted one of
        more. The row meets every condition: a range is widened if the row would lie outside it.

        Returns
        -------
        DataFrame
            ``rule`` is the text, ``strength`` how fully it holds, and ``share`` its part of all
            strengths. ``effect`` is how far it moves the output from an average training row's.
            ``contribution`` is share x value, and sums to the output.
        """
        cells, features = one_row(self, X, row)
        rules, phrasing = self.rule_base_, self.phrasing()
        case = self.scaling_.transform(features[None])
        strengths = rules.strengths(case)
        fired = np.flatnonzero(strengths[0]).tolist()
        shares = shares_of(strengths)[0]
        output = min(int(rules.probabilities(case).argmax()), len(rules.consequents) - 1)
        effects = self.effects().of_shares(shares)[output, fired]
        premises = (premise(phrasing.met_conditions(rule, cells, features)) for rule in fired)
        table = pd.DataFrame(
            {
                "rule": [
                    f"{text} then {self._outcome(output, effect)}"
                    for text, effect in zip(premises, effects, strict=True)
                ],
                "strength": strengths[0, fired],
                "share": shares[fired],
                "contribution": shares[fired] * rules.consequents[output, fired],
                "effect": effects,
            },
            index=fired,
        )
        return table.sort_values("effect", key=abs, ascending=False, kind="stable")

    def phrasing(self) -> Phrasing:
        """Return what puts the rules' conditions into the user's names and units."""
        check_is_fitted(self)
        by_quantile = self.scale == "quantile" and bool(self.scaling_.knots)
        return Phrasing(self.rule_base_, self.encoder_, self.scaling_, by_quantile)

    def effects(self) -> Effects:
        """Return what measures each rule's effect."""
        n_pooled = self.n_rules_ - sum(block.n_rules for block in self.blocks_)
        return Effects(self.rule_base_, self.support_, n_pooled * self.rule_base_.logistic)

    def _outcome(self, output: int, effect: float) -> str:
        label = self.classes_.tolist()[output - len(self.rule_base_.consequents)]
        return f"{'log-odds' if self.rule_base_.logistic else 'score'} of {label!r} {effect:+.2f}"


def one_row(model: Classifier, X: ArrayLike, row: int) -> tuple[list[Any], Floats]:
    """Return the cells and the features of one row of a table."""
    features, cells = model.features(X), pd.DataFrame(check_table(X))
    row = check_count("row", row, 0, len(features) - 1)
    return [column.iloc[row] for _, column in cells.items()], features[row]


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{min(share, 1):.0%}"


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
