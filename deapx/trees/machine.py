"""The compiled evaluator: each distinct subtree of a batch, once, over blocks of rows.

It knows no operation. A *program* tells what each symbol stands for: a run of instructions, each
a kernel's address and the values that it reads.
"""

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Floats, Ints
from deapx.jit import call_block, inline, kernel

#: An instruction's first word, where that is no address. Its second word is a number's bits,
#: a column of the table or a column of the targets. A literal's number is in the encoding.
LITERAL, NUMBER, COLUMN, TARGET = range(4)
#: The first row of a symbol's instructions, where it has none that can run here.
NOT_COMPILED = -1
#: The columns of ``program``: an instruction has the first four, and a symbol the first three.
#: Operands are numbered as in an `Expression`, and -1 is none.
WIDTH = 4

_LANES = 32  # a block is a multiple of this, so that no loop has a scalar remainder
_BLOCK = 640
_LEAST_BLOCK = 128
_SCRATCH = 2**17  # doubles in all live blocks; shorter blocks would cost more in calls

Words = NDArray[np.int32]


@kernel
def _share_subtrees(words: Words) -> tuple[Words, Words, Words]:
    """Reduce the joined encodings of some trees to their distinct subtrees, operands first.

    Returns
    -------
    subtrees
        A row for each: its symbol, three words that make it distinct, and the node it came from.
    operands
        The operands of all subtrees in order.
    roots
        Each tree's subtree, last tree first.
    """
    n_nodes = words.size // 4
    subtrees = np.empty((n_nodes, 5), np.int32)
    operands = np.empty(n_nodes, np.int32)
    stack = np.zeros(n_nodes + 3, np.int32)
    bits = 6
    while 1 << bits < n_nodes + n_nodes // 8:
        bits += 1
    table = np.zeros(1 << bits, np.int32)
    mask, shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)

    top = 3  # three spare entries let every node read three operands without a branch
    n_subtrees = n_operands = 0
    for node in range(n_nodes - 1, -1, -1):
        at = np.uint64(4 * node)
        symbol, arity = words[at], words[at + np.uint64(1)]
        if not 0 <= arity <= top - 3:
            raise ValueError("A tree lacks an operand.")
        low, high = words[at + np.uint64(2)], words[at + np.uint64(3)]
        first, second = stack[np.uint64(top - 1)], stack[np.uint64(top - 2)]
        third = stack[np.uint64(top - 3)]
        a = first if arity > 0 else low
        b = second if arity > 1 else high
        c = third if arity > 2 else 0
        if arity > 3:  # two operands share a word if they fit; else the subtree is never shared
            fits = arity == 4 and n_subtrees < 2**15
            c = np.int32(third << 15 | stack[top - 4] if fits else -1 - node)
        mixed = (
            np.uint64(symbol) * np.uint64(0x9E3779B97F4A7C15)
            + np.uint64(a) * np.uint64(0xC2B2AE3D27D4EB4F)
            + np.uint64(b) * np.uint64(0xD6E8FEB86659FD93)
            + np.uint64(c) * np.uint64(0xA0761D6478BD642F)
        )
        place = mixed >> shift
        while True:
            found = table[place] - 1
            if found < 0:
                found = n_subtrees
                n_subtrees += 1
                table[place] = n_subtrees
                row = np.uint64(found)
                subtrees[row, 0], subtrees[row, 1], subtrees[row, 2] = symbol, a, b
                subtrees[row, 3], subtrees[row, 4] = c, node
                for operand in range(arity):
                    operands[np.uint64(n_operands + operand)] = stack[np.uint64(top - 1 - operand)]
                n_operands += arity
                break
            row = np.uint64(found)
            differs = (subtrees[row, 0] ^ symbol) | (subtrees[row, 1] ^ a) | (subtrees[row, 2] ^ b)
            if differs | (subtrees[row, 3] ^ c) == 0:
                break
            place = (place + np.uint64(1)) & mask
        top -= arity
        stack[np.uint64(top)] = found
        top += 1
    return subtrees[:n_subtrees], operands, stack[3:top]


