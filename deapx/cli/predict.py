"""Write a number, or a label and class probabilities, for each row of a table, as CSV."""

import argparse
import warnings
from typing import Any

from deapx.checks import check_count
from deapx.cli.console import say, write_data
from deapx.cli.files import add_reading_flags, check_input, check_output, user_path
from deapx.wording import counted
from deapx.writing import write_whole

_LEAST_EXPECTED = 5  # fewer rows of a class may all be absent by chance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("model", type=user_path, metavar="MODEL", help="a saved model")
    parser.add_argument("table", type=user_path, metavar="TABLE", help="the rows to predict")
    parser.add_argument(
        "--out", type=user_path, metavar="FILE.csv", help="the result (default: standard output)"
    )
    parser.add_argument("--force", action="store_true", help="let --out replace any other file")
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy a column of the table to the result, as it is written (repeatable)",
    )
    parser.add_argument(
        "--reasons",
        type=int,
        metavar="N",
        help="add the N cells of each row that move its score most, with their effects",
    )
    parser.add_argument(
        "--multiply",
        action="append",
        default=[],
        metavar="COLUMN=FACTOR",
        help="convert a column to the units of training (repeatable)",
    )
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="COLUMN",
        help="take a column as read, however unlike training it is (repeatable)",
    )
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    """Predict every row, in the table's order."""
    check_input(arguments.table)
    if arguments.reasons is not None:
        check_count("--reasons", arguments.reasons)
    if arguments.out:
        if arguments.out.suffix.lower() in (".ods", ".parquet", ".xls", ".xlsx"):
            raise ValueError("predictions are CSV, which spreadsheets open. End --out in .csv.")
        check_output(arguments.out, arguments.model, arguments.table)

    import numpy as np
    import pandas as pd

    from deapx.cli.new_rows import read_new_rows
    from deapx.cli.reasons import reason_columns
    from deapx.cli.replacing import check_old_predictions
    from deapx.cli.saved_model import open_model
    from deapx.cli.thresholds import threshold_of
    from deapx.study.analysis.export import to_csv

    model, record = open_model(arguments.model)
    training = record.get("table", {})
    if arguments.reasons and not hasattr(model, "model_"):
        raise ValueError(f"a {type(model).__name__} has no formula to give --reasons from.")
    X, ids = read_new_rows(arguments, model, training)
    # That reading has already told the category NA from a gap.
    warnings.filterwarnings("ignore", "Column .* has gaps.* verbatim option")
    answers, labels = model.task.predictions(model, X), getattr(model, "classes_", np.empty(0))
    _warn_of_missed_classes(answers, labels.tolist())
    reasons = {}
    if arguments.reasons:
        label = labels.tolist()[training.get("positive", 1)] if len(labels) == 2 else None
        reasons = reason_columns(model, X, arguments.reasons, label, answers["prediction"])
    if clashes := [name for name in ids if name in answers or name in reasons]:
        raise ValueError(f"--id {clashes[0]!r} has the name of a result. Rename that column.")
    result = pd.DataFrame(ids | answers | reasons)
    if arguments.out and not arguments.force:
        threshold = threshold_of(model)
        headers = list(result), list(answers)
        check_old_predictions(arguments.out, *headers, threshold, arguments.model, training)
    text = to_csv(result, newline="\n")
    if arguments.out:
        write_whole(arguments.out, text.encode())
        say(f"Predictions for {counted(len(result), 'row')}: {arguments.out}")
    else:
        write_data(text)
    return 0


def _warn_of_missed_classes(answers: dict[str, Any], labels: list[Any]) -> None:
    """Warn if one of two classes is predicted far less often than its probabilities add up to."""
    for label in labels if len(labels) == 2 else ():
        called = int((answers["prediction"] == label).sum())
        expected = answers[f"probability_{label}"].sum()
        if expected >= max(_LEAST_EXPECTED, 4 * called):
            warnings.warn(
                f"The prediction is {label} for {counted(called, 'row')}, but the probabilities "
                f"expect about {expected:,.0f}. To find them, rank the rows by "
                f"probability_{label}, or fit a formula with another --threshold.",
                stacklevel=2,
            )
