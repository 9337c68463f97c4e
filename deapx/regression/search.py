"""The course of a regression search.

Short runs on few rows scout each `View` for a law, for as long as their fits are close. One long
run on many rows then starts from all that they found.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from deapx.arrays import Floats
from deapx.regression.fitness import Rows, SumFitness
from deapx.regression.language import Language, Nodes
from deapx.regression.runs import EXACT_ERROR, Budget, evaluated, merit, pruned, run
from deapx.regression.safety import Ranges, widened
from deapx.regression.stepwise import Products
from deapx.regression.variation import Variation
from deapx.regression.views import View
from deapx.trees import Tree

_SCOUT_ROWS, _SCOUT_CHILDREN, _SCOUT_GENERATIONS, _SCOUT_NODE_COST = 96, 100, 14, 0.2
_MAIN_ROWS, _MAIN_CHILDREN, _MAIN_NODE_COST = 1024, 200, 0.4
#: The length of each phase if the user sets no budget; and else the most of it for scouting.
_SCOUT_EVALUATIONS, _MAIN_GENERATIONS, _SCOUT_SHARE = 28_000, 100, 0.6
#: A table may follow a law if a fit leaves less than this share of its variance.
_CLOSE = 0.03
#: An exact fit that is longer than this may only mimic the law, and gets some more scouts.
_SHORT_NODES, _MORE_SCOUTS = 16, 4
#: A column whose exponent is this near to a whole number may merely scale y.
_ROUGHLY = 0.12


def node_cost(n_rows: float) -> float:
    """What a node must earn in log error. As in BIC, it falls as log(n) / n."""
    return _MAIN_NODE_COST * math.log(n_rows + 1) / n_rows


class Search:
    """Evolves sums for shuffled rows, whose ``columns`` are of about size 1 and lie in ``box``.

    ``units`` are as for `Products`.
    """

    def __init__(
        self,
        language: Language,
        rows: Rows,
        columns: Sequence[int],
        units: Sequence[float],
        box: Floats,
        budget: Budget,
    ) -> None:
        self._language, self._budget, self._ranges = language, budget, Ranges(language.search_pset)
        self._variation = Variation(language, columns, self._ranges, box)
        self._leaves = [[leaf] for leaf in self._variation.leaves]
        self._few, many = rows.take(slice(_SCOUT_ROWS)), rows.take(slice(_MAIN_ROWS))
        self._products = Products(language, self._leaves, units, self._few.X)
        self._fitness = SumFitness(
            language, many, node_cost(many.count), self._ranges, widened(box, len(rows))
        )
        #: The best trees for y that scouting has found, each with its view.
        self._found: list[tuple[Tree, View]] = []
        self._factor: Nodes | None = None

    def run(self) -> list[Tree]:
        """Return the best tree of each size, and those that scouting found."""
        self._open()
        if scouts_first := self._is_close(tree for tree, _ in self._found):
            self._go_on()
        trees = self._main_run()
        # A law may show only now, as when a few rows hold most of the variance.
        if not scouts_first and not self._budget.is_set and self._is_close(trees):
            self._found += [(tree, View(self._language, 1)) for tree in trees]
            self._go_on()
        return trees + [tree for tree, _ in self._found]

    def _open(self) -> None:
        """Scout the logarithm and y itself, and try stepwise regression on every view."""
        plain, logarithm = View(self._language, 1), View(self._language, 0)
        self._scout(logarithm, self._logarithms() + self._sums(logarithm))
        for view in self._views():
            if not self._is_exact():
                self._scout(view, self._sums(view), evolves=view == plain)

    def _go_on(self) -> None:
        """Scout until a fit is exact and short, or scouting has had its share."""
        budget, exact_for = self._budget, 0
        most = budget.evaluations + _SCOUT_EVALUATIONS
        for view, founders in self._scouts():
            exact_for += self._is_exact()
            if exact_for > (_MORE_SCOUTS if len(self._best()[0]) > _SHORT_NODES else 0):
                return
            if budget.spent > _SCOUT_SHARE if budget.is_set else budget.evaluations > most:
                return
            self._scout(view, founders)

    def _main_run(self) -> list[Tree]:
        budget, linear = self._budget, self._language.total(self._leaves)
        founders = [*(list(tree) for tree, _ in self._found), *self._leaves, linear]
        generations = None if budget.is_set else _MAIN_GENERATIONS
        return run(self._fitness, self._variation, budget, founders, _MAIN_CHILDREN, generations)

    def _scouts(self) -> Iterator[tuple[View, list[Nodes]]]:
        """Yield each view in turn with its founders, and between them a second try of the best."""
        for number in count():
            for turn, view in enumerate([*self._views()[::-1], View(self._language, 0)]):
                if turn % 3 == 0:
                    yield View(self._language, 1), [list(tree) for tree, _ in self._found[-40:]]
                elif turn % 3 == 1:
                    yield (best := self._best()[1]), [] if best.power else self._logarithms()
                # Stepwise sums would lead every round to the same place.
                sums = self._sums(view) if view.power and number % 2 == 0 else []
                yield view, sums if view.power else self._logarithms()

    def _logarithms(self) -> list[Nodes]:
        if "log" not in self._language.functions:
            return []
        logs = [self._language.call("log", leaf) for leaf in self._leaves]
        return [*logs, self._language.total(logs)]

    def _views(self) -> list[View]:
        """The powers of y, and of what is left of it without the columns that merely scale it."""
        views = [View(self._language, power) for power in (1, -1, 2)]
        powers = (1, -1, 2, -2) if self._factor else ()
        return views + [View(self._language, power, self._factor) for power in powers]

    def _sums(self, view: View) -> list[Nodes]:
        rows = view.of(self._few)
        return [*map(self._language.total, self._products.sums(rows))] if rows else []

    def _is_close(self, trees: Iterable[Tree]) -> bool:
        return any(tree.fitness.values[1] < math.log(_CLOSE) for tree in trees)

    def _is_exact(self) -> bool:
        return any(tree.fitness.values[1] < EXACT_ERROR for tree, _ in self._found)

    def _best(self) -> tuple[Tree, View]:
        def cost(entry: tuple[Tree, View]) -> float:
            return float(entry[0].fitness.values[1] + _SCOUT_NODE_COST * len(entry[0]))

        return min(self._found, key=cost)

    def _scout(self, view: View, founders: list[Nodes], evolves: bool = True) -> None:
        """Search one view, and add its best trees to what is found."""
        if (rows := view.of(self._few)) is None:
            return
        budget, variation = self._budget, self._variation
        fitness = SumFitness(self._language, rows, _SCOUT_NODE_COST, self._ranges)
        if evolves:
            trees = run(fitness, variation, budget, founders, _SCOUT_CHILDREN, _SCOUT_GENERATIONS)
        else:
            trees = evaluated(fitness, budget, founders)
        if not (trees := [tree for tree in trees if tree.fitness.values[0] < math.inf]):
            return
        best = max(trees, key=merit)
        if best.fitness.values[1] < (math.log(_CLOSE) if evolves else EXACT_ERROR):
            trees += pruned(fitness, budget, best)
        undone: list[Nodes] = []
        for tree in sorted(trees, key=merit, reverse=True)[:4]:
            intercept, terms = fitness.terms(tree, 30)
            if not view.power and not undone:
                self._factor = view.powers(terms, _ROUGHLY)[0]
            undone.append(view.undone(tree, intercept, terms))
        self._found += [(tree, view) for tree in evaluated(self._fitness, budget, undone)]
