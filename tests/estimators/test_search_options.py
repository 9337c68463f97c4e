import random
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from deap import base, tools
from sklearn.metrics import roc_auc_score

import deapx
from deapx.estimators.search_options import SELECTIONS, tune_unless_worse
from deapx.evolution.scoring import scorer

X = np.random.default_rng(0).normal(size=(90, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2] > 0.3
PSET = deapx.primitive_set(["a", "b", "c"])


def small(**options):
    defaults = {"population_size": 40, "generations": 4, "random_state": 0}
    return deapx.GPClassifier(**defaults | options)


def trees(*texts):
    return [deapx.Tree(deapx.parse_formula(text, PSET)) for text in texts]


@pytest.mark.parametrize("selection", SELECTIONS)
def test_each_selection_repeats_saves_and_resumes(selection, tmp_path):
    state, model = random.getstate(), small(selection=selection, warm_start=True).fit(X, Y)
    assert random.getstate() == state
    assert model.logbook_ == small(selection=selection).fit(X, Y).logbook_
    assert (model.logbook_ == small().fit(X, Y).logbook_) == (selection == "tournament")
    assert model.front_["auc"].max() == pytest.approx(roc_auc_score(Y, model.formula_values(X)))
    deapx.save(model, tmp_path / "model.json")
    loaded = deapx.load(tmp_path / "model.json").set_params(generations=None, max_evaluations=500)
    assert sum(loaded.fit(X, Y).logbook_.select("nevals")) == 500


def test_a_time_limit_ends_each_run():
    model = small(generations=None, max_seconds=1e-9).fit(X, np.arange(90) % 3)
    assert model.logbook_.select("gen") == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selection": "lexicas"}, "'lexicase'"),
        ({"selection": "nsga2", "replacement": "sweep"}, "decides who survives"),
        ({"tuning_steps": -1}, "tuning_steps"),
        ({"generations": None}, "generations"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        small(**options).fit(X, Y)


def test_a_grid_of_selections_is_one_line_of_a_study_file(tmp_path):
    (tmp_path / "study.toml").write_text(
        'datasets = ["2d"]\nruns = 1\n[[models]]\nestimator = "deapx.GPClassifier"\n'
        "params = { population_size = 20, max_evaluations = 90 }\n"
        'grid = { selection = ["tournament", "lexicase", "nsga2"] }\n'
    )
    study = deapx.Study.from_toml(tmp_path / "study.toml")
    runs = deapx.run_study(study, tmp_path / "out", jobs=1, progress=False).runs
    assert sorted(runs["selection"]) == ["lexicase", "nsga2", "tournament"]
    assert (runs["size"] > 0).all()


def test_tuning_never_lowers_a_fitness():
    random.seed(0)
    toolbox = deapx.gp_toolbox(PSET, X, Y, max_size=15)
    population = toolbox.population(n=150)
    before = np.array(toolbox.evaluate.func.batch(population))
    always = deapx.tune_constants(list(map(deapx.clone, population)), PSET, X, Y, loss="logistic")
    tune_unless_worse(population, scorer(toolbox), pset=PSET, X=X, y=Y)
    tuned, after = (np.array(toolbox.evaluate.func.batch(each)) for each in (always, population))
    assert (tuned < before).any()
    assert (after == np.maximum(before, tuned)).all()
    plain, model = (small(generations=0, tuning_steps=steps).fit(X, Y) for steps in (0, 5))
    assert model.logbook_[0]["mean_fitness"] > plain.logbook_[0]["mean_fitness"]


@pytest.mark.parametrize("labels", [Y, ~Y])
def test_case_errors_of_auc_count_misranked_pairs(labels):
    rounded, population = X.round(), trees("a * b + c", "1 + a * 1e-15", "1", "a * 1e308 * 1e308")
    errors = deapx.AUCFitness(PSET, rounded, labels).case_errors(population)
    for row, values in zip(
        errors[:3], deapx.evaluate_trees(population, PSET, rounded), strict=False
    ):
        wrong = (np.sign(values[~labels] - values[labels, None]) + 1) / 2
        assert row[labels] == pytest.approx(wrong.mean(axis=1))
        assert row[~labels] == pytest.approx(wrong.mean(axis=0))
    assert (errors[3] == 1).all()


def test_case_errors_of_auc_part_scores_that_differ_in_their_last_bits():
    scores = 1 + np.random.default_rng(0).integers(-20, 20, (90, 3)) * 2.0**-52
    errors = deapx.AUCFitness(PSET, scores, Y).case_errors(trees("a", "0 - b"))
    expected = [1 - roc_auc_score(Y, scores[:, 0]), roc_auc_score(Y, scores[:, 1])]
    assert errors[:, Y].mean(axis=1) == pytest.approx(expected)
    assert errors[:, ~Y].mean(axis=1) == pytest.approx(expected)


def test_size_is_a_second_objective_in_batches():
    class Batched:
        def batch(self, individuals):
            return [(len(individuals),)] * len(individuals)

    population = deapx.gp.breeding_toolbox(PSET, weights=(1.0, -1.0)).population(n=3)
    assert deapx.WithSize(Batched()).batch(population) == [(3, len(one)) for one in population]
    assert deapx.WithSize(lambda _: (0.5,))(trees("a + b", "c")) == (0.5, 4)
    with pytest.raises(ValueError, match=r"-1\.0 for the size"):
        deapx.WithSize(deapx.AUCFitness(PSET, X, Y))(*trees("a"))


def test_diversity_as_statistics():
    stats = tools.Statistics()
    stats.register("genotypes", deapx.genotype_diversity)
    stats.register("outputs", deapx.output_diversity, pset=PSET, X=X)
    population = trees("a + b + c", "a + b + c", "a + (b + c)", "a * 2", "a * 2.5")
    assert stats.compile(population) == {"genotypes": 0.8, "outputs": 0.6}
    assert deapx.genotype_diversity([trees("a", "b"), trees("a", "b")]) == 0.5
    assert deapx.genotype_diversity([np.ones(2), [1, 1], {1}, {"a": [1]}]) == 0.75


def test_lists_of_trees_have_their_size_and_formula(tmp_path):
    class Forest(list):
        def __init__(self):
            super().__init__(trees("a + b", "c", "a * b - c"))
            self.fitness = deapx.Tree().fitness

    def factory(X, y):
        toolbox = base.Toolbox()
        toolbox.pset = PSET
        toolbox.register("population", tools.initRepeat, list, Forest)
        toolbox.register("scores", lambda one, X: deapx.evaluate_trees(one, PSET, X).sum(axis=0))
        toolbox.register("evaluate", lambda one: (deapx.auc(y, toolbox.scores(one, X)),))
        toolbox.register("select", tools.selRandom)
        return toolbox

    options = {"population_size": 4, "generations": 1, "crossover_rate": 0, "mutation_rate": 0}
    model = deapx.ToolboxClassifier(factory, **options).fit(X, Y)
    assert model.n_nodes_ == model.logbook_[-1]["mean_size"] == 9
    assert model.formula_ == "[x0 + x1, x2, x0 * x1 - x2]"


def test_reprs_and_notebook_display():
    (tree,) = trees("a + 2.5")
    assert repr(tree) == "<Tree add(a, 2.5)>"
    tree.fitness.values = (0.5,)
    assert repr(tree) == "<Tree add(a, 2.5), fitness (0.5,)>"
    error = deapx.ErrorFitness(PSET, X, Y, "rmse", scaled=True)
    assert repr(error) == "<ErrorFitness (scaled rmse) on 90 rows of 3 columns>"
    assert small()._repr_latex_() is None
    model = small().fit(X, Y)
    assert model.formula("latex", simplify=False, digits=4) in model._repr_latex_()
    shown = small().fit(X, np.array(["a$", "b_", "c"] * 30)).model_._repr_latex_()
    assert r"&\text{a\$:}" in shown
    assert shown.count("&") == 3


def test_a_notebook_gets_the_formula_apart_from_the_diagram(monkeypatch):
    shown = []
    ipython = SimpleNamespace(display=lambda bundle, raw: shown.append(bundle))
    monkeypatch.setitem(sys.modules, "IPython.display", ipython)
    small()._ipython_display_()
    small().fit(pd.DataFrame({"a_b": X[:, 2]}), Y)._ipython_display_()
    assert ["text/html" in bundle for bundle in shown] == [True, True, False]
    assert r"\text{a}{\_}\text{b}" in shown[2]["text/latex"]


@pytest.mark.parametrize(
    "name", ["accuracy_and_size", "lexicase", "islands", "symbolic_regression"]
)
def test_recipes_run(name, capsys):
    recipe = runpy.run_path(str(Path(__file__).parents[2] / "recipes" / f"{name}.py"))
    recipe["main"](population_size=20, generations=3)
    assert "test" in capsys.readouterr().out.lower()
