"""Many small formulas: boosted in several chains, which are averaged.

Each chain holds out other rows. The chains advance together, and stop when their pooled loss on
those rows stops falling, so the stopping point rests on many rows and none is wasted.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deapx.additive.boxes import BoxGrower
from deapx.additive.gain import GainFitness
from deapx.additive.monotone import Constraints
from deapx.additive.stagewise import take_steps
from deapx.additive.sums import TermFactory
from deapx.arrays import Floats, Ints, Mask, Positions
from deapx.draws import generator
from deapx.evolution import evolve
from deapx.formulas.rounding import rounded
from deapx.tasks import Task, stratified_folds
from deapx.trees import Tree, TreeEvaluator

_MOST_STEPS, _MOST_RATE, _MOST_CONDITIONS = 24, 0.35, 6
_MOST_NODES = 6 * _MOST_CONDITIONS - 1  # those of the largest box
_SURVIVORS, _GENERATIONS, _FINALISTS = 18, 4, 8
# Random trees in each population: more on a wide table, to give its columns a hearing.
_NEWCOMERS, _MOST_NEWCOMERS = 38, 200
_MOST_ROWS, _ROW_SHARE, _RIDGE = 1500, 0.6, 1.0
# An average bears more boosting than one chain does, so the chains run past their best round.
_PATIENCE, _OVERRUN = 50, 1.2
_CENTRES = np.array([0.04, 0.12, 0.25, 0.37, 0.5, 0.63, 0.75, 0.88, 0.96])
_STEEPNESSES = np.array([0.35, 1, 3, 8])


def default_terms(n_rows: int) -> int:
    """Return the most terms for a table of this size."""
    return min(max(2 * n_rows, 2000), 4000)


class _Pace(NamedTuple):
    """A round's number of steps, their learning rate, and the most conditions in its boxes."""

    steps: int
    rate: float
    depth: int


