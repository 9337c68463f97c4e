"""The migration from deapx 0.1, which stored an estimator's attributes, to named parts."""

import math
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import joblib

from deapx.checks import parameter_defaults
from deapx.estimators import Estimator
from deapx.estimators.toolbox_classifier import tree_scores
from deapx.model_files import values
from deapx.model_files.parts import KINDS, Parts, restore

# n_nodes_, n_features_in_ and formula_ follow from these.
_PARTS = {
    "blocks_": "regions",
    "calibrations_": "calibrations",
    "classes_": "classes",
    "column_labels_": "column_labels",
    "confidence_": "confidence",
    "encoder_": "encoder",
    "ensemble_": "ensemble",
    "feature_names_in_": "column_names",
    "front_members_": "front",
    "initial_rule_base_": "initial_rules",
    "layers_": "virtual_points",
    "logbook_": "logbook",
    "populations_": "populations",
    "pset_": "pset",
    "rule_base_": "rules",
    "scaling_": "unit_scaling",
    "scores_": "scorers",
    "seed_": "seed",
    "staged_trees_": "stages",
    "support_": "support",
    "trees_": "formulas",
    "validation_fraction_": "validation_fraction",
}
_DERIVED = ("formula_", "n_features_in_", "n_nodes_")
_MODULES = {
    "deapx.fuzzy.classifier": "FuzzyClassifier",
    "deapx.gp.classifier": "GPClassifier",
    "deapx.gp.ensemble": "GPEnsembleClassifier",
    "deapx.gp.own_toolbox": "ToolboxClassifier",
    "deapx.pdi.classifier": "PDIBaggingClassifier",
}


def upgrade(data: Any) -> Any:
    """Return the ``model`` of a file of format 1 as format 2 has it."""
    if isinstance(data, list):
        return [upgrade(item) if isinstance(item, list | dict) else item for item in data]
    if not isinstance(data, dict):
        return data
    data = {key: upgrade(value) for key, value in data.items()}
    if "fitted" in data:
        data["parts"] = _parts(data["type"], data.pop("fitted"), lambda v: values.encode(v, repr))
    return data


def _parts(kind: str, attributes: dict[str, Any], spelt: Callable[[Any], Any]) -> Parts:
    """Rename fitted attributes, and add what 0.1 left unsaid, as it is ``spelt`` beside them."""
    if not attributes:
        return {}
    is_sum = kind == "GPEnsembleClassifier"
    implied = {
        "by_name": "feature_names_in_" in attributes,
        "calibrations": [],
        "column_names": None,
        "confidence": 1.0,
        "feature_limit": 1e12 if is_sum else math.inf,
        "least_digits": 6 if is_sum else 17,  # a sum's fit rounded; nothing is known of a tree's
        "units": {},
    }
    parts = {name: spelt(value) for name, value in implied.items()}
    return parts | {_PARTS[key]: value for key, value in attributes.items() if key in _PARTS}


def load_old_pickle(path: str | os.PathLike[str]) -> Any:
    """Return what deapx 0.1 stored with pickle or joblib, with its estimators brought up to date.

    They may lie inside a pipeline or any other object. Loading a pickle can run code, so load only
    your own, with your primitives defined as they were. Then keep the model with `deapx.save`.
    """
    for name, kind in _MODULES.items():
        sys.modules[name] = module = ModuleType(name)
        vars(module).update({kind: KINDS[kind][0], "_tree_scores": tree_scores})
    Estimator.__setstate__ = _set_old_state
    try:
        return joblib.load(path)
    finally:
        del Estimator.__setstate__
        for name in _MODULES:
            del sys.modules[name]


def _set_old_state(model: Any, state: dict[str, Any]) -> None:
    kind = next(name for name, (known, _) in KINDS.items() if isinstance(model, known))
    fitted = {key: state.pop(key) for key in (*_PARTS, *_DERIVED) if key in state}
    vars(model).update(parameter_defaults(KINDS[kind][0]))  # some parameters are new
    super(Estimator, model).__setstate__(state)
    restore(model, kind, _parts(kind, fitted, lambda value: value))
