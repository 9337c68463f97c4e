"""Trees as Python source that needs NumPy alone."""

import inspect
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from deap import gp

from deapx.formulas.steps import Kind, Scaling, Step, column_steps, fold
from deapx.formulas.text import INFIX, Phrase, infix, negated, number
from deapx.trees import operations as ops
from deapx.trees.expressions import Expression
from deapx.trees.operation import Operation
from deapx.trees.primitives import FUNCTIONS, identifiers
from deapx.trees.report import why_not_compiled

# Python refuses deep expressions, so one that grows past this many letters is given a name.
_LONGEST = 60
_RESERVED = ("np", "X", "part", "values", "rows", "float", "len", "ValueError", *FUNCTIONS)


def formula_numpy(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, *, scaling: Scaling = None
) -> str:
    """Return the source of a module with a function ``formula(X)``, which needs NumPy alone.

    ``X`` is a table of numbers with ``pset``'s columns in order, and the result has a value for
    each row. A primitive that is not compiled is refused. Parameters are as for `formula_text`.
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
        taken = {
            *_RESERVED,
            *reserved,
            *(op.function.__name__ for op in (ops.FIRST_MIN, ops.FIRST_MAX)),
        }
        own = [name for name, node in pset.mapping.items() if isinstance(node, gp.Primitive)]
        names = identifiers([*self._names, *(f"own_{name}" for name in own)], reserved=taken)
        self._variables = names[: len(self._names)]
        self._own_names = dict(zip(own, names[len(self._names) :], strict=True))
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

    def module(self, *opening: str, helpers: Sequence[str] = (), parameters: str = "X") -> str:
        """Return the source. The lines of ``opening`` set ``rows`` and the columns' variables."""
        body = [
            *opening,
            "part, values = {}, []" if self._n_parts else "values = []",
            'with np.errstate(all="ignore"):',
            *(f"    {line}" for line in self._lines),
            "return values[0]" if self._n_trees == 1 else "return np.column_stack(values)",
        ]
        function = "\n    ".join([f"def formula({parameters}):", *body])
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
        if step.meaning is Kind.COLUMN:
            self._used.add(step.value)
            return Phrase(self._variables[step.value])
        if step.meaning in (Kind.LITERAL, Kind.NAMED_NUMBER):
            return _number(float(step.value))
        if step.node is None:  # a column's scaling, whose spread is never 0
            return infix(*INFIX[step.meaning], operands[0], operands[1])
        if isinstance(step.meaning, Operation):
            return self._operation(step.meaning, *operands)
        if not isinstance(step.value, Expression):
            reason = why_not_compiled(self._pset, step.node)
            raise ValueError(
                f"The tree uses your own {step.node.name!r}, which has no form in NumPy alone: "
                f"{reason}. Rewrite it, or use evaluate_trees."
            )
        name = self._own_names[step.node.name]
        if name not in self._helpers:
            self._helpers[name] = self._definition(name, step.value)
        return _call(name, operands)

    def _operation(self, operation: Operation, *operands: Phrase) -> Phrase:
        if operation is ops.NEG:
            return negated(operands[0])
        name = operation.function.__name__
        if getattr(np, name, None) is not operation.function:
            self._helpers[name] = re.sub(
                r": Any| -> Any", "", inspect.getsource(operation.function)
            )
            return _call(name, operands)
        if operation in INFIX:
            return infix(*INFIX[operation], operands[0], operands[1])
        if operation.is_bitwise:
            operands = tuple(_call("np.int64", [operand]) for operand in operands)
        call = _call(f"np.{name}", operands)
        # Tests give 0.0 or 1.0, since NumPy would add two booleans as a logical or.
        return _call("np.float64", [call]) if operation.is_test or operation.is_bitwise else call

    def _definition(self, name: str, expression: Expression) -> str:
        """Return the source of a traced primitive, with a line for each step."""
        parameters = [Phrase(f"a{position}") for position in range(expression.arity)]
        lines = [f"def {_call(name, parameters).text}:"]

        def assign(operation: Operation, *operands: Phrase) -> Phrase:
            variable = f"v{len(lines)}"
            lines.append(f"{variable} = {self._operation(operation, *operands).text}")
            return Phrase(variable)

        result = expression.fold(parameters, _number, assign)
        return "\n    ".join([*lines, f"return {result.text}"])


def _number(value: float) -> Phrase:
    return number(repr(value) if math.isfinite(value) else f'float("{value}")')


def _call(name: str, operands: Iterable[Phrase]) -> Phrase:
    return Phrase(f"{name}({', '.join(operand.text for operand in operands)})")