def _pace(done: int, limit: int, explained: float, depth: int) -> _Pace:
    """Start with small, smooth steps, among which a noisy table stops, and then get bolder.

    ``explained`` is the share of the held-out loss that is gone after ``done`` steps of ``limit``.
    """
    steps = min(2 + done // 8 + int(8 * explained), _MOST_STEPS, limit - done)
    rate = max(0.1 + 0.3 * explained, 8 / limit)  # a low limit leaves no time for caution
    return _Pace(steps, min(rate, _MOST_RATE), min(1 + done // 20, depth))


class _Round(NamedTuple):
    """What one round adds to a chain's sum."""

    offset: float
    terms: list[tuple[float, Tree]]


@dataclass
class _Chain:
    training: Positions
    held_out: Positions
    scores: Floats
    population: list[Tree] = field(default_factory=list)
    rounds: list[_Round] = field(default_factory=list)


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
    # A large table has less variance to average away, and needs its terms for detail.
    n_chains, n_folds = (5, 5) if len(y) < 3000 else (4, 10)
    n_chains = min(n_chains, most_terms, len(y))
    folds = stratified_folds(task.strata(y), n_folds, rng, groups)
    weights = np.ones(len(y)) if weights is None else weights
    prior = task.baseline(y, weights)
    chains = [
        _Chain(np.flatnonzero(folds != k), np.flatnonzero(folds == k), np.full(len(y), prior))
        for k in range(n_chains)
    ]
    _Booster(X, y, weights, task, factory, rng, monotone).run(chains, most_terms // n_chains)
    rounds = [each for chain in chains for each in chain.rounds]
    offset = prior + sum(each.offset for each in rounds) / n_chains
    terms = [
        (rounded(weight / n_chains, 4), tree) for each in rounds for weight, tree in each.terms
    ]
    return factory.total(rounded(offset, 6), terms)


class _Booster:
    """Advances chains on one response."""

    def __init__(
        self,
        X: Floats,
        y: Floats,
        weights: Floats,
        task: Task,
        factory: TermFactory,
        rng: np.random.Generator,
        monotone: Ints | None,
    ) -> None:
        self._X, self._y, self._weights = X, y, weights
        self._task, self._factory, self._rng = task, factory, rng
        self._constraints = None if monotone is None else Constraints(factory.sum_pset, monotone)
        self._toolbox = factory.toolbox(_MOST_NODES)
        self._stock = self._toolbox.population(n=max(1000, 2 * X.shape[1]))
        self._newcomers = min(max(X.shape[1] // 2, _NEWCOMERS), _MOST_NEWCOMERS)
        # A class of a few dozen rows cannot tell a small box from chance.
        rarest = np.unique(task.strata(y), return_counts=True)[1].min()
        self._depth = _MOST_CONDITIONS if rarest >= 60 else 2
        self._grower = BoxGrower(self._toolbox.pset, monotone)
        self._evaluator = TreeEvaluator(factory.sum_pset, X)

    def run(self, chains: list[_Chain], limit: int) -> None:
        """Give each chain up to ``limit`` steps, and keep the rounds that validation supports."""
        worthwhile = 1e-4 * sum(len(chain.held_out) for chain in chains)
        first = sum(map(self._held_out_loss, chains)) or 1.0
        least, best, done, starts = np.inf, 0, 0, []
        while done < limit and done <= max(best * _OVERRUN, best + _PATIENCE):
            pace = _pace(done, limit, max(1 - least / first, 0), self._depth)
            for chain in chains:
                self._advance(chain, pace)
            starts.append(done)
            done += pace.steps
            if (loss := sum(map(self._held_out_loss, chains))) < least - worthwhile:
                least, best = loss, done
        for chain in chains:
            del chain.rounds[sum(start <= best * _OVERRUN for start in starts) :]

    def _held_out_loss(self, chain: _Chain) -> float:
        rows = chain.held_out
        return self._task.loss(self._y[rows], chain.scores[rows], self._weights[rows])

    def _advance(self, chain: _Chain, pace: _Pace) -> None:
        """Evolve candidates for a chain, and take short Newton steps along the best of them."""
        gradient, hessian = self._task.derivatives(self._y, chain.scores)
        gradient, hessian = gradient * self._weights, hessian * self._weights
        gradient[chain.held_out] = hessian[chain.held_out] = 0
        trees = self._candidates(chain, self._fitness(gradient, hessian, len(chain.training)), pace)
        values, signs = self._evaluator.values(trees), self._signs(trees)
        offset, weights, changes = take_steps(
            values, gradient, hessian, signs, pace.steps, pace.rate
        )
        chain.scores += changes
        terms = [term for term in zip(weights.tolist(), trees, strict=True) if term[0]]
        chain.rounds.append(_Round(offset, terms))

    def _fitness(self, gradient: Floats, hessian: Floats, n_training: int) -> GainFitness:
        fitness = GainFitness(
            self._factory.sum_pset,
            self._X,
            gradient,
            hessian,
            np.ones((1, len(gradient))),
            n_rows=min(_MOST_ROWS, max(_ROW_SHARE * n_training, 40)),
            rng=self._rng,
            ridge=_RIDGE,
        )
        fitness.node_cost, fitness.constraints = 0.1 * fitness.noise, self._constraints
        return fitness

    def _candidates(self, chain: _Chain, fitness: GainFitness, pace: _Pace) -> list[Tree]:
        """Evolve boxes, survivors and random trees together. Return the fittest, and the boxes.

        The boxes stay because each suits a later step, whereas the fittest all suit the first.
        """
        toolbox, individual = self._toolbox, type(self._stock[0])
        recent = [tree for each in chain.rounds[-5:] for _, tree in each.terms]
        boxes = self._grower.grow(fitness, pace.steps, pace.depth, pace.rate, self._rng, recent)
        population = generator().sample(chain.population, min(len(chain.population), _SURVIVORS))
        newcomers = self._newcomers + _SURVIVORS - len(population)
        population += map(toolbox.clone, generator().sample(self._stock, newcomers))
        population += [individual(nodes) for _, nodes in boxes]
        for tree in population:
            del tree.fitness.values
        toolbox.register("evaluate", fitness)
        chain.population, _ = evolve(population, toolbox, 0.7, 0.3, _GENERATIONS)

        distinct = {tree.fitness.wvalues: tree for tree in population}
        finalists = [distinct[merit] for merit in sorted(distinct, reverse=True)[:_FINALISTS]]
        shaped = [_centred(tree, fitness, self._factory) for tree in finalists]
        for steepness, nodes in boxes:
            shaped.append(nodes if steepness == 1 else self._factory.call("mul", steepness, nodes))
        return list(map(Tree, shaped))

    def _signs(self, trees: list[Tree]) -> Mask:
        """Whether each tree may have a negative weight, and a positive one."""
        if self._constraints is None:
            return np.ones((len(trees), 2), bool)
        allows = self._constraints.allows
        return np.array([(allows(tree, -1), allows(tree, 1)) for tree in trees])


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
