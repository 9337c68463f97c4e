"""Primitives that read as conditions, as in ``(0.8 if Records is yes and Age > 30)``.

They are ordinary products and comparisons under names of their own. So they are evaluated,
saved and exported as those are, and only text and LaTeX tell them apart.
"""

from deap import gp

from deapx.formulas.steps import Step
from deapx.trees import operations as ops

#: For each sign or word, the name of its primitive and what that computes.
CONDITIONS = {
    "if": ("only_if", ops.MUL),
    "and": ("and_also", ops.MUL),
    ">": ("is_above", ops.GREATER),
    "<=": ("is_at_most", ops.LESS_EQUAL),
}
#: The encoder's `MISSING_CATEGORY`. Importing that would load pandas to print a tree.
GAP = "(missing)"
_SIGNS = {entry: sign for sign, entry in CONDITIONS.items()}


def add_conditions(pset: gp.PrimitiveSet) -> None:
    """Let a set's trees hold conditions."""
    for name, operation in CONDITIONS.values():
        pset.addPrimitive(operation.function, 2, name=name)


def condition_sign(step: Step) -> str | None:
    """Return the sign or word of a step that is one of `CONDITIONS`."""
    return _SIGNS.get((getattr(step.node, "name", None), step.meaning))  # type: ignore[arg-type]
