"""Fingerprints of data and settings, by which stored runs are known to be still valid."""

import dis
import functools
import hashlib
import importlib.util
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from deap import creator

_LIBRARIES = tuple(
    str(Path(str(folder)).resolve())
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[1],
    )
)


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
        return thing.__name__, sorted(_sources(thing.__name__, {}).items())
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_names, inner(thing.co_consts)
    if isinstance(thing, type | types.FunctionType):
        return _describe_code(thing, inner)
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
    if _is_library(thing.__module__):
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
    for module in _imports(thing.__code__, thing.__globals__.get("__package__")):
        _sources(module, sources)
    made = {key: vars(creator)[key] for key in _names(thing.__code__) & vars(creator).keys()}
    parts = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, closure]
    return inner([*parts, used, sources, {k: v for k, v in made.items() if isinstance(v, type)}])


def _imports(code: types.CodeType, package: str | None) -> Iterator[str]:
    """The name of every module that this code might import."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from (name, *(f"{name}.{member}" for member in members.argval or ()))
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _imports(each, package)


def _sources(module: str, found: dict[str, bytes]) -> dict[str, bytes]:
    """Add the files of the user's own module or package, and of those that it imports."""
    top = module.partition(".")[0]
    try:
        spec = None if top in found else importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return found
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return found
    places = [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]
    if not str(places[0].resolve()).startswith(_LIBRARIES):
        files = sorted(f for p in places for f in (p.rglob("*.py") if p.is_dir() else [p]))
        found[top] = b"".join(file.read_bytes() for file in files)
        for file in files:
            with suppress(SyntaxError, ValueError):
                for name in _imports(compile(file.read_bytes(), file, "exec"), top):
                    _sources(name, found)
    return found


def _names(code: types.CodeType) -> set[str]:
    nested = [_names(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return set(code.co_names).union(*nested)


def forget_own_modules(folder: str) -> None:
    """Drop the user's modules in ``folder``, so that importing them reads today's files."""
    for name, module in list(sys.modules.items()):
        file = str(vars(module).get("__file__")) if isinstance(module, types.ModuleType) else ""
        if Path(file).is_relative_to(folder) and "__main__" not in name and not _is_library(name):
            del sys.modules[name]
    importlib.invalidate_caches()


@functools.cache
def _is_library(module: str | None) -> bool:
    if module in ("__main__", "__mp_main__") or module not in sys.modules:
        return False
    file = getattr(sys.modules[module], "__file__", None)
    return file is None or str(Path(file).resolve()).startswith(_LIBRARIES)
