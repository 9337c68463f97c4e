"""Compiled interval arithmetic: the range of each subtree over a box of inputs.

An operation's range is read off its own kernel, at the ends of its operands' ranges and at 0. That
is exact for one that is monotone on each side of 0. A function of one operand is also read where a
sine or a cosine turns, and on a grid for the sake of others. `intervals` has the strict rules.
"""

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Floats, Ints
from deapx.jit import call_block, inline, kernel

# `machine`'s actions, restated since numba's cache watches this file alone.
_LITERAL, _NUMBER, _COLUMN = range(3)
_POINTS, _QUARTER_TURN = 32, np.pi / 2


@inline
def _apply(instruction: Ints, values: Floats, to: int, poles: Ints, grid: Floats) -> None:
    """Set ``values[to]`` to the range of an instruction: NaN at a pole, or where undefined."""
    arity, base, size = 0, np.int64(grid.ctypes.data), 8 * _POINTS
    values[to, 0] = values[to, 1] = np.nan
    is_unary, period = instruction[2] < 0, 1
    count = _POINTS if is_unary else 9 if instruction[3] < 0 else 27
    while arity < 3 and instruction[arity + 1] >= 0:
        low, high = values[instruction[arity + 1], 0], values[instruction[arity + 1], 1]
        if not low <= high:
            return
        for pole in range(len(poles) if low <= 0 <= high else 0):
            if poles[pole, 0] == instruction[0] and poles[pole, 1] == arity:
                return
        arity, nearest = arity + 1, min(max(0.0, low), high)
        for point in range(count):
            turn = point // period % 3
            if point < 3 or not is_unary:
                grid[arity, point] = low if turn == 0 else high if turn == 1 else nearest
            elif point < 7:
                quarters = np.ceil(low / _QUARTER_TURN) + point - 3
                grid[arity, point] = min(max(quarters * _QUARTER_TURN, low), high)
            else:
                grid[arity, point] = low + (high - low) * ((point - 6) / (count - 6))
        period *= 3
    call_block(instruction[0], base, base + size, base + 2 * size, base + 3 * size, count)
    low = high = grid[0, 0]
    for point in range(count):
        if not np.isfinite(grid[0, point]):
            return
        low, high = min(low, grid[0, point]), max(high, grid[0, point])
    values[to, 0], values[to, 1] = low, high


@kernel
def node_ranges(words: NDArray[np.int32], program: Ints, poles: Ints, box: Floats) -> Floats:
    """Return the least and the greatest value of each node in the joined encodings of trees.

    ``box`` has those of each column. ``poles`` pairs a kernel's address with an operand of it
    that may not be 0. Both values are NaN for a subtree that may meet a pole or be undefined.
    """
    ranges, stack = np.empty((len(words), 2)), np.empty(len(words), np.int64)
    literals, numbers = words.reshape(-1).view(np.float64), program.view(np.float64)
    values, grid, top = np.empty((len(program) + words[:, 1].max(), 2)), np.ones((4, _POINTS)), 0
    for node in range(len(words) - 1, -1, -1):
        symbol, arity = words[node, 0], words[node, 1]
        for operand in range(arity):
            top -= 1
            values[operand, 0], values[operand, 1] = ranges[stack[top], 0], ranges[stack[top], 1]
        first = program[symbol, 0]
        for row in range(first, first + program[symbol, 1]):
            action, to = program[row, 0], arity + row - first
            if action == _COLUMN:
                values[to, 0], values[to, 1] = box[program[row, 1], 0], box[program[row, 1], 1]
            elif action <= _NUMBER:
                number = literals[2 * node + 1] if action == _LITERAL else numbers[row, 1]
                values[to, 0] = values[to, 1] = number
            else:
                _apply(program[row], values, to, poles, grid)
        result = program[symbol, 2]
        ranges[node, 0], ranges[node, 1] = values[result, 0], values[result, 1]
        stack[top], top = node, top + 1
    return ranges
