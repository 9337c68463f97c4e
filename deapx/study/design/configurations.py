"""A study's models, built and expanded into one estimator for each cell of their grids."""

import functools
import inspect
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import Pipeline, make_pipeline

from deapx.checks import check_choice, parameter_defaults
from deapx.estimators import Estimator, ToolboxClassifier, seed_parameters
from deapx.study.design.entries import Measure, Model
from deapx.study.design.experiments import Experiment
from deapx.study.design.identity import fingerprint
from deapx.study.design.names import resolve
from deapx.tasks import CLASSIFICATION, REGRESSION, Task
from deapx.wording import suggest

#: scikit-learn takes three times as long to inspect a pipeline for each level of nesting.
MAX_NESTING = 8


@dataclass(frozen=True)
class Configuration:
    """One combination of a model's factors."""

    label: str
    model: str
    #: Each factor's level, as a number, a boolean, None or text.
    levels: dict[str, Any]
    #: A scikit-learn estimator, or an `Experiment`.
    estimator: Any
    #: The user's own, by name.
    scorers: dict[str, Any]
    #: The parameters that each run sets to its seed.
    seeded: list[str]
    encode: bool | None
    key: str
    former_key: str

    @functools.cached_property
    def settings(self) -> str:
        """The estimator as text."""
        return " ".join(repr(self.estimator).split())


def expand(model: Model, taken: set[str], scorers: dict[str, Any]) -> list[Configuration]:
    """Return a model's configurations, under a name that is not among ``taken``, and take it."""
    read: Callable[[Any], Any]
    if model.function is None:
        base, read = build(model), _value
        task_of(base)  # refuses what is neither a classifier nor a regressor
    else:
        base, read, scorers = Experiment.of(model.function, plain(model.params)), _plain, {}
    name = model.name or _name(base)
    if name in taken and model.name:
        raise ValueError(f"name {name!r} is used twice. Give each model its own.")
    name = next(
        n for k in itertools.count(1) if (n := f"{name} #{k}".removesuffix(" #1")) not in taken
    )
    taken.add(name)

    factors = {key: [read(level) for level in levels] for key, levels in model.grid.items()}
    shown = {key: _shown_levels(key, model.grid[key], factors[key]) for key in factors}
    configurations = []
    for cell in itertools.product(*(range(len(levels)) for levels in factors.values())):
        chosen = dict(zip(factors, cell, strict=True))
        params = {key: factors[key][at] for key, at in chosen.items()}
        estimator, seeded, keys = _configured(base, params, model.encode)
        if scorers:  # no model is stored, so a new scorer needs new fits
            keys = [fingerprint(key, scorers) for key in keys]
        levels = {key: shown[key][at] for key, at in chosen.items()}
        label = " ".join([name, *(f"{key}={level}" for key, level in levels.items())])
        configurations.append(
            Configuration(label, name, levels, estimator, scorers, seeded, model.encode, *keys)
        )
    return configurations


def _configured(
    base: Any, levels: dict[str, Any], encode: bool | None
) -> tuple[Any, list[str], list[str]]:
    """Return a model at these levels, the parameters that runs seed, and its two keys."""
    if isinstance(base, Experiment):
        experiment = replace(base, params=base.params | levels)
        return experiment, [], [fingerprint(experiment.key(), encode)] * 2
    estimator = _with_params(base, levels)
    seeded = [key for key in seed_parameters(estimator) if key not in levels]
    estimator.set_params(**dict.fromkeys(seeded))
    keys = [fingerprint(estimator, seeded, encode, former=old) for old in (False, True)]
    return estimator, seeded, keys


def load_scorer(entry: Measure) -> Any:
    """Return a metric's ``scorer(estimator, X, y)``."""
    if isinstance(entry.scorer, str) and "." not in entry.scorer:
        check_choice("scorer", entry.scorer, get_scorer_names())
        return get_scorer(entry.scorer)
    scorer = resolve(entry.scorer)
    try:
        inspect.signature(scorer).bind("estimator", "X", "y")
    except TypeError:
        raise ValueError(
            f"the scorer of {entry.name!r} must take (estimator, X, y). Wrap a function of "
            "(y_true, y_pred) in sklearn.metrics.make_scorer."
        ) from None
    return scorer


def task_of(estimator: Any) -> Task:
    """Return the task that an estimator declares in its scikit-learn tags."""
    for is_kind, task in (is_classifier, CLASSIFICATION), (is_regressor, REGRESSION):
        if hasattr(estimator, "__sklearn_tags__") and is_kind(estimator):
            return task
    raise ValueError(f"{type(estimator).__name__} is not a scikit-learn classifier or regressor.")


