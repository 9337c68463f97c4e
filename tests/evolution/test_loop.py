import copy
import pickle
import random
import runpy
from math import inf, nan
from pathlib import Path

import pytest
from deap import algorithms, base, tools

from deapx.evolution import batch_map, evolve, iter_evolve, replace_sweep, sel_elite


class Batched:
    def __init__(self):
        self.batches = []

    def __call__(self, genes, bonus=0):
        return (sum(genes) + bonus,)

    def batch(self, individuals):
        self.batches.append(len(individuals))
        return [(sum(genes),) for genes in individuals]


class Overriding(Batched):
    def __call__(self, genes):
        return (sum(genes) + 100,)


@pytest.mark.parametrize("apply", [map, batch_map])
def test_a_batch_method_gets_whole_generations(toolbox, bits, apply):
    toolbox.register("map", apply)
    toolbox.register("evaluate", evaluator := Batched())
    toolbox.register("elite", tools.selBest, k=3)
    evolve(bits(), toolbox, 0.8, 0.2, 2)
    assert evaluator.batches == [20, 17, 17]


@pytest.mark.parametrize(
    "change",
    [
        lambda box: box.decorate("evaluate", tools.DeltaPenalty(lambda genes: False, 100)),
        lambda box: box.register("evaluate", Batched(), bonus=100),
        lambda box: box.register("evaluate", Overriding()),
        lambda box: box.register("map", lambda f, some: [(f(one)[0] + 100,) for one in some]),
    ],
    ids=["decorated", "bound", "subclass", "map"],
)
@pytest.mark.parametrize(
    ("loop", "apply"), [(evolve, map), (evolve, batch_map), (algorithms.eaSimple, batch_map)]
)
def test_a_batch_method_bypasses_nothing(toolbox, bits, change, loop, apply):
    toolbox.register("evaluate", Batched())
    toolbox.register("map", apply)
    change(toolbox)
    population, _ = loop(bits(), toolbox, 0.8, 0.2, 1, verbose=False)
    assert all(one.fitness.values[0] >= 100 for one in population)


def test_batch_map_gives_deaps_loops_whole_generations(toolbox, bits):
    toolbox.register("evaluate", evaluator := Batched())
    toolbox.register("map", batch_map)
    population, _ = algorithms.eaMuPlusLambda(bits(), toolbox, 20, 30, 0.8, 0.2, 2, verbose=False)
    assert evaluator.batches == [20, 30, 30]
    assert all(one.fitness.values == (sum(one),) for one in population)


def test_batch_map_is_otherwise_map():
    evaluator = Batched()
    assert batch_map(abs, iter([-1, 2])) == [1, 2]
    assert batch_map(evaluator, [[1], [2]], [10, 20]) == [(11,), (22,)]
    assert batch_map(evaluator, []) == evaluator.batches == []
    assert batch_map(evaluator, iter([[1], [2, 3]])) == [(1,), (5,)]
    evaluator.batch = lambda individuals: []
    with pytest.raises(ValueError, match="gave 0 results"):
        batch_map(evaluator, [[1]])


@pytest.mark.parametrize(("better", "weight"), [("lower", -2.0), ("higher", 2.0)])
@pytest.mark.parametrize(
    ("loop", "apply"),
    [(evolve, map), (evolve, lambda f, some: map(f, some)), (algorithms.eaSimple, batch_map)],
)
def test_a_weight_of_the_wrong_sign_is_refused(toolbox, bits, better, weight, loop, apply):
    toolbox.register("evaluate", type("Loss", (Batched,), {"better": property(lambda _: better)})())
    toolbox.register("map", apply)
    loop(bits(weights=(weight,)), toolbox, 0.8, 0.2, 1, verbose=False)
    with pytest.raises(ValueError, match=rf"Loss .* {better} is .* weights=\({weight / 2},\)"):
        loop(bits(weights=(-weight,)), toolbox, 0.8, 0.2, 1, verbose=False)


def test_a_fitness_with_its_own_setter_is_set_through_it(toolbox, bits):
    class Halved(base.Fitness):
        values = base.Fitness.values.setter(lambda self, new: self.setValues((new[0] / 2,)))

    population = bits(3, (-2.0,)) + bits(3, (-2.0,), Halved)
    expected = [(-2.0 * sum(one) / (1 + (at > 2)),) for at, one in enumerate(population)]
    for order in (1, -1):
        scored, _ = evolve(copy.deepcopy(population)[::order], toolbox, 0, 0, 0)
        assert [one.fitness.wvalues for one in scored] == expected[::order]


