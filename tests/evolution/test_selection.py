import pickle
import random

import pytest
from deap import algorithms, base, tools

from deapx.evolution import (
    REPLACEMENTS,
    AdaptiveTournament,
    cx_replace_parents,
    elite_count,
    evolve,
    iter_evolve,
    sel_elite,
    sel_tournament,
)


@pytest.mark.parametrize(
    ("size", "rate", "count"),
    [(50, 0.29, 15), (100, 0.29, 29), (25, 0.1, 3), (24, 0.1, 2), (9, 1e-9, 1), (9, 0, 0)],
)
def test_elite_count_rounds_half_up(size, rate, count):
    assert elite_count(size, rate) == count


def test_elites_are_the_best_and_the_earlier_wins_a_tie(scored):
    population = scored(2, 5, 2, 1)
    assert list(map(id, sel_elite(population, 0.5))) == [id(population[1]), id(population[0])]


def test_the_best_entrant_wins_and_the_first_drawn_wins_a_tie(scored, force):
    population = scored(2, 5, 2, 1)
    force(0.9, 0.3, 0.0, 0.5, 0.0, 0.99)
    winners = sel_tournament(population, 2, 3)
    assert list(map(id, winners)) == [id(population[1]), id(population[2])]


def test_a_fitness_class_with_its_own_order_is_obeyed(bits, force):
    class Backwards(base.Fitness):
        def __lt__(self, other):
            return self.wvalues > other.wvalues

        def __le__(self, other):
            return self.wvalues >= other.wvalues

    high, low = population = bits(2, (1.0,), Backwards)
    high.fitness.values, low.fitness.values = (2,), (1,)
    force(0, 0.5)
    assert sel_tournament(population, 1, 2)[0] is low
    assert sel_elite(population, 0.5)[0] is low


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda some: sel_tournament(some, 1, 0), "tournsize"),
        (lambda some: sel_tournament(some, 1.5, 2), "k"),
        (lambda some: sel_tournament([], 1, 2), "individuals"),
        (lambda some: sel_elite(some, 10), "rate"),
        (lambda some: AdaptiveTournament(patience=0), "patience"),
        (lambda some: AdaptiveTournament(3, max_tournsize=2), "max_tournsize"),
    ],
)
def test_bad_arguments_are_named(scored, call, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        call(scored(1, 2))


def test_the_tournament_grows_when_the_best_mean_is_not_beaten(scored):
    select, sizes = AdaptiveTournament(2, 2, max_tournsize=4), []
    for mean in [5, 4, 6, 5, 6, 5, 7, 7, 7, 7, 7]:
        select(scored(mean - 1, mean + 1, float("-inf")), 3)
        sizes.append(select.tournsize)
    assert sizes == [2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4]


@pytest.fixture
def stalled(toolbox):
    toolbox.register("evaluate", lambda genes: (1,))
    toolbox.register("select", tournament := AdaptiveTournament(2, patience=2))
    return tournament


@pytest.mark.parametrize("scheme", REPLACEMENTS)
def test_it_adapts_behind_a_wrapper_and_resets_for_each_run(toolbox, bits, stalled, scheme):
    toolbox.decorate("select", lambda select: lambda *args: select(*args))
    toolbox.register("replace", REPLACEMENTS[scheme])
    toolbox.register("elite", sel_elite, rate=0.5)
    for _ in range(2):
        sizes = [stalled.tournsize for _ in iter_evolve(bits(), toolbox, 0.8, 0.2, 6)]
        assert sizes[1:] == [2, 2, 3, 3, 4, 4]


def test_two_like_tournaments_in_one_run_count_each_generation_once(toolbox, bits, stalled):
    other = AdaptiveTournament(2, patience=2)
    toolbox.register("select", lambda pool, k: stalled(pool, 1) + other(pool, k - 1))
    evolve(bits(), toolbox, 0, 1, 6)
    assert stalled.tournsize == other.tournsize == 4


def test_it_adapts_in_other_loops(toolbox, bits, stalled):
    evolve(bits(), toolbox, 0.8, 0.2, 9)
    algorithms.eaSimple(bits(), toolbox, 0.5, 0.2, 5, verbose=False)
    assert stalled.tournsize == 4
    stalled.reset()
    population = bits(20)
    for _ in range(25):
        cx_replace_parents(population, toolbox)
    assert stalled.tournsize == 3


def test_a_new_tournament_resumes_from_a_pickled_logbook(toolbox, bits, stalled):
    *_, last = iter_evolve(bits(), toolbox, 0.8, 0.2, 4)
    logbook = pickle.loads(pickle.dumps(last.logbook))
    toolbox.register("select", fresh := pickle.loads(pickle.dumps(AdaptiveTournament(2, 2))))
    resumed = iter_evolve(last.population, toolbox, 0.8, 0.2, 7, logbook=logbook)
    assert [fresh.tournsize for _ in resumed] == [4, 4, 5]


def test_win_rates_match_the_stock_tournament(scored):
    population = scored(*random.sample(range(10), 10))
    ours, stock = (
        sum(winner[0] for winner in select(population, 5000, 3)) / 5000
        for select in (sel_tournament, tools.selTournament)
    )
    assert ours == pytest.approx(stock, abs=0.15)
