"""A few small formulas within a budget of nodes: added greedily, refitted together and tuned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from deap import gp

from deapx.additive.gain import GainFitness
from deapx.additive.sums import JOINT_NODES, TERM_NODES, TermFactory, fittest, rounded
from deapx.arrays import Floats
from deapx.draws import generator
from deapx.evolution import evolve
from deapx.gp.leaves import variables
from deapx.tasks import Task
from deapx.trees import Tree, TreeEvaluator, constant, mut_subtree
from deapx.trees.functions import softsign

#: A constant and one term of one feature.
LEAST_NODES = 2 + JOINT_NODES
_POPULATION, _GENERATIONS, _MOST_ROWS = 150, 10, 1000
_TUNING_STEPS, _NUDGE = 4, 1e-5


class _Fit(NamedTuple):
    trees: list[Tree]
    #: The constant's row of ones, then each squashed tree.
    values: Floats
    weights: Floats
    scores: Floats
    loss: float

    @property
    def n_nodes(self) -> int:
        return 1 + sum(len(tree) + JOINT_NODES for tree in self.trees)


class CompactSearch:
    """Finds one short formula of scores for a response.

    Parameters
    ----------
    X, response, task
        Training rows; their response, or what a larger model expects of it; and its loss.
    factory, rng
        What terms are made from, and the generator that samples rows.
    node_cost, ridge
        The fall in loss that a node must earn, and the penalty on weights.
    """

    def __init__(
        self,
        X: Floats,
        response: Floats,
        task: Task,
        factory: TermFactory,
        rng: np.random.Generator,
        *,
        node_cost: float,
        ridge: float,
    ) -> None:
        self._X, self._response, self._task = X, response, task
        self._factory, self._rng = factory, rng
        self._node_cost, self._ridge = node_cost, ridge
        self._evaluator = TreeEvaluator(factory.sum_pset, X)
        self._stock = factory.toolbox(TERM_NODES).population(n=1000)

    def formula(self, max_nodes: int) -> Tree:
        """Return the formula, of at most ``max_nodes`` nodes."""
        fit = self._extended(self._weighted([]), max_nodes)
        # An early term was chosen without the later ones, so each is evolved again beside them.
        for tree in fit.trees.copy():
            others = self._weighted([other for other in fit.trees if other is not tree])
            rival = self._weighted([*others.trees, self._evolved(others, max_nodes, tree)])
            fit = min([fit, rival, others] if others.trees else [fit, rival], key=self._cost)
        fit = self._extended(self._tuned(fit), max_nodes)

        places = _constants(fit.trees)
        numbers = [rounded(fit.trees[tree][node].value, 3) for tree, node in places]
        fit = self._weighted(_with_constants(fit.trees, places, numbers))
        offset, *weights = (rounded(weight, 4) for weight in fit.weights)
        terms = sorted(zip(weights, fit.trees, strict=True), key=lambda term: -abs(term[0]))
        return self._factory.total(offset, terms)

    def _cost(self, fit: _Fit) -> float:
        return fit.loss + self._node_cost * fit.n_nodes

    def _extended(self, fit: _Fit, max_nodes: int) -> _Fit:
        """Add terms until the budget is spent, or two searches have found none worth its nodes."""
        misses = 0
        while max_nodes - fit.n_nodes > JOINT_NODES and misses < 2:
            longer = self._weighted([*fit.trees, self._evolved(fit, max_nodes)])
            if self._cost(longer) < self._cost(fit) or not fit.trees:
                fit = self._tuned(longer)
            else:
                misses += 1
        return fit

    def _evolved(self, fit: _Fit, max_nodes: int, ancestor: Tree | None = None) -> Tree:
        """Evolve a term to go with ``fit``: a new one, or a successor to ``ancestor``."""
        size = min(max_nodes - fit.n_nodes - JOINT_NODES, TERM_NODES)
        fitness = GainFitness(
            self._factory.sum_pset,
            self._X,
            *self._task.derivatives(self._response, fit.scores),
            fit.values,
            n_rows=_MOST_ROWS,
            rng=self._rng,
            ridge=self._ridge,
        )
        fitness.max_size = size
        if ancestor is None:
            fitness.thrift = 0.5  # a new term competes with later ones for the budget
        else:
            fitness.node_cost = self._node_cost
        toolbox = self._factory.toolbox(size, mut_elaborate)
        toolbox.register("evaluate", fitness)
        fitting = [tree for tree in self._stock if len(tree) <= size]
        founders = generator().sample(fitting, min(_POPULATION, len(fitting)))
        founders += [] if ancestor is None else [ancestor] * 10
        population = [toolbox.clone(tree) for tree in founders]
        # Every feature gets a hearing, but on a wide table only the best go on to breed.
        features = [Tree([leaf]) for leaf in variables(self._factory.term_pset)]
        merit = np.argsort([-gain for (gain,) in fitness.batch(features)], kind="stable")
        population += [features[column] for column in merit[:30]]
        for tree in population:
            del tree.fitness.values
        best = fittest(evolve(population, toolbox, 0.5, 0.5, _GENERATIONS)[0])
        return best if len(best) <= size else features[merit[0]]

    def _squashed(self, trees: Sequence[Tree]) -> Floats:
        return np.asarray(np.nan_to_num(softsign(self._evaluator.values(trees)), copy=False))

    def _weighted(self, trees: list[Tree]) -> _Fit:
        """Fit all the weights together: with a ridge penalty, by damped Newton steps."""
        values = np.vstack([np.ones(len(self._X)), self._squashed(trees)])
        weights = np.append(self._task.baseline(self._response), np.zeros(len(trees)))
        for _ in range(8):
            step = self._newton_step(values, weights, weights @ values)
            weights += step / max(1, np.abs(step).max() / 4)
            if np.abs(step).max() < 0.02:
                break
        scores = weights @ values
        loss = self._task.loss(self._response, scores) + self._ridge * (weights[1:] ** 2).sum() / 2
        return _Fit(trees, values, weights, scores, loss)

    def _newton_step(
        self, basis: Floats, weights: Floats, scores: Floats, damping: float = 0
    ) -> Floats:
        """The step along each row of ``basis``: first the weights' own, then any others."""
        gradient, hessian = self._task.derivatives(self._response, scores)
        penalties = np.full(len(basis), float(damping))
        penalties[: len(weights)], penalties[0] = self._ridge, 1e-9
        descent = -(basis @ gradient)
        descent[1 : len(weights)] -= self._ridge * weights[1:]
        return np.asarray(
            np.linalg.solve((basis * hessian) @ basis.T + np.diag(penalties), descent)
        )

    def _tuned(self, fit: _Fit) -> _Fit:
        """Tune every constant at once, by Levenberg-Marquardt steps on finite differences."""
        places, damping = _constants(fit.trees), 1.0
        for _ in range(_TUNING_STEPS if places else 0):
            numbers = np.array([fit.trees[tree][node].value for tree, node in places])
            nudged = [
                _with_constants([fit.trees[tree]], [(0, node)], [number + _NUDGE])[0]
                for (tree, node), number in zip(places, numbers, strict=True)
            ]
            owners = [tree + 1 for tree, _ in places]
            effects = (self._squashed(nudged) - fit.values[owners]) * fit.weights[owners, None]
            basis = np.vstack([fit.values, effects / _NUDGE])
            step = self._newton_step(basis, fit.weights, fit.scores, damping)[-len(places) :]
            trial = self._weighted(_with_constants(fit.trees, places, numbers + step))
            fit, damping = (trial, damping) if trial.loss < fit.loss else (fit, 8 * damping)
        return fit


