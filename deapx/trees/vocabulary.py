"""What the names in a primitive set mean, worked out once and kept while they stay the same."""

import operator
import struct
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from deapx.arrays import Ints
from deapx.trees import encoding, machine
from deapx.trees.expressions import Expression
from deapx.trees.operations import recognise
from deapx.trees.tracing import Reading, Style, Trace, trace

Instruction = tuple[int, int, int, int]
#: A run of instructions, and the number of the value that is its result.
Routine = tuple[list[Instruction], int]
_LITERAL: Routine = [(machine.LITERAL, 0, 0, 0)], 0


class Program(NamedTuple):
    """The routines of some symbols, as `machine.run` takes them."""

    table: Ints
    n_symbols: int
    #: The rows of ``table`` that stand for losses.
    losses: Ints


class Vocabulary:
    """The meanings of a set's names. Get it from `vocabulary_of`."""

    def __init__(self, pset: gp.PrimitiveSetTyped) -> None:
        # Not the set itself, which could then never be freed.
        self._context, self._mapping, self._arguments = (
            pset.context,
            pset.mapping,
            [*pset.arguments],
        )
        self.positions = {name: position for position, name in enumerate(pset.arguments)}
        self._traces: dict[tuple[str, int], Trace] = {}
        self._learnt = {*range(3), encoding.OTHER_LITERAL}
        self._uncompiled = {encoding.OTHER_LITERAL}
        # Packed as they are learnt, since a wide table brings new columns in every generation.
        self._heads, self._body = array("q"), array("q")
        for symbol in range(3):
            _pack(symbol, _LITERAL, self._heads, self._body)
        self._programs: dict[tuple[Expression, ...], Program] = {}
        self._lock = threading.RLock()
        # DEAP looks names up at each compilation, so a script may rebind any of them.
        self._names: list[str] = []
        self._values: list[Any] = []
        self._readings: list[Reading] = []

    def is_current(self, pset: gp.PrimitiveSetTyped) -> bool:
        """Tell whether the set, and every outside value that its traces read, is unchanged."""
        return (
            pset.context is self._context
            and pset.arguments == self._arguments
            and all(map(operator.is_, map(self._context.get, self._names), self._values))
            and all(map(Reading.holds, self._readings))
        )

    def look_up(self, name: str) -> Any:
        """Return the function or the value of a name; None if the set lacks it."""
        with self._lock:
            value = self._context.get(name)
            if name not in self._names:
                self._values.append(value)
                self._names.append(name)
        return value

    def trace_of(self, name: str, arity: int) -> Trace:
        """Return how the primitive of this name runs."""
        if (name, arity) not in self._traces:
            function, types = self.look_up(name), getattr(self._mapping.get(name), "args", ())
            if operation := recognise(function, arity):
                found = Trace(Style.COMPILED, Expression.of(operation))
            else:
                found = trace(function, types if len(types) == arity else [object] * arity)
            self._readings += found.readings
            self._traces[name, arity] = found
        return self._traces[name, arity]

    def learn(self, symbols: Iterable[int]) -> set[int]:
        """Work out these symbols, and return those that `machine` cannot run."""
        with self._lock:
            for symbol in symbols:
                if symbol not in self._learnt:
                    if routine := self._routine(*encoding.SYMBOLS[symbol]):
                        _pack(symbol, routine, self._heads, self._body)
                    else:
                        self._uncompiled.add(symbol)
                    self._learnt.add(symbol)
                    self._programs = {}
            return set(self._uncompiled)

    def _routine(self, name: str, arity: int) -> Routine | None:
        if arity == 0 and name in self.positions:
            return [(machine.COLUMN, self.positions[name], 0, 0)], 0
        value = self.look_up(name)
        if arity == 0 and isinstance(value, Real | np.bool_):
            return [_number(float(value))], 0
        if not callable(value) or isinstance(self._mapping.get(name), gp.Terminal):
            return None
        expression = self.trace_of(name, arity).expression
        return None if expression is None else self.routine_of(expression)

    @staticmethod
    def routine_of(expression: Expression) -> Routine:
        """Return the routine of a primitive."""
        return instructions_of(expression)

    def program(self, losses: tuple[Expression, ...]) -> Program:
        """Return the symbols learnt so far, with losses of a value and of the target columns."""
        if (program := self._programs.get(losses)) is None:
            with self._lock:
                program = _assemble(max(self._learnt) + 1, self._heads[:], self._body[:], losses)
                self._programs[losses] = program
        return program


_vocabularies: dict[type, weakref.WeakKeyDictionary[Any, Vocabulary]]
_vocabularies = defaultdict(weakref.WeakKeyDictionary)


def vocabulary_of(pset: gp.PrimitiveSetTyped, kind: type[Vocabulary] = Vocabulary) -> Vocabulary:
    """Return the meanings of ``pset``'s names, as they are now."""
    vocabulary = _vocabularies[kind].get(pset)
    if vocabulary is None or not vocabulary.is_current(pset):
        vocabulary = _vocabularies[kind][pset] = kind(pset)
    return vocabulary


def _number(value: float) -> Instruction:
    return machine.NUMBER, struct.unpack("q", struct.pack("d", value))[0], 0, 0


def instructions_of(expression: Expression) -> Routine:
    """Return an instruction for each step."""
    instructions = [
        (step[0].kernel.address, *step[1], -1, -1)[:4] if isinstance(step, tuple) else _number(step)
        for step in expression.steps
    ]
    return instructions, expression.result  # type: ignore[return-value]


def _pack(row: int, routine: Routine, heads: "array[int]", body: "array[int]") -> None:
    instructions, result = routine
    heads.extend((row, len(body) // machine.WIDTH, len(instructions), result))
    body.extend(number for instruction in instructions for number in instruction)


def _assemble(
    n_symbols: int, heads: "array[int]", body: "array[int]", losses: Sequence[Expression]
) -> Program:
    for row, loss in enumerate(losses, n_symbols):
        instructions, result = instructions_of(loss)
        targets = [(machine.TARGET, column, 0, 0) for column in range(loss.arity - 1)]
        _pack(row, (targets + instructions, result), heads, body)
    head = np.full((n_symbols + len(losses), machine.WIDTH), machine.NOT_COMPILED, np.int64)
    entries = np.asarray(heads).reshape(-1, 4)
    head[entries[:, 0], :3] = entries[:, 1:] + np.array([len(head), 0, 0])
    table = np.concatenate((head, np.asarray(body).reshape(-1, machine.WIDTH)))
    return Program(table, n_symbols, np.arange(n_symbols, len(head), dtype=np.int64))
