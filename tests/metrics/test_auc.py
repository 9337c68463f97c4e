import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from deapx.metrics import auc, auc_interval, auc_rows, fit_calibration, fit_threshold, positive_rows


def searched_auc(y, scores):
    negatives = np.sort(scores[~y])
    wins = sum(negatives.searchsorted(scores[y], side).sum() for side in ("left", "right"))
    return wins / (2 * y.sum() * len(negatives))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # scikit-learn subtracts extreme scores
def test_auc_equals_scikit_learn(draw):
    for rows in (2, 30, 576, 5000):
        y, scores = draw(rows)
        assert auc(y, scores) == pytest.approx(roc_auc_score(y, scores), abs=1e-12)


def test_auc_is_exact_at_any_size_and_balance(draw):
    for rows in (*range(2, 400, 7), 1000, 4366, 30_000):
        for share in (0.01, 0.3, 0.5, 0.8):
            y, scores = draw(rows, share)
            assert auc(y, scores) == searched_auc(y, scores)


def test_rows_are_independent_unchanged_and_safe_in_threads(draw):
    scores = np.array([draw(700)[1] for _ in range(12)])
    first = np.arange(700) < 250
    expected = np.array([searched_auc(first, row) for row in scores])
    scores[1, 0], scores[4, 699], scores[7, 300] = np.nan, np.inf, -np.inf
    expected[[1, 4, 7]] = 0
    before = scores.tobytes()
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda _: auc_rows(scores, 250, True), range(6)):
            np.testing.assert_array_equal(result, expected)
    assert scores.tobytes() == before


@pytest.mark.parametrize(("n_first", "rows"), [(1, 2), (3, 7), (20, 61), (70, 203), (190, 203)])
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
def test_a_non_finite_score_is_found_in_any_column(n_first, rows, spread, bad):
    scores = spread * np.random.default_rng(0).normal(size=(rows + 1, rows))
    np.fill_diagonal(scores, bad)
    for positive in (True, False):
        expected = searched_auc((np.arange(rows) < n_first) == positive, scores[-1])
        assert auc_rows(scores, n_first, positive).tolist() == [0] * rows + [expected]


@pytest.mark.parametrize("centre", [0.0, -0.0, 1.0, -1e-305, 1e308, -1e308])
@pytest.mark.parametrize("reach", [1, 40, 2**20, 2**45])
def test_neighbouring_floats_are_told_apart(centre, reach):
    rng = np.random.default_rng(0)
    steps = rng.integers(-reach, reach + 1, (3, 60_000)) * 1.0  # floats, for both signs of 0
    steps[1], steps[2] = abs(steps[1]), -abs(steps[2])
    steps[:, rng.random(60_000) < 0.3] *= 0
    scores = centre + steps * np.spacing(centre)
    expected = [searched_auc(np.arange(60_000) < 25_000, row) for row in scores]
    assert auc_rows(scores, 25_000, True).tolist() == expected


@pytest.mark.skipif(os.environ.get("NUMBA_DISABLE_JIT") == "1", reason="times compiled code")
@pytest.mark.parametrize("values", [(0, 5e-324), (-1e-323, -5e-324), (5e-324, 1e-323)])
def test_scores_that_defeat_every_guess_take_no_quadratic_time(values):
    scores = np.random.default_rng(0).choice(values, (1, 300_000), p=(0.95, 0.05))
    auc_rows(np.zeros((1, 2)), 1, True)
    started = time.thread_time()
    result = auc_rows(scores, 150_000, True)
    assert time.thread_time() - started < 1  # milliseconds if linear, many seconds if quadratic
    assert result[0] == searched_auc(np.arange(300_000) < 150_000, scores[0])


def test_the_kernel_is_exact_without_the_compiler(tmp_path):
    rng = np.random.default_rng(0)
    z = rng.normal(size=403)
    scores = np.array([z, z.round(), z + 1e9 * z.round(), np.sign(z) * 1e308, z * 1e-322, z])
    expected = [searched_auc(np.arange(403) < 180, row) for row in scores[:-1]]
    scores[-1, -1] = np.nan
    np.save(tmp_path / "scores.npy", scores)
    script = (
        "import sys, numpy; from deapx.metrics.pair_counts import auc_rows;"
        "print(auc_rows(numpy.load(sys.argv[1]), 180, True).tolist())"
    )
    command = [sys.executable, "-c", script, tmp_path / "scores.npy"]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert printed.decode().strip() == str([*map(float, expected), 0.0])


@pytest.mark.parametrize("pair", [(0, 1), (-1, 1), (False, True), ("no", "yes"), (0.5, 2.5)])
@pytest.mark.parametrize("box", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
def test_the_greater_label_is_positive(pair, box):
    y = box([pair[i] for i in (1, 0, 0, 1)])
    assert positive_rows(y).tolist() == [True, False, False, True]
    assert auc(y, [0.0, -0.0, -1, 3]) == 0.875


@pytest.mark.parametrize("metric", [auc, auc_interval, fit_threshold, fit_calibration])
@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([], [], "y_true is empty"),
        ([1, 1], [1, 2], "y_true has only one class"),
        ([0, 1, 2], [1, 2, 3], "y_true has 3 classes"),
        ([0, np.nan], [1, 2], "y_true has missing"),
        (["a", np.nan], [1, 2], "y_true has missing"),
        (["a", None], [1, 2], "y_true has missing"),
        (pd.array(["a", None], dtype="string"), [1, 2], "y_true has missing"),
        (["a", 1], [1, 2], "cannot be ordered"),
        ([0, 1], [1, 2, 3], "2 rows but y_score has 3"),
        ([0, 1], [1, np.nan], "y_score has NaN"),
        ([0, 1], [1, np.inf], "y_score has NaN or infinite"),
        ([0, 1], ["a", "b"], "y_score must hold one number"),
        ([0, 1], np.eye(2), "y_score has shape"),
    ],
)
def test_bad_input_is_named(metric, y, scores, message):
    with pytest.raises(ValueError, match=message):
        metric(y, scores)


@pytest.mark.parametrize("n_first", [-1, 0, 4, 5])
def test_the_kernel_refuses_an_empty_class(n_first):
    with pytest.raises(ValueError, match="n_first"):
        auc_rows(np.zeros((1, 4)), n_first, True)


def test_interval_equals_delong_by_pairs(draw):
    y, scores = draw(90)
    wins = (scores[y, None] > scores[~y]) + 0.5 * (scores[y, None] == scores[~y])
    error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
    low, high = np.clip(wins.mean() + norm.ppf([0.05, 0.95]) * error, 0, 1)
    assert auc_interval(y, scores, confidence=0.9) == pytest.approx((wins.mean(), low, high, error))


def test_a_class_of_one_row_gives_the_widest_interval():
    assert auc_interval([0, 0, 1], [1, 2, 3]) == (1.0, 0.0, 1.0, 0.5)


@pytest.mark.parametrize("confidence", [0, 1, 95, np.nan, "high"])
def test_confidence_is_checked(confidence):
    with pytest.raises(ValueError, match="confidence"):
        auc_interval([0, 1], [0, 1], confidence=confidence)
