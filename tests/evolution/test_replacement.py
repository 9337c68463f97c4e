"""Generations worked by hand. An individual is [value, 0], and mating adds 10 and -10."""

import functools

import pytest

from deapx.evolution import (
    Slots,
    cx_replace_parents,
    evolve,
    iter_evolve,
    replace_crowding,
    replace_generational,
    replace_parents,
    replace_sweep,
    sel_elite,
)


@pytest.fixture
def pick(toolbox):
    """Script the slots that each call of select returns."""

    def mate(first, second):
        first[0] += 10
        second[0] -= 10
        return first, second

    def script(*calls):
        slots = iter(calls)
        toolbox.register("select", lambda pool, k: [pool[slot] for slot in next(slots)])

    toolbox.register("mate", mate)
    return script


def values(population):
    return [one.fitness.values[0] for one in population]


@pytest.mark.parametrize(
    ("replace", "draws", "expected"),
    [
        (replace_parents, [0, 0], [21, -8, -7, 4]),
        (replace_crowding, [0, 0], [21, 2, 3, 4]),
        # 11 goes to slot 3 and -8 to slot 0, where it breeds with 3 to give 2 and -7.
        (replace_sweep, [0, 0.9, 0, 0, 0, 0], [-8, -7, 2, 11]),
    ],
)
def test_a_child_can_breed_at_once(toolbox, scored, pick, force, replace, draws, expected):
    toolbox.register("replace", replace)
    pick([0, 1], [0, 2])
    force(*draws)
    assert values(evolve(scored(1, 2, 3, 4), toolbox, 1, 0, 1)[0]) == expected


def test_generational_selects_once_from_the_old_population(toolbox, scored, pick):
    pick([0, 1, 0, 2])
    assert sorted(values(evolve(scored(1, 2, 3, 4), toolbox, 1, 0, 1)[0])) == [-8, -7, 11, 11]


def test_a_wrapped_generational_scheme_stays_generational(toolbox, scored, pick):
    toolbox.register("replace", replace_generational)
    toolbox.decorate("replace", lambda f: functools.wraps(f)(lambda *args: f(*args)))
    pick([0, 0, 1, 2])
    assert sorted(values(evolve(scored(1, 2, 3, 4), toolbox, 1, 0, 1)[0])) == [-8, -7, 11, 11]


def test_offspring_holds_overwritten_children_but_not_the_odd_one(toolbox, scored, pick):
    toolbox.register("replace", replace_parents)
    pick([0, 1], [1, 2])
    *_, last = iter_evolve(scored(1, 2, 3), toolbox, 1, 0, 1)
    assert values(last.offspring) == [11, -8, 2]
    assert values(last.population) == [11, 2, 3]


def test_crowding_lets_an_equal_child_in(toolbox, scored):
    toolbox.register("replace", replace_crowding)
    (parent,) = population = scored(1)
    evolve(population, toolbox, 0, 0, 1)
    assert population[0] is not parent


def test_crowding_sets_an_elites_child_against_the_non_elite_that_it_would_replace(scored, force):
    slots, (child,) = Slots(scored(1, 9, 7), elite=[1]), scored(5)
    force(0.4, 0.6)
    assert [replace_crowding(child, 1, slots) for _ in range(2)] == [0, None]


def test_one_step_evaluates_first_and_replaces_both_parents(toolbox, scored, pick):
    population = scored(1, 2, 3, 4)
    del population[1].fitness.values
    pick([2, 0])
    children = cx_replace_parents(population, toolbox)
    assert values(population) == [-9, 2, 13, 4]
    assert children[0] is population[2]
    assert children[1] is population[0]


def test_an_elites_child_takes_a_random_other_slot(toolbox, scored, pick, force):
    population = scored(1, 9, 3, 4)
    toolbox.register("elite", sel_elite, rate=0.25)
    pick([1, 0])
    force(0, 0.4)
    cx_replace_parents(population, toolbox)
    assert values(population) == [-9, 9, 19, 4]


@pytest.mark.parametrize("slot", [1, -1, 3])
def test_a_scheme_may_name_only_a_non_elite_slot(toolbox, scored, slot):
    toolbox.register("elite", sel_elite, rate=0.3)
    toolbox.register("replace", lambda child, parent, slots: slot)
    with pytest.raises(ValueError, match=f"replace returned {slot}"):
        evolve(scored(1, 9, 3), toolbox, 0, 0, 1)
