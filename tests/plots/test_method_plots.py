"""The numbers in the figures that compare methods, against cases worked by hand."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from deapx import plots

# Three runs that count evaluations differently. The last stops early.
CURVES = pd.DataFrame(
    {
        "run": [0, 0, 0, 1, 1, 1, 2, 2],
        "gen": [0, 1, 2, 0, 1, 2, 0, 1],
        "evaluations": [10, 20, 30, 10, 25, 40, 15, 20],
        "min": [9, 5, 1, 8, 2, 3, 7, 6],
    }
)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_convergence_holds_each_run_at_its_latest_value(ax):
    plots.plot_convergence({"none": CURVES[:0], "a": CURVES}, "min", x="evaluations", ax=ax)
    (line,), (band,) = ax.lines, ax.collections
    assert_allclose(line.get_xydata(), [(15, 8), (20, 6), (25, 5), (30, 2), (40, 3)])
    corners = band.get_paths()[0].vertices
    assert set(corners[corners[:, 0] == 40, 1]) == {2, 4.5}
    assert (ax.get_xlabel(), ax.get_yscale()) == ("Evaluations", "linear")


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 1e-3, 1e-9], "log"),
        ([1, 1e-9, 0], "symlog"),
        ([0, 1, 500], "linear"),
        ([1e3, 1, -1], "linear"),
    ],
)
def test_the_scale_is_logarithmic_where_it_suits_and_hides_no_value(ax, values, scale):
    curve = pd.DataFrame({"run": 0, "gen": range(3), "min": values})
    plots.plot_convergence({"a": curve}, "min", ax=ax)
    low, high = ax.get_ylim()
    assert ax.get_yscale() == scale
    assert low < min(values) < max(values) < high


def test_an_infinite_value_counts_as_the_largest(ax):
    curves = pd.DataFrame({"run": range(3), "gen": 0, "min": [1, 2, np.inf]})
    plots.plot_convergence({"a": curves}, "min", ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), [2])


@pytest.mark.parametrize(
    ("better", "target", "shares"),
    [("lower", 2, {10: 0, 25: 1, 30: 2, 40: 2}), ("higher", 8, {10: 2, 40: 2})],
)
def test_a_run_that_has_reached_the_target_stays_counted(ax, better, target, shares):
    plots.plot_success({"a": CURVES}, "min", target, better=better, x="evaluations", ax=ax)
    steps, reached = ax.lines[0].get_data()
    assert dict(zip(steps, 3 * reached, strict=True)) == pytest.approx(shares)


def test_targets_get_harder_to_the_right_and_a_run_without_a_value_reaches_none(ax):
    plots.plot_targets({"a": [1, 3, np.nan, 2], "b": [5]}, better="lower", ax=ax)
    steps = [(5, 3), (3, 3), (3, 2), (2, 2), (2, 1), (1, 1), (1, 0)]
    assert_allclose(ax.lines[0].get_xydata() * [1, 4], steps)
    assert ax.xaxis_inverted()


def test_a_box_has_the_quartiles_the_median_and_the_outliers(ax):
    plots.plot_boxes({"none": [], "a": [1, 2, 3, 4, 50, np.nan]}, ax=ax)
    (outliers, median), (whiskers, box) = ax.lines, ax.collections
    assert_allclose([*outliers.get_xydata(), *median.get_xydata()], [(50, 1), (3, 1)])
    assert set(box.get_paths()[0].vertices[:, 0]) == {2, 4}
    assert_allclose(whiskers.get_segments()[0], [(1, 1), (2, 1)])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["none", "a"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda **options: plots.plot_convergence({"c": CURVES}, "min", **options),
        lambda **options: plots.plot_success({"c": CURVES}, "min", 2, better="lower", **options),
        lambda **options: plots.plot_growth({"c": CURVES}, column="min", **options),
        lambda **options: plots.plot_fronts({"c": CURVES}, "gen", "min", **options),
        lambda **options: plots.plot_boxes({"c": [1, 2]}, **options),
        lambda **options: plots.plot_targets({"c": [1, 2]}, better="lower", **options),
        lambda **options: plots.plot_roc({"c": [[0, 1]]}, **options),
    ],
)
def test_a_method_shown_alone_keeps_its_colour_and_marker(ax, draw):
    draw(styles=plots.method_styles("abc"), ax=ax)
    (line,) = (line for line in ax.lines if line.get_label() == "c")
    assert (line.get_color(), line.get_marker()) == ("#009E73", "s")
    with pytest.raises(ValueError, match="styles"):
        draw(styles=plots.method_styles("ab"), ax=ax)
