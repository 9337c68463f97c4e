"""Write a number, or a label and class probabilities, for each row of a table, as CSV."""

import argparse
import warnings

from deapx.cli.console import say, write_data
from deapx.cli.files import add_reading_flags, check_input, check_output, user_path
from deapx.wording import counted
from deapx.writing import write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("model", type=user_path, metavar="MODEL", help="a saved model")
    parser.add_argument("table", type=user_path, metavar="TABLE", help="the rows to predict")
    parser.add_argument(
        "--out", type=user_path, metavar="FILE.csv", help="the result (default: standard output)"
    )
    parser.add_argument("--force", action="store_true", help="let --out replace any other file")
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
    if arguments.out:
        if arguments.out.suffix.lower() in (".ods", ".parquet", ".xls", ".xlsx"):
            raise ValueError("predictions are CSV, which spreadsheets open. End --out in .csv.")
        check_output(arguments.out, arguments.model, arguments.table)

    import pandas as pd

    from deapx.cli.new_rows import read_new_rows
    from deapx.cli.replacing import check_old_predictions
    from deapx.cli.saved_model import open_model
    from deapx.study.analysis.export import to_csv

    model, record = open_model(arguments.model)
    training = record.get("table", {})
    X = read_new_rows(arguments, model, training)
    # That reading has already told the category NA from a gap.
    warnings.filterwarnings("ignore", "Column .* has gaps.* verbatim option")
    result = pd.DataFrame(model.task.predictions(model, X))
    if arguments.out and not arguments.force:
        check_old_predictions(arguments.out, list(result), arguments.model, training)
    text = to_csv(result).replace("\r\n", "\n")
    if arguments.out:
        write_whole(arguments.out, text.encode())
        say(f"Predictions for {counted(len(result), 'row')}: {arguments.out}")
    else:
        write_data(text)
    return 0
