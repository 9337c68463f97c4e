"""A real-coded GA on DEAP's benchmark functions, with one objective or two."""

import random
from functools import partial

from deap import base, benchmarks, creator, tools

import deapx

GENES, POPULATION = 10, 40
CROSSOVERS = {
    "two-point": tools.cxTwoPoint,
    "blend": partial(tools.cxBlend, alpha=0.5),
    "SBX": partial(tools.cxSimulatedBinary, eta=2),
}

creator.create("Cost", base.Fitness, weights=(-1.0,))
creator.create("Vector", list, fitness=creator.Cost)
creator.create("Costs", base.Fitness, weights=(-1.0, -1.0))
creator.create("TradeOff", list, fitness=creator.Costs)


def set_up(kind, function, crossover, low, high):
    def mate(first, second):
        for child in CROSSOVERS[crossover](first, second):
            child[:] = [min(max(gene, low), high) for gene in child]
        return first, second

    toolbox = base.Toolbox()
    toolbox.register("clone", kind)  # genes are numbers, so a shallow copy will do
    toolbox.register("evaluate", getattr(benchmarks, function))
    toolbox.register("mate", mate)
    toolbox.register("mutate", tools.mutPolynomialBounded, eta=20, low=low, up=high, indpb=0.2)
    population = [kind(random.uniform(low, high) for _ in range(GENES)) for _ in range(POPULATION)]
    return population, toolbox


def minimise(seed, function, bound, crossover, evaluations):
    """Do one run. The study has already seeded ``random``."""
    population, toolbox = set_up(creator.Vector, function, crossover, -bound, bound)
    toolbox.register("select", deapx.sel_tournament, tournsize=3)
    toolbox.register("survive", tools.selBest)
    stats = tools.Statistics(lambda individual: individual.fitness.values[0])
    stats.register("cost", min)
    # With max_seconds, the logbook records the time too.
    _, logbook = deapx.evolve(
        population, toolbox, 0.7, 0.3, stats=stats, max_evaluations=evaluations, max_seconds=600
    )
    return {"cost": logbook[-1]["cost"], "logbook": logbook}


def trade_off(seed, function, crossover, evaluations):
    """Do one run of NSGA-II. The study measures the front's hypervolume."""
    population, toolbox = set_up(creator.TradeOff, function, crossover, 0.0, 1.0)
    toolbox.register("select", deapx.sel_crowded)
    toolbox.register("survive", deapx.sel_nsga2)
    deapx.evolve(population, toolbox, 0.7, 0.3, max_evaluations=evaluations)
    return {"front": deapx.sort_nondominated(population)[0]}
