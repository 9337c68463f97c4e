"""DEAP toolboxes that evolve trees, with every part registered in the ordinary way."""

from collections.abc import Callable, Sequence
from functools import partialmethod
from math import inf
from numbers import Real
from typing import Any, Literal

from deap import base, gp
from numpy.typing import ArrayLike

from deapx.checks import check_choice, check_count, check_rate
from deapx.evolution import (
    REPLACEMENTS,
    AdaptiveTournament,
    seeded_random,
    sel_elite,
    sel_tournament,
)
from deapx.gp.error_fitness import ErrorFitness
from deapx.gp.fitness import AUCFitness
from deapx.gp.tuning import tune_constants
from deapx.trees import Tree, clone, cx_subtree, gen_half_and_half, mut_point, mut_subtree
from deapx.trees.generation import MAX_DEPTH
from deapx.trees.weighted import tree_class

#: Also the most entrants to a tournament.
MAX_POPULATION = 10_000_000
# Children inherit tuned constants, so the steps add up over the generations.
_TUNING_STEPS = 4


class _GPToolbox(base.Toolbox):
    """Looks ``expr`` and ``individual`` up when called, so that registering them takes effect."""

    _weights: tuple[float, ...] = (1.0,)

    def _individual(self) -> Tree:
        return tree_class(self._weights)(self.expr())

    def _population(self, n: int) -> list[Any]:
        return [self.individual() for _ in range(check_count("n", n, 0, MAX_POPULATION))]

    # Registering bound methods would make a cycle, and keep the data alive after a run.
    individual = partialmethod(_individual)
    population = partialmethod(_population)

    def unregister(self, alias: str) -> None:
        """Remove an alias, but for the two class attributes: registering overrides those."""
        if alias in vars(self) or alias not in ("individual", "population"):
            super().unregister(alias)


def gp_toolbox(
    pset: gp.PrimitiveSetTyped,
    X: ArrayLike,
    y: ArrayLike,
    tournament_size: int | Literal["adaptive"] = 2,
    elitism: float = 0.1,
    replacement: str | Callable[..., Any] = "generational",
    max_depth: int = MAX_DEPTH,
    *,
    max_size: int | None = None,
    init_depth: tuple[int, int] | None = None,
    leaf_rate: float | None = None,
    mutation: Literal["subtree", "point"] = "subtree",
    n_jobs: int = 1,
) -> base.Toolbox:
    """Return a toolbox for `evolve` that maximises the AUC of trees on ``X`` and ``y``.

    It registers ``expr``, ``individual``, ``population``, ``clone``, ``evaluate``, ``select``,
    ``mate``, ``mutate``, ``elite`` and ``replace``; register any of them again to change it.
    It also carries ``pset``, ``X`` and ``y``. The defaults are the configuration G2E of
    Fitzgerald & Ryan, "Selection Bias and Generalisation Error in Genetic Programming".

    Parameters
    ----------
    pset, X, y, n_jobs
        As for `AUCFitness`.
    tournament_size
        Entrants to a tournament, or ``"adaptive"`` for an `AdaptiveTournament`.
    elitism
        The share of the population that is never overwritten.
    replacement
        ``"generational"``, ``"parents"``, ``"sweep"``, ``"crowding"``, or a function.
    max_depth, max_size
        Limits on depth and on the number of nodes, for new trees and for children.
    init_depth
        The range of depths of the first trees: 2 to 6, or to ``max_depth`` if that is less.
    leaf_rate
        The chance that a crossover point is a leaf. By default all nodes are alike.
    mutation
        ``"subtree"`` or ``"point"``.
    """
    toolbox = breeding_toolbox(
        pset,
        tournament_size,
        elitism,
        replacement,
        max_depth,
        max_size=max_size,
        init_depth=init_depth,
        leaf_rate=leaf_rate,
        mutation=mutation,
    )
    toolbox.register("evaluate", AUCFitness(pset, X, y, n_jobs=n_jobs))
    toolbox.X, toolbox.y = X, y
    return toolbox


