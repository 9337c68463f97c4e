"""What holds under every replacement scheme, minimising and maximising."""

import copy
import operator
import random
from functools import partial

import numpy as np
import pytest
from deap import base, creator, gp, tools

from deapx.evolution import REPLACEMENTS, evolve, iter_evolve, sel_elite


@pytest.fixture(params=REPLACEMENTS, autouse=True)
def scheme(request, toolbox):
    toolbox.register("replace", REPLACEMENTS[request.param])
    toolbox.register("elite", sel_elite, rate=0.15)
    return request.param


@pytest.fixture(params=[1.0, -1.0], ids=["max", "min"])
def population(request, bits):
    return bits(20, (request.param,))


def assert_sound(population, size=20):
    assert len({id(one) for one in population}) == len(population) == size
    assert all(one.fitness.values[0] == sum(one) for one in population)


@pytest.mark.parametrize("breeding", ["or", "and"])
def test_elites_keep_their_slots_and_parents_are_untouched(population, toolbox, breeding):
    before, copies, elite = [], [], []
    for generation in iter_evolve(population, toolbox, 0.7, 0.2, 8, breeding=breeding):
        assert generation.population is population
        assert len(generation.offspring) == (17 if generation.number else 20)
        assert all(population[slot] is before[slot] for slot in elite)
        assert before == copies
        assert_sound(population)
        before, copies = population.copy(), copy.deepcopy(population)
        elite = sorted(range(20), key=lambda slot: -population[slot].fitness.wvalues[0])[:3]


@pytest.mark.parametrize("rates", [(0.8, 0.2), (0.85, 0.25)])
def test_the_best_improves(population, toolbox, rates):
    run = iter_evolve(population, toolbox, *rates, 25)
    best = [max(one.fitness.wvalues for one in step.population) for step in run]
    assert best == sorted(best)
    assert best[-1] > best[0]


@pytest.mark.parametrize(("cxpb", "mutpb", "each"), [(1, 0, 17), (0, 1, 17), (0, 0, 0), (1, 1, 17)])
def test_only_changed_children_are_evaluated(population, toolbox, cxpb, mutpb, each):
    calls = []
    toolbox.register("evaluate", lambda genes: calls.append(genes) or (sum(genes),))
    result, logbook = evolve(population, toolbox, cxpb, mutpb, 2)
    assert result is population
    assert logbook.select("gen", "nevals") == ([0, 1, 2], [20, each, each])
    assert len(calls) == 20 + 2 * each


def test_hall_of_fame_holds_the_best_ever_evaluated(population, toolbox):
    seen, fame = [], tools.HallOfFame(1)
    toolbox.unregister("elite")
    toolbox.register("evaluate", lambda genes: seen.append(random.random()) or (seen[-1],))
    evolve(population, toolbox, 0.8, 0.2, 6, halloffame=fame)
    weight = population[0].fitness.weights[0]
    assert fame[0].fitness.wvalues[0] == max(weight * value for value in seen)


def test_resuming_equals_an_unbroken_run(population, toolbox):
    stats = tools.Statistics(sum)
    stats.register("all", list)
    for generation in iter_evolve(population, toolbox, 0.6, 0.3, 6, stats):
        if generation.number == 2:
            saved, state = copy.deepcopy(generation), random.getstate()
    random.setstate(state)
    resumed = iter_evolve(saved.population, toolbox, 0.6, 0.3, 6, stats, logbook=saved.logbook)
    assert [step.number for step in resumed] == [3, 4, 5, 6]
    assert (saved.population, saved.logbook) == (population, generation.logbook)


def test_one_object_may_fill_every_slot(population, toolbox):
    population[:] = population[:1] * 20
    evolve(population, toolbox, 0.8, 0.2, 3)
    assert_sound(population)


def test_a_crossover_that_returns_one_object_twice_may_breed_as_in_easimple(population, toolbox):
    toolbox.register("mate", lambda first, second: [first] * 2)
    evolve(population, toolbox, 0.9, 0.5, 5)
    assert all(one.fitness.values[0] == sum(one) for one in population)


def test_operators_may_return_new_objects_or_one_object_twice(population, toolbox):
    def filled(parent, bit):
        child = copy.deepcopy(parent)
        child[:] = [bit] * 3
        return child

    toolbox.register("mate", lambda first, second: [filled(first, 0)] * 2)
    toolbox.register("mutate", lambda parent: (filled(parent, 1),))
    *_, last = iter_evolve(population, toolbox, 0.5, 0.5, 1)
    assert {tuple(child) for child in last.offspring} == {(0, 0, 0), (1, 1, 1)}
    assert_sound(last.offspring, 17)


@pytest.mark.parametrize(
    "select",
    [
        tools.selBest,
        tools.selRandom,
        tools.selRoulette,
        tools.selNSGA2,
        tools.selLexicase,
        tools.selStochasticUniversalSampling,
        partial(tools.selTournament, tournsize=40),
        partial(tools.selDoubleTournament, fitness_size=2, parsimony_size=1.4, fitness_first=True),
    ],
)
@pytest.mark.filterwarnings("ignore:.* chooses survivors")
def test_stock_selectors_give_parents_from_two_slots(bits, toolbox, select):
    cloned = []
    toolbox.unregister("elite")
    toolbox.register("select", select)
    toolbox.register("clone", lambda one: cloned.append(one) or copy.deepcopy(one))
    population, _ = evolve(bits(9), toolbox, 1, 0, 3)
    assert len(cloned) == 30
    assert all(map(operator.is_not, cloned[::2], cloned[1::2]))
    assert_sound(population, 9)


def test_numpy_individuals_with_two_objectives(toolbox, monkeypatch):
    monkeypatch.setattr(creator, "Vector", None, raising=False)
    monkeypatch.delattr(creator, "Vector")
    fitness = type("Two", (base.Fitness,), {"weights": (1.0, -1.0)})
    creator.create("Vector", np.ndarray, fitness=fitness)
    population = [creator.Vector(random.choices([0, 1], k=8)) for _ in range(20)]
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("evaluate", lambda genes: np.array([genes.sum(), genes[:4].sum()]))
    front = tools.ParetoFront(np.array_equal)
    evolve(population, toolbox, 0.8, 0.2, 4, halloffame=front)
    assert_sound(population)
    assert not any(one.fitness.dominates(best.fitness) for one in population for best in front)


@pytest.mark.parametrize("breeding", ["or", "and"])
def test_static_limit_holds(population, toolbox, breeding):
    toolbox.register("mate", tools.cxMessyOnePoint)
    toolbox.decorate("mate", gp.staticLimit(len, 16))
    evolve(population, toolbox, 1, 0, 4, breeding=breeding)
    assert max(map(len, population)) <= 16
    assert_sound(population)


def test_infeasible_individuals_rank_last_and_are_evaluated_once(bits, toolbox):
    def evaluate(genes):
        genes.fitness.constraint_violation = [sum(genes) > 8]
        return None if sum(genes) > 8 else (sum(genes),)

    toolbox.register("evaluate", evaluate)
    population, logbook = evolve(bits(20, (1.0,), base.ConstrainedFitness), toolbox, 0.8, 0.2, 5)
    assert logbook.select("nevals") == [20] + [17] * 5
    assert sum(sel_elite(population, 0.05)[0]) == 8
