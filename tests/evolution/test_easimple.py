"""Breeding with "and" gives the very run that eaSimple gives."""

import copy
import random
from functools import partial

import pytest
from deap import algorithms, base, gp, tools

from deapx.evolution import AdaptiveTournament, evolve, sel_tournament


def whole_run(loop, first, toolbox, *rates, **options):
    random.seed(1)
    stats = tools.Statistics(lambda one: (list(one), one.fitness.wvalues))
    stats.register("all", list)
    fame = tools.HallOfFame(4)
    _, logbook = loop(copy.deepcopy(first), toolbox, *rates, 12, stats, fame, False, **options)
    return logbook, [(list(one), one.fitness.wvalues) for one in fame], random.getstate()


@pytest.mark.parametrize("size", [20, 21])
@pytest.mark.parametrize(
    ("rates", "options"), [((0.85, 0.25), {}), ((0.5, 0.1), {"breeding": "and"})]
)
@pytest.mark.parametrize(
    "select",
    [
        lambda: partial(tools.selTournament, tournsize=3),
        lambda: partial(sel_tournament, tournsize=3),
        lambda: AdaptiveTournament(patience=1),
        lambda: lambda pool, k: tools.selNSGA2(pool, k),  # unwrapped, it is refused as select
        lambda: lambda pool, k: copy.deepcopy(random.choices(pool, k=k)),
    ],
    ids=["stock", "ours", "adaptive", "nsga2", "copies"],
)
def test_the_run_is_easimples(toolbox, bits, size, rates, options, select):
    toolbox.register("select", select())
    toolbox.register("evaluate", lambda genes: (sum(genes) + random.random(), sum(genes[:4])))
    # Growth past the limit makes staticLimit return one object as both children.
    toolbox.register(
        "mate", lambda *pair: [one.extend([1] * random.randrange(3)) or one for one in pair]
    )
    toolbox.decorate("mate", gp.staticLimit(len, 17))
    first = bits(size, (1.0, -1.0))
    stock = whole_run(algorithms.eaSimple, first, toolbox, *rates)
    assert whole_run(evolve, first, toolbox, *rates, **options) == stock


def test_one_object_in_two_slots_stays_so_as_in_easimple(toolbox, bits):
    # A selector can tell, if it notes something on a fitness, as selNSGA2 does.
    def select(pool, k):
        for rank, one in enumerate(pool):
            one.fitness.rank = rank
        return [pool[random.choice(pool).fitness.rank - 1] for _ in range(k)]

    toolbox.register("select", select)
    toolbox.register("mate", lambda first, second: (first, first))
    first = bits()
    stock = whole_run(algorithms.eaSimple, first, toolbox, 0.9, 0.3)
    assert whole_run(evolve, first, toolbox, 0.9, 0.3) == stock


def test_rates_that_add_up_to_one_breed_with_or(toolbox, bits):
    run = partial(whole_run, evolve, bits(), toolbox, 0.7, 0.3)
    assert run() == run(breeding="or") != run(breeding="and")


def test_constraints_rank_as_in_easimple(toolbox, bits):
    def evaluate(genes):
        genes.fitness.constraint_violation = [sum(genes) > 8]
        return (sum(genes),)

    toolbox.register("evaluate", evaluate)
    first = bits(20, (1.0,), base.ConstrainedFitness)
    stock = whole_run(algorithms.eaSimple, first, toolbox, 0.9, 0.3)
    assert whole_run(evolve, first, toolbox, 0.9, 0.3) == stock
