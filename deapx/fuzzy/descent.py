"""Compiled inference and row-by-row descent, for any `RuleBase`.

``runs`` has a row for each run of rules: its first rule, its length, and the first term on each
axis (-1 for none). Rule ``first + k`` uses terms ``term + k``.
"""

import numpy as np

from deapx.arrays import Floats, Ints
from deapx.jit import inline, kernel, summing_kernel

_B, _C, _ALPHA, _BETA = range(4)


@summing_kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for i in range(values.size):
        total += values[i]
    return total


@summing_kernel
def _dot(matrix: Floats, row: int, values: Floats) -> float:
    total = 0.0
    for i in range(values.size):
        total += matrix[row, i] * values[i]
    return total


@inline
def _fire(
    X: Floats,
    row: int,
    features: Ints,
    shapes: Floats,
    runs: Ints,
    inputs: Floats,
    grades: Floats,
    strengths: Floats,
) -> float:
    """Fill in each term's input and grade and each rule's strength; return the strengths' sum."""
    for t in range(features.size):
        inputs[t] = X[row, np.uint64(features[t])]
    for t in range(features.size):
        left, right = shapes[_B, t] - inputs[t], inputs[t] - shapes[_C, t]
        alpha, beta = shapes[_ALPHA, t], shapes[_BETA, t]
        gap = max(left, right)
        grade = 1.0 - gap / (alpha if left > 0 else beta)
        grades[t] = max(grade, 0.0) if gap > 0 else 1.0
    for run in range(runs.shape[0]):
        first, length = np.uint64(runs[run, 0]), np.uint64(runs[run, 1])
        term = np.uint64(runs[run, 2])
        for k in range(length):
            strengths[first + k] = grades[term + k]
        for axis in range(3, runs.shape[1]):
            if runs[run, axis] >= 0:
                term = np.uint64(runs[run, axis])
                for k in range(length):
                    strengths[first + k] *= grades[term + k]
    return _sum(strengths)


@kernel
def infer(
    X: Floats, features: Ints, shapes: Floats, runs: Ints, consequents: Floats, kept: Floats
) -> Floats:
    """Return each row's outputs, NaN where no rule fires; and fill ``kept`` with strengths."""
    n_outputs, n_rules = consequents.shape
    inputs, grades, strengths = np.empty(features.size), np.empty(features.size), np.empty(n_rules)
    outputs = np.empty((X.shape[0], n_outputs))
    for row in range(X.shape[0]):
        total = _fire(X, row, features, shapes, runs, inputs, grades, strengths)
        for k in range(n_outputs):
            outputs[row, k] = _dot(consequents, k, strengths) / total
        if row < kept.shape[0]:
            for rule in range(n_rules):
                kept[row, rule] = strengths[rule]
    return outputs


@kernel
def descend(
    X: Floats,
    features: Ints,
    shapes: Floats,
    runs: Ints,
    consequents: Floats,
    bounds: Floats,
    classes: Ints,
    order: Ints,
    logistic: bool,
    on_terms: bool,
    rate: float,
    least_width: float,
    largest_move: float,
) -> None:
    """Visit the rows in ``order``, after each moving the terms or else the consequents."""
    n_outputs, n_rules = consequents.shape
    n_terms = features.size
    inputs, grades, term_steps = np.empty(n_terms), np.empty(n_terms), np.empty(n_terms)
    strengths, rule_steps = np.empty(n_rules), np.empty(n_rules)
    outputs, errors = np.empty(n_outputs), np.empty(n_outputs)
    for row in order:
        total = _fire(X, row, features, shapes, runs, inputs, grades, strengths)
        if not total > 0:
            continue
        # With one output, the first class is a rival whose log-odds are 0.
        top = 0.0 if n_outputs == 1 else -np.inf
        for k in range(n_outputs):
            outputs[k] = errors[k] = _dot(consequents, k, strengths) / total
            top = max(top, outputs[k])
        if logistic:
            odds = np.exp(-top) if n_outputs == 1 else 0.0
            for k in range(n_outputs):
                errors[k] = np.exp(outputs[k] - top)
                odds += errors[k]
            for k in range(n_outputs):
                errors[k] /= odds
        for k in range(n_outputs):
            errors[k] = (1.0 if classes[row] == k + (n_outputs == 1) else 0.0) - errors[k]

        if not on_terms:
            for k in range(n_outputs):
                step = rate * errors[k] / total
                for rule in range(n_rules):
                    consequents[k, rule] += step * strengths[rule]
            continue

        # The gradient by the logarithm of each rule's strength, times -rate.
        for rule in range(n_rules):
            rule_steps[rule] = 0.0
        for k in range(n_outputs):
            step, output = rate * errors[k] / total, outputs[k]
            for rule in range(n_rules):
                rule_steps[rule] += step * (consequents[k, rule] - output) * strengths[rule]
        for t in range(n_terms):
            term_steps[t] = 0.0
        for run in range(runs.shape[0]):
            first, length = np.uint64(runs[run, 0]), np.uint64(runs[run, 1])
            for axis in range(2, runs.shape[1]):
                if runs[run, axis] >= 0:
                    term = np.uint64(runs[run, axis])
                    for j in range(length):
                        term_steps[term + j] += rule_steps[first + j]
        _move_terms(shapes, bounds, inputs, grades, term_steps, least_width, largest_move)


@inline
def _move_terms(
    shapes: Floats,
    bounds: Floats,
    inputs: Floats,
    grades: Floats,
    term_steps: Floats,
    least_width: float,
    largest_move: float,
) -> None:
    """Move the side that each input lies on. ``term_steps`` is -rate x dLoss / dlog(grade)."""
    for t in range(inputs.size):
        b, c, alpha, beta = shapes[_B, t], shapes[_C, t], shapes[_ALPHA, t], shapes[_BETA, t]
        low, high, grade = bounds[0, t], bounds[1, t], grades[t]
        moves = (grade > 0) & (term_steps[t] != 0)
        left, right = moves & (inputs[t] < b), moves & (inputs[t] > c)
        outwards = term_steps[t] / (grade * (alpha if left else beta))
        wider = min(max(outwards * (1.0 - grade), -largest_move), largest_move)
        outwards = min(max(outwards, -largest_move), largest_move)
        new_b = min(max(b - outwards, low + least_width), c)
        new_c = max(min(c + outwards, high - least_width), b)
        shapes[_B, t] = new_b if left else b
        shapes[_C, t] = new_c if right else c
        shapes[_ALPHA, t] = min(max(alpha + wider, least_width), new_b - low) if left else alpha
        shapes[_BETA, t] = min(max(beta + wider, least_width), high - new_c) if right else beta
