"""A whole model, from a table's cells to predictions, as Python source that needs NumPy alone."""

import ast
import inspect
import math
from collections.abc import Iterator
from typing import Any

from deapx.data import CategoryColumn, NumberColumn
from deapx.data.categories import MISSING_CATEGORY, category_value, match_categories
from deapx.formulas.formula import Formula
from deapx.formulas.writers.numpy_source import SourceWriter
from deapx.metrics.calibration import STANDALONE_FUNCTIONS
from deapx.tasks import ClassLink, FeatureLink, IdentityLink, Link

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
_CALIBRATED = """
    pairs = zip(values.T, CALIBRATIONS)
    odds = np.column_stack([calibrated_log_odds(column, **fields) for column, fields in pairs])
    shares = 1 / (1 + np.exp(-odds))
    if len(CLASSES) == 2:
        return np.hstack((1 - shares, shares))
"""
_PLAIN = """
    odds = np.nan_to_num(values)
    if len(CLASSES) == 2:
        odds = np.hstack((-odds, odds))
    logs = -np.logaddexp(0, -odds)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
"""
_PREDICTIONS = '''
def predict_proba(X):
    """Return the probability of each of CLASSES, as a (rows, classes) array."""
    values = {values}
    values = values[:, None] if values.ndim == 1 else values
    {shares}
    return shares / shares.sum(axis=1, keepdims=True)
'''
_LIKELIEST = '''
def predict(X):
    """Return the most probable label for each row."""
    return np.array(CLASSES)[predict_proba(X).argmax(axis=1)]
'''
_ABOVE_THRESHOLD = '''
def predict(X):
    """Return the second of CLASSES where its probability is above THRESHOLD, or else the first."""
    return np.array(CLASSES)[(predict_proba(X)[:, 1] > THRESHOLD).astype(int)]
'''
_QUANTITY = '''
def predict(X):
    """Return a number for each row: the training mean where the formula is undefined."""
    return np.nan_to_num({values}, nan={fallback!r})
'''
_FEATURES = '''
def transform(X):
    """Return the features, as a (rows, features) array."""
    values = np.nan_to_num({values})
    return values[:, None] if values.ndim == 1 else values
'''
_RESERVED = (
    "numbers",
    "gaps",
    "by_category",
    "names",
    "limit",
    "dict",
    "zip",
    "isinstance",
    "object",
    "hasattr",
)


def write(formula: Formula) -> str:
    """Return a module with ``formula``, and the model's ``predict`` methods or ``transform``."""
    encoder, writer = formula.encoder, SourceWriter(formula.pset, _RESERVED)
    for tree in formula.trees:
        writer.add(tree)
    readers = [reader for column in encoder.columns for reader in _readers(column)]
    used = [(variable, *readers[position]) for position, _, variable in writer.columns()]
    clip = ".clip(-limit, limit)" * (formula.feature_limit < math.inf)
    source = writer.module(
        '"""Return the formula\'s values for a DataFrame, a dict of columns or a 2-D array."""',
        'if not hasattr(X, "keys"):' if formula.by_name else "if not isinstance(X, dict):",
        f"    names = {[column.name for column in encoder.columns]!r}",
        "    X = dict(zip(names, np.asarray(X, dtype=object).T, strict=True))",
        "rows = len(X[[*X][0]])",
        *(f"{variable} = {call}{clip * (helper is _NUMBERS)}" for variable, helper, call in used),
        parameters="X, limit=np.inf" if clip else "X",
        helpers=[_IS_MISSING, *sorted({helper for _, helper, _ in used})],
    )
    values = f"formula(X, limit={formula.feature_limit!r})" if clip else "formula(X)"
    return source + "".join(f"\n\n{b.strip()}\n" for b in _link_blocks(formula.link, values))


def _link_blocks(link: Link, values: str) -> list[str]:
    """``values`` is the call that gives the link's input."""
    if isinstance(link, FeatureLink):
        return [_FEATURES.format(values=values)]
    if isinstance(link, IdentityLink):
        return [_QUANTITY.format(values=values, fallback=float(link.fallback))]
    assert isinstance(link, ClassLink)
    blocks = [f"CLASSES = {link.classes.tolist()!r}"]
    if link.calibrations:
        rows = "".join(f"    {vars(calibration)!r},\n" for calibration in link.calibrations)
        blocks += [f"CALIBRATIONS = [\n{rows}]", *map(_bare_source, STANDALONE_FUNCTIONS)]
    shares = (_CALIBRATED if link.calibrations else _PLAIN).strip()
    blocks.append(_PREDICTIONS.format(values=values, shares=shares))
    if link.threshold is None:
        return [*blocks, _LIKELIEST]
    return [*blocks, f"THRESHOLD = {link.threshold!r}", _ABOVE_THRESHOLD]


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


def _bare_source(function: Any) -> str:
    """A function's source without its annotations, whose names the export lacks."""
    definition: Any = ast.parse(inspect.getsource(function)).body[0]
    definition.returns = None
    for parameter in definition.args.args:
        parameter.annotation = None
    return ast.unparse(definition)
