"""A few small formulas for one response: evolved beside one another, weighted and tuned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from deap import gp

from deapx.additive.gain import GainFitness
from deapx.additive.sums import JOINT_NODES, TERM_NODES, TermFactory, fittest
from deapx.arrays import Floats
from deapx.draws import generator
from deapx.evolution import evolve
from deapx.gp.leaves import variables
from deapx.tasks import Task
from deapx.trees import Tree, TreeEvaluator, mut_subtree
from deapx.trees.functions import softsign
from deapx.trees.primitives import is_constant
from deapx.trees.tuning import Tuner

_POPULATION, _GENERATIONS, _MOST_ROWS = 150, 10, 1000
_TUNING_STEPS = 4


class Fit(NamedTuple):
    """Terms, with the weights that fit them to a response together."""

    trees: list[Tree]
    #: The constant's row of ones, then each squashed tree.
    values: Floats
    weights: Floats
    scores: Floats
    loss: float

    @property
    def n_nodes(self) -> int:
        """The size of their sum."""
        return 1 + sum(len(tree) + JOINT_NODES for tree in self.trees)


class CompactSearch:
    """Evolves, weights and tunes the terms of a short sum of scores for a response.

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
        self._tuner = Tuner(factory.sum_pset, X, response, loss=task.loss_name)
        self._stock = factory.toolbox(TERM_NODES).population(n=1000)

    def cost(self, fit: Fit) -> float:
        """Return the loss, with a charge for each node."""
        return fit.loss + self._node_cost * fit.n_nodes

    def evolved(self, fit: Fit, size: int, ancestor: Tree | None = None) -> Tree:
        """Evolve a term of up to ``size`` nodes for ``fit``: new, or from ``ancestor``."""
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

    def weighted(self, trees: list[Tree]) -> Fit:
        """Fit all the weights together: with a ridge penalty, by damped Newton steps."""
        values = np.vstack([np.ones(len(self._X)), self._squashed(trees)])
        weights = np.append(self._task.baseline(self._response), np.zeros(len(trees)))
        for _ in range(8):
            step = self._newton_step(values, weights)
            weights += step / max(1, np.abs(step).max() / 4)
            if np.abs(step).max() < 0.02:
                break
        scores = weights @ values
        loss = self._task.loss(self._response, scores) + self._ridge * (weights[1:] ** 2).sum() / 2
        return Fit(trees, values, weights, scores, loss)

    def _newton_step(self, values: Floats, weights: Floats) -> Floats:
        gradient, hessian = self._task.derivatives(self._response, weights @ values)
        penalties = np.append(1e-9, np.full(len(weights) - 1, self._ridge))
        descent = -(values @ gradient)
        descent[1:] -= self._ridge * weights[1:]
        matrix = (values * hessian) @ values.T + np.diag(penalties)
        return np.asarray(np.linalg.solve(matrix, descent))

    def tuned(self, fit: Fit) -> Fit:
        """Tune every constant at once, and keep that if it lowers the penalised loss too."""
        if not any(is_constant(node) for tree in fit.trees for node in tree):
            return fit
        offset, *weights = fit.weights.tolist()
        total = self._factory.total(offset, list(zip(weights, fit.trees, strict=True)))
        self._tuner.tune([total], _TUNING_STEPS)
        return min(fit, self.weighted(self._factory.terms_of(total)), key=lambda each: each.loss)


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
