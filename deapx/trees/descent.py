"""Compiled gradients of trees by their constants, and Levenberg-Marquardt steps along them.

Each tree is spelt out as steps: a forward pass, the loss, and a reverse pass. Like `machine`, this
knows no operation, and calls each one's kernel by its address on a block of rows.

A tree may be *split* into the terms of its top-level sum. The model is then an intercept plus a
weight for each term, and those are solved for exactly at every trial of the constants (variable
projection), which converges much sooner than treating them as constants too.
"""

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Floats, Ints, Mask
from deapx.jit import call_block, inline, kernel, summing_kernel

# The first four are `machine`'s actions, restated since numba's cache watches this file alone.
_LITERAL, _NUMBER, _COLUMN, _TARGET = range(4)
SEED, ADJOINT, _SUM = -2, -3, -4
_NONE = -1
# The columns of ``steps``: an action, its three operands, and whether a tuned constant moves it.
_VARIES = 4
_BLOCK, _LANES = 256, 16
#: Up to this many rows are one block, so that what no constant moves is computed only once.
_ONE_BLOCK = 1024
#: A column is left out of a solve if others explain all but this share of it.
_LEAST_PIVOT = 1e-11
#: A loss that is found by subtraction is found again, if less than this share is left.
_LEAST_SHARE = 1e-5
_ROUNDING = 1e-15
_FIRST_DAMPING, _DAMPING_UP, _DAMPING_DOWN = 1e-2, 30.0, 0.05

Words = NDArray[np.int32]
Places = NDArray[np.uint64]


@inline
def _spell(
    program: Ints, row: int, end: int, values: Ints, at: int, steps: Ints, n_steps: int, zero: int
) -> tuple[int, int]:
    """Append the instructions from ``row`` up to ``end`` or a mark. Return that row and the count.

    ``values[zero:]`` has the step of each value of the routine, and is filled on from ``at``.
    """
    while row < end and program[row, 0] >= 0:
        action = steps[n_steps, 0] = program[row, 0]
        steps[n_steps, 1], steps[n_steps, _VARIES] = program[row, 1], 0
        if action > _TARGET:
            for column in range(1, 4):
                operand = program[row, column]
                step = steps[n_steps, column] = values[zero + operand] if operand >= 0 else _NONE
                if step >= 0:
                    steps[n_steps, _VARIES] |= steps[step, _VARIES]
        values[at] = n_steps
        row, at, n_steps = row + 1, at + 1, n_steps + 1
    return row, n_steps


