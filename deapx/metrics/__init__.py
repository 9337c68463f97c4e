"""AUC, its confidence interval, the decision threshold, calibration, bias and variance."""

from deapx.metrics.bias_variance import BiasVariance, bias_variance
from deapx.metrics.calibration import Calibration, fit_calibration
from deapx.metrics.labels import positive_rows
from deapx.metrics.pair_counts import auc_rows
from deapx.metrics.roc import AUCInterval, auc, auc_interval
from deapx.metrics.threshold import fit_threshold

__all__ = [
    "AUCInterval",
    "BiasVariance",
    "Calibration",
    "auc",
    "auc_interval",
    "auc_rows",
    "bias_variance",
    "fit_calibration",
    "fit_threshold",
    "positive_rows",
]
