"""What is learnt: classes or a quantity. Searches, estimators and studies take a `Task`."""

from deapx.tasks.classes import (
    UnclearTargetError,
    declare_classes,
    encode_labels,
    has_both_sides,
    positive_classes,
)
from deapx.tasks.classification import CLASSIFICATION, ClassLink
from deapx.tasks.features import FeatureLink
from deapx.tasks.metric import Metric, Outputs
from deapx.tasks.regression import REGRESSION, IdentityLink
from deapx.tasks.splits import stratified_folds, validation_split
from deapx.tasks.task import Link, Task

__all__ = [
    "CLASSIFICATION",
    "REGRESSION",
    "ClassLink",
    "FeatureLink",
    "IdentityLink",
    "Link",
    "Metric",
    "Outputs",
    "Task",
    "UnclearTargetError",
    "declare_classes",
    "encode_labels",
    "has_both_sides",
    "positive_classes",
    "stratified_folds",
    "validation_split",
]
