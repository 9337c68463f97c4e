"""Running a copy of a function whose globals, closure and defaults are stand-ins.

No code but Python functions, themselves copied, ever runs here. So a trace draws no random number
and changes nothing, and the user's modules are never patched.
"""

import builtins
import contextlib
import dis
import functools
import inspect
import math
import operator
import random
import sysconfig
import types
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from enum import Enum
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted
from numba.np.ufunc.dufunc import DUFunc

from deapx.trees.expressions import Expression
from deapx.trees.operations import recognise
from deapx.trees.tracing import numpy_calls, python_calls
from deapx.trees.tracing.graph import Node
from deapx.trees.tracing.operands import (
    Operand,
    Symbolic,
    any_varies,
    apply,
    outside_call,
    symbols_in,
)
from deapx.trees.tracing.paths import HARMLESS, Sign, Stop, Tracer

_MAX_CALLS = 5_000
_IMMUTABLE = (Number, np.bool_, str, bytes, Enum, range, slice, frozenset, np.dtype, type(None))
# Keyed by identity, since a user's callable need not be hashable.
_STAND_INS = {id(f): s for f, s in (python_calls.STAND_INS | numpy_calls.STAND_INS).items()}
_TRANSPARENT = set(map(id, python_calls.TRANSPARENT))
_PURE = set(map(id, (np.finfo, np.iinfo, np.dtype, math.factorial, complex)))
_ROW_BY_ROW = set(map(id, numpy_calls.ROW_BY_ROW))
_SILENCERS = (np.errstate, np.seterr, warnings.catch_warnings, warnings.simplefilter)
_SILENCERS += (warnings.filterwarnings,)  # type: ignore[assignment]
_NUMPY_ERRORS = {"FloatingPointError", "RuntimeWarning", "Warning"}
_PYTHON_ERRORS = {"ArithmeticError", "OverflowError", "ZeroDivisionError"}
_GENERATORS = (np.random.Generator, np.random.RandomState)
_READING = ("copy", "count", "get", "index", "items", "keys", "values")
_ABSENT = object()
_LIBRARIES = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


class Reading(NamedTuple):
    """A value from outside that a trace rests on: ``read(holder, key)`` gave it."""

    read: Callable[[Any, Any], Any]
    holder: Any
    key: Any
    value: Any

    def holds(self) -> bool:
        """Tell whether it would be read the same now."""
        try:
            now = self.read(self.holder, self.key)
        except Exception:
            return self.value is _ABSENT
        # These are made anew at each reading.
        fresh = (Number, np.bool_, types.MethodType, types.BuiltinMethodType)
        return now is self.value or (isinstance(now, fresh) and bool(now == self.value))


