"""The versions of the libraries that make a run."""

import functools
import importlib.metadata
import platform
from collections.abc import Iterable

import deapx

_ALWAYS = ("python", "deapx", "deap", "numba", "numpy", "pandas", "scikit-learn", "scipy")


def versions_for(package: str) -> dict[str, str]:
    """Return the versions that a model from this top-level package depends on."""
    return installed([*_ALWAYS, *_distributions(package)])


def installed(names: Iterable[str]) -> dict[str, str]:
    """Return the version that this process has of each library, leaving out those it lacks."""
    own = {"python": platform.python_version(), "deapx": deapx.__version__}
    return {name: version for name in names if (version := own.get(name) or _version(name))}


def changes_since(versions: dict[str, str]) -> list[str]:
    """Name each library that has another version now. A patch of Python does not count."""
    return [
        f"{name} {versions[name]} (now {now})"
        for name, now in installed(versions).items()
        if now != versions[name]
        and (name != "python" or now.split(".")[:2] != versions[name].split(".")[:2])
    ]


@functools.cache
def _distributions(package: str) -> list[str]:
    if package in ("deapx", "sklearn"):
        return []
    return importlib.metadata.packages_distributions().get(package, [])


@functools.cache
def _version(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None
