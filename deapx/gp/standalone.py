"""A model's encoder and trees as Python source that needs NumPy alone."""

import inspect
from collections.abc import Iterator, Sequence

from deap import gp

from deapx.data import CategoryColumn, TableEncoder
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
_GAPS = '''
def gaps(X, name):
    """1 where a column's value is missing, and otherwise 0."""
    cells = np.asarray(X[name], dtype=object)
    return np.array([is_missing(cell) or np.isnan(float(cell)) for cell in cells], dtype=float)
'''
_CATEGORIES = f'''
from unicodedata import normalize


def category_of(cell):
    if isinstance(cell, (float, np.floating)) and float(cell).is_integer():
        cell = int(cell)
    return "{MISSING_CATEGORY}" if is_missing(cell) else normalize("NFC", str(cell))


{inspect.getsource(category_value)}

{inspect.getsource(match_categories)}

def by_category(X, name, values, unknown):
    """The value of each cell's category."""
    texts = [category_of(cell) for cell in np.asarray(X[name], dtype=object)]
    return np.array([*values.values(), unknown])[match_categories(texts, tuple(values))]
'''
_RESERVED = (
    "numbers",
    "gaps",
    "by_category",
    "names",
    "dict",
    "zip",
    "isinstance",
    "object",
    "hasattr",
)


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
    readers = [reader for column in encoder.columns for reader in _readers(column)]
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


def _readers(column: NumberColumn | CategoryColumn) -> Iterator[tuple[str, str]]:
    """Yield a helper and a call of it for each of the column's features."""
    if isinstance(column, CategoryColumn):
        for *values, unknown in column.lookup.T.tolist():
            table = dict(zip(map(str, column.known), values, strict=True))
            # The rest score as an unknown cell does, unless they could be taken for one of these.
            needed = {category_value(text) for text, value in table.items() if value != unknown}
            table = {text: value for text, value in table.items() if category_value(text) in needed}
            yield _CATEGORIES, f"by_category(X, {column.name!r}, {table!r}, unknown={unknown})"
    elif not column.left_out:
        scaling = f", center={column.center}, spread={column.spread}" * column.is_scaled
        yield _NUMBERS, f"numbers(X, {column.name!r}, fill={column.fill}{scaling})"
        if column.marks_gaps:
            yield _GAPS, f"gaps(X, {column.name!r})"
