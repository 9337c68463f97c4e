"""Fingerprints of data and settings, by which stored runs are known to be still valid."""

import functools
import hashlib
import os
import re
import types
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from deap import creator, gp
from sklearn.frozen import FrozenEstimator

from deapx.checks import parameter_defaults
from deapx.study.design.former_parameters import FORMER_PARAMETERS
from deapx.study.design.own_modules import imported_names, is_library, module_sources, nested_code
from deapx.study.design.seeds import GLOBAL_GENERATORS


@dataclass
class _Walk:
    former: bool = False
    met_own_code: bool = False


def fingerprint(*things: Any, former: bool = False) -> str:
    """Return a digest that is the same in any process, and changes if the things do.

    A library's function or class counts by its name. The user's own counts by its code and by
    the global values that it names, so that editing an operator makes its old runs stale.
    ``former`` gives the digest that a store of format 1 has, which covers less.
    """
    return hashlib.sha256(repr(_describe(things, (), _Walk(former))).encode()).hexdigest()[:32]


def has_own_code(thing: Any) -> bool:
    """Tell whether any part of a thing is a function or a class of the user's."""
    _describe(thing, (), walk := _Walk())
    return walk.met_own_code


def _describe(thing: Any, outer: tuple[int, ...], walk: _Walk) -> Any:
    if isinstance(thing, np.generic):
        thing = thing.item()
    if thing is None or isinstance(thing, bool | int | float | complex | str | bytes | range):
        return thing
    if id(thing) in outer:
        return "cycle"
    if id(thing) in GLOBAL_GENERATORS and not walk.former:  # each run seeds it afresh
        return GLOBAL_GENERATORS[id(thing)]
    inner = functools.partial(_describe, outer=(*outer, id(thing)), walk=walk)
    if isinstance(thing, list | tuple):
        return [inner(item) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(repr(inner(item)) for item in thing)
    if isinstance(thing, dict | types.MappingProxyType):
        return sorted((repr(inner(key)), inner(value)) for key, value in thing.items())
    if isinstance(thing, pd.DataFrame | pd.Series | np.ndarray):
        cells = _describe_cells(thing)
        return cells if walk.former else (cells, inner(_types(thing)))
    if isinstance(thing, types.ModuleType):
        return thing.__name__, sorted(module_sources(thing.__name__, {}).items())
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_names, inner(thing.co_consts)
    if isinstance(thing, type | types.FunctionType):
        return _describe_code(thing, inner, walk)
    if isinstance(thing, FrozenEstimator):  # it is never refitted, so its fitted state counts
        return inner(thing.estimator), joblib.hash(thing.estimator)
    if hasattr(thing, "get_params"):
        return inner(type(thing)), inner(_settings(thing, inner, walk))
    if isinstance(thing, property | staticmethod | classmethod):
        return inner(thing.fget if isinstance(thing, property) else thing.__func__)
    if isinstance(thing, types.BuiltinFunctionType | np.ufunc):
        return thing.__name__
    if hasattr(thing, "__wrapped__"):  # a cache, or a function that numba compiles
        return inner(thing.__wrapped__)
    try:
        parts = thing.__reduce_ex__(4)
    except TypeError:  # a lock, say, or an open file: nothing in it is a setting
        return inner(type(thing))
    if isinstance(parts, str):
        return parts
    return inner([*parts[:3], *(list(items or ()) for items in parts[3:5])])


def _settings(estimator: Any, inner: Any, walk: _Walk) -> dict[str, Any]:
    """The parameters. Those at a library's default are left out, so a new one changes no key."""
    params, kind = estimator.get_params(deep=False), type(estimator)
    maker = next(each for each in kind.__mro__ if "__init__" in vars(each))
    is_ours = maker.__module__.startswith("deapx.")
    if not is_library(maker.__module__) or (walk.former and not is_ours):
        return dict(params)
    always = FORMER_PARAMETERS.get(maker.__name__, "").split() if walk.former else []
    defaults = parameter_defaults(kind)
    return {
        key: value
        for key, value in params.items()
        if key in always or key not in defaults or repr(inner(value)) != repr(inner(defaults[key]))
    }


def _types(thing: Any) -> Any:
    """All that says how a table's cells are to be read."""
    if isinstance(thing, np.ndarray):
        return str(thing.dtype), getattr(thing, "mask", None)
    kinds = [
        (np.asarray(kind.categories), kind.ordered)
        if isinstance(kind, pd.CategoricalDtype)
        else str(kind)
        for kind in (thing.dtypes if thing.ndim == 2 else [thing.dtype])
    ]
    return kinds, [np.asarray(axis) for axis in thing.axes], thing.attrs


def _describe_cells(thing: Any) -> Any:
    if isinstance(thing, pd.DataFrame):
        return [(str(name), _describe_cells(column)) for name, column in thing.items()]
    array = np.asarray(thing)
    numeric = array.dtype.kind in "biuf"
    content = np.ascontiguousarray(array).data if numeric else repr(array.tolist()).encode()
    return array.shape, array.dtype.str if numeric else "", hashlib.sha256(content).hexdigest()


def _describe_code(thing: Any, inner: Any, walk: _Walk) -> Any:
    # Only the top package is named, so that a library, deapx too, can move things between modules.
    name = f"{str(thing.__module__).partition('.')[0]}.{thing.__qualname__}"
    closure = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    if isinstance(thing, gp.MetaEphemeral) and not walk.former:
        return name, inner(thing.func)
    if is_library(thing.__module__):
        return name, inner([*closure, getattr(thing, "reduce_args", None)])
    walk.met_own_code = True
    if isinstance(thing, type):
        members = {
            key: value
            for key, value in vars(thing).items()
            if isinstance(value, types.FunctionType) or not key.startswith(("__", "_abc"))
        }
        return thing.__qualname__, inner([thing.__bases__, members])
    names = {name for code in nested_code(thing.__code__) for name in code.co_names}
    used = {key: thing.__globals__[key] for key in names & thing.__globals__.keys()}
    sources: dict[str, bytes] = {}
    for module in imported_names(thing.__code__, thing.__globals__.get("__package__")):
        module_sources(module, sources)
    made = {key: kind for key in names if isinstance(kind := vars(creator).get(key), type)}
    parts = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, closure, used, sources, made]
    if not walk.former:
        parts.append(_surroundings(thing.__code__, names, used, sources))
    return inner(parts)


def _surroundings(
    code: types.CodeType, names: set[str], used: dict[str, Any], sources: dict[str, bytes]
) -> Any:
    """The values that code ``names`` in the user's modules, and its environment variables."""
    values, texts = {}, list(sources.values())
    for module in used.values():
        if isinstance(module, types.ModuleType) and not is_library(module.__name__):
            values[module.__name__] = {
                key: vars(module)[key] for key in names & vars(module).keys()
            }
            texts += module_sources(module.__name__, {}).values()
    words = {
        word.decode()
        for text in texts
        if re.search(rb"\b(environ|getenv)\b", text)
        for word in re.findall(rb"""["'](\w+)["']""", text)
    }
    if names & {"environ", "getenv"}:
        constants = [constant for each in nested_code(code) for constant in each.co_consts]
        words |= {value for value in [*constants, *used.values()] if isinstance(value, str)}
    return values, {word: os.environ[word] for word in words & set(os.environ)}
