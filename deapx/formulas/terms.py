"""A tree as a constant plus terms, each of which reads its own set of the table's columns."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from deap import gp

from deapx.formulas.steps import Branch, Kind, Step, flatten, fold
from deapx.trees import Tree, constant, operations as ops

#: The positions of some of a table's columns, in rising order.
Columns = tuple[int, ...]


class Term(NamedTuple):
    """All the summands of a tree that read the same columns. The constant reads none."""

    name: str
    columns: Columns
    tree: Tree


class _Sum(NamedTuple):
    """A subtree, and the same value as a sum of one branch for each set of columns."""

    whole: Branch
    parts: dict[Columns, Branch]
    #: Its value, if it is a literal.
    number: float = math.nan


def summands(tree: Tree) -> list[slice]:
    """Return the place of each term of a tree's top-level sum."""
    terms, at = [], 0
    while at < len(tree):
        if tree[at].arity == 2 and tree[at].name in ("add", "sub"):
            at += 1
        else:
            terms.append(tree.searchSubtree(at))
            at = terms[-1].stop
    return terms


def split_terms(
    tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped, owners: Sequence[int], names: Sequence[str]
) -> list[Term]:
    """Return the terms in the tree's order, and lastly its constant, which may be 0.

    ``owners`` has each feature's column, and ``names`` each column's name. A number times a sum
    of several terms is multiplied out. The terms hold only the tree's own functions.
    """

    def split(step: Step, operands: list[_Sum]) -> _Sum:
        whole = (step.node, *(operand.whole for operand in operands))
        if step.meaning is Kind.COLUMN:
            return _Sum(whole, {(owners[step.value],): whole})
        if step.meaning is Kind.LITERAL:
            return _Sum(whole, {(): whole}, float(step.value))
        if step.meaning in (ops.ADD, ops.SUB):
            return _Sum(whole, _joined(step, operands[0].parts, operands[1].parts))
        place = _linear_operand(step, operands)
        if place is not None and sum(map(bool, operands[place].parts)) > 1:
            before, after = whole[: place + 1], whole[place + 2 :]
            parts = operands[place].parts
            return _Sum(whole, {key: (*before, part, *after) for key, part in parts.items()})
        read = {column for operand in operands for key in operand.parts for column in key}
        return _Sum(whole, {tuple(sorted(read)): whole})

    parts = fold(tree, pset, split).parts
    parts[()] = parts.pop((), (constant(0),))
    terms, taken = [], set(names)
    for columns, branch in parts.items():
        name = " & ".join(names[column] for column in columns) if columns else "constant"
        while len(columns) != 1 and name in taken:  # a column keeps its own name
            name = f"({name})"
        taken.add(name)
        terms.append(Term(name, columns, Tree(flatten(branch))))
    return terms


def negated_sum(tree: gp.PrimitiveTree, pset: gp.PrimitiveSetTyped) -> Tree:
    """Return minus a tree, with the sign taken into its constants. ``pset`` must have ``mul``."""

    def negate(step: Step, operands: list[tuple[Branch, Branch | None]]) -> Any:
        """Return the branch, and its negative if that needs no further node."""
        same = [branch for branch, _ in operands]
        whole = (step.node, *same)
        if step.meaning is Kind.LITERAL:
            return whole, (constant(0.0 - step.value),)
        if step.meaning in (ops.ADD, ops.SUB):
            return whole, (step.node, *map(minus, operands))
        if step.meaning is ops.MUL and operands[0][1]:
            return whole, (step.node, operands[0][1], same[1])
        if step.meaning is ops.MUL and operands[1][1]:
            return whole, (step.node, same[0], operands[1][1])
        return whole, None

    def minus(pair: tuple[Branch, Branch | None]) -> Branch:
        return pair[1] or (pset.mapping["mul"], (constant(-1),), pair[0])

    return Tree(flatten(minus(fold(tree, pset, negate))))


def _joined(
    step: Step, left: dict[Columns, Branch], right: dict[Columns, Branch]
) -> dict[Columns, Branch]:
    """Add or subtract the parts, in place of ``left``: a copy would make a long sum quadratic."""
    for key, part in right.items():
        is_as_it_was = key not in left and step.meaning is ops.ADD
        left[key] = part if is_as_it_was else (step.node, left.get(key, (constant(0),)), part)
    return left


def _linear_operand(step: Step, operands: list[_Sum]) -> int | None:
    """Return the place of the operand of which this node is a multiple, if there is one."""
    is_factor = [math.isfinite(operand.number) and operand.number != 0 for operand in operands]
    if step.meaning is ops.NEG:
        return 0
    if step.meaning in (ops.MUL, ops.PROTECTED_DIV, ops.DIVIDE) and is_factor[1]:
        return 0
    return 1 if step.meaning is ops.MUL and is_factor[0] else None
