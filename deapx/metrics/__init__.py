"""AUC, its confidence interval, the decision threshold and calibrated probabilities."""

from deapx.metrics.calibration import Calibration, fit_calibration
from deapx.metrics.labels import positive_rows
from deapx.metrics.pair_counts import auc_rows
from deapx.metrics.roc import AUCInterval, auc, auc_interval
from deapx.metrics.threshold import fit_threshold

__all__ = [
    "AUCInterval",
    "Calibration",
    "auc",
    "auc_interval",
    "auc_rows",
    "fit_calibration",
    "fit_threshold",
    "positive_rows",
]
