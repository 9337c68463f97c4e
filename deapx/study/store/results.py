"""What a study has found so far, as DataFrames."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.study import store
from deapx.wording import counted, suggest

_CURRENT = "JOIN cells USING (cell) WHERE run < (SELECT runs FROM study)"
_ORDER = "ORDER BY position, run, fold"
_RESERVED = {
    "dataset",
    "config",
    "model",
    "run",
    "fold",
    "draw",
    "position",
    "overfit",
    *store.MEASURES,
}


@dataclass(frozen=True, eq=False)
class Results:
    """The finished fits of a study's current design.

    Attributes
    ----------
    runs
        A row for each fit: ``dataset``, ``config``, ``model``, ``run``, ``fold``, a column for
        each factor, ``seed``, AUC and accuracy on training and test rows, ``size``,
        ``fit_seconds``, ``n_train``, ``n_test``, ``formula`` and ``warning``, a line for each.
        If a splitter gives every run the same folds, ``draw`` is 0 for them all, and the
        statistics count each fold once.
    failures
        A row for each fit that failed, with its ``error``.
    factors
        The factors' columns. One whose name is taken gets ``param_`` before it.
    planned
        The number of fits in the design.
    copies
        For each data set that has any, how many rows are copies of an earlier one, and were
        kept on its side of every split. For generated data, in the first run.
    versions
        Each set of library versions that produced a fit.
    splits, generated
        Each data set's kind of split, and the data sets that every run draws afresh.
    settings
        Each configuration's estimator, as text.
    """

    folder: Path
    title: str
    planned: int
    copies: dict[str, int]
    runs: pd.DataFrame = field(repr=False)
    failures: pd.DataFrame = field(repr=False)
    factors: list[str] = field(repr=False)
    versions: list[dict[str, str]] = field(repr=False)
    splits: dict[str, str] = field(repr=False)
    generated: set[str] = field(repr=False)
    settings: dict[str, str] = field(repr=False)
    _cells: dict[tuple[str, str], str] = field(repr=False)
    _n_runs: int = field(repr=False)

    def curves(self, dataset: str, config: str) -> pd.DataFrame:
        """Return a row for each fit and generation, about the best model found by then.

        The columns are ``run``, ``fold``, ``gen``, ``train_auc``, ``test_auc``, ``best_size``
        and the population's ``mean_size``. A model without generations has no rows.
        """
        fits, arrays = self._arrays(dataset, config, "curves")
        lengths = np.array([len(array) for array in arrays], dtype=np.intp)
        table = pd.DataFrame(np.repeat(fits, lengths, axis=0), columns=["run", "fold"])
        table["gen"] = table.groupby(["run", "fold"]).cumcount()
        table[list(store.CURVES)] = np.concatenate([np.empty((0, len(store.CURVES))), *arrays])
        return table

    def roc(self, dataset: str, config: str) -> Floats:
        """Return each fit's true-positive rates at 101 even false-positive rates from 0 to 1.

        The rarer class is positive. There are no rows for more than two classes.
        """
        arrays = self._arrays(dataset, config, "roc")[1]
        return np.array(arrays, dtype=np.float64).reshape(len(arrays), store.ROC_POINTS)

    def predictions(self, dataset: str, config: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the true classes (rows,) and the predicted ones (fits, rows), as numbers.

        A row that a fit trained on has -1. Only bootstrap splits of a fixed table keep these.
        """
        arrays = self._arrays(dataset, config, "predictions")[1]
        if not arrays:
            return np.empty(0, np.int16), np.empty((0, 0), np.int16)
        return arrays[0][0], np.array([array[1] for array in arrays])

    def _arrays(self, dataset: str, config: str, name: str) -> tuple[Any, list[NDArray[Any]]]:
        if (dataset, config) not in self._cells:
            hint = suggest(config, self.settings) if dataset in self.splits else ""
            raise ValueError(f"The study has no {config!r} on data set {dataset!r}.{hint}")
        with store.connect(self.folder) as connection:
            rows = connection.execute(
                "SELECT run, fold, dtype, shape, content FROM arrays "
                "WHERE cell = ? AND name = ? AND run < ? ORDER BY run, fold",
                (self._cells[dataset, config], name, self._n_runs),
            ).fetchall()
        fits = np.array([row[:2] for row in rows], dtype=np.int64).reshape(-1, 2)
        return fits, [store.unpack(*row[2:]) for row in rows]


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read a study's folder. The study may be running, or may have been stopped."""
    folder = Path(folder)
    with store.connect(folder) as connection:
        connection.execute("BEGIN")  # one moment's state, whatever the writer does meanwhile
        title, n_runs = connection.execute("SELECT * FROM study").fetchone() or ("Study", 0)
        cells = pd.read_sql("SELECT * FROM cells ORDER BY position", connection)
        measures = ", ".join(store.MEASURES)
        query = f"SELECT position, run, fold, versions, {measures} FROM runs {_CURRENT} {_ORDER}"
        fits = pd.read_sql(query, connection)
        query = f"SELECT dataset, config, run, fold, error FROM failures {_CURRENT} {_ORDER}"
        failures = pd.read_sql(query, connection)
        versions = dict(connection.execute("SELECT * FROM versions"))

    levels = _levels(cells)
    labels = pd.concat([cells[["dataset", "config", "model"]], levels], axis=1)
    labels = labels.set_index(cells["position"]).loc[fits["position"]].reset_index(drop=True)
    numeric = {name: float for name, kind in store.MEASURES.items() if kind == "REAL"}
    fits = fits.astype({**numeric, "size": float, "run": int, "fold": int})
    columns = ["dataset", "config", "model", "run", "fold", *levels, *store.MEASURES]
    repeated = cells["position"][(cells["split"] == "fixed") & (cells["folds"] > 1)]
    if len(repeated):
        fits["draw"] = fits["run"].mask(fits["position"].isin(repeated), 0)
        columns.append("draw")
    return Results(
        folder=folder.resolve(),
        title=title,
        planned=int(cells["folds"].sum()) * n_runs,
        copies={row["dataset"]: row["copies"] for _, row in cells.iterrows() if row.get("copies")},
        runs=pd.concat([labels, fits], axis=1)[columns],
        failures=failures,
        factors=list(levels),
        versions=[json.loads(versions[each]) for each in sorted(set(fits["versions"]))],
        splits=dict(zip(cells["dataset"], cells["split"], strict=True)),
        generated=set(cells["dataset"][cells["generated"] == 1]),
        settings=dict(zip(cells["config"], cells["settings"], strict=True)),
        _cells=dict(
            zip(zip(cells["dataset"], cells["config"], strict=True), cells["cell"], strict=True)
        ),
        _n_runs=n_runs,
    )