def test_evolve_resumes_and_prints_only_new_rows(toolbox, bits, capsys):
    first, state = bits(), random.getstate()
    unbroken = evolve(copy.deepcopy(first), toolbox, 0.6, 0.3, 5)
    random.setstate(state)
    population, logbook = evolve(first, toolbox, 0.6, 0.3, 2)
    logbook = pickle.loads(pickle.dumps(logbook))
    resumed = evolve(population, toolbox, 0.6, 0.3, 5, verbose=True, logbook=logbook)
    assert resumed == unbroken
    assert resumed[1] is logbook
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["3", "4", "5"]


def test_nan_becomes_the_worst_value(toolbox, bits):
    toolbox.register("evaluate", lambda genes: (nan, nan, 3))
    population, _ = evolve(bits(2, (2.0, -1.0, 1.0)), toolbox, 1, 0, 1)
    assert population[0].fitness.values == (-inf, inf, 3)


@pytest.mark.parametrize("result", [3.0, None, (1, 2), (), ("3",)])
def test_a_malformed_fitness_is_explained(toolbox, bits, result):
    toolbox.register("evaluate", lambda genes: result)
    with pytest.raises(ValueError, match=r"return \(value,\)"):
        evolve(bits(), toolbox, 0.8, 0.2, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cxpb": 0.9, "breeding": "or"}, "never both"),
        ({"breeding": "both"}, "breeding must be one of"),
        ({"mutpb": -0.1}, "mutpb"),
        ({"ngen": 2.5}, "ngen"),
        ({"population": []}, "at least 2"),
        ({"population": ()}, "must be a list"),
        ({"population": [[0], [1]]}, "fitness attribute"),
        ({"logbook": []}, "logbook"),
    ],
)
def test_arguments_are_checked_at_the_call(toolbox, bits, change, message):
    with pytest.raises(ValueError, match=message):
        iter_evolve(toolbox=toolbox, **{"population": bits(), "cxpb": 0.8, "mutpb": 0.2, **change})


def test_the_toolbox_is_checked_at_the_call(toolbox, bits):
    toolbox.unregister("mutate")
    with pytest.raises(ValueError, match="no 'mutate'"):
        iter_evolve(bits(), toolbox, 0.8, 0.2)


def test_elites_must_leave_a_slot_for_a_child(toolbox, bits):
    toolbox.register("elite", sel_elite, rate=0.9)
    with pytest.raises(ValueError, match="4 elites"):
        evolve(bits(4), toolbox, 0.8, 0, 1)


@pytest.mark.parametrize("alias", ["select", "elite"])
def test_a_selector_that_returns_copies_is_refused(toolbox, bits, alias):
    toolbox.register(alias, lambda pool, k=2: copy.deepcopy(pool[:k]))
    with pytest.raises(ValueError, match=f"toolbox.{alias} must return members"):
        evolve(bits(), toolbox, 0.8, 0.2, 1)


def test_a_selector_may_not_reorder_a_steady_state_population(toolbox, bits):
    toolbox.register("select", lambda pool, k: pool.reverse() or pool[:k])
    toolbox.register("replace", replace_sweep)
    with pytest.raises(ValueError, match="leave that list as it is"):
        evolve(bits(), toolbox, 0.8, 0.2, 1)


def test_changes_between_generations_take_effect(toolbox, bits):
    population = bits()
    run = iter_evolve(population, toolbox, 0.8, 0.2)
    next(run)
    toolbox.register("evaluate", lambda genes: (-1,))
    population += bits(2)
    generation = next(run)
    assert [one.fitness.values for one in population] == [(-1,)] * 22
    assert generation.logbook[-1]["nevals"] == len(generation.offspring) == 24


def test_the_logbook_is_laid_out_as_easimple_does(toolbox, bits, capsys):
    stats = tools.MultiStatistics(size=tools.Statistics(len))
    stats.register("max", max)
    _, stock = algorithms.eaSimple(bits(), toolbox, 1, 0, 3, stats, verbose=True)
    printed = capsys.readouterr().out
    evolve(bits(), toolbox, 1, 0, 3, stats)
    _, ours = evolve(bits(), toolbox, 1, 0, 3, stats, verbose=True)
    assert (ours, ours.chapters) == (stock, stock.chapters)
    assert capsys.readouterr().out == printed


def test_the_bit_string_recipe_compares_every_scheme(capsys):
    recipe = runpy.run_path(str(Path(__file__).parents[2] / "recipes" / "bit_string.py"))
    results = recipe["main"](population_size=20, generations=5, blocks=6, runs=1)
    assert len(results) == capsys.readouterr().out.count("elitism") == 8
    assert all(1 <= blocks <= 6 for blocks in results.values())
