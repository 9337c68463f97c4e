import copy
import pickle
import random
from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, benchmarks, tools

import deapx
from deapx.evolution import REPLACEMENTS, budget, evolve, iter_evolve

TWO = (1.0, -1.0)
POINTS = tools.uniform_reference_points(2, 6)


def ids(individuals):
    return list(map(id, individuals))


@pytest.fixture
def two_objectives(toolbox):
    toolbox.register("evaluate", lambda genes: (sum(genes[:10]), sum(genes[5:])))
    return toolbox


@pytest.mark.parametrize("weights", [(1.0,), TWO, (-1.0, 2.0, 1.0)])
@pytest.mark.parametrize("extremes", [[], [np.inf, -np.inf]])
def test_fronts_and_crowding_are_deaps(bits, weights, extremes):
    for size in [1, 2, 3, *[30] * 20]:
        population, k = bits(size, weights), random.randint(0, size + 1)
        for one in population:
            one.fitness.values = random.choices([*range(6), *extremes], k=len(weights))
        fronts = tools.sortNondominated(population, k)
        assert list(map(ids, deapx.sort_nondominated(population, k))) == list(map(ids, fronts))
        stock, members = tools.selNSGA2(population, k), [one for f in fronts for one in f]
        theirs = np.array([vars(one.fitness).pop("crowding_dist") for one in members])
        chosen = deapx.sel_nsga2(population, k)
        ours, known = np.array([one.fitness.crowding_dist for one in members]), ~np.isnan(theirs)
        assert (ours[known] == theirs[known]).all()
        assert not np.isnan(ours).any()
        assert ids(chosen) == ids(stock) or not known.all()


def test_distinct_puts_repeats_last(scored):
    population = scored(3, 3, 3, 2, 1)
    assert [one[0] for one in deapx.sel_nsga2(population, 4, distinct=True)] == [3, 2, 1, 3]


def test_the_crowded_tournament_prefers_dominance_and_then_room(bits, force):
    population = end, middle, _, beaten = bits(4, (1.0, 1.0))
    for one, values in zip(population, [(0, 4), (2, 2), (4, 0), (1, 1)], strict=True):
        one.fitness.values = values
    force(0.3, 0, 0, 0.3, 0.8, 0.3, 0.3, 0.8, 0.8, 0)
    assert ids(deapx.sel_crowded(population, 5)) == ids([end, end, middle, middle, beaten])


def test_nsga2_reaches_the_hypervolume_of_deaps_own_loop_on_zdt1(toolbox, bits):
    def hypervolume(population):
        points = sorted(one.fitness.values for one in population)
        floors = np.minimum.accumulate([second for _, second in points])
        return np.diff([first for first, _ in points] + [11]) @ (11 - floors)

    bounds = {"low": 0, "up": 1, "eta": 20}
    toolbox.register("evaluate", benchmarks.zdt1)
    toolbox.register("clone", deapx.clone)
    toolbox.register("mate", tools.cxSimulatedBinaryBounded, **bounds)
    toolbox.register("mutate", tools.mutPolynomialBounded, indpb=0.2, **bounds)
    toolbox.register("select", tools.selTournamentDCD)
    toolbox.register("survive", deapx.sel_nsga2)
    stock = bits(24, (-1.0, -1.0))
    for one in stock:
        one[:] = [random.random() for _ in range(5)]
        one.fitness.values = toolbox.evaluate(one)
    ours, state = copy.deepcopy(stock), random.getstate()
    evolve(ours, toolbox, 0.9, 1.0, 50)
    random.setstate(state)
    tools.selNSGA2(stock, 24)
    for _ in range(50):
        children = algorithms.varAnd(toolbox.select(stock, 24), toolbox, 0.9, 1)
        for child in children:
            child.fitness.values = toolbox.evaluate(child)
        stock = tools.selNSGA2(stock + children, 24)
    assert hypervolume(ours) == hypervolume(stock) > 118


@pytest.mark.parametrize("size", [2, 3, 7, 8])
@pytest.mark.parametrize(
    "survive",
    [
        tools.selNSGA2,
        tools.selSPEA2,
        partial(tools.selNSGA3, ref_points=POINTS),
        tools.selBest,
        tools.selTournamentDCD,
        partial(tools.selTournament, tournsize=3),
    ],
)
def test_stock_selectors_work_at_any_size(two_objectives, bits, survive, size):
    two_objectives.register("select", tools.selTournamentDCD)
    two_objectives.register("survive", survive)
    population, logbook = evolve(bits(size, TWO), two_objectives, 0.7, 0.3, 4, lambda_=9)
    assert len(set(ids(population))) == size
    assert logbook.select("nevals") == [size, 9, 9, 9, 9]


def test_a_wrapped_selector_finds_distances_from_the_start(two_objectives, bits):
    two_objectives.register("select", lambda pool, k: tools.selTournamentDCD(pool, k))
    two_objectives.register("survive", tools.selNSGA2)
    assert len(evolve(bits(12, TWO), two_objectives, 0.9, 0.9, 2)[1]) == 3


@pytest.mark.parametrize("strategy", ["plus", "comma"])
def test_survivors_are_the_best_of_their_pool(toolbox, bits, strategy):
    toolbox.unregister("select")
    toolbox.register("survive", tools.selBest)
    parents = []
    for step in iter_evolve(bits(6), toolbox, 0.5, 0.3, 5, lambda_=10, strategy=strategy):
        if step.number:
            assert len(step.offspring) == 10
            pool = parents * (strategy == "plus") + step.offspring
            assert ids(step.population) == ids(tools.selBest(pool, 6))
        parents = step.population.copy()