@inline
def _spell_out(
    program: Ints, symbol: int, arity: int, values: Ints, fixed: Ints, steps: Ints, n_steps: int
) -> tuple[int, int]:
    """Append a symbol's instructions to ``steps``. Return its result's step and the new count.

    ``values`` starts with its operands' steps. ``fixed`` has the step, once there is one, of each
    instruction that reads no operand.
    """
    first, count = program[symbol, 0], program[symbol, 1]
    for row in range(first, first + count):
        step = fixed[row]
        if step < 0:
            step = n_steps
            n_steps += 1
            action = steps[step, 0] = program[row, 0]
            if action > TARGET:
                for column in range(1, WIDTH):
                    operand = program[row, column]
                    steps[step, column] = values[operand] if operand >= 0 else -1
            else:
                steps[step, 1] = program[row, 1]
                fixed[row] = step if action != LITERAL else -1
        values[arity + row - first] = step
    return values[program[symbol, 2]], n_steps


@kernel
def _plan(words: Words, program: Ints, n_symbols: int, losses: Ints) -> tuple[Ints, Ints]:
    """Return the steps of a batch, and the step of each result; or none if a symbol cannot run.

    The results are each tree's losses in turn, and then each tree's values.
    """
    subtrees, operands, roots = _share_subtrees(words)
    most_steps = longest = 0
    for subtree in range(len(subtrees)):
        symbol = subtrees[subtree, 0]
        if not 0 <= symbol < n_symbols or program[symbol, 0] == NOT_COMPILED:
            return program[:0], losses[:0]
        most_steps += program[symbol, 1]
        longest = max(longest, words[4 * subtrees[subtree, 4] + 1] + program[symbol, 1])
    for loss in losses:
        most_steps += program[loss, 1] * len(roots)
        longest = max(longest, 1 + program[loss, 1])

    steps = np.empty((most_steps, WIDTH), np.int64)
    values, fixed = np.empty(longest, np.int64), np.full(len(program), -1)
    step_of = np.empty(len(subtrees), np.int64)
    n_sums = len(roots) * len(losses)
    results = np.empty(n_sums + len(roots), np.int64)
    literals = words.view(np.int64)
    n_steps = n_operands = 0
    # A tree's losses follow it at once, while its values are still in the nearest cache.
    tree = 0
    for subtree in range(len(subtrees)):
        node = subtrees[subtree, 4]
        arity = words[4 * node + 1]
        for position in range(arity):
            values[position] = step_of[operands[n_operands + position]]
        n_operands += arity
        step, n_steps = _spell_out(
            program, subtrees[subtree, 0], arity, values, fixed, steps, n_steps
        )
        if steps[step, 0] == LITERAL:
            steps[step, 0], steps[step, 1] = NUMBER, literals[2 * node + 1]
        step_of[subtree] = step
        while tree < len(roots) and roots[tree] <= subtree:
            at = len(roots) - 1 - tree
            results[n_sums + at] = values[0] = step_of[roots[tree]]
            for loss in range(len(losses)):
                results[at * len(losses) + loss], n_steps = _spell_out(
                    program, losses[loss], 1, values, fixed, steps, n_steps
                )
            tree += 1
    return steps[:n_steps], results


@kernel
def _assign_slots(steps: Ints) -> tuple[Words, int]:
    """Return the slots of each step's result and operands, and how many slots there are.

    A result never shares a slot with an operand, or its loop would not vectorise.
    """
    n_steps = len(steps)
    slots = np.zeros((n_steps, WIDTH), np.int32)
    slot_of, free = np.full(n_steps, -1, np.int32), np.empty(n_steps + 1, np.int32)
    n_free = n_slots = 0
    # Going backwards, a value takes its slot at its last use and gives it up where it is made.
    for step in range(n_steps - 1, -1, -1):
        for column in range(WIDTH if steps[step, 0] > TARGET else 1):
            value = steps[step, column] if column else step
            if value < 0:
                break
            if slot_of[value] < 0:
                if n_free:
                    n_free -= 1
                    slot_of[value] = free[n_free]
                else:
                    slot_of[value] = n_slots
                    n_slots += 1
            slots[step, column] = slot_of[value]
        free[n_free] = slot_of[step]
        n_free += 1
    return slots, n_slots


