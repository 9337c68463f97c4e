"""A fitted model as ``fit`` and ``show`` print it: a term to a line, or its rules."""

import re
import warnings
from dataclasses import replace
from typing import Any

import deapx
from deapx.cli.summary import aligned
from deapx.wording import counted, listing

TOP_RULES = 8
_DIGITS = 4
_MEASURED_ROWS = 5_000
_LEAST_LISTED_TERMS = 3  # a shorter formula for a quantity reads better on one line
_INFLUENCE = "Influence is how far {} moves the {} from its mean, on average over the table."


def measure_influence(model: Any, X: Any) -> dict[str, Any]:
    """Return the importance of each term that will be listed, or else of each column, as JSON."""
    if not hasattr(model, "model_"):
        return {}
    sample = X[:: -(-len(X) // _MEASURED_ROWS)]
    with warnings.catch_warnings(action="ignore"):  # fitting has given them
        if not _lists_terms(model):
            return {"columns": list(model.importance(sample).clip(upper=1e300).items())}
        labels = model.model_.link.labels
        return {"terms": [dict(model.importance(sample, by="term", label=k)) for k in labels]}


def model_text(model: Any, top: int = TOP_RULES, record: dict[str, Any] | None = None) -> str:
    """Return a fitted model's formula, or its ``top`` rules. ``record`` is what ``fit`` saved."""
    if hasattr(model, "formula_"):
        record = record or {}
        influence = record.get("influence", {})
        if _lists_terms(model):
            return _terms_text(
                model, influence.get("terms"), record.get("table", {}).get("positive")
            )
        return _formula_text(model, influence.get("columns"))
    if hasattr(model, "rules_text"):
        return f"Rules, the most influential first:\n{model.rules_text(top)}"
    members = model.ensemble_.members
    vote = f"A vote of {counted(len(members), 'member')}"
    if not isinstance(members[0], deapx.FuzzyClassifier):
        return f"{vote} of type {type(members[0]).__name__}."
    return f"{vote}. The first member follows.\n{model_text(model.member(0), top)}"


def _lists_terms(model: Any) -> bool:
    if isinstance(model, deapx.GPRegressor):
        return len(model.model_.terms()) > _LEAST_LISTED_TERMS
    return isinstance(model, deapx.GPEnsembleClassifier) and model.max_nodes is not None


def _terms_text(model: Any, influence: list[dict[str, float]] | None, positive: int | None) -> str:
    from deapx.formulas.writers.words import gaps_text, probability_text

    formula = model.model_ if positive != 0 else _for_first_class(model.model_)
    blocks, score = [], "log-odds" if hasattr(model, "classes_") else "prediction"
    for position, label in enumerate(formula.link.labels):
        *terms, constant = formula.terms(position)
        sizes = influence[position] if influence else {}
        rows = [["influence", "term", "adds"]]
        for term in [*sorted(terms, key=lambda term: -sizes.get(term.name, 0)), constant]:
            size = f"{sizes[term.name]:#.3g}".rstrip(".") if term.name in sizes else ""
            rows.append([size, term.name, _signed_text(formula, term)])
        subject = (
            "Formula: the prediction" if label is None else f"Formula: the log-odds of {label}"
        )
        heading = f"{subject}, as the sum of these lines ({len(formula.trees[position])} nodes):"
        blocks.append("\n  ".join([heading, *aligned([row[not influence :] for row in rows])]))
    notes = [_INFLUENCE.format("a term", score)] if influence else []
    if any(node.name == "softsign" for tree in formula.trees for node in tree):
        notes.append("softsign(v) is v / (1 + |v|).")
    if hasattr(model, "classes_"):
        notes.append(probability_text(formula.link))
    notes.append(gaps_text(formula))
    return "\n\n".join([*blocks, "\n".join(notes)]).rstrip()


def _signed_text(formula: Any, term: Any) -> str:
    """Return a term's formula after ``+`` or ``-``. The summands of the constant are added up."""
    alone = formula.with_trees([term.tree])
    if term.columns:
        text = re.sub(r"^0 ([+-]) ", r"\1", alone.text())  # a subtracted term is 0 less it
    else:
        any_row = [[0.0] * len(alone.owners)]
        text = format(alone.evaluate(any_row).item(), ".15g")
    return f"{text[0]} {text[1:]}" if text[0] in "+-" else f"+ {text}"


def _for_first_class(formula: Any) -> Any:
    """Return the same model as the log-odds of the first of its two classes, for printing."""
    from deapx.cli.decisions import for_other_class
    from deapx.formulas.terms import negated_sum

    link = formula.link
    threshold = link.threshold and for_other_class(link.threshold)
    link = replace(link, classes=link.classes[::-1], threshold=threshold)
    return replace(formula, trees=(negated_sum(formula.trees[0], formula.pset),), link=link)


def _formula_text(model: Any, influence: list[tuple[str, float]] | None) -> str:
    if influence and hasattr(model, "classes_"):
        used = (
            f"Columns by influence: {listing(f'{name} ({size:.2g})' for name, size in influence)}"
        )
        used += "\n" + _INFLUENCE.format("a column", "log-odds")
    else:
        uses = [f"{name} ({count})" for name, count in model.feature_counts().items()]
        used = f"Features used: {listing(uses) or 'none'}"
    if not hasattr(model, "classes_"):
        return f"Formula ({counted(model.n_nodes_, 'node')}):\n{model.formula_}\n\n{used}"
    if isinstance(model, deapx.GPEnsembleClassifier):
        heading = f"A sum of small formulas, {model.n_nodes_:,} nodes in all."
        text = "It is too long to read; `deapx show --as numpy` writes it as code."
    else:
        labels = model.classes_.tolist()
        meaning = f"higher for {labels[1]}" if len(labels) == 2 else "one for each class"
        heading = f"Formula ({meaning}; x / 0 is 1; constants to {_DIGITS} digits or more):"
        text, exact = (model.formula(digits=digits) for digits in (_DIGITS, 17))
        if text != exact:  # a row beside the cut-off can turn on any digit
            text += f"\n\nWith exact constants:\n{exact}"
    return "\n\n".join([f"{heading}\n{text}", used, model.probability_rule()])
