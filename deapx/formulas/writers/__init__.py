"""A `Formula` in other languages. A writer is a function of the formula, listed here."""

from collections.abc import Callable, Sequence
from typing import Any

from deapx.checks import check_choice
from deapx.formulas.formula import Formula
from deapx.formulas.writers import latex, numpy_model, spreadsheet, sql, symbolic

#: Writers for people, which take ``digits``; and writers for programs, which are exact.
_ROUNDED: dict[str, Callable[[Formula, int | None], Any]] = {
    "text": Formula.text,
    "latex": latex.write,
}
_EXACT: dict[str, Callable[[Formula], Any]] = {
    "sympy": symbolic.write,
    "numpy": numpy_model.write,
    "sql": sql.write,
    "spreadsheet": spreadsheet.write,
}
LANGUAGES = (*_ROUNDED, *_EXACT)


def write(
    formula: Formula,
    form: str = "text",
    *,
    digits: int | None = None,
    id_columns: Sequence[str] = (),
) -> Any:
    """Return a formula in one of `LANGUAGES`, as an estimator's ``formula`` method does."""
    check_choice("form", form, LANGUAGES)
    if id_columns and form != "sql":
        raise ValueError(f"id_columns is for SQL. Leave it out for form={form!r}.")
    if form in _ROUNDED:
        return _ROUNDED[form](formula, digits)
    if digits is not None:
        raise ValueError(f"digits is for text and LaTeX. Leave it out for form={form!r}.")
    return sql.write(formula, id_columns) if id_columns else _EXACT[form](formula)