def copy_notes(copies: dict[str, int]) -> list[str]:
    """Say how many copied rows each data set has."""
    return [
        f"{dataset} has {counted(count, 'copied row')}. Copies stay on one side of every split."
        for dataset, count in copies.items()
        if count
    ]


def warning_notes(runs: pd.DataFrame, most: int = 20) -> list[str]:
    """Say what the fits warned of, and how many did, the commonest first."""
    warned = runs["warning"].dropna().astype(str)
    counts = warned.str.split("\n").explode().value_counts()
    notes = [
        f"{counted(len(warned), 'run')} warned, most often: {text}" for text in counts.index[:1]
    ]
    notes += [f"In {counted(n, 'run')}: {text}" for text, n in counts.iloc[1:most].items()]
    if len(counts) > most:
        notes.append(f"The runs' warning column has {len(counts) - most:,} more.")
    return notes


def _levels(cells: pd.DataFrame) -> pd.DataFrame:
    """A column for each factor. A level of None is text, since NaN means "does not apply"."""
    rows = [
        {
            f"param_{key}" if key in _RESERVED else key: "None" if level is None else level
            for key, level in json.loads(text).items()
        }
        for text in cells["levels"]
    ]
    columns = dict.fromkeys(key for row in rows for key in row)
    table = pd.DataFrame(rows, columns=list(columns), index=cells.index, dtype=object)
    # Whole numbers with gaps would otherwise turn into floats, and print as 2.0.
    keep = [key for key in table if all(type(row.get(key, 0)) is int for row in rows)]
    result = table.infer_objects()
    for key in keep:
        result[key] = table[key] if table[key].isna().any() else result[key]
    return result
