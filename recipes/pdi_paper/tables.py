"""Our versions of the paper's two tables, and verdicts. published.csv holds its own figures."""

from pathlib import Path

import pandas as pd
from scipy import stats

from deapx.study import compare
from recipes.pdi_paper.design import FORMATS, METHODS, WEIGHTS
from recipes.reproduction import beside, contrast, interval_text, judge

SINGLE_LEARNERS = {"25": 84.40, "78T": 89.68, "78R": 89.73}
#: The paper's Table 2 prints a mean p-value for the pairs that differ on one fold of the two.
PUBLISHED_P = {
    ("CC", "CA"): 0.1779,
    ("CC", "MC"): 0.0291,
    ("MA", "E"): 0.1978,
    ("MC", "MA"): 0.2106,
}
PAPER_TRIALS = 10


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


def one_tailed(runs, higher, lower):
    """The paper's test: for each fold, the p-value of ``higher`` over ``lower`` in 10 trials."""
    first = runs[runs["run"] < PAPER_TRIALS]
    means = first.pivot_table("test_accuracy", "run", ["method", "fold"])
    return stats.ttest_rel(means[higher], means[lower], alternative="greater").pvalue


def tests_table(runs):
    """Table 2: as published, under the paper's test on our runs, and under our own test."""
    chosen = runs[(runs["model"] == "pdi") & (runs["rules"] == "25")]
    trials = chosen.groupby(["dataset", "run", "method"], as_index=False)["test_accuracy"].mean()
    # The paper's ranking gives each test its tail, so that our runs do not choose it.
    theirs = published().loc["25"].mean().sort_values(ascending=False)
    trials["method"] = pd.Categorical(trials["method"], theirs.index)
    ours = compare(trials, "method", metric="test_accuracy", test="t", independent=True)
    rows = []
    for test in ours.itertuples():
        pair = higher, lower = test.first, test.second
        p_values = one_tailed(chosen, higher, lower)
        folds = ["neither", "one", "both"][(p_values < 0.05).sum()]
        printed = f"one, p {PUBLISHED_P[pair]}" if pair in PUBLISHED_P else "both or neither"
        rows.append(
            {
                "pair": f"{higher} over {lower}",
                "published: points": f"{theirs[higher] - theirs[lower]:+.2f}",
                "published: folds at 5%": printed,
                "its test, our runs: folds at 5%": folds,
                "p on each fold": ", ".join(f"{p:.2g}" for p in p_values),
                "our test: points (95% interval)": interval_text(
                    test.difference, test.low, test.high
                ),
                "Holm's p": f"{test.p_holm:.2g}",
            }
        )
    return pd.DataFrame(rows)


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
        *(
            (f"78R: {best} beats {other}", pick("78R", best), pick("78R", other))
            for other in ("CA", "MA", "E")
            for best in ("CC", "MC")
        ),
        ("78R: CC and MC beat the mean of the rest", pick("78R", "CC MC"), pick("78R", "CA E MA")),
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
