"""Every table and figure of the pdi-Bagging paper, from its committed runs."""

import numpy as np
from matplotlib.figure import Figure

import deapx
from deapx import pdi, plots
from deapx.study import mean_intervals
from recipes.pdi_paper import tables
from recipes.pdi_paper.design import CONTROLS, FORMATS, METHODS
from recipes.reproduction import VERDICT_RULE, read_runs, write_page

TITLES = {"25": "25 rules", "78T": "78 rules, trapezoids", "78R": "78 rules, right-angled"}
BLUE, ORANGE = "#0072B2", "#D55E00"


def trial_means(runs, by):
    """Means with 95% intervals. A trial's two folds share points, so they are averaged first."""
    trials = runs.groupby(["dataset", "run", *by], as_index=False)["test_accuracy"].mean()
    return mean_intervals(trials, by, "test_accuracy", independent=True)


def centre_figure():
    """Figure 2: how CC picks the source for one misclassified row."""
    X = np.array(
        [[0.42, 0.1], [0.3, 0.36], [0.55, 0.5], [0.22, 0.62], [0.4, 0.9], [0.8, 0.3], [0.9, 0.6]]
    )
    y, predicted = np.array([0, 0, 0, 0, 0, 1, 1]), np.array([1, 0, 0, 0, 0, 1, 1])
    near, far, source = (pdi.sources_centres(X, y, predicted, position=p)[0] for p in (0, 1, 0.5))
    virtual = pdi.generate_points(X[[source] * 6], np.random.default_rng(0), sigma=0.04)
    ax = Figure(figsize=(4.8, 4), layout="constrained").subplots()
    ax.plot(*X[[near, far]].T, color="grey", linewidth=0.8, zorder=0)
    ax.scatter(*X[y == 0].T, c=BLUE, label="class 0")
    ax.scatter(*X[y == 1].T, c=ORANGE, marker="^", label="class 1")
    ax.scatter(*virtual.T, facecolors="none", edgecolors=BLUE, s=18, label="virtual")
    middle = (X[near] + X[far]) / 2
    ax.scatter(*middle, c="black", marker="x")
    notes = {
        "misclassified": X[0],
        "nearest correct": X[near],
        "farthest correct": X[far],
        "midpoint": middle,
    }
    for text, place in notes.items():
        ax.annotate(text, place, (8, -3), textcoords="offset points")
    ax.annotate("source", X[source], (0.04, 0.8), arrowprops={"arrowstyle": "->"})
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="x0", ylabel="x1")
    ax.legend(frameon=False, loc="upper right", bbox_to_anchor=(1.02, 0.88))
    return ax.figure


def data_figure():
    """Figure 3: the two sets, over the decision map of a model trained on the first."""
    X, y = deapx.make_2d_problem(0)
    learner = deapx.FuzzyClassifier("78R")
    model = deapx.PDIBaggingClassifier(
        learner, sigma=0.5, voting="hard", scale=None, random_state=0
    )
    model.fit(X[:200], y[:200])
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    halves = {"Set A (training)": slice(200), "Set B (testing)": slice(200, 400)}
    for ax, (title, rows) in zip(figure.subplots(1, 2), halves.items(), strict=True):
        plots.plot_decision_map(model, X[rows], y[rows], ax=ax).set_title(title, pad=24)
    return figure


def methods_figure(runs):
    """Figures 4 to 6: each method's mean over the weights, with the controls and the paper's."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    order = [*METHODS, *CONTROLS, "single"]
    theirs = tables.published().groupby("rules").mean()
    for ax, rules in zip(figure.subplots(1, 3, sharey=True), FORMATS, strict=True):
        chosen = runs[(runs["rules"] == rules) & (runs["model"] != "points")]
        means = trial_means(chosen, ["method"]).set_index("method").loc[order]
        errors = means["high"] - means["mean"]
        ax.errorbar(
            order, means["mean"], errors, fmt="o", color=BLUE, label="ours, with 95% interval"
        )
        printed = [*theirs.loc[rules, METHODS], tables.SINGLE_LEARNERS[rules]]
        ax.plot(
            [*METHODS, "single"], printed, "x", color=ORANGE, label="the paper's, on its own data"
        )
        ax.axvline(len(METHODS) - 0.5, color="grey", linewidth=0.6)
        ax.set_title(TITLES[rules], fontsize="medium")
        ax.tick_params("x", rotation=60)
        ax.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Test accuracy (%)")
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def points_figure(runs):
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for ax, rules in zip(figure.subplots(1, 2), ("25", "78R"), strict=True):
        chosen = runs[runs["rules"] == rules]
        points = chosen[chosen["model"] == "points"].astype({"points_per_source": int})
        means = trial_means(points, ["method", "points_per_source"])
        plots.plot_effects(
            means, "points_per_source", hue="method", ylabel="Test accuracy (%)", ax=ax
        )
        vote = chosen.loc[chosen["method"] == "vote", "test_accuracy"].mean()
        ax.axhline(vote, color="grey", linestyle="--", label="plain vote")
        ax.get_legend().remove()
        ax.set(xlabel="Virtual points for each source", title=TITLES[rules])
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return figure


def draw_all(folder):
    runs = read_runs(
        folder / "runs.csv.gz", dtype={"estimator__grid": str, "weights": str, "method": str}
    )
    runs = runs.rename(columns={"estimator__grid": "rules"})
    real = read_runs(folder / "real_runs.csv.gz")
    for table in (runs, real):
        table["method"] = table["method"].fillna(table["model"])
    aucs = real.pivot_table("test_auc", "dataset", "method", margins=True, margins_name="mean")
    write_page(
        folder / "tables.md",
        "Tables",
        "Each cell is ours, on a stand-in for the paper's data, with the paper's in brackets.",
        {
            **tables.accuracy_table(runs),
            "2. Tests between the methods at 25 rules": tables.tests_table(runs),
            "Test AUC on the nine real sets": aucs.drop(columns="mean"),
        },
    )
    write_page(
        folder / "verdicts.md",
        "Verdicts",
        VERDICT_RULE,
        {
            "On the stand-in": tables.verdicts(runs),
            "On the nine real sets": tables.real_verdicts(real),
        },
    )
    figures = {
        "figure2_centres": centre_figure(),
        "figure3_data": data_figure(),
        "figures4to6_methods": methods_figure(runs),
        "points_per_source": points_figure(runs),
    }
    for name, figure in figures.items():
        plots.save_figure(figure, folder / f"{name}.png")
