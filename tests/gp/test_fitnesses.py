import math
import operator
import pickle
import random

import numpy as np
import pytest
from deap import algorithms, base, gp
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import deapx
from deapx.gp import batch_fitness
from deapx.gp.fitness import MeasureFitness

PSET = deapx.primitive_set(3)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(1100, 3)).round(2)
Y = X[:, 0] * X[:, 1] + RNG.normal(size=len(X))
WEIGHTS = RNG.integers(0, 4, len(X)) / 7
ERRORS = {
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "nmse": lambda *args, **options: 1 - metrics.r2_score(*args, **options),
    "sse": lambda y, p, sample_weight: np.sum((y - p) ** 2 * or_ones(sample_weight)),
    "sae": lambda y, p, sample_weight: np.sum(abs(y - p) * or_ones(sample_weight)),
}


def or_ones(weights):
    return 1 if weights is None else weights


def grow(count=30, pset=PSET):
    return [deapx.Tree(deapx.gen_half_and_half(pset, 0, 3)) for _ in range(count)]


def parse(*texts, pset=PSET):
    return [deapx.parse_formula(text, pset) for text in texts]


def outputs(tree, pset=PSET):
    return np.broadcast_to(gp.compile(tree, pset)(*X.T), len(X)) * 1.0


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("measure", ERRORS)
def test_errors_agree_with_scikit_learn(measure, scaled, weights):
    pset = deapx.primitive_set(3)
    if measure in ("rmse", "sae"):
        pset.addPrimitive(lambda v: v - np.median(v), 1, name="centred")
    trees = grow(pset=pset)
    fitness = deapx.ErrorFitness(pset, X, Y, measure, scaled, sample_weight=weights)
    for tree, (error,) in zip(trees, fitness.batch(trees), strict=True):
        predicted = column = outputs(tree, pset)
        if scaled:
            varying = (column - column[0])[:, None]
            predicted = LinearRegression().fit(varying, Y, weights).predict(varying)
        assert error == pytest.approx(ERRORS[measure](Y, predicted, sample_weight=weights), 1e-9)
        slope, intercept = fitness.scaling(tree)
        np.testing.assert_allclose(slope * column + intercept, predicted, atol=1e-8)


@pytest.mark.parametrize("rows", [1, 20, 33, 1100])
def test_the_error_is_fsums_to_the_last_bit_in_any_batch(rows):
    trees, fitness = grow(400), deapx.ErrorFitness(PSET, X[:rows], Y[:rows])
    expected = [(math.fsum(((outputs(tree) - Y) ** 2)[:rows]) / rows,) for tree in trees]
    assert fitness.batch(trees) == expected
    assert list(map(pickle.loads(pickle.dumps(fitness)), trees)) == expected


@pytest.mark.parametrize("text", ["x0", "x0 + 1e9", "1e200 * x0", "1e-200 * x0"])
def test_scaling_keeps_its_precision_for_an_exact_fit_and_any_units(text):
    (error,) = deapx.ErrorFitness(PSET, X, 3 * X[:, 0] + 5, "rmse", scaled=True)(*parse(text))
    assert error < (1e-6 if "+" in text else 1e-14)


@pytest.mark.parametrize("scaled", [False, True])
def test_overflow_is_the_worst_unless_its_rows_have_no_weight(scaled):
    (tree,) = parse("x0 * x0")
    table, y = [[1e200, 0, 0], [1, 0, 0], [2, 0, 0]], [0, 1, 4]
    assert deapx.ErrorFitness(PSET, table, y, "mse", scaled)(tree) == (math.inf,)
    assert deapx.ErrorFitness(PSET, table, y, "r2", scaled)(tree) == (-math.inf,)
    assert deapx.ErrorFitness(PSET, table, y, "mse", scaled, sample_weight=[0, 1, 1])(tree) == (0,)


def test_case_errors_by_hand():
    trees, table = parse("x0", "x0 * 1e308 - x0 * 1e308"), [[1, 0, 0], [4, 0, 0]]
    assert deapx.ErrorFitness(PSET, table, [3, 1]).case_errors(trees).tolist() == [
        [4, 9],
        [9, math.inf],
    ]
    assert deapx.ErrorFitness(PSET, table, [3, 1], "mae").case_errors(trees)[0].tolist() == [2, 3]
    labels = deapx.LabelFitness(PSET, table, ["no", "yes"])
    assert labels.case_errors(trees).tolist() == [[1, 0], [0, 1]]


