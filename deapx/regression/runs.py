"""One run of the loop on a `SumFitness`, and the budget that a search's runs share."""

import math
from operator import attrgetter
from time import perf_counter

from deap import base

from deapx.evolution import iter_evolve, sel_tournament
from deapx.regression.fitness import EXACT, SumFitness
from deapx.regression.language import Nodes
from deapx.regression.variation import Variation, prunings
from deapx.trees import Tree, clone
from deapx.trees.weighted import tree_class

#: An error below this is that of an exact fit, after its charge for constants.
EXACT_ERROR = math.log(EXACT) + 3
_CXPB, _TOURNAMENT, _PER_SIZE = 0.25, 3, 4
#: Generations after an exact fit, in which it can only shrink.
_SHRINKING = 3
#: Pruning goes on through trees that cost this much more than the best.
_DETOUR, _PRUNING_STEPS = 5.0, 8

Individual = tree_class((-1.0, -1.0))
merit = attrgetter("fitness.wvalues")


class Budget:
    """The evaluations and the seconds that a search may use. Either may be infinite."""

    def __init__(self, max_evaluations: float, max_seconds: float) -> None:
        self.max_evaluations, self._max_seconds = max_evaluations, max_seconds
        self.evaluations, self._start = 0, perf_counter()

    @property
    def is_set(self) -> bool:
        """Whether there is any limit."""
        return min(self.max_evaluations, self._max_seconds) < math.inf

    @property
    def spent(self) -> float:
        """The share that is gone."""
        seconds = perf_counter() - self._start
        return max(self.evaluations / self.max_evaluations, seconds / self._max_seconds)


class _Niches:
    """Survival of the fittest, with few of one size and no two of one error.

    ``best`` keeps the fittest tree of each length that it has seen.
    """

    def __init__(self) -> None:
        self.best: dict[int, Tree] = {}

    def __call__(self, pool: list[Tree], k: int) -> list[Tree]:
        kept, spare, errors, counts = [], [], set(), dict[int, int]()
        for tree in sorted(pool, key=merit, reverse=True):
            size, error = len(tree), round(tree.fitness.wvalues[1], 4)
            count = counts.get(size, 0)
            if error in errors or count >= _PER_SIZE or error == -math.inf:
                spare.append(tree)
                continue
            if not count and merit(tree) >= merit(self.best.get(size, tree)):
                self.best[size] = tree
            counts[size] = count + 1
            errors.add(error)
            kept.append(tree)
        return (kept + spare)[:k]


def run(
    fitness: SumFitness,
    variation: Variation,
    budget: Budget,
    founders: list[Nodes],
    n_children: int,
    generations: int | None,
) -> list[Tree]:
    """Evolve until a fit is exact or the budget ends. Return the best tree of each length."""
    niches, toolbox = _Niches(), base.Toolbox()
    toolbox.register("clone", clone)
    toolbox.register("select", sel_tournament, tournsize=_TOURNAMENT)
    toolbox.register("mate", variation.mate)
    toolbox.register("mutate", variation.mutate)
    toolbox.register("improve", fitness.improve)
    toolbox.register("evaluate", fitness)
    toolbox.register("survive", niches)
    fresh = [variation.new() for _ in range(max(n_children - len(founders), n_children // 3))]
    population, exact_for = [*map(Individual, founders + fresh)], 0
    steps = iter_evolve(population, toolbox, _CXPB, 1 - _CXPB, generations, lambda_=n_children)
    for generation in steps:
        if not generation.number:
            population[:] = niches(population, n_children // 2)
        budget.evaluations += len(generation.offspring)
        exact_for += population[0].fitness.values[1] < EXACT_ERROR
        if exact_for > _SHRINKING or budget.spent >= 1:
            break
    return list(niches.best.values())


def evaluated(fitness: SumFitness, budget: Budget, trees: list[Nodes]) -> list[Tree]:
    """Return individuals for some trees, well tuned and with their fitness."""
    individuals = [*map(Individual, trees)]
    if individuals:
        fitness.improve(individuals, _PRUNING_STEPS)
        for individual, values in zip(individuals, fitness.batch(individuals), strict=True):
            individual.fitness.values = values
    budget.evaluations += len(trees)
    return individuals


def pruned(fitness: SumFitness, budget: Budget, tree: Tree) -> list[Tree]:
    """Cut a tree down step by step. A close fit often holds the law, amid needless parts."""
    chain, least = [], tree.fitness.values[0]
    while len(tree) > 1 and tree.fitness.values[0] <= least + _DETOUR:
        chain.append(tree := max(evaluated(fitness, budget, prunings(tree)), key=merit))
        least = min(least, tree.fitness.values[0])
    return chain
