"""What ``--out`` may replace without ``--force``: an earlier output of the same work."""

import csv
import hashlib
import math
import os
from pathlib import Path
from typing import Any

import deapx
from deapx.cli.summary import NOTES_KEY


def table_place(table: Path, model: Path) -> str:
    """Return a digest of the way from a model to its table, which shows no folder's name."""
    way = table.resolve()
    if way.anchor == model.resolve().anchor:
        way = Path(os.path.relpath(way, model.resolve().parent))
    return hashlib.sha256(os.fsencode(way.as_posix())).hexdigest()[:16]


def check_old_model(path: Path, table: dict[str, Any]) -> None:
    """Refuse to replace anything but a model that ``fit`` made from this table and target."""
    if _is_vacant(path):
        return
    try:
        old = deapx.model_files.read_notes(path)[NOTES_KEY]["table"]
    except (KeyError, ValueError):
        raise _refusal(path, "is not a model from deapx fit") from None
    # A table may gain rows and columns, or lose a few, and still be the same one.
    is_same_table = (
        old["source"] == table["source"]
        and old.get("place", table["place"]) == table["place"]
        and old["options"].get("sheet") == table["options"].get("sheet")
        and 2 * len(set(old["columns"]) & set(table["columns"])) > len(old["columns"])
    )
    if not is_same_table:
        raise _refusal(path, f"holds a model of another table ({old['source']})")
    if (old["target"], old.get("above")) != (table["target"], table["above"]):
        raise _refusal(path, f"holds a model of another target ({old['target']!r})")


def check_old_predictions(
    path: Path,
    header: list[str],
    answers: list[str],
    threshold: float | None,
    model: Path,
    table: dict[str, Any],
) -> None:
    """Refuse to replace anything but unedited predictions under the same ``header``.

    ``answers`` are its columns for the prediction and the probabilities.
    """
    if _is_vacant(path):
        return
    if table_place(path, model) == table.get("place"):
        raise _refusal(path, "is the model's training table")
    start = header.index(answers[0])
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            if [name.removeprefix("'") for name in next(rows)] == header and all(
                len(row) == len(header)
                and _is_prediction(row[start : start + len(answers)], answers, threshold)
                for row in rows
            ):
                return
    except (ValueError, csv.Error):
        pass
    raise _refusal(path, "holds something other than predictions with these columns")


def _is_prediction(row: list[str], header: list[str], threshold: float | None) -> bool:
    """Whether a row's label follows from its probabilities, with the threshold or without."""
    if len(row) == 1:
        return math.isfinite(float(row[0]))
    labels = [name.removeprefix("probability_") for name in header[1:]]
    chances = list(map(float, row[1:]))
    called = [labels[chances.index(max(chances))]]
    if threshold is not None:
        called.append(labels[chances[1] > threshold])
    return any(row[0] in (label, f"'{label}") for label in called) and math.isclose(sum(chances), 1)


def _is_vacant(path: Path) -> bool:
    return not path.exists() or not path.stat().st_size


def _refusal(path: Path, reason: str) -> ValueError:
    return ValueError(f"{path} {reason}. Give --out another name, or add --force to replace it.")