class Sandbox:
    """Calls functions on symbolic operands, and records what they read from outside."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self.readings: dict[tuple[int, Any], Reading] = {}
        #: The code of each function with a ``try`` or a ``with``.
        self.handlers: set[types.CodeType] = set()
        self._proxies: dict[int, Proxy] = {}
        self._calls = 0

    def wrap(self, value: Any) -> Any:
        """Return what the copy of a function sees in place of ``value``."""
        if isinstance(value, (*_IMMUTABLE, Symbolic)):
            return value
        if isinstance(value, type) and issubclass(value, BaseException):
            return value
        if type(value) is tuple:
            return tuple(map(self.wrap, value))
        if id(value) not in self._proxies:
            self._proxies[id(value)] = Proxy(self, value)
        return self._proxies[id(value)]

    def read(self, read: Callable[[Any, Any], Any], holder: Any, key: Any) -> Any:
        """Return ``read(holder, key)``, wrapped, and remember that the trace rests on it."""
        try:
            value = read(holder, key)
        except (AttributeError, LookupError):
            self.readings[id(holder), key] = Reading(read, holder, key, _ABSENT)
            raise
        library = isinstance(holder, types.ModuleType) and holder in (math, np, operator)
        is_view = isinstance(holder, np.ndarray) and isinstance(value, np.ndarray)
        if not library and not is_view:  # what is read from a view is checked in its turn
            self.readings[id(holder), key] = Reading(read, holder, key, value)
        return self.wrap(value)

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Return what ``function`` does with these wrapped or symbolic arguments."""
        self._calls += 1
        if self._calls > _MAX_CALLS:
            self.tracer.stop(Sign.UNFINISHED, f"makes more than {_MAX_CALLS:,} calls")
        arguments = [*args, *kwargs.values()]
        symbolic = any(not isinstance(each, Proxy) for each in symbols_in(arguments))
        if id(function) in _TRANSPARENT:
            return function(*args, **kwargs)
        if id(function) in _STAND_INS and symbolic:
            return self._stand_in(function, args, kwargs)
        if id(function) in _STAND_INS or id(function) in _PURE:
            if not symbolic and all(map(_is_readable, arguments)):
                options = {key: _real(value) for key, value in kwargs.items()}
                return self.wrap(_plain(function(*map(_real, args), **options)))
        elif symbolic and (operation := recognise(function, len(args))):
            return apply(operation, *args)
        elif isinstance(function, Expression):
            return function.fold(args, float, apply)
        elif function in (isinstance, hasattr, getattr, len, __import__, contextlib.suppress):
            return getattr(self, f"_{function.__name__.strip('_')}")(*args, **kwargs)
        elif not symbolic and getattr(function, "__qualname__", "") == "dict.get":
            return self.read(
                lambda items, key: items.get(key, *args[1:]), function.__self__, args[0]
            )
        elif any(function is silencer for silencer in _SILENCERS):
            if any(isinstance(each, str) and each in ("raise", "error") for each in arguments):
                self._catches_numpy_errors()
            return contextlib.nullcontext()
        elif (inner := self._unwrapped(function, args, kwargs)) is not None:
            return inner()
        return self._outside(function, args, kwargs)

    def _stand_in(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        stand_in = _STAND_INS[id(function)]
        try:
            inspect.signature(stand_in).bind(*args, **kwargs)
        except TypeError:
            return self._outside(function, args, kwargs)
        try:
            return stand_in(*args, **kwargs)
        except (NotImplementedError, AttributeError):
            return self._outside(function, args, kwargs)

    def _unwrapped(self, function: Any, args: Any, kwargs: Any) -> Callable[[], Any] | None:
        """Return the same call in terms of a plain Python function, if there is one."""
        call = functools.partial(functools.partial, self.call)
        if _package(function) in ("numpy", "random") and not isinstance(function, np.vectorize):
            return None
        if isinstance(function, types.FunctionType):
            enters = function.__code__.co_filename.startswith(_LIBRARIES)
            how = self._call_library if enters and not self.tracer.in_library else self._call_copy
            return functools.partial(how, function, args, kwargs)
        if isinstance(function, functools.partial):
            bound = {key: self.wrap(value) for key, value in function.keywords.items()}
            return call(function.func, *self.wrap(function.args), *args, **(bound | kwargs))
        if isinstance(function, types.MethodType):
            return call(function.__func__, self.wrap(function.__self__), *args, **kwargs)
        if isinstance(function, np.vectorize):
            return call(function.pyfunc, *args, **kwargs)
        if is_jitted(function) or isinstance(function, DUFunc):
            return functools.partial(self._call_jitted, function.__wrapped__, args, kwargs)
        method = inspect.getattr_static(type(function), "__call__", None)
        if isinstance(method, types.FunctionType):
            return call(method, self.wrap(function), *args, **kwargs)
        return None

    def _call_jitted(self, function: Any, args: Any, kwargs: Any) -> Any:
        outer, self.tracer.in_numba = self.tracer.in_numba, True
        try:
            return self.call(function, *args, **kwargs)
        finally:
            self.tracer.in_numba = outer

    def _call_library(self, function: types.FunctionType, args: Any, kwargs: Any) -> Any:
        """Trace a library's function. If that fails, discard the signs that it raised."""
        tracer, before = self.tracer, dict(self.tracer.signs)
        tracer.in_library = True
        try:
            with contextlib.suppress(Stop):
                result = self._call_copy(function, args, kwargs)
                if HARMLESS.issuperset(tracer.signs.keys() - before):
                    return result
        finally:
            tracer.in_library = False
        for sign in tracer.signs.keys() - before:
            del tracer.signs[sign]
        return self._outside(function, args, kwargs)

    def _call_copy(self, function: types.FunctionType, args: Any, kwargs: Any) -> Any:
        code = function.__code__
        self._inspect(code)
        cells = [
            types.CellType(self.read(getattr, cell, "cell_contents"))
            for cell in function.__closure__ or ()
        ]
        before = [cell.cell_contents for cell in cells]
        scope = _Globals(self, function.__globals__)
        copy = types.FunctionType(code, scope, None, self.wrap(function.__defaults__), tuple(cells))
        copy.__kwdefaults__ = {k: self.wrap(v) for k, v in (function.__kwdefaults__ or {}).items()}
        try:
            return copy(*args, **kwargs)
        finally:
            after = (cell.cell_contents for cell in cells)
            if len(scope) > 1 or not all(map(operator.is_, before, after)):
                self.tracer.note(Sign.CHANGES_STATE, "assigns to a variable outside itself")

    def _inspect(self, code: types.CodeType) -> None:
        """Note what no operand can observe: ``is True``, and handlers for NumPy's errors."""
        if code.co_exceptiontable:
            self.handlers.add(code)
            if _PYTHON_ERRORS & set(code.co_names):
                self.tracer.note(Sign.EXPECTS_ERROR)
            if _NUMPY_ERRORS & set(code.co_names) or "raise" in np.geterr().values():
                self._catches_numpy_errors()
        if any(type(constant) is bool for constant in code.co_consts) and any(
            instruction.opname == "IS_OP" for instruction in dis.get_instructions(code)
        ):
            self.tracer.note(Sign.NO_KERNEL, "may test a value with `is True` or `is False`")
            self.tracer.note(Sign.SINGLE_NUMBERS)

    def _catches_numpy_errors(self) -> None:
        self.tracer.note(Sign.NO_KERNEL, "catches NumPy's floating-point errors")
        self.tracer.note(Sign.CATCHES)
        self.tracer.note(Sign.EXPECTS_ERROR)

    def _outside(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Operand:
        """Return the unknown result of a function that is not called here."""
        package, tracer, arguments = _package(function), self.tracer, [*args, *kwargs.values()]
        name = f"{package}.{getattr(function, '__name__', type(function).__name__)}"
        name = name.removeprefix("builtins.").removeprefix(".")
        for shape in symbols_in(arguments):
            if isinstance(shape, numpy_calls.Shape):
                shape.as_operand()
        varies, owner = any_varies(arguments), getattr(function, "__self__", None)
        lists = any(isinstance(each, list | tuple) and any_varies(each) for each in arguments)
        if "axis" in kwargs:
            tracer.note(Sign.ARRAY_IDIOM)
        if isinstance(owner, random.Random) or (isinstance(owner, _GENERATORS) and not varies):
            tracer.note(Sign.DRAWS, f"draws with {name}")
        elif isinstance(owner, list | dict | set | deque) and function.__name__ not in _READING:
            tracer.note(Sign.CHANGES_STATE, "changes an object outside itself")
            varies = False
        elif package == "numpy" and lists and function not in numpy_calls.JOINING:
            tracer.note(Sign.LISTS, f"calls {name} on a list of operands")
            varies = False
        elif package == "math" or function in (complex, type):
            tracer.note(Sign.NO_KERNEL, f"calls {name}, which has no kernel")
            if varies and function is not type:
                tracer.note(Sign.SINGLE_NUMBERS)
        elif isinstance(function, np.ufunc) or id(function) in _ROW_BY_ROW:
            tracer.note(Sign.NO_KERNEL, f"calls {name}, which has no kernel")
        elif package == "numpy" and varies and owner is None:
            tracer.note(Sign.WHOLE_COLUMN, f"calls {name}")
            varies = False  # it may well be one number, which a column function can branch on
        else:
            return outside_call(tracer, name, arguments)
        return Operand(tracer, Node(), varies)

    def _isinstance(self, value: Any, kinds: Any) -> Any:
        if not isinstance(value, Operand):
            return isinstance(_real(value), _real(kinds))
        if not value.varies and value.node.number is None:
            return bool(value)
        kinds, single = _real(kinds), np.float64(0) if value.from_numpy else 0.0
        if value.complex_where is not None and isinstance(0j, kinds) != isinstance(single, kinds):
            return isinstance(0j if self.tracer.decide(value.complex_where) else single, kinds)
        if isinstance(0, kinds) != isinstance(0.0, kinds) and not isinstance(single, kinds):
            self.tracer.note(Sign.NO_KERNEL, "tells integers from floats")
        answers = isinstance(single, kinds), isinstance(np.empty(1), kinds)
        if answers[0] != answers[1]:
            self.tracer.note(Sign.ASKS_KIND)
        return answers[self.tracer.columns]

    def _hasattr(self, value: Any, name: str) -> bool:
        if not isinstance(value, Operand):
            return hasattr(_real(value), name)
        self.tracer.note(Sign.ASKS_KIND)
        return hasattr(np.empty(1) if self.tracer.columns else 0.0, name)

    def _len(self, value: Any) -> Any:
        return numpy_calls.Shape(value) if isinstance(value, Operand) else len(value)

    def _import(self, *args: Any) -> Any:
        name, _, _, names, level = args
        if level:
            self.tracer.stop(Sign.UNFINISHED, "has a relative import")
        return self.wrap(__import__(name, fromlist=names))

    _suppress, _getattr = contextlib.suppress, getattr


class _Globals(dict[str, Any]):
    """The globals of a copy. It holds nothing, so that an assignment shows."""

    def __init__(self, sandbox: Sandbox, real: dict[str, Any]) -> None:
        super().__init__(__builtins__={"__import__": sandbox.wrap(__import__)})
        self._sandbox, self._real = sandbox, real

    def __missing__(self, name: str) -> Any:
        if name in self._real:
            return self._sandbox.read(operator.getitem, self._real, name)
        if (value := getattr(builtins, name, _ABSENT)) is _ABSENT:
            self._sandbox.tracer.stop(Sign.UNFINISHED, f"uses the undefined name {name!r}")
        return self._sandbox.wrap(value)


class Proxy(Symbolic):
    """An object from outside: a module, a function, settings. It can be read and not changed."""

    __slots__ = ("_sandbox", "real_object")
    _sandbox: Sandbox
    real_object: Any

    def __init__(self, sandbox: Sandbox, real: Any) -> None:
        object.__setattr__(self, "_sandbox", sandbox)
        object.__setattr__(self, "real_object", real)

    def as_operand(self) -> Operand:
        kind, tracer = type(self.real_object), self._sandbox.tracer
        sign = Sign.WHOLE_COLUMN if hasattr(kind, "__array__") else Sign.NO_KERNEL
        tracer.note(sign, f"computes with a {kind.__name__} from outside")
        return Operand(tracer, Node(), varies=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._sandbox.call(self.real_object, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        found = inspect.getattr_static(self.real_object, name, None)
        if isinstance(found, property) and not isinstance(self.real_object, type):
            return self._sandbox.call(found.fget, self)
        return self._sandbox.read(getattr, self.real_object, name)

    def __getitem__(self, key: Any) -> Any:
        readable = type(self.real_object) in (dict, list, np.ndarray)
        if (readable or isinstance(self.real_object, tuple)) and not isinstance(key, slice):
            return self._sandbox.read(operator.getitem, self.real_object, key)
        return outside_call(self._sandbox.tracer, "an object's []", [key])

    def __len__(self) -> int:
        if not isinstance(self.real_object, list | tuple):
            self._as_sequence()
        return int(self._sandbox.read(lambda items, _: len(items), self.real_object, None))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __or__(self, other: Any) -> Any:
        return (self, other) if isinstance(self.real_object, type) else self.as_operand()

    def __enter__(self) -> Operand:
        return outside_call(self._sandbox.tracer, "a context manager", [])

    def __exit__(self, *_: Any) -> None:
        pass

    def _change(self, *_: Any) -> None:
        self._sandbox.tracer.note(Sign.CHANGES_STATE, "changes an object outside itself")

    __setattr__ = __setitem__ = __delattr__ = __delitem__ = _change


def _real(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_real, value))
    if isinstance(value, Proxy) and type(value.real_object) is list:
        return [_real(item) for item in value]  # item by item, so that each is a `Reading`
    return value.real_object if isinstance(value, Proxy) else value


def _is_readable(value: Any) -> bool:
    """Tell whether `_real` records all that could change in a value."""
    real = value.real_object if isinstance(value, Proxy) else None
    if isinstance(value, list | tuple) or isinstance(real, list):
        return all(map(_is_readable, value))
    return real is None or isinstance(real, type)


def _plain(value: Any) -> Any:
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _package(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, random.Random):
        return "random"
    module = getattr(function, "__module__", None) or type(owner).__module__
    return str(module).partition(".")[0]
