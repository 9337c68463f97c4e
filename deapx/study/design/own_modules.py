"""The user's own modules, as against libraries: finding them, reading them, forgetting them."""

import dis
import functools
import importlib
import importlib.util
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_LIBRARIES = tuple(
    Path(str(folder)).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[2],
    )
)


def has_own_modules() -> bool:
    """Tell whether this process has imported a module that is neither a library nor its script."""
    return _has_own_modules(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _has_own_modules(count: int) -> bool:
    """``count`` is only the cache's key, so that a new import renews the answer."""
    # The script is __main__, or in a worker __mp_main__.
    modules = [each for name, each in list(sys.modules.items()) if "_main__" not in name]
    files = (vars(each).get("__file__") for each in modules if isinstance(each, types.ModuleType))
    return not all(map(is_installed, {Path(file).parent for file in files if file}))


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let modules in a study's folder be imported, unless an installed one has their name.

    They are forgotten afterwards, since the next study may have edited files or another folder.
    """
    before = set(sys.modules)
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        own = [name for name in set(sys.modules) - before if _lies_in(folder, sys.modules[name])]
        # Remove the last entry only: the folder may have been on the path already.
        del sys.path[-1 - sys.path[::-1].index(str(folder))]
        for name in own:
            del sys.modules[name]


def _lies_in(folder: Path, module: Any) -> bool:
    """Tell whether a module is the user's own source in ``folder``, or a plain subfolder of it."""
    members = vars(module) if isinstance(module, types.ModuleType) else {}
    file = members.get("__file__") or ""
    if file and not file.endswith(".py"):  # compiled modules cannot be imported twice
        return False
    places = [file] if file else members.get("__path__", [])
    return any(Path(place).is_relative_to(folder) and not is_installed(place) for place in places)


def is_library(module: str | None) -> bool:
    """Tell whether an imported module is installed, and not one of the user's own."""
    if module in ("__main__", "__mp_main__") or module not in sys.modules:
        return False
    file = getattr(sys.modules[module], "__file__", None)
    return file is None or is_installed(file)


def is_installed(path: Path | str) -> bool:
    """Tell whether a file or folder belongs to Python, to an installed package or to deapx."""
    return any(map(Path(path).resolve().is_relative_to, _LIBRARIES))


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    """Yield a code object, and those of the functions and classes that it defines."""
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from nested_code(each)


def imported_names(code: types.CodeType, package: str | None) -> Iterator[str]:
    """Yield the name of every module that this code might import.

    Bytecode is read, since a function typed at a prompt has no source. Without this, editing a
    module that a user's function imports would leave its old runs counting.
    """
    instructions = (step for each in nested_code(code) for step in dis.get_instructions(each))
    steps = [step for step in instructions if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from (name, *(f"{name}.{member}" for member in members.argval or ()))


def module_sources(module: str, found: dict[str, bytes]) -> dict[str, bytes]:
    """Add the files of the user's own module or package, and of those that it imports."""
    top = module.partition(".")[0]
    try:
        spec = None if top in found else importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return found
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return found
    places = [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]
    if not is_installed(places[0]):
        files = sorted(f for p in places for f in (p.rglob("*.py") if p.is_dir() else [p]))
        found[top] = b"".join(file.read_bytes() for file in files)
        for name in dict.fromkeys(n for file in files for n in _imports(file.read_bytes(), top)):
            module_sources(name, found)
    return found


@functools.lru_cache(maxsize=4096)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    try:
        return tuple(imported_names(compile(source, package, "exec"), package))
    except (SyntaxError, ValueError):
        return ()
