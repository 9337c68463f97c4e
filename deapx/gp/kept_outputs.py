"""Trees' outputs, kept from their evaluation until lexicase asks for their errors."""

from collections.abc import Callable
from types import MethodType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.trees.evaluation import TreeEvaluator, Trees
from deapx.trees.expressions import Expression
from deapx.trees.tree import encoding_of
from deapx.trees.vocabulary import vocabulary_of

F = TypeVar("F", bound=Callable[..., Any])
# In bytes: the least that a page holds, and what a kept tree costs besides its outputs.
_LEAST_ROOM = 2**24
_ENTRY_BYTES = 500


def reads_outputs(method: F) -> F:
    """Mark a fitness's method as one that calls `KeepingEvaluator.recall`.

    Keeping starts when the method is looked up, as to register it. Its first call would be too
    late for the first population.
    """

    def bind(fitness: Any) -> MethodType:
        fitness._evaluator.start_keeping()
        return MethodType(method, fitness)

    return cast(F, property(bind, doc=method.__doc__))


class KeepingEvaluator(TreeEvaluator):
    """An evaluator that can keep each tree's outputs until they are recalled.

    They fill one page after another, and only the last two pages are kept. If a page fills
    without any recall, nobody is reading, and keeping stops.
    """

    _pages: tuple[dict[bytes, NDArray[Any]], ...] = ()
    _room, _used, _is_read = _LEAST_ROOM, 0, False
    _meanings: object = None

    def start_keeping(self) -> None:
        """Keep the outputs of the trees that are evaluated from now on."""
        self._pages, self._is_read = self._pages or ({}, {}), True

    def fill(self, trees: Trees, out: Floats) -> Floats:
        """As for `TreeEvaluator`."""
        super().fill(trees, out)
        if self._pages:
            self._keep(trees, out.copy())
        return out

    def outputs(self, trees: Trees) -> tuple[NDArray[Any], list[int]]:
        """As for `TreeEvaluator`."""
        outputs, failed = super().outputs(trees)
        if self._pages:
            self._keep(trees, outputs)
        return outputs, failed

    def sums(
        self,
        trees: Trees,
        losses: tuple[Expression, ...],
        targets: Floats,
        values: Floats | None = None,
    ) -> Floats:
        """As for `TreeEvaluator`."""
        if not self._pages:
            return super().sums(trees, losses, targets, values)
        values = np.empty((len(trees), self.n_rows)) if values is None else values
        sums = super().sums(trees, losses, targets, values)
        self._keep(trees, values)
        return sums

    def recall(self, trees: Trees, *, objects: bool = False, forget: bool = True) -> NDArray[Any]:
        """Return `values`, or `outputs` if they may be ``objects``. Only trees not kept are run."""
        encodings, rows = list(map(encoding_of, trees)), dict[bytes, Any]()
        for page in self._valid_pages():
            take = page.pop if forget else page.get
            rows |= {each: take(each) for each in page.keys() & encodings}
        if forget:
            self.start_keeping()
            self._room = max(self._room, len(trees) * (8 * self.n_rows + _ENTRY_BYTES))
        pairs = zip(encodings, trees, strict=True)
        if missing := {each: tree for each, tree in pairs if each not in rows}:
            new, found = list(missing.values()), np.empty((len(missing), self.n_rows))
            found = super().outputs(new)[0] if objects else super().fill(new, found)
            rows.update(zip(missing, found, strict=True))
            if not forget:
                self._keep(new, found)
        return np.array([rows[each] for each in encodings]).reshape(-1, self.n_rows)

    def turn_page(self) -> None:
        """Start a new page if this one is full. Call it between batches, so each is kept whole."""
        if self._used > self._room:
            self._pages = (self._pages[1], {}) if self._pages and self._is_read else ()
            self._used, self._is_read = 0, False

    def _valid_pages(self) -> tuple[dict[bytes, NDArray[Any]], ...]:
        """Return the pages, emptied if a primitive's meaning has changed."""
        if (meanings := vocabulary_of(self.pset)) is not self._meanings:
            self._pages, self._meanings = self._pages and ({}, {}), meanings
        return self._pages

    def _keep(self, trees: Trees, outputs: NDArray[Any]) -> None:
        if pages := self._valid_pages():
            pages[1].update(zip(map(encoding_of, trees), outputs, strict=True))
            self._used += outputs.nbytes + len(trees) * _ENTRY_BYTES
