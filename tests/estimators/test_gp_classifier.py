import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from deap import gp, tools
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

import deapx
from deapx import GPClassifier

X, y = load_breast_cancer(return_X_y=True)
X_TRAIN, X_TEST, Y_TRAIN, Y_TEST = train_test_split(X, y, stratify=y, random_state=0)


def small(**arguments):
    return GPClassifier(**{"population_size": 60, "generations": 8, "random_state": 0} | arguments)


@dataclass(frozen=True)
class PlainToolbox:
    """Unlike a function, it prints alike in every process, as the names of tests must."""

    def __call__(self, X, y):
        return deapx.gp_toolbox(deapx.primitive_set(X.shape[1]), X, y, max_size=31)


@parametrize_with_checks(
    [small(), deapx.ToolboxClassifier(PlainToolbox(), population_size=60, generations=8)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("replacement", ["generational", "parents", "sweep", "crowding"])
def test_the_model_is_the_best_tree_of_the_same_run_on_the_toolbox(replacement):
    model = small(replacement=replacement, elitism=0, tournament_size=3).fit(X, y)
    toolbox = deapx.gp_toolbox(deapx.primitive_set(30), X, y, 3, 0, replacement, max_size=31)
    random.seed(0)
    made, rows = [], []
    for generation in deapx.iter_evolve(toolbox.population(n=60), toolbox, 0.8, 0.2, 8):
        made += generation.offspring
        fitness = [tree.fitness.values[0] for tree in generation.population]
        sizes = [len(tree) for tree in generation.population]
        rows.append((max(fitness), np.mean(fitness), np.mean(sizes)))
    best = max(made, key=lambda tree: (tree.fitness.values, -len(tree)))
    assert str(model.trees_[0]) == str(best)
    assert model.n_nodes_ == len(best)
    logged = model.logbook_.select("best_fitness", "mean_fitness", "mean_size")
    np.testing.assert_allclose(np.transpose(logged), rows)


def test_the_formula_text_gives_the_models_values_in_the_users_units():
    frame = pd.DataFrame(X[:, :3] * [1, 1, 1e-12] + [0, 1e9, 0], columns=["a", "b", "c"])
    model = small(functions=("add", "sub", "mul")).fit(frame, y)
    assert "/" in model.formula_  # only scaling can have put it there
    np.testing.assert_allclose(eval(model.formula_, dict(frame)), model.formula_values(frame))


def test_probabilities_keep_the_ranking_and_agree_with_the_threshold():
    model = small().fit(X_TRAIN, np.array(["no", "yes"])[Y_TRAIN])
    formula = gp.compile(model.trees_[0], model.pset_)
    values = np.array([formula(*row) for row in X_TEST])
    assert (np.diff(model.predict_proba(X_TEST)[values.argsort(), 1]) >= 0).all()
    expected = np.where(values > model.calibrations_[0].threshold, "yes", "no")
    assert (model.predict(X_TEST) == expected).all()
    assert roc_auc_score(Y_TEST, model.predict_proba(X_TEST)[:, 1]) > 0.9


def test_a_balanced_threshold_finds_more_of_a_rare_class():
    rng = np.random.default_rng(0)
    rare = rng.random(600) < 0.08
    table = rng.normal(size=(600, 2)) + 0.7 * rare[:, None]
    plain, balanced = (
        balanced_accuracy_score(rare, small(threshold_criterion=c).fit(table, rare).predict(table))
        for c in ("accuracy", "balanced_accuracy")
    )
    assert balanced > plain + 0.05


def test_each_stage_is_the_model_of_a_shorter_run():
    staged = small().fit(X_TRAIN, Y_TRAIN).staged_formula_values(X_TEST)
    assert staged.shape == (9, len(X_TEST))
    for generations in (0, 3, 8):
        shorter = small(generations=generations).fit(X_TRAIN, Y_TRAIN)
        np.testing.assert_array_equal(staged[generations], shorter.formula_values(X_TEST))


def test_several_classes_get_a_formula_each():
    iris = load_iris(as_frame=True)
    model = small().fit(iris.data, iris.target_names[iris.target])
    assert [line.split(": ")[0] for line in model.formula_.splitlines()] == list(iris.target_names)
    assert model.logbook_.select("label") == list(iris.target_names.repeat(9))
    assert model.n_nodes_ == sum(map(len, model.trees_))
    staged = model.staged_formula_values(iris.data)
    np.testing.assert_array_equal(staged[-1], model.formula_values(iris.data))
    for code, tree in enumerate(model.trees_):
        reached = roc_auc_score(iris.target == code, staged[-1, :, code])
        assert reached == pytest.approx(tree.fitness.values[0])


def test_configure_registers_operators_and_primitives_for_every_run():
    selections = []

    def configure(toolbox):
        def select(population, k):
            selections.append(int(toolbox.y.argmax()))
            return tools.selTournament(population, k, 3)

        toolbox.register("select", select)
        toolbox.pset.addPrimitive(lambda value: value * value, 1, name="square")

    model = small(configure=configure, functions=["sub"]).fit(*load_iris(return_X_y=True))
    assert set(selections) == {0, 50, 100}
    assert "square" in model.formula_
    assert model.score(*load_iris(return_X_y=True)) > 0.8


def test_a_seed_fixes_the_result_in_threads_and_spares_the_global_generators():
    def formula(seed):
        return small(random_state=seed).fit(X, y).formula_

    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    serial = [formula(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(formula, range(4))) == serial
    assert len({*serial, formula(None)}) == 5
    for generator in (np.random.default_rng, np.random.RandomState):
        assert formula(generator(1)) == formula(generator(1)) != formula(generator(2))
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


def test_another_process_predicts_and_refits_alike():
    model = small().fit(X, y)
    script = (
        "import pickle, sys; model, X, y = pickle.load(sys.stdin.buffer);"
        "pickle.dump((model.predict_proba(X), model.fit(X, y).formula_), sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((model, X, y))
    )
    probabilities, formula = pickle.loads(output)
    np.testing.assert_array_equal(probabilities, model.predict_proba(X))
    assert formula == model.formula_


HARD_CASES = {
    "shifted": lambda X: X + 1e9,
    "tiny": lambda X: X * 1e-12,
    "huge": lambda X: X * 1e150,
    "outlier": lambda X: np.vstack((np.full(30, 1e300), X[1:])),
    "missing": lambda X: np.where(np.random.default_rng(0).random(X.shape) < 0.03, np.nan, X),
    "constant_and_repeated": lambda X: np.column_stack((X, X[:, :3], np.ones(len(X)))),
    "float32": lambda X: np.asfortranarray(X, dtype=np.float32),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spoil", HARD_CASES.values(), ids=HARD_CASES)
def test_awkward_numbers_give_about_as_good_a_model(spoil):
    def mean_auc(train, test):
        models = [small(random_state=seed).fit(train, Y_TRAIN) for seed in range(5)]
        return np.mean([roc_auc_score(Y_TEST, model.decision_function(test)) for model in models])

    assert mean_auc(spoil(X_TRAIN), spoil(X_TEST)) > mean_auc(X_TRAIN, X_TEST) - 0.03


def test_predictions_are_finite_where_the_formula_overflows():
    model = small(functions=["mul", "sub"]).fit(X, y)
    wild = np.random.default_rng(0).choice([-1e308, 0, 1e308], size=(200, 30))
    assert not np.isfinite(model.formula_values(wild)).all()
    assert np.isfinite(model.decision_function(wild)).all()
    np.testing.assert_allclose(model.predict_proba(wild).sum(axis=1), 1)


def test_constant_features_predict_the_commoner_class():
    assert small().fit(np.ones((10, 2)), [0] * 3 + [1] * 7).predict([[1, 1]]) == [1]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(["a", "b"] * 5, dtype="category"),
        pd.Series(["a", "b"] * 5, dtype="string"),
        pd.Series([3, 7] * 5, dtype=object),
        pd.Series([3, 7] * 5, dtype="Int64"),
        [False, True] * 5,
    ],
)
def test_labels_come_back_as_they_were_given(labels):
    table = [[0], [1]] * 5
    assert small().fit(table, labels).predict(table).tolist() == list(labels)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 30, "only one class, 'a'"),
        ([0.5, 1.5] * 15, "y is continuous"),
        (range(30), "continuous or an identifier"),
        ([0, 1, np.nan] * 10, "missing labels.*row 2"),
        (["a", "b", np.nan] * 10, "missing labels"),
        (["a", "b", None] * 10, "missing labels"),
        (pd.Series(["a", "b", None] * 10, dtype="string"), "missing labels"),
        (np.array(["a", 1] * 15, dtype=object), "only numbers or only strings"),
        ([0, 1], "30 rows but y has 2"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        small().fit(X[:30], labels)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("population_size", 1),
        ("generations", -1),
        ("tournament_size", 0),
        ("replacement", "steady"),
        ("elitism", 10),
        ("elitism", 0.999),
        ("crossover_rate", 0.9),
        ("mutation_rate", -0.1),
        ("functions", ["plus"]),
        ("max_depth", -1),
        ("max_size", 0),
        ("init_depth", (2, 18)),
        ("scale", "minmax"),
        ("threshold_criterion", "f1"),
        ("configure", 3),
        ("random_state", -1),
        ("random_state", "0"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_the_model_unfitted(name, value):
    model = small(**{name: value})
    with pytest.raises(ValueError, match=name):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_an_interrupted_fit_keeps_the_earlier_model():
    def interrupt(toolbox):
        raise KeyboardInterrupt

    model = small().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(configure=interrupt).fit(X * 1e-12, y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        small().fit(frame, y).predict(frame[["b", "a"]])


def test_only_a_verbose_fit_shows_progress(capsys):
    small().fit(X, y)
    assert capsys.readouterr() == ("", "")
    small(verbose=True).fit(X, y)
    assert "9/9" in capsys.readouterr().err
