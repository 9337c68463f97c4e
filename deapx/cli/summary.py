"""The text that ``fit`` and ``show`` print: the table, the held-out results and the model."""

import re
from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

import deapx
from deapx.wording import counted, four_digits, listing

#: The key, among a model file's notes, of what ``deapx fit`` recorded.
NOTES_KEY = "deapx fit"
TOP_RULES = 8
_DIGITS = 4
_FEW_ROWS = 10
#: The rows of a table of scores, and remarks on them.
_Scores = tuple[list[list[str]], list[str]]


class _Words(NamedTuple):
    """How a task's records are put into words."""

    target: str
    metric: str
    heading: str
    rival: str
    #: What a table needs for rows to be held out.
    least: str
    facts: Callable[[dict[str, Any]], dict[str, str]]
    scores: Callable[[dict[str, Any]], _Scores]


def table_text(table: dict[str, Any]) -> str:
    """Describe the training table from its record."""
    # Files of format 1 list a column's categories, where later ones count them.
    categories = [(name, n if isinstance(n, int) else len(n)) for name, n in table["categories"]]
    gaps, words = table["gaps"], _words(table)
    numeric = len(table["features"]) - len(categories)
    left_out = [f"{name} ({reason})" for name, reason in table["left_out"]]
    if table["unlabelled_rows"]:
        left_out.insert(0, f"{counted(table['unlabelled_rows'], 'row')} with no {words.target}")
    position = table["columns"].index(table["target"])
    facts = {
        "Target": f"{table['target']} (column {position}, counting from 0)",
        **words.facts(table),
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


def _class_facts(table: dict[str, Any]) -> dict[str, str]:
    return {"Classes": listing(f"{label} ({counted(n, 'row')})" for label, n in table["classes"])}


def _quantity_facts(table: dict[str, Any]) -> dict[str, str]:
    extent = ", from about {:,.12g} to {:,.12g}".format(*table["range"]) if table["range"] else ""
    return {"Outcome": f"a quantity{extent}"}


def held_out_text(held_out: dict[str, Any], model_name: str) -> str:
    """Set the model's held-out scores beside those of a linear model."""
    words = _words(held_out)
    if "test_rows" not in held_out:
        return f"No held-out {words.metric}: that needs {words.least}, copies aside."
    rows, remarks = words.scores(held_out)
    rows.insert(0, ["", model_name, words.rival])
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [
        f"Held-out {words.heading} (fitted on {counted(held_out['train_rows'], 'row')}, "
        f"tested on {held_out['test_rows']:,} others):",
        *(f"{label:<{first}}   {ours:<{second}}   {theirs}" for label, ours, theirs in rows),
    ]
    if copies := held_out.get("copies"):
        lines.append(f"Copies of other rows: {copies:,}. None crossed the split or was tested.")
    if alone := held_out.get("telling_columns"):
        named = listing(f"{name} ({words.metric} {score:.3f})" for name, score in alone)
        lines.append(
            f"One column alone gives a near-perfect score: {named}. "
            "If it gives the answer away, leave it out with --drop."
        )
    return "\n  ".join(lines + remarks)


def _class_scores(held_out: dict[str, Any]) -> _Scores:
    classes, remarks = held_out["classes"], []
    rows = [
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
    if held_out["unscored"]:
        remarks.append(f"Classes with too few rows to test: {listing(held_out['unscored'])}.")
    if held_out["fewest_rows"] < _FEW_ROWS:
        rarest = counted(held_out["fewest_rows"], "held-out row")
        remarks.append(f"One class has only {rarest}, so these figures are rough.")
    return rows, remarks


def _quantity_scores(held_out: dict[str, Any]) -> _Scores:
    rows = [
        [name.upper(), *("undefined" if value is None else four_digits(value) for value in values)]
        for name, values in held_out["metrics"].items()
    ]
    is_rough = held_out["test_rows"] < 3 * _FEW_ROWS
    return rows, ["So few rows are held out that these figures are rough."] * is_rough


_WORDS = {
    "classification": _Words(
        target="label",
        metric="AUC",
        heading="AUC and 95% interval",
        rival="logistic regression",
        least="two classes of at least 3 rows each",
        facts=_class_facts,
        scores=_class_scores,
    ),
    "regression": _Words(
        target="outcome",
        metric="R2",
        heading="R2 and errors",
        rival="linear regression",
        least="at least 3 rows on each side of the median",
        facts=_quantity_facts,
        scores=_quantity_scores,
    ),
}


def _words(record: dict[str, Any]) -> _Words:
    return _WORDS[record.get("task", "classification")]  # files of format 1 name no task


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
    uses = [f"{name} ({count})" for name, count in model.feature_counts().items()]
    used = f"Features used: {listing(uses) or 'none'}"
    if not hasattr(model, "classes_"):
        return f"Formula ({counted(model.n_nodes_, 'node')}):\n{model.formula_}\n\n{used}"
    labels = model.classes_.tolist()
    meaning = f"higher for {labels[1]}" if len(labels) == 2 else "one for each class"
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
    return "\n\n".join([f"{heading}\n{text}", used, model.probability_rule()])


def _auc(interval: list[float]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*interval)
