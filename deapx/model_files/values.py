"""Python values as JSON. Whatever JSON lacks is an object whose "type" says what it is."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

MAX_NESTING = 40
_MOST_LETTERS = 2**26
_DTYPES = {np.dtype(code).name: np.dtype(code) for code in "?bBhHiIqQefdO"}


def encode(value: Any, other: Callable[[Any], Any]) -> Any:
    """Return ``value`` as plain data. ``other`` encodes the types that are not known here."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) is list:
        return [encode(item, other) for item in value]
    if type(value) is tuple:
        return {"type": "tuple", "items": encode(list(value), other)}
    if type(value) is dict:
        return {"type": "dict", "items": encode([list(pair) for pair in value.items()], other)}
    if isinstance(value, np.ndarray) and (value.dtype.kind == "U" or value.dtype.name in _DTYPES):
        items = value.ravel().tolist()
        plain = value.dtype.kind in "biuf" and np.isfinite(value).all()
        return {
            "type": "array",
            "dtype": "str" if value.dtype.kind == "U" else value.dtype.name,
            "shape": list(value.shape),
            "items": items if plain else encode(items, other),
        }
    return other(value)


def decode(data: Any, other: Callable[[dict[str, Any], int], Any], depth: int = 0) -> Any:
    """The reverse of `encode`. ``other`` gets an object of an unknown type, and its depth."""
    if depth > MAX_NESTING:
        raise ValueError(f"values are nested more than {MAX_NESTING} deep")
    if isinstance(data, list):
        return [decode(x, other, depth + 1) if isinstance(x, list | dict) else x for x in data]
    if not isinstance(data, dict):
        return data
    if data["type"] == "float":
        return float(data["value"])
    if data["type"] not in ("tuple", "dict", "array"):
        return other(data, depth + 1)
    items = decode(data["items"], other, depth + 1)
    if data["type"] == "array":
        dtype = str if data["dtype"] == "str" else _DTYPES[data["dtype"]]
        # NumPy pads every text to the length of the longest.
        if dtype is str and len(items) * max(map(len, items), default=0) > _MOST_LETTERS:
            raise ValueError(f"an array of text would have over {_MOST_LETTERS:,} letters")
        return np.array(items, dtype=dtype).reshape(data["shape"])
    return tuple(items) if data["type"] == "tuple" else dict(items)
