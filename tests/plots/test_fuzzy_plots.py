import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import deapx
from deapx import plots

X, Y = (part[:200] for part in deapx.make_2d_problem(0))
FRAME = pd.DataFrame(X * 100, columns=[r"$\bad$", "dose"])
REGION = {"bounds": {0: (40, 70), "dose": (30, 60)}}


@pytest.fixture(scope="module")
def model():
    learner = deapx.FuzzyClassifier(regions=[REGION])
    return deapx.PDIBaggingClassifier(learner, n_estimators=2, random_state=0).fit(FRAME, Y)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_memberships_show_four_terms_before_and_after(model, ax):
    assert plots.plot_memberships(model, "dose", ax=ax) is ax
    dashed = [line.get_ydata() for line in ax.lines[:-2] if line.get_linestyle() == "--"]
    assert len(ax.lines[:-2]) == 8
    np.testing.assert_allclose(np.sum(dashed, axis=0), 1)
    assert ax.lines[0].get_xdata()[-1] == np.ceil(FRAME["dose"].max() / 10) * 10


def test_the_map_shows_predictions_and_the_region_in_the_users_units(model, ax):
    plots.plot_decision_map(model, FRAME, Y, ax=ax)
    shading = ax.images[0].get_array()
    assert (shading[0].mean(), shading[-1].mean()) == pytest.approx((0, 1), abs=0.2)
    assert ax.patches[0].get_bbox().bounds == pytest.approx((40, 30, 30, 30))


def test_virtual_points_are_linked_to_their_sources(model, ax):
    plots.plot_virtual_points(model, FRAME, Y, ax=ax)
    links, layer = np.array(ax.collections[2].get_segments()), model.layers_[1]
    np.testing.assert_array_equal(links[:, 0], FRAME.to_numpy()[layer.rows])
    np.testing.assert_array_equal(links[:, 1], layer.points)


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_names_stay_text_and_saving_leaves_styles_alone(model, ax, tmp_path, suffix):
    before = dict(mpl.rcParams)
    plots.save_figure(plots.plot_memberships(model, ax=ax), tmp_path / f"figure.{suffix}")
    assert (tmp_path / f"figure.{suffix}").stat().st_size > 1000
    assert dict(mpl.rcParams) == before