def build(model: Model, depth: int = 0) -> Any:
    """Return a model's estimator, with its fixed parameters."""
    if depth > MAX_NESTING:
        raise ValueError(f"estimators are nested past the limit of {MAX_NESTING} deep.")
    if model.function is not None:
        raise ValueError("a function cannot be part of an estimator.")
    params = {key: _value(value, depth) for key, value in model.params.items()}
    if model.steps:
        estimator = make_pipeline(*(build(step, depth + 1) for step in model.steps))
    elif model.toolbox is not None:
        estimator = ToolboxClassifier(resolve(model.toolbox))
    else:
        estimator = resolve(model.estimator)
    if isinstance(estimator, type) and hasattr(estimator, "get_params"):
        defaults = parameter_defaults(estimator)
        required = [key for key, default in defaults.items() if default is inspect.Parameter.empty]
        if missing := [key for key in required if key not in params]:
            raise ValueError(f"{estimator.__name__} needs {missing[0]!r} in params.")
        estimator = estimator(**{key: params[key] for key in required})
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise ValueError(f"{estimator!r} is not a scikit-learn estimator.")
    return _with_params(estimator, params)


def _with_params(estimator: Any, params: dict[str, Any]) -> Any:
    result = clone(estimator)
    # Outer parameters first, since they decide which inner ones exist.
    for key in sorted(params, key=lambda key: key.count("__")):
        known = result.get_params()
        if key not in known:
            inner = [name for name in known if name.endswith(f"__{key}")]
            hint = suggest(key, known) if not inner else f" Did you mean {inner[0]!r}?"
            raise ValueError(f"{_name(result)} has no parameter {key!r}.{hint}")
        owner, _, parameter = key.rpartition("__")
        value = resolve(params[key]) if parameter == "configure" else params[key]
        if parameter == "class_weight" and isinstance(value, dict):  # TOML's keys are text
            value = {_label(label): weight for label, weight in value.items()}
        result.set_params(**{key: clone(value, safe=False)})
        _check_text(known.get(owner, result), key, value, known[key])
    return result


def _label(key: Any) -> Any:
    if re.fullmatch(r"-?\d+", str(key)):
        return int(key)
    return {"true": True, "false": False}.get(key, key)


def _check_text(estimator: Any, key: str, value: Any, before: Any) -> None:
    """Refuse a misspelt word, where the estimator declares its choices, and a quoted number."""
    words = [v for v in (value if isinstance(value, tuple) else [value]) if isinstance(v, str)]
    parameter = key.rpartition("__")[2]
    is_ours = isinstance(estimator, Estimator) and parameter in estimator.get_params(deep=False)
    for word in words:
        if parameter in getattr(estimator, "text_choices", {}):
            check_choice(key, word, estimator.text_choices[parameter])
        elif is_ours and isinstance(before, int | float):
            raise ValueError(f"{key} must be a number, not the text {value!r}. Drop the quotes.")


def _value(value: Any, depth: int = 0) -> Any:
    """Read what TOML cannot spell: None, tuples and estimators."""
    if isinstance(value, Model):
        return build(value, depth + 1)
    if isinstance(value, dict) and value.keys() & {"estimator", "steps"}:
        return build(Model.model_validate(value), depth + 1)
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        return tuple(value)
    return _plain(value)


def plain(params: dict[str, Any]) -> dict[str, Any]:
    """Return a function's arguments as they were written, but with None for ``"None"``."""
    return {key: _plain(value) for key, value in params.items()}


def _plain(value: Any) -> Any:
    return None if isinstance(value, str) and value == "None" else value


def _shown_levels(key: str, written: list[Any], values: list[Any]) -> list[Any]:
    shown = []
    for entry, value in zip(written, values, strict=True):
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, str | int | float):
            shown.append(value)
        elif hasattr(value, "get_params") and isinstance(entry, dict) and "name" in entry:
            shown.append(entry["name"])
        else:
            shown.append(getattr(value, "__name__", None) or " ".join(repr(value).split()))
    if len(set(map(repr, shown))) < len(shown):
        raise ValueError(f"grid.{key} has two levels that read the same, in {shown}.")
    # 1, 1.0 and True can mean different things, but are one value in a table.
    return list(map(str, shown)) if len(set(shown)) < len(shown) else shown


def _name(estimator: Any) -> str:
    if isinstance(estimator, Experiment):
        return estimator.name
    if isinstance(estimator, Pipeline):
        return _name(estimator[-1])
    if isinstance(estimator, ToolboxClassifier):
        return str(getattr(estimator.factory, "__name__", "toolbox"))
    return type(estimator).__name__
