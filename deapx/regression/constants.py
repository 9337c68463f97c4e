"""The last fit of a formula's constants, and their rounding as far as that fit allows."""

import math

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.formulas.rounding import rounded
from deapx.regression.algebra import Algebra, literal
from deapx.regression.fitness import Rows
from deapx.trees import Tree, constant
from deapx.trees.primitives import is_constant
from deapx.trees.tuning import Tuner, constant_gradients

#: What rounding all the constants may add to the sum of squares, in residual variances.
_FOR_ALL_DIGITS = 0.5
#: With more rows than this, no digit is worth showing for what it adds.
_MOST_TELLING_ROWS = 2000
#: The share of the target's variance that rounding may cost an exact fit: about seven digits.
ROUNDING = 1e-15
#: This keeps the curvature invertible, but makes a redundant constant seem to cost a little.
_RIDGE = 1e-13
_STEPS, _MOST_PASSES = 12, 4


class Polisher:
    """Fits and rounds the constants of formulas on ``rows``."""

    def __init__(self, pset: gp.PrimitiveSet, rows: Rows, algebra: Algebra) -> None:
        self._pset, self._rows, self._algebra = pset, rows, algebra
        self._tuner = Tuner(pset, rows.X, rows.y, rows.weights, keep_whole=True)
        self.total = rows.variance * len(rows)

    def deviance(self, tree: Tree, steps: int = 0) -> float:
        """Return a tree's sum of squares, after tuning it in place."""
        return float(self._tuner.tune([tree], steps, tolerance=1e-5).deviances[0])

    def polished(self, tree: Tree) -> Tree:
        """Return a tidy tree without the constants that it can spare, and the others rounded."""
        tree = self._shortest_form(tree)
        for _ in range(_MOST_PASSES):
            shorter = self._shortest_form(self._algebra.tidied(self._simplified(tree)))
            if len(shorter) >= len(tree):
                break
            tree = shorter
        tree = self._rounded(tree)
        # Rounding may have made two constants equal, or one of them 1.
        shorter = self._algebra.tidied(tree)
        return self._rounded(shorter) if len(shorter) < len(tree) else tree

    def _shortest_form(self, tree: Tree) -> Tree:
        """Regroup a tree wherever that shortens it and keeps its fit."""
        algebra = self._algebra
        for regroup in (algebra.multiplied_out, algebra.linear_in_flags, algebra.factored):
            form = algebra.tidied(tree, regroup=regroup)
            # A sum of flags reads better than a curve through them, even if it is no shorter.
            if len(form) < len(tree) + (regroup == algebra.linear_in_flags):
                deviance = self.deviance(tree)
                if self.deviance(form) <= deviance + self._variance(deviance):
                    tree = form
        return tree

    def _simplified(self, tree: Tree) -> Tree:
        """Put 0, 1 or a whole exponent for each constant that the rows cannot tell from it."""
        deviance = self.deviance(tree, _STEPS)
        # By BIC, that is what one constant must earn.
        allowance = (1 + math.log(len(self._rows))) * self._variance(deviance)
        model, worth_trying = self._model(tree), allowance + 100 * _RIDGE * self.total
        exponents = {tree.searchSubtree(at + 1).stop for at, n in enumerate(tree) if _is_pow(n)}
        options = [
            (cost, at, number)
            for at in model.places
            for number in _simple_numbers(tree[at].value, at in exponents)
            if (cost := model.cost(at, number)) <= worth_trying
        ]
        # Dropping a term comes first, since its other constants then go with it.
        for _, at, number in sorted(options, key=lambda option: (option[2] != 0, option)):
            if at in model.places and model.cost(at, number) <= worth_trying:
                trial = model.moved(at, number)
                trial[at] = literal(number)
                if (new := self.deviance(trial, 5)) <= deviance + allowance:
                    tree, deviance, model = trial, new, self._model(trial)
        return tree

    def _rounded(self, tree: Tree) -> Tree:
        """Round the constants in turn, while those that are left make up for it."""
        deviance = self.deviance(tree, _STEPS)
        limit, model = deviance + _FOR_ALL_DIGITS * self._variance(deviance), self._model(tree)
        while model.places:
            allowance = (limit - deviance) / len(model.places)
            # The shortest goes first: making up for a long one would spoil a round number.
            options = {at: model.roundings(at, allowance) for at in model.places}
            at = min(options, key=lambda at: -len(options[at]))
            for number in options[at]:
                trial = model.moved(at, number)
                if (new := self.deviance(trial)) <= deviance + allowance:
                    break
            deviance = min(new, limit)
            model.fix(at, trial)
        return Tree(literal(n.value) if is_constant(n) else n for n in model.tree)

    def _variance(self, deviance: float) -> float:
        return max(deviance / min(self._rows.count, _MOST_TELLING_ROWS), ROUNDING * self.total)

    def _model(self, tree: Tree) -> "_Quadratic":
        gradients = constant_gradients(tree, self._pset, self._rows.X, keep_whole=True)
        weights = self._rows.weights
        return _Quadratic(tree, gradients if weights is None else gradients * np.sqrt(weights))


class _Quadratic:
    """The sum of squares near its minimum, as a quadratic in the constants at ``places``."""

    def __init__(self, tree: Tree, gradients: Floats) -> None:
        self.tree = tree
        self.places = {
            at: n for n, at in enumerate(a for a, x in enumerate(tree) if is_constant(x))
        }
        gradients = np.nan_to_num(gradients, posinf=0, neginf=0)
        self._sizes = np.abs(gradients).max(axis=1, initial=1e-150)
        unit = gradients / self._sizes[:, None]
        gram = unit @ unit.T
        self._gram = gram + np.diag(_RIDGE * np.maximum(gram.diagonal(), 1))
        self._covariance = np.linalg.inv(self._gram)

    def cost(self, at: int, number: float) -> float:
        """Return what it adds to set one constant, if the others are fitted again."""
        row = self.places[at]
        step = float((number - self.tree[at].value) * self._sizes[row])
        return step * step / max(float(self._covariance[row, row]), 1e-300)

    def roundings(self, at: int, allowance: float) -> list[float]:
        """Return a constant with ever more digits, from the fewest that are within an allowance."""
        value = self.tree[at].value
        for digits in range(1, 17):
            if self.cost(at, rounded(value, digits)) <= allowance:
                return [rounded(value, more) for more in range(digits, 18)]
        return [value]

    def moved(self, at: int, number: float) -> Tree:
        """Return the tree with one constant set, and the others fitted again."""
        row, nodes = self.places[at], list(self.tree)
        with np.errstate(all="ignore"):
            step = (number - nodes[at].value) * self._sizes[row] / self._covariance[row, row]
            changes = np.nan_to_num(self._covariance[row] * step / self._sizes).tolist()
        for place, other in self.places.items():
            nodes[place] = constant(number if place == at else nodes[place].value + changes[other])
        return Tree(nodes)

    def fix(self, at: int, tree: Tree) -> None:
        """Go on from a tree that `moved` gave, whose constant at ``at`` is now settled."""
        del self.places[at]
        # Updating the inverse would lose every digit where constants nearly stand for one another.
        rows = [*self.places.values()]
        free = np.ix_(rows, rows)
        self._covariance[free] = np.linalg.inv(self._gram[free])
        self.tree = tree


def _simple_numbers(value: float, is_exponent: bool) -> set[float]:
    return (
        {0, 0.5, round(value)} if is_exponent and abs(value) < 100 else {0, math.copysign(1, value)}
    )


def _is_pow(node: gp.Terminal | gp.Primitive) -> bool:
    return bool(node.arity and node.name == "pow")
