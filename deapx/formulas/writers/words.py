"""The rules around a formula, in words: from gaps to numbers, and on to probabilities."""

from deapx.data import NumberColumn
from deapx.formulas.formula import Formula
from deapx.metrics.calibration import BETWEEN_KNOTS
from deapx.tasks import ClassLink


def probability_text(link: ClassLink) -> str:
    """Return the rule in words, with every number that it needs."""
    labels, calibrations = link.classes.tolist(), link.calibrations
    if len(labels) == 2:
        above = "v is above the cut-off" if calibrations else "z is above 0"
        if link.threshold is not None:
            above = f"that probability is above {link.threshold}"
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
    for label, calibration in zip(link.labels, calibrations, strict=True):
        lines.append(
            f"  {label}: cut-off {calibration.threshold}; NaN counts as {calibration.median}"
        )
        knots = zip(calibration.knots, calibration.knot_log_odds, strict=True)
        lines += [f"    v = {knot!s:<24} z = {odds:.7g}" for knot, odds in knots]
    return "\n".join([*lines, BETWEEN_KNOTS])


def gaps_text(formula: Formula) -> str:
    """Return what stands in for a gap in each column of numbers that the formula reads."""
    used = formula.feature_counts()
    fills = [
        f"{column.name} {column.fill:.15g}"
        for column in formula.encoder.columns
        if isinstance(column, NumberColumn) and column.name in used
    ]
    return f"A missing number counts as its training median: {', '.join(fills)}." if fills else ""
