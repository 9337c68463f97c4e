"""The text that ``fit`` and ``show`` print: the table, the held-out results and the model."""

import re
from statistics import fmean
from typing import Any

import deapx
from deapx.wording import counted, listing

#: The key, among a model file's notes, of what ``deapx fit`` recorded.
NOTES_KEY = "deapx fit"
TOP_RULES = 8
_DIGITS = 4
_FEW_ROWS = 10


def table_text(table: dict[str, Any]) -> str:
    """Describe the training table from its record."""
    # Files of format 1 list a column's categories, where later ones count them.
    categories = [(name, n if isinstance(n, int) else len(n)) for name, n in table["categories"]]
    gaps = table["gaps"]
    numeric = len(table["features"]) - len(categories)
    left_out = [f"{name} ({reason})" for name, reason in table["left_out"]]
    if table["unlabelled_rows"]:
        left_out.insert(0, f"{counted(table['unlabelled_rows'], 'row')} with no label")
    position = table["columns"].index(table["target"])
    facts = {
        "Target": f"{table['target']} (column {position}, counting from 0)",
        "Classes": listing(f"{label} ({counted(n, 'row')})" for label, n in table["classes"]),
        "Features": f"{numeric:,} numeric, {len(categories):,} categorical",
        "Categories": listing(f"{name} ({n:,})" for name, n in categories),
        "Gaps": gaps
        and f"{counted(sum(n for _, n in gaps), 'cell')}, in "
        + listing(f"{name} ({n:,})" for name, n in gaps),
        "Left out": listing(left_out),
    }
    if any(reason == "identifiers" for _, reason in table["left_out"]):
        facts["Left out"] += ". If such numbers are measurements, add --keep COLUMN."
    size = f"{counted(table['rows'], 'row')}, {counted(len(table['columns']), 'column')}"
    lines = [f"  {heading:<12}{text or 'none'}" for heading, text in facts.items()]
    return "\n".join([f"{table['source']}: {size}", *lines])


def held_out_text(held_out: dict[str, Any], model_name: str) -> str:
    """Set the model's held-out AUCs beside those of logistic regression."""
    classes = held_out["classes"]
    if not classes:
        return "No held-out AUC: that needs two classes of at least 3 rows each, copies aside."
    rows = [["", model_name, "logistic regression"]]
    rows += [
        [f"{entry['label']} against the rest", _auc(entry["model"]), _auc(entry["logistic"])]
        for entry in classes
    ]
    if len(classes) > 1:
        # A mean's standard error is at most the mean of the errors, so these ends are cautious.
        means = (
            [fmean(values) for values in zip(*(entry[name] for entry in classes), strict=True)]
            for name in ("model", "logistic")
        )
        rows.append(["mean", *map(_auc, means)])
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [
        f"Held-out AUC and 95% interval (fitted on {counted(held_out['train_rows'], 'row')}, "
        f"tested on {held_out['test_rows']:,} others):",
        *(f"  {label:<{first}}   {ours:<{second}}   {theirs}" for label, ours, theirs in rows),
    ]
    if copies := held_out.get("copies"):
        lines.append(f"  Copies of other rows: {copies:,}. None crossed the split or was tested.")
    if alone := held_out.get("telling_columns"):
        named = listing(f"{name} (AUC {area:.3f})" for name, area in alone)
        lines.append(
            f"  One column alone gives a near-perfect score: {named}. "
            "If it gives the answer away, leave it out with --drop."
        )
    if held_out["unscored"]:
        lines.append(f"  Classes with too few rows to test: {listing(held_out['unscored'])}.")
    if held_out["fewest_rows"] < _FEW_ROWS:
        rarest = counted(held_out["fewest_rows"], "held-out row")
        lines.append(f"  One class has only {rarest}, so these figures are rough.")
    return "\n".join(lines)


def model_text(model: Any, top: int = TOP_RULES) -> str:
    """Return a fitted model's formula, or its ``top`` rules."""
    if hasattr(model, "formula_"):
        return _formula_text(model)
    if hasattr(model, "rules_text"):
        return f"Rules, the most influential first:\n{model.rules_text(top)}"
    members = model.ensemble_.members
    vote = f"A vote of {counted(len(members), 'member')}"
    if not isinstance(members[0], deapx.FuzzyClassifier):
        return f"{vote} of type {type(members[0]).__name__}."
    return f"{vote}. The first member follows.\n{model_text(model.member(0), top)}"


def _formula_text(model: Any) -> str:
    labels = model.classes_.tolist()
    meaning = f"higher for {labels[1]}" if len(labels) == 2 else "one for each class"
    uses = [f"{name} ({count})" for name, count in model.feature_counts().items()]
    if not isinstance(model, deapx.GPEnsembleClassifier):
        heading = f"Formula ({meaning}; x / 0 is 1; constants to {_DIGITS} digits or more):"
        text, exact = (model.formula(digits=digits) for digits in (_DIGITS, 17))
        if text != exact:  # a row beside the cut-off can turn on any digit
            text += f"\n\nWith exact constants:\n{exact}"
    elif model.max_nodes is None:
        heading = f"A sum of small formulas, {model.n_nodes_:,} nodes in all."
        text = "It is too long to read; `deapx show --as numpy` writes it as code."
    else:
        heading = f"Formula ({meaning}; softsign(v) is v / (1 + |v|); {model.n_nodes_} nodes):"
        text = re.sub(r" ([+-] [\d.e+-]+ \* softsign\()", r"\n  \1", model.formula())
    used = f"Features used: {listing(uses) or 'none'}"
    return "\n\n".join([f"{heading}\n{text}", used, model.probability_rule()])


def _auc(interval: list[float]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*interval)
