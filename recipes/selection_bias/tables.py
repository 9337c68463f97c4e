"""Our versions of the paper's Tables I to VIII. published.csv holds the paper's own figures."""

from pathlib import Path

import pandas as pd

from recipes.reproduction import beside

COLUMNS = {
    "AUC": ("test_auc", "mean"),
    "best AUC": ("test_auc", "max"),
    "train": ("train_accuracy", "mean"),
    "train sd": ("train_accuracy", "std"),
    "best train": ("train_accuracy", "max"),
    "test": ("test_accuracy", "mean"),
    "test sd": ("test_accuracy", "std"),
    "best test": ("test_accuracy", "max"),
    "size": ("size", "mean"),
    "overfit": ("gap", "mean"),
}


def digits(column):
    return 3 if "AUC" in column else 0 if column in ("size", "rows", "features") else 1


def paper_tables(runs, facts, steady):
    """Return the eight tables, with the scheme ``steady`` as the paper's S."""
    chosen = runs[runs["replacement"].isin(["generational", steady])]
    # As in the paper, spreads and bests are taken within a data set and configuration.
    cells = chosen.groupby(["dataset", "replacement", "tournament_size", "elitism"]).agg(**COLUMNS)
    cells = cells.reset_index().assign(
        scheme=lambda c: c["replacement"].map({"generational": "G", steady: "S"}),
        tournament=lambda c: c["tournament_size"].astype(str),
        elite=lambda c: (c["elitism"] > 0).map({True: "E", False: ""}),
    )
    main = cells[cells["elitism"] <= 0.1]
    elites = cells[(cells["tournament_size"] == 2) & (cells["elitism"] > 0)]
    percent = (100 * elites["elitism"]).round().astype(int).astype(str)

    def mean_by(table, labels):
        return table[list(COLUMNS)].groupby(labels.rename("row")).mean()

    gaps = main.pivot_table("overfit", "dataset", "scheme").join(
        main.pivot_table("overfit", "dataset", main["scheme"] + main["elite"].replace("", "NE"))
    )
    by_config = main["scheme"] + main["tournament"] + main["elite"]
    ours = {
        "I. Data sets": facts,
        "II. Elitism at tournament 2": mean_by(
            elites, elites["dataset"] + " " + elites["scheme"] + percent
        )[["AUC", "best AUC", "overfit"]],
        "III. Overfit by data set": gaps,
        "IV. By tournament size": mean_by(main, main["tournament"]),
        "V. By replacement": mean_by(main, main["scheme"]),
        "VI. By tournament size and elitism": mean_by(main, main["tournament"] + main["elite"]),
        "VII. HS": mean_by(main[main["dataset"] == "hs"], by_config),
        "VIII. PIMA": mean_by(main[main["dataset"] == "pima"], by_config),
    }
    published = pd.read_csv(Path(__file__).with_name("published.csv"), dtype={"row": str})
    tables = {}
    for title, table in ours.items():
        theirs = published[published["table"] == title.partition(".")[0]]
        order = {"index": theirs["row"].unique(), "columns": theirs["column"].unique()}
        theirs = theirs.pivot(index="row", columns="column", values="value")
        tables[title] = beside(table.reindex(**order).rename_axis("row"), theirs, digits)
    return tables
