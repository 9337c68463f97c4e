"""What every figure of a study does with users' names, and with no data."""

from itertools import pairwise
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from deapx import plots

COLUMNS = ["mean", "low", "high", "size", "overfit", "loss", "bias"]
COLUMNS += ["unbiased_variance", "biased_variance"]
CURVE = pd.DataFrame({"run": 0, "gen": [0, 1], "mean_size": [5, 9]})
LONG = [f"GPClassifier replacement=generational tournament_size={size}" for size in range(30)]


def table(names):
    return pd.DataFrame(0.5, index=names, columns=COLUMNS).assign(name=names, level=1)


ROWS = {
    "effects": lambda names, ax: plots.plot_effects(table(names), "name", ax=ax),
    "heatmap": lambda names, ax: plots.plot_heatmap(table(names)[["mean"]], ax=ax),
    "bias": lambda names, ax: plots.plot_bias_variance(table(names), ax=ax),
    "ranks": lambda names, ax: plots.plot_critical_difference(table(names)["level"], 1, ax=ax),
}
LEGENDS = {
    "hue": lambda names, ax: plots.plot_effects(table(names), "level", hue="name", ax=ax),
    "growth": lambda names, ax: plots.plot_growth(dict.fromkeys(names, CURVE), ax=ax),
    "roc": lambda names, ax: plots.plot_roc(dict.fromkeys(names, np.ones((2, 5))), ax=ax),
    "overfit": lambda names, ax: plots.plot_size_overfit(table(names), ax=ax),
}
PLOTS = ROWS | LEGENDS


@pytest.mark.parametrize("kind", PLOTS)
def test_names_are_shown_literally_and_styles_are_left_alone(kind, tmp_path):
    names = [r"$\bad$", "_hidden", "<b>&%"]
    ax, before = Figure().subplots(), dict(mpl.rcParams.copy())
    assert PLOTS[kind](names, ax) is ax
    assert dict(mpl.rcParams.copy()) == before
    with mpl.rc_context({"svg.fonttype": "none"}):
        plots.save_figure(ax, tmp_path / "figure.svg")
    shown = {
        text.strip("\u200b")
        for text in ElementTree.parse(tmp_path / "figure.svg").getroot().itertext()
    }
    assert shown >= set(names)


@pytest.mark.parametrize("kind", PLOTS)
def test_an_empty_study_gives_a_note(kind):
    ax = PLOTS[kind]([], Figure().subplots())
    assert [text.get_text() for text in ax.texts] == ["No data"]


@pytest.mark.parametrize("kind", ROWS)
def test_thirty_long_rows_do_not_overlap(kind):
    figure = Figure(figsize=(7, 6), layout="constrained")
    ax = ROWS[kind](LONG, figure.subplots())
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) == 30
    assert all(upper.y0 >= lower.y1 for upper, lower in pairwise(boxes))


def test_a_legend_too_long_for_its_panel_counts_the_rest_and_hides_nothing():
    figure = Figure(layout="constrained")
    ax = LEGENDS["growth"](LONG, figure.subplots())
    figure.draw_without_rendering()
    *named, rest = (text.get_text() for text in ax.get_legend().get_texts())
    assert (named, rest) == (LONG[: len(named)], f"and {30 - len(named)} more")
    assert ax.get_legend().get_window_extent().y0 >= 0
    assert ax.get_legend().get_window_extent().y1 < ax.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize("kind", LEGENDS)
def test_a_new_figure_has_room_for_thirty_long_names(kind):
    import matplotlib.pyplot as plt

    ax = LEGENDS[kind](LONG, None)
    plt.close(ax.figure)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == LONG


@pytest.mark.parametrize("count", [3, 10])
def test_long_column_names_leave_room_for_the_cells(count):
    names = [f"measurements from the second clinic {number}.csv" for number in range(count)]
    figure = Figure(figsize=(9, 2.4), layout="constrained")
    ax = plots.plot_heatmap(pd.DataFrame(0.5, LONG[:2], names), ax=figure.subplots())
    figure.draw_without_rendering()
    assert ax.get_position().height > 0.3
    assert [label.get_text().split() for label in ax.get_xticklabels()] == [
        n.split() for n in names
    ]
