import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.datasets import make_regression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import deapx
from deapx import plots
from deapx.study import (
    bias_variance_table,
    compare,
    mean_intervals,
    rank_across_datasets,
    summarize,
)
from deapx.study.design.plan import plan

X, Y = make_regression(80, 3, noise=20, random_state=0)
SCORERS = {
    "r2": metrics.r2_score,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}


def run(folder, **entries):
    results = deapx.run_study(deapx.Study(**entries), folder, jobs=1, progress=False)
    assert results.failures["error"].tolist() == []
    return results


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    drawn = {"generator": make_regression, "params": {"n_features": 2, "noise": 20}}
    models = [DummyRegressor(), LinearRegression()]
    folder = tmp_path_factory.mktemp("study")
    return run(folder, datasets=[(X, Y), drawn], models=models, runs=4, split="bootstrap")


@pytest.mark.parametrize("split", ["holdout", "fixed", "kfold", "bootstrap"])
def test_metrics_are_scikit_learns_on_the_same_rows(tmp_path, split):
    entries = {"datasets": [(X, Y)], "models": [LinearRegression()], "runs": 1, "split": split}
    fit = run(tmp_path, **entries).runs.iloc[0]
    train, test = plan(deapx.Study(**entries))[0].source.divide(X, Y, 0, 0)
    twin = LinearRegression().fit(X[train], Y[train])
    assert not set(train) & set(test)
    for name, scorer in SCORERS.items():
        for part, rows in ("train", train), ("test", test):
            assert fit[f"{part}_{name}"] == pytest.approx(scorer(Y[rows], twin.predict(X[rows])))


@pytest.mark.parametrize("metric", [None, "test_r2", "test_rmse", "test_mae"])
def test_the_better_model_ranks_first_by_every_metric(results, metric):
    ranks = rank_across_datasets(results.runs, metric=metric).mean_ranks
    assert ranks.to_dict() == {"LinearRegression": 1, "DummyRegressor": 2}


def test_the_statistics_are_about_r2_unasked(results):
    runs = results.runs[results.runs["dataset"] == "data"]
    fits, summary = runs.groupby("config"), summarize(runs.drop(columns="size"), "config")
    means = fits["test_r2"].mean()
    np.testing.assert_allclose(summary["overfit"], fits["train_r2"].mean() - means)
    np.testing.assert_allclose(summary["best_test_rmse"], fits["test_rmse"].min())
    np.testing.assert_allclose(mean_intervals(runs, "config")["mean"], means)
    np.testing.assert_allclose(
        mean_intervals(runs, "config", "overfit")["mean"], summary["overfit"]
    )
    assert compare(runs)["difference"].item() == pytest.approx(means.iloc[0] - means.iloc[1])
    assert bias_variance_table(results).empty


def test_no_interval_of_r2_passes_1():
    runs = pd.DataFrame({"dataset": "d", "run": [0, 1], "test_r2": [0.5, 0.99]})
    (interval,) = mean_intervals(runs, "dataset", independent=True).itertuples()
    assert interval.low < 0
    assert interval.high == 1


def test_figures_name_the_metric_of_their_table(results):
    left, right = Figure(figsize=(20, 4)).subplots(1, 2)
    plots.plot_effects(mean_intervals(results.runs, "config", "test_rmse"), "config", ax=left)
    plots.plot_size_overfit(summarize(results.runs), ax=right)
    assert left.get_ylabel() == "Test RMSE"
    assert "R²" in right.get_ylabel()


def test_the_report_speaks_of_regression_alone(results):
    page = re.sub('base64,[^"]*', "", deapx.write_report(results).read_text(encoding="utf-8"))
    assert re.findall("<th>(Test.*?|Size)</th>", page) == ["Test R²", "Test RMSE", "Test MAE"] * 2
    assert "LinearRegression wins." in page
    assert not re.search("AUC|ROC|accuracy", page)


def test_classifiers_and_regressors_are_not_mixed():
    swapped = {
        "estimator": make_pipeline(LinearRegression()),
        "grid": {"linearregression": [LinearRegression(), LogisticRegression()]},
    }
    for models in [LinearRegression(), LogisticRegression()], [swapped]:
        with pytest.raises(
            ValueError, match=r"Linear.* is for regression and .*Logistic.* is for class"
        ):
            plan(deapx.Study(datasets=[(X, Y)], models=models))


def test_copies_stay_together_even_among_repeated_measurements(tmp_path):
    noise = np.random.default_rng(0).normal(size=120)
    rows = np.r_[:80, :40, 40:80]  # 40 rows measured twice, and 40 entered twice
    table = X[rows], np.r_[noise, noise[40:80]]
    results = run(
        tmp_path, datasets=[table], models=[KNeighborsRegressor(1)], split="kfold", runs=1
    )
    assert results.copies == {"data": 40}
    assert (results.runs["test_r2"] < 0).all()


def test_a_study_file_fits_formulas_to_a_file_of_percentages(tmp_path):
    x = np.arange(60) % 12
    table = pd.DataFrame({"share": [f"{3 * n},5%" for n in x], "x": x, "kind": list("abcde") * 12})
    table.to_csv(tmp_path / "t.csv", sep=";", index=False)
    (tmp_path / "s.toml").write_text(
        'datasets = [{ path = "t.csv", target = "share" }]\nruns = 1\nmodels = [\n'
        '{ estimator = "deapx.GPRegressor", params = { max_evaluations = 1000 } },\n'
        '"sklearn.dummy.DummyRegressor"]'
    )
    with pytest.warns(UserWarning, match="percentages"):
        results = deapx.run_study(tmp_path / "s.toml", tmp_path / "out", jobs=1, progress=False)
    ours, mean = results.runs.to_dict("records")
    assert ours["test_r2"] > 0.999
    assert ours["size"] >= 3
    assert "x" in ours["formula"]
    assert mean["train_rmse"] == pytest.approx(0.03 * x.std(), rel=0.2)
