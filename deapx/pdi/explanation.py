"""One row's probability under a vote of fuzzy members, as a sum over their rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from deapx.arrays import Floats
from deapx.estimators import FuzzyClassifier
from deapx.fuzzy.effects import shares_of
from deapx.fuzzy.sentences import premise


def explain_vote(
    members: Sequence[FuzzyClassifier],
    cells: list[Any],
    features: Floats,
    label: Any,
    probability: float,
) -> pd.DataFrame:
    """Return the table of `PDIBaggingClassifier.explain`, for the ``probability`` of ``label``."""
    records, baseline = [], 0.0
    for number, member in enumerate(members):
        if label not in member.classes_:
            continue
        phrasing, at = member.phrasing(), member.classes_.tolist().index(label)
        strengths = member.rule_base_.strengths(member.scaling_.transform(features[None]))
        start, effects = member.effects().on_probability(shares_of(strengths)[0], at)
        baseline += start / len(members)
        for rule in np.flatnonzero(strengths[0]).tolist():
            conditions = phrasing.met_conditions(rule, cells, features)
            # Members learn slightly different ranges for what is one rule to a reader.
            words = repr(sorted((each.column, each.claim) for each in conditions))
            effect = effects[rule] / len(members)
            records.append((words, premise(conditions), number, strengths[0, rule], effect))
    fired = pd.DataFrame(records, columns=["words", "rule", "member", "strength", "contribution"])
    table = fired.groupby("words").agg(
        rule=("rule", "first"),
        members=("member", "nunique"),
        strength=("strength", "mean"),
        contribution=("contribution", "sum"),
    )
    table = table.sort_values("contribution", key=abs, ascending=False, kind="stable")
    rows = [
        (f"{rule} then probability of {label!r} {effect:+.3f}", count, strength, effect)
        for rule, count, strength, effect in table.itertuples(index=False)
    ]
    rows.append(("(an average row)", len(members), 1.0, baseline))
    if abs(rest := probability - baseline - table["contribution"].sum()) > 1e-9:
        rows.append(("(the voting, or members with no rule that fires)", len(members), 1.0, rest))
    return pd.DataFrame(rows, columns=table.columns)