@kernel
def _plan(
    words: Words, program: Ints, losses: Ints, tunable: Mask, joins: Mask, split: bool, mul: int
) -> tuple[Ints, int, Ints, Ints, Ints, Ints]:
    """Spell out one tree.

    Returns
    -------
    steps, n_forward
        The steps, and how many precede the reverse pass. One that nothing reads has no action.
    results
        The steps of ``losses``.
    terms
        For each: its node, its step, and the step of its column in the Jacobian.
    constants
        For each: its node, its step, the step of its column in the Jacobian, and its term.
    slots
        Where each step's values lie.
    """
    n_nodes, most = len(words), 2
    for node in range(n_nodes):
        most += program[words[node, 0], 1] + words[node, 1] + 1
    for loss in losses:
        most += program[loss, 1] + 1
    steps, values = np.empty((most, 5), np.int64), np.empty(most, np.int64)
    # For each node: its step, its first value, the row of its SEED, its end, its adjoint, its term.
    nodes = np.full((n_nodes, 6), _NONE, np.int64)
    literals = words.reshape(-1).view(np.int64)

    n_steps = used = n_constants = 0
    for node in range(n_nodes - 1, -1, -1):
        symbol, arity, end = words[node, 0], words[node, 1], node + 1
        for operand in range(arity):
            values[used + operand], end = nodes[end, 0], nodes[end, 3]
        first, count = program[symbol, 0], program[symbol, 1]
        row, n_steps = _spell(
            program, first, first + count, values, used + arity, steps, n_steps, used
        )
        step = values[used + program[symbol, 2]]
        if program[first, 0] == _LITERAL:
            steps[step, 1], steps[step, _VARIES] = literals[2 * node + 1], tunable[symbol]
            n_constants += tunable[symbol]
        elif program[first, 0] == _COLUMN:
            for earlier in range(step):
                if steps[earlier, 0] == _COLUMN and steps[earlier, 1] == steps[step, 1]:
                    step, n_steps = earlier, n_steps - 1
                    break
        nodes[node, 0], nodes[node, 1], nodes[node, 2], nodes[node, 3] = step, used, row, end
        used += arity + count

    terms, n_terms, node = np.empty((n_nodes, 3), np.int64), 0, 0
    while node < n_nodes:
        if split and joins[words[node, 0]]:
            node += 1
        else:
            terms[n_terms, 0], terms[n_terms, 1] = node, nodes[node, 0]
            nodes[node : nodes[node, 3], 5] = n_terms
            n_terms, node = n_terms + 1, nodes[node, 3]
    prediction = nodes[0, 0]
    if split:
        prediction, n_steps = n_steps, n_steps + 1
        steps[prediction, 0], steps[prediction, _VARIES] = _SUM, 1
    results = np.empty(len(losses), np.int64)
    for at, loss in enumerate(losses):
        first, values[used] = program[loss, 0], prediction
        end = first + program[loss, 1]
        n_steps = _spell(program, first, end, values, used + 1, steps, n_steps, used)[1]
        results[at] = values[used + program[loss, 2]]
    for term in range(n_terms):
        nodes[terms[term, 0], 4], terms[term, 2] = results[0], terms[term, 1]
        if split and mul:
            steps[n_steps, 0], steps[n_steps, 1], steps[n_steps, 3] = mul, results[0], _NONE
            steps[n_steps, 2], steps[n_steps, _VARIES] = terms[term, 1], 1
            terms[term, 2], n_steps = n_steps, n_steps + 1
    n_forward = n_steps

    constants, n_constants = np.empty((n_constants, 4), np.int64), 0
    for node in range(n_nodes):
        symbol, arity = words[node, 0], words[node, 1]
        step, zero, row, adjoint = nodes[node, 0], nodes[node, 1], nodes[node, 2], nodes[node, 4]
        if adjoint == _NONE or not steps[step, _VARIES]:
            continue
        first, end = program[symbol, 0], program[symbol, 0] + program[symbol, 1]
        if program[first, 0] == _LITERAL:
            constants[n_constants, 0], constants[n_constants, 1] = node, step
            constants[n_constants, 2], constants[n_constants, 3] = adjoint, nodes[node, 5]
            n_constants += 1
            continue
        at = zero + arity + row - first
        values[at] = adjoint
        row, n_steps = _spell(program, row + 1, end, values, at + 1, steps, n_steps, zero)
        for mark in range(row, end):
            child = node + 1
            for _ in range(program[mark, 1]):
                child = nodes[child, 3]
            nodes[child, 4] = values[zero + program[mark, 2]]

    # Going backwards, a value takes a slot at its last use. One that varies gives it up where it
    # is made; the others are computed only once, and the reverse pass reads the forward one's.
    slots, free = np.full(n_steps, _NONE, np.int64), np.empty(n_steps, np.int64)
    n_slots = n_free = 0
    for kept in (results, terms[:n_terms, 1].copy(), terms[:n_terms, 2].copy()):
        for step in kept:
            if slots[step] == _NONE:
                slots[step], n_slots = n_slots, n_slots + 1
    for step in constants[:n_constants, 2]:
        if slots[step] == _NONE:
            slots[step], n_slots = n_slots, n_slots + 1
    for step in range(n_steps - 1, -1, -1):
        if slots[step] == _NONE:
            steps[step, 0] = _NONE
        elif steps[step, 0] > _TARGET:
            for column in range(1, 4):
                operand = steps[step, column]
                if operand >= 0 and slots[operand] == _NONE:
                    if n_free and steps[operand, _VARIES] and steps[operand, 0] > _TARGET:
                        n_free -= 1
                        slots[operand] = free[n_free]
                    else:
                        slots[operand], n_slots = n_slots, n_slots + 1
            if steps[step, _VARIES]:
                free[n_free], n_free = slots[step], n_free + 1
    return steps[:n_steps], n_forward, results, terms[:n_terms], constants[:n_constants], slots


