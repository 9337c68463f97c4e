"""The numbers that the figures of a study draw, against cases worked by hand."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from deapx import plots

# Run 1 stops after generation 1.
CURVES = pd.DataFrame(
    {
        "run": [0, 0, 0, 1, 1],
        "fold": 0,
        "gen": [0, 1, 2, 0, 1],
        "train_auc": [0.5, 0.7, 0.8, 0.7, 1.0],
        "test_auc": [0.5, 0.6, 0.7, np.nan, np.nan],
        "mean_size": [10, 20, 40, 20, 30],
        "best_size": [3, 5, 7, 5, 9],
    }
)


@pytest.fixture
def ax():
    return Figure().subplots()


def series(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_xydata()


def texts(artists):
    return [artist.get_text() for artist in artists]


def band_at(band, x):
    corners = band.get_paths()[0].vertices
    heights = corners[corners[:, 0] == x, 1]
    return heights.min(), heights.max()


def intervals(mean, **factors):
    mean = np.array(mean)
    return pd.DataFrame({**factors, "mean": mean, "low": mean - 0.1, "high": mean + 0.2})


def test_effects_sort_numeric_levels_and_keep_each_interval_with_its_level(ax):
    plots.plot_effects(intervals([0.5, 0.6, 0.7], k=[10, np.nan, 2]), "k", ax=ax)
    assert texts(ax.get_xticklabels()) == ["2", "10", "n/a"]
    assert_allclose(ax.lines[0].get_xydata(), [(0, 0.7), (1, 0.5), (2, 0.6)])
    assert_allclose(ax.lines[1].get_xydata(), [(0, 0.7), (1, 0.5)])
    assert_allclose(ax.collections[0].get_segments()[1], [(1, 0.4), (1, 0.7)])


def test_a_series_that_lacks_a_level_stays_in_its_place(ax):
    table = intervals([0.5, 0.6, 0.7], k=["a", "b", "b"], data=["x", "x", "y"])
    plots.plot_effects(table, "k", hue="data", ax=ax)
    assert_allclose(series(ax, "x"), [(-0.06, 0.5), (0.94, 0.6)])
    assert_allclose(series(ax, "y"), [(1.06, 0.7)])


def test_long_levels_become_rows(ax):
    plots.plot_effects(intervals([0.5, 0.6], k=["a " * 30, "b"]), "k", ylabel="Score", ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [(0.5, 0), (0.6, 1)])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Score", "k")


def test_the_heat_map_writes_each_cell_in_its_place_in_ink_that_shows(ax):
    table = pd.DataFrame({"x": [0.5, None], "y": [0.9, 0.625]}, ["a", "b"], dtype="Float64")
    plots.plot_heatmap(table, ax=ax)
    written = {text.get_position(): text.get_text() for text in ax.texts}
    assert written == {(0, 0): "0.500", (1, 0): "0.900", (0, 1): "\N{EN DASH}", (1, 1): "0.625"}
    assert [text.get_color() for text in ax.texts[:2]] == ["white", "black"]
    assert ax.collections[0].get_array().tolist() == [[0.5, 0.9], [None, 0.625]]
    assert texts(ax.get_yticklabels()) == ["a", "b"]
    assert ax.yaxis_inverted()


def test_curves_keep_a_stopped_fit_and_skip_missing_scores(ax):
    plots.plot_curves(CURVES, ax=ax)
    assert_allclose(series(ax, "training"), [(0, 0.6), (1, 0.85), (2, 0.9)])
    assert_allclose(series(ax, "test")[:, 1], [0.5, 0.6, 0.7])
    assert_allclose(band_at(ax.collections[0], 0), (0.52, 0.68))


@pytest.mark.parametrize(
    ("column", "means"), [("mean_size", [15, 25, 35]), ("best_size", [4, 7, 8])]
)
def test_growth_averages_folds_and_leaves_out_models_without_generations(ax, column, means):
    folds = CURVES.assign(fold=CURVES["run"], run=0)
    plots.plot_growth({"baseline": CURVES[:0], "gp": folds}, column=column, ax=ax)
    assert_allclose(series(ax, "gp")[:, 1], means)
    assert texts(ax.get_legend().get_texts()) == ["gp"]


def test_roc_starts_at_the_origin_and_has_a_band_only_for_several_fits(ax):
    rates = {"a": [[0.2, 0.6, 1], [0.4, 1, 1]], "b": [[0, 0.5, 1]], "c": np.empty((0, 101))}
    plots.plot_roc(rates, ax=ax)
    assert_allclose(series(ax, "a"), [(0, 0), (0, 0.3), (0.5, 0.8), (1, 1)])
    (band,) = ax.collections
    assert_allclose(band_at(band, 0.5), (0.64, 0.96))
    assert texts(ax.get_legend().get_texts()) == ["a", "b"]


def test_size_against_overfit_leaves_out_models_without_a_size(ax):
    summary = pd.DataFrame({"size": [np.nan, 5, 400], "overfit": [0, 0.01, 0.06]}, list("abc"))
    plots.plot_size_overfit(summary.assign(overfit_low=-0.1, overfit_high=0.2), ax=ax)
    assert texts(ax.get_legend().get_texts()) == ["b", "c"]
    assert_allclose(series(ax, "c"), [(400, 0.06)])
    assert_allclose(ax.collections[0].get_segments(), [[(5, -0.1), (5, 0.2)]])
    assert ax.get_xscale() == "log"


def test_points_that_the_legend_cannot_name_are_still_drawn(ax):
    plots.plot_size_overfit(pd.DataFrame({"size": range(1, 501), "overfit": 0.1}), ax=ax)
    *named, rest = texts(ax.get_legend().get_texts())
    assert rest == f"{500 - len(named)} more"
    assert sorted(x for line in ax.lines[:-1] for x in line.get_xdata()) == list(range(1, 501))


def test_bias_and_variance_bars_stack_around_zero(ax):
    parts = {"loss": 0.25, "bias": 0.2, "unbiased_variance": 0.08, "biased_variance": 0.03}
    plots.plot_bias_variance(pd.DataFrame(parts, ["a"]), ax=ax)
    bars = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    assert_allclose(bars, [(0, 0.2), (0.2, 0.08), (0, -0.03)])
    assert_allclose(series(ax, "0/1 loss"), [(0.25, 0)])


@pytest.mark.parametrize(
    ("gap", "bars"),
    [(0.4, []), (1, [[1.5, 2], [2, 2.5]]), (1.6, [[1.5, 2.5], [2.5, 4]]), (5, [[1.5, 4]])],
)
def test_bars_join_the_longest_runs_closer_than_the_critical_difference(ax, gap, bars):
    plots.plot_critical_difference({"d": 4, "a": 1.5, "c": 2.5, "b": 2, "e": np.nan}, gap, ax=ax)
    points, *joins, ruler = ax.lines
    assert texts(ax.get_yticklabels()) == list("abcd")
    assert list(points.get_xdata()) == [1.5, 2, 2.5, 4]
    assert [list(line.get_xdata()) for line in joins] == bars
    assert np.ptp(ruler.get_xdata()) == pytest.approx(gap)
    assert ax.get_xlim()[1] > 1 + gap


@pytest.mark.parametrize(
    ("plot", "data", "message"),
    [
        (plots.plot_effects, (intervals([1], size=[1]), "sise"), "Did you mean 'size'"),
        (plots.plot_effects, (intervals([1, 2], k=[1, 1]), "k"), "as hue"),
        (plots.plot_curves, (pd.concat([CURVES, CURVES]),), "one configuration"),
        (plots.plot_roc, ({"a": np.zeros((2, 2, 2))},), "shape"),
        (plots.plot_size_overfit, (CURVES,), "summary needs a column 'size'"),
        (plots.plot_critical_difference, ({"a": 1}, -1), "critical_difference"),
    ],
)
def test_bad_input_is_refused_with_its_cause(ax, plot, data, message):
    with pytest.raises(ValueError, match=message):
        plot(*data, ax=ax)
