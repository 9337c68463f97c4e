import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.data import TableEncoder
from deapx.formulas import explanation
from deapx.formulas.explanation import Explanation
from deapx.formulas.terms import negated_sum
from deapx.tasks import IdentityLink

SMALL = {"population_size": 40, "generations": 4, "random_state": 0}


def loans(rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.normal(50, 10, rows).round(1),
            "debt": rng.gamma(2, 5, rows).round(1),
            "home": rng.choice(["own", "rent", "other"], rows, p=[0.3, 0.6, 0.1]),
            "late": rng.choice(["no", "yes"], rows, p=[0.8, 0.2]),
        },
        index=[f"loan {row}" for row in range(rows)],
    )
    risk = X["debt"] / 4 - X["income"] / 6 + 2 * (X["late"] == "yes") - (X["home"] == "own")
    X.loc[X.index[::17], "income"] = np.nan
    return X, risk + rng.normal(0, 0.5, rows)


def written(text, X):
    encoder = TableEncoder.fit(X, names=X.columns)
    pset = deapx.primitive_set(encoder.feature_names, functions=deapx.trees.FUNCTIONS)
    return deapx.Formula((deapx.parse_formula(text, pset),), pset, encoder, IdentityLink(7.0), True)


@pytest.fixture(scope="module")
def models():
    X, risk = loans()
    is_bad, bands = risk > risk.median(), pd.qcut(risk, 3, labels=["low", "mid", "top"])
    return {
        "readable": deapx.GPEnsembleClassifier(80, random_state=0).fit(X, is_bad),
        "ensemble": deapx.GPEnsembleClassifier(max_terms=40, random_state=0).fit(X, is_bad),
        "regressor": deapx.GPRegressor(max_evaluations=1000, random_state=0).fit(X, risk),
        "tree": deapx.GPClassifier(**SMALL).fit(X, is_bad),
        "bands": deapx.GPEnsembleClassifier(150, random_state=0).fit(X, bands),
    }


@pytest.mark.parametrize("name", ["readable", "ensemble", "regressor", "tree"])
def test_contributions_and_reasons_add_up_and_survive_a_file(models, name, tmp_path):
    model, X = models[name], loans()[0]
    score = getattr(model, "decision_function", model.predict)
    parts, reasons = model.contributions(X), model.reasons(X)
    assert parts.index.equals(X.index)
    assert parts.columns.is_unique
    assert parts["constant"].nunique() == 1
    assert {column for term in parts.columns[:-1] for column in term.split(" & ")} <= set(X)
    np.testing.assert_allclose(parts.sum(axis=1), score(X), atol=1e-9)
    typical = X[:1].assign(home="rent", late="no")
    typical[["income", "debt"]] = [column.fill for column in model.encoder_.columns[:2]]
    np.testing.assert_allclose(reasons.sum(axis=1), score(X) - score(typical), atol=1e-9)
    assert not model.reasons(typical).to_numpy().any()
    deapx.save(model, tmp_path / "m.json")
    loaded = deapx.load(tmp_path / "m.json")
    pd.testing.assert_frame_equal(loaded.contributions(X), parts)
    pd.testing.assert_frame_equal(loaded.reasons(X[5:6]), reasons[5:6])


def test_each_class_has_its_own_columns(models):
    model, X = models["bands"], loans()[0]
    parts = model.contributions(X)
    for position, label in enumerate(model.classes_):
        np.testing.assert_allclose(
            parts[label].sum(axis=1), model.decision_function(X)[:, position]
        )
        pd.testing.assert_frame_equal(model.contributions(X, label=label), parts[label])
    both = [models["readable"].contributions(X, label=label) for label in (False, True)]
    pd.testing.assert_frame_equal(both[0], -both[1])
    with pytest.raises(ValueError, match="Did you mean 'low'"):
        model.reasons(X, label="lo")
    with pytest.raises(ValueError, match="for classifiers"):
        models["regressor"].contributions(X, label=1)


def test_terms_are_those_worked_by_hand():
    X = loans()[0].dropna()
    text = "1 - (2 * (debt + income * debt - 3) - `home=own`) + 4 * `home=rent` - sin(debt) / 2"
    formula = written(text, X)
    expected = {
        "debt": -2 * X["debt"] - np.sin(X["debt"]) / 2,
        "income & debt": -2 * X["income"] * X["debt"],
        "home": X["home"].map({"own": 1.0, "rent": 4.0, "other": 0.0}),
        "constant": 7.0,
    }
    found = Explanation(formula).contributions(formula.features(X)).set_axis(X.index)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected))
    assert formula.used_columns() == [0, 1, 2]
    negative = formula.with_trees([negated_sum(formula.trees[0], formula.pset)])
    np.testing.assert_allclose(negative.values(X), -formula.values(X))


def test_no_term_takes_the_name_of_a_column():
    X = pd.DataFrame(np.eye(4) + 0.5, columns=["constant", "a", "b", "a & b"])
    names = [term.name for term in written("constant + a * b + `a & b`", X).terms()]
    assert names == ["constant", "(a & b)", "a & b", "(constant)"]


def test_reasons_are_shapley_values_whatever_the_offsets_and_blocks(monkeypatch):
    monkeypatch.setattr(explanation, "_BLOCK_VALUES", 30)
    X = loans(20)[0].dropna()
    formula = written("max(income, 5 * debt) + debt * `late=yes` + sqrt(income) + 100", X)
    found = Explanation(formula).reasons(formula.features(X))
    typical = {column.name: column.fill for column in formula.encoder.columns[:2]} | {"late": "no"}
    expected = pd.DataFrame(0.0, found.index, list(typical))
    for order in itertools.permutations(typical):
        mixed = X.assign(**typical)
        for name in order:
            before, mixed = formula.predict(mixed), mixed.assign(**{name: X[name]})
            expected[name] += (formula.predict(mixed) - before) / math.factorial(3)
    pd.testing.assert_frame_equal(found, expected)


def test_importance_is_influence_not_size_or_count():
    X = pd.DataFrame({"a": [1.0, 3, 1, 3], "b": [1000.0, 1000, 1001, 1001]})
    formula = written("3 * a + b + b - b", X)
    for by in "term", "column":
        assert dict(Explanation(formula).importance(formula.features(X), by)) == {"a": 3, "b": 0.5}


def test_importance_ranks_and_averages_classes(models):
    model, X = models["bands"], loans()[0]
    each = pd.concat([model.importance(X, label=label) for label in model.classes_], axis=1)
    assert model.importance(X).is_monotonic_decreasing
    assert dict(model.importance(X)) == pytest.approx(dict(each.sum(axis=1) / 3))


def test_an_undefined_row_keeps_its_score_in_the_constant():
    X = pd.DataFrame({"a": [1.0, 2, 1e200], "b": [1.0, 3, 1e200]})
    formula = written("a * a - b * b", X)
    with pytest.warns(UserWarning, match="undefined on 1"):
        found = Explanation(formula).contributions(formula.features(X))
    assert found.to_numpy().tolist() == [[1, -1, 0], [4, -9, 0], [0, 0, 7]]
    assert Explanation(formula).reasons(formula.features(X)).iloc[2].isna().all()
    limited = replace(formula, feature_limit=10.0)
    assert Explanation(limited).contributions(limited.features(X)).iloc[2].tolist() == [
        100,
        -100,
        0,
    ]
