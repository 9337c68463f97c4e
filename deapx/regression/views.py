"""Other targets for a search. A law that is hard to find in y is often a plain sum in log y."""

from dataclasses import dataclass

import numpy as np

from deapx.regression.fitness import Rows
from deapx.regression.language import Language, Nodes
from deapx.trees import Tree, constant, evaluate_trees

Terms = list[tuple[float, Nodes]]
#: For each power, the functions that its view needs.
_NEEDS = {1: (), 0: ("log", "exp", "pow", "div"), -1: ("div",), 2: ("sqrt",), -2: ("sqrt", "div")}
#: A logarithm whose weight is this near to a whole number stands for that power.
_NEAR = 0.03


@dataclass(frozen=True)
class View:
    """The target ``(y / factor) ** power``, where a power of 0 stands for the logarithm."""

    language: Language
    power: int
    factor: Nodes | None = None

    def of(self, rows: Rows) -> Rows | None:
        """Return the rows with this target; None if it cannot be formed or be undone."""
        y, language = rows.y, self.language
        with np.errstate(all="ignore"):
            if self.factor:
                y = y / evaluate_trees([Tree(self.factor)], language.search_pset, rows.X)[0]
            target = y**self.power if self.power else np.log(np.abs(y))
            is_sound = 0 < target.var() < np.inf and (self.power in (0, 1) or y.min() * y.max() > 0)
        has_functions = set(_NEEDS[self.power]) <= set(language.functions)
        return Rows(rows.X, target, rows.weights) if is_sound and has_functions else None

    def undone(self, tree: Tree, intercept: float, terms: Terms) -> Nodes:
        """Return a tree for y, but for its weight, from a weighted sum that fits this target."""
        call = self.language.call
        if self.power == 1 and not self.factor:
            return list(tree)
        if not self.power:
            product, others = self.powers(terms, _NEAR)
            factors = [call("pow", term[1:], w) for w, term in others if _is_log(term)]
            if others := [(w, term) for w, term in others if not _is_log(term)]:
                factors.append(call("exp", weighted_sum(self.language, others)))
            for factor in factors:
                product = call("mul", product, factor) if product else factor
            return product or [constant(1.0)]
        total = call("add", weighted_sum(self.language, terms), intercept)
        total = call("sqrt", total) if abs(self.power) == 2 else total
        if self.power < 0:
            return call("div", self.factor or 1.0, total)
        return call("mul", self.factor, total) if self.factor else total

    def powers(self, terms: Terms, tolerance: float) -> tuple[Nodes | None, Terms]:
        """Return the product of whole powers that logarithms stand for, and the other terms."""
        call, others = self.language.call, []
        product: Nodes | None = None
        for weight, term in sorted(terms, key=lambda pair: -pair[0]):
            power = round(weight)
            if not _is_log(term) or abs(weight - power) > tolerance or abs(power) > 4:
                others.append((weight, term))
            elif power:
                base = term[1:]
                square = call("square", base)
                higher = [call("mul", base, square), call("square", square)]
                factor = [base, square, *higher][abs(power) - 1]
                if product or power < 0:
                    factor = call("mul" if power > 0 else "div", product or 1.0, factor)
                product = factor
        return product, others


def weighted_sum(language: Language, terms: Terms) -> Nodes:
    """Return the sum of terms, with their weights written out."""
    return language.total([language.call("mul", weight, term) for weight, term in terms])


def _is_log(term: Nodes) -> bool:
    return len(term) > 1 and term[0].name == "log"
