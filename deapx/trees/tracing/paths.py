"""Running a function once for each way through its branches, and joining the results."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, NoReturn

from deapx.trees import operations as ops
from deapx.trees.tracing.graph import Graph, Node

MAX_PATHS = 128
_MAX_DECISIONS = 64


class Sign(Enum):
    """Something that a function was seen to do."""

    # These stop it from being compiled.
    WHOLE_COLUMN = auto()
    PANDAS = auto()
    #: It hands an operand to code that cannot be traced.
    CALLS_OUT = auto()
    #: It computes with the result of such code.
    READS_OUTSIDE = auto()
    DRAWS = auto()
    CHANGES_STATE = auto()
    #: It hands NumPy a list of operands.
    LISTS = auto()
    NO_KERNEL = auto()
    UNFINISHED = auto()
    FAILS = auto()
    # These only tell how it is meant to be called.
    SINGLE_NUMBERS = auto()
    CATCHES = auto()
    #: It names an error that only Python's own numbers raise.
    EXPECTS_ERROR = auto()
    ASKS_KIND = auto()
    WRITES_ARRAY = auto()
    #: It uses what one would write for arrays, such as ``np.where`` or ``axis=``.
    ARRAY_IDIOM = auto()
    #: It asks whether any or all of a value's entries are true.
    ANY_OR_ALL = auto()


HARMLESS = frozenset(sign for sign in Sign if sign.value >= Sign.SINGLE_NUMBERS.value)


class Stop(BaseException):
    """Ends a trace. A bare ``except`` may swallow it, so its cause is recorded first."""


class _Decision(NamedTuple):
    condition: Node
    #: What is raised where the condition holds, and the value that is not computed there.
    error: Exception | None = None
    value: Node | None = None
    #: Whether the condition is known to hold on this path.
    certain: bool = False


class Tracer:
    """The state of one trace, with operands that claim to be columns or single numbers."""

    def __init__(self, graph: Graph, attribute: Callable[..., Any], *, columns: bool) -> None:
        self.graph, self.columns = graph, columns
        #: Maps an operand and a name to that attribute of it.
        self.attribute = attribute
        #: Each sign that was seen, with a description of its first instance.
        self.signs: dict[Sign, str] = {}
        #: Whether the code that runs now is numba's, in which ``math`` raises nothing.
        self.in_numba = False
        #: Whether it belongs to an installed library, whose signs are dropped if tracing fails.
        self.in_library = False
        self._paths = 0
        self._forced: list[bool | None] = []
        self._trail: list[_Decision] = []
        self._outcomes: dict[Node, bool] = {}

    def note(self, sign: Sign, words: str = "") -> None:
        """Record a sign. ``words`` complete the sentence "It ..."."""
        self.signs.setdefault(sign, words)
        if self.in_library and sign not in HARMLESS:
            raise Stop

    def stop(self, sign: Sign, words: str) -> NoReturn:
        """Record a sign, and end the trace."""
        self.note(sign, words)
        raise Stop

    def decide(self, condition: Node) -> bool:
        """Return whether ``condition`` holds on the current path."""
        return self._decide(_Decision(condition))

    def may_raise(self, error: Exception, condition: Node, value: Node | None = None) -> None:
        """Raise ``error`` on the path where ``condition`` holds, as Python's own numbers would.

        If the function does not catch it, the result there is NaN. Without a ``value``, the
        function instead carries on with inf or NaN, since it may be written for NumPy's numbers.
        """
        if not self.columns and self._decide(_Decision(condition, error, value)):
            raise error

    def _decide(self, decision: _Decision) -> bool:
        condition, depth = decision.condition, len(self._trail)
        known = self._outcomes.get(condition, condition.number)
        if known is not None and not (known and decision.error):
            return bool(known)
        if depth == _MAX_DECISIONS:
            self.stop(Sign.UNFINISHED, "has a loop that depends on its operands")
        outcome = self._forced[depth] if depth < len(self._forced) else True
        self._trail.append(decision._replace(certain=known is not None))
        if outcome is not None:
            self._outcomes[condition] = outcome
        return bool(outcome)

    def explore(self, run: Callable[[], Node], forced: list[bool | None]) -> Node:
        """Return the result of ``run``, joined over all paths that start with these outcomes.

        The outcome None passes over an error without learning anything about its condition.
        """
        self._paths += 1
        if self._paths > MAX_PATHS:
            self.stop(Sign.UNFINISHED, f"has more than {MAX_PATHS} ways through its branches")
        self._forced, self._trail, self._outcomes, self.in_numba = forced, [], {}, False
        result, escaped = self.graph.constant(math.nan), None
        try:
            result = run()
        except Exception as raised:
            escaped = raised
        trail = self._trail
        uncaught = bool(escaped and trail and trail[-1].error is escaped)
        outside_domain = trail and isinstance(escaped, ArithmeticError | ValueError)
        if escaped and not uncaught and not outside_domain:
            self.note(Sign.UNFINISHED if trail else Sign.FAILS, f"raises {escaped!r:.100}")

        outcomes = forced + [True] * (len(trail) - len(forced))
        for depth in reversed(range(len(forced), len(trail))):
            condition, error, value, certain = trail[depth]
            if error and not uncaught:
                self.note(Sign.CATCHES)
            if uncaught and value is None:
                result = self.explore(run, [*outcomes[:depth], None])
            elif not certain:
                other = self.explore(run, [*outcomes[:depth], False])
                if not (uncaught and other is value):  # else the value is already inf or NaN
                    other = self.graph.apply(ops.WHERE, condition, result, other)
                result = other
            uncaught = False
        return result
