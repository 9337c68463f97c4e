import gc
import itertools
import random
from collections import Counter

import numpy as np
import pytest
from deap import algorithms, tools
from scipy.stats import chisquare, median_abs_deviation

import deapx
from deapx.draws import drawing_from
from deapx.evolution import REPLACEMENTS, lexicase, sel_lexicase

TABLE = np.array(
    [
        [0, 3, 2, 5],
        [0, 3, 2, 5],
        [1, 0, 4, 2],
        [4, 1, 0, 2],
        [0, 0, 7, np.nan],
        [2, 2, 1, 0],
        [9, 4, 3, 3],
        [1, 1, 1, 1],
    ]
)


def exact_chances(table, epsilon, sample):
    def deviation(column):
        return np.median(np.abs(column - np.median(column)))

    table, chances = np.where(np.isnan(table), np.inf, table), np.zeros(len(table))
    for order in itertools.permutations(range(table.shape[1]), sample):
        alive = np.arange(len(table))
        for case in order:
            column, tolerance = table[alive, case], epsilon
            if isinstance(epsilon, str):
                with np.errstate(invalid="ignore"):
                    tolerance = deviation(table[:, case] if epsilon == "auto" else column)
            alive = alive[column <= column.min() + np.nan_to_num(tolerance, posinf=0)]
        chances[alive] += 1 / len(alive)
    return chances / chances.sum()


def assert_drawn_with(chances, picks):
    counts = np.bincount(picks, minlength=len(chances))
    assert not counts[chances == 0].any()
    assert chisquare(counts[chances > 0], chances[chances > 0] * len(picks)).pvalue > 1e-4


@pytest.mark.parametrize("epsilon", [0, 1, "auto", "dynamic"])
def test_chances_are_those_of_all_orders(epsilon):
    picks = sel_lexicase(range(8), 40_000, TABLE.__getitem__, epsilon=epsilon)
    assert_drawn_with(exact_chances(TABLE, epsilon, 4), picks)


@pytest.mark.parametrize("sample", [2, 0.5])
def test_each_call_draws_its_own_sample(sample):
    picks = [sel_lexicase(range(8), 1, TABLE.__getitem__, sample=sample)[0] for _ in range(1500)]
    assert_drawn_with(exact_chances(TABLE, 0, 2), picks)


@pytest.mark.parametrize("size", [1, 2, 3, 8, 9, 40])
def test_deviations_are_scipys(size):
    rng = np.random.default_rng(size)
    rows = np.sort(rng.exponential(size=(300, size)).round(1))
    rows[::2, size // 2 + 1 :] *= 50
    rows[::3, size - (size - 1) // 2 :] = np.inf
    found = [lexicase._deviation(row, rng.permutation(size), np.empty(2 * size)) for row in rows]
    assert found == pytest.approx(median_abs_deviation(rows, axis=1))


def test_without_errors_it_selects_as_deap_does(bits):
    population = bits(6, weights=(-1.0, 2.0, -0.5))
    for one in population:
        one.fitness.values = [random.random() for _ in range(3)]
    ours = Counter(map(id, sel_lexicase(population, 4000, epsilon="dynamic")))
    theirs = Counter(map(id, tools.selAutomaticEpsilonLexicase(population, 1000)))
    assert all(abs(ours[key] / 4000 - theirs[key] / 1000) < 0.06 for key in ours | theirs)


def test_it_draws_from_the_fits_generator():
    state = random.getstate()
    with drawing_from(random.Random(0)):
        sel_lexicase(range(8), 5, TABLE.__getitem__, sample=2)
    assert random.getstate() == state


@pytest.mark.parametrize("scheme", [*REPLACEMENTS, "survive", "eaSimple"])
def test_errors_are_asked_for_once_and_stay_with_their_individual(toolbox, bits, scheme):
    asked = []

    def errors(individuals):
        asked.extend(one.fitness.wvalues for one in individuals)
        return 1 - np.array(individuals)

    def select(pool, k):
        state = random.getstate()
        afresh = sel_lexicase(pool, k, lambda individuals: 1 - np.array(individuals))
        random.setstate(state)
        chosen = sel_lexicase(pool, k, errors)
        assert list(map(id, chosen)) == list(map(id, afresh))
        return chosen

    toolbox.register("select", select)
    toolbox.register("elite", deapx.sel_elite, rate=0.2)
    toolbox.register("replace", REPLACEMENTS.get(scheme, deapx.replace_generational))
    if scheme == "survive":
        toolbox.register("survive", select)
    loop = algorithms.eaSimple if scheme == "eaSimple" else deapx.evolve
    _, logbook = loop(bits(), toolbox, 0.6, 0.2, 6, verbose=False)
    assert 40 < len(set(map(id, asked))) == len(asked) <= sum(logbook.select("nevals"))
    assert len(lexicase._TABLES[errors].digests) <= 40
    count = len(lexicase._TABLES)
    errors = None
    gc.collect()
    assert len(lexicase._TABLES) < count


def test_a_sample_lasts_for_one_generation(toolbox, bits, monkeypatch):
    samples, choose = [], lexicase._choose
    monkeypatch.setattr(
        lexicase, "_choose", lambda *given: samples.append(frozenset(given[3])) or choose(*given)
    )
    toolbox.register("select", sel_lexicase, errors=lambda pool: np.array(pool), sample=0.5)
    toolbox.register("replace", deapx.replace_sweep)
    deapx.evolve(bits(), toolbox, 0.8, 0.2, 3)
    assert len(samples) >= 30
    assert [len(sample) for sample, _ in itertools.groupby(samples)] == [8, 8, 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": -1}, "epsilon must"),
        ({"epsilon": "mad"}, "epsilon must"),
        ({"sample": 1.5}, "sample must"),
        ({"sample": 0}, "sample must"),
        ({"errors": lambda pool: TABLE.T}, "a row for each individual"),
        ({"errors": lambda pool: TABLE[:, 0]}, "a row for each individual"),
        ({"errors": lambda pool: None}, "a row for each individual"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sel_lexicase(range(8), 2, **{"errors": TABLE.__getitem__} | options)


def test_a_fitness_in_place_of_its_errors_is_refused():
    fitness = deapx.ErrorFitness(deapx.primitive_set(1), [[1.0]], [1.0])
    with pytest.raises(TypeError, match=r"fitness\.case_errors"):
        sel_lexicase(range(8), 2, fitness)
