import functools
import json
import os
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from deap import base, creator, tools
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, r2_score

import deapx
from deapx.cli import main
from deapx.study import compare, rank_across_datasets, summarize
from deapx.study.design.plan import plan

BEST = {"name": "best", "better": "lower"}
GA = """
import random
from deap import algorithms, base, creator, tools

creator.create("StudyFitness", base.Fitness, weights=({weight},))
creator.create("StudyBits", list, fitness=creator.StudyFitness)
toolbox = base.Toolbox()
toolbox.register("bit", random.randint, 0, 1)
toolbox.register("evaluate", lambda bits: (sum(bits),))
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutFlipBit, indpb=0.02)

def run(seed, tournament=3):
    toolbox.register("select", tools.selTournament, tournsize=tournament)
    start = [creator.StudyBits(toolbox.bit() for _ in range(30)) for _ in range(16)]
    end, logbook = algorithms.eaSimple(start, toolbox, 0.5, 0.2, 5, verbose=False)
    return {{"best": sum(tools.selBest(end, 1)[0]), "logbook": logbook}}
"""
STUDY = """
runs = 6
metric = { name = "best", better = "lower" }

[[models]]
function = "experiment.run"
grid = { tournament = [1, 7] }
"""


def run(folder, *models, jobs=1, **entries):
    study = deapx.Study(**{"models": models, "runs": 2, "metric": BEST, "folder": folder} | entries)
    return deapx.run_study(study, folder / "out", jobs=jobs, progress=False)


def returning(value):
    return {"function": lambda seed: value, "name": "f"}


def draws(seed, shift=0, scale=1):
    both = {"best": scale * random.random() + shift, "other": np.random.rand()}  # noqa: NPY002
    return both | {"given": seed}


def test_a_study_file_runs_resumes_reports_and_follows_edits(tmp_path, capsys):
    (tmp_path / "experiment.py").write_text(GA.format(weight=-1))
    (tmp_path / "study.toml").write_text(STUDY)

    def launch():
        out = str(tmp_path / "out")
        assert main(["study", str(tmp_path / "study.toml"), "--out", out, "--jobs", "1"]) == 0
        return deapx.load_results(out)

    first = launch()
    assert set(first.runs["dataset"]) == {"problem"}
    assert first.runs["warning"].isna().all()
    used = first.curves("problem", "run tournament=7").groupby("run")["nevals"].sum()
    assert first.runs.query("tournament == 7")["evaluations"].tolist() == used.tolist()
    assert ">tournament=7 wins" in deapx.study.write_report(first).read_text()
    random.random()  # the toolbox holds this generator, whose state is no setting
    pd.testing.assert_frame_equal(launch().runs, first.runs, check_exact=True)
    assert "done again" not in capsys.readouterr().err
    (tmp_path / "experiment.py").write_text(GA.format(weight=1))
    assert launch().runs["best"].min() > first.runs["best"].max()
    assert "12 finished fits will be done again" in capsys.readouterr().err
    (tmp_path / "experiment.py").write_text(GA.format(weight=-1))
    pd.testing.assert_frame_equal(launch().runs, first.runs, check_exact=True)
    assert "done again" not in capsys.readouterr().err


def test_the_command_says_where_a_run_failed_and_with_which_seed(tmp_path, capsys):
    (tmp_path / "experiment.py").write_text("def run(seed, tournament):\n    return {}[seed]\n")
    (tmp_path / "study.toml").write_text(STUDY)
    out = str(tmp_path / "out")
    assert main(["study", str(tmp_path / "study.toml"), "--out", out, "--jobs", "1"]) == 1
    seed = deapx.load_results(out).failures["error"][0].split()[1]  # after "KeyError:"
    errors = capsys.readouterr().err
    assert f"run 0 on problem.\nIts seed was {seed}." in errors
    assert errors.count('experiment.py", line 2') == 1


def test_a_function_gets_its_seed_and_seeded_generators(tmp_path):
    for fit in run(tmp_path, draws).runs.itertuples():
        expected = random.Random(fit.seed).random(), np.random.RandomState(fit.seed).rand()
        assert (fit.best, fit.other, fit.given) == (*expected, fit.seed)
        assert 0 <= fit.cpu_seconds < 1


