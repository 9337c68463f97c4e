"""Trees as LaTeX."""

import re

from deap import gp

from deapx.trees import machine
from deapx.trees.formulas import PRODUCT, SIGNED, SUM, Phrase, check_digits, infix, negated, number
from deapx.trees.steps import Scaling, Step, fold
from deapx.wording import latex_text

_INFIX = {machine.ADD: ("+", SUM), machine.SUB: ("-", SUM), machine.MUL: (r"\cdot", PRODUCT)}
_FORMS = {
    machine.SAFE_DIV: r"\frac{%s}{%s}",
    machine.ABS: r"\left|%s\right|",
    machine.SAFE_SQRT: r"\sqrt{\left|%s\right|}",
    machine.SAFE_LOG: r"\ln\left|%s\right|",
    machine.SAFE_EXP: r"\exp\left(\min\left(%s, 700\right)\right)",
}
_DEFINITIONS = {
    machine.SAFE_DIV: r"\frac{u}{0} = 1",
    machine.SAFE_LOG: r"\ln 0 = 0",
    machine.SOFTSIGN: r"\mathrm{softsign}(u) = \frac{u}{1 + |u|}",
    machine.IF_POSITIVE: r"\mathrm{if\_positive}(u, v, w) = v \text{ if } u > 0 \text{, else } w",
}


def formula_latex(
    tree: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    *,
    scaling: Scaling = None,
    digits: int | None = None,
) -> str:
    """Return ``tree`` as LaTeX for math mode, with amsmath. Parameters are as for `formula_text`.

    A closing "where" defines what departs from the usual notation, such as division by 0.
    """
    check_digits(digits)
    used: set[int] = set()

    def write(step: Step, operands: list[Phrase]) -> Phrase:
        if step.opcode == machine.LITERAL:
            return _number(number(step, digits))
        if step.opcode in _INFIX:
            left, right = operands
            if right.level == SIGNED and not (right.negative and step.opcode != machine.MUL):
                right = Phrase(_bracket(right.text))
            return infix(*_INFIX[step.opcode], left, right, bracket=_bracket)
        if step.opcode == machine.NEG:
            return negated(operands[0], _bracket)
        texts = tuple(operand.text for operand in operands)
        # A divisor that is a number other than 0 needs no protection.
        if not (step.opcode == machine.SAFE_DIV and re.fullmatch(r"-?[0.]*[1-9][\d.]*", texts[1])):
            used.add(step.opcode)
        if step.opcode in _FORMS:
            return Phrase(_FORMS[step.opcode] % texts)
        name = latex_text(step.name)
        if isinstance(step.node, gp.Terminal):
            return Phrase(rf"\text{{{name}}}")
        # The user's own ln must not pass for the protected one.
        name = "own.ln" if name == "ln" else name
        return Phrase(rf"\mathrm{{{name}}}{_bracket(', '.join(texts))}")

    formula = fold(tree, pset, write, scaling).text
    definitions = r",\; ".join(text for opcode, text in _DEFINITIONS.items() if opcode in used)
    return rf"{formula} \quad \text{{where }} {definitions}" if definitions else formula


def _bracket(text: str) -> str:
    return rf"\left({text}\right)"


def _number(phrase: Phrase) -> Phrase:
    if parts := re.fullmatch(r"(.*\d)e(.*)", phrase.text):
        return phrase._replace(text=rf"{parts[1]} \times 10^{{{int(parts[2])}}}")
    return phrase._replace(text=phrase.text.replace("inf", r"\infty"))
