"""Stepwise linear regression, and the first sums that it gives a search.

Many laws are a few products of columns, in one `View` or another. Least squares can try thousands
of products in the time that evolution takes for a hundred trees.
"""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from deapx.arrays import Floats
from deapx.regression.fitness import EXACT, Rows
from deapx.regression.language import Language, Nodes
from deapx.trees import Tree, evaluate_trees

#: A product, as the positions of its atoms.
Term = tuple[int, ...]
_MOST_TERMS, _ROUNDS, _MOST_PAIRS = 18, 3, 3000
_MOST_KEPT = 8
#: A column may be an angle or an exponent in its own units, if it stays below this.
_LARGEST_ANGLE = 13.0


def forward_selection(
    candidates: Floats, y: Floats, most: int, start: Sequence[int] = ()
) -> tuple[list[int], Floats]:
    """Return the rows of ``candidates`` that earn a place in a linear model, and its residuals.

    Those in ``start`` come first. Of two that are alike, the earlier is taken.
    """
    centred, y = candidates - candidates.mean(axis=1, keepdims=True), y - y.mean()
    norms, exact = np.einsum("ij,ij->i", centred, centred), EXACT * (y @ y)
    floors, bias = 1e-11 * norms + 1e-300, np.linspace(1, 1 - 1e-6, len(norms))
    chosen, basis = list[int](), np.empty((0, len(y)))
    while len(chosen) < most and y @ y > exact:
        gains = bias * np.square(centred @ y) / np.where(norms > floors, norms, np.inf)
        best = start[len(chosen)] if len(chosen) < len(start) else int(gains.argmax())
        if len(chosen) >= len(start) and not gains[best] > (y @ y) * np.log(len(y)) / len(y):
            break
        direction = centred[best]
        for _ in range(2):  # once would leave rounding errors
            direction = direction - (basis @ direction) @ basis
        direction /= np.linalg.norm(direction) or 1.0
        basis, y = np.vstack([basis, direction]), y - direction * (direction @ y)
        norms = norms - np.square(centred @ direction)
        chosen.append(best)
    return chosen, y


def _backward_path(terms: Floats, y: Floats) -> list[list[int]]:
    """Return the terms that are left, as the least useful one is dropped again and again."""
    centred, left, path = terms - terms.mean(axis=1, keepdims=True), [*range(len(terms))], []
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300
    while left:
        path.append(left.copy())
        inverse = np.linalg.pinv(centred[left].T)
        del left[int((np.square(inverse @ y) / np.square(inverse).sum(axis=1)).argmin())]
    return path


class Products:
    """Products of simple functions of columns, on the rows of ``X``.

    ``units`` has the size of each leaf's own unit, or 0 if its column was centred.
    """

    def __init__(
        self, language: Language, leaves: Sequence[Nodes], units: Sequence[float], X: Floats
    ) -> None:
        call, atoms = language.call, []
        has = set(language.functions).__contains__
        for leaf, unit in zip(leaves, units, strict=True):
            powers = [leaf, call("square", leaf)] if has("square") else [leaf]
            atoms += [(0, power) for power in powers]
            atoms += [(0, call("div", 1.0, power)) for power in powers if has("div")]
            atoms += [(1, call(name, leaf)) for name in filter(has, ("log", "sqrt"))]
            if 0 < unit < _LARGEST_ANGLE:
                own = call("mul", unit, leaf)
                atoms += [(2, call(name, own)) for name in filter(has, ("sin", "cos", "exp"))]
        nodes = [atom for _, atom in sorted(atoms, key=lambda atom: atom[0])]
        values = evaluate_trees(map(Tree, nodes), language.search_pset, X)
        usable = np.flatnonzero((np.abs(values).max(axis=1) < 1e20) & (np.ptp(values, axis=1) > 0))
        self._call, self._atoms, self._values = call, [nodes[at] for at in usable], values[usable]
        # Pairs of the earlier, plainer atoms come first.
        pairs = sorted(combinations(range(len(usable)), 2), key=lambda pair: pair[1])
        self._stock: list[Term] = [(at,) for at in range(len(usable))] + pairs[:_MOST_PAIRS]
        plain = [at for at, atom in enumerate(self._atoms) if len(atom) == 1]
        self._quadratic: list[Term] = [(at,) for at in plain] + [
            *combinations_with_replacement(plain, 2)
        ]
        self._stock_values = self._evaluate(self._stock)

    def sums(self, rows: Rows) -> list[list[Nodes]]:
        """Return the terms of the best sum of each length, for a target on the same rows."""
        y = (rows.y - rows.y.mean()) / rows.y.std()
        chosen, found = list[Term](), list[list[Term]]()
        # Greedy steps stray where terms nearly cancel, as in (a - b)**2. So try all at once.
        if 0 < len(self._quadratic) <= len(y) // 2:
            values = self._evaluate(self._quadratic)
            _, residuals = forward_selection(values, y, len(values), range(len(values)))
            if residuals @ residuals <= EXACT * len(y):
                kept = _backward_path(values, y)[-_MOST_KEPT:]
                found += [[self._quadratic[at] for at in left] for left in kept]
        for _ in range(_ROUNDS if self._atoms else 0):
            # A term that helps may lack a factor, or have one too many.
            near = [term[:at] + term[at + 1 :] for term in chosen for at in range(len(term))]
            near += [(*term, at) for term in near + chosen for at in range(len(self._atoms))]
            extra = chosen + [term for term in near if len(term) > 2]
            terms = self._stock + extra
            values = np.vstack([self._stock_values, self._evaluate(extra)])
            start = range(len(self._stock), len(self._stock) + len(chosen[:3]))
            places, residuals = forward_selection(values, y, min(_MOST_TERMS, len(y) // 3), start)
            path = [
                [terms[places[at]] for at in left] for left in _backward_path(values[places], y)
            ]
            found += [terms for terms in path if len(terms) <= _MOST_KEPT]
            if not path or residuals @ residuals <= EXACT * len(y):
                break
            chosen = [*dict.fromkeys(term for left in path[::-1][:6] for term in left)]
        distinct = dict.fromkeys(tuple(sorted(terms)) for terms in found)
        return [[self._nodes(term) for term in terms] for terms in distinct]

    def _evaluate(self, terms: list[Term]) -> Floats:
        width, values = max(map(len, terms), default=0), self._values
        places = np.array([term + (-1,) * (width - len(term)) for term in terms], np.intp)
        with_ones = np.vstack([values, np.ones(values.shape[1])])
        return np.asarray(with_ones[places.reshape(len(terms), width)].prod(axis=1))

    def _nodes(self, term: Term) -> Nodes:
        first, *others = sorted((self._atoms[at] for at in term), key=_is_inverse)
        for atom in others:
            first = (
                self._call("div", first, atom[2:])
                if _is_inverse(atom)
                else self._call("mul", first, atom)
            )
        return first


def _is_inverse(atom: Nodes) -> bool:
    return len(atom) > 1 and atom[0].name == "div"
