import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import deapx
from deapx import plots

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "dose": RNG.uniform(0, 10, 201),
        "age": RNG.uniform(20, 80, 201),
        "$ward$": RNG.choice(["a", "b", "$c^$"], 201, p=[0.6, 0.3, 0.1]),
    }
)


def regressor(text):
    model = deapx.GPRegressor(max_evaluations=1, random_state=0).fit(X, X["dose"])
    pset = deapx.primitive_set(model.encoder_.feature_names)
    formula = deapx.Formula((deapx.parse_formula(text, pset),), pset, model.encoder_, model._link)
    model.model_ = formula
    return model


@pytest.fixture(scope="module")
def model():
    return regressor("100 + 2 * dose - 3 * `$ward$=b` + dose * age / 100")


def axes():
    return Figure(layout="constrained").subplots()


def test_curves_bars_and_maps_show_effects_from_the_typical_row_on_one_scale(model):
    dose, age = (column.fill for column in model.encoder_.columns[:2])
    figure = plots.plot_terms(model, X)
    figure.canvas.draw()
    plt.close(figure)
    curve, bars, pair = (
        plots.plot_term(model, X, n, ax=axes()) for n in model.contributions(X).columns[:3]
    )
    assert figure.axes[0].get_xlabel() == "dose"
    x, y = curve.lines[0].get_data()
    np.testing.assert_allclose(y, 2 * (x - dose))
    assert [bar.get_height() for bar in bars.containers[0]] == [0, -3, 0]
    assert [tick.get_text() for tick in bars.get_xticklabels()] == ["a", "b", r"\$c^\$"]
    assert curve.get_ylim() == bars.get_ylim()
    mesh = pair.collections[0]
    assert mesh.get_array()[0, -1] == pytest.approx(
        (x[-1] * X["age"].quantile(0.005) - dose * age) / 100
    )
    assert mesh.get_clim()[1] >= y.max()


def test_a_term_of_three_columns_is_drawn_by_column():
    tangled = regressor("dose * age * `$ward$=a`")
    dots = plots.plot_term(tangled, X, "age", ax=axes()).collections[0].get_offsets()
    np.testing.assert_allclose(dots[:, 1], tangled.reasons(X)["age"])


def test_a_rows_bars_are_its_reasons_largest_first(model):
    row = int(np.flatnonzero(X["$ward$"] == "b")[0])
    ax = plots.plot_reasons(model, X, row, ax=axes())
    expected = sorted(model.reasons(X).iloc[row], key=abs, reverse=True)
    assert [bar.get_width() for bar in ax.containers[0]] == pytest.approx(expected)
    assert r"\$ward\$ = b (typical: a)" in [tick.get_text() for tick in ax.get_yticklabels()]
    few = plots.plot_reasons(model, X, row, top=1, ax=axes())
    assert [bar.get_width() for bar in few.containers[0]] == pytest.approx(
        [expected[0], sum(expected[1:])]
    )


def test_importance_is_drawn_as_given(model):
    ax = plots.plot_importance(model.importance(X), top=2, ax=axes())
    assert [bar.get_width() for bar in ax.containers[0]] == list(model.importance(X)[:2])


def test_calibration_has_the_share_of_each_group():
    chances = np.repeat([0.1, 0.7], 50)
    happened = np.r_[np.arange(50) < 10, np.arange(50) < 30]
    ax = plots.plot_calibration({"model": (happened, chances)}, ax=axes())
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0.1, 0.2], [0.7, 0.6]])


def test_mistakes_are_named(model):
    with pytest.raises(ValueError, match="Did you mean 'dose'"):
        plots.plot_term(model, X, "does")
    with pytest.raises(ValueError, match="0 to 200"):
        plots.plot_reasons(model, X, 201)
    with pytest.raises(ValueError, match="FuzzyClassifier"):
        plots.plot_terms(deapx.FuzzyClassifier(), X)
