"""Rewriting a formula as a sum of products of powers, with its constants gathered.

Unlike `simplify`, this reorders arithmetic, and takes each factor to keep the sign that it has on
the training rows. So the result must be fitted and checked again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from deap import gp

from deapx.arrays import Floats
from deapx.regression.language import Nodes
from deapx.trees import Tree, TreeEvaluator, constant

#: ``("column", position)``, ``("sum", terms)``, or a function's name and its operands' terms.
Factor = tuple[Any, ...]
#: Factors in order, each with its exponent. The empty product is 1.
Product = tuple[tuple[Factor, float], ...]
#: The coefficient of each product.
Sum = dict[Product, float]
#: A constant stays within an exponential, if the factor that it would become is larger than this.
_LARGEST_EXPONENT = 200.0


def literal(value: float) -> gp.Terminal:
    """Return a leaf for a number. A whole one is an int, so that it prints and stays as one."""
    return gp.Terminal(int(value), False, object) if _is_whole(value) else constant(value)


class Algebra:
    """Rewrites trees as trees of ``pset``, for features like those in ``X``."""

    def __init__(self, pset: gp.PrimitiveSet, X: Floats) -> None:
        self._pset, self._evaluator = pset, TreeEvaluator(pset, X)
        self._positions = {name: position for position, name in enumerate(pset.arguments)}
        self._known: dict[Product, Floats] = {}
        self._X, self._is_flag = X, np.asarray(np.isin(X, (0, 1)).all(axis=0))

    def tidied(
        self,
        nodes: Nodes,
        scaling: Sequence[Sequence[float]] | None = None,
        regroup: Callable[[Sum], Sum] = dict,
    ) -> Tree:
        """Return the tree in its tidy form, or raise an ArithmeticError if a constant overflows.

        With ``scaling``, the tree's columns stand for ``(x - center) / spread``. ``regroup`` is
        one of the methods below, and is applied to the whole sum.
        """
        stack: list[Sum] = []
        for node in reversed(nodes):
            if node.arity:
                stack.append(self._apply(node.name, [stack.pop() for _ in range(node.arity)]))
            elif isinstance(node.value, str):
                position = self._positions[node.value]
                center, spread = (0.0, 1.0) if scaling is None else scaling[position]
                column = _scaled(_of(("column", position)), 1 / spread)
                stack.append(_added(column, {(): -center / spread}))
            else:
                stack.append(_added({}, {(): float(node.value)}))
        return Tree(self._write_sum(regroup(stack[0])))

    def multiplied_out(self, a: Sum) -> Sum:
        """Open one bracket in each term, so that like terms can merge."""
        total: Sum = {}
        for product, c in a.items():
            bracket = next((pair for pair in product if _lone((pair,))[0] == "sum"), None)
            others = [pair for pair in product if pair is not bracket]
            for inner, weight in bracket[0][1] if bracket else [((), 1.0)]:
                total = _added(total, _term(c * weight, [*others, *inner]))
        return total

    def linear_in_flags(self, a: Sum) -> Sum:
        """Write factors of yes/no columns as sums, as ``flag + 1`` for ``exp(0.693 * flag)``."""
        total: Sum = {}
        for product, c in a.items():
            part = tuple(pair for pair in product if self._is_flag[[*_columns((pair,))]].all())
            term, flags = {product: c}, sorted(set(_columns(part)))
            if flags and np.isfinite(values := self._values(part)).all():
                design = np.column_stack([np.ones(len(values)), self._X[:, flags]])
                size = float(np.abs(values).max()) or 1.0
                # Rounding lets a weight be exactly 0, or equal to another.
                weights = size * np.linalg.lstsq(design, values / size)[0].round(12)
                if np.abs(design @ weights - values).max() < 1e-9 * size:
                    units = [(), *(((("column", flag), 1.0),) for flag in flags)]
                    line = _added({}, dict(zip(units, weights.tolist(), strict=True)))
                    term = self._times(_term(c, [p for p in product if p not in part]), line)
            total = _added(total, term)
        return total

    def factored(self, a: Sum) -> Sum:
        """Take the factors that all terms share out of a sum, but for its constant."""
        products = [*filter(None, a)]
        shared = [
            pair for first in products[:1] for pair in first if all(pair in p for p in products)
        ]
        if len(products) < 2 or not shared:
            return a
        rest: Sum = {}
        for product in products:
            rest = _added(rest, _term(a[product], [p for p in product if p not in shared]))
        return _added(self._times(_term(1.0, shared), rest), {(): a.get((), 0.0)})

    def _apply(self, name: str, operands: list[Sum]) -> Sum:
        a, b = operands[0], operands[-1]
        match name:
            case "add" | "sub":
                return _added(a, _scaled(b, 1 if name == "add" else -1))
            case "neg":
                return _scaled(a, -1)
            case "mul" | "div":
                return self._times(a, b if name == "mul" else self._power(b, -1))
            case "square" | "sqrt":
                return self._power(a, 2 if name == "square" else 0.5)
            case "pow" if _is_number(b):
                return self._power(a, b.get((), 0.0))
            case "pow":
                return _of(("pow", _frozen(self._magnitude(a)), _frozen(b)))
            case "abs":
                return self._power(self._magnitude(a), 1)
            case "exp":
                return self._exp(a)
            case "log":
                return self._log(a)
            case "sin" | "cos" if not _is_number(a):
                return self._wave(name, a)
        result = _of((name, *map(_frozen, operands)))
        if all(map(_is_number, operands)):
            return _added({}, {(): float(self._values(*result)[0])})
        return result

    def _times(self, a: Sum, b: Sum) -> Sum:
        if _is_number(a) or _is_number(b):
            number, other = (a, b) if _is_number(a) else (b, a)
            return _scaled(other, number.get((), 0.0))
        (first, left), (second, right) = self._as_term(a), self._as_term(b)
        return _term(first * second, [*left, *right])

    def _power(self, a: Sum, exponent: float) -> Sum:
        coefficient, product = self._as_term(a if _is_whole(exponent) else self._magnitude(a))
        return _term(coefficient**exponent, [(f, power * exponent) for f, power in product])

    def _exp(self, a: Sum) -> Sum:
        result: Sum = {(): 1.0}
        rest: Sum = {}
        for product, weight in a.items():
            if not product and abs(weight) < _LARGEST_EXPONENT:
                result = _scaled(result, math.exp(weight))
            elif (name := _lone(product))[0] == "log":
                result = self._times(result, self._power(dict(name[1]), weight))
            else:
                rest[product] = weight
        return self._times(result, _of(("exp", _frozen(rest)))) if rest else result

    def _log(self, a: Sum) -> Sum:
        coefficient, product = self._as_term(self._magnitude(a))
        if not coefficient:
            raise ZeroDivisionError
        total: Sum = {(): math.log(abs(coefficient))}
        rest = []
        for factor, power in product:
            if factor[0] == "exp":
                total = _added(total, _scaled(dict(factor[1]), power))
            else:
                rest.append((factor, power))
        if not rest:
            return _added({}, total)
        common = rest[0][1] if len(rest) == 1 else min(abs(power) for _, power in rest)
        inner = _term(1.0, [(factor, power / common) for factor, power in rest])
        return _added(total, _scaled(_of(("log", _frozen(inner))), common))

    def _wave(self, name: str, angle: Sum) -> Sum:
        """Return a sine or a cosine with a positive rate and the least phase."""
        sign = math.copysign(1, next(c for product, c in _frozen(angle) if product))
        angle, step = _scaled(angle, sign), 1 if {"sin", "cos"} <= self._pset.mapping.keys() else 2
        quarters = step * round(angle.get((), 0) / (step * math.pi / 2))
        angle = _added(angle, {(): -quarters * math.pi / 2})
        turn = (quarters + (name == "cos")) % 4  # a cosine is a sine, a quarter turn on
        factor = (sign if name == "sin" else 1) * (1 if turn < 2 else -1)
        return _scaled(_of(("cos" if turn % 2 else "sin", _frozen(angle))), factor)

    def _as_term(self, a: Sum) -> tuple[float, Product]:
        """Return a sum as one product. A sum of several terms is its factor, mostly positive."""
        if len(a) < 2:
            product, coefficient = next(iter(a.items()), ((), 0.0))
            return coefficient, product
        # The term that varies most loses its coefficient, so that a needless one can still get 0.
        leading = abs(a[max(filter(None, a), key=lambda p: abs(a[p]) * self._values(p).std())])
        leading *= -1 if self._sign(("sum", _frozen(a))) < 0 else 1
        return leading, ((("sum", _frozen({p: c / leading for p, c in a.items()})), 1.0),)

    def _magnitude(self, a: Sum) -> Sum:
        """Return ``|a|`` as one product of factors that are not negative."""
        coefficient, product = self._as_term(a)
        factors = []
        for factor, power in product:
            if (sign := self._sign(factor)) < 1:
                factor = (
                    ("abs", _frozen(_term(1.0, [(factor, 1.0)]))) if not sign else _minus(factor)
                )
            factors.append((factor, power))
        return {tuple(sorted(factors, key=_order)): abs(coefficient)}

    def _sign(self, factor: Factor) -> int:
        values = self._values(((factor, 1.0),))
        return 1 if values.min() >= 0 else -1 if values.max() <= 0 else 0

    def _values(self, product: Product) -> Floats:
        if product not in self._known:
            self._known[product] = self._evaluator.values([Tree(self._write_term(product, 1))])[0]
        return self._known[product]

    def _call(self, name: str, *operands: Nodes) -> Nodes:
        return [self._pset.mapping[name], *(node for operand in operands for node in operand)]

    def _write_sum(self, a: Sum) -> Nodes:
        terms = list(_frozen(a)) or [((), 0.0)]
        if not all(math.isfinite(coefficient) for _, coefficient in terms):
            raise OverflowError
        # A term with a plus sign leads, and otherwise the constant comes last.
        terms.sort(key=lambda term: not term[0])
        terms.insert(0, terms.pop(next((at for at, (_, c) in enumerate(terms) if c > 0), 0)))
        nodes = self._write_term(*terms[0])
        for product, c in terms[1:]:
            nodes = self._call("add" if c > 0 else "sub", nodes, self._write_term(product, abs(c)))
        return nodes

    def _write_term(self, product: Product, coefficient: float) -> Nodes:
        above = [[literal(coefficient)]] if abs(coefficient) != 1 else []
        below: list[Nodes] = []
        # Factors with the same fractional exponent share it, as in sqrt(a / b).
        shared: dict[float, list[tuple[Factor, float]]] = {}
        for factor, power in product:
            if not _is_whole(power):
                shared.setdefault(abs(power), []).append((factor, math.copysign(1, power)))
                continue
            base = self._write_factor(factor)
            base = base if abs(power) == 1 else self._call("pow", base, [literal(abs(power))])
            (above if power > 0 else below).append(base)
        for power, factors in shared.items():
            is_below = all(sign < 0 for _, sign in factors)
            base = self._write_term(tuple((f, 1 if is_below else sign) for f, sign in factors), 1)
            raised = (
                self._call("sqrt", base)
                if power == 0.5
                else self._call("pow", base, [literal(power)])
            )
            (below if is_below else above).append(raised)
        if coefficient == -1 and above:
            above[0] = self._call("neg", above[0])
        top = self._write_product(above or [[literal(coefficient)]])
        return self._call("div", top, self._write_product(below)) if below else top

    def _write_product(self, factors: list[Nodes]) -> Nodes:
        return self._call("mul") * (len(factors) - 1) + [node for f in factors for node in f]

    def _write_factor(self, factor: Factor) -> Nodes:
        name, *operands = factor
        if name == "column":
            return [self._pset.mapping[self._pset.arguments[operands[0]]]]
        written = [self._write_sum(dict(operand)) for operand in operands]
        return written[0] if name == "sum" else self._call(name, *written)


def _is_whole(value: float) -> bool:
    return abs(value) < 1e6 and value == int(value)


def _is_number(a: Sum) -> bool:
    return not any(a)


def _columns(product: Product) -> Iterator[int]:
    for (name, *operands), _ in product:
        if name == "column":
            yield operands[0]
        else:
            yield from (at for terms in operands for inner, _ in terms for at in _columns(inner))


def _order(power: tuple[Factor, float]) -> tuple[float, str]:
    """Columns come first, in the table's order."""
    return power[0][1] if power[0][0] == "column" else math.inf, repr(power)


