"""The rule from a model's formulas to its probabilities, in words and as NumPy source.

A model has a calibration for each formula, or none if its formulas are log-odds already.
"""

import ast
import inspect
from collections.abc import Sequence
from typing import Any

from deapx.metrics import Calibration
from deapx.metrics.calibration import BETWEEN_KNOTS, STANDALONE_FUNCTIONS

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
    values = formula(X)
    values = values[:, None] if values.ndim == 1 else values
    {}
    return shares / shares.sum(axis=1, keepdims=True)


def predict(X):
    """Return the most probable label for each row."""
    return np.array(CLASSES)[predict_proba(X).argmax(axis=1)]
'''


def probability_source(labels: list[Any], calibrations: Sequence[Calibration]) -> str:
    """Return ``predict_proba`` and ``predict``, to follow the source of ``formula``."""
    blocks = [f"CLASSES = {labels!r}"]
    if calibrations:
        rows = "".join(f"    {vars(calibration)!r},\n" for calibration in calibrations)
        blocks += [f"CALIBRATIONS = [\n{rows}]", *map(_bare_source, STANDALONE_FUNCTIONS)]
    blocks.append(_PREDICTIONS.format((_CALIBRATED if calibrations else _PLAIN).strip()))
    return "".join(f"\n\n{block.strip()}\n" for block in blocks)


def probability_text(labels: list[Any], calibrations: Sequence[Calibration]) -> str:
    """Return the rule in words, with every number that it needs."""
    if len(labels) == 2:
        above = "v is above the cut-off" if calibrations else "z is above 0"
        lines = [
            f"The probability of {labels[1]} is 1 / (1 + exp(-z)). "
            f"The prediction is {labels[1]} where {above}."
        ]
    else:
        lines = [
            "Each class has s = 1 / (1 + exp(-z)), from its own formula. Its probability is its",
            "s divided by the sum of every class's s. The prediction is the most probable class.",
        ]
    if not calibrations:
        return "\n".join([*lines, "The log-odds z are the formula's value."])
    lines.append("The log-odds z come from the formula's value v, by this calibration:")
    for label, calibration in zip(labels[-len(calibrations) :], calibrations, strict=True):
        lines.append(
            f"  {label}: cut-off {calibration.threshold}; NaN counts as {calibration.median}"
        )
        knots = zip(calibration.knots, calibration.knot_log_odds, strict=True)
        lines += [f"    v = {knot!s:<24} z = {odds:.7g}" for knot, odds in knots]
    return "\n".join([*lines, BETWEEN_KNOTS])


def _bare_source(function: Any) -> str:
    """A function's source without its annotations, whose names the export lacks."""
    definition: Any = ast.parse(inspect.getsource(function)).body[0]
    definition.returns = None
    for parameter in definition.args.args:
        parameter.annotation = None
    return ast.unparse(definition)
