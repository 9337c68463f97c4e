import dataclasses
import json

import numpy as np
import pytest
from sklearn.metrics import log_loss

from deapx.metrics import Calibration, auc, fit_calibration, fit_threshold

pytestmark = pytest.mark.filterwarnings("error")
HUGE = np.finfo(float).max
MERITS = {
    "accuracy": lambda y, predicted: (y == predicted).mean(),
    "balanced_accuracy": lambda y, predicted: (predicted[y].mean() + (~predicted[~y]).mean()) / 2,
}


@pytest.mark.parametrize("criterion", MERITS)
def test_no_cut_beats_the_threshold(draw, criterion):
    merit = MERITS[criterion]
    for rows, share in [(2, 0.5), (9, 0.3), (80, 0.1), (80, 0.5), (80, 0.9)]:
        y, scores = draw(rows, share)
        best = max(merit(y, scores > cut) for cut in [-HUGE, *scores])
        threshold = fit_threshold(y, scores, criterion=criterion)
        assert merit(y, scores > threshold) == pytest.approx(best)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1, 3], 2),
        ([-HUGE, HUGE], 0),
        ([HUGE / 2, HUGE], 0.75 * HUGE),
        ([1 - 2**-53, 1], 1 - 2**-53),
    ],
)
def test_the_threshold_lies_midway(scores, expected):
    assert fit_threshold([0, 1], scores) == expected


def test_of_equally_good_cuts_the_middle_one_is_taken():
    assert fit_threshold([0, 1, 0, 1, 0, 1], [1, 2, 3, 4, 5, 6]) == 3.5


def test_the_threshold_stays_finite_at_the_lowest_float():
    assert fit_threshold([0, 1, 1], [-HUGE] * 3) == -HUGE


def test_an_unknown_criterion_is_refused():
    with pytest.raises(ValueError, match="criterion must be one of"):
        fit_threshold([0, 1], [0, 1], criterion="f1")


@pytest.mark.parametrize("criterion", MERITS)
def test_probabilities_agree_with_the_threshold_and_keep_the_ranking(draw, criterion):
    for rows, share, signal in [(2, 0.5, 1), (20, 0.8, -1), (600, 0.02, 0), (600, 0.4, 1)]:
        y, scores = draw(rows, share, signal)
        fitted = fit_calibration(y, scores, criterion=criterion)
        assert fitted.threshold == fit_threshold(y, scores, criterion=criterion)
        # To tell scores apart by their last four bits, a calibration would have to list them.
        distinct = np.unique(scores)
        apart = np.diff(distinct / 2) > 16 * np.spacing(np.abs(distinct[1:] / 2))
        assert (np.diff(fitted.probabilities(distinct))[apart] > 0).all()
        with np.errstate(over="ignore"):
            edges = np.nextafter(fitted.threshold, [-np.inf, fitted.threshold, np.inf])
        probes = np.sort([*scores, *draw(200)[1], *edges, -np.inf, -HUGE, HUGE, np.inf])
        probabilities = fitted.probabilities(probes)
        np.testing.assert_array_equal(fitted.log_odds(probes) > 0, probes > fitted.threshold)
        np.testing.assert_array_equal(probabilities > 0.5, probes > fitted.threshold)
        assert (np.diff(probabilities) >= 0).all()
        assert 0 < probabilities[0] < probabilities[-1] < 1


@pytest.mark.parametrize("share", [0.03, 0.5, 0.9])
def test_held_out_log_loss_is_no_worse_than_the_prior(draw, share):
    y, scores = draw(2000, share)
    # The lowest float can never be called positive, which has a test of its own.
    fitted = fit_calibration(y, scores.clip(min=-1e308))
    y, scores = draw(40_000, share)
    scores = scores.clip(min=-1e308)
    allowance = 0.95 if auc(y, scores) > 0.7 else 1.02
    prior = log_loss(y, np.full(len(y), share))
    assert log_loss(y, fitted.probabilities(scores)) < allowance * prior


def test_probabilities_approach_the_true_ones():
    rng = np.random.default_rng(0)
    z = rng.normal(size=20_000)
    truth = 1 / (1 + np.exp(1 - 2 * z))
    fitted = fit_calibration(rng.random(len(z)) < truth, 1e-20 * z**7)
    assert abs(fitted.probabilities(1e-20 * z**7) - truth).mean() < 0.01


def test_separable_scores_keep_their_ranking_far_outside_the_training_range():
    scores = np.linspace(-1, 1, 5000)
    far = np.logspace(-3, 308, 3000)
    probabilities = fit_calibration(scores > 0, scores).probabilities([*-far[::-1], *far])
    assert (np.diff([0, *probabilities, 1]) > 0).all()


@pytest.mark.parametrize("criterion", MERITS)
@pytest.mark.parametrize("positives", [1, 5, 8])
@pytest.mark.parametrize("score", [0.0, -3.0, HUGE])
def test_constant_scores_give_the_prior(criterion, positives, score):
    fitted = fit_calibration(np.arange(10) < positives, [score] * 10, criterion=criterion)
    assert fitted.probabilities(score) == pytest.approx(positives / 10)


def test_nan_counts_as_the_median_score():
    fitted = fit_calibration([0, 0, 1, 0, 1], [1, 2, 3, 4, 50])
    assert fitted.log_odds([np.nan]) == fitted.log_odds([3])


def test_a_calibration_survives_json(draw):
    y, scores = draw(100)
    fitted = fit_calibration(y, scores)
    loaded = Calibration(**json.loads(json.dumps(dataclasses.asdict(fitted), allow_nan=False)))
    np.testing.assert_array_equal(loaded.log_odds(scores), fitted.log_odds(scores))