def _frozen(a: Sum) -> tuple[tuple[Product, float], ...]:
    return tuple(sorted(a.items(), key=lambda term: (len(term[0]), [*map(_order, term[0])])))


def _of(factor: Factor) -> Sum:
    return {((factor, 1.0),): 1.0}


def _lone(product: Product) -> Factor:
    """Return a product's only factor, if it is no more than that."""
    return product[0][0] if len(product) == 1 and product[0][1] == 1 else ("",)


def _minus(factor: Factor) -> Factor:
    return "sum", _frozen(_term(-1.0, [(factor, 1.0)]))


def _scaled(a: Sum, number: float) -> Sum:
    return {product: c * number for product, c in a.items()} if number else {}


def _added(a: Sum, b: Sum) -> Sum:
    return {p: c for p in a | b if (c := a.get(p, 0.0) + b.get(p, 0.0))}


def _term(coefficient: float, factors: Sequence[tuple[Factor, float]]) -> Sum:
    """Return a product with like factors, and exponentials, merged."""
    powers: dict[Factor, float] = {}
    exponent: Sum = {}
    for factor, power in factors:
        if factor[0] == "exp":
            exponent = _added(exponent, _scaled(dict(factor[1]), power))
        else:
            powers[factor] = powers.get(factor, 0.0) + power
    merged = [(factor, float(power)) for factor, power in powers.items() if power]
    merged += [(("exp", _frozen(exponent)), 1.0)] if exponent else []
    product = tuple(sorted(merged, key=_order))
    if (lone := _lone(product))[0] == "sum":
        return _scaled(dict(lone[1]), coefficient)
    return _scaled({product: 1.0}, coefficient)
