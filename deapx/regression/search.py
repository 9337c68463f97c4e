"""The runs of a regression search, and how they share its budget.

Short runs on few rows scout each `View` for a law. One long run on many rows then starts from all
that they found. Scouting gets most of the budget only while its fits are close.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from operator import attrgetter
from time import perf_counter

from deap import base

from deapx.arrays import Floats
from deapx.evolution import iter_evolve, sel_tournament
from deapx.regression.fitness import EXACT, Rows, SumFitness
from deapx.regression.language import Language, Nodes
from deapx.regression.safety import Ranges, widened
from deapx.regression.variation import Variation
from deapx.regression.views import View
from deapx.trees import Tree, clone
from deapx.trees.weighted import tree_class

_SCOUT_ROWS, _SCOUT_POPULATION, _SCOUT_CHILDREN, _SCOUT_GENERATIONS = 96, 40, 100, 14
_SCOUT_NODE_COST, _SCOUT_SHARE = 0.1, 0.8
_MAIN_ROWS, _MAIN_POPULATION, _MAIN_CHILDREN = 1024, 100, 200
_MAIN_COST = 0.5
_CXPB, _TOURNAMENT, _PER_SIZE = 0.25, 3, 4
#: Below this share of unexplained variance, the table may follow a law.
_CLOSE = 5e-3
_EXACT_ERROR = math.log(EXACT) + 3
#: Generations after an exact fit, in which it can only shrink.
_SHRINKING = 3
_Individual = tree_class((-1.0, -1.0))
_fitness = attrgetter("fitness.wvalues")


def node_cost(n_rows: int) -> float:
    """What a node must earn in log error. As in BIC, a term of a few nodes pays about log(n) / n."""
    return _MAIN_COST * math.log(n_rows + 1) / n_rows


class _Niches:
    """Survival of the fittest, with few of one size and no two of one error.

    ``best`` keeps the fittest tree of each length that it has seen.
    """

    def __init__(self) -> None:
        self.best: dict[int, Tree] = {}

    def __call__(self, pool: list[Tree], k: int) -> list[Tree]:
        kept, spare, errors, counts = [], [], set(), dict[int, int]()
        for tree in sorted(pool, key=_fitness, reverse=True):
            size, error = len(tree), round(tree.fitness.wvalues[1], 4)
            count = counts.get(size, 0)
            if error in errors or count >= _PER_SIZE or error == -math.inf:
                spare.append(tree)
                continue
            if not count and _fitness(tree) >= _fitness(self.best.get(size, tree)):
                self.best[size] = tree
            counts[size] = count + 1
            errors.add(error)
            kept.append(tree)
        return (kept + spare)[:k]


class Search:
    """Evolves sums for shuffled rows, whose ``columns`` are of about size 1 and lie in ``box``."""

    def __init__(
        self,
        language: Language,
        rows: Rows,
        columns: Sequence[int],
        box: Floats,
        max_evaluations: float,
        max_seconds: float,
    ) -> None:
        self._language, self._ranges = language, Ranges(language.search_pset)
        self._variation = Variation(language, columns, self._ranges, box)
        self._few, many = rows.take(slice(_SCOUT_ROWS)), rows.take(slice(_MAIN_ROWS))
        self._fitness = SumFitness(language, many, node_cost(len(many)), self._ranges, widened(box))
        self._budget, self._start = (max_evaluations, max_seconds), perf_counter()
        self._found: list[Tree] = []
        self._factor: Nodes | None = None
        self._least_error = math.inf
        self.evaluations = 0

    def run(self) -> list[Tree]:
        """Return the best tree of each size, and the best of each scouting run."""
        for number, view in enumerate(self._views()):
            if self._spent() > _SCOUT_SHARE or (
                number > 1 and self._least_error > math.log(_CLOSE)
            ):
                break
            self._scout(view, is_first=number < 2)
            if self._least_error < _EXACT_ERROR:
                break
        founders = [*self._found, *self._linear(1)]
        best = self._evolve(self._fitness, founders, _MAIN_POPULATION, _MAIN_CHILDREN, None)
        return [*best, *self._found]

    def _spent(self) -> float:
        """The share of the budget that is gone."""
        evaluations, seconds = self._budget
        return max(self.evaluations / evaluations, (perf_counter() - self._start) / seconds)

    def _views(self) -> Iterator[View]:
        for turn in cycle(range(2)):
            yield from (View(self._language, power) for power in (0, 1))
            factor = self._factor if turn == 0 else None
            powers = (1, -1, 2, -2) if factor else (-1, 2)
            yield from (View(self._language, power, factor) for power in powers)

    def _scout(self, view: View, is_first: bool) -> None:
        if (rows := view.of(self._few)) is None:
            self.evaluations += 1  # so that the budget ends, even if no view can be formed
            return
        fitness = SumFitness(self._language, rows, _SCOUT_NODE_COST, self._ranges, None)
        sizes = _SCOUT_POPULATION, _SCOUT_CHILDREN, _SCOUT_GENERATIONS
        best = self._evolve(fitness, self._linear(view.power), *sizes)
        found = []
        for rank, tree in enumerate(sorted(best, key=_fitness, reverse=True)[:4]):
            intercept, terms = fitness.terms(tree, 30)
            found.append(_Individual(view.undone(tree, intercept, terms)))
            if not view.power and not rank:
                self._factor = view.powers(terms)[0]
        for tree in found:
            self._fitness.terms(tree, 20)
        errors = [error for _, error in self._fitness.batch(found)] if found else []
        self._least_error = min([self._least_error, *errors])
        self._found += found

    def _linear(self, power: int) -> list[Nodes]:
        """Each column and the sum of them all; or their logarithms, for the target's."""
        terms = [[leaf] for leaf in self._variation.leaves]
        terms = terms if power else [self._language.call("log", term) for term in terms]
        return [*terms, self._variation.total(terms[: self._language.max_nodes // 5 + 1])]

    def _evolve(
        self, fitness: SumFitness, founders: list[Nodes], size: int, children: int, ngen: int | None
    ) -> list[Tree]:
        """Run until the budget ends or a fit is exact. Return the best tree of each length."""
        variation, niches, toolbox = self._variation, _Niches(), base.Toolbox()
        toolbox.register("clone", clone)
        toolbox.register("select", sel_tournament, tournsize=_TOURNAMENT)
        toolbox.register("mate", variation.mate)
        toolbox.register("mutate", variation.mutate)
        toolbox.register("improve", fitness.improve)
        toolbox.register("evaluate", fitness)
        toolbox.register("survive", niches)
        fresh = [variation.new() for _ in range(max(children - len(founders), 2))]
        population, exact_for = [*map(_Individual, founders + fresh)], 0
        for generation in iter_evolve(
            population, toolbox, _CXPB, 1 - _CXPB, ngen, lambda_=children
        ):
            if not generation.number:
                population[:] = niches(population, size)
            self.evaluations += len(generation.offspring)
            exact_for += population[0].fitness.values[1] < _EXACT_ERROR
            if exact_for > _SHRINKING or self._spent() >= 1:
                break
        return list(niches.best.values())
