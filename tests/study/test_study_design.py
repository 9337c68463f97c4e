import random
import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, StratifiedShuffleSplit, cross_val_score

import deapx
from deapx.study.design.identity import fingerprint
from deapx.study.design.plan import plan

X, Y = make_classification(80, 4, flip_y=0.2, random_state=0)
LOGISTIC = "sklearn.linear_model.LogisticRegression"
GP = {"estimator": "deapx.GPClassifier", "params": {"population_size": 20, "generations": 3}}
KEY = ["dataset", "config", "run", "fold"]


@pytest.fixture
def run(tmp_path):
    def run(folder="out", **entries):
        study = deapx.Study(**{"datasets": [(X, Y)], "models": [LOGISTIC], "runs": 2, **entries})
        return deapx.run_study(study, tmp_path / folder, jobs=1, progress=False)

    return run


class Spy(ClassifierMixin, BaseEstimator):
    """Reports the rows and the seed that it was given, as its formula."""

    def __init__(self, level=0, random_state=None):
        self.level, self.random_state = level, random_state

    def fit(self, X, y):
        if self.level < 0:
            raise RuntimeError("too low")
        self.classes_, self.formula_ = np.unique(y), f"{X.sum()} {self.random_state}"
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0) * 1]


def test_measures_equal_scikit_learns_own(run):
    splitter = StratifiedShuffleSplit(3, test_size=0.25, random_state=0)
    runs = run(runs=1, split=splitter).runs
    for column, scoring in [("test_auc", "roc_auc"), ("test_accuracy", "accuracy")]:
        expected = cross_val_score(LogisticRegression(), X, Y, cv=splitter, scoring=scoring)
        np.testing.assert_allclose(runs[column], expected)
    runs = run("iris", datasets=["iris"], runs=1, split=splitter).runs
    iris = deapx.load_dataset("iris")
    expected = cross_val_score(LogisticRegression(), *iris, cv=splitter, scoring="roc_auc_ovr")
    np.testing.assert_allclose(runs["test_auc"], expected)


@pytest.mark.parametrize(
    ("split", "fits", "distinct"),
    [
        ("holdout", 3, 3),
        ("fixed", 3, 1),
        ({"folds": 4}, 12, 12),
        ("bootstrap", 3, 3),
    ],
)
def test_runs_are_paired_across_configurations(run, split, fits, distinct):
    runs = run(models=[{"estimator": Spy, "grid": {"level": [0, 1]}}], runs=3, split=split).runs
    first, second = (runs[runs["level"] == level]["formula"].tolist() for level in (0, 1))
    assert first == second
    assert (len(first), len({text.split()[0] for text in first})) == (fits, distinct)
    assert len({text.split()[1] for text in first}) == 3
    assert set(runs["n_train"] + runs["n_test"]) == {80}
    assert split == "bootstrap" or set(runs["n_train"]) == {60}


def test_gaps_are_filled_from_training_rows_alone(run):
    class Summing(LogisticRegression):
        def fit(self, X, y):
            self.formula_ = X.to_numpy().sum()
            return super().fit(X, y)

    is_test = np.arange(80) >= 50
    table = X + 100 * is_test[:, None]
    table[:10, 0] = np.nan
    runs = run(datasets=[(table, Y)], models=[Summing], split=PredefinedSplit(is_test - 1)).runs
    expected = np.nansum(table[:50]) + 10 * np.median(table[10:50, 0])
    assert float(runs["formula"][0]) == pytest.approx(expected, abs=0.5)


def test_the_global_generators_are_seeded_for_each_run(run):
    class Drawing(Spy):
        def fit(self, X, y):
            super().fit(X, y).formula_ = f"{random.random()} {np.random.rand()}"  # noqa: NPY002
            return self

    for fit in run(models=[Drawing]).runs.itertuples():
        draws = random.Random(fit.seed).random(), np.random.RandomState(fit.seed).rand()
        assert fit.formula == "{} {}".format(*draws)


def test_a_stopped_study_has_as_many_runs_of_each_configuration(run, tmp_path):
    class Stopping(Spy):
        def fit(self, X, y):
            if len(deapx.load_results(tmp_path / "out").runs) == 2:
                raise KeyboardInterrupt
            return super().fit(X, y)

    with pytest.raises(KeyboardInterrupt):
        run(models=[{"estimator": Stopping, "grid": {"level": [0, 1]}}])
    assert deapx.load_results(tmp_path / "out").runs["level"].tolist() == [0, 1]


def test_growing_a_study_computes_only_what_is_new(run):
    small = run(models=[{**GP, "grid": {"elitism": [0.1]}}]).runs
    larger = {
        "datasets": ["2d", (X, Y)],
        "models": [LOGISTIC, {**GP, "grid": {"elitism": [0.0, 0.1]}}],
        "runs": 3,
    }
    grown, fresh = run(**larger).runs, run("fresh", **larger).runs
    assert len(grown) == 18
    assert len(grown.merge(small, on=[*KEY, "fit_seconds"])) == 2
    pd.testing.assert_frame_equal(*(each.drop(columns="fit_seconds") for each in (grown, fresh)))


