import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.exceptions import NotFittedError

import deapx

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "income ($)": np.where(rng.random(90) < 0.2, np.nan, rng.normal(1e6, 1e4, 90)),
        "numbers": pd.array(rng.choice([1, 2, 7, None], 90), dtype="Int64"),
        'town\n"""': rng.choice(["Cork", " it's ", "", None], 90),
        "grade": pd.Categorical(rng.choice([1.0, 2.0, np.nan], 90)),
        "member": rng.random(90) < 0.5,
    }
)


def fit(X=TABLE, classes=2):
    y = np.array(["no", "yes", "maybe"])[np.arange(len(X)) % classes]
    return deapx.GPClassifier(population_size=30, generations=3, random_state=0).fit(X, y)


def standalone(model):
    namespace = {}
    exec(model.formula("numpy"), namespace)
    return namespace["formula"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.filterwarnings("ignore::deapx.data.ColumnWarning")
def test_the_numpy_form_gives_the_models_values_from_the_users_columns(classes):
    model = fit(classes=classes)
    terms = [f"{at}.5 * `{name}`" for at, name in enumerate(deapx.trees.column_names(model.pset_))]
    model.trees_[0] = deapx.parse_formula(" + ".join(terms), model.pset_)  # reads every feature
    new = TABLE.copy()
    new.iloc[0, 2] = "unseen"
    for given in new, new.iloc[:, ::-1], new.to_dict("list"), new.to_numpy():
        np.testing.assert_array_equal(standalone(model)(given), model.formula_values(new))


def test_a_model_fitted_without_names_is_read_by_position():
    X = np.random.default_rng(1).normal(size=(40, 3))
    model = fit(X)
    for given in X, pd.DataFrame(X), {f"x{at}": X[:, at] for at in range(3)}:
        np.testing.assert_array_equal(standalone(model)(given), model.formula_values(X))


def test_text_and_sympy_give_the_models_values_in_the_users_units():
    X = pd.DataFrame(np.random.default_rng(2).normal(5000, 100, (40, 2)), columns=["a", "b c"])
    model = fit(X)
    assert model.formula(simplify=False) == model.formula_
    tree = deapx.parse_formula(model.formula(), model.pset_)
    expected = model.formula_values(X)
    np.testing.assert_array_equal(deapx.evaluate_trees([tree], model.pset_, X)[0], expected)
    assert model.feature_counts() == deapx.feature_counts(tree, model.pset_)
    symbols = [sympy.Symbol(name, real=True) for name in X]
    function = sympy.lambdify(symbols, model.formula("sympy"))
    np.testing.assert_allclose(function(*X.to_numpy().T), expected)


def test_each_of_several_classes_has_its_formula():
    model = fit(TABLE[["numbers", "member"]], classes=3)
    labels = [line.split(":")[0] for line in model.formula(digits=2).splitlines()]
    assert labels == list(model.formula("latex")) == ["maybe", "no", "yes"]


def test_mistakes_are_refused():
    with pytest.raises(NotFittedError):
        deapx.GPClassifier().formula()
    with pytest.raises(ValueError, match="Did you mean 'latex'"):
        fit().formula("LaTeX")
    with pytest.raises(ValueError, match="digits"):
        fit().formula("numpy", digits=3)
