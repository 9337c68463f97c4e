"""Pickling the user's code for a worker."""

import io
import pkgutil
from typing import Any

import cloudpickle
from deap import creator, gp

from deapx.study.design.seeds import GLOBAL_GENERATORS


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # A toolbox that holds ``random.randint`` would otherwise get a copy of the generator,
        # which no run seeds.
        if id(thing) in GLOBAL_GENERATORS:
            return pkgutil.resolve_name, (GLOBAL_GENERATORS[id(thing)],)
        # DEAP's own way rebinds the name in ``creator``, and fails once the name has been reused.
        if isinstance(thing, creator.MetaCreator):
            return creator.MetaCreator, thing.reduce_args
        if isinstance(thing, gp.MetaEphemeral):  # cloudpickle would take it for a plain class
            return gp.MetaEphemeral, (thing.name, thing.func, thing.ret)
        return super().reducer_override(thing)


def dumps(thing: Any) -> bytes:
    """Pickle anything, with a script's functions and classes by value."""
    _Pickler(buffer := io.BytesIO()).dump(thing)
    return buffer.getvalue()