def mut_elaborate(
    tree: Tree, pset: gp.PrimitiveSet, factory: TermFactory, max_size: int
) -> tuple[Tree]:
    """Half the time a subtree mutation; else shift or scale a subtree, or add a feature to it."""
    room = max_size - len(tree)
    if room < 2 or generator().random() < 0.5:
        return mut_subtree(tree, pset, branch_depth=1, max_size=max_size)
    place = tree.searchSubtree(
        0 if generator().random() < 0.5 else generator().randrange(len(tree))
    )
    old, call, kind = tree[place], factory.call, generator().random()
    feature = [generator().choice(variables(pset))]
    if kind < 0.2:
        tree[place] = call("sub", old, generator().gauss(0, 1.5))
    elif kind < 0.4:
        tree[place] = call("mul", generator().lognormvariate(-0.5, 1), old)
    elif kind < 0.8 or room < 4:
        tree[place] = call(generator().choice(("add", "sub")), old, feature)
    else:
        tree[place] = call("add", old, call("mul", generator().gauss(0, 1), feature))
    return (tree,)


def _constants(trees: Sequence[Tree]) -> list[tuple[int, int]]:
    return [
        (number, position)
        for number, tree in enumerate(trees)
        for position, node in enumerate(tree)
        if isinstance(node, gp.Terminal) and isinstance(node.value, float)
    ]


def _with_constants(
    trees: Sequence[Tree], places: Sequence[tuple[int, int]], numbers: Sequence[float] | Floats
) -> list[Tree]:
    copies = [list(tree) for tree in trees]
    for (tree, node), number in zip(places, numbers, strict=True):
        copies[tree][node] = constant(number)
    return list(map(Tree, copies))
