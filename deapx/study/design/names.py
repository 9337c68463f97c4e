"""Finding what a dotted name in a study refers to."""

import importlib
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from deapx.wording import suggest


@contextmanager
def recreating_classes() -> Iterator[None]:
    """Silence DEAP, since each study and each worker imports the user's modules afresh."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A class named .* has already been created")
        warnings.filterwarnings("ignore", "Ephemeral .* cannot be pickled")  # a study can do it
        yield


def resolve(value: Any) -> Any:
    """Return the object that a name such as ``sklearn.svm.SVC`` gives; anything else as it is."""
    if not isinstance(value, str):
        return value
    parts = value.replace(":", ".").split(".")
    if len(parts) < 2 or not all(part.isidentifier() for part in parts):
        hint = suggest(f"deapx.{value}", [f"deapx.{name}" for name in dir(sys.modules["deapx"])])
        raise ValueError(f"{value!r} must be a dotted name, such as 'sklearn.svm.SVC'.{hint}")
    found: Any = None
    for depth, part in enumerate(parts, start=1):
        name = ".".join(parts[:depth])
        if depth > 1 and hasattr(found, part):
            found = getattr(found, part)
            continue
        try:
            with recreating_classes():
                found = importlib.import_module(name)
        except Exception as error:
            if not isinstance(error, ModuleNotFoundError) or error.name != name:
                raise ValueError(f"importing {name} failed with {error!r}.") from error
            modules = pkgutil.iter_modules(getattr(found, "__path__", []) if depth > 1 else None)
            known = [*(module.name for module in modules), *(dir(found) if depth > 1 else ())]
            raise ValueError(
                f"{value!r} is not found: no {part!r}.{suggest(part, known)}"
            ) from None
    return found