def test_elites_outlive_any_survival(toolbox, bits):
    toolbox.register("survive", tools.selWorst)
    toolbox.register("elite", tools.selBest, k=2)
    elites = []
    for step in iter_evolve(bits(8), toolbox, 0.8, 0.2, 5, lambda_=9, strategy="comma"):
        assert set(ids(elites)) <= set(ids(step.population))
        elites = toolbox.elite(step.population)


def test_constraints_are_kept(toolbox, bits):
    def evaluate(genes):
        genes.fitness.constraint_violation = [sum(genes) > 8]
        return None if sum(genes) > 8 else (sum(genes), genes[0])

    toolbox.register("evaluate", evaluate)
    toolbox.register("survive", deapx.sel_nsga2)
    population, _ = evolve(bits(12, TWO, base.ConstrainedFitness), toolbox, 0.8, 0.2, 8)
    assert all(sum(one) <= 8 for one in population)


def test_contradictions_are_refused(toolbox, bits):
    run = partial(evolve, bits(), toolbox, 0.8, 0.2, 1)
    with pytest.raises(ValueError, match="need a survival step"):
        run(lambda_=5)
    toolbox.register("survive", lambda pool, k: pool[:3])
    with pytest.raises(ValueError, match="must return k individuals"):
        run()
    with pytest.raises(ValueError, match="lambda_ must be above 20"):
        run(strategy="comma")
    toolbox.register("replace", deapx.replace_sweep)
    with pytest.raises(ValueError, match="both 'survive' and a 'replace'"):
        run()


@pytest.mark.parametrize(
    "select", [tools.selNSGA2, tools.selSPEA2, partial(tools.selNSGA3, ref_points=POINTS)]
)
def test_a_survival_selector_is_no_select(two_objectives, bits, select):
    run = partial(evolve, bits(8, TWO), two_objectives, 0.8, 0.2, 1)
    two_objectives.register("select", select)
    with pytest.raises(ValueError, match="Register it as 'survive'"):
        run()
    two_objectives.register("elite", deapx.sel_elite, rate=0.2)
    with pytest.warns(UserWarning, match="Register it as 'survive'"):
        run()
    two_objectives.register("replace", deapx.replace_sweep)
    assert len(run()[1]) == 2


@pytest.fixture(params=[*REPLACEMENTS, "survive", "comma"])
def any_scheme(request, toolbox):
    """Register a scheme, and return the loop's options for it."""
    if request.param in REPLACEMENTS:
        toolbox.register("replace", REPLACEMENTS[request.param])
        return {}
    toolbox.register("survive", tools.selBest)
    return {"strategy": "comma", "lambda_": 30} if request.param == "comma" else {}


@pytest.mark.parametrize("breeding", ["or", "and"])
def test_improve_gets_each_new_individual_once(toolbox, bits, any_scheme, breeding):
    improved, first = [], bits(19)

    def improve(individuals):
        assert not any(one.fitness.valid for one in individuals)
        for one in individuals:
            one[0] += 100
        improved.extend((one, list(one)) for one in individuals)

    toolbox.register("improve", improve)
    toolbox.register("mate", lambda one, _: (one, one))
    population = [*first, first[0]]
    _, logbook = evolve(population, toolbox, 0.6, 0.2, 3, breeding=breeding, **any_scheme)
    assert len({id(one) for one, _ in improved}) == len(improved) == sum(logbook.select("nevals"))
    assert all(one == genes and one.fitness.values == (sum(genes),) for one, genes in improved)
    assert len(set(ids(population))) == 20


def test_improve_cannot_swap_individuals(toolbox, bits):
    toolbox.register("improve", lambda batch: batch.__setitem__(0, copy.deepcopy(batch[0])))
    with pytest.raises(ValueError, match="Edit each individual in place"):
        evolve(bits(), toolbox, 0.8, 0.2, 1)


@pytest.mark.parametrize("breeding", ["or", "and"])
def test_evaluations_meet_their_budget_exactly(toolbox, bits, any_scheme, breeding):
    calls = []
    toolbox.register("evaluate", lambda genes: calls.append(1) or (sum(genes),))
    run = partial(evolve, population := bits(), toolbox, 0.5, 0.2, breeding=breeding, **any_scheme)
    _, logbook = run(max_evaluations=77)
    for limit in (77, 78, 101):
        _, logbook = run(max_evaluations=limit, logbook=pickle.loads(pickle.dumps(logbook)))
        assert len(calls) == sum(logbook.select("nevals")) == limit
    assert len(population) == 20
    assert all(one.fitness.values == (sum(one),) for one in population)


def test_seconds_count_on_when_resuming(toolbox, bits, monkeypatch):
    calls = []
    monkeypatch.setattr(budget, "perf_counter", lambda: len(calls) / 20)
    toolbox.register("evaluate", lambda genes: calls.append(1) or (sum(genes),))
    population, logbook = evolve(bits(), toolbox, 0.8, 0.2, max_seconds=2.5)
    calls += [1] * 2000  # a pause between the runs
    for limit, seconds in [(2.5, [1, 2, 3]), (5, [1, 2, 3, 4, 5])]:
        evolve(population, toolbox, 0.8, 0.2, max_seconds=limit, logbook=logbook)
        assert logbook.select("seconds") == seconds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "never end"),
        ({"max_evaluations": 19}, "first population"),
        ({"max_seconds": 0}, "above"),
    ],
)
def test_impossible_budgets_are_refused(toolbox, bits, options, message):
    with pytest.raises(ValueError, match=message):
        evolve(bits(), toolbox, 0.8, 0.2, **options)
