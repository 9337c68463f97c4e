import numpy as np
import pytest
from sklearn import metrics

from deapx.metrics import auc, fit_calibration, fit_threshold
from deapx.metrics.weighted import MEASURES, measure_rows

RNG = np.random.default_rng(0)
Y = RNG.random(200) < 0.3
SCORES = (RNG.normal(size=(3, 200)) + Y).round(1)
WEIGHTS = RNG.exponential(size=200)


def test_measures_agree_with_scikit_learn_on_tied_scores():
    for row, scores in enumerate(SCORES):
        options = {"sample_weight": WEIGHTS}
        false, true, _ = metrics.roc_curve(Y, scores, **options)
        expected = {
            "auc": metrics.roc_auc_score(Y, scores, **options),
            "average_precision": metrics.average_precision_score(Y, scores, **options),
            "balanced_accuracy": (1 + (true - false).max()) / 2,
            "log_loss": -metrics.log_loss(Y, 1 / (1 + np.exp(-scores)), **options),
        }
        measured = {name: measure_rows(name, SCORES, Y, WEIGHTS)[row] for name in MEASURES}
        assert measured == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MEASURES)
def test_scores_that_are_not_finite_are_the_worst(name):
    scores = np.array([-1e300 * (2 * Y - 1), Y, Y])
    scores[1:, 0] = np.nan, np.inf
    backwards, *spoilt = measure_rows(name, scores, Y, WEIGHTS)
    assert max(spoilt) <= backwards + 1e-12


@pytest.mark.parametrize("metric", [auc, fit_threshold, fit_calibration])
def test_whole_weights_count_as_repeated_rows(metric):
    counts = WEIGHTS.round().astype(int)
    repeated = metric(Y.repeat(counts), SCORES[0].repeat(counts))
    assert metric(Y, SCORES[0], sample_weight=counts) == repeated


@pytest.mark.parametrize("unit", [1e-300, 1 / 200, 1e300])
def test_equal_weights_in_an_odd_unit_change_nothing(unit):
    assert fit_calibration(Y, SCORES[0], sample_weight=[unit] * 200) == fit_calibration(
        Y, SCORES[0]
    )


@pytest.mark.parametrize("weights", [[1, 2], -WEIGHTS, WEIGHTS * np.nan, 0 * Y, Y, ["a"] * 200])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        auc(Y, SCORES[0], sample_weight=weights)
