"""The paper's seven conclusions, each as one or two paired contrasts."""

import pandas as pd

from recipes.reproduction import contrast, judge

UNITS = {"gap": "points of overfit", "test_auc": "test AUC", "size": "nodes"}


def verdicts(runs, lengths, steady):
    """Judge each conclusion, with the scheme ``steady`` as the paper's steady state."""
    both = runs[runs["replacement"].isin(["generational", steady])]
    main, pairs = both.query("elitism <= 0.1"), both.query("tournament_size == 2")
    generational, other = (main[main["replacement"] == name] for name in ("generational", steady))
    is_g2e = main.eval("replacement == 'generational' and tournament_size == 2 and elitism == 0.1")
    rivals = main[~is_g2e]
    best_rival = rivals.groupby("config")["test_auc"].mean().idxmax()

    limited = lengths[lengths["max_size"] == "31"]
    key = ["dataset", "run", "replacement"]
    long, short = (limited[limited["generations"] == count].set_index(key) for count in (180, 60))
    gains = long.assign(test_auc=long["test_auc"] - short["test_auc"]).reset_index()
    long, short = (
        each.query("replacement == 'generational'").reset_index() for each in (long, short)
    )

    def split(table, condition):
        return table.query(condition), table.query(f"not ({condition})")

    ends = main.query("tournament_size <= 3 or tournament_size >= 12")
    claims = [
        ("1. Steady state gives larger trees", "size", other, generational),
        ("2. Elitism overfits more than none", "gap", *split(main, "elitism > 0")),
        ("3. Other tournaments overfit more than 2", "gap", *split(main, "tournament_size > 2")),
        (
            "4a. Tournaments 12, 15 overfit more than 2, 3",
            "gap",
            *split(ends, "tournament_size > 3"),
        ),
        (
            "4b. At tournament 2, steady state overfits more",
            "gap",
            *(each.query("tournament_size == 2") for each in (other, generational)),
        ),
        ("5a. Elitism lowers bias error (tournament 2)", "test_auc", *split(pairs, "elitism > 0")),
        ("5b. Elitism raises variance error (tournament 2)", "gap", *split(pairs, "elitism > 0")),
        ("6a. G2E beats the mean of the other 23", "test_auc", main[is_g2e], rivals),
        (
            "6b. G2E beats the best of them",
            "test_auc",
            main[is_g2e],
            main[main["config"] == best_rival],
        ),
        (
            "6c. 20 to 40% elites beat 10%",
            "test_auc",
            *split(pairs.query("elitism > 0"), "elitism > 0.1"),
        ),
        ("7a. Size-limited generational runs gain from 180 generations", "test_auc", long, short),
        (
            "7b. They gain more than steady state does",
            "test_auc",
            *(gains[gains["replacement"] == name] for name in ("generational", steady)),
        ),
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