@inline
def _add_up(block: Floats, at: np.uint64, n: int, sums: Floats, to: np.uint64) -> None:
    """Add values to `_LANES` running sums, and what rounding loses to as many corrections."""
    for start in range(0, n, _LANES):
        first = at + np.uint64(start)
        for lane in range(np.uint64(min(_LANES, n - start))):
            total, value = sums[to + lane], block[first + lane]
            sums[to + lane], lost = _two_sum(total, value)
            sums[to + lane + np.uint64(_LANES)] += lost


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's sum and its exact rounding error."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@kernel
def run(
    encoding: bytes,
    program: Ints,
    n_symbols: int,
    data: Floats,
    shape: tuple[int, int, int],
    targets: Floats,
    losses: Ints,
    out: Floats,
    totals: Floats,
) -> bool:
    """Fill each tree's row of ``out`` and of ``totals``; or return False if a symbol cannot run.

    ``shape`` has the number of rows and two strides: row r, column c of the table is
    ``data[r * shape[1] + c * shape[2]]``. ``targets`` holds further columns, one after another.
    ``losses`` are rows of ``program`` that stand for functions of a tree's value. ``totals`` gets
    the sum of each over the rows, which is as good as exactly rounded. ``out`` gets the values,
    unless it has no columns.
    """
    steps, results = _plan(np.frombuffer(encoding, np.int32), program, n_symbols, losses)
    n_rows, row_stride, column_stride = shape
    if len(encoding) and not len(results):
        return False
    n_sums, stores = totals.size, out.shape[1] > 0
    if len(results) != n_sums + len(out) or out.size != len(out) * n_rows * stores:
        raise ValueError("The encodings do not hold one tree for each row of the result.")
    slots, n_slots = _assign_slots(steps)
    first_result, next_result = np.full(len(steps), -1, np.int32), np.empty(len(results), np.int32)
    for result in range(len(results) if stores else n_sums):
        next_result[result], first_result[results[result]] = first_result[results[result]], result

    most = max(min(_BLOCK, _SCRATCH // max(n_slots, 1)), _LEAST_BLOCK)
    n_blocks = max(-(-n_rows // most), 1)
    block = max(-(-n_rows // (n_blocks * _LANES)), 1) * _LANES
    scratch = np.empty(n_slots * block + 8)
    scratch = scratch[(-(np.int64(scratch.ctypes.data) // 8)) % 8 :]
    base, size = np.int64(scratch.ctypes.data), 8 * block
    sums = np.zeros(2 * _LANES * n_sums)
    numbers, flat = steps.view(np.float64), out.reshape(-1)
    for start in range(0, n_rows, block):
        n = min(block, n_rows - start)
        padded = -(-n // _LANES) * _LANES
        real = range(np.uint64(n))
        for step in range(np.uint64(len(steps))):
            action, to = steps[step, 0], np.uint64(slots[step, 0] * block)
            if action > TARGET:
                a, b, c = slots[step, 1] * size, slots[step, 2] * size, slots[step, 3] * size
                call_block(action, base + 8 * np.int64(to), base + a, base + b, base + c, padded)
            elif action == NUMBER:
                number = numbers[step, 1]
                for i in range(np.uint64(padded)):
                    scratch[to + i] = number
            else:
                first = np.uint64(start * row_stride + steps[step, 1] * column_stride)
                if action == TARGET:
                    first = np.uint64(start + steps[step, 1] * n_rows)
                    for i in real:
                        scratch[to + i] = targets[first + i]
                elif row_stride == 1:
                    for i in real:
                        scratch[to + i] = data[first + i]
                else:
                    for i in real:
                        scratch[to + i] = data[first + i * np.uint64(row_stride)]
                for i in range(np.uint64(n), np.uint64(padded)):
                    scratch[to + i] = 1.0
            result = first_result[step]
            while result >= 0:
                if result < n_sums:
                    _add_up(scratch, to, n, sums, np.uint64(2 * _LANES * result))
                else:
                    first = np.uint64((result - n_sums) * n_rows + start)
                    for i in real:
                        flat[first + i] = scratch[to + i]
                result = next_result[np.uint64(result)]

    for result in range(n_sums):
        total = correction = 0.0
        for lane in range(2 * _LANES * result, 2 * _LANES * result + min(_LANES, n_rows)):
            total, lost = _two_sum(total, sums[lane])
            correction += lost + sums[lane + _LANES]
        totals.flat[result] = total + correction if np.isfinite(total) else total
    return True
