"""What every deapx classifier shares: its input, its classes and its seed."""

from deapx.estimator.base import BaseClassifier, safe_to_pass
from deapx.estimator.classes import (
    UnclearTargetError,
    declare_classes,
    encode_labels,
    has_both_sides,
    positive_classes,
)
from deapx.estimator.seeds import RandomState, draw_seed, seed_parameters
from deapx.estimator.splits import stratified_folds, validation_split

__all__ = [
    "BaseClassifier",
    "RandomState",
    "UnclearTargetError",
    "declare_classes",
    "draw_seed",
    "encode_labels",
    "has_both_sides",
    "positive_classes",
    "safe_to_pass",
    "seed_parameters",
    "stratified_folds",
    "validation_split",
]
