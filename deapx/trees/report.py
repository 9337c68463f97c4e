"""Which of a set's primitives run compiled, and why the others do not."""

from typing import Any, NamedTuple

from deap import gp

from deapx.trees.primitives import check_pset
from deapx.trees.tracing import Style
from deapx.trees.vocabulary import vocabulary_of


class PrimitiveStatus(NamedTuple):
    """How one primitive runs."""

    compiled: bool
    #: "compiled", "on whole columns", "row by row" or the like.
    runs: str
    #: Why it is not compiled.
    reason: str

    def __str__(self) -> str:
        return f"{self.runs}: {self.reason}" if self.reason else self.runs


class PrimitiveReport(dict[str, PrimitiveStatus]):
    """The status of each primitive by its name. It prints as a table."""

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:{width}}  {status}" for name, status in self.items())


def primitive_report(pset: gp.PrimitiveSetTyped) -> PrimitiveReport:
    """Return how each of ``pset``'s primitives runs. None of them is called to find out.

    A tree runs compiled if all its primitives do.

    Returns
    -------
    dict
        For each name, a tuple with the fields ``compiled``, ``runs`` and ``reason``.
    """
    check_pset(pset)
    vocabulary, report = vocabulary_of(pset), PrimitiveReport()
    for name, node in pset.mapping.items():
        if isinstance(node, gp.Primitive) and name not in pset.context:
            report[name] = PrimitiveStatus(False, "not yet", "gp.compileADF has not defined it")
        elif isinstance(node, gp.Primitive):
            trace = vocabulary.trace_of(name, node.arity)
            reason = trace.reason and f"it {trace.reason}"
            report[name] = PrimitiveStatus(trace.style is Style.COMPILED, trace.style.value, reason)
    return report


def why_not_compiled(pset: gp.PrimitiveSetTyped, node: Any) -> str:
    """Return the reason for a primitive or a terminal, to end a message with."""
    status = primitive_report(pset).get(node.name) if isinstance(node, gp.Primitive) else None
    return "it is no number" if status is None else status.reason
