"""A whole model as one SELECT from a table named ``data``."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from deapx.data.reading.options import GAP_MARKERS
from deapx.formulas.formula import Formula
from deapx.formulas.text import Phrase
from deapx.formulas.writers.tabular.nodes import Form, Node
from deapx.formulas.writers.tabular.outputs import output_nodes
from deapx.formulas.writers.tabular.spelling import COMMON_TEMPLATES, Language, Part
from deapx.trees import operations as ops

MAX_COLUMNS = 2000
# Parts are computed a batch at a time, so that few of them are carried at once.
_BATCH = 400
_LARGEST = repr(sys.float_info.max)
# SQLite reads the word as 0, and PostgreSQL refuses the number.
_INFINITY = (
    "CAST(CASE WHEN CAST('Infinity' AS DOUBLE PRECISION) > 0 THEN 'Infinity' ELSE '9e999' END "
    "AS DOUBLE PRECISION)"
)
_NAME, _STRING = '"', "'"
_TEXT = "TRIM(CAST({0} AS TEXT))"
_IS_GAP = f"COALESCE({_TEXT}, '') IN ({', '.join(map(repr, GAP_MARKERS))})"
# SQLite would cast any text to some number, so the text's shape is checked first.
_NUMBER = f"""CASE
        WHEN {_IS_GAP} THEN {{1}}
        WHEN LOWER({_TEXT}) = 'true' THEN 1e0 WHEN LOWER({_TEXT}) = 'false' THEN 0e0
        WHEN SUBSTR(LTRIM({_TEXT}, '+-.'), 1, 1) BETWEEN '0' AND '9' AND {_TEXT} NOT LIKE '%.%.%'
          AND RTRIM(LTRIM(LTRIM({_TEXT}, '+-'), '.0123456789'), '0123456789')
          IN ('', 'e', 'e+', 'e-', 'E', 'E+', 'E-') THEN CAST({{0}} AS DOUBLE PRECISION) END"""
_TEMPLATES = COMMON_TEMPLATES | {
    Form.TEXT: "COALESCE(CAST({0} AS TEXT), '')",
    Form.STRIP: "SUBSTR({0}, 1 + LENGTH({1}) - LENGTH(LTRIM({1})), LENGTH(TRIM({1})))",
    Form.REPLACE: "REPLACE({0}, {1}, {2})",
    Form.NUMBER: _NUMBER,
    Form.IS_GAP: f"CASE WHEN {_IS_GAP} THEN 1e0 ELSE 0e0 END",
    Form.FINITE: f"CASE WHEN {{0}} > {_LARGEST} THEN {_LARGEST} "
    f"WHEN {{0}} < -{_LARGEST} THEN -{_LARGEST} ELSE COALESCE({{0}}, {{1}}) END",
    ops.FLOOR: "FLOOR({0})",
    ops.ARCTAN2: "ATAN2({0}, {1})",
    ops.IS_NAN: "CASE WHEN {0} IS NULL THEN 1e0 ELSE 0e0 END",
    ops.IS_INF: f"CASE WHEN ABS({{0}}) > {_LARGEST} THEN 1e0 ELSE 0e0 END",
}


def write(formula: Formula, id_columns: Sequence[str] = ()) -> str:
    """Return the query. Its result starts with the table's ``id_columns``."""
    outputs = output_nodes(formula)
    ids = [id_columns] if isinstance(id_columns, str) else id_columns
    if taken := [name for name in ids if name in outputs]:
        raise ValueError(f"An id column cannot be {taken[0]!r}, which is an output's name.")
    outputs = {name: Node(Form.CELL, value=name) for name in ids} | outputs
    language = _SQL()
    results = language.spell(outputs)
    steps = _steps(language.parts, {name for part in results.values() for name in part.reads})
    if (width := max(map(len, [*steps, results]))) > MAX_COLUMNS:
        raise ValueError(
            f"The query would need {width:,} columns at once, and SQLite allows {MAX_COLUMNS:,}. "
            "Fit a smaller model, or export to NumPy."
        )
    selected = ",\n  ".join(
        f"{part.phrase.text} AS {_quoted(name, _NAME)}" for name, part in results.items()
    )
    # Without MATERIALIZED, a database pastes each part into every place that reads it.
    tables = ",\n".join(
        f"  step{at + 1} AS MATERIALIZED (\n    SELECT\n      "
        + (",\n      ".join(columns) or "1 AS unused")
        + f"\n    FROM {f'step{at}' if at else 'data'})"
        for at, columns in enumerate(steps)
    )
    last = f"SELECT * FROM step{len(steps)}"
    return f"SELECT\n  {selected}\nFROM (\n  WITH\n{tables}\n  {last}\n) AS scored\n"


def _steps(parts: dict[str, Part], wanted: set[str]) -> list[list[str]]:
    """Return the columns of each step: the parts that it computes, and those still to be read."""
    step_of: dict[str, int] = {}
    earliest = 0
    for count, (name, part) in enumerate(parts.items(), 1):
        after = [step_of[read] + 1 for read in part.reads]
        step_of[name] = max(earliest, *after) if after else 0
        if count % _BATCH == 0:
            earliest = max(step_of.values())
    steps: list[list[str]] = [[] for _ in range(max(step_of.values(), default=0) + 1)]
    read_until = dict.fromkeys(wanted, len(steps))
    for name, part in parts.items():
        for read in part.reads:
            read_until[read] = max(read_until.get(read, 0), step_of[name])
    for name, part in parts.items():
        steps[step_of[name]].append(f"{part.phrase.text} AS {name}")
        for at in range(step_of[name] + 1, read_until[name]):
            steps[at].append(name)
    return steps


class _SQL(Language):
    title, longest = "SQL", 50_000

    def template(self, node: Node) -> str | None:
        if node.meaning is Form.CHOICE:
            return f"CASE WHEN {{0}} {node.value} {{1}} THEN {{2}} ELSE {{3}} END"
        if node.meaning is Form.LOOKUP:
            cases = (f"WHEN {{{at}}} THEN {{{at + 1}}}" for at in range(2, len(node.operands), 2))
            return f"CASE {{0}} {' '.join(cases)} ELSE {{1}} END"
        if node.meaning in (ops.MIN, ops.MAX):  # SQLite lacks LEAST, and elsewhere it skips NULL
            beats = "<" if node.meaning is ops.MIN else ">"
            if node.operands[1].number is not None:
                return f"CASE WHEN {{1}} {beats} {{0}} THEN {{1}} ELSE {{0}} END"
            return f"CASE WHEN {{1}} {beats} {{0}} THEN {{1}} WHEN {{1}} IS NOT NULL THEN {{0}} END"
        return _TEMPLATES.get(node.meaning)

    def literal(self, value: Any) -> str:
        if isinstance(value, int):
            return str(value).upper()
        if not isinstance(value, float):
            return _quoted(str(value), _STRING)
        if not math.isfinite(value):
            return "NULL" if math.isnan(value) else "-" * (value < 0) + _INFINITY
        # An exponent makes a number a float, where 2 would be an integer and 2.0 a decimal.
        return repr(value) if "e" in repr(value) else f"{repr(value).removesuffix('.0')}e0"

    def cell(self, column: str) -> Part:
        # Without the table's name, SQLite would take an absent column's name for a string.
        return self.named(Part(Phrase(f"data.{_quoted(column, _NAME)}")))

    def next_name(self) -> str:
        return f"v{len(self.parts) + 1}"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it, and refit.")
    return mark + text.replace(mark, 2 * mark) + mark
