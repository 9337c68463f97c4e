"""Many small formulas: boosted in several chains, which are averaged.

Each chain holds out other rows. The chains advance together, and stop when their pooled loss on
those rows stops falling, so the stopping point rests on many rows and none is wasted.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from deap import base

from deapx.additive.gain import GainFitness
from deapx.additive.monotone import Constraints
from deapx.additive.sums import TERM_NODES, TermFactory, fittest, rounded
from deapx.arrays import Floats, Ints, Positions
from deapx.draws import generator
from deapx.evolution import evolve
from deapx.tasks import Task, stratified_folds
from deapx.trees import Tree, TreeEvaluator
from deapx.trees.functions import softsign

_POPULATION, _SURVIVORS, _GENERATIONS = 60, 18, 4
_MOST_ROWS, _ROW_SHARE = 800, 0.6
_LEARNING_RATE, _RIDGE = 0.2, 1.0
# An average bears more boosting than one chain does, so the chains run past their best round.
_PATIENCE, _OVERRUN = 20, 1.2
_CENTRES = np.array([0.04, 0.12, 0.25, 0.37, 0.5, 0.63, 0.75, 0.88, 0.96])
_STEEPNESSES = np.array([0.35, 1, 3, 8])


def default_terms(n_rows: int) -> int:
    """Return the most terms for a table of this size."""
    return 1000 if n_rows < 3000 else min(max(n_rows // 7, 700), 4000)


@dataclass
class _Chain:
    training: Positions
    held_out: Positions
    X: Floats
    scores: Floats
    population: list[Tree] = field(default_factory=list)
    #: Each step's offset, weight and tree.
    steps: list[tuple[float, float, list[Any]]] = field(default_factory=list)


def boost(
    X: Floats,
    y: Floats,
    task: Task,
    factory: TermFactory,
    most_terms: int,
    rng: np.random.Generator,
    groups: Positions | None,
    *,
    weights: Floats | None = None,
    monotone: Ints | None = None,
) -> Tree:
    """Return a tree that gives scores for the response ``y``, from at most ``most_terms`` terms.

    ``groups`` are from `copy_groups`: held-out copies of training rows would never stop it.
    ``weights`` are positive and average 1. ``monotone`` has -1, 0 or 1 for each feature.
    """
    weights = np.ones(len(y)) if weights is None else weights
    constraints = None if monotone is None else Constraints(factory.sum_pset, monotone)
    # A large table has little variance to average away, and needs its terms for detail.
    n_chains, n_folds = (5, 5) if len(y) < 3000 else (2, 10)
    n_chains = min(n_chains, most_terms, len(y))
    folds = stratified_folds(task.strata(y), n_folds, rng, groups)
    prior = task.baseline(y, weights)
    chains = [
        _Chain(
            np.flatnonzero(folds != k),
            np.flatnonzero(folds == k),
            X[folds != k],
            np.full(len(y), prior),
        )
        for k in range(n_chains)
    ]
    toolbox, everywhere = factory.toolbox(TERM_NODES), TreeEvaluator(factory.sum_pset, X)
    stock = toolbox.population(n=max(1000, 2 * X.shape[1]))
    worthwhile = 1e-4 * sum(len(chain.held_out) for chain in chains)

    least, best = np.inf, 0
    for number in range(1, most_terms // n_chains + 1):
        for chain in chains:
            _advance(chain, y, task, toolbox, stock, factory, everywhere, rng, weights, constraints)
        loss = sum(
            task.loss(y[c.held_out], c.scores[c.held_out], weights[c.held_out]) for c in chains
        )
        if loss < least - worthwhile:
            least, best = loss, number
        if number > max(best * _OVERRUN, best + _PATIENCE):
            break
    steps = [step for chain in chains for step in chain.steps[: int(best * _OVERRUN) + 1]]
    offset = prior + sum(step[0] for step in steps) / n_chains
    terms = [(rounded(weight / n_chains, 4), tree) for _, weight, tree in steps if weight]
    return factory.total(rounded(offset, 6), terms)


def _advance(
    chain: _Chain,
    y: Floats,
    task: Task,
    toolbox: base.Toolbox,
    stock: list[Tree],
    factory: TermFactory,
    everywhere: TreeEvaluator,
    rng: np.random.Generator,
    weights: Floats,
    constraints: Constraints | None,
) -> None:
    """Evolve one more term for a chain, and take a short Newton step along it."""
    gradient, hessian = task.derivatives(y[chain.training], chain.scores[chain.training])
    gradient, hessian = gradient * weights[chain.training], hessian * weights[chain.training]
    n_rows = min(_MOST_ROWS, max(_ROW_SHARE * len(gradient), 40))
    constant = np.ones((1, len(gradient)))
    fitness = GainFitness(
        factory.sum_pset,
        chain.X,
        gradient,
        hessian,
        constant,
        n_rows=n_rows,
        rng=rng,
        ridge=_RIDGE,
    )
    fitness.node_cost, fitness.constraints = 0.1 * fitness.noise, constraints
    toolbox.register("evaluate", fitness)
    population = generator().sample(chain.population, min(len(chain.population), _SURVIVORS))
    population += map(toolbox.clone, generator().sample(stock, _POPULATION - len(population)))
    for tree in population:
        del tree.fitness.values
    chain.population, _ = evolve(population, toolbox, 0.7, 0.3, _GENERATIONS)

    nodes = _centred(fittest(population), fitness, factory)
    values = softsign(everywhere.values([Tree(nodes)])[0])
    if not np.isfinite(values).all():
        chain.steps.append((0.0, 0.0, nodes))
        return
    mean = values[chain.training] @ hessian / hessian.sum()
    centred = values[chain.training] - mean
    weight = -_LEARNING_RATE * (centred @ gradient) / (centred**2 @ hessian + _RIDGE)
    if constraints is not None and not constraints.allows(Tree(nodes), weight):
        weight = 0.0
    offset = -_LEARNING_RATE * gradient.sum() / (hessian.sum() + _RIDGE) - weight * mean
    chain.scores += offset + weight * values
    chain.steps.append((offset, weight, nodes))


def _centred(tree: Tree, fitness: GainFitness, factory: TermFactory) -> list[Any]:
    """The best of ``steepness * (tree - centre)``: evolution is slow to find such constants."""
    values = fitness.evaluator.values([tree])[0]
    if not np.isfinite(values).all():
        return list(tree)
    quantiles = np.sort(values)[(_CENTRES * len(values)).astype(np.intp)]
    spread = (quantiles[-2] - quantiles[1]) / 2 or values.std() or 1.0
    # Rounded, or a model file would list the values of training rows.
    quantiles = quantiles.round(1 - int(np.floor(np.log10(np.clip(spread, 1e-100, 1e100)))))
    centres = np.append(0.0, np.repeat(quantiles, len(_STEEPNESSES)))
    steepnesses = np.append(1.0, np.tile(_STEEPNESSES / max(spread, 1e-100), len(quantiles)))
    best = int(fitness.gains((values - centres[:, None]) * steepnesses[:, None]).argmax())
    if not best:
        return list(tree)
    shifted = factory.call("sub", tree, rounded(centres[best], 5))
    return factory.call("mul", rounded(steepnesses[best], 3), shifted)
