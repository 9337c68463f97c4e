"""Print a saved model's summary, or its formula as text, LaTeX, NumPy, SQL or a spreadsheet."""

import argparse

from deapx.cli.console import write_data
from deapx.cli.files import user_path
from deapx.cli.model_text import TOP_RULES, model_text
from deapx.cli.summary import held_out_text, table_text
from deapx.wording import listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("model", type=user_path, metavar="MODEL", help="a saved model")
    parser.add_argument(
        "--as",
        dest="form",
        type=str.lower,
        choices=("text", "latex", "numpy", "sql", "spreadsheet"),
        help="print only the formula, in this form; the last three also predict",
    )
    parser.add_argument(
        "--id",
        action="append",
        default=[],
        metavar="COLUMN",
        help="with --as sql, a column to put before the predictions (repeatable)",
    )
    parser.add_argument(
        "--top",
        type=int,
        default=TOP_RULES,
        metavar="N",
        help="how many fuzzy rules to print (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Print the summary or the formula."""
    from deapx.cli.saved_model import open_model

    if arguments.id and arguments.form != "sql":
        raise ValueError("--id is for --as sql. Add that, or leave out --id.")
    model, record = open_model(arguments.model)
    if arguments.form:
        if not hasattr(model, "formula"):
            raise ValueError(f"a {type(model).__name__} has no formula. Leave out --as.")
        text = model.formula(form=arguments.form, id_columns=arguments.id)
        if isinstance(text, dict):  # LaTeX by class; !a keeps a label within its comment
            text = "\n".join(f"% class {label!a}\n{latex}" for label, latex in text.items())
        write_data(text.rstrip("\n") + "\n")
        return 0
    if record:
        origin = [table_text(record["table"]), held_out_text(record["held_out"], record["model"])]
    else:
        columns = listing(column.name for column in model.encoder_.columns)
        classes = f"Classes: {listing(model.classes_)}\n" if hasattr(model, "classes_") else ""
        origin = [f"{classes}Columns: {columns}"]
    print(repr(model), *origin, model_text(model, arguments.top, record), sep="\n\n")
    return 0
