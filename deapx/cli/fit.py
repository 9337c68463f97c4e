"""Fit a model to a table, test it on held-out rows, and save it."""

import argparse
import ast
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import deapx
from deapx.checks import check_choice, check_count
from deapx.cli.console import say
from deapx.cli.files import add_reading_flags, check_input, check_output, user_path
from deapx.cli.model_text import measure_influence, model_text
from deapx.cli.summary import NOTES_KEY, held_out_text, table_text
from deapx.wording import counted

if TYPE_CHECKING:  # --help must not wait for scikit-learn
    from deapx.cli.training_table import Rows
    from deapx.tasks import Task

#: The classifier in ``deapx`` for each value of ``--model``. The first is the default.
MODELS = {
    "formula": "GPEnsembleClassifier",
    "ensemble": "GPEnsembleClassifier",
    "gp": "GPClassifier",
    "fuzzy": "FuzzyClassifier",
    "pdi": "PDIBaggingClassifier",
}
_MODELS_BY_TASK = {"classification": MODELS, "regression": {"formula": "GPRegressor"}}
_READABLE_NODES = 80
_WORDS = {"true": True, "false": False, "none": None}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("table", metavar="TABLE", help="a CSV, ARFF, Excel or Parquet file, or a data set's name")
    add(
        "--target",
        metavar="COLUMN",
        help="what to predict, by name or 0-based position (default: the declared or last column)",
    )
    add(
        "--task",
        type=str.lower,
        choices=_MODELS_BY_TASK,
        help="whether the target is classes or a quantity (needed only when a message asks)",
    )
    add("--out", type=user_path, required=True, metavar="MODEL", help="the JSON file to write")
    add(
        "--report",
        nargs="?",
        const="",
        metavar="FILE.html",
        help="cross-validate, and write a page of scores and effects (default: beside MODEL)",
    )
    add("--force", action="store_true", help="let --out and --report replace any other file")
    add(
        "--model",
        type=str.lower,
        choices=MODELS,
        default=next(iter(MODELS)),
        help="the kind of model (default: %(default)s)",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="set a parameter of the model (repeatable)",
    )
    add(
        "--drop",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave out a column, by name or 0-based position (repeatable)",
    )
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="use a column that looks like identifiers or dates (repeatable)",
    )
    add("--drop-unlabelled", action="store_true", help="leave out rows that have no label")
    labels = parser.add_mutually_exclusive_group().add_argument
    labels("--merge-labels", action="store_true", help="count Yes, yes and YES as one class")
    labels("--keep-labels", action="store_true", help="count each different label as a class")
    labels("--above", type=float, metavar="NUMBER", help="learn whether the target is above this")
    add("--positive", metavar="LABEL", help="which of two classes to detect (default: the rarer)")
    add(
        "--threshold",
        type=float,
        metavar="P",
        help="predict the positive class when its probability is above this (default: 0.5)",
    )
    add(
        "--monotone",
        action="append",
        metavar="COLUMN=up|down",
        help="the only way that probability may go as the column rises (repeatable)",
    )
    add("--weight", metavar="COLUMN", help="how much each row counts in fitting")
    add("--group", metavar="COLUMN", help="test only on groups, such as patients, not fitted on")
    add("--seed", type=int, default=0, metavar="N", help="for the split and the model (default: 0)")
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    """Read, test, refit on all rows and save, printing each step's result."""
    check_input(user_path(arguments.table))
    check_output(arguments.out, user_path(arguments.table))
    check_count("--seed", arguments.seed, 0)
    page = _report_path(arguments)

    from deapx.cli.held_out import assess
    from deapx.cli.replacing import check_old_model
    from deapx.cli.training_table import read_training_table

    rows, task, table = read_training_table(arguments)
    model = _make_model(arguments, task, rows, table.get("positive"))
    if not arguments.force:
        check_old_model(arguments.out, table)
    if page:
        from deapx.cli.fit_report import check_report, write_fit_report

        check_report(page, rows, task, force=arguments.force)
    say(table_text(table) + "\n")
    held_out = assess(model, rows, table.get("positive"), arguments.seed)
    say(held_out_text(held_out, arguments.model) + "\n")
    if held_out.get("decisions"):  # which has said the same, of the positive class and in flags
        warnings.filterwarnings("ignore", "The model predicts .* set threshold")
    model.fit(rows.X, rows.y, **rows.weighting())
    record = {"model": arguments.model, "table": table, "held_out": held_out}
    record["influence"] = measure_influence(model, rows.X)
    deapx.save(model, arguments.out, notes={NOTES_KEY: record}, force=arguments.force)
    verb = "Refitted" if "test_rows" in held_out else "Fitted"
    say(f"{verb} on all {counted(len(rows.y), 'row')}.\n\n{model_text(model, record=record)}\n")
    say(f"Model: {arguments.out}")
    if page:
        write_fit_report(page, model, rows, record, arguments.seed)
        say(f"Report: {page}")
    return 0


def _report_path(arguments: argparse.Namespace) -> Path | None:
    if arguments.report is None:
        return None
    page = user_path(arguments.report) if arguments.report else arguments.out.with_suffix(".html")
    if page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a web page, so end {str(page)!r} in .html.")
    if page.resolve() == arguments.out.resolve():
        raise ValueError("--report and --out are the same file. Give each a name of its own.")
    check_output(page, user_path(arguments.table), flag="--report")
    return page


def _make_model(
    arguments: argparse.Namespace, task: "Task", rows: "Rows", positive: int | None
) -> Any:
    from sklearn.utils.validation import has_fit_parameter

    from deapx.cli.decisions import decision_params
    from deapx.tasks import positive_classes

    name = _MODELS_BY_TASK[task.name][arguments.model]
    model = getattr(deapx, name)(random_state=arguments.seed)
    defaults = model.get_params()
    for setting in arguments.set:
        key, equals, text = map(str.strip, setting.partition("="))
        key = key.replace("-", "_")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {setting!r}.")
        if key == "random_state":
            raise ValueError("use --seed to set random_state.")
        check_choice(f"A --set key of {name}", key, defaults)
        value = _parse_value(text)
        if isinstance(value, str) and isinstance(defaults[key], tuple):
            value = tuple(map(str.strip, value.split(",")))
        model.set_params(**{key: value})
    if (arguments.model, name) == ("formula", MODELS["formula"]) and model.max_nodes is None:
        model.set_params(max_nodes=_READABLE_NODES * len(positive_classes(rows.y.nunique())))
    for key, value in decision_params(arguments, list(rows.X), positive).items():
        if key not in defaults:
            raise ValueError(f"--{key} is for two classes, with --model formula or ensemble.")
        model.set_params(**{key: value})
    if rows.weights is not None and not has_fit_parameter(model, "sample_weight"):
        raise ValueError(f"--model {arguments.model} takes no weights. Leave out --weight.")
    return model


def _parse_value(text: str) -> Any:
    """Read a Python literal, and take anything else as text."""
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError):
        return _WORDS.get(text.lower(), text)
