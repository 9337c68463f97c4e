"""The one representation of fuzzy rules: trapezoid terms, and rules that are products of them."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deapx.arrays import Floats, Ints
from deapx.fuzzy import descent


@dataclass(frozen=True, eq=False)
class RuleBase:
    """Simplified fuzzy inference: the output is the mean of the rules' consequents, weighted by
    how strongly each rule fires.

    Attributes
    ----------
    features : (terms,) ints
        The column that each term reads.
    shapes : (4, terms) floats
        Each term's plateau ``b`` to ``c``, and its slope widths ``alpha`` (left) and ``beta``
        (right). A width of 0 is a vertical side, which never moves.
    bounds : (2, terms) floats
        The range that each term must stay within; infinite if it is free.
    antecedents : (rules, most terms in a rule) ints
        Each rule's terms, padded with -1. Rules may share terms or own them.
    consequents : (outputs, rules) floats
        One output for two classes, otherwise one for each class.
    fallback : (classes,) floats
        The class frequencies, which are the answer where no rule fires.
    logistic : bool
        Whether outputs are log-odds. Otherwise they estimate class membership directly.
    """

    features: Ints
    shapes: Floats
    bounds: Floats
    antecedents: Ints
    consequents: Floats
    fallback: Floats
    logistic: bool

    def __post_init__(self) -> None:
        # Compiled code trusts these arrays, wherever they came from.
        for name in ("features", "antecedents", "shapes", "bounds", "consequents", "fallback"):
            kind = np.int64 if name in ("features", "antecedents") else np.float64
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=kind, order="C"))
        n_terms, n_classes = self.features.size, self.fallback.size
        sound = (
            self.features.ndim == self.fallback.ndim == 1
            and self.antecedents.ndim == 2
            and min(n_terms, self.antecedents.size, n_classes - 1) > 0
            and self.shapes.shape == (4, n_terms)
            and self.bounds.shape == (2, n_terms)
            and self.consequents.shape == (n_outputs(n_classes), len(self.antecedents))
            and self.features.min() >= 0
            and self.antecedents[:, 0].min() >= 0
            and -1 <= self.antecedents.min() <= self.antecedents.max() < n_terms
            and all(np.isfinite(a).all() for a in (self.shapes, self.consequents, self.fallback))
        )
        if not sound:
            raise ValueError("The arrays of this RuleBase are not finite or do not fit together.")

    @property
    def n_rules(self) -> int:
        """The number of rules."""
        return len(self.antecedents)

    def copy(self) -> "RuleBase":
        """Return a rule base that shares no array with this one."""
        return dataclasses.replace(self)

    def corners(self) -> Floats:
        """Return each term's left foot, plateau ends and right foot, as a (terms, 4) array."""
        b, c, alpha, beta = self.shapes
        return np.column_stack([b - alpha, b, c, c + beta])

    def strengths(self, X: ArrayLike) -> Floats:
        """Return how strongly each rule fires on each row, as a (rows, rules) array."""
        rows = self.checked(X)
        strengths = np.empty((len(rows), self.n_rules))
        descent.infer(rows, *self.kernel_arguments(), strengths)
        return strengths

    def outputs(self, X: ArrayLike) -> Floats:
        """Return the raw (rows, outputs) result of inference, which is NaN where no rule fires."""
        return descent.infer(self.checked(X), *self.kernel_arguments(), np.empty((0, 0)))

    def probabilities(self, X: ArrayLike) -> Floats:
        """Return a (rows, classes) array whose rows sum to 1."""
        outputs = self.outputs(X)
        silent = np.isnan(outputs[:, 0])
        scores = self.memberships(outputs)
        scores[silent] = self.fallback
        return scores

    def memberships(self, outputs: Floats) -> Floats:
        """Turn (n, outputs) raw outputs or consequents into (n, classes) shares that sum to 1."""
        binary = outputs.shape[1] == 1
        if self.logistic:
            outputs = np.hstack([np.zeros_like(outputs), outputs]) if binary else outputs
            scores = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        else:
            outputs = np.hstack([1 - outputs, outputs]) if binary else outputs
            # Outputs overshoot [0, 1]. Plain clipping would tie them, and lose their ranking.
            scores = outputs.clip(0, 1) + 1e-6 * (1 + outputs / (1 + np.abs(outputs)))
        shares: Floats = scores / scores.sum(axis=1, keepdims=True)
        return shares

    def checked(self, X: ArrayLike) -> Floats:
        """Return ``X`` in the form that the kernels take."""
        rows = np.ascontiguousarray(X, dtype=np.float64).view()
        if rows.ndim != 2 or rows.shape[1] <= self.features.max():
            raise ValueError(
                f"X must be a table with at least {self.features.max() + 1} columns, "
                f"but its shape is {rows.shape}."
            )
        if not np.isfinite(rows).all():
            raise ValueError("X has missing (NaN) or infinite values. Fill or drop them first.")
        rows.flags.writeable = False  # read-only input then needs no second compilation
        return rows

    def kernel_arguments(self) -> tuple[Any, Any, Any, Any]:
        """Return the arrays that the kernels take, with the rules gathered into runs.

        In a run, consecutive rules use consecutive terms, so that loops over it vectorise.
        """
        terms = self.antecedents
        follows = np.where(terms[1:] < 0, terms[:-1] < 0, terms[1:] == terms[:-1] + 1)
        follows &= (terms[1:] < 0) == (terms[:-1] < 0)
        starts = np.flatnonzero(np.r_[True, ~follows.all(axis=1)])
        runs = np.column_stack([starts, np.diff(starts, append=len(terms)), terms[starts]])
        # These copy only if the rule base was unpickled onto read-only memory.
        own = functools.partial(np.require, requirements=["C", "W"])
        return own(self.features), own(self.shapes), runs, own(self.consequents)


def n_outputs(n_classes: int) -> int:
    """Return how many outputs a rule has."""
    return 1 if n_classes == 2 else n_classes
