"""Crossover and mutation for sums whose constants will be tuned.

A random subtree nearly always ruins a tuned tree. So most mutations bring in a new part with a
constant at which it changes little, and leave it to tuning to find out what the part is worth.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from deapx.arrays import Floats
from deapx.draws import generator
from deapx.formulas.terms import summands
from deapx.regression.language import Language, Nodes
from deapx.regression.safety import Ranges
from deapx.trees import Tree, cx_subtree
from deapx.trees.encoding import encode_nodes
from deapx.trees.primitives import is_constant

#: The odds of each mutation, by the name of its method.
_MUTATIONS = {
    "_add_term": 3.0,
    "_vary_term": 1.5,
    "_combine": 2.0,
    "_nudge": 2.5,
    "_wrap": 2.0,
    "_hoist": 3.0,
    "_replace": 1.0,
    "_change_column": 1.0,
}
#: The odds that a function is the one put around a subtree. Others of one operand have 1.
_WRAPS = {"square": 1.5, "exp": 1.5, "pow": 1.5, "div": 1.5, "add": 0.7, "sin": 0.6, "cos": 0.6}


class Variation:
    """Makes and varies trees on some columns, whose ranges are in ``box``."""

    def __init__(
        self, language: Language, columns: Sequence[int], ranges: Ranges, box: Floats
    ) -> None:
        pset, names = language.search_pset, language.functions
        self.leaves = [pset.mapping[pset.arguments[column]] for column in columns]
        self._call, self._ranges, self._box = language.call, ranges, box
        self._total = language.total
        self._max_size, self._draw = language.max_nodes, generator().random
        self._arity = {name: pset.mapping[name].arity for name in names}
        self._products = [name for name in ("mul", "mul", "div") if name in names]
        self._joins = self._products + [
            name for name in names if self._arity[name] > 1 and name not in ("mul", "div", "pow")
        ]
        self._wraps = [name for name in names if self._arity[name] == 1 or name in _WRAPS]
        self._wrap_odds = list(accumulate(_WRAPS.get(name, 1.0) for name in self._wraps))
        self._mutations: list[Callable[[Tree], None]] = [getattr(self, m) for m in _MUTATIONS]
        self._mutation_odds = list(accumulate(_MUTATIONS.values()))

    def new(self) -> Nodes:
        """Return a sum of a few small terms."""
        return self._total([self._piece(2) for _ in range(1 + int(3 * self._draw()))])

    def mate(self, first: Tree, second: Tree) -> tuple[Tree, Tree]:
        """Exchange subtrees, or give each tree a term of the other."""
        if self._draw() < 0.5:
            return cx_subtree(first, second, leaf_rate=0.2, max_size=self._max_size)
        gifts = second[self._term(second)], first[self._term(first)]
        for tree, gift in zip((first, second), gifts, strict=True):
            self._put_term(tree, gift)
        return first, second

    def mutate(self, tree: Tree) -> tuple[Tree]:
        """Make one change, or now and then two."""
        for mutation in generator().choices(
            self._mutations, cum_weights=self._mutation_odds, k=1 + (self._draw() < 0.2)
        ):
            mutation(tree)
        return (tree,)

    def _add_term(self, tree: Tree) -> None:
        self._put_term(tree, self._piece(2))

    def _vary_term(self, tree: Tree) -> None:
        """Add a variant of a term or of a subtree, and keep the original."""
        old = tree[self._term(tree) if self._draw() < 0.6 else self._place(tree)]
        if self._draw() < 0.7:
            self._put_term(tree, self._call(self._any(self._products), old, self._piece(1)))
        else:
            self._put_term(tree, self._wrapped(old))

    def _combine(self, tree: Tree) -> None:
        place = self._place(tree)
        piece = self._piece(1) if self._draw() < 0.8 else tree[self._place(tree)]
        tree[place] = self._joined(tree[place], piece)

    def _nudge(self, tree: Tree) -> None:
        """Bring in a piece with so small a weight that the tree is nearly as it was."""
        call, kind = self._call, self._draw()
        place = self._term(tree) if self._draw() < 0.4 else self._place(tree)
        old, piece = tree[place], self._piece(1 + (self._draw() < 0.3))
        weight = generator().gauss(0, 0.2)
        if kind < 0.4:
            tree[place] = call("add", old, call("mul", weight, piece))
        elif kind < 0.6 and "exp" in self._arity:
            tree[place] = call("mul", old, call("exp", call("mul", weight, piece)))
        elif kind < 0.7 and "pow" in self._arity:
            tree[place] = call("mul", old, call("pow", piece, weight))
        else:
            tree[place] = call(self._any(self._products), old, self._shifted(piece, 3.0))

    def _wrap(self, tree: Tree) -> None:
        place = self._place(tree)
        old = tree[place]
        if len(old) > 1 and old[0].arity == 1 and self._draw() < 0.5:
            old = old[1:]
        tree[place] = self._wrapped(old)

    def _hoist(self, tree: Tree) -> None:
        """Put one of a function's operands in its place. At the top, that drops a term."""
        if self._draw() < 0.5 and len(terms := summands(tree)) > 1:
            del terms[int(self._draw() * len(terms))]
            tree[0 : len(tree)] = self._total([tree[term] for term in terms])
        elif len(tree) > 1:
            place = tree.searchSubtree(self._any([at for at, n in enumerate(tree) if n.arity]))
            operand = tree.searchSubtree(place.start + 1)
            if operand.stop < place.stop and (
                is_constant(tree[operand.start]) or self._draw() < 0.5
            ):
                later = tree.searchSubtree(operand.stop)
                operand = (
                    operand if is_constant(tree[later.start]) and self._draw() < 0.9 else later
                )
            tree[place] = tree[operand]

    def _replace(self, tree: Tree) -> None:
        tree[self._place(tree)] = self._piece(2)

    def _change_column(self, tree: Tree) -> None:
        at = self._any([at for at, node in enumerate(tree) if not node.arity])
        tree[at : at + 1] = [self._any(self.leaves)]

    def _piece(self, depth: int) -> Nodes:
        """Return a column, or a small function of a few."""
        kind = self._draw()
        if not depth or kind < 0.35:
            return [self._any(self.leaves)]
        if kind < 0.7:
            return self._wrapped(self._piece(depth - 1))
        return self._joined(self._piece(depth - 1), self._piece(depth - 1))

    def _joined(self, first: Nodes, second: Nodes) -> Nodes:
        name = self._any(self._joins)
        if name in ("add", "sub"):  # a sum of different units needs a weight
            second = self._call("mul", generator().lognormvariate(-0.3, 0.7), second)
        elif name == "div" and self._draw() < 0.25:
            first, second = second, first
        return self._call(name, first, second, *[self._piece(0)] * (self._arity[name] - 2))

    def _wrapped(self, inner: Nodes) -> Nodes:
        """Return a function of ``inner``, with constants that suit the range of its values."""
        rng, call, is_plain = generator(), self._call, self._draw() < 0.5
        (name,) = rng.choices(self._wraps, cum_weights=self._wrap_odds)
        if name == "pow":
            return call(name, inner, rng.gauss(0.8, 1.2))
        if name == "div":
            return call(name, 1.0, inner if is_plain else self._shifted(inner, 0.3))
        if name in ("log", "sqrt"):
            return call(name, inner if is_plain else self._shifted(inner, 0.2))
        if name == "square" and is_plain:
            return call(name, inner)
        low, high = self._range(inner)
        rate = rng.lognormvariate(0.7, 0.8) / (high - low)
        if name == "exp":
            rate = min(rate, 30 / max(-low, high))
            return call(name, call("mul", rate if self._draw() < 0.3 else -rate, inner))
        if name in ("sin", "cos"):
            angle = call("mul", 1.8 * rate, inner)
            return call(name, angle if self._draw() < 0.7 else call("add", angle, 6 * self._draw()))
        centred = call("add", inner, -rng.uniform(low, high))
        if name in ("add", "square"):
            return centred if name == "add" else call(name, centred)
        return call(name, call("mul", rate, inner if is_plain else centred))

    def _shifted(self, inner: Nodes, distance: float) -> Nodes:
        """Return ``inner`` plus a constant that puts 0 about ``distance`` ranges away from it."""
        low, high = self._range(inner)
        gap = (high - low) * distance * generator().lognormvariate(0, 1)
        return self._call("add", inner, gap - low if self._draw() < 0.7 else -gap - high)

    def _range(self, nodes: Nodes) -> tuple[float, float]:
        low, high = self._ranges.of_nodes(encode_nodes(nodes), self._box)[0].tolist()
        return (low, high) if 1e-100 < high - low < 1e100 else (0.5, 1.5)

    def _put_term(self, tree: Tree, term: Nodes) -> None:
        """Add a term to the sum: sometimes, and always in a full tree, in place of another."""
        terms = summands(tree)
        if self._draw() < 0.25 or len(tree) + len(term) + 2 * len(terms) > self._max_size:
            tree[self._any(terms)] = term
        else:
            last = terms[-1]
            tree[last] = self._call("add", tree[last], term)

    def _term(self, tree: Tree) -> Any:
        return self._any(summands(tree))

    def _place(self, tree: Tree) -> slice:
        """Return a random subtree, seldom a bare constant."""
        at = int(self._draw() * len(tree))
        return tree.searchSubtree(int(self._draw() * len(tree)) if is_constant(tree[at]) else at)

    def _any(self, options: Sequence[Any]) -> Any:
        return options[int(self._draw() * len(options))]


def prunings(tree: Tree) -> list[Nodes]:
    """Return each tree that has one of a function's operands in the function's place."""
    pruned = []
    for at, node in enumerate(tree):
        end, start = tree.searchSubtree(at).stop, at + 1
        for _ in range(node.arity):
            operand = tree.searchSubtree(start)
            pruned.append(tree[:at] + tree[operand] + tree[end:])
            start = operand.stop
    return pruned
