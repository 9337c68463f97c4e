"""What a study has found so far, as DataFrames."""

import json
import os
import sqlite3
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deapx.arrays import Floats
from deapx.study.store.connection import connect
from deapx.study.store.fronts import FRONT, SIGNS, hypervolume, objectives_of
from deapx.study.store.scorecard import (
    CPU_SECONDS,
    DEFAULT,
    EVALUATIONS,
    HYPERVOLUME,
    KEYS,
    OWN_COLUMNS,
    Scorecard,
)
from deapx.study.store.tables import DETAILS, unpack
from deapx.tasks import Metric
from deapx.tasks.classification import ROC_POINTS
from deapx.wording import counted, suggest

_CURRENT = "JOIN cells USING (cell) WHERE run < (SELECT runs FROM study)"
_ORDER = "ORDER BY position, run, fold"


@dataclass(frozen=True, eq=False)
class Results:
    """The finished fits of a study's current design.

    Attributes
    ----------
    runs
        A row for each fit: ``dataset``, ``config``, ``model``, ``run``, ``fold``, a column for
        each factor, ``seed``, a column for each metric, ``n_train``, ``n_test``, ``formula``
        and ``warning``, a line for each. The metrics are ``size``, ``fit_seconds`` and, on
        training and test rows, a classifier's AUC and accuracy or a regressor's R2, RMSE and MAE.
        A function's are the numbers that it returns, and ``cpu_seconds``. The table's ``attrs``
        carry ``scorecard`` and ``independent`` to the statistics.
        If a splitter gives every run the same folds, ``draw`` is 0 for them all, and the
        statistics count each fold once.
    scorecard
        The metrics, each with its direction, and which is the main one.
    failures
        A row for each fit that failed, with its ``error``.
    design
        A row for each data set and configuration, finished or not: ``dataset``, ``config``,
        ``model``, the factors, and how many fits are ``planned``.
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
        Each data set's kind of split, and the data sets that every run draws afresh. A problem
        is among them, and its split is ``"none"``.
    independent
        The data sets that are not resampled, and so need no correction for shared rows.
    settings
        Each configuration's estimator, as text.
    """

    folder: Path
    title: str
    planned: int
    copies: dict[str, int]
    runs: pd.DataFrame = field(repr=False)
    scorecard: Scorecard = field(repr=False)
    failures: pd.DataFrame = field(repr=False)
    design: pd.DataFrame = field(repr=False)
    factors: list[str] = field(repr=False)
    versions: list[dict[str, str]] = field(repr=False)
    splits: dict[str, str] = field(repr=False)
    generated: set[str] = field(repr=False)
    independent: set[str] = field(repr=False)
    settings: dict[str, str] = field(repr=False)
    _cells: dict[tuple[str, str], str] = field(repr=False)
    _n_runs: int = field(repr=False)

    def curves(self, dataset: str, config: str) -> pd.DataFrame:
        """Return a row for each fit and generation, about the best model found by then.

        The columns are ``run``, ``fold``, ``gen`` and one for each curve. A classifier's are
        ``train_auc``, ``test_auc``, ``best_size`` and the population's ``mean_size``. A function's
        are the fields of its logbook, and the ``evaluations`` used by then. A model without
        generations has no rows.
        """
        fits = self._arrays("curves", dataset, config)
        lengths = [max(map(len, curves.values())) for curves in fits.values()]
        keys = np.array(list(fits), np.int64).reshape(-1, 2).repeat(lengths, axis=0)
        table = pd.DataFrame(keys, columns=["run", "fold"])
        names = [*self.scorecard.curves, *sorted(set().union(*fits.values()))]
        texts = {n for curves in fits.values() for n in curves if curves[n].dtype.kind == "U"}
        columns = {n: np.full(len(table), np.nan, object if n in texts else float) for n in names}
        for start, curves in zip(np.cumsum([0, *lengths]), fits.values(), strict=False):
            for name, curve in curves.items():
                columns[name][start : start + len(curve)] = curve
        table["gen"] = table.groupby(["run", "fold"]).cumcount()
        if "gen" in columns:
            own = pd.Series(columns.pop("gen")).fillna(table["gen"])
            table["gen"] = own if "gen" in texts or (own % 1).any() else own.astype(np.int64)
        return pd.DataFrame({**table, **columns})

    def fronts(self, dataset: str, config: str) -> pd.DataFrame:
        """Return a row for each point of each front that a function returned.

        The columns are ``run``, ``fold`` and the study's objectives, by default ``objective_0``
        and so on. ``attrs["better"]`` has each objective's direction, or None.
        """
        tables, better = [], {each.name: each.better for each in self.scorecard.objectives}
        for (run, fold), arrays in self._arrays("arrays", dataset, config).items():
            if len(arrays.get(FRONT, ())):
                objectives = objectives_of(arrays, self.scorecard)
                better |= {each.name: each.better for each in objectives}
                points = pd.DataFrame(arrays[FRONT], columns=[each.name for each in objectives])
                tables.append(points.assign(run=run, fold=fold))
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        table = table.reindex(columns=["run", "fold", *better])
        table.attrs["better"] = better
        return table

    def roc(self, dataset: str, config: str) -> Floats:
        """Return each fit's true-positive rates at 101 even false-positive rates from 0 to 1.

        The rarer class is positive. There are no rows for more than two classes.
        """
        arrays = self.arrays(dataset, config, "roc")
        return np.array(arrays, dtype=np.float64).reshape(len(arrays), ROC_POINTS)

    def predictions(self, dataset: str, config: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the true classes (rows,) and the predicted ones (fits, rows), as numbers.

        A row that a fit trained on has -1. Only bootstrap splits of a fixed table keep these.
        """
        arrays = self.arrays(dataset, config, "predictions")
        if not arrays:
            return np.empty(0, np.int16), np.empty((0, 0), np.int16)
        return arrays[0][0], np.array([array[1] for array in arrays])

    def arrays(self, dataset: str, config: str, name: str) -> list[NDArray[Any]]:
        """Return the array of this name from each fit that has one, by run and fold."""
        fits = self._arrays("arrays", dataset, config).values()
        return [arrays[name] for arrays in fits if name in arrays]

    def _arrays(
        self, table: str, dataset: str, config: str
    ) -> dict[tuple[int, int], dict[str, NDArray[Any]]]:
        if (dataset, config) not in self._cells:
            hint = suggest(config, self.settings) if dataset in self.splits else ""
            raise ValueError(f"The study has no {config!r} on data set {dataset!r}.{hint}")
        fits: dict[tuple[int, int], dict[str, NDArray[Any]]] = {}
        with connect(self.folder) as connection:
            for run, fold, name, *packed in connection.execute(
                f"SELECT run, fold, name, dtype, shape, content FROM runs JOIN {table} ON fit = id "
                "WHERE cell = ? AND run < ? ORDER BY run, fold",
                (self._cells[dataset, config], self._n_runs),
            ):
                fits.setdefault((run, fold), {})[name] = unpack(*packed)
        return fits


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read a study's folder. The study may be running, or may have been stopped."""
    folder = Path(folder)
    try:
        return _load(folder)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"The study in {folder} is damaged: a cell of its tables is missing or of the wrong "
            f"type ({error!r}). Restore the folder from a copy."
        ) from error


