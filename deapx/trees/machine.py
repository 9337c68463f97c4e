"""The compiled evaluator: each distinct subtree of a batch, once, over blocks of rows."""

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.jit import inline, kernel

# What a symbol means under one primitive set. UNRESOLVED and PYTHON cannot be run here.
UNRESOLVED, PYTHON, LITERAL, NAMED_NUMBER, COLUMN = range(5)
ADD, SUB, MUL, SAFE_DIV, DIV, NEG, ABS, MINIMUM, MAXIMUM, FIRST_MIN, FIRST_MAX = range(5, 16)
SQUARE, POWER, SQRT, SAFE_SQRT, LOG, SAFE_LOG, EXP, SAFE_EXP, SIN, COS, TAN, TANH = range(16, 28)
SOFTSIGN = 28
IF_POSITIVE, WHERE, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, NOT_EQUAL = range(29, 37)
AND, OR, XOR, NOT, BIT_AND, BIT_OR, BIT_XOR = range(37, 44)

# The columns of a plan: the step's symbol and the three words that make it distinct.
_SYMBOL, _A, _B, _C = range(4)
_LANES = 32  # a block is a multiple of this, so that no loop has a scalar remainder
_BLOCK = 512
_SCRATCH = 2**16  # doubles: all live blocks should fit the second-level cache

Words = NDArray[np.int32]


@kernel
def share_subtrees(words: Words) -> tuple[Words, Words, Words, Words, Words]:
    """Reduce the joined codes of some trees to their distinct subtrees, operands first.

    Returns
    -------
    plan
        A row for each step: its symbol, then its operands' steps or its literal's words.
    origins
        The node that each step came from.
    operands
        The operands of all steps in order, whatever their arity.
    last_use
        The last step that reads each step's result, or the step itself.
    roots
        The step that gives each tree's result, last tree first.
    """
    n_nodes = words.size // 4
    plan = np.empty((n_nodes, 4), np.int32)
    origins = np.empty(n_nodes, np.int32)
    operands = np.empty(n_nodes, np.int32)
    last_use = np.empty(n_nodes, np.int32)
    stack = np.empty(n_nodes + 3, np.int32)
    bits = 6
    while 1 << bits < 2 * n_nodes:
        bits += 1
    table = np.zeros(1 << bits, np.int32)
    mask, shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)

    top = 3  # three spare entries let every node read three operands without a branch
    n_steps = n_operands = 0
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
        if arity > 3:
            c = node  # three words cannot tell such steps apart, so they are never shared
        mixed = (
            np.uint64(symbol) * np.uint64(0x9E3779B97F4A7C15)
            + np.uint64(a) * np.uint64(0xC2B2AE3D27D4EB4F)
            + np.uint64(b) * np.uint64(0xD6E8FEB86659FD93)
            + np.uint64(c) * np.uint64(0xA0761D6478BD642F)
        )
        place = mixed >> shift
        while True:
            step = table[place] - 1
            if step < 0:
                step = n_steps
                n_steps += 1
                table[place] = n_steps
                plan[step, _SYMBOL], plan[step, _A], plan[step, _B] = symbol, a, b
                plan[step, _C] = c
                origins[step] = node
                last_use[step] = step
                for operand in range(top - 1, top - 1 - arity, -1):
                    operands[n_operands] = stack[operand]
                    last_use[stack[operand]] = step
                    n_operands += 1
                break
            row = np.uint64(step)
            differs = (plan[row, _SYMBOL] ^ symbol) | (plan[row, _A] ^ a) | (plan[row, _B] ^ b)
            if differs | (plan[row, _C] ^ c) == 0:
                break
            place = (place + np.uint64(1)) & mask
        top -= arity
        stack[np.uint64(top)] = step
        top += 1
    return plan[:n_steps], origins[:n_steps], operands, last_use, stack[3:top]


