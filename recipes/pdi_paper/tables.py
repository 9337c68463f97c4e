"""Our versions of the paper's two tables, and verdicts. published.csv holds its own figures."""

from pathlib import Path

import pandas as pd

from deapx.study import compare
from recipes.pdi_paper.design import FORMATS, METHODS, WEIGHTS
from recipes.reproduction import beside, contrast, judge

SINGLE_LEARNERS = {"25": 84.40, "78T": 89.68, "78R": 89.73}


def published():
    return pd.read_csv(Path(__file__).with_name("published.csv"), index_col=["rules", "weight_set"])


def accuracy_table(runs):
    """Table 1, with a row for the mean over weights and the controls beside it."""
    pdi = runs[runs["model"] == "pdi"]
    weight_set = pdi["weights"].map({str(each): number for number, each in enumerate(WEIGHTS)})
    ours = pdi.pivot_table("test_accuracy", ["rules", weight_set.rename("weight_set")], "method")
    table = beside(ours.loc[FORMATS], published(), lambda column: 2)
    names = {number: ", ".join(f"{w:.3g}" for w in each) for number, each in enumerate(WEIGHTS)}
    means = runs[runs["model"].isin(["pdi", "control", "single"])]
    means = means.pivot_table("test_accuracy", "rules", "method").loc[FORMATS]
    theirs = published().groupby("rules").mean().round(2).assign(single=pd.Series(SINGLE_LEARNERS))
    return {
        "1. Test accuracy (%)": table.rename(index=names, level=1).rename_axis(
            ["rules", "weights"]
        ),
        "1. Means over the weights, beside the controls": beside(means, theirs, lambda column: 2),
    }


def tests_table(runs):
    """Table 2: two-sided paired t-tests between the methods at 25 rules, a trial as the unit."""
    chosen = runs[(runs["model"] == "pdi") & (runs["rules"] == "25")]
    trials = chosen.groupby(["dataset", "run", "method"], as_index=False)["test_accuracy"].mean()
    tests = compare(trials, "method", metric="test_accuracy", test="t", independent=True)
    first_ten = compare(
        trials[trials["run"] < 10], "method", metric="test_accuracy", test="t", independent=True
    )
    tests = tests.assign(p_holm_10_trials=first_ten["p_holm"])
    return tests.drop(columns=["dataset", "a12"])


def verdicts(runs):
    def pick(rules, methods):
        chosen = runs["rules"].isin(rules.split()) & runs["method"].isin(methods.split())
        return runs[chosen & (runs["model"] != "points")]

    five, every, points = " ".join(METHODS), " ".join(FORMATS), runs[runs["model"] == "points"]
    claims = [
        *(
            (f"25 rules: {m} beats one learner", pick("25", m), pick("25", "single"))
            for m in METHODS
        ),
        ("25 rules: CC beats CA", pick("25", "CC"), pick("25", "CA")),
        ("25 rules: MC beats MA", pick("25", "MC"), pick("25", "MA")),
        ("78T: CC, E and MC beat one learner", pick("78T", "CC E MC"), pick("78T", "single")),
        (
            "78R: CC, E, MA and MC beat one learner",
            pick("78R", "CC E MA MC"),
            pick("78R", "single"),
        ),
        ("78R: CC and MC beat the mean of the rest", pick("78R", "CC MC"), pick("78R", "CA E MA")),
        ("78R: CC and MC beat E", pick("78R", "CC MC"), pick("78R", "E")),
        ("78 rules beat 25", pick("78T 78R", five), pick("25", five)),
        ("Right-angled ends beat trapezoids", pick("78R", five), pick("78T", five)),
        (
            "Virtual data is what helps: the five beat a plain vote",
            pick(every, five),
            pick(every, "vote"),
        ),
        ("The same for CC and MC alone", pick(every, "CC MC"), pick(every, "vote")),
        ("CC and MC beat bootstrap bagging", pick(every, "CC MC"), pick(every, "bootstrap")),
        (
            "78R: CC and MC beat AdaBoost on stumps",
            pick("78R", "CC MC"),
            runs[runs["model"] == "AdaBoost"],
        ),
        ("8 points a source beat 1", *(points[points["points_per_source"] == n] for n in (8, 1))),
    ]
    table = pd.DataFrame(
        judge(claim, "points", contrast(first, second, "test_accuracy", independent=True))
        for claim, first, second in claims
    )
    return table.drop(columns="sets in favour")


def real_verdicts(real):
    vote = real[real["method"] == "vote"]
    return pd.DataFrame(
        judge(
            f"{method} beats the plain vote",
            "test AUC",
            contrast(real[real["method"] == method], vote, "test_auc"),
        )
        for method in [*METHODS, "bootstrap", "single"]
    )