@kernel
def _run(
    steps: Ints,
    first: int,
    last: int,
    slots: Ints,
    scratch: Floats,
    table: tuple[Floats, tuple[int, int, int], Floats, int],
    start: int,
    afresh: bool,
    terms: Ints,
    weights: Floats,
) -> None:
    """Run steps on the block of rows from ``start``: all if ``afresh``, else those that vary."""
    data, (n_rows, row_stride, column_stride), targets, block = table
    n = min(block, n_rows - start)
    padded, real = -(-n // _LANES) * _LANES, range(np.uint64(n))
    base, size, numbers = np.int64(scratch.ctypes.data), 8 * block, steps.view(np.float64)
    for step in range(first, last):
        action, to = steps[step, 0], np.uint64(slots[step] * block)
        if action == _NONE or not (afresh or steps[step, _VARIES]):
            continue
        if action > _TARGET:
            a, b, c = slots[steps[step, 1]], slots[steps[step, 2]], slots[steps[step, 3]]
            out = base + 8 * np.int64(to)
            call_block(action, out, base + a * size, base + b * size, base + c * size, padded)
        elif action == _SUM:
            for i in range(np.uint64(padded)):
                scratch[to + i] = weights[0]
            for term in range(len(terms)):
                at, weight = np.uint64(slots[terms[term, 1]] * block), weights[term + 1]
                for i in range(np.uint64(padded if weight else 0)):
                    scratch[to + i] += weight * scratch[at + i]
        elif action <= _NUMBER:
            number = numbers[step, 1]
            for i in range(np.uint64(0 if start else block)):
                scratch[to + i] = number
        else:
            at = np.uint64(start * row_stride + steps[step, 1] * column_stride)
            if action == _TARGET:
                at = np.uint64(start + steps[step, 1] * n_rows)
                for i in real:
                    scratch[to + i] = targets[at + i]
            elif row_stride == 1:
                for i in real:
                    scratch[to + i] = data[at + i]
            else:
                for i in real:
                    scratch[to + i] = data[at + i * np.uint64(row_stride)]
            for i in range(np.uint64(n), np.uint64(padded)):
                scratch[to + i] = 1.0


@summing_kernel
def _add_products(
    gram: Floats, first: int, last: int, places: Places, scratch: Floats, n: int, mend: bool
) -> None:
    """Add to rows of the lower triangle of ``gram`` the dot products of the columns at places.

    With ``mend``, a derivative that is not finite, as at the cusp of a root, counts as 0.
    """
    for row in range(first, last):
        at, column, may_mend = places[row], row, mend
        while column >= 0:
            b, c, d = max(column - 1, 0), max(column - 2, 0), max(column - 3, 0)
            at_a, at_b, at_c, at_d = places[column], places[b], places[c], places[d]
            with_a = with_b = with_c = with_d = 0.0
            for i in range(np.uint64(n)):
                value = scratch[at + i]
                with_a += value * scratch[at_a + i]
                with_b += value * scratch[at_b + i]
                with_c += value * scratch[at_c + i]
                with_d += value * scratch[at_d + i]
            if may_mend and not with_a < np.inf:
                for i in range(at, at + np.uint64(n)):
                    scratch[i] = scratch[i] if np.isfinite(scratch[i]) else 0.0
            else:
                gram[row, column] += with_a
                gram[row, b] += with_b if column > 0 else 0.0
                gram[row, c] += with_c if column > 1 else 0.0
                gram[row, d] += with_d if column > 2 else 0.0
                column -= 4
            may_mend = False


@summing_kernel
def _square(scratch: Floats, at: np.uint64, n: int) -> float:
    total = 0.0
    for i in range(np.uint64(n)):
        total += scratch[at + i] * scratch[at + i]
    return total


@inline
def _copy(source: Floats, target: Floats, size: int) -> None:
    """Copy a lower triangle. Assigning slices would take numba seconds longer to compile."""
    for row in range(size):
        for column in range(row + 1):
            target[row, column] = source[row, column]


@kernel
def _eliminate(matrix: Floats, first: int, last: int, size: int, scales: Floats) -> None:
    """Eliminate columns of a symmetric matrix, in its lower triangle. Dependent ones become 0."""
    for column in range(first, last):
        pivot = matrix[column, column]
        if not _LEAST_PIVOT * scales[column] < pivot < np.inf:
            matrix[column:size, column] = 0.0
            continue
        for row in range(column + 1, size):
            factor = matrix[row, column] / pivot
            for other in range(column + 1, row + 1):
                matrix[row, other] -= factor * matrix[other, column]


@kernel
def _substitute(matrix: Floats, count: int, solution: Floats) -> None:
    """Solve for the first ``count`` columns, once eliminated. The next row is the right side."""
    for column in range(count - 1, -1, -1):
        total = matrix[count, column]
        for row in range(column + 1, count):
            total -= matrix[row, column] * solution[row]
        solution[column] = total / matrix[column, column] if matrix[column, column] else 0.0


@kernel
def _block_size(n_rows: int) -> int:
    n_blocks = -(-n_rows // _BLOCK) if n_rows > _ONE_BLOCK else 1
    return max(-(-n_rows // (n_blocks * _LANES)), 1) * _LANES


@kernel
def _aligned(size: int) -> Floats:
    scratch = np.empty(size + 8)
    return scratch[(-(np.int64(scratch.ctypes.data) // 8)) % 8 :]


@kernel
def tune(
    words: Words,
    ends: Ints,
    program: Ints,
    losses: Ints,
    tunable: Mask,
    joins: Mask,
    split: bool,
    mul: int,
    data: Floats,
    shape: tuple[int, int, int],
    targets: Floats,
    n_trials: int,
    tolerance: float,
    ridge: float,
) -> tuple[Floats, Floats, Floats]:
    """Tune the literals in the joined encodings of trees, a row of ``words`` for each node.

    ``losses`` are rows of ``program``, each a function of the prediction and the ``targets``. They
    give the root of the Hessian, the residual (minus the gradient over that root), and the root
    of the deviance, if that is not the residual. ``mul`` is the address of a product, or 0 if the
    first of those is 1. ``tunable`` and ``joins`` tell which symbols are constants to tune, and
    which join the terms of a sum. A tree stops when a step promises less than ``tolerance`` of its
    deviance. ``ridge`` penalises each weight by that share of its term's variation.

    Returns each tree's deviance and intercept, and the weight of each node that heads a term.
    """
    deviances, intercepts = np.empty(len(ends)), np.zeros(len(ends))
    node_weights = np.full(len(words), np.nan)
    n_rows, block = shape[0], _block_size(shape[0])
    zero = 0 * block  # for a literal argument, numba would compile a helper once more
    table, scratch = (data, shape, targets, block), _aligned(zero)
    for tree in range(len(ends)):
        begin = ends[tree - 1] if tree else 0
        own = words[begin : ends[tree]]
        steps, n_forward, results, terms, constants, slots = _plan(
            own, program, losses, tunable, joins, split, mul
        )
        if len(scratch) < (slots.max() + 1) * block:
            scratch = _aligned(2 * (slots.max() + 1) * block)
        # The Jacobian's columns: the weights', the residual, and the constants'.
        n_weights, n_constants = len(terms) + 1 if split else 0, len(constants)
        size = n_weights + 1 + n_constants
        places = np.empty(size, np.uint64)
        places[0], places[n_weights] = slots[results[0]] * block, slots[results[1]] * block
        for term in range(n_weights - 1):
            places[term + 1] = slots[terms[term, 2]] * block
        matrices, vectors = np.empty((3, size, size)), np.zeros((5, size))
        gram, normal, work = matrices[0], matrices[1], matrices[2]
        weights, trial, change = vectors[0], vectors[1], vectors[2]
        scales, best_scales = vectors[3], vectors[4]
        numbers, literals = steps.view(np.float64), own.reshape(-1).view(np.float64)
        for constant in range(n_constants):
            places[n_weights + 1 + constant] = slots[constants[constant, 2]] * block

        best, damping, left = np.inf, _FIRST_DAMPING, n_trials if n_constants else 0
        fresh_forward = fresh_reverse = may_refine = True
        while True:
            gram[:] = 0.0
            deviance, refine = 0.0, False
            for start in range(0, n_rows, block):
                n, afresh = min(block, n_rows - start), fresh_forward or n_rows > block
                _run(steps, zero, n_forward, slots, scratch, table, start, afresh, terms, trial)
                fresh_forward = False
                if split:
                    _add_products(gram, zero, n_weights + 1, places, scratch, n, not split)
                else:
                    deviance += _square(scratch, np.uint64(slots[results[-1]] * block), n)
                if split and start + n == n_rows:
                    for row in range(n_weights + 1):
                        scales[row] = gram[row, row]
                    for row in range(1, n_weights):  # the penalty acts as one more row of data
                        penalty = ridge * max(gram[row, row] - gram[row, 0] ** 2 / gram[0, 0], 0)
                        gram[row, row] += penalty
                        gram[n_weights, row] -= penalty * trial[row]
                        gram[n_weights, n_weights] += penalty * trial[row] ** 2
                    _copy(gram, work, n_weights + 1)
                    _eliminate(work, zero, n_weights, n_weights + 1, scales)
                    _substitute(work, n_weights, change)
                    deviance = max(work[n_weights, n_weights], 0.0)
                    for row in range(n_weights):
                        trial[row] += change[row]
                        # Huge weights that cancel leave rounding errors, which may pass for a fit.
                        deviance += _ROUNDING * change[row] ** 2 * scales[row]
                    if not np.isfinite(scales[: n_weights + 1].sum()):
                        deviance = np.inf
                    refine = may_refine and deviance < _LEAST_SHARE * scales[n_weights]
                if refine or not deviance < best:
                    break
                if left:
                    afresh, last = fresh_reverse or n_rows > block, len(steps)
                    _run(steps, n_forward, last, slots, scratch, table, start, afresh, terms, trial)
                    fresh_reverse = False
                    _add_products(gram, n_weights + 1, size, places, scratch, n, n > 0)
            may_refine = not refine
            if refine:
                continue

            if deviance < best * (1 - 1e-12):
                damping *= _DAMPING_DOWN if best < np.inf else 1.0
                best = deviance
                for row in range(n_weights):
                    weights[row] = trial[row]
                for at in range(n_constants):
                    literals[2 * constants[at, 0] + 1] = numbers[constants[at, 1], 1]
                if left:
                    for row in range(n_constants):
                        best_scales[row] = gram[n_weights + 1 + row, n_weights + 1 + row]
                    _eliminate(gram, zero, n_weights, size, scales)
                    for row in range(n_constants):
                        normal[n_constants, row] = gram[n_weights + 1 + row, n_weights]
                        for column in range(row + 1):
                            normal[row, column] = gram[n_weights + 1 + row, n_weights + 1 + column]
            else:
                damping = max(damping * _DAMPING_UP, _FIRST_DAMPING)
            if not left or best == np.inf:
                break
            left -= 1
            _copy(normal, work, n_constants + 1)
            work[n_constants, n_constants] = 0.0
            for row in range(n_constants):
                # A constant whose effect the weights can mimic has nothing left but rounding.
                is_idle = not work[row, row] > _LEAST_PIVOT * best_scales[row]
                work[row, row] = 0.0 if is_idle else work[row, row] * (1 + damping)
            _eliminate(work, zero, n_constants, n_constants + 1, best_scales)
            if not -work[n_constants, n_constants] > tolerance * best:
                break
            _substitute(work, n_constants, change)
            for row in range(n_weights):
                trial[row] = weights[row]
            for at in range(n_constants):
                node, step, term = constants[at, 0], constants[at, 1], constants[at, 3]
                moved = literals[2 * node + 1] + change[at] / (weights[term + 1] if split else 1.0)
                numbers[step, 1] = moved if np.isfinite(moved) else literals[2 * node + 1]

        deviances[tree], intercepts[tree] = best, weights[0]
        for term in range(n_weights - 1):
            node_weights[begin + terms[term, 0]] = weights[term + 1]
    return deviances, intercepts, node_weights


@kernel
def jacobian(
    words: Words,
    program: Ints,
    one: Ints,
    tunable: Mask,
    data: Floats,
    shape: tuple[int, int, int],
) -> Floats:
    """Return the derivative of one tree by each node, as (nodes, rows); 0 unless it is tunable.

    ``one`` has the row of ``program`` for a function that is always 1.
    """
    n_rows, block, nothing = shape[0], _block_size(shape[0]), np.empty(0)
    zero, table = 0 * block, (data, shape, nothing, block)
    plan = _plan(words, program, one, tunable, tunable, zero > 0, zero)
    steps, _, _, terms, constants, slots = plan
    result, scratch = np.zeros((len(words), n_rows)), _aligned((slots.max() + 1) * block)
    for start in range(0, n_rows, block):
        _run(steps, zero, len(steps), slots, scratch, table, start, zero == 0, terms, nothing)
        for at in range(len(constants)):
            node, first = constants[at, 0], slots[constants[at, 2]] * block
            for row in range(min(block, n_rows - start)):
                result[node, start + row] = scratch[first + row]
    return result