@pytest.mark.parametrize(
    "change",
    [
        {"datasets": [(np.where(X[3, 1] == X, 0.5, X), Y)]},
        {"datasets": [(X, 1 - Y)]},
        {"models": [{"estimator": LOGISTIC, "params": {"C": 0.5}}]},
        {"seed": 1},
        {"split": {"test_size": 0.3}},
        {"split": "fixed"},
    ],
)
def test_changes_never_pass_as_old_results_and_old_results_are_kept(run, change):
    before = run().runs
    after = run(**change).runs
    assert len(after) == 2
    assert not set(after["fit_seconds"]) & set(before["fit_seconds"])
    pd.testing.assert_frame_equal(run().runs, before)


def test_a_users_function_counts_by_its_code_and_the_globals_it_names():
    def key(body, rate):
        namespace = {"__name__": "__main__", "RATE": rate}
        exec(f"def helper(): return {body}\ndef factory(X, y): return helper()", namespace)
        return fingerprint(deapx.ToolboxClassifier(namespace["factory"]))

    assert key("RATE", 1) == key("RATE", 1)
    assert len({key("RATE", 1), key("RATE", 2), key("RATE + 1", 1)}) == 3


@pytest.mark.slow
def test_edits_to_imported_code_reach_the_fingerprint_and_reused_workers(tmp_path):
    (tmp_path / "deep_setting.py").write_text("RATE = 1")
    (tmp_path / "deep_middle.py").write_text("from deep_setting import RATE")
    (tmp_path / "deep_hook.py").write_text(
        "def hook(toolbox):\n    import deep_middle\n    assert deep_middle.RATE == 1"
    )
    model = {**GP, "grid": {"configure": ["deep_hook.hook"]}}
    study = deapx.Study(datasets=[(X, Y)], models=[model], runs=4, folder=tmp_path)
    assert len(deapx.run_study(study, tmp_path / "out", jobs=2, progress=False).runs) == 4
    (tmp_path / "deep_setting.py").write_text("RATE = 22")
    assert len(deapx.run_study(study, tmp_path / "out", jobs=2, progress=False).failures) == 4


def test_repeating_the_same_folds_adds_no_confidence(run):
    design = {"models": [LOGISTIC, Spy], "split": "sklearn.model_selection.StratifiedKFold"}
    once, often = (deapx.study.compare(run(runs=n, **design).runs) for n in (1, 4))
    pd.testing.assert_frame_equal(once, often)


def test_levels_that_are_equal_as_numbers_stay_apart(run):
    runs = run(models=[{"estimator": Spy, "grid": {"level": [1, 1.0]}}]).runs
    assert runs["level"].nunique() == 2


def test_a_failure_is_recorded_and_the_rest_go_on(run):
    results = run(models=[{"estimator": Spy, "grid": {"level": [-1, 0]}}])
    assert (len(results.runs), results.planned) == (2, 4)
    assert results.failures["error"].str.startswith("RuntimeError: too low").tolist() == [True] * 2


def test_curves_roc_and_predictions_agree_with_the_runs(run):
    results = run(models=[GP], split="bootstrap")
    curves, runs = results.curves("data", "GPClassifier"), results.runs
    last = curves[curves["gen"] == 3]
    np.testing.assert_allclose(
        last[["train_auc", "test_auc", "best_size"]],
        runs[["train_auc", "test_auc", "size"]],
        atol=1e-6,
    )
    areas = np.trapezoid(results.roc("data", "GPClassifier"), dx=0.01)
    np.testing.assert_allclose(areas, runs["test_auc"], atol=0.02)
    truth, predicted = results.predictions("data", "GPClassifier")
    np.testing.assert_array_equal(truth, Y)
    accuracy = (predicted == truth).sum(axis=1) / (predicted >= 0).sum(axis=1)
    np.testing.assert_allclose(accuracy, runs["test_accuracy"])


def test_a_file_with_gaps_pipelines_and_nested_learners_in_toml(tmp_path):
    table = pd.DataFrame(X, columns=list("abcd")).assign(label=Y)
    table.loc[::9, "a"] = np.nan
    table.to_csv(tmp_path / "x'); DROP TABLE runs;--.csv", index=False)
    (tmp_path / "study.toml").write_text("""
        datasets = [{ path = "x'); DROP TABLE runs;--.csv", target = "label" }]
        runs = 1
        [[models]]
        steps = ["sklearn.preprocessing.StandardScaler", "sklearn.svm.SVC"]
        grid = { svc__C = [0.1, 1.0] }
        [[models]]
        estimator = "deapx.PDIBaggingClassifier"
        params = { estimator = { estimator = "sklearn.tree.DecisionTreeClassifier" } }
        grid = { weights = [[0.2, 0.4, 0.4]], estimator__max_depth = [2, "None"] }
    """)
    results = deapx.run_study(tmp_path / "study.toml", tmp_path / "out", jobs=1, progress=False)
    assert results.failures.empty
    assert results.factors == ["svc__C", "weights", "estimator__max_depth"]
    assert results.runs["estimator__max_depth"].tolist()[2:] == [2, "None"]
    assert set(results.runs["dataset"]) == {"x'); DROP TABLE runs;--"}