SCRIPT = """
import functools, json
import numpy as np
from deap import gp
import deapx

pset = gp.PrimitiveSet("main", 0)
pset.addEphemeralConstant("draw", functools.partial(np.random.uniform, 0, 1))

def with_constant(seed):
    return {"best": run(seed)["best"] + gp.genFull(pset, 0, 0)[0].value}

models = ["least.run", with_constant, "most.run", "sharing.run"]
study = deapx.Study(models=[{"function": f} for f in models], runs=2, metric=%r)
for folder, jobs in ("here", 1), ("pool", 2), ("here", 1):
    runs = deapx.run_study(study, folder, jobs=jobs, progress=False).runs
    print(json.dumps(runs[["best", "cpu_seconds", "warning"]].to_dict("list")))
"""


@pytest.mark.slow
def test_modules_and_the_script_each_keep_their_classes_in_workers_too(tmp_path):
    (tmp_path / "least.py").write_text(GA.format(weight=-1))
    (tmp_path / "most.py").write_text(GA.format(weight=1))
    (tmp_path / "sharing.py").write_text("import least\ndef run(seed): return least.run(seed)")
    (tmp_path / "script.py").write_text(GA.format(weight=1) + SCRIPT % BEST)
    paths = os.pathsep.join(os.path.abspath(each) for each in sys.path)
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    here, pool, again = map(json.loads, done.stdout.splitlines())
    assert (pool["best"], pool["warning"], again) == (here["best"], [None] * 8, here)
    least, script, most, sharing = np.reshape(here["best"], (4, 2))
    assert least.max() < 15 < most.min()
    np.testing.assert_array_equal([np.floor(script), sharing], [most, least])


def test_a_function_may_create_its_classes_in_each_run(tmp_path):
    def creating(seed):
        creator.create("MadeInRun", list)
        return len(creator.MadeInRun([seed]))

    first = run(tmp_path, creating).runs
    assert (first["best"].tolist(), first["warning"].tolist()) == ([1, 1], [None, None])
    pd.testing.assert_frame_equal(run(tmp_path, creating).runs, first, check_exact=True)


def test_problems_stand_for_data_sets_and_the_direction_travels_with_the_runs(tmp_path):
    problems = [{"name": f"p{scale}", "params": {"scale": scale}} for scale in (1, 2)]
    model = {"function": draws, "grid": {"shift": [5, 0]}}
    results = run(tmp_path, model, problems=problems, runs=5)
    results.runs.to_parquet(tmp_path / "runs.parquet")
    runs = pd.read_parquet(tmp_path / "runs.parquet").query("run < 5")
    by_problem = runs.query("shift == 0").groupby("dataset")["best"].sum()
    assert by_problem["p2"] == pytest.approx(2 * by_problem["p1"])
    assert rank_across_datasets(runs, "shift", metric="best").mean_ranks.to_dict() == {0: 1, 5: 2}
    pairs = compare(runs, "shift")[["test", "a12", "winner"]]
    assert pairs.to_numpy().tolist() == [["mann_whitney", 1, 0]] * 2
    summary = summarize(runs)
    assert summary["best_best"].equals(runs.groupby(["dataset", "config"])["best"].min())
    assert "other" in summary
    assert "best_other" not in summary
    with pytest.raises(ValueError, match="'other' has no direction"):
        rank_across_datasets(runs, metric="other")
    assert deapx.study.write_report(results).exists()


def test_a_summary_shows_metrics_that_are_named_like_its_own_columns(tmp_path):
    model = returning({"best_cost": 1, "cost": 2, "n": 3})
    metric, cost = ({"name": name, "better": "lower"} for name in ("best_cost", "cost"))
    row = summarize(run(tmp_path, model, metric=metric, metrics=[cost]).runs).iloc[0]
    assert (row.best_cost, row.cost, row.n, row.mean_n) == (1, 2, 2, 3)


def test_a_study_whose_runs_all_failed_has_a_report(tmp_path):
    page = deapx.study.write_report(run(tmp_path, returning(None)))
    assert "must return a number" in page.read_text()


