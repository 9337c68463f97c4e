"""Trees as infix text."""

from collections.abc import Sequence

from deap import gp

from deapx.trees import machine
from deapx.trees.opcodes import recognise
from deapx.trees.primitives import FUNCTIONS, column_names

_SUM, _PRODUCT, _SIGNED, _ATOM = range(4)
_INFIX = {
    machine.ADD: ("+", _SUM),
    machine.SUB: ("-", _SUM),
    machine.MUL: ("*", _PRODUCT),
    machine.SAFE_DIV: ("/", _PRODUCT),
}


def formula_text(
    tree: gp.PrimitiveTree,
    pset: gp.PrimitiveSetTyped,
    *,
    scaling: Sequence[tuple[float, float]] | None = None,
) -> str:
    """Return ``tree`` as infix text, with the user's column names and few brackets.

    ``/`` is the protected division. A name that is no identifier stands in backticks.
    ``scaling`` holds a (center, spread) pair for each column, if the tree was evolved on
    ``(x - center) / spread``; the text is then in terms of ``x``.
    """
    positions = {argument: i for i, argument in enumerate(pset.arguments)}
    names = column_names(pset)
    stack: list[tuple[str, int]] = []
    for node in reversed(tree):
        operands = [stack.pop() for _ in range(node.arity)]
        if isinstance(node, gp.Primitive):
            known = recognise(pset.context.get(node.name), node.arity)
            if known is not None and known.opcode in _INFIX:
                stack.append(_infix(known.opcode, *operands))
            else:
                stack.append((f"{node.name}({', '.join(text for text, _ in operands)})", _ATOM))
        elif node.conv_fct is str and node.value in positions:
            position = positions[node.value]
            term = (_quoted(names[position]), _ATOM)
            center, spread = (0, 1) if scaling is None else scaling[position]
            if center != 0:
                term = _infix(machine.SUB, term, _literal(float(center)))
            if spread != 1:
                term = _infix(machine.SAFE_DIV, term, _literal(float(spread)))
            stack.append(term)
        else:
            stack.append(_literal(node.value))
    return stack[0][0]


def _literal(value: object) -> tuple[str, int]:
    text = str(value)
    return text, _SIGNED if text.startswith("-") else _ATOM


def _quoted(name: str) -> str:
    plain = name.isidentifier() and name not in FUNCTIONS
    return name if plain else "`" + name.replace("`", "``") + "`"


def _infix(opcode: int, left: tuple[str, int], right: tuple[str, int]) -> tuple[str, int]:
    sign, level = _INFIX[opcode]
    # a + (b + c) keeps its brackets: in floating point it is not (a + b) + c.
    first = left[0] if left[1] >= level else f"({left[0]})"
    second = right[0] if right[1] > level else f"({right[0]})"
    return f"{first} {sign} {second}", level
