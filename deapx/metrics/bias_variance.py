"""Domingos's bias-variance decomposition of the 0/1 loss."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class BiasVariance(NamedTuple):
    """Means over rows, with ``loss = bias + variance``.

    Attributes
    ----------
    loss : float
        The error rate.
    bias : float
        The error rate of the main prediction, which is the class that most fits give a row.
        Noise in the labels cannot be told from it, and is included.
    variance : float
        The net variance, ``unbiased_variance - biased_variance``. It can be negative.
    unbiased_variance : float
        Errors added by fits that stray from a right main prediction.
    biased_variance : float
        Errors saved by fits that stray from a wrong main prediction to the true class.
        Straying to another wrong class saves nothing.
    """

    loss: float
    bias: float
    variance: float
    unbiased_variance: float
    biased_variance: float


def bias_variance(truth: ArrayLike, predicted: ArrayLike) -> BiasVariance:
    """Split the error of many fits of one model into bias and variance (Domingos, 2000).

    Every row that was tested counts equally. Where classes tie for a row's main prediction they
    share its weight, so the result does not depend on how the classes are numbered.

    Parameters
    ----------
    truth : array of shape (rows,)
        Class numbers, from 0 up.
    predicted : array of shape (fits, rows)
        Each fit's class numbers, with -1 for a row that it was not tested on.

    Returns
    -------
    BiasVariance
        All NaN if no row was tested.
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.ndim != 1 or predicted.ndim != 2 or predicted.shape[1] != len(truth):
        raise ValueError(
            "truth must have shape (rows,) and predicted (fits, rows), "
            f"not {truth.shape} and {predicted.shape}."
        )
    for name, classes, least in (("truth", truth, 0), ("predicted", predicted, -1)):
        if classes.size and (classes.dtype.kind not in "biu" or classes.min() < least):
            raise ValueError(
                f"{name} must hold integer class numbers of {least} or more. "
                "Encode labels first, for example with sklearn.preprocessing.LabelEncoder."
            )
    tested = predicted >= 0
    tests = tested.sum(axis=0)
    seen = tests > 0
    if not seen.any():
        return BiasVariance(*[np.nan] * 5)
    # Running over the classes keeps the memory at one count a row, however many there are.
    most, ties = np.zeros(len(truth), dtype=int), np.zeros(len(truth), dtype=int)
    for number in np.unique(predicted[tested]):
        votes = (predicted == number).sum(axis=0)
        ties = np.where(votes > most, 1, ties + (votes == most))
        most = np.maximum(most, votes)
    hits = (predicted == truth).sum(axis=0)[seen]
    accuracy = hits / tests[seen]
    main_is_right = (hits == most[seen]) / ties[seen]
    added = float(np.mean(main_is_right * (1 - accuracy)))
    saved = float(np.mean((1 - main_is_right) * accuracy))
    loss, bias = float(1 - accuracy.mean()), float(1 - main_is_right.mean())
    return BiasVariance(loss, bias, added - saved, added, saved)
