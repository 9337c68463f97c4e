"""Trees as LaTeX."""

import re

from deap import gp

from deapx.trees import operations as ops
from deapx.trees.formulas import INFIX, SIGNED, Phrase, infix, negated, number
from deapx.trees.rounding import fold_rounded
from deapx.trees.steps import Kind, Meaning, Scaling, Step
from deapx.wording import latex_text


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
    used: set[Meaning] = set()

    def write(step: Step, operands: list[Phrase]) -> Phrase:
        if step.meaning is Kind.LITERAL:
            return _number(number(step.name))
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
        # A divisor that is a number other than 0 needs no protection.
        if not (
            step.meaning is ops.PROTECTED_DIV and re.fullmatch(r"-?[0.]*[1-9][\d.]*", texts[1])
        ):
            used.add(step.meaning)
        if template:
            return Phrase(template % texts)
        name = latex_text(step.name)
        if isinstance(step.node, gp.Terminal):
            return Phrase(rf"\text{{{name}}}")
        # The user's own ln must not pass for the protected one.
        name = "own.ln" if name == "ln" else name
        return Phrase(rf"\mathrm{{{name}}}{_bracket(', '.join(texts))}")

    formula = fold_rounded(tree, pset, write, scaling, digits).text
    notes = (operation.latex_note for operation in ops.OPERATIONS.values() if operation in used)
    definitions = r",\; ".join(filter(None, notes))
    return rf"{formula} \quad \text{{where }} {definitions}" if definitions else formula


def _bracket(text: str) -> str:
    return rf"\left({text}\right)"


def _number(phrase: Phrase) -> Phrase:
    if parts := re.fullmatch(r"(.*\d)e(.*)", phrase.text):
        return phrase._replace(text=rf"{parts[1]} \times 10^{{{int(parts[2])}}}")
    return phrase._replace(text=phrase.text.replace("inf", r"\infty"))
