"""Write a label and class probabilities for each row of a table, as CSV."""

import argparse
import warnings

from deapx.cli.console import say, write_data
from deapx.cli.files import add_reading_flags, check_input, check_output, reading_options, user_path
from deapx.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("model", type=user_path, metavar="MODEL", help="a saved model")
    parser.add_argument("table", type=user_path, metavar="TABLE", help="the rows to label")
    parser.add_argument(
        "--out", type=user_path, metavar="FILE.csv", help="the result (default: standard output)"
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
    from deapx.cli.saved_model import open_model
    from deapx.study.export import to_csv

    model, record = open_model(arguments.model)
    X = read_new_rows(arguments.table, reading_options(arguments), model, record.get("table", {}))
    # That reading has already told the category NA from a gap.
    warnings.filterwarnings("ignore", "Column .* has gaps.* verbatim option")
    names = [f"probability_{label}" for label in model.classes_.tolist()]
    probabilities = model.predict_proba(X)
    result = pd.DataFrame(probabilities, columns=names)
    result.insert(0, "prediction", model.classes_[probabilities.argmax(axis=1)])
    text = to_csv(result).replace("\r\n", "\n")
    if arguments.out:
        arguments.out.write_text(text, encoding="utf-8")
        say(f"Predictions for {counted(len(result), 'row')}: {arguments.out}")
    else:
        write_data(text)
    return 0
