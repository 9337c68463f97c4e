"""A model's encoder and trees as Python source that needs NumPy alone."""

import inspect
from collections.abc import Sequence

from deap import gp

from deapx.data import TableEncoder
from deapx.data.categories import MISSING_CATEGORY, category_value, match_categories
from deapx.data.columns import NumberColumn
from deapx.trees.source import SourceWriter

_IS_MISSING = """
def is_missing(cell):
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "NaN", "NaT", "<NA>")
"""
_NUMBERS = '''
def numbers(X, name, fill, center=0.0, spread=1.0):
    """A column of numbers, with its missing values filled in, and scaled."""
    cells = np.asarray(X[name])
    if cells.dtype.kind not in "biuf":
        cells = [np.nan if is_missing(cell) else cell for cell in np.asarray(X[name], dtype=object)]
    values = np.asarray(cells, dtype=float)
    if np.isinf(values).any():
        raise ValueError(f"Column {name!r} has an infinite value. Make it a number or NaN.")
    with np.errstate(over="ignore"):
        return np.nan_to_num((np.where(np.isnan(values), fill, values) - center) / spread)
'''
_INDICATOR = f'''
from unicodedata import normalize


def category_of(cell):
    if isinstance(cell, (float, np.floating)) and float(cell).is_integer():
        cell = int(cell)
    return "{MISSING_CATEGORY}" if is_missing(cell) else normalize("NFC", str(cell).strip())


{inspect.getsource(category_value)}

{inspect.getsource(match_categories)}

def indicator(X, name, category, *lookalikes):
    """1 where a column holds this category, and otherwise 0."""
    texts = [category_of(cell) for cell in np.asarray(X[name], dtype=object)]
    return np.equal(match_categories(texts, (category, *lookalikes)), 0).astype(float)
'''
_RESERVED = ("numbers", "indicator", "names", "dict", "zip", "isinstance", "object", "hasattr")


def model_source(
    trees: Sequence[gp.PrimitiveTree],
    pset: gp.PrimitiveSetTyped,
    encoder: TableEncoder,
    *,
    named: bool,
) -> str:
    """Return a module whose ``formula(X)`` encodes a table and applies the trees to it.

    Unless the training table's columns were ``named``, a DataFrame is read by position.
    """
    writer = SourceWriter(pset, _RESERVED)
    for tree in trees:
        writer.add(tree)
    readers = []
    for column in encoder.columns:
        if isinstance(column, NumberColumn):
            scaling = f", center={column.center}, spread={column.spread}" * column.is_scaled
            readers.append((_NUMBERS, f"numbers(X, {column.name!r}, fill={column.fill}{scaling})"))
        else:
            for category in column.categories:
                value = category_value(category)
                alike = [c for c in column.known if c != category and category_value(c) == value]
                texts = ", ".join(repr(str(text)) for text in (column.name, category, *alike))
                readers.append((_INDICATOR, f"indicator(X, {texts})"))
    used = [(variable, *readers[position]) for position, _, variable in writer.columns()]
    return writer.module(
        '"""Return the formula\'s values for a DataFrame, a dict of columns or a 2-D array."""',
        'if not hasattr(X, "keys"):' if named else "if not isinstance(X, dict):",
        f"    names = {[column.name for column in encoder.columns]!r}",
        "    X = dict(zip(names, np.asarray(X, dtype=object).T, strict=True))",
        "rows = len(X[[*X][0]])",
        *(f"{variable} = {call}" for variable, _, call in used),
        helpers=[_IS_MISSING, *sorted({helper for _, helper, _ in used})],
    )
