"""The committed results of both papers still come from this code."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import deapx
from recipes import redraw
from recipes.pdi_paper import design as pdi
from recipes.reproduction import FIGURES, contrast, judge
from recipes.selection_bias import design as gp

KEY = ["dataset", "config", "run", "fold"]


def rerun(study, file, folder):
    fresh = deapx.run_study(study, folder, jobs=1, progress=False).runs
    kept = pd.read_csv(FIGURES / file, usecols=[*KEY, "train_auc", "test_auc", "size"])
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


def test_pdi_bagging_runs_repeat(tmp_path):
    model = pdi.model("pdi", method=["CC", "MA"], weights=pdi.WEIGHTS[1:2])
    study = deapx.Study(datasets=["2d"], models=[model], runs=2, split=pdi.plane_study().split)
    both = rerun(study, "pdi_bagging/runs.csv.gz", tmp_path)
    # Descent sums in an order that depends on the processor, and small differences grow.
    assert (both["test_auc"] - both["test_auc_kept"]).abs().mean() < 0.01


def test_the_committed_tables_are_those_of_the_committed_runs(tmp_path):
    for paper in ("selection_bias", "pdi_bagging"):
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