@kernel
def _apply(
    opcode: int, slots: Floats, out: np.uint64, a: np.uint64, b: np.uint64, c: np.uint64, n: int
) -> None:
    """Run one of the rarer functions over a block."""
    rows = range(np.uint64(n))
    if opcode == DIV:
        for i in rows:
            slots[out + i] = slots[a + i] / slots[b + i]
    elif opcode == NEG:
        for i in rows:
            slots[out + i] = -slots[a + i]
    elif opcode == ABS:
        for i in rows:
            slots[out + i] = abs(slots[a + i])
    elif opcode in (MINIMUM, MAXIMUM, FIRST_MIN, FIRST_MAX):
        # NumPy's pass on a NaN from either side; Python's keep the first unless it is beaten.
        sign = 1.0 if opcode in (MINIMUM, FIRST_MIN) else -1.0
        spreads_nan = opcode in (MINIMUM, MAXIMUM)
        for i in rows:
            x, y = slots[a + i], slots[b + i]
            slots[out + i] = y if (sign * y < sign * x) | (spreads_nan & (y != y)) else x
    elif opcode == SOFTSIGN:
        for i in rows:
            slots[out + i] = slots[a + i] / (1.0 + abs(slots[a + i]))
    elif opcode == SQUARE:
        for i in rows:
            slots[out + i] = slots[a + i] * slots[a + i]
    elif opcode in (SQRT, SAFE_SQRT):
        for i in rows:
            slots[out + i] = np.sqrt(slots[a + i] if opcode == SQRT else abs(slots[a + i]))
    elif opcode in (IF_POSITIVE, WHERE):
        for i in rows:
            x, y, z = slots[a + i], slots[b + i], slots[c + i]
            slots[out + i] = y if (x > 0) | ((opcode == WHERE) & (x != 0)) else z
    elif LESS <= opcode <= NOT_EQUAL:
        below = opcode in (LESS, LESS_EQUAL)
        above = opcode in (GREATER, GREATER_EQUAL)
        level = opcode in (LESS_EQUAL, GREATER_EQUAL, EQUAL)
        unequal = opcode == NOT_EQUAL
        for i in rows:
            x, y = slots[a + i], slots[b + i]
            holds = (below & (x < y)) | (above & (x > y)) | (level & (x == y))
            slots[out + i] = 1.0 if holds | (unequal & (x != y)) else 0.0
    else:
        for i in rows:
            slots[out + i] = _scalar(opcode, slots[a + i], slots[b + i])


@inline
def _scalar(opcode: int, x: float, y: float) -> float:
    if opcode in (LOG, SAFE_LOG):
        return float(np.log(x if opcode == LOG else abs(x) if x != 0 else 1.0))
    if opcode in (EXP, SAFE_EXP):
        return float(np.exp(700.0 if opcode == SAFE_EXP and x > 700 else x))
    if opcode == SIN:
        return float(np.sin(x))
    if opcode == COS:
        return float(np.cos(x))
    if opcode == TAN:
        return float(np.tan(x))
    if opcode == TANH:
        return float(np.tanh(x))
    if opcode == POWER:
        return float(x**y)
    if opcode == NOT:
        return 1.0 if x == 0 else 0.0
    p, q = (int(x != 0), int(y != 0)) if opcode in (AND, OR, XOR) else (int(x), int(y))
    return float(p & q if opcode in (AND, BIT_AND) else p | q if opcode in (OR, BIT_OR) else p ^ q)