def _load(folder: Path) -> Results:
    with connect(folder) as connection:
        connection.execute("BEGIN")  # one moment's state, whatever the writer does meanwhile
        title, n_runs, card = _read_study(connection)
        cells = pd.read_sql("SELECT * FROM cells ORDER BY position", connection)
        columns = ["id", "position", "run", "fold", "versions", "seed", *DETAILS]
        query = f"SELECT {', '.join(columns)} FROM runs {_CURRENT} {_ORDER}"
        fits = pd.read_sql(query, connection)
        values, card = _read_metrics(connection, card)
        values = values.reindex(fits["id"]).reset_index(drop=True)
        query = f"SELECT dataset, config, run, fold, error FROM failures {_CURRENT} {_ORDER}"
        failures = pd.read_sql(query, connection)
        versions = dict(connection.execute("SELECT * FROM versions"))

    levels = _levels(cells, taken={*OWN_COLUMNS, "overfit", "planned", *card.metrics})
    design = pd.concat([cells[["dataset", "config", "model"]], levels], axis=1)
    labels = design.set_index(cells["position"]).loc[fits["position"]].reset_index(drop=True)
    details = fits[["run", "fold", "seed", *DETAILS]].astype({"run": int, "fold": int})
    runs = pd.concat([labels, details, values], axis=1)
    runs = runs[[*KEYS, *levels, "seed", *card.metrics, *DETAILS]]
    repeated = cells["position"][(cells["split"] == "fixed") & (cells["folds"] > 1)]
    if len(repeated):
        runs = runs.assign(draw=runs["run"].mask(fits["position"].isin(repeated), 0))
    is_resampled = (cells["folds"] > 1) | ((cells["generated"] == 0) & (cells["split"] != "fixed"))
    independent = set(cells["dataset"][~is_resampled])
    # As text, since pandas copies attrs at every step, and writes them to Parquet as JSON.
    runs.attrs = {"scorecard": card.to_json(), "independent": json.dumps(sorted(independent))}
    return Results(
        folder=folder.resolve(),
        title=title,
        planned=int(cells["folds"].sum()) * n_runs,
        copies={row["dataset"]: row["copies"] for _, row in cells.iterrows() if row["copies"]},
        runs=runs,
        scorecard=card,
        failures=failures,
        design=design.assign(planned=cells["folds"] * n_runs),
        factors=list(levels),
        versions=[json.loads(versions[each]) for each in sorted(set(fits["versions"]))],
        splits=dict(zip(cells["dataset"], cells["split"], strict=True)),
        generated=set(cells["dataset"][cells["generated"] == 1]),
        independent=independent,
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


def _read_study(connection: sqlite3.Connection) -> tuple[str, int, Scorecard]:
    if (row := connection.execute("SELECT * FROM study").fetchone()) is None:
        return "Study", 0, DEFAULT
    return row[0], row[1], Scorecard.from_json(row[2])


def _read_metrics(
    connection: sqlite3.Connection, card: Scorecard
) -> tuple[pd.DataFrame, Scorecard]:
    """Return the metrics by each fit's id, and the scorecard with the undeclared ones added."""
    current = f"SELECT id FROM runs {_CURRENT}"
    rows = pd.read_sql(f"SELECT * FROM measures WHERE fit IN ({current})", connection)
    values = rows.pivot(index="fit", columns="name", values="value").rename_axis(columns=None)
    # Estimators record CPU time too, but show it only if their study lists it.
    found = [name for name in values if name not in card.metrics and name != CPU_SECONDS.name]
    more = {n: EVALUATIONS if n == EVALUATIONS.name else Metric(n, n, None) for n in found}
    card = card._replace(metrics=card.metrics | more)
    values = values.reindex(columns=list(card.metrics)).astype(float)
    if card.reference_points:
        volumes = pd.Series(_hypervolumes(connection, card), dtype=float).reindex(values.index)
        values[HYPERVOLUME.name] = volumes.fillna(values[HYPERVOLUME.name])
    return values, card


def _hypervolumes(connection: sqlite3.Connection, card: Scorecard) -> dict[int, float]:
    fronts: dict[tuple[int, str], dict[str, NDArray[Any]]] = {}
    for fit, dataset, name, *packed in connection.execute(
        "SELECT fit, dataset, name, dtype, shape, content FROM arrays JOIN runs ON fit = id "
        f"{_CURRENT} AND name IN (?, ?)",
        (FRONT, SIGNS),
    ):
        if dataset in card.reference_points:
            fronts.setdefault((fit, dataset), {})[name] = unpack(*packed)
    volumes, mistakes = {}, set()
    for (fit, dataset), arrays in fronts.items():
        try:
            volumes[fit] = hypervolume(arrays, card, card.reference_points[dataset])
        except ValueError as error:  # the study was changed after this run
            mistakes.add(f"Some runs on {dataset} have no hypervolume. {error}")
    for mistake in sorted(mistakes):
        warnings.warn(mistake, stacklevel=4)
    return volumes


def _levels(cells: pd.DataFrame, taken: set[str]) -> pd.DataFrame:
    """A column for each factor. A level of None is text, since NaN means "does not apply"."""
    rows = [
        {
            f"param_{key}" if key in taken else key: "None" if level is None else level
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
