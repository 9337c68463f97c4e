from statistics import multimode

import numpy as np
import pytest

from deapx.metrics import bias_variance


def test_three_classes_worked_by_hand():
    # Row 0 is unbiased with one stray fit. Row 1 is biased: of its two strays only one is right.
    # Row 2 was never tested.
    predicted = np.transpose([[0, 0, 0, 1, -1], [2, 2, 2, 1, 0], [-1] * 5])
    assert bias_variance([0, 1, 2], predicted) == pytest.approx((0.525, 0.5, 0.025, 0.125, 0.1))


@pytest.mark.parametrize("classes", [2, 5])
def test_matches_the_definition_row_by_row(classes):
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(0, classes, 60), rng.integers(-1, classes, (12, 60))
    rows = []
    for label, column in zip(truth, predicted.T, strict=True):
        votes, terms = column[column >= 0], []
        for main in multimode(votes):
            strays, biased = votes[votes != main], main != label
            variance = len(strays) / len(votes)
            to_truth = np.mean(strays == label) if len(strays) else 0
            unbiased, saved = (not biased) * variance, biased * to_truth * variance
            terms.append([np.mean(votes != label), biased, unbiased - saved, unbiased, saved])
        rows.append(np.mean(terms, axis=0))
    result = bias_variance(truth, predicted)
    assert result == pytest.approx(np.mean(rows, axis=0))
    assert result.loss == pytest.approx(result.bias + result.variance)


def test_no_tested_rows_give_nan():
    assert np.isnan(bias_variance([0, 1], np.empty((0, 2)))).all()


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        ([0, 1], [0, 1], "shape"),
        ([-1, 1], [[1, 1]], "truth must hold"),
        ([0, 1], [[0.2, 0.9]], "predicted must hold"),
    ],
)
def test_bad_input_is_refused(truth, predicted, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(truth, predicted)
