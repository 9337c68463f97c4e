"""A graph of nodes as expressions in some language, with names for the parts that need them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from deapx.formulas.text import INFIX, SUM, Phrase, infix, negated, number
from deapx.formulas.writers.tabular.nodes import Form, Node
from deapx.trees import operations as ops
from deapx.trees.operation import Operation

#: Functions that SQL and spreadsheets spell alike.
COMMON_TEMPLATES: dict[Operation | Form, str] = {
    **{
        operation: operation.name.removeprefix("np.").replace("arc", "a").upper() + "({0})"
        for operation in (
            *(ops.ABS, ops.SQRT, ops.EXP, ops.SIN, ops.COS, ops.TAN, ops.SINH, ops.COSH, ops.TANH),
            *(ops.ARCSIN, ops.ARCCOS, ops.ARCTAN, ops.ARCSINH),
        )
    },
    ops.LOG: "LN({0})",
    ops.POWER: "POWER({0}, {1})",
    Form.LOWER: "LOWER({0})",
}
_SIGNS: dict[object, tuple[str, int]] = {op: INFIX[op] for op in (ops.ADD, ops.SUB, ops.MUL)}
_SIGNS[ops.DIVIDE] = INFIX[ops.PROTECTED_DIV]
# An expression that is read twice gets a name if it is longer, so repeats cannot multiply.
_LONGEST_REPEATED = 40
# SQLite's parser holds 100 symbols, and a level takes up to six. Its trees may be 1,000 high.
_MOST_LEVELS, _MOST_HEIGHT = 9, 200


class Part(NamedTuple):
    """An expression, the named parts that it reads, and how deeply it is nested."""

    phrase: Phrase
    reads: frozenset[str] = frozenset()
    levels: int = 0
    height: int = 0


class Language(ABC):
    """Writes nodes out. A subclass supplies its notation, and lays out the ``parts``.

    Attributes
    ----------
    parts
        The expressions that were given a name. Each reads only earlier ones.
    """

    title: str
    #: An expression past this length gets a name.
    longest: int

    def __init__(self) -> None:
        self.parts: dict[str, Part] = {}

    @abstractmethod
    def template(self, node: Node) -> str | None:
        """Return text with ``{0}``, ``{1}``... for the operands, which needs no brackets."""

    @abstractmethod
    def literal(self, value: Any) -> str:
        """Return a number, which may be NaN or infinite, a text or a truth value."""

    @abstractmethod
    def cell(self, column: str) -> Part:
        """Return the row's cell in a column."""

    @abstractmethod
    def next_name(self) -> str:
        """Return the name of the next of ``parts``."""

    def named(self, part: Part) -> Part:
        """Add to ``parts``, and return the expression that refers to the new one."""
        self.parts[name := self.next_name()] = part
        return Part(Phrase(name), frozenset([name]))

    def spell(self, outputs: Mapping[str, Node]) -> dict[str, Part]:
        """Return the expression of each output, and fill in ``parts``."""
        first_of = _first_of_equals(outputs.values())
        templates = {node: self._template(node) for node in dict.fromkeys(first_of.values())}
        uses = Counter(first_of[node] for node in outputs.values())
        for node, template in templates.items():
            for at, operand in enumerate(node.operands):
                uses[first_of[operand]] += template.count(f"{{{at}}}") if template else 1
        spelt: dict[Node, Part] = {}
        for node, template in templates.items():
            part = self._part(node, template, [spelt[first_of[each]] for each in node.operands])
            longest = _LONGEST_REPEATED if uses[node] > 1 else self.longest
            needs_name = (
                len(part.phrase.text) > longest
                or part.levels >= _MOST_LEVELS
                or part.height >= _MOST_HEIGHT
            )
            spelt[node] = self.named(part) if needs_name and not node.is_guarded else part
        return {name: spelt[first_of[node]] for name, node in outputs.items()}

    def _template(self, node: Node) -> str:
        if not node.operands or node.meaning in _SIGNS or node.meaning is ops.NEG:
            return ""
        if (template := self.template(node)) is None:
            raise ValueError(
                f"The formula uses {node.meaning.name}, which has no exact form in {self.title}. "
                "Fit without it, or export to NumPy."
            )
        return template

    def _part(self, node: Node, template: str, operands: list[Part]) -> Part:
        if node.meaning is Form.CELL:
            return self.cell(node.value)
        if node.meaning is Form.LITERAL:
            return Part(number(self.literal(node.value)))
        phrases, levels = [each.phrase for each in operands], [each.levels + 1 for each in operands]
        if template:
            phrase = Phrase(template.format(*(each.text for each in phrases)))
        elif node.meaning is ops.NEG:
            phrase = negated(phrases[0])
        else:
            sign, level = _SIGNS[node.meaning]
            phrase = infix(sign, level, phrases[0], phrases[1])
            if level == SUM:  # a long sum needs no brackets
                levels[0] -= 1
        reads = frozenset[str]().union(*(each.reads for each in operands))
        return Part(phrase, reads, max(levels), 1 + max(each.height for each in operands))


def _first_of_equals(roots: Iterable[Node]) -> dict[Node, Node]:
    """Map every node, operands first, to the first one that computes the same."""
    first_of: dict[Node, Node] = {}
    by_content: dict[Any, Node] = {}
    waiting = list(roots)[::-1]
    while waiting:
        node = waiting[-1]
        if unseen := [each for each in reversed(node.operands) if each not in first_of]:
            waiting += unseen
            continue
        operands = tuple(first_of[each] for each in waiting.pop().operands)
        content = node.meaning, repr(node.value), node.is_guarded, operands
        first_of[node] = by_content.setdefault(content, node)
    return first_of
