import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_iris

import deapx
from deapx.tasks import validation_split

X, y = load_breast_cancer(return_X_y=True)
IRIS = load_iris(return_X_y=True)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(y))
FRAME = pd.DataFrame(X[:, :3] + np.array([0, 1e9, 0]), columns=["a", "b c", "d"])


def small(**arguments):
    budget = {"population_size": 60, "generations": 8, "random_state": 0}
    return deapx.GPClassifier(**budget | arguments)


def best_balanced_accuracy(y, scores, sample_weight=None):
    false, true, _ = metrics.roc_curve(y, scores, sample_weight=sample_weight)
    return (1 + (true - false).max()) / 2


def negated_log_loss(y, scores, sample_weight=None):
    losses = np.logaddexp(0, np.where(y, -scores, scores)).clip(max=52 * np.log(2))
    return -np.average(losses, weights=sample_weight)


def early_rows(y, scores, sample_weight=None):
    return deapx.auc(y[:99], scores[:99], sample_weight=sample_weight)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("fitness", "twin"),
    [
        ("auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
        ("balanced_accuracy", best_balanced_accuracy),
        ("log_loss", negated_log_loss),
        (best_balanced_accuracy, best_balanced_accuracy),
    ],
)
def test_fitness_is_the_measure_less_parsimony(fitness, twin, weights):
    model = small(fitness=fitness, parsimony=0.001, generations=3).fit(X, y, weights)
    values = model.formula_values(X)
    expected = twin(y, values, sample_weight=weights) - 0.001 * model.n_nodes_
    assert model.logbook_[-1]["best_fitness"] == pytest.approx(expected)
    tree, auc = (model.front_members_[0][-1][key] for key in ("tree", "auc"))
    (values,) = deapx.trees.evaluate_trees([tree], model.pset_, model.features(X))
    assert auc == pytest.approx(metrics.roc_auc_score(y, values, sample_weight=weights))


def test_a_fitness_function_gets_the_rows_in_their_order():
    model = small(fitness=early_rows).fit(X, y)
    assert model.logbook_[-1]["best_fitness"] == early_rows(y, model.formula_values(X))


def test_whole_weights_are_repeated_rows():
    weighted = small(scale=None).fit(X, y, WEIGHTS)
    repeated = small(scale=None).fit(X.repeat(WEIGHTS, axis=0), y.repeat(WEIGHTS))
    assert weighted.formula_ == repeated.formula_
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))


def test_parsimony_shrinks_the_population():
    free, taxed = (small(parsimony=p, generations=20).fit(X, y).logbook_[-1] for p in (0, 0.01))
    assert taxed["mean_size"] < free["mean_size"] / 2


def test_early_stopping_keeps_the_best_on_rows_that_it_did_not_train_on():
    model = small(patience=4, generations=500).fit(X, y)
    train, held_out = validation_split(y, 0.2, np.random.default_rng(0))
    scores = model.logbook_.select("validation_score")
    assert len(scores) == np.argmax(scores) + 5 == len(model.staged_trees_)
    plain = small(generations=len(scores) - 1, scale=None).fit(X[train], y[train])
    stopped = small(patience=4, generations=500, scale=None).fit(X, y)
    aucs = [deapx.auc(y[held_out], row) for row in plain.staged_formula_values(X[held_out])]
    assert stopped.trees_ == plain.staged_trees_[np.argmax(aucs)]
    assert scores[-1] == deapx.auc(y[held_out], model.formula_values(X[held_out]))


def test_each_class_stops_and_resumes_by_itself():
    model = small(patience=3, generations=50, warm_start=True).fit(*IRIS)
    for _ in range(2):
        log = pd.DataFrame(model.logbook_).groupby("label")["gen"].agg(list)
        assert all(numbers == list(range(len(numbers))) for numbers in log)
        assert model.staged_formula_values(IRIS[0]).shape == (log.map(len).max(), 150, 3)
        assert model.staged_trees_[-1] == model.trees_
        model.fit(*IRIS)


def test_a_warm_start_continues_the_run_also_from_a_file(tmp_path):
    model = small(warm_start=True).fit(X, y)
    log, stages = list(model.logbook_), model.staged_trees_
    deapx.save(model, tmp_path / "model.json")
    populations = model.populations_
    assert (model.fit(X, y).trees_, model.populations_) == (stages[-1], populations)
    model.set_params(generations=20).fit(X, y)
    assert (model.logbook_[:9], model.staged_trees_[:9]) == (log, stages)
    assert model.logbook_.select("gen") == list(range(21))
    assert model.logbook_[9]["best_fitness"] >= log[-1]["best_fitness"]
    loaded = deapx.load(tmp_path / "model.json").set_params(generations=20).fit(X, y)
    pd.testing.assert_frame_equal(loaded.front_, model.front_)


def test_a_warm_start_scores_the_old_trees_on_the_new_rows():
    model = small().fit(X, y).set_params(warm_start=True, generations=9).fit(X, 1 - y)
    assert model.trees_[0].fitness.values == (deapx.auc(1 - y, model.formula_values(X)),)


