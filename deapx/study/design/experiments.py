"""A user's function as a study's model, with the ``creator`` classes that belong to it.

DEAP keeps those classes in one namespace, where two modules' ``Individual`` would collide. So each
function's classes are bound only while it is in use.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from deap import creator

from deapx.checks import check_keywords
from deapx.study.design.identity import fingerprint
from deapx.study.design.names import resolve
from deapx.study.design.own_modules import imported_names, module_sources
from deapx.study.design.seeds import seeded_globals

#: The arguments by which a function gets the rows of a split.
ROWS = ("X_train", "y_train", "X_test", "y_test")
#: By a module's name: its spec, which a new import replaces, and the classes that it created.
_created_on_import: dict[str, tuple[Any, dict[str, type]]] = {}


@dataclass(frozen=True, repr=False)
class Experiment:
    """A function that does one run, and its arguments."""

    name: str
    #: Its dotted name; or itself, if a worker could not import it.
    function: Any
    #: The classes of the script that holds such a function.
    classes: dict[str, type]
    #: The user's modules that it may import, its own last.
    modules: list[str]
    #: The fingerprint of their text.
    text_key: str
    params: dict[str, Any]

    @classmethod
    def of(cls, function: Any, params: dict[str, Any]) -> Self:
        """Describe a function, or its dotted name."""
        function = _dotted_name(function) or function
        sources: dict[str, bytes] = {}
        if isinstance(function, str):
            module, _, name = function.replace(":", ".").rpartition(".")
            modules = [*reversed(module_sources(module, sources)), module]
            return cls(name, function, {}, modules, fingerprint(sources), params)
        for module in (
            imported_names(function.__code__, None) if inspect.isfunction(function) else ()
        ):
            module_sources(module, sources)
        name = getattr(function, "__name__", type(function).__name__)
        return cls(name, function, created_classes(), list(sources), fingerprint(sources), params)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in self.params.items())})"

    @contextmanager
    def loaded(self) -> Iterator[Callable[..., Any]]:
        """Yield the function, with its classes in ``creator``, and then put back the others."""
        before, imported = created_classes(), set(sys.modules)
        vars(creator).update(self.classes)
        for name in self.modules:
            spec, classes = _created_on_import.get(name, (None, {}))
            if spec is getattr(sys.modules.get(name), "__spec__", None):
                vars(creator).update(classes)
        try:
            with seeded_globals(0):  # what a module draws on import is the same in every worker
                function = resolve(self.function)
            imported = _remember_classes(imported, before)
            yield function
        finally:
            _remember_classes(imported, before)
            for name in created_classes():
                delattr(creator, name)
            vars(creator).update(before)

    def key(self) -> str:
        """Return the fingerprint of the function, its module's text and its arguments."""
        with self.loaded() as function:
            return fingerprint(function, self.text_key, self.params)

    def check_call(self, more: list[str]) -> None:
        """Refuse a function that cannot take its seed, its parameters and these further ones."""
        if both := [key for key in more if key in self.params]:
            raise ValueError(f"{both[0]!r} is given by the model too. Keep one.")
        keywords = [*self.params, *more]
        with self.loaded() as function:
            try:
                check_keywords(function, keywords)
                inspect.signature(function).bind(0, **dict.fromkeys(keywords))
            except (TypeError, ValueError) as error:
                call = ", ".join(["seed", *(f"{key}=..." for key in keywords)])
                raise ValueError(
                    f"the study calls {self.name}({call}), but: {str(error).rstrip('.')}."
                ) from None


def created_classes() -> dict[str, type]:
    """Return the classes that ``creator`` holds now."""
    members = vars(creator).items()
    return {name: each for name, each in members if isinstance(each, creator.MetaCreator)}


def _remember_classes(imported: set[str], before: dict[str, type]) -> set[str]:
    """Credit the classes made since ``before`` to the modules that are new, and return all."""
    made = {name: each for name, each in created_classes().items() if before.get(name) is not each}
    now = set(sys.modules)
    for name in now - imported if made else ():
        _created_on_import[name] = getattr(sys.modules[name], "__spec__", None), made
    return now


def _dotted_name(function: Any) -> str | None:
    """The name under which a worker can import a function of the user's, if there is one."""
    module, name = getattr(function, "__module__", "__main__"), getattr(function, "__name__", "")
    home = sys.modules.get(module)
    is_importable = "_main__" not in module and getattr(home, "__spec__", None) is not None
    return f"{module}.{name}" if is_importable and getattr(home, name, None) is function else None