def regression_toolbox(
    pset: gp.PrimitiveSetTyped,
    X: ArrayLike,
    y: ArrayLike,
    tournament_size: int | Literal["adaptive"] = 4,
    elitism: float = 0.02,
    *,
    max_size: int | None = 30,
    sample_weight: ArrayLike | None = None,
    n_jobs: int = 1,
) -> base.Toolbox:
    """Return a toolbox for `evolve` that minimises the mean squared error of trees.

    It has what a `gp_toolbox` has, and ``improve``, which takes a few steps of `tune_constants`
    on every new tree. Nothing is scaled, so a tree's value is its prediction of ``y``. The first
    trees have depths of 1 to 3.

    Parameters
    ----------
    pset, X, y, sample_weight, n_jobs
        As for `ErrorFitness`.
    tournament_size, elitism, max_size
        As for `gp_toolbox`.
    """
    toolbox = breeding_toolbox(
        pset, tournament_size, elitism, max_size=max_size, init_depth=(1, 3), weights=(-1.0,)
    )
    data: dict[str, Any] = {"pset": pset, "X": X, "y": y, "sample_weight": sample_weight}
    toolbox.register("evaluate", ErrorFitness(**data, n_jobs=n_jobs))
    toolbox.register("improve", tune_constants, **data, steps=_TUNING_STEPS)
    toolbox.X, toolbox.y = X, y
    return toolbox


def breeding_toolbox(
    pset: gp.PrimitiveSetTyped,
    tournament_size: int | Literal["adaptive"] = 2,
    elitism: float = 0.1,
    replacement: str | Callable[..., Any] = "generational",
    max_depth: int = MAX_DEPTH,
    *,
    max_size: int | None = None,
    init_depth: tuple[int, int] | None = None,
    leaf_rate: float | None = None,
    mutation: Literal["subtree", "point"] = "subtree",
    weights: Sequence[float] = (1.0,),
) -> base.Toolbox:
    """Return a `gp_toolbox` without data or ``evaluate``, for a fitness of your own.

    Parameters
    ----------
    pset, tournament_size, elitism, replacement, max_depth
        As for `gp_toolbox`.
    max_size, init_depth, leaf_rate, mutation
        As for `gp_toolbox`.
    weights
        The weights of the trees' fitness, one for each objective: ``(-1.0,)`` minimises.
    """
    limits = {
        "max_depth": check_count("max_depth", max_depth, 0),
        "max_size": None if max_size is None else check_count("max_size", max_size),
    }
    least, most = _initial_depths(init_depth, max_depth)
    check_choice("mutation", mutation, ("subtree", "point"))
    if not callable(replacement):
        check_choice("replacement", replacement, REPLACEMENTS)
        replacement = REPLACEMENTS[replacement]
    if leaf_rate is not None:
        check_rate("leaf_rate", leaf_rate)

    toolbox = _GPToolbox()
    toolbox._weights = _checked_weights(weights)
    if isinstance(tournament_size, str):
        check_choice("tournament_size, if not a number,", tournament_size, ["adaptive"])
        toolbox.register("select", AdaptiveTournament())
    else:
        size = check_count("tournament_size", tournament_size, 1, MAX_POPULATION)
        toolbox.register("select", sel_tournament, tournsize=size)
    toolbox.register("elite", sel_elite, rate=check_rate("elitism", elitism))
    toolbox.register("replace", replacement)
    toolbox.register("expr", gen_half_and_half, pset=pset, min_=least, max_=most, **limits)
    toolbox.register("clone", clone)
    toolbox.register("mate", cx_subtree, leaf_rate=leaf_rate, **limits)
    if mutation == "subtree":
        toolbox.register("mutate", mut_subtree, pset=pset, **limits)
    else:
        toolbox.register("mutate", mut_point, pset=pset)
    toolbox.pset = pset
    return toolbox


def as_individuals(toolbox: base.Toolbox, trees: Sequence[Sequence[Any]]) -> list[Any]:
    """Return unevaluated copies of trees, of the class and so of the fitness that is registered."""
    if not trees:
        return []
    with seeded_random(0):  # the sample must not use up the run's draws
        kind = type(toolbox.population(n=1)[0])
    return [kind(tree) for tree in trees]


def _checked_weights(weights: Any) -> tuple[float, ...]:
    listed = isinstance(weights, tuple | list) and len(weights) > 0
    if not listed or not all(isinstance(w, Real) and 0 < abs(float(w)) < inf for w in weights):
        raise ValueError(
            f"weights must be a tuple with a number other than 0 for each objective, such as "
            f"(-1.0,) to minimise, not {weights!r}."
        )
    return tuple(map(float, weights))


def _initial_depths(init_depth: Any, max_depth: int) -> tuple[int, int]:
    if init_depth is None:
        init_depth = (2, max(min(6, max_depth), 2))
    if not isinstance(init_depth, tuple | list) or len(init_depth) != 2:
        raise ValueError(f"init_depth must be a pair such as (2, 6), not {init_depth!r}.")
    least = check_count("init_depth[0]", init_depth[0], 0)
    most = check_count("init_depth[1]", init_depth[1], least)
    if most > max_depth:
        raise ValueError(
            f"The first trees would reach depth {most}, above max_depth={max_depth}. "
            "Lower init_depth or raise max_depth."
        )
    return least, most
