import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import deapx
from deapx.plots import plot_front, plot_predictions, plot_residuals, plot_tree

BOTH = pytest.mark.parametrize("plot", [plot_predictions, plot_residuals])


def axes():
    return Figure().subplots()


def fitted(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(-1, 2, rows)})
    y = (X["a"] ** 2 + rng.normal(0, 0.1, rows)).rename("cost in $ or $")
    return LinearRegression().fit(X, y), X, y


def test_each_row_is_a_dot():
    model, X, y = fitted(50)
    predicted = model.predict(X)
    ax = plot_predictions(model, X, y, ax=axes())
    np.testing.assert_allclose(ax.collections[0].get_offsets(), np.c_[y, predicted])
    assert f"R² {r2_score(y, predicted):.4f}" in ax.get_title("left")
    assert ax.get_xlabel() == r"Observed cost in \$ or \$"
    ax = plot_residuals(model, X, y, ax=axes())
    np.testing.assert_allclose(ax.collections[0].get_offsets(), np.c_[predicted, y - predicted])


@BOTH
def test_many_rows_are_counted_in_cells(plot):
    counts = plot(*fitted(20_000), ax=axes()).collections[0].get_array()
    assert len(counts) < 3000
    assert counts.sum() == 20_000


def test_the_median_follows_the_missing_term():
    model, X, y = fitted(20_000)
    at, median = plot_residuals(model, X, y, ax=axes()).lines[1].get_data()
    a = (np.asarray(at) - model.intercept_) / model.coef_[0]
    np.testing.assert_allclose(median, a**2 - at, atol=0.02)


@BOTH
def test_a_wild_prediction_is_counted_and_leaves_the_axes_alone(plot):
    model, X, y = fitted(200)
    X.loc[0, "a"] = 1e200
    ax = plot(model, X, y, ax=axes())
    assert "Too far off to draw: 1" in ax.get_title("left")
    assert np.abs([*ax.get_xlim(), *ax.get_ylim()]).max() < 10


@BOTH
@pytest.mark.parametrize("rows", [1, 200, 4000])
def test_a_constant_is_drawn(plot, rows):
    X, y = np.zeros((rows, 1)), np.ones(rows)
    ax = plot(DummyRegressor().fit(X, y), X, y, ax=axes())
    ax.figure.savefig(io.BytesIO(), dpi=20)
    assert ax.get_title("left").startswith("RMSE 0")


@BOTH
def test_mistakes_are_named(plot):
    model, X, y = fitted(20)
    with pytest.raises(ValueError, match="regressor, not a DummyClassifier"):
        plot(DummyClassifier().fit(X, y > 1), X, y, ax=axes())
    with pytest.raises(ValueError, match="19"):
        plot(model, X, y[1:], ax=axes())


def test_a_regressors_front_and_tree_are_drawn():
    _, X, y = fitted(100)
    model = deapx.GPRegressor(max_evaluations=1000, random_state=0).fit(X, y)
    front, chosen = plot_front(model, ax=axes()).lines
    np.testing.assert_allclose(front.get_xydata(), model.front_[["size", "rmse"]])
    error = np.sqrt(np.mean((model.predict(X) - y) ** 2))
    np.testing.assert_allclose(chosen.get_xydata(), [[model.n_nodes_, error]], rtol=0.01)
    assert "a" in [text.get_text() for text in plot_tree(model, ax=axes()).texts]
