"""A fitted estimator as named parts. The names are the file format's, whatever a class calls them.

A change to an estimator changes only the right-hand sides here. A part that is added later needs
a default, for the files that lack it.
"""

from typing import Any

from deapx import estimators
from deapx.estimators.toolbox_classifier import ScoredIndividuals
from deapx.formulas import Formula
from deapx.pdi import PDIBaggingClassifier
from deapx.tasks import ClassLink, FeatureLink, IdentityLink, Link

Parts = dict[str, Any]

_TABLE = {"encoder": "encoder_", "column_labels": "column_labels_", "units": "column_units_"}
_CLASSES = _TABLE | {"classes": "classes_"}
_RUNS = {"logbook": "logbook_", "stages": "staged_trees_", "confidence": "confidence_"}
_WARM_START = {
    "front": "front_members_",
    "populations": "populations_",
    "seed": "seed_",
    "validation_fraction": "validation_fraction_",
}
_SEARCH = {"front": "front_members_", "evaluations": "n_evaluations_"}
_RULES = {
    "rules": "rule_base_",
    "initial_rules": "initial_rule_base_",
    "regions": "blocks_",
    "support": "support_",
    "coverage": "coverage_",
    "unit_scaling": "scaling_",
}
_OPTIONAL = {"coverage"}
_VOTE = {"ensemble": "ensemble_", "virtual_points": "layers_", "unit_scaling": "scaling_"}

#: For each kind of model, its class and the attribute of each part. A formula's parts are below.
KINDS: dict[str, tuple[Any, dict[str, str]]] = {
    "GPClassifier": (estimators.GPClassifier, _CLASSES | _RUNS | _WARM_START),
    "GPEnsembleClassifier": (estimators.GPEnsembleClassifier, _CLASSES),
    "GPTransformer": (estimators.GPTransformer, _TABLE | {"target_type": "target_type_"}),
    "GPRegressor": (estimators.GPRegressor, _TABLE | _SEARCH),
    "ToolboxClassifier": (estimators.ToolboxClassifier, _CLASSES | _RUNS),
    "FuzzyClassifier": (estimators.FuzzyClassifier, _CLASSES | _RULES),
    "PDIBaggingClassifier": (PDIBaggingClassifier, _CLASSES | _VOTE),
}


def parts_of(model: Any, kind: str) -> Parts:
    """Return the parts of an estimator; none if it is not fitted."""
    if not hasattr(model, "encoder_"):
        return {}
    parts = {name: getattr(model, attribute) for name, attribute in KINDS[kind][1].items()}
    parts["column_names"] = getattr(model, "feature_names_in_", None)
    return parts | (formula_parts(model.model_) if hasattr(model, "model_") else {})


def restore(model: Any, kind: str, parts: Parts) -> None:
    """Make an estimator the fitted one that `parts_of` describes."""
    if not parts:
        return
    for name, attribute in KINDS[kind][1].items():
        setattr(model, attribute, parts.get(name) if name in _OPTIONAL else parts[name])
    model.n_features_in_ = len(model.encoder_.columns)
    if parts["column_names"] is not None:
        model.feature_names_in_ = parts["column_names"]
    if "formulas" in parts:
        model.model_ = formula_from(parts)


def formula_parts(formula: Formula) -> Parts:
    """Return the parts of a formula."""
    parts = {
        "encoder": formula.encoder,
        "pset": formula.pset,
        "formulas": list(formula.trees),
        "by_name": formula.by_name,
        "least_digits": formula.least_digits,
        "feature_limit": formula.feature_limit,
        "guarded": formula.guarded,
    }
    if isinstance(link := formula.link, ClassLink):
        parts |= {"classes": link.classes, "calibrations": list(link.calibrations)}
        parts["threshold"] = link.threshold
    elif isinstance(link, IdentityLink):
        parts["fallback"] = link.fallback
    if isinstance(formula, ScoredIndividuals):
        parts["scorers"] = list(formula.scorers)
    return parts


def formula_from(parts: Parts) -> Formula:
    """The reverse of `formula_parts`."""
    link: Link
    if "classes" in parts:
        link = ClassLink(parts["classes"], tuple(parts["calibrations"]), parts.get("threshold"))
    elif "fallback" in parts:
        link = IdentityLink(parts["fallback"])
    else:
        link = FeatureLink(len(parts["formulas"]))
    formula = Formula(
        tuple(parts["formulas"]),
        parts["pset"],
        parts["encoder"],
        link,
        parts["by_name"],
        parts["least_digits"],
        parts["feature_limit"],
        parts.get("guarded", True),
    )
    if scorers := parts.get("scorers"):
        return ScoredIndividuals(**vars(formula), scorers=tuple(scorers))
    return formula
