import random

import pytest
from deap import base, tools

from deapx.evolution import sel_tournament


class Most(base.Fitness):
    weights = (1.0,)


class Genes(list):
    def __init__(self, genes, fitness_class=Most):
        super().__init__(genes)
        self.fitness = fitness_class()


@pytest.fixture(autouse=True)
def _seed():
    random.seed(0)


@pytest.fixture
def toolbox():
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda genes: (sum(genes),))
    toolbox.register("select", sel_tournament, tournsize=3)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    return toolbox


@pytest.fixture
def bits():
    """Make unevaluated bit strings."""

    def make(n=20, weights=None, kind=base.Fitness):
        fitness = type("Score", (kind,), {"weights": weights}) if weights else Most
        return [Genes(random.choices([0, 1], k=16), fitness) for _ in range(n)]

    return make


@pytest.fixture
def scored():
    """Make individuals ``[value, 0]`` whose fitness is ``value``."""

    def make(*values):
        population = [Genes([value, 0]) for value in values]
        for individual in population:
            individual.fitness.values = (individual[0],)
        return population

    return make


@pytest.fixture
def force(monkeypatch):
    """Fix what ``random.random`` returns; every draw must be used."""
    draws = []

    def use(*values):
        draws.extend(values)
        monkeypatch.setattr(random, "random", lambda: draws.pop(0))

    yield use
    assert not draws
