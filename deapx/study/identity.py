"""Fingerprints of data and settings, by which stored runs are known to be still valid."""

import functools
import hashlib
import types
from typing import Any

import joblib
import numpy as np
import pandas as pd
from deap import creator
from sklearn.frozen import FrozenEstimator

from deapx.study.own_modules import imported_names, is_library, module_sources


def fingerprint(*things: Any) -> str:
    """Return a digest that is the same in any process, and changes if the things do.

    A library's function or class counts by its name. The user's own counts by its code and by
    the global values that it names, so that editing an operator makes its old runs stale.
    """
    return hashlib.sha256(repr(_describe(things, ())).encode()).hexdigest()[:32]


def _describe(thing: Any, outer: tuple[int, ...]) -> Any:
    if isinstance(thing, np.generic):
        thing = thing.item()
    if thing is None or isinstance(thing, bool | int | float | complex | str | bytes | range):
        return thing
    if id(thing) in outer:
        return "cycle"
    inner = functools.partial(_describe, outer=(*outer, id(thing)))
    if isinstance(thing, list | tuple):
        return [inner(item) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(repr(inner(item)) for item in thing)
    if isinstance(thing, dict | types.MappingProxyType):
        return sorted((repr(inner(key)), inner(value)) for key, value in thing.items())
    if isinstance(thing, pd.DataFrame):
        return [(str(name), inner(column)) for name, column in thing.items()]
    if isinstance(thing, pd.Series | np.ndarray):
        return _describe_array(np.asarray(thing))
    if isinstance(thing, types.ModuleType):
        return thing.__name__, sorted(module_sources(thing.__name__, {}).items())
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_names, inner(thing.co_consts)
    if isinstance(thing, type | types.FunctionType):
        return _describe_code(thing, inner)
    if isinstance(thing, FrozenEstimator):  # a clone keeps what it has learnt
        return inner(thing.estimator), joblib.hash(thing.estimator)
    if hasattr(thing, "get_params"):
        return inner(type(thing)), inner(thing.get_params(deep=False))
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


def _describe_array(array: np.ndarray[Any, Any]) -> Any:
    numeric = array.dtype.kind in "biuf"
    content = np.ascontiguousarray(array).data if numeric else repr(array.tolist()).encode()
    return array.shape, array.dtype.str if numeric else "", hashlib.sha256(content).hexdigest()


def _describe_code(thing: Any, inner: Any) -> Any:
    # A library's public name outlives the private module that defines it.
    name = f"{str(thing.__module__).partition('.')[0]}.{thing.__qualname__}"
    closure = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    if is_library(thing.__module__):
        return name, inner([*closure, getattr(thing, "reduce_args", None)])
    if isinstance(thing, type):
        members = {
            key: value
            for key, value in vars(thing).items()
            if isinstance(value, types.FunctionType) or not key.startswith(("__", "_abc"))
        }
        return thing.__qualname__, inner([thing.__bases__, members])
    used = {
        key: thing.__globals__[key] for key in _names(thing.__code__) & thing.__globals__.keys()
    }
    sources: dict[str, bytes] = {}
    for module in imported_names(thing.__code__, thing.__globals__.get("__package__")):
        module_sources(module, sources)
    made = {key: vars(creator)[key] for key in _names(thing.__code__) & vars(creator).keys()}
    parts = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, closure]
    return inner([*parts, used, sources, {k: v for k, v in made.items() if isinstance(v, type)}])


def _names(code: types.CodeType) -> set[str]:
    nested = [_names(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return set(code.co_names).union(*nested)
