"""Models and their parts as plain data. Nothing but what is listed here is built from a file."""

import functools
import inspect
import warnings
from typing import Any

import numpy as np
import pandas as pd
from deap import gp, tools
from sklearn.utils.validation import check_is_fitted

from deapx import data, fuzzy, pdi
from deapx.checks import parameter_defaults
from deapx.formulas import Formula, plain_data
from deapx.metrics import Calibration
from deapx.model_files import values
from deapx.model_files.parts import KINDS, Parts, formula_from, formula_parts, parts_of, restore
from deapx.trees import evaluate_trees

#: For each type of record, its class and the fields that a file holds.
RECORDS: dict[str, tuple[Any, str]] = {
    "Block": (fuzzy.Block, "axes right_angled"),
    "Calibration": (Calibration, "threshold median knots knot_log_odds"),
    "CategoryColumn": (
        data.CategoryColumn,
        "name categories others is_complete left_out shares pooled effects",
    ),
    "NumberColumn": (data.NumberColumn, "name fill center spread left_out marks_gaps"),
    "PDIEnsemble": (pdi.PDIEnsemble, "classes vote members validation_accuracy"),
    "RuleBase": (
        fuzzy.RuleBase,
        "features shapes bounds antecedents consequents fallback logistic",
    ),
    "TableEncoder": (data.TableEncoder, "columns"),
    "UnitScaling": (data.UnitScaling, "knots"),
}
_NAMES = {kind: name for name, (kind, _) in (KINDS | RECORDS).items()}


def encode_model(model: Any) -> Any:
    """Return a fitted estimator, a `Formula`, or a pair of a tree and its set, as plain data."""
    if isinstance(model, tuple) and len(model) == 2 and isinstance(model[1], gp.PrimitiveSetTyped):
        parts = {"pset": model[1], "formulas": [gp.PrimitiveTree(model[0])]}
        return {"type": "Tree", **_encode_parts(parts)}
    if isinstance(model, gp.PrimitiveTree):
        raise ValueError("A tree is saved with its primitive set: save((tree, pset), path).")
    if isinstance(model, Formula):
        return {"type": "Formula", **_encode_parts(formula_parts(model))}
    if _NAMES.get(type(model)) in KINDS:
        check_is_fitted(model)
    return _encode(model)


def decode_model(encoded: dict[str, Any]) -> Any:
    """The reverse of `encode_model`."""
    # Parts that do not fit together must fail now, and not at some later prediction.
    if encoded["type"] == "Tree":
        parts = _decode_parts(encoded, 0)
        (tree,), pset = parts["formulas"], parts["pset"]
        evaluate_trees([tree], pset, np.ones((1, len(pset.arguments))))
        return tree, pset
    model: Any
    if encoded["type"] == "Formula":
        model = formula_from(_decode_parts(encoded, 0))
        columns, names = model.encoder.columns, None
    else:
        model = _decode(encoded, 0)
        columns, names = model.encoder_.columns, getattr(model, "feature_names_in_", None)
    blank = np.full((1, len(columns)), np.nan)
    row = blank if names is None else pd.DataFrame(blank, columns=names)
    with warnings.catch_warnings(action="ignore"):  # that a blank cell is a new category
        (model.transform if hasattr(model, "transform") else model.predict)(row)
        if hasattr(model, "classes_"):
            shares = model.predict_proba(row)
            if shares.shape != (1, *model.classes_.shape) or not np.isfinite(shares).all():
                raise ValueError("the model gives no probability for each class")
    return model


def _encode(part: Any) -> dict[str, Any]:
    name = _NAMES.get(type(part), "")
    if name in KINDS:
        parts = parts_of(part, name)
        if "virtual_points" in parts:
            parts["virtual_points"] = []  # they would give away the rows that they lie beside
        if "populations" in parts and not part.warm_start:
            parts["populations"] = []  # they would be most of the file
        contents = _encode_parts(parts)
        return {"type": name, "params": _encode_params(part), **contents}
    if name in RECORDS:
        keys = RECORDS[name][1].split()
        return {"type": name, "fields": {k: values.encode(getattr(part, k), _encode) for k in keys}}
    if isinstance(part, tools.Logbook):
        return {"type": "Logbook", "items": values.encode([part.header, *part], _encode)}
    if isinstance(part, functools.partial) and part.func is pdi.vote:
        return {"type": "vote", "voting": part.keywords.get("voting", "soft")}
    raise ValueError(
        f"A model file holds deapx's own estimators and parts, but not "
        f"{getattr(part, '__name__', type(part).__name__)}. Use pickle or joblib instead."
    )


def _decode(encoded: dict[str, Any], depth: int) -> Any:
    def decoded(key: str) -> dict[str, Any]:
        return {k: values.decode(v, _decode, depth) for k, v in encoded[key].items()}

    name = encoded["type"]
    if name in KINDS:
        estimator = KINDS[name][0](**decoded("params"))
        restore(estimator, name, _decode_parts(encoded, depth))
        return estimator
    if name == "Logbook":
        logbook = tools.Logbook()
        logbook.header, *records = values.decode(encoded["items"], _decode, depth)
        logbook.extend(records)
        return logbook
    if name == "vote":
        return functools.partial(pdi.vote, voting=encoded["voting"])
    return RECORDS[name][0](**decoded("fields"))


def _encode_params(estimator: Any) -> dict[str, Any]:
    params = {}
    for key, value in estimator.get_params(deep=False).items():
        try:
            params[key] = values.encode(value, _encode)
        except ValueError:
            default = parameter_defaults(type(estimator))[key]
            default = None if default is inspect.Parameter.empty else default
            params[key] = values.encode(default, _encode)
            warnings.warn(
                f"A model file cannot hold {key}={value!r}. The loaded model predicts the same, "
                f"but has {key}={default!r} if it is fitted again.",
                stacklevel=2,
            )
    return params


def _encode_parts(parts: Parts) -> dict[str, Any]:
    """Encode parts. Their trees go to a table, where each is written once."""
    pset, result = parts.pop("pset", None), dict[str, Any]()
    described = None if pset is None else plain_data.describe_pset(pset)
    saved = None if described is None else plain_data.build_pset(described)
    numbers: dict[int, int] = {}
    table: list[Any] = []

    def encode(part: Any) -> Any:
        if not isinstance(part, gp.PrimitiveTree) or saved is None:
            return _encode(part)
        if id(part) not in numbers:
            numbers[id(part)] = len(table)
            table.append(plain_data.describe_tree(part, pset, saved))
        return {"type": "tree", "number": numbers[id(part)]}

    result["parts"] = {key: values.encode(value, encode) for key, value in parts.items()}
    if described is not None:
        result["pset"] = {key: values.encode(value, encode) for key, value in described.items()}
        result["trees"] = values.encode(table, encode)
    return result


def _decode_parts(encoded: dict[str, Any], depth: int) -> Parts:
    parts = {}
    table: list[Any] = []

    def decode(part: dict[str, Any], depth: int) -> Any:
        return table[part["number"]] if part["type"] == "tree" else _decode(part, depth)

    if "pset" in encoded:
        described = {k: values.decode(v, decode, depth) for k, v in encoded["pset"].items()}
        parts["pset"] = pset = plain_data.build_pset(described)
        nodes = values.decode(encoded["trees"], decode, depth)
        table += [plain_data.build_tree(tree, pset) for tree in nodes]
    return parts | {k: values.decode(v, decode, depth) for k, v in encoded["parts"].items()}