def test_a_bare_name_of_a_problem_is_passed_on(tmp_path):
    runs = run(tmp_path, lambda seed, problem: len(problem), problems=["ab", "abc"], runs=1).runs
    assert runs[["dataset", "best"]].to_numpy().tolist() == [["ab", 2], ["abc", 3]]


def test_a_function_gets_the_rows_that_an_estimator_gets(tmp_path):
    def by_hand(seed, X_train, y_train, X_test, y_test):
        return {
            "test_r2": r2_score(y_test, LinearRegression().fit(X_train, y_train).predict(X_test))
        }

    datasets = [make_regression(40, 2, noise=30, random_state=0)]
    results = run(tmp_path, by_hand, LinearRegression(), datasets=datasets, metric=None)
    own, fitted = (rows["test_r2"] for _, rows in results.runs.groupby("model"))
    np.testing.assert_allclose(own, fitted)
    assert compare(results.runs)["test"].item() == "corrected_t"
    with pytest.raises(ValueError, match='need task = "classification" or "regression"'):
        run(tmp_path, by_hand, datasets=datasets)
    metric = {"name": "test_r2", "better": "higher"}
    alone = run(
        tmp_path, by_hand, datasets=datasets, metric=metric, task="regression", split="fixed"
    )
    assert (alone.runs["n_test"].tolist(), alone.independent) == ([10, 10], {"data"})


@pytest.mark.parametrize(
    ("split", "tests"),
    [("holdout", ["corrected_t", "t"]), ("fixed", ["t", "t"]), ({"folds": 2}, ["corrected_t"] * 2)],
)
def test_the_design_chooses_the_test(tmp_path, split, tests):
    drawn = {"generator": make_regression, "params": {"n_samples": 12, "n_features": 1}}
    entries = {"datasets": [make_regression(12, 1, random_state=0), drawn], "split": split}
    model = {"function": lambda seed, level, **rows: level * seed, "grid": {"level": [1, 2]}}
    runs = run(tmp_path, model, task="regression", **entries).runs
    assert compare(runs)["test"].tolist() == tests


def test_every_field_of_a_logbook_is_a_column(tmp_path):
    def logging(seed):
        log = tools.Logbook()
        log.record(gen=0, evals=4, fit={"min": np.array([3, 4])}, phase="a", genome=[1] * 30)
        log.record(gen=10, evals=2, fit={"min": (1, 2)}, size={"avg": (7,)}, phase="b", run=1)
        return {"best": (1.5,), "solved": True, "formula": "x + 1", "logbook": log}

    results = run(tmp_path, logging, runs=1)
    fit = results.runs.iloc[0]
    assert (fit.best, fit.solved, fit.formula, fit.evaluations) == (1.5, 1, "x + 1", 6)
    expected = {"run": 0, "fold": 0, "gen": [0, 10], "evals": [4.0, 2], "evaluations": [4.0, 6]}
    expected |= {"fit_min_0": [3.0, 1], "fit_min_1": [4.0, 2], "genome": [str([1] * 30), ""]}
    expected |= {"logbook_run": [np.nan, 1], "phase": ["a", "b"], "size_avg": [np.nan, 7]}
    pd.testing.assert_frame_equal(results.curves("problem", "logging"), pd.DataFrame(expected))


POINTS = [(1, 2), (2, 5), (9, 9)]
OBJECTIVES = [{"name": "cost", "better": "lower"}, {"name": "gain", "better": "higher"}]


def individuals(seed):
    creator.create("CostAndGain", base.Fitness, weights=(-3.0, 1.0))
    creator.create("Member", list, fitness=creator.CostAndGain)
    front = [creator.Member() for _ in POINTS]
    for member, point in zip(front, POINTS, strict=True):
        member.fitness.values = point
    return {"front": front}


