import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

import deapx
from deapx.additive.gain import GainFitness
from deapx.tasks import CLASSIFICATION

POINTS, Y = make_circles(400, noise=0.1, factor=0.5, random_state=0)
X = pd.DataFrame({"width (mm)": 500 + 20 * POINTS[:, 0], "depth": POINTS[:, 1] / 1000})


@parametrize_with_checks(
    [deapx.GPEnsembleClassifier(max_terms=25), deapx.GPEnsembleClassifier(60)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "cuts and samples count each row once"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module", params=[None, 40])
def model(request):
    return deapx.GPEnsembleClassifier(request.param, max_terms=100, random_state=0).fit(
        X[:300], Y[:300]
    )


def test_it_learns_what_no_line_can(model):
    assert deapx.auc(Y[300:], model.predict_proba(X[300:])[:, 1]) > 0.97


def test_the_printed_formula_is_the_model_in_the_users_names_and_units(model):
    names = {"w": X["width (mm)"], "depth": X["depth"], "min": np.minimum, "max": np.maximum}
    names["log"] = np.log
    names["softsign"] = lambda v: v / (1 + abs(v))
    values = eval(model.formula_.replace("`width (mm)`", "w"), names)
    np.testing.assert_allclose(1 / (1 + np.exp(-values)), model.predict_proba(X)[:, 1], rtol=1e-12)


def test_it_saves_loads_and_exports(model, tmp_path):
    deapx.save(model, tmp_path / "model.json")
    twin, namespace = deapx.load(tmp_path / "model.json"), {}
    np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))
    exec(twin.formula("numpy"), namespace)
    np.testing.assert_array_equal(namespace["formula"](X), model.decision_function(X))


@pytest.mark.parametrize("max_nodes", [6, 21])
def test_every_operator_feature_and_constant_counts_as_a_node(max_nodes):
    model = deapx.GPEnsembleClassifier(max_nodes, max_terms=20, random_state=0).fit(POINTS, Y)
    tokens = re.findall(r"[^(), ]+", str(model.trees_[0]))
    assert len(tokens) == model.n_nodes_ <= max_nodes


def test_several_classes_share_the_budget():
    X, y = deapx.load_dataset("iris")
    model = deapx.GPEnsembleClassifier(45, max_terms=50, random_state=0).fit(X, y)
    assert (model.n_nodes_ <= 45, model.formula_.count("\n")) == (True, 2)
    assert model.score(X, y) > 0.9
    with pytest.raises(ValueError, match=r"max_nodes, for 3 classes, must be .* from 15"):
        model.set_params(max_nodes=12).fit(X, y)


def test_boosting_stops_early_on_noise_and_takes_registered_operators():
    mated = []

    def configure(toolbox):
        toolbox.register("mate", lambda a, b: mated.append(1) or (a, b))

    labels = np.random.default_rng(0).integers(2, size=400)
    model = deapx.GPEnsembleClassifier(configure=configure, random_state=0).fit(X, labels)
    assert mated
    assert model.formula_.count("softsign") < 100


def test_the_budget_binds_registered_operators_and_own_primitives_work():
    def configure(toolbox):
        toolbox.pset.addPrimitive(np.hypot, 2)
        toolbox.register("mutate", deapx.mut_subtree, pset=toolbox.pset)

    model = deapx.GPEnsembleClassifier(16, functions=["add"], configure=configure, random_state=0)
    assert model.fit(X, Y).n_nodes_ <= 16
    assert "hypot" in model.formula_


def test_a_warm_start_never_validates_on_rows_that_it_trained_on():
    model = deapx.GPClassifier(population_size=20, generations=1, warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="trained on those rows"):
        model.set_params(generations=3, patience=2).fit(X, Y)


def test_the_gain_is_that_of_a_joint_newton_step():
    rng, pset = np.random.default_rng(0), deapx.primitive_set(2)
    known = np.vstack([np.ones(400), POINTS[:, 0]])
    gradient, hessian = CLASSIFICATION.derivatives(Y, rng.normal(size=400))
    fitness = GainFitness(pset, POINTS, gradient, hessian, known, n_rows=400, rng=rng, ridge=0)

    def newton_gain(basis):
        return (
            (basis @ gradient) @ np.linalg.solve((basis * hessian) @ basis.T, basis @ gradient) / 2
        )

    value = POINTS[:, 1] ** 2 + POINTS[:, 0]
    expected = newton_gain(np.vstack([known, value / (1 + abs(value))])) - newton_gain(known)
    assert fitness(deapx.Tree.from_string("add(mul(x1, x1), x0)", pset)) == pytest.approx(
        (expected,)
    )
