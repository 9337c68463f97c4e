"""A fitted model as a value: trees, what their columns mean, and what their values mean."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from deap import gp
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.formulas.rounding import EXACT_DIGITS, check_digits, least_digits
from deapx.formulas.simplification import simplify
from deapx.formulas.terms import Term, split_terms
from deapx.formulas.text import feature_counts, formula_text
from deapx.trees import evaluate_trees
from deapx.wording import for_mathjax, latex_text

if TYPE_CHECKING:  # writing a bare tree must not load pandas and scikit-learn
    from deapx.data import TableEncoder
    from deapx.tasks import Link

_ROUNDING_ROWS = 1000
_MOST_TYPESET_NODES = 500


@dataclass(frozen=True, eq=False)
class Formula:
    """All that a fitted formula needs to predict and to be written out, without its estimator.

    It never changes: its methods return new ones. An estimator keeps its own in ``model_``.

    Attributes
    ----------
    trees
        One tree, or one for each of more than two classes.
    pset
        Their primitive set. Its arguments are the encoder's features.
    encoder
        The step from a table to those features.
    link
        The step from the trees' values to predictions.
    by_name
        Whether the training table's columns had names. Otherwise they go by position.
    least_digits
        The fewest significant digits with which constants may be shown.
    feature_limit
        Predictions cut features off at this size, so that no product overflows.
    guarded
        False if the protection of ``/``, ``sqrt``, ``log`` and ``exp`` acts on no training row.
        LaTeX and sympy then write plain mathematics. Predictions, text and NumPy keep it.
    """

    trees: tuple[Any, ...]
    pset: gp.PrimitiveSetTyped
    encoder: "TableEncoder"
    link: "Link"
    by_name: bool = False
    least_digits: int = EXACT_DIGITS
    feature_limit: float = math.inf
    guarded: bool = True

    @property
    def n_nodes(self) -> int:
        """The number of nodes in all the trees."""
        return sum(map(len, self.trees))

    def values(self, X: Any) -> Floats:
        """Return the trees' raw values on a table, as (rows, trees); inf or NaN on overflow."""
        return self.evaluate(self.features(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label or a number for each row of a table."""
        return self.link.predict(self.link_input(self.features(X)))

    def features(self, X: Any) -> Floats:
        """Encode a table. A DataFrame's columns are found by name, if training had names."""
        if self.by_name and hasattr(X, "columns"):
            X = X[[column.name for column in self.encoder.columns]]
        return self.encoder.transform(X)

    def evaluate(self, features: Floats) -> Floats:
        """Return the trees' values on encoded features, as (rows, trees)."""
        return evaluate_trees(self.trees, self.pset, features).T

    def link_input(self, features: Floats) -> Floats:
        """Return the values from which the link predicts: those within ``feature_limit``."""
        return self.evaluate(self.within_limit(features))

    def within_limit(self, features: Floats) -> Floats:
        """Return the features, cut off at ``feature_limit``."""
        limit = self.feature_limit
        is_within = limit == math.inf or max(features.max(), -features.min()) <= limit
        return features if is_within else features.clip(-limit, limit)

    @property
    def owners(self) -> list[int]:
        """For each feature, the position of the table's column that gives it."""
        return [at for at, column in enumerate(self.encoder.columns) for _ in column.feature_names]

    def terms(self, position: int = 0) -> list[Term]:
        """Return one tree's summands, joined by the columns that they read; lastly its constant."""
        names = [column.name for column in self.encoder.columns]
        return split_terms(self.trees[position], self.pset, self.owners, names)

    def used_columns(self) -> list[int]:
        """Return the positions of the table's columns that the trees read."""
        terms = (term for position in range(len(self.trees)) for term in self.terms(position))
        return sorted({column for term in terms for column in term.columns})

    def with_trees(self, trees: Sequence[Any]) -> Self:
        """Return the formula with other trees on the same columns."""
        return replace(self, trees=tuple(trees))

    def simplified(self) -> Self:
        """Return the formula with each tree passed through `simplify`, which changes no value."""
        return self.with_trees([simplify(tree, self.pset) for tree in self.trees])

    def with_least_digits(self, features: Floats) -> Self:
        """Return the formula with as few ``least_digits`` as score these rows alike."""
        sample, scaling = features[:: -(-len(features) // _ROUNDING_ROWS)], self.encoder.scaling
        forms = [*self.trees, *(tree for tree in self.simplified().trees if tree not in self.trees)]
        digits = max(least_digits(tree, self.pset, scaling, sample) for tree in forms)
        return replace(self, least_digits=digits)

    def shown_digits(self, digits: int | None) -> int | None:
        """Return ``digits``, raised to ``least_digits``. None stands for exact constants."""
        check_digits(digits)
        return digits and max(digits, self.least_digits)

    def feature_counts(self) -> dict[str, int]:
        """Return how often the trees use each feature, commonest first."""
        counts = Counter[str]()
        for tree in self.trees:
            counts.update(feature_counts(tree, self.pset))
        return dict(counts.most_common())

    def text(self, digits: int | None = None) -> str:
        """Return the formula in the table's names and units; or a line for each class."""
        texts = [self._text(tree, self.shown_digits(digits)) for tree in self.trees]
        if len(texts) == 1:
            return texts[0]
        pairs = zip(self.link.labels, texts, strict=True)
        return "\n".join(f"{label}: {text}" for label, text in pairs)

    def by_class(self, results: Sequence[Any]) -> Any:
        """Return the result for the only tree, or else a dict of each class's."""
        return (
            results[0] if len(results) == 1 else dict(zip(self.link.labels, results, strict=True))
        )

    def _text(self, tree: Any, digits: int | None) -> str:
        return formula_text(tree, self.pset, scaling=self.encoder.scaling, digits=digits)

    def _repr_latex_(self) -> str | None:
        """Typeset the formula in a notebook, unless it is too long to read."""
        from deapx.formulas.writers import latex  # which imports this module

        if self.n_nodes > _MOST_TYPESET_NODES:
            return None
        written = latex.write(self, 4)
        if isinstance(written, dict):
            lines = (
                rf"&\text{{{latex_text(str(key))}:}}\; {line}" for key, line in written.items()
            )
            written = r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"
        return rf"$\displaystyle {for_mathjax(written)}$"

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Formula of {self.n_nodes:,} nodes>"
