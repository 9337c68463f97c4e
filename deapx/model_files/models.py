"""Which estimators and parts a model file can hold. Nothing else is ever built from one."""

import dataclasses
import functools
import inspect
import warnings
from typing import Any

import numpy as np
import pandas as pd
from deap import gp, tools
from sklearn.utils.validation import check_is_fitted

from deapx import data, fuzzy, gp as evolved, pdi
from deapx.estimator import BaseClassifier
from deapx.metrics import Calibration
from deapx.model_files import trees, values
from deapx.trees import evaluate_trees

_ESTIMATORS = {
    kind.__name__: kind
    for kind in (
        evolved.GPClassifier,
        evolved.GPEnsembleClassifier,
        evolved.ToolboxClassifier,
        fuzzy.FuzzyClassifier,
        pdi.PDIBaggingClassifier,
    )
}
_PARTS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        Calibration,
        data.CategoryColumn,
        data.NumberColumn,
        data.TableEncoder,
        data.UnitScaling,
        fuzzy.Block,
        fuzzy.RuleBase,
        pdi.PDIEnsemble,
    )
}


def encode_model(model: Any) -> Any:
    """Return a fitted estimator, or a pair of a tree and its set, as plain data."""
    if isinstance(model, tuple) and len(model) == 2 and isinstance(model[1], gp.PrimitiveSetTyped):
        fitted = {"pset_": model[1], "trees_": [gp.PrimitiveTree(model[0])]}
        return {"type": "Tree", **_encode_fitted(fitted)}
    if isinstance(model, gp.PrimitiveTree):
        raise ValueError("A tree is saved with its primitive set: save((tree, pset), path).")
    if type(model) in _ESTIMATORS.values():
        check_is_fitted(model)
    return _encode_part(model)


def decode_model(encoded: dict[str, Any]) -> Any:
    """The reverse of `encode_model`."""
    # Parts that do not fit together must fail now, and not at some later prediction.
    if encoded["type"] == "Tree":
        fitted = _decode_fitted(encoded, 0)
        (tree,), pset = fitted["trees_"], fitted["pset_"]
        evaluate_trees([tree], pset, np.ones((1, len(pset.arguments))))
        return tree, pset
    model = _decode_part(encoded, 0)
    blank = np.full((1, len(model.encoder_.columns)), np.nan)
    names = getattr(model, "feature_names_in_", None)
    with warnings.catch_warnings(action="ignore"):  # that a blank cell is a new category
        probabilities = model.predict_proba(
            blank if names is None else pd.DataFrame(blank, columns=names)
        )
    if probabilities.shape != (1, *model.classes_.shape) or not np.isfinite(probabilities).all():
        raise ValueError("the model gives no probability for each class")
    return model


def _encode_part(part: Any) -> dict[str, Any]:
    name = type(part).__name__
    if _ESTIMATORS.get(name) is type(part):
        fitted = {key: value for key, value in vars(part).items() if key.endswith("_")}
        if "layers_" in fitted:
            fitted["layers_"] = []  # virtual points would give away the rows that they lie beside
        if "populations_" in fitted and not part.warm_start:
            fitted["populations_"] = []  # they would be most of the file
        contents = _encode_fitted(fitted)
        return {"type": name, "params": _encode_params(part), **contents}
    if _PARTS.get(name) is type(part):
        members = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        return {
            "type": name,
            "fields": {k: values.encode(v, _encode_part) for k, v in members.items()},
        }
    if isinstance(part, tools.Logbook):
        return {"type": "Logbook", "items": values.encode([part.header, *part], _encode_part)}
    if isinstance(part, functools.partial) and part.func is pdi.vote:
        return {"type": "vote", "voting": part.keywords.get("voting", "soft")}
    raise ValueError(
        f"A model file holds deapx's own estimators and parts, but not "
        f"{getattr(part, '__name__', name)}. Use pickle or joblib instead."
    )


def _decode_part(encoded: dict[str, Any], depth: int) -> Any:
    def decoded(key: str) -> dict[str, Any]:
        return {k: values.decode(v, _decode_part, depth) for k, v in encoded[key].items()}

    name = encoded["type"]
    if name in _ESTIMATORS:
        estimator: Any = _ESTIMATORS[name](**decoded("params"))
        estimator.__dict__.update(_decode_fitted(encoded, depth))
        return estimator
    if name == "Logbook":
        logbook = tools.Logbook()
        logbook.header, *records = values.decode(encoded["items"], _decode_part, depth)
        logbook.extend(records)
        return logbook
    if name == "vote":
        return functools.partial(pdi.vote, voting=encoded["voting"])
    return _PARTS[name](**decoded("fields"))


def _encode_params(estimator: BaseClassifier) -> dict[str, Any]:
    params = {}
    for key, value in estimator.get_params(deep=False).items():
        try:
            params[key] = values.encode(value, _encode_part)
        except ValueError:
            default = inspect.signature(type(estimator)).parameters[key].default
            default = None if default is inspect.Parameter.empty else default
            params[key] = values.encode(default, _encode_part)
            warnings.warn(
                f"A model file cannot hold {key}={value!r}. The loaded model predicts the same, "
                f"but has {key}={default!r} if it is fitted again.",
                stacklevel=2,
            )
    return params


def _encode_fitted(fitted: dict[str, Any]) -> dict[str, Any]:
    """Encode fitted attributes. Trees go to a table, where each is written once."""
    pset, result = fitted.pop("pset_", None), dict[str, Any]()
    described = None if pset is None else trees.describe_pset(pset)
    saved = None if described is None else trees.build_pset(described)
    numbers: dict[int, int] = {}
    table: list[Any] = []

    def encode(part: Any) -> Any:
        if not isinstance(part, gp.PrimitiveTree) or saved is None:
            return _encode_part(part)
        if id(part) not in numbers:
            numbers[id(part)] = len(table)
            table.append(trees.describe_tree(part, pset, saved))
        return {"type": "tree", "number": numbers[id(part)]}

    result["fitted"] = {key: values.encode(value, encode) for key, value in fitted.items()}
    if described is not None:
        result["pset"] = {key: values.encode(value, encode) for key, value in described.items()}
        result["trees"] = values.encode(table, encode)
    return result


def _decode_fitted(encoded: dict[str, Any], depth: int) -> dict[str, Any]:
    fitted = {}
    table: list[Any] = []

    def decode(part: dict[str, Any], depth: int) -> Any:
        return table[part["number"]] if part["type"] == "tree" else _decode_part(part, depth)

    if "pset" in encoded:
        described = {k: values.decode(v, decode, depth) for k, v in encoded["pset"].items()}
        fitted["pset_"] = pset = trees.build_pset(described)
        table += [trees.build_tree(t, pset) for t in values.decode(encoded["trees"], decode, depth)]
    for key, value in encoded["fitted"].items():
        if not key.endswith("_") or key.startswith("_"):
            raise ValueError(f"{key!r} is not a fitted attribute")
        fitted[key] = values.decode(value, decode, depth)
    return fitted
