"""The committed results of the papers' recipes still come from this code, and agree with SciPy."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import make_friedman1

import deapx
from recipes import redraw
from recipes.pdi_paper import design as pdi, tables as pdi_tables
from recipes.reproduction import FIGURES, contrast, judge, read_runs
from recipes.selection_bias import decomposition, design as gp
from recipes.selection_bias.verdicts import headline_claims
from recipes.selection_pressure import design as pressure
from recipes.selection_pressure.verdicts import read_groups

KEY = ["dataset", "config", "run", "fold"]


def rerun(study, file, folder):
    fresh = deapx.run_study(study, folder, jobs=1, progress=False).runs
    kept = pd.read_csv(FIGURES / file, low_memory=False)
    both = fresh.merge(kept, on=KEY, suffixes=("", "_kept"), validate="1:1")
    assert len(both) == len(fresh) > 0
    return both


@pytest.mark.skipif("DEAPX_DATA" not in os.environ, reason="needs the public data sets")
def test_selection_bias_runs_repeat(tmp_path):
    model = gp.model("main", replacement=gp.SCHEMES, tournament_size=[2, 9], elitism=[0.1])
    study = deapx.Study(datasets=["hs"], models=[model], runs=1, split=gp.main_study().split)
    both = rerun(study, "selection_bias/runs.csv.gz", tmp_path)
    # Arithmetic trees and AUC are exact, so other hardware gives the same runs.
    for column in ("train_auc", "test_auc", "size"):
        np.testing.assert_allclose(both[column], both[f"{column}_kept"], rtol=1e-5)


@pytest.mark.skipif("DEAPX_DATA" not in os.environ, reason="needs the public data sets")
def test_selection_pressure_runs_repeat(tmp_path):
    study = pressure.classification_study(runs=1, datasets=["hs"])
    both = rerun(study, "selection_pressure/classification_runs.csv.gz", tmp_path)
    for column in ("train_auc", "test_auc", "size"):
        np.testing.assert_allclose(both[column], both[f"{column}_kept"], rtol=1e-5)


@pytest.mark.parametrize("study", pressure.STUDIES)
def test_every_selector_spends_the_same_budget_on_its_own_search(study):
    X, y = make_friedman1(60, random_state=0)
    y = y if study == "regression" else y > np.median(y)
    design, scores = pressure.STUDIES[study](), set()
    for model in design.models:
        assert model.params["max_evaluations"] == pressure.EVALUATIONS
        fitted = model.estimator(**model.params | {"max_evaluations": 2000}, random_state=0)
        fitted.fit(X, y)
        assert sum(fitted.logbook_.select("nevals")) == 2000
        scores.add((fitted.score(X, y), fitted.n_nodes_))
    assert len(scores) == len(design.models)


def test_pdi_bagging_runs_repeat(tmp_path):
    model = pdi.model("pdi", method=["CC", "MA"], weights=pdi.WEIGHTS[1:2])
    study = deapx.Study(datasets=["2d"], models=[model], runs=2, split=pdi.plane_study().split)
    both = rerun(study, "pdi_bagging/runs.csv.gz", tmp_path)
    # Descent sums in an order that depends on the processor, and small differences grow.
    assert (both["test_auc"] - both["test_auc_kept"]).abs().mean() < 0.01


def test_the_committed_tables_are_those_of_the_committed_runs(tmp_path):
    for paper in ("selection_bias", "selection_pressure", "pdi_bagging"):
        shutil.copytree(
            FIGURES / paper, tmp_path / paper, ignore=shutil.ignore_patterns("*.md", "*.png")
        )
    redraw.main(tmp_path)
    for file in [*FIGURES.glob("*/*.md"), *FIGURES.glob("*/*.png")]:
        drawn = tmp_path / file.relative_to(FIGURES)
        assert drawn.exists()
        assert file.suffix == ".png" or drawn.read_text("utf-8") == file.read_text("utf-8")


def test_a_contrast_worked_by_hand():
    runs = pd.DataFrame(
        {"dataset": "d", "run": range(4), "n_train": 3, "n_test": 1, "size": [1, 2, 3, 4]}
    )
    effect = contrast(runs.assign(size=[2, 5, 4, 7]), runs, "size")
    # The differences 1, 3, 1, 3 have variance 4/3, and t(3) is 3.1824.
    margin = 3.1824 * (4 / 3 * (1 / 4 + 1 / 3)) ** 0.5
    assert (effect["effect"], effect["high"], effect["A12"]) == pytest.approx(
        (2, 2 + margin, 13 / 16), 1e-4
    )
    assert judge("Larger", "nodes", effect)["verdict"] == "can't tell"


def stratified_interval(differences, overlap):
    """Nadeau and Bengio's interval for the mean of a (runs, data sets) table's column means."""
    n = len(differences)
    variances = differences.var() * (1 / n + overlap)
    freedom = variances.sum() ** 2 / (variances**2 / (n - 1)).sum()
    error = variances.sum() ** 0.5 / len(variances)
    return stats.t.interval(0.95, freedom, differences.mean().mean(), error)


def test_the_headline_agrees_with_scipy():
    runs = read_runs(FIGURES / "selection_bias/runs.csv.gz")
    main = runs.query("replacement in ('generational', 'sweep') and elitism <= 0.1")
    _, metric, first, second = headline_claims(main)[0]
    effect = contrast(first, second, metric)

    gaps = main.pivot(index=["run", "dataset"], columns="config", values="gap")
    g2 = gaps.pop("main replacement=generational tournament_size=2 elitism=0.0")
    assert gaps.shape == (50 * 9, 23)
    overlap = (main["n_test"] / main["n_train"]).groupby(main["dataset"]).mean()
    expected = stratified_interval((gaps.mean(axis=1) - g2).unstack(), overlap)
    assert (effect["low"], effect["high"]) == pytest.approx(expected)
    chances = [
        stats.mannwhitneyu(own.to_numpy().ravel(), g2[own.index]).statistic / (own.size * len(own))
        for _, own in gaps.groupby("dataset")
    ]
    assert effect["A12"] == pytest.approx(np.mean(chances))


def test_generated_regressions_get_scipys_paired_interval():
    runs, _ = read_groups(FIGURES / "selection_pressure")["Three generated regressions"]
    first, second = (
        runs.query("dataset == 'friedman1' and model == @name").sort_values("run")
        for name in ("lexicase", pressure.BASELINE)
    )
    effect = contrast(first, second, "gap", list(pressure.GENERATED))
    expected = stats.ttest_rel(first["gap"], second["gap"]).confidence_interval()
    assert (effect["low"], effect["high"]) == pytest.approx(expected)


def test_a_change_in_variance_gets_scipys_interval_over_the_data_sets():
    parts = pd.read_csv(FIGURES / "selection_bias/bias_variance.csv")
    sweep = parts.query("replacement == 'sweep'").pivot_table(
        "variance", "dataset", "tournament_size"
    )
    expected = stats.ttest_rel(100 * sweep[15], 100 * sweep[2]).confidence_interval()
    found = decomposition.changes(parts)["variance"].set_index(decomposition.CELL)
    assert found.loc[("sweep", 15), ["low", "high"]].tolist() == pytest.approx(expected)


def test_table_2_takes_its_tails_from_the_paper_and_its_first_ten_trials():
    runs = read_runs(FIGURES / "pdi_bagging/runs.csv.gz", dtype={"estimator__grid": str})
    runs = runs.rename(columns={"estimator__grid": "rules"}).query("model == 'pdi'")
    table = pdi_tables.tests_table(runs).set_index("pair")
    assert table["published: folds at 5%"].str.startswith("one").sum() == 4

    means = runs.query("rules == '25'").pivot_table("test_accuracy", ["fold", "run"], "method")
    # The paper puts MA above E, and our runs put it below.
    for higher, lower in [("MC", "MA"), ("MA", "E")]:
        row, change = table.loc[f"{higher} over {lower}"], (means[higher] - means[lower]).unstack(0)
        t = change[:10].mean() / change[:10].sem()
        assert row["p on each fold"] == ", ".join(f"{p:.2g}" for p in stats.t.sf(t, 9))
        low, high = stats.ttest_1samp(change.mean(axis=1), 0).confidence_interval()
        assert row["our test: points (95% interval)"].endswith(f"({low:+.2f} to {high:+.2f})")