LABEL_MEASURES = {
    "accuracy": metrics.accuracy_score,
    "hits": lambda *args, **options: metrics.accuracy_score(*args, normalize=False, **options),
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "f1": metrics.f1_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("measure", LABEL_MEASURES)
def test_label_measures_agree_with_scikit_learn(measure, n_classes, weights):
    pset, y = deapx.primitive_set(3), np.digitize(Y, [0.3, 1][: n_classes - 1])
    trees, options = grow(12, pset), {"sample_weight": weights}
    if n_classes == 3:
        pset.addPrimitive(lambda a: np.clip(np.round(a), 0, 2), 1, name="label")
        trees = [deapx.Tree([pset.mapping["label"], *tree]) for tree in trees]
        options |= {"average": "macro"} if measure in ("f1", "precision", "recall") else {}
    fitness = deapx.LabelFitness(pset, X, y, measure, threshold=0.5, sample_weight=weights)
    for tree, (value,) in zip(trees, fitness.batch(trees), strict=True):
        predicted = outputs(tree, pset) if n_classes == 3 else outputs(tree, pset) > 0.5
        expected = LABEL_MEASURES[measure](y, predicted * 1, **options)
        assert value == pytest.approx(expected, abs=1e-7)


def individuals(weights, count=30, base_class=deapx.Tree):
    kind = type("Fitness", (base.Fitness,), {"weights": weights})

    class Individual(base_class):
        def __init__(self, nodes):
            self.fitness = kind()
            super().__init__(nodes)

    return [Individual(tree) for tree in grow(count)]


def test_a_score_is_called_for_each_tree_in_order_with_its_own_array():
    kept = []

    def score(values):
        kept.append(values)
        return float(values.sum()), len(kept)

    trees, fitness = grow(5) * 2, deapx.ScoreFitness(PSET, X, score)
    results = [*fitness.batch(trees[:9]), fitness(trees[9])]
    assert results == [(outputs(tree).sum(), at + 1) for at, tree in enumerate(trees)]
    np.testing.assert_array_equal(kept, list(map(outputs, trees)))


def test_a_score_of_nan_is_the_worst_for_each_weight():
    fitness = deapx.ScoreFitness(PSET, X, lambda values: (math.nan, 2.0, math.nan))
    assert fitness(individuals((1.0, 1.0, -1.0))[0]) == (-math.inf, 2, math.inf)


def run_ea_simple(population, evaluate, **aliases):
    toolbox = deapx.gp.breeding_toolbox(PSET)
    for alias, function in (aliases | {"evaluate": evaluate}).items():
        toolbox.register(alias, function)
    algorithms.eaSimple(population, toolbox, 0.5, 0.2, 2, verbose=False)


@pytest.mark.parametrize("base_class", [deapx.Tree, gp.PrimitiveTree])
def test_an_error_is_never_maximised_in_silence_under_any_loop(base_class):
    error, r2 = deapx.ErrorFitness(PSET, X, Y), deapx.ErrorFitness(PSET, X, Y, "r2")
    for weights, evaluate in [
        ((1.0,), error),
        ((-1.0,), r2),
        ((-1.0,), deapx.LabelFitness(PSET, X, Y > 0)),
        ((1.0, -1.0), lambda tree: (*error(tree), len(tree))),
    ]:
        with pytest.raises(ValueError, match="weights="):
            run_ea_simple(individuals(weights, base_class=base_class), evaluate)


def test_an_error_may_be_looked_at_or_negated_under_any_weight():
    error = deapx.ErrorFitness(PSET, X, Y)
    population = individuals((1.0,))
    first = max(-error(tree)[0] for tree in population)
    run_ea_simple(population, lambda tree: (-error(tree)[0],))
    assert [(-value,) for (value,) in error.batch(population)] == [
        tree.fitness.values for tree in population
    ]
    assert max(tree.fitness.values[0] for tree in population) > 2 * first


@pytest.fixture
def counts(monkeypatch):
    """How many trees each call of the evaluator gets."""
    seen, fill = [], deapx.trees.TreeEvaluator.fill
    monkeypatch.setattr(
        deapx.trees.TreeEvaluator, "fill", lambda *args: seen.append(len(args[1])) or fill(*args)
    )
    return seen


def test_a_repeated_tree_is_evaluated_once_unless_a_primitive_may_draw(counts):
    pset = deapx.primitive_set(3)
    fitness, trees = deapx.AUCFitness(pset, X, Y > 0), parse("x0", "x1", "x0", "x2", pset=pset)
    results = fitness.batch(trees[:3]) + fitness.batch(trees[2:])[1:]
    assert counts == [2, 1]
    assert results == [(deapx.auc(Y > 0, outputs(tree)),) for tree in trees]
    pset.addPrimitive(lambda a: a + random.random(), 1, name="noisy")
    assert len(set(fitness.batch(parse("noisy(x0)", pset=pset) * 3))) == 3


def test_a_remembered_fitness_is_dropped_when_a_name_changes_its_meaning():
    pset = deapx.primitive_set(3)
    fitness, (tree,) = deapx.ErrorFitness(pset, X, X[:, 0] - X[:, 1]), parse("x0 + x1", pset=pset)
    assert fitness(tree)[0] > 1
    pset.context["add"] = operator.sub
    assert fitness(tree) == (0,)


def test_the_memory_is_emptied_when_it_is_full(monkeypatch, counts):
    fitness, trees = deapx.AUCFitness(PSET, X, Y > 0), parse("x0", "x1")
    assert fitness.batch(trees) == fitness.batch(trees)
    monkeypatch.setattr(batch_fitness, "_REMEMBERED_BYTES", 100)
    fitness.batch(trees)
    assert counts == [2, 2]


def test_a_users_measure_is_never_remembered():
    results = iter(range(3))
    fitness = MeasureFitness(PSET, X, Y > 0, lambda y, scores: next(results))
    assert fitness.batch(parse("x0") * 3) == [(0,), (1,), (2,)]


def test_groups_and_threads_split_a_batch_and_change_nothing(monkeypatch):
    trees, sizes = parse(*(f"x0 * {number}" for number in range(150))), []
    score = deapx.ErrorFitness._score
    expected = deapx.ErrorFitness(PSET, X, Y).batch(trees)
    monkeypatch.setattr(
        deapx.ErrorFitness, "_score", lambda *args: sizes.append(len(args[1])) or score(*args)
    )
    assert deapx.ErrorFitness(PSET, X, Y, n_jobs=2).batch(trees) == expected
    monkeypatch.setattr(batch_fitness, "_GROUP_TREES", 60)
    assert deapx.ErrorFitness(PSET, X, Y).batch(trees) == expected
    assert sizes == [75, 75, 50, 50, 50]


def test_the_table_is_copied():
    table = np.asfortranarray(X[:5])
    fitness = deapx.ScoreFitness(PSET, table, lambda values: (values.sum(),))
    table[:] = 0
    assert fitness(*parse("x0")) == (X[:5, 0].sum(),)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: deapx.ErrorFitness(PSET, X, Y, "msee"), "Did you mean 'mse'"),
        (lambda: deapx.ErrorFitness(PSET, X, Y[1:]), "1,100 rows but y has 1,099"),
        (lambda: deapx.ErrorFitness(PSET, X, Y * np.nan), "missing"),
        (lambda: deapx.ErrorFitness(PSET, X * np.nan, Y), "column 'x0'"),
        (lambda: deapx.ErrorFitness(PSET, X, X), "one column"),
        (lambda: deapx.ErrorFitness(PSET, X, ["a"] * len(X)), "a number for each row"),
        (lambda: deapx.ErrorFitness(PSET, X, Y * 0 + 0.1, "r2"), "same on every row"),
        (lambda: deapx.ErrorFitness(PSET, X, Y, sample_weight=-WEIGHTS), "negative"),
        (lambda: deapx.LabelFitness(PSET, X, Y), "use ErrorFitness"),
        (lambda: deapx.ScoreFitness(PSET, X, Y), "function of a tree's outputs"),
    ],
)
def test_bad_input_is_refused_by_name(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