@kernel
def run(
    words: Words, meanings: Floats, data: Floats, strides: tuple[int, int], out: Floats
) -> bool:
    """Write each tree's result to its row of ``out``; or return False if a symbol cannot run.

    ``meanings`` has a row for each symbol: its opcode, and its column or its number.
    Row r, column c of the table is ``data[r * strides[0] + c * strides[1]]``.
    """
    plan, origins, _, last_use, roots = share_subtrees(words)
    n_steps, n_trees, n_rows = plan.shape[0], roots.size, out.shape[1]
    if n_trees != out.shape[0]:
        raise ValueError("The codes do not hold one tree for each row of the result.")

    # Give each step a slot. It never shares one with an operand, or its loop would not vectorise.
    program = np.empty((n_steps, 6), np.int32)  # opcode, four slots, first tree to receive it
    numbers = np.empty(n_steps)
    free = np.empty(n_steps, np.int32)
    literals = words.view(np.float64)
    n_free = n_slots = 0
    for step in range(n_steps):
        symbol, node = plan[step, _SYMBOL], origins[step]
        if not 0 <= symbol < meanings.shape[0] or meanings[symbol, 0] <= PYTHON:
            return False
        opcode = int(meanings[symbol, 0])
        numbers[step] = literals[2 * node + 1] if opcode == LITERAL else meanings[symbol, 1]
        if n_free == 0:
            free[0] = n_slots
            n_slots += 1
            n_free = 1
        n_free -= 1
        slot = free[n_free]
        program[step, 0], program[step, 5] = opcode, -1
        program[step, 1] = program[step, 2] = program[step, 3] = program[step, 4] = slot
        for position in range(min(words[4 * node + 1], 3)):
            operand = plan[step, _A + position]
            program[step, 2 + position] = program[operand, 1]
            if last_use[operand] == step:
                last_use[operand] = -1
                free[n_free] = program[operand, 1]
                n_free += 1
        if last_use[step] == step:
            free[n_free] = slot
            n_free += 1
    next_tree = np.empty(n_trees, np.int32)
    for tree in range(n_trees):
        root = roots[n_trees - 1 - tree]
        next_tree[tree] = program[root, 5]
        program[root, 5] = tree

    most = max(min(_BLOCK, _SCRATCH // max(n_slots, 1)), 4 * _LANES)
    n_blocks = max(-(-n_rows // most), 1)
    block = max(-(-n_rows // (n_blocks * _LANES)), 1) * _LANES
    scratch = np.empty(n_slots * block + 8)
    slots = scratch[(-(np.int64(scratch.ctypes.data) // 8)) % 8 :]
    results = out.reshape(-1)
    row_stride, column_stride = strides
    for start in range(0, n_rows, block):
        n = min(block, n_rows - start)
        padded = -(-n // _LANES) * _LANES
        real, rows = range(np.uint64(n)), range(np.uint64(padded))
        for step in range(n_steps):
            opcode = program[step, 0]
            to = np.uint64(program[step, 1] * block)
            a = np.uint64(program[step, 2] * block)
            b = np.uint64(program[step, 3] * block)
            if opcode == ADD:
                for i in rows:
                    slots[to + i] = slots[a + i] + slots[b + i]
            elif opcode == SUB:
                for i in rows:
                    slots[to + i] = slots[a + i] - slots[b + i]
            elif opcode == MUL:
                for i in rows:
                    slots[to + i] = slots[a + i] * slots[b + i]
            elif opcode == SAFE_DIV:
                for i in rows:
                    quotient = slots[a + i] / slots[b + i]
                    slots[to + i] = quotient if slots[b + i] != 0 else 1.0
            elif opcode == COLUMN:
                first = np.uint64(start * row_stride + int(numbers[step]) * column_stride)
                if row_stride == 1:
                    for i in real:
                        slots[to + i] = data[first + i]
                else:
                    for i in real:
                        slots[to + i] = data[first + i * np.uint64(row_stride)]
                for i in range(np.uint64(n), np.uint64(padded)):
                    slots[to + i] = 1.0
            elif opcode < COLUMN:
                number = numbers[step]
                for i in rows:
                    slots[to + i] = number
            else:
                _apply(opcode, slots, to, a, b, np.uint64(program[step, 4] * block), padded)
            tree = program[step, 5]
            while tree >= 0:
                first = np.uint64(tree * n_rows + start)
                for i in real:
                    results[first + i] = slots[to + i]
                tree = next_tree[tree]
    return True
