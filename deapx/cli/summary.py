"""The text that ``fit`` and ``show`` print: the table and the held-out results."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from deapx.wording import counted, four_digits, listing

#: The key, among a model file's notes, of what ``deapx fit`` recorded.
NOTES_KEY = "deapx fit"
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
    facts = {"Classes": listing(f"{label} ({counted(n, 'row')})" for label, n in table["classes"])}
    if (positive := table.get("positive")) is not None:
        facts["Positive"] = table["classes"][positive][0]
    return facts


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
    lines = [
        f"Held-out {words.heading} (fitted on {counted(held_out['train_rows'], 'row')}, "
        f"tested on {held_out['test_rows']:,} others):",
        *aligned(rows),
    ]
    if copies := held_out.get("copies"):
        lines.append(f"Copies of other rows: {copies:,}. None crossed the split or was tested.")
    if alone := held_out.get("telling_columns"):
        named = listing(f"{name} ({words.metric} {score:.3f})" for name, score in alone)
        lines.append(
            f"One column alone gives a near-perfect score: {named}. "
            "If it gives the answer away, leave it out with --drop."
        )
    text = "\n  ".join(lines + remarks)
    if counts := held_out.get("decisions"):
        text += "\n" + decisions_text(counts, held_out["classes"][0]["label"])
    return text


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


def decisions_text(counts: dict[str, Any], label: str) -> str:
    """Tabulate what each threshold catches and misses, and say so if the one in use misses most."""
    positives, others, rules = counts["positives"], counts["others"], counts["rules"]
    rows, remarks = [["threshold", "catches", "misses", "false alarms"]], []
    for threshold, caught, alarms in rules:
        in_use = threshold == counts["in_use"]
        rows.append(
            [
                f"{threshold:g}{' (in use)' * in_use}",
                f"{caught:,} ({caught / positives:.0%})",
                f"{positives - caught:,}",
                f"{alarms:,} ({alarms / others:.0%})",
            ]
        )
        if in_use and 2 * caught < positives:
            remedy = (
                "set a lower --threshold" if counts["is_settable"] else "rank rows by probability"
            )
            extent = "most" if caught else "all"
            remarks.append(
                f"The model misses {extent} of the {label} rows. To catch more, {remedy}."
            )
    heading = (
        f"Predicting {label} where its probability is above a threshold "
        f"({positives:,} held-out rows are {label}, {others:,} are not):"
    )
    return "\n  ".join([heading, *aligned(rows), *remarks])


def aligned(rows: list[list[str]]) -> list[str]:
    """Return a table's rows as lines, with its columns under one another."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _auc(interval: list[float]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*interval)