def test_a_toolbox_of_other_individuals_runs_in_worker_processes(tmp_path):
    (tmp_path / "weights_toolbox.py").write_text("""
import random
import numpy as np
from deap import base, creator, tools
import deapx

creator.create("WeightsFitness", base.Fitness, weights=(1.0,))
creator.create("Weights", list, fitness=creator.WeightsFitness)

def make(X, y, sigma=1.0):
    toolbox = base.Toolbox()
    toolbox.register("individual", tools.initRepeat, creator.Weights, random.random, X.shape[1])
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("scores", lambda weights, X: X @ np.array(weights))
    toolbox.register("evaluate", lambda weights: (deapx.auc(y, X @ np.array(weights)),))
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=sigma, indpb=0.5)
    return toolbox
""")
    model = {**GP, "estimator": None, "toolbox": "weights_toolbox.make", "grid": {"sigma": [1, 2]}}
    splitter = StratifiedShuffleSplit(1, random_state=0)
    study = deapx.Study(datasets=[(X, Y)], models=[model], runs=1, split=splitter, folder=tmp_path)
    runs = deapx.run_study(study, tmp_path / "out", jobs=2, progress=False).runs
    test = next(splitter.split(X, Y))[1]
    weights = [float(text) for text in runs["formula"][0].strip("[]").split(",")]
    assert runs["test_auc"][0] == pytest.approx(roc_auc_score(Y[test], X[test] @ weights))
    assert runs["config"].tolist() == ["make sigma=1", "make sigma=2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"run": 3}, "unknown key 'run'. Did you mean 'runs'"),
        ({"runs": 0}, "runs: Input should be greater"),
        ({"datasets": ["breast_canser"]}, r"datasets\[0\].*Did you mean 'breast_cancer'"),
        ({"models": [{"estimatr": LOGISTIC}]}, r"models\[0\].*Did you mean 'estimator'"),
        ({"models": ["deapx.GPClasifier"]}, "Did you mean 'GPClassifier'"),
        ({"models": ["sklearn.linear_models.X"]}, "Did you mean 'linear_model'"),
        ({"models": [{**GP, "grid": {"elitsm": [0]}}]}, "'elitsm'. Did you mean 'elitism'"),
        ({"models": [{**GP, "grid": {"replacement": ["swep"]}}]}, "Did you mean 'sweep'"),
        ({"models": ["sklearn.cluster.KMeans"]}, "not a scikit-learn classifier or regressor"),
        ({"models": [{**GP, "params": {"functions": ["add", "sinn"]}}]}, "Did you mean 'sin'"),
        ({"models": [{**GP, "params": {"generations": "3"}}]}, "Drop the quotes"),
        ({"split": "k-fold"}, "Did you mean 'kfold'"),
        ({"split": {"kind": "bootstrap", "folds": 3}}, "folds does not apply"),
        ({"runs": 10**12}, "the limit is 10,000,000"),
    ],
)
def test_a_typo_is_refused_before_anything_runs(run, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        run(**change)
    assert not (tmp_path / "out").exists()


def test_a_newer_or_damaged_store_is_refused(run, tmp_path):
    run()
    file = tmp_path / "out" / "study.sqlite"
    connection = sqlite3.connect(file)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(ValueError, match="format 99"):
        run()
    file.write_text("no database" * 99)
    with pytest.raises(ValueError, match="damaged"):
        deapx.load_results(file.parent)


def test_a_class_whose_run_stops_early_still_counts_in_the_mean_size(run):
    model = {**GP, "params": {**GP["params"], "generations": 30, "patience": 2}}
    results = run(datasets=["wine"], models=[model], runs=1, split="fixed")
    (fit,) = results.runs.itertuples()
    source = plan(deapx.Study(datasets=["wine"], models=[model], split="fixed"))[0].source
    train, _ = source.divide(*source.table, 0, 0)
    refit = deapx.GPClassifier(**model["params"], random_state=fit.seed)
    log = pd.DataFrame(refit.fit(source.table[0].iloc[train], source.table[1][train]).logbook_)
    last = log.groupby("label").last()
    assert last["gen"].nunique() > 1
    drawn = results.curves("wine", fit.config)["mean_size"].iloc[-1]
    assert drawn == pytest.approx(last["mean_size"].sum())


def test_a_column_can_be_dropped(run):
    leaky = pd.DataFrame(X).add_prefix("x").assign(Answer=Y)
    dropped = run(datasets=[{"X": leaky, "y": Y, "drop": ["answer"]}]).runs
    np.testing.assert_allclose(dropped["test_auc"], run("plain").runs["test_auc"])