@pytest.mark.parametrize(
    ("model", "objectives", "names"),
    [
        (individuals, [], ["objective_0", "objective_1"]),
        (returning({"front": POINTS}), OBJECTIVES, ["cost", "gain"]),
    ],
)
def test_hypervolume_matches_rectangles_and_needs_no_new_runs(tmp_path, model, objectives, names):
    launch = functools.partial(run, tmp_path, model, metric="hypervolume", objectives=objectives)
    first, second = launch(reference_point=[4, 0]), launch(reference_point=[3, 1])
    assert first.runs["hypervolume"].tolist() == [1 * 2 + 2 * 5] * 2
    assert second.runs["hypervolume"].tolist() == [1 * 1 + 1 * 4] * 2
    assert first.runs["cpu_seconds"].equals(second.runs["cpu_seconds"])
    fronts = first.fronts("problem", first.runs["config"][0])
    assert fronts[["run", *names]].to_numpy().tolist() == [[r, *p] for r in (0, 1) for p in POINTS]
    assert fronts.attrs["better"] == dict(zip(names, ["lower", "higher"], strict=True))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "returned nan as 'best'"),
        ({"best": np.inf}, "must be finite"),
        (None, "must return a number or a dict"),
        (([1, 2], []), "not a value of type tuple"),
        ({"bets": 1}, "no 'best'.*Did you mean 'bets'"),
        ({"best": "1"}, "type str as 'best'"),
        ({"best": 1, "run": 2}, "'run', which cannot name a column"),
        ({"best": 1, "logbook": 3}, "must be a Logbook"),
        ({"best": 1, "front": [1, 2]}, "a number for each objective"),
        ({"best": 1, "front": [(1, 2, 3)]}, "3 objectives, but reference_point has 2"),
        ({"best": 1, "front": [(1, 2)]}, "needs their directions"),
    ],
)
def test_a_bad_return_is_a_recorded_failure(tmp_path, value, message):
    results = run(tmp_path, returning(value), runs=1, reference_point=[4, 4])
    assert results.runs.empty
    assert results.failures["error"].str.split("\n").str[0].str.contains(message).tolist() == [True]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"metric": None}, "needs a main metric"),
        ({"metric": "best"}, "needs better"),
        ({"metrics": ["seed"]}, "cannot be a metric"),
        ({"metrics": ["best"]}, "declared twice"),
        ({"metrics": [{"name": "f1", "scorer": "f1"}]}, "needs an estimator"),
        ({"models": [{"function": draws, "grid": {"shfit": [1]}}]}, "Did you mean 'shift'"),
        ({"models": [lambda seed, size: 1]}, "missing a required argument: 'size'"),
        ({"models": [LinearRegression()]}, "an estimator needs at least one"),
        ({"problems": ["p"]}, r"problems\[0\]: .*no parameter 'problem'"),
        ({"split": "kfold"}, "no datasets to split"),
    ],
)
def test_a_mistake_in_the_design_stops_the_study_before_any_run(tmp_path, entries, message):
    with pytest.raises(ValueError, match=message):
        run(tmp_path, draws, **entries)
    assert not (tmp_path / "out").exists()


def test_another_main_metric_keeps_the_runs_if_they_have_it(tmp_path):
    first = run(tmp_path, draws).runs
    with pytest.raises(ValueError, match="Did you mean 'other'"):
        run(tmp_path, draws, metric={"name": "othre", "better": "lower"})
    second = run(tmp_path, draws, metric={"name": "other", "better": "higher"}).runs
    assert second["cpu_seconds"].equals(first["cpu_seconds"])


def test_estimators_take_scorers_by_name_or_as_functions(tmp_path):
    def errors(model, X, y):
        return (model.predict(X) != y).sum()

    X, y = make_classification(60, 4, flip_y=0.3, random_state=0)
    entries = {"datasets": [(X, y)], "metric": {"name": "f1", "scorer": "f1"}}
    entries["metrics"] = [{"name": "errors", "scorer": errors, "better": "lower"}, "cpu_seconds"]
    results = run(tmp_path, LogisticRegression(), **entries)
    source = plan(deapx.Study(models=[LogisticRegression()], **entries))[0].source
    train, test = source.divide(X, y, 0, 0)
    twin, fit = LogisticRegression().fit(X[train], y[train]), results.runs.iloc[0]
    assert fit.test_f1 == f1_score(y[test], twin.predict(X[test]))
    assert fit.train_errors == errors(twin, X[train], y[train])
    assert fit.cpu_seconds > 0
    card = results.scorecard
    assert (card.main.name, card.main.sign, card.metrics["test_errors"].sign) == ("test_f1", 1, -1)
    assert "test f1" in deapx.study.write_report(results).read_text()
