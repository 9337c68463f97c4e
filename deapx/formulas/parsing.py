"""Infix text read back as a tree. Nothing is evaluated and nothing recurses."""

import math
import re
from dataclasses import dataclass
from typing import Any, NoReturn

from deap import gp

from deapx.formulas.conditions import CONDITIONS, GAP, condition_sign
from deapx.formulas.steps import Branch, Kind, column_steps, flatten, step_of
from deapx.formulas.text import (
    CONDITION_LEVELS,
    IF,
    INFIX,
    NUMBER_WORDS,
    OPPOSITE,
    PLAIN_NAME,
    POWER,
    SIGNED,
    SUM,
)
from deapx.trees import operations as ops
from deapx.trees.primitives import constant
from deapx.trees.tree import Tree
from deapx.wording import listing, suggest

MAX_LENGTH = 1_000_000
MAX_NESTING = 1_000

_WORD = rf"{PLAIN_NAME}(?:\.{PLAIN_NAME})?"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<call>{_WORD})\s*\( |(?P<word>{_WORD}) |`(?P<column>(?:[^`]|``)*+)`
    |(?P<sign>\*\*|<=|\S)""",
    re.VERBOSE,
)
_LEVELS = dict(INFIX.values()) | {"**": POWER} | CONDITION_LEVELS
_SIGN_NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "**": ops.POWER.name}
_CATEGORY_TEST = re.compile(rf"\s+is\s+(?:(?P<word>{PLAIN_NAME})|`(?P<quoted>(?:[^`]|``)*+)`)")
_OPEN = -1


def parse_formula(text: str, pset: gp.PrimitiveSetTyped) -> Tree:
    """Return the tree for infix text, such as `formula_text` prints.

    The text may hold numbers, ``+ - * / **``, brackets, and ``pset``'s functions and columns. A
    name that is no plain word goes in backticks, inside which a backtick is doubled. With the
    set of a readable sum, it may also hold conditions: ``(0.8 if Job is fixed and Age > 30)``.

    Raises
    ------
    ValueError
        With the position of the first mistake, counted from 1; or if the text has more than
        1,000,000 characters, or more than 1,000 brackets open at once.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"text has {len(text):,} characters, over the limit of {MAX_LENGTH:,}.")
    return Tree(flatten(_Parser(text, pset).parse()))


@dataclass
class _Pending:
    """An operator or an open bracket that awaits its operands."""

    name: str
    level: int
    at: int
    arity: int


class _Parser:
    """Dijkstra's shunting yard."""

    def __init__(self, text: str, pset: gp.PrimitiveSetTyped) -> None:
        columns = column_steps(pset)
        self.text, self.typed = text, not isinstance(pset, gp.PrimitiveSet)
        self.result = pset.ret
        self.columns = {step.name: step.node for step in columns.values()}
        self.functions: dict[str, Any] = {}
        self.leaves: dict[str, Any] = {}
        for node in pset.mapping.values():
            if not isinstance(node, type):  # which is a kind of random constant
                step = step_of(node, pset, columns)
                if step.meaning is not Kind.COLUMN:
                    table = self.leaves if isinstance(node, gp.Terminal) else self.functions
                    table.setdefault(condition_sign(step) or step.name, node)
        self.branches: list[Branch] = []
        self.pending: list[_Pending] = []
        self.depth = 0

    def parse(self) -> Branch:
        wants_operand, end = True, 0
        while token := _TOKEN.search(self.text, end):
            kind, end = str(token.lastgroup), token.end()
            word = token[kind]
            if not wants_operand and kind in ("word", "call") and word in CONDITIONS:
                kind, end = "sign", token.end(kind)
            elif kind in ("word", "column") and (test := _CATEGORY_TEST.match(self.text, end)):
                category = GAP if test["word"] == "missing" else test["word"] or test["quoted"]
                kind, word, end = "column", f"{word}={category}", test.end()
            read = self.read_operand if wants_operand else self.read_operator
            wants_operand = read(kind, word, token.start())
        if wants_operand:
            self.fail(len(self.text), "it ends where a number or a name should follow.")
        self.reduce(IF)
        if self.pending:
            self.fail(self.pending[-1].at, "this bracket is never closed.")
        return self.of_type(self.branches[0], self.result, 0) if self.typed else self.branches[0]

    def read_operand(self, kind: str, word: str, at: int) -> bool:
        """Take a token where an operand is due, and return whether one still is."""
        if kind == "call" or (kind, word) == ("sign", "("):
            if kind == "call" and word not in self.functions:
                self.fail(at, f"pset has no function {word[:60]!r}.{_hint(word, self.functions)}")
            self.depth += 1
            if self.depth > MAX_NESTING:
                self.fail(at, f"brackets are nested past the limit of {MAX_NESTING:,}.")
            self.pending.append(_Pending(word, _OPEN, at, 1))
            return True
        if (kind, word) == ("sign", "-"):
            self.pending.append(_Pending("neg", SIGNED, at, 1))
            return True
        if (kind, word) == ("sign", "`"):
            self.fail(at, "this backtick is never closed.")
        if kind == "sign":
            self.fail(at, f"expected a number, a name or '(', not {word!r}.")
        self.branches.append((self.leaf(kind, word, at),))
        return False

    def read_operator(self, kind: str, word: str, at: int) -> bool:
        """Take a token that follows an operand, and return whether another is due."""
        if kind != "sign" or word not in (*_LEVELS, ",", ")"):
            hint = "" if kind == "sign" and word != "=" else " Put a name like `a b` in backticks."
            self.fail(at, f"expected one of + - * / ** or the end, not {word[:60]!r}.{hint}")
        if word != "**":  # which binds most tightly, and from the right
            self.reduce(_LEVELS.get(word, IF))
        if word in _LEVELS:
            self.pending.append(_Pending(word, _LEVELS[word], at, 2))
            return True
        if not self.pending or (word == "," and self.pending[-1].name == "("):
            self.fail(
                at, f"this {word!r} belongs to no {'function' if word == ',' else 'bracket'}."
            )
        if word == ",":
            self.pending[-1].arity += 1
            return True
        self.depth -= 1
        if (bracket := self.pending.pop()).name != "(":
            self.apply(bracket)
        return False

    def leaf(self, kind: str, word: str, at: int) -> Any:
        if kind == "column":
            word = word.replace("``", "`")
        elif word in self.leaves:
            return self.leaves[word]
        elif kind == "number" or word in NUMBER_WORDS:
            if kind == "number" and math.isinf(float(word)):
                self.fail(at, "this number is too large for a float.")
            return self.number(int(float(word)) if word.isdigit() else float(word))
        if word not in self.columns:
            if kind == "word" and word in self.functions:
                self.fail(at, f"{word} is a function: write {word}(...).")
            self.fail(at, f"pset has no column {word[:60]!r}.{_hint(word, self.columns)}")
        return self.columns[word]

    def number(self, value: float) -> Any:
        return gp.Terminal(value, False, type(value)) if self.typed else constant(value)

    def reduce(self, level: int) -> None:
        """Apply the waiting operators that bind at least as tightly as ``level``."""
        while self.pending and self.pending[-1].level >= level:
            self.apply(self.pending.pop())

    def apply(self, operator: _Pending) -> None:
        operands = self.branches[-operator.arity :]
        del self.branches[-operator.arity :]
        name = _SIGN_NAMES.get(operator.name, operator.name)
        if operator.level == SIGNED:
            is_whole = len(operands[0]) == 1 or operands[0][0] is self.functions.get("if")
            if is_whole and (negative := self.negative(operands[0])):
                self.branches.append(negative)
                return
            if name not in self.functions and "mul" in self.functions:
                name, operands = "mul", [(self.number(-1.0),), *operands]
        # a - 2 * b is how a + -2 * b is printed, even for a set without subtraction.
        elif operator.level == SUM and name not in self.functions:
            opposite = _SIGN_NAMES[OPPOSITE[operator.name]]
            if opposite in self.functions and (negative := self.negative(operands[1])):
                name, operands = opposite, [operands[0], negative]
        if name not in self.functions:
            if name in CONDITIONS:
                self.fail(operator.at, f"pset has no conditions, so it cannot hold {name!r}.")
            if operator.level == POWER:
                self.fail(operator.at, "pset has no power. Add np.float_power as a primitive.")
            self.fail(operator.at, f"pset lacks deapx's {name!r}. Add it to the set's functions.")
        node = self.functions[name]
        if node.arity != len(operands):
            self.fail(operator.at, f"{name} takes {node.arity} operand(s), not {len(operands)}.")
        if self.typed:
            pairs = zip(operands, node.args, strict=True)
            operands = [self.of_type(branch, wanted, operator.at) for branch, wanted in pairs]
        self.branches.append((node, *operands))

    def of_type(self, branch: Branch, wanted: type, at: int) -> Branch:
        given = branch[0].ret
        if issubclass(given, wanted):
            return branch
        if wanted is float and type(getattr(branch[0], "value", None)) is int:
            return (self.number(float(branch[0].value)),)
        self.fail(at, f"this needs a value of type {wanted.__name__}, not {given.__name__}.")

    def negative(self, branch: Branch) -> Branch | None:
        """Return the exact negative of a number, or of a product that starts with one."""
        products, signs = [], [self.functions.get(name) for name in ("mul", "if")]
        while len(branch) > 1 and any(branch[0] is sign for sign in signs):
            products.append(branch)
            branch = branch[1]
        if type(value := getattr(branch[0], "value", None)) not in (int, float):
            return None
        branch = (self.number(-1 * value),)  # type: ignore[operator]
        for node, _, factor in reversed(products):
            branch = (node, branch, factor)
        return branch

    def fail(self, at: int, problem: str) -> NoReturn:
        near = self.text[max(at - 15, 0) : at + 15]
        raise ValueError(f"Cannot read the formula at position {at + 1} (near {near!r}): {problem}")


def _hint(word: str, names: dict[str, Any]) -> str:
    return suggest(word, names) or f" It has {listing(map(repr, names), 20) or 'none'}."
