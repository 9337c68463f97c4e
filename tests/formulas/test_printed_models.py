import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import deapx
from deapx.cli.model_text import model_text
from deapx.formulas.conditions import add_conditions
from deapx.metrics import auc
from deapx.plots import plot_tree

rng = np.random.default_rng(0)
Z, OTHER = rng.normal(size=(2, 400))
PSET = deapx.primitive_set(["a", "b"], functions=deapx.trees.FUNCTIONS)
add_conditions(PSET)


def values(text, X):
    return deapx.evaluate_trees([deapx.parse_formula(text, PSET)], PSET, X)[0]


@pytest.mark.parametrize("digits", [1, 3, 4])
@pytest.mark.parametrize(
    ("a", "b", "formula", "scale"),
    [
        (48.1372 + Z / 1000, OTHER, "(a - 48.13723) * (a - 48.13723)", "auto"),
        (48.1372 + Z / 1000, OTHER, "(2 * a - 96.27446) * b", None),
        (OTHER + Z / 1e5, 2.54 * OTHER, "3.1370016 * a - 1.23504 * b", "auto"),
        (Z, OTHER, "1.000049 * a - a + 0.00001234 * b", "auto"),
        (Z.round(), OTHER, "b + 0.001 / (a - 1.00001)", "auto"),
    ],
)
def test_rounded_formulas_score_as_the_model_does(a, b, formula, scale, digits):
    X = pd.DataFrame({"a": a, "b": b})
    exact = values(formula, X)
    y = exact > np.median(exact)
    model = deapx.GPClassifier(
        population_size=2, generations=0, initial_formulas=[formula] * 2, scale=scale
    ).fit(X, y)
    text = model.formula(digits=digits)
    assert auc(y, values(text, X)) > 0.999
    latex = model.formula("latex", digits=digits)
    ax = plot_tree(model, digits=digits, ax=Figure().subplots())
    drawn = " ".join(label.get_text() for label in ax.texts)
    for number in re.findall(r"\d+\.\d+", text):
        assert number in latex
        assert number in drawn


def test_bare_trees_keep_the_digits_of_centres_and_of_constants_that_cancel():
    def text(formula, scaling=None):
        tree = deapx.parse_formula(formula, PSET)
        return deapx.formula_text(tree, PSET, scaling=scaling, digits=3)

    assert text("1.23456 * a", [(48.1372, 0.001), (0, 1)]) == "1.23 * ((a - 48.1372) / 0.001)"
    assert text("1.23456 * b * (a - 48.1372)").endswith("b * (a - 48.1372)")
    assert text("1.23456 * a - 1.23449 * b") == "1.23456 * a - 1.23449 * b"


def from_the_text(text, X):
    """Follow what ``show`` prints, with no other knowledge of the model."""
    if "sum of these lines" in text:
        sums = [block for block in text.split("\n\n") if block.startswith("Formula")]
        formulas = ["0 " + " ".join(re.findall(r"   ([+-] .*)", block)) for block in sums]
    else:
        lines = text.split("\n\nFeatures used")[0].split(":\n")[-1].splitlines()
        formulas = [line.split(": ")[-1] for line in lines]
    odds = [values(formula, X) for formula in formulas]

    def u(v):
        e = np.floor(np.log2(np.abs(v), where=v != 0, out=np.zeros_like(v)))
        return np.sign(v) * (1022 + e + np.abs(v) / 2**e)

    for at, table in enumerate(text.split(": cut-off ")[1:]):
        assert "u = sign(v) * (1022 + e + |v| / 2^e)" in text
        knots, z = np.array(re.findall(r"v = (\S+) +z = (\S+)", table), dtype=float).T
        given, points = u(odds[at]), u(knots)
        beyond = given - given.clip(points[0], points[-1])
        tail = 0.1 * np.log(1 + np.abs(beyond) / min(np.ptp(points), 1))
        odds[at] = np.interp(given, points, z) + np.sign(beyond) * tail
    shares = expit(np.column_stack(odds))
    if len(odds) == 1:
        return np.hstack([1 - shares, shares])
    assert "s divided by the sum of every class's s" in text
    return shares / shares.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        deapx.GPClassifier(population_size=40, generations=4, random_state=0),
        deapx.GPEnsembleClassifier(45, max_terms=10, random_state=0),
    ],
)
def test_what_is_shown_and_exported_gives_the_models_probabilities(model, classes):
    X = pd.DataFrame({"a": Z, "b": 5 + OTHER})
    signal = Z + OTHER * Z + np.random.default_rng(1).normal(size=len(Z))
    model.fit(
        X[:200], np.array(["no", "it's", "yes"])[np.digitize(signal, [0, 1][: classes - 1])][:200]
    )
    X = pd.concat([X, 7 * X])
    expected = model.predict_proba(X)
    np.testing.assert_allclose(from_the_text(model_text(model), X), expected, atol=1e-6)

    exported = {}
    exec(model.formula("numpy"), exported)
    np.testing.assert_allclose(exported["predict_proba"](X), expected, rtol=1e-14, atol=1e-300)
    np.testing.assert_array_equal(exported["predict"](X), model.predict(X))


def test_sympy_refuses_a_formula_that_is_too_long():
    tree = deapx.Tree([PSET.mapping["add"]] * 10_000 + [PSET.mapping["a"]] * 10_001)
    with pytest.raises(ValueError, match="20,001 nodes"):
        deapx.formula_sympy(tree, PSET)
