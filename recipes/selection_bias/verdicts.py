"""The paper's headline, its Table V and its seven conclusions, as paired contrasts."""

import pandas as pd

from recipes.reproduction import contrast, judge

UNITS = {"gap": "points of overfit", "test_auc": "test AUC", "size": "nodes"}


def split(table, condition):
    return table.query(condition), table.query(f"not ({condition})")


def headline_claims(main):
    """G2, which is generational with tournaments of 2 and no elites, against the other 23."""
    g2, rivals = split(
        main, "replacement == 'generational' and tournament_size == 2 and elitism == 0"
    )
    least = rivals[rivals["config"] == rivals.groupby("config")["gap"].mean().idxmin()]
    return [
        ("Headline: G2 overfits less than the mean of the other 23", "gap", rivals, g2),
        ("Headline: G2 overfits less than the least of them", "gap", least, g2),
        ("Headline: G2 has a higher AUC than their mean", "test_auc", g2, rivals),
    ]


def length_claims(lengths, steady):
    limited = lengths[lengths["max_size"] == "31"]
    key = ["dataset", "run", "replacement"]
    long, short = (limited[limited["generations"] == count].set_index(key) for count in (180, 60))
    gains = long.assign(test_auc=long["test_auc"] - short["test_auc"]).reset_index()
    long, short = (
        each.query("replacement == 'generational'").reset_index() for each in (long, short)
    )
    return [
        ("7a. Size-limited generational runs gain from 180 generations", "test_auc", long, short),
        (
            "7b. They gain more than steady state does",
            "test_auc",
            *(gains[gains["replacement"] == name] for name in ("generational", steady)),
        ),
    ]


def verdicts(runs, lengths, steady):
    """Judge each claim, with the scheme ``steady`` as the paper's steady state."""
    both = runs[runs["replacement"].isin(["generational", steady])]
    main = both.query("elitism <= 0.1")
    generational, other = split(main, "replacement == 'generational'")
    g2e, rivals = split(
        main, "replacement == 'generational' and tournament_size == 2 and elitism == 0.1"
    )
    best = rivals[rivals["config"] == rivals.groupby("config")["test_auc"].mean().idxmax()]
    ends = split(main.query("tournament_size <= 3 or tournament_size >= 12"), "tournament_size > 3")
    pairs = main.query("tournament_size == 2")
    elites, elites_at_2 = split(main, "elitism > 0"), split(pairs, "elitism > 0")
    more_elites = split(both.query("tournament_size == 2 and elitism > 0"), "elitism > 0.1")
    claims = [
        *headline_claims(main),
        ("Table V: steady state overfits more", "gap", other, generational),
        ("Table V: generational has the higher AUC", "test_auc", generational, other),
        ("1. Steady state gives larger trees", "size", other, generational),
        ("2. 10% elites overfit more than none", "gap", *elites),
        ("3. Other tournaments overfit more than 2", "gap", *split(main, "tournament_size > 2")),
        ("4a. Tournaments 12, 15 overfit more than 2, 3", "gap", *ends),
        (
            "4b. At tournament 2, steady state overfits more",
            "gap",
            *split(pairs, "replacement != 'generational'"),
        ),
        ("5a. 10% elites lower bias error", "test_auc", *elites),
        ("5b. At tournament 2, they lower bias error", "test_auc", *elites_at_2),
        ("5c. At tournament 2, they overfit more", "gap", *elites_at_2),
        ("5d. 20 to 40% elites overfit more than 10%", "gap", *more_elites),
        ("6a. G2E beats the mean of the other 23", "test_auc", g2e, rivals),
        ("6b. G2E beats the best of them", "test_auc", g2e, best),
        ("6c. 20 to 40% elites beat 10%", "test_auc", *more_elites),
        *length_claims(lengths, steady),
    ]
    return pd.DataFrame(
        judge(claim, UNITS[metric], contrast(first, second, metric))
        for claim, metric, first, second in claims
    )


def adaptive_verdicts(runs, adaptive):
    """The self-adaptive tournament against fixed ones, with 10% elites."""
    fixed = runs[runs["replacement"].isin(adaptive["replacement"]) & (runs["elitism"] == 0.1)]
    return pd.DataFrame(
        judge(
            f"Adaptive tournaments beat size {size}",
            unit,
            contrast(adaptive, fixed[fixed["tournament_size"] == size], metric),
        )
        for size in (2, 15)
        for metric, unit in [("test_accuracy", "points of test accuracy"), ("test_auc", "test AUC")]
    )
