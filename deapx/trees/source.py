"""Trees as Python source that needs NumPy alone."""

import inspect
import math
import re
from collections.abc import Iterable, Sequence

from deap import gp

from deapx.trees import functions as protected, machine
from deapx.trees.formulas import INFIX, Phrase, infix, negated, number
from deapx.trees.primitives import FUNCTIONS, identifiers
from deapx.trees.steps import Scaling, Step, column_steps, fold

# Python refuses deep expressions, so one that grows past this many letters is given a name.
_LONGEST = 60
_RESERVED = ("np", "X", "part", "values", "rows", "float", "len", "ValueError", *FUNCTIONS)
_FIRST = {machine.FIRST_MIN: "_first_min", machine.FIRST_MAX: "_first_max"}
# Comparisons give 0.0 or 1.0, since NumPy would add two booleans as a logical or.
_TRUTH_VALUED = range(machine.LESS, machine.BIT_XOR + 1)
_BITWISE = (machine.BIT_AND, machine.BIT_OR, machine.BIT_XOR)


def formula_numpy(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, *, scaling: Scaling = None
) -> str:
    """Return the source of a module with a function ``formula(X)``, which needs NumPy alone.

    ``X`` is a table of numbers with ``pset``'s columns in order, and the result has a value for
    each row. A tree with a primitive of your own is refused. Parameters are as for `formula_text`.
    """
    writer = SourceWriter(pset)
    writer.add(tree, scaling)
    width = len(pset.arguments)
    return writer.module(
        '"""Return the value of the formula on each row of X."""',
        "X = np.asarray(X, dtype=float)",
        f"if X.ndim != 2 or X.shape[1] != {width}:",
        f'    raise ValueError(f"X must have the shape (rows, {width}), not {{X.shape}}.")',
        "rows = len(X)",
        *(f"{variable} = X[:, {at}]  # {name!r}" for at, name, variable in writer.columns()),
    )


class SourceWriter:
    """Collects the statements for some trees, and the columns and functions that they need."""

    def __init__(self, pset: gp.PrimitiveSetTyped, reserved: Iterable[str] = ()) -> None:
        self._pset = pset
        self._names = [step.name for step in column_steps(pset).values()]
        self._variables = identifiers(
            self._names, reserved={*_RESERVED, *_FIRST.values(), *reserved}
        )
        self._used: set[int] = set()
        self._helpers: dict[str, str] = {}
        self._lines: list[str] = []
        self._free: list[str] = []
        self._n_parts = self._n_trees = 0

    def add(self, tree: gp.PrimitiveTree, scaling: Scaling = None) -> None:
        """Write the statements that append a tree's values to ``values``."""
        result, parts = fold(tree, self._pset, self._write, scaling)
        self._lines.append(f"values.append(np.full(rows, {result.text}))")
        self._free += parts
        self._n_trees += 1

    def columns(self) -> list[tuple[int, str, str]]:
        """Return the position, the name and the variable of each column that is used."""
        return [(at, self._names[at], self._variables[at]) for at in sorted(self._used)]

    def module(self, *opening: str, helpers: Sequence[str] = ()) -> str:
        """Return the source. The lines of ``opening`` set ``rows`` and the columns' variables."""
        body = [
            *opening,
            "part, values = {}, []" if self._n_parts else "values = []",
            'with np.errstate(all="ignore"):',
            *(f"    {line}" for line in self._lines),
            "return values[0]" if self._n_trees == 1 else "return np.column_stack(values)",
        ]
        function = "\n    ".join(["def formula(X):", *body])
        blocks = ["import numpy as np", *helpers, *self._helpers.values(), function]
        return "\n\n\n".join(block.strip() for block in blocks) + "\n"

    def _write(
        self, step: Step, operands: list[tuple[Phrase, list[str]]]
    ) -> tuple[Phrase, list[str]]:
        """Return a step's expression, and the named parts that it reads."""
        phrase = self._expression(step, [phrase for phrase, _ in operands])
        parts = [part for _, parts in operands for part in parts]
        if len(phrase.text) <= _LONGEST:
            return phrase, parts
        # Each part is read once, so reusing its name frees its array.
        self._free += parts
        if not self._free:
            self._free.append(f"part[{self._n_parts}]")
            self._n_parts += 1
        part = self._free.pop()
        self._lines.append(f"{part} = {phrase.text}")
        return Phrase(part), [part]

    def _expression(self, step: Step, operands: list[Phrase]) -> Phrase:
        if step.opcode == machine.COLUMN:
            self._used.add(step.value)
            return Phrase(self._variables[step.value])
        if step.opcode in (machine.LITERAL, machine.NAMED_NUMBER):
            value = float(step.value)
            text = repr(value) if math.isfinite(value) else f'float("{value}")'
            return number(step._replace(name=text), None)
        if step.opcode == machine.PYTHON:
            raise ValueError(
                f"The tree uses your own {step.node.name!r}, which has no form in NumPy alone. "
                "Build it from NumPy's functions in pset, or use evaluate_trees."
            )
        if step.opcode == machine.NEG:
            return negated(operands[0])
        # The spread of a scaled column, which has no node, is never 0.
        if step.opcode in INFIX and (step.opcode != machine.SAFE_DIV or step.node is None):
            return infix(*INFIX[step.opcode], operands[0], operands[1])
        template = "np.int64({})" if step.opcode in _BITWISE else "{}"
        arguments = ", ".join(template.format(operand.text) for operand in operands)
        name = step.value.__name__
        if getattr(protected, name, None) is not step.value and step.opcode not in _FIRST:
            call = f"np.{name}({arguments})"
            return Phrase(f"np.float64({call})" if step.opcode in _TRUTH_VALUED else call)
        if name not in self._helpers:
            self._helpers[name] = re.sub(r": Any| -> Any", "", inspect.getsource(step.value))
        return Phrase(f"{name}({arguments})")
