"""The loop's shortcuts for deapx's own parts change no result."""

import copy
import functools
import random
import zlib

import pytest
from deap import base, creator, gp, tools

import deapx
from deapx.evolution import REPLACEMENTS

PSET = deapx.primitive_set(3)
Least = creator.MetaCreator("Least", base.Fitness, {"weights": (-1.0,)})
Constrained = creator.MetaCreator("Constrained", base.ConstrainedFitness, {"weights": (1.0,)})


class Counting(deapx.Tree):
    copies = 0

    def __deepcopy__(self, memo):
        copied = super().__deepcopy__(memo)
        copied.copies = self.copies + 1
        return copied


KINDS = {
    "tree": deapx.Tree,
    "creator": creator.MetaCreator("A", deapx.Tree, {"fitness": Least}),
    "stock": creator.MetaCreator("B", gp.PrimitiveTree, {"fitness": Least}),
    "constrained": creator.MetaCreator("C", deapx.Tree, {"fitness": Constrained}),
    "attribute": creator.MetaCreator("D", deapx.Tree, {"fitness": Least, "notes": list}),
    "own copy": Counting,
}


class Checksum:
    def __init__(self, noisy=False, fails_after=10**9):
        self.batches, self.noisy, self.fails_after = [], noisy, fails_after

    def __call__(self, tree):
        return (zlib.crc32(str(tree).encode()) % 50 + (self.noisy and random.random()),)

    def batch(self, trees):
        if len(self.batches) >= self.fails_after:
            raise KeyboardInterrupt
        self.batches.append(len(trees))
        return list(map(self, trees))


def make_toolbox(scheme, evaluator, **options):
    toolbox = deapx.gp.breeding_toolbox(
        PSET, replacement=scheme, max_depth=4, max_size=15, init_depth=(1, 3), **options
    )
    toolbox.register("evaluate", evaluator)
    return toolbox


def history(toolbox, kind=deapx.Tree, rates=(0.7, 0.2)):
    def describe(tree):
        extras = {name: value for name, value in vars(tree).items() if name != "fitness"}
        return type(tree), str(tree), type(tree.fitness), tree.fitness.wvalues, extras

    random.seed(0)
    first = [kind(toolbox.expr()) for _ in range(80)]
    return [
        ([*map(describe, step.population + step.offspring)], step.logbook[-1])
        for step in deapx.iter_evolve(first, toolbox, *rates, 3)
    ]


def without_shortcuts(toolbox):
    toolbox.register("clone", lambda tree: copy.deepcopy(tree))
    toolbox.register("map", lambda function, trees: map(function, trees))
    return toolbox


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("scheme", REPLACEMENTS)
def test_the_run_is_that_of_cloning_and_evaluating_each_child(scheme, kind):
    plain = without_shortcuts(make_toolbox(scheme, Checksum()))
    assert history(make_toolbox(scheme, Checksum()), kind) == history(plain, kind)


@pytest.mark.parametrize("scheme", ["sweep", "parents"])
@pytest.mark.parametrize("rates", [(0.7, 0.2), (0.9, 0.3)])
@pytest.mark.parametrize(
    "options",
    [
        {"tournament_size": 1},
        {"tournament_size": "adaptive", "mutation": "point", "leaf_rate": 0.1},
    ],
)
def test_steady_state_children_wait_for_larger_batches(scheme, rates, options):
    plain = without_shortcuts(make_toolbox(scheme, Checksum(), **options))
    quick = make_toolbox(scheme, evaluator := Checksum(), **options)
    assert history(quick, rates=rates) == history(plain, rates=rates)
    assert sum(evaluator.batches[1:]) > 4 * len(evaluator.batches[1:])


def test_children_do_not_wait_for_an_evaluator_that_draws():
    plain = without_shortcuts(make_toolbox("sweep", Checksum(noisy=True)))
    assert history(make_toolbox("sweep", Checksum(noisy=True))) == history(plain)


@pytest.mark.parametrize("alias", ["select", "mate", "mutate", "replace", "clone"])
def test_a_decorated_part_is_called_and_meets_no_waiting_child(alias):
    def watching(function):
        @functools.wraps(function)
        def watch(*args, **kwargs):
            seen.append(all(tree.fitness.valid for tree in population))
            return function(*args, **kwargs)

        return watch

    random.seed(0)
    seen, toolbox = [], make_toolbox("sweep", Checksum())
    toolbox.decorate(alias, watching)
    population = toolbox.population(n=80)
    deapx.evolve(population, toolbox, 0.7, 0.2, 2)
    assert set(seen) == {True}


def test_a_subclass_of_our_selector_meets_no_waiting_child():
    class Watching(deapx.AdaptiveTournament):
        def __call__(self, individuals, k):
            assert all(tree.fitness.valid for tree in individuals)
            return super().__call__(individuals, k)

    toolbox = make_toolbox("sweep", evaluator := Checksum())
    toolbox.register("select", Watching())
    history(toolbox)
    assert max(evaluator.batches[1:]) == 2


def test_a_stock_selector_meets_no_waiting_child():
    toolbox = make_toolbox("sweep", evaluator := Checksum())
    toolbox.register("select", tools.selTournament, tournsize=2)
    history(toolbox)
    assert max(evaluator.batches[1:]) == 2


def test_an_error_leaves_everyone_evaluated_and_nothing_waiting():
    random.seed(0)
    toolbox = make_toolbox("sweep", evaluator := Checksum(fails_after=4))
    population = toolbox.population(n=80)
    with pytest.raises(KeyboardInterrupt):
        deapx.evolve(population, toolbox, 0.8, 0.2, 1)
    assert len(set(map(id, population))) == 80
    assert all(tree.fitness.values == evaluator(tree) for tree in population)
    assert not deapx.sel_tournament(toolbox.population(n=2), 1, 2)[0].fitness.valid
