"""Trees as infix text, and the columns that they use."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from deap import gp

from deapx.formulas.conditions import GAP, condition_sign
from deapx.formulas.rounding import fold_rounded
from deapx.formulas.steps import Kind, Meaning, Scaling, Step, fold
from deapx.trees import operations as ops
from deapx.trees.primitives import FUNCTIONS

IF, AND, COMPARISON, SUM, PRODUCT, SIGNED, POWER, ATOM = range(8)
#: The sign of each infix operation, and how tightly it binds.
INFIX: dict[Meaning, tuple[str, int]] = {
    operation: (operation.infix, SUM if operation.infix in "+-" else PRODUCT)
    for operation in ops.OPERATIONS.values()
    if operation.infix
}
CONDITION_LEVELS = {"if": IF, "and": AND, ">": COMPARISON, "<=": COMPARISON}
OPPOSITE = {"+": "-", "-": "+"}
PLAIN_NAME = r"[^\W\d]\w*"
NUMBER_WORDS = ("inf", "nan")


class Phrase(NamedTuple):
    """Part of a formula, and how tightly it binds."""

    text: str
    level: int = ATOM
    #: Whether the text without its leading minus sign is exactly its negative.
    negative: bool = False
    #: How a category's feature reads as a condition.
    as_condition: str = ""


def formula_text(
    tree: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    *,
    scaling: Scaling = None,
    digits: int | None = None,
) -> str:
    """Return ``tree`` as infix text, with the user's column names and few brackets.

    ``/``, ``sqrt``, ``log`` and ``exp`` are always the protected functions. Unprotected ones read
    ``np.divide``, ``np.sqrt`` and so on, and a ``log`` of your own reads ``own.log``. A power reads
    ``a**b``. A column's name stands in backticks unless it is a plain word. `parse_formula` reads
    the text back. In ``(0.8 if Job is fixed)``, the number counts where the condition holds.

    Parameters
    ----------
    tree, pset
        Any primitive tree, and the set that it was made with.
    scaling
        A (center, spread) pair for each column, if the tree was evolved on
        ``(x - center) / spread``. The formula is then in terms of ``x``.
    digits
        The fewest significant digits to show. A center keeps those that its spread needs, and
        all constants get more if the formula would score differently. By default they are exact.
    """
    reserved = {*FUNCTIONS, *NUMBER_WORDS, *pset.context}

    def quoted(name: str) -> str:
        plain = re.fullmatch(PLAIN_NAME, name) and name not in reserved
        return name if plain else "`" + name.replace("`", "``") + "`"

    def write(step: Step, operands: list[Phrase]) -> Phrase:
        if step.meaning is Kind.COLUMN:
            return column(step.name, quoted)
        if sign := condition_sign(step):
            return condition(sign, operands[0], operands[1])
        if step.meaning is Kind.LITERAL:
            return number(step.name)
        if step.meaning in INFIX:
            return infix(*INFIX[step.meaning], operands[0], operands[1])
        if step.meaning is ops.POWER:
            return power(operands[0], operands[1])
        if step.meaning is ops.NEG:
            return negated(operands[0])
        if isinstance(step.node, gp.Terminal):
            return Phrase(step.name)
        return Phrase(f"{step.name}({', '.join(operand.text for operand in operands)})")

    return fold_rounded(tree, pset, write, scaling, digits).text


def feature_counts(tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped) -> dict[str, int]:
    """Return how many leaves read each column, commonest first. Unused columns are left out."""
    counts = Counter[tuple[int, str]]()

    def count(step: Step, operands: list[None]) -> None:
        if step.meaning is Kind.COLUMN:
            counts[step.value, step.name] += 1

    fold(tree, pset, count)
    ranked = sorted(counts, key=lambda column: (-counts[column], column))
    return {name: counts[position, name] for position, name in ranked}


def number(text: str) -> Phrase:
    """Return a literal. A whole number loses its ``.0``."""
    text = re.sub(r"\A(-?\d+)\.0\Z", r"\1", text)
    return Phrase(text, SIGNED, True) if text.startswith("-") else Phrase(text)


def column(name: str, quoted: Callable[[str], str], is_: str = " is ") -> Phrase:
    """Return a feature. One named ``Job=fixed`` reads ``Job is fixed`` in a condition."""
    owner, _, category = name.partition("=")
    if not (owner and category) or category == "missing":
        return Phrase(quoted(name))
    category = quoted("missing" if category == GAP else category)
    return Phrase(quoted(name), as_condition=f"{quoted(owner)}{is_}{category}")


def condition(
    sign: str,
    left: Phrase,
    right: Phrase,
    bracket: Callable[[str], str] = "({})".format,
    spelt: Callable[[str], str] = str,
) -> Phrase:
    """Join two operands by one of `CONDITIONS`. An ``if`` has brackets, with any sign outside."""
    level = CONDITION_LEVELS[sign]
    first = left.text if left.level > level else bracket(left.text)
    second = right.text if right.level > level else bracket(right.text)
    if sign == "if":
        minus, first = ("-", first[1:]) if left.negative else ("", first)
        text = bracket(f"{first} {spelt(sign)} {right.as_condition or second}")
        return Phrase(minus + text, SIGNED if minus else ATOM, bool(minus))
    if sign == "and":
        first, second = left.as_condition or first, right.as_condition or second
    return Phrase(f"{first} {spelt(sign)} {second}", level)


def negated(operand: Phrase, bracket: Callable[[str], str] = "({})".format) -> Phrase:
    """Return ``-operand``."""
    return Phrase(f"-{operand.text if operand.level >= POWER else bracket(operand.text)}", SIGNED)


def power(base: Phrase, exponent: Phrase) -> Phrase:
    """Return ``base**exponent``, which binds more tightly than a sign, and from the right."""
    first = base.text if base.level == ATOM else f"({base.text})"
    second = exponent.text if exponent.level >= SIGNED else f"({exponent.text})"
    return Phrase(f"{first}**{second}", POWER)


def infix(
    sign: str,
    level: int,
    left: Phrase,
    right: Phrase,
    bracket: Callable[[str], str] = "({})".format,
) -> Phrase:
    """Join two operands, with only the brackets that fix the order of operations."""
    if level == SUM and right.negative:
        sign, right = OPPOSITE[sign], Phrase(right.text[1:], right.level)
    # a + (b + c) keeps its brackets: in floating point it is not (a + b) + c.
    first = left.text if left.level >= level else bracket(left.text)
    second = right.text if right.level > level else bracket(right.text)
    # No sign moves out of a division: -2 / 0 and 2 / 0 are both 1.
    return Phrase(f"{first} {sign} {second}", level, left.negative and level > SUM and sign != "/")
