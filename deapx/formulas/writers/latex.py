"""Formulas as LaTeX."""

import re
from typing import Any

from deap import gp

from deapx.formulas.conditions import condition_sign
from deapx.formulas.formula import Formula
from deapx.formulas.rounding import fold_rounded
from deapx.formulas.steps import Kind, Meaning, Scaling, Step
from deapx.formulas.text import (
    ATOM,
    INFIX,
    POWER,
    SIGNED,
    Phrase,
    column,
    condition,
    infix,
    negated,
    number,
)
from deapx.trees import operations as ops
from deapx.wording import latex_text

_UNGUARDED: dict[Meaning, str] = {
    ops.PROTECTED_DIV: r"\frac{%s}{%s}",
    ops.PROTECTED_SQRT: r"\sqrt{%s}",
    ops.PROTECTED_LOG: r"\ln\left(%s\right)",
    ops.PROTECTED_EXP: r"\exp\left(%s\right)",
}
_CONDITIONS = {"if": r"\text{ if }", "and": r"\text{ and }", ">": ">", "<=": r"\le"}


def write(formula: Formula, digits: int | None) -> Any:
    """Return LaTeX, or a dict of each class's."""
    pset, scaling, digits = formula.pset, formula.encoder.scaling, formula.shown_digits(digits)
    return formula.by_class(
        [_latex(tree, pset, scaling, digits, formula.guarded) for tree in formula.trees]
    )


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
    return _latex(tree, pset, scaling, digits, guarded=True)


def _latex(
    tree: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    scaling: Scaling,
    digits: int | None,
    guarded: bool,
) -> str:
    used: set[Meaning] = set()

    def phrase(step: Step, operands: list[Phrase]) -> Phrase:
        if step.meaning is Kind.LITERAL:
            return _number(number(step.name))
        if step.meaning is Kind.COLUMN:
            return column(step.name, _words, r" \text{ is } ")
        if word := condition_sign(step):
            return condition(word, operands[0], operands[1], _bracket, _CONDITIONS.__getitem__)
        template = getattr(step.meaning, "latex", "")
        if step.meaning in INFIX and not template:
            sign, level = INFIX[step.meaning]
            left, right = operands
            if right.level == SIGNED and not (right.negative and step.meaning is not ops.MUL):
                right = Phrase(_bracket(right.text))
            return infix(sign.replace("*", r"\cdot"), level, left, right, bracket=_bracket)
        if step.meaning is ops.NEG:
            return negated(operands[0], _bracket)
        texts = tuple(operand.text for operand in operands)
        if step.meaning is ops.POWER:
            base = texts[0] if operands[0].level == ATOM else _bracket(texts[0])
            return Phrase(f"{base}^{{{texts[1]}}}", POWER)
        if not guarded and step.meaning in _UNGUARDED:
            return Phrase(_UNGUARDED[step.meaning] % texts, POWER)
        # A divisor that is a number other than 0 needs no protection.
        if not (
            step.meaning is ops.PROTECTED_DIV and re.fullmatch(r"-?[0.]*[1-9][\d.]*", texts[1])
        ):
            used.add(step.meaning)
        if template:
            return Phrase(template % texts, POWER)  # so that it gets brackets under an exponent
        if isinstance(step.node, gp.Terminal):
            return Phrase(_words(step.name))
        # The user's own ln must not pass for the protected one.
        name = "own.ln" if step.name == "ln" else latex_text(step.name)
        return Phrase(rf"\mathrm{{{name}}}{_bracket(', '.join(texts))}")

    formula = fold_rounded(tree, pset, phrase, scaling, digits).text
    notes = (operation.latex_note for operation in ops.OPERATIONS.values() if operation in used)
    definitions = r",\; ".join(filter(None, notes))
    return rf"{formula} \quad \text{{where }} {definitions}" if definitions else formula


def _words(text: str) -> str:
    return rf"\text{{{latex_text(text)}}}"


def _bracket(text: str) -> str:
    return rf"\left({text}\right)"


def _number(phrase: Phrase) -> Phrase:
    if parts := re.fullmatch(r"(.*\d)e(.*)", phrase.text):
        text = rf"{parts[1]} \times 10^{{{int(parts[2])}}}"
        return phrase._replace(text=text, level=min(phrase.level, POWER))
    return phrase._replace(text=phrase.text.replace("inf", r"\infty"))
