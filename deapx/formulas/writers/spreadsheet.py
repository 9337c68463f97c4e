"""A whole model as two rows of a spreadsheet: headings, and formulas to fill down."""

import csv
import io
import math
import re
from typing import Any

from deapx.data.reading.options import GAP_MARKERS
from deapx.formulas.formula import Formula
from deapx.formulas.text import Phrase
from deapx.formulas.writers.tabular.nodes import Form, Node
from deapx.formulas.writers.tabular.outputs import output_nodes
from deapx.formulas.writers.tabular.spelling import COMMON_TEMPLATES, Language, Part
from deapx.trees import operations as ops

#: Excel's limits. Its 64 levels of nesting are out of reach, since deep parts get their own cells.
MAX_CHARACTERS, MAX_COLUMNS = 8192, 16_384
_LARGEST, _SMALLEST = 9.99999999999999e307, 2.2251e-308

# #N/A stands for an undefined number. Any other error, such as an overflow, reaches the outputs.
_TEXT = 'IFNA({0} & "", "#N/A")'
_IS_GAP = f'ISNUMBER(FIND("|" & TRIM({_TEXT}) & "|", "|{"|".join(GAP_MARKERS)}|"))'
_TEMPLATES = COMMON_TEMPLATES | {
    Form.TEXT: _TEXT,
    # TRIM would also shorten inner spaces, so it only finds the first and the last character.
    Form.STRIP: 'IF(LEN(TRIM({1})) = 0, "", MID(LEFT({0}, FIND(CHAR(9), SUBSTITUTE({1}, '
    'RIGHT(TRIM({1})), CHAR(9), LEN({1}) - LEN(SUBSTITUTE({1}, RIGHT(TRIM({1})), ""))))), '
    "FIND(LEFT(TRIM({1})), {1}), LEN({1})))",
    Form.REPLACE: "SUBSTITUTE({0}, {1}, {2})",
    Form.NUMBER: f"IF(ISNUMBER({{0}}), {{0}}, IF({_IS_GAP}, {{1}}, "
    'IF(EXACT(LOWER(TRIM({0})), "true"), 1, IF(EXACT(LOWER(TRIM({0})), "false"), 0, '
    "IFERROR(VALUE({0}), NA())))))",
    Form.IS_GAP: f"IF({_IS_GAP}, 1, 0)",
    Form.FINITE: "IFNA({0}, {1})",
    ops.MIN: "MIN({0}, {1})",
    ops.MAX: "MAX({0}, {1})",
    ops.FLOOR: "INT({0})",
    ops.ARCTAN2: "IF(AND({0} = 0, {1} = 0), 0, ATAN2({1}, {0}))",
    ops.IS_NAN: "IF(ISNA({0}), 1, 0)",
    ops.IS_INF: "IF(ISERR({0}), 1, 0)",
}


def write(formula: Formula) -> str:
    """Return tab-separated text: the table's columns, an empty one, the outputs and their steps."""
    inputs, outputs = [column.name for column in formula.encoder.columns], output_nodes(formula)
    language = _Spreadsheet(inputs, first_step=len(inputs) + 1 + len(outputs))
    parts = [*language.spell(outputs).values(), *language.parts.values()]
    headings = [*outputs, *(f"step {at + 1}" for at in range(len(language.parts)))]
    rows = [
        [*(f"={_text(name)}" for name in inputs), "", *(f"={_text(name)}" for name in headings)],
        [*[""] * len(inputs), "", *(f"={part.phrase.text}" for part in parts)],
    ]
    _check_limit(len(rows[0]), MAX_COLUMNS, "columns")
    longest = max(len(cell) for row in rows for cell in row)
    _check_limit(longest, MAX_CHARACTERS, "characters in one formula")
    result = io.StringIO()
    csv.writer(result, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    return result.getvalue()


def _check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(
            f"The spreadsheet would need {count:,} {what} or more, and Excel allows {limit:,}. "
            "Fit a smaller model, shorten long names and categories, or export to SQL or NumPy."
        )


class _Spreadsheet(Language):
    title, longest = "a spreadsheet", 1000

    def __init__(self, inputs: list[str], first_step: int) -> None:
        super().__init__()
        self._inputs, self._first_step = {name: at for at, name in enumerate(inputs)}, first_step

    def template(self, node: Node) -> str | None:
        if node.meaning is Form.CHOICE:
            test = f"{{0}} {node.value} {{1}}"
            if any(operand.may_be_undefined for operand in node.operands[:2]):
                test = f"IFNA({test}, FALSE)"
            return f"IF({test}, {{2}}, {{3}})"
        if node.meaning is Form.LOOKUP:
            # Unlike MATCH and =, EXACT heeds letter case and knows no wildcards.
            test = "EXACT({0}, {%d})" if node.value is str else "IFNA({0} = {%d}, 0)"
            keys = range(2, len(node.operands), 2)
            found = " + ".join(f"{at // 2} * {test % at}" for at in keys)
            return f"CHOOSE(1 + {found}, {{1}}, {', '.join(f'{{{at + 1}}}' for at in keys)})"
        return _TEMPLATES.get(node.meaning)

    def literal(self, value: Any) -> str:
        if isinstance(value, int):
            return str(value).upper()
        if not isinstance(value, float):
            return _text(str(value))
        if not math.isfinite(value):  # a spreadsheet has no infinity, only an overflow
            return "NA()" if math.isnan(value) else "EXP(1000)"
        value = min(max(value, -_LARGEST), _LARGEST) if abs(value) >= _SMALLEST else 0.0
        return repr(value).removesuffix(".0").upper()

    def cell(self, column: str) -> Part:
        return Part(Phrase(_address(self._inputs[column])))

    def next_name(self) -> str:
        position = self._first_step + len(self.parts)
        _check_limit(position + 1, MAX_COLUMNS, "columns")
        return _address(position)


def _address(position: int) -> str:
    """The cell in row 2 of a column, which is counted from 0."""
    letters = ""
    while position >= 0:
        letters, position = chr(ord("A") + position % 26) + letters, position // 26 - 1
    return f"{letters}2"


def _text(text: str) -> str:
    """Text in plain ASCII, which survives any import. Excel allows 255 characters in quotes."""
    pieces = [
        f"UNICHAR({ord(other)})" if other else '"' + plain.replace('"', '""') + '"'
        for plain, other in re.findall(r"([ -~]{1,120})|(.)", text, re.DOTALL)
    ]
    return " & ".join(pieces) or '""'