def test_a_warm_start_refuses_what_it_cannot_continue(tmp_path):
    for change, table, labels, message in [
        ({"generations": 7}, X, y, "generations"),
        ({"max_size": 2}, X, y, "exceed max_size"),
        ({"functions": ["add"]}, X, y, "uses .* does not define"),
        ({}, X, y + 1, "classes"),
        ({}, X[:, :5], y, "features"),
    ]:
        with pytest.raises(ValueError, match=message):
            small().fit(X, y).set_params(warm_start=True, **change).fit(table, labels)
    deapx.save(small().fit(X, y), tmp_path / "model.json")
    with pytest.raises(ValueError, match="last populations"):
        deapx.load(tmp_path / "model.json").set_params(warm_start=True).fit(X, y)


@pytest.mark.parametrize("scale", [None, "auto", "standard"])
def test_initial_formulas_are_in_the_users_names_and_units(scale):
    model = small(initial_formulas=["`b c` - 2 * d / a"], generations=0, scale=scale).fit(FRAME, y)
    (values,) = deapx.trees.evaluate_trees(
        model.populations_[0][:1], model.pset_, model.features(FRAME)
    )
    np.testing.assert_allclose(values - 1e9, X[:, 1] - 2 * X[:, 2] / X[:, 0], atol=1e-5)
    assert len(model.populations_[0]) == 60


def test_a_models_own_formula_seeds_the_same_tree():
    first = small(scale="standard").fit(-FRAME, y)
    second = small(scale="standard", initial_formulas=first.formula_, generations=0).fit(-FRAME, y)
    assert str(second.populations_[0][0]) == str(first.trees_[0])


def test_the_front_is_that_of_every_tree_made():
    seen = []

    def watch(toolbox):
        evaluate = toolbox.evaluate
        toolbox.register("evaluate", lambda t: seen.append((len(t), *evaluate(t))) or evaluate(t))

    watched = small(configure=watch).fit(X, y)
    best = pd.DataFrame(seen).groupby(0)[1].max().cummax().drop_duplicates()
    for model in (watched, small().fit(X, y)):
        assert dict(model.front_[["size", "auc"]].to_numpy()) == best.to_dict()


@pytest.mark.parametrize(("patience", "column"), [(None, "auc"), (8, "validation_auc")])
def test_a_picked_model_is_the_best_within_the_size(patience, column):
    model = small(patience=patience).fit(X, y)
    before, front = model.predict_proba(X), model.front_.query("size <= 7")
    picked = model.pick(X, y, max_size=7)
    assert picked.formula_ == front["formula"][front[column].idxmax()]
    assert picked.n_nodes_ <= 7
    assert picked.calibrations_[0].threshold == deapx.fit_threshold(y, picked.formula_values(X))
    np.testing.assert_array_equal(model.predict_proba(X), before)
    with pytest.raises(ValueError, match="max_size"):
        model.pick(X, y, max_size=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fitness": "f1"}, "fitness"),
        ({"fitness": lambda y, scores: scores}, "fitness must return one number"),
        ({"parsimony": -1}, "parsimony"),
        ({"patience": 0}, "patience"),
        ({"patience": 2, "validation_fraction": 2}, "validation_fraction"),
        ({"patience": 2, "validation_fraction": 0.002}, "rarest class"),
        ({"warm_start": "yes"}, "warm_start"),
        ({"initial_formulas": 3}, "initial_formulas"),
        ({"initial_formulas": ["x0", "age"]}, r"initial_formulas\[1\].*no column 'age'"),
        ({"initial_formulas": ["x0 + x1"], "max_size": 2}, "max_size=2"),
        ({"initial_formulas": ["x0"] * 61}, "population_size"),
    ],
)
def test_a_bad_option_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        small(**arguments).fit(X, y)


@pytest.mark.parametrize("weightless", [[0], [0, 2]])
def test_a_class_of_no_weight_keeps_its_column(weightless, tmp_path):
    flowers, kinds = IRIS
    kept = ~np.isin(kinds, weightless)
    model = small(patience=3).fit(flowers, kinds, sample_weight=kept)
    deapx.save(model, tmp_path / "model.json")
    probabilities = deapx.load(tmp_path / "model.json").predict_proba(flowers)
    assert model.classes_.tolist() == [0, 1, 2]
    assert probabilities[:, weightless].max() < 1e-6
    assert model.score(flowers[kept], kinds[kept]) > 0.9


def test_a_fitness_that_is_never_a_number_is_refused():
    with pytest.raises(ValueError, match="NaN or -inf for every formula"):
        small(fitness=lambda y, scores: np.nan).fit(X, y)


def test_a_wide_table_too_thin_for_twins_gets_the_least_confidence():
    table = np.random.default_rng(0).normal(size=(48, 60))
    assert small(generations=0).fit(table, np.arange(48) % 24).confidence_ == 0.02


def test_twins_share_the_models_encoding_and_their_failure_is_told():
    rng, labels = np.random.default_rng(0), np.arange(24) % 2
    table = (
        pd.DataFrame(rng.normal(size=(24, 30)))
        .add_prefix("x")
        .assign(stage=[*"12" * 11, "3", "4a"])
    )
    assert small().fit(table, labels).confidence_ < 1
    tied_to_rows = small(fitness=lambda y, scores: np.average(scores * y, weights=np.ones(24)))
    with pytest.warns(UserWarning, match="far too sure"):
        assert tied_to_rows.fit(table, labels).confidence_ == 1
