"""One fit of a study, as a worker does it: split, fit, measure."""

import functools
import importlib.metadata
import os
import pickle
import platform
import time
import traceback
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from deapx import __version__
from deapx.arrays import Floats, Mask, Positions
from deapx.data import TableEncoder
from deapx.estimator import BaseClassifier
from deapx.evolution import seeded_random
from deapx.metrics import auc_rows
from deapx.study.identity import forget_own_modules
from deapx.study.names import search_folder
from deapx.study.sources import Source, run_seed
from deapx.study.store import ROC_POINTS

_ENCODERS = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
_IMPUTERS = (KNNImputer, SimpleImputer)


class Task(NamedTuple):
    """Which fit to do. The estimator is pickled, so that failing to load it fails one fit."""

    cell: str
    run: int
    fold: int
    estimator: bytes
    seeded: list[str]
    encode: bool | None
    creator_classes: bytes
    folder: str
    #: The launching process's name, a slash, and a token for this call of `run_study`.
    launch: str


@dataclass
class Outcome:
    """A finished fit's measures, or its error."""

    cell: str
    run: int
    fold: int
    error: str | None = None
    measures: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


def do_fit(task: Task, source: Source) -> Outcome:
    """Do one fit. Whatever goes wrong in it is returned, not raised."""
    outcome = Outcome(task.cell, task.run, task.fold)
    seed = run_seed(source.seed, task.run)
    try:
        search_folder(task.folder)
        # Users' own operators draw from the global generators.
        with seeded_random(seed), warnings.catch_warnings(record=True) as caught:
            state = np.random.get_state()  # noqa: NPY002
            np.random.seed(seed)  # noqa: NPY002
            try:
                _fit_and_measure(task, source, seed, outcome)
            finally:
                np.random.set_state(state)  # noqa: NPY002
        if caught:
            first = str(caught[0].message).strip().partition("\n")[0]
            outcome.measures["warning"] = f"{caught[0].category.__name__}: {first}"
    except (Exception, SystemExit) as error:
        summary = "".join(traceback.format_exception_only(error))
        outcome.error = f"{summary}\n{traceback.format_exc()}"
    return outcome


def _fit_and_measure(task: Task, source: Source, seed: int, outcome: Outcome) -> None:
    _catch_up(task.launch, task.folder, task.creator_classes)
    model = pickle.loads(task.estimator).set_params(**dict.fromkeys(task.seeded, seed))
    X, y = source.rows(task.run)
    train, test = source.divide(X, y, task.run, task.fold)
    X_train = X.take(train, axis=0)
    if _needs_encoding(model, X) if task.encode is None else task.encode:
        encoder = TableEncoder.fit(X_train, names=getattr(X, "columns", None))
        X = pd.DataFrame(encoder.transform(X), columns=encoder.feature_names)
        X_train = X.take(train, axis=0)
    started = time.perf_counter()
    model.fit(X_train, y[train])
    seconds = time.perf_counter() - started

    # One call for all rows is quicker than two, and a row's prediction ignores the other rows.
    classes, codes = np.unique(y, return_inverse=True)
    predicted, scores = np.asarray(model.predict(X)), _scores(model, X, classes)
    final = model[-1] if isinstance(model, Pipeline) else model
    measures = outcome.measures
    for part, rows in (("train", train), ("test", test)):
        measures[f"{part}_auc"] = float(_mean_auc(codes[rows], scores[None, rows])[0])
        measures[f"{part}_accuracy"] = float(np.mean(predicted[rows] == y[rows]))
        measures[f"n_{part}"] = len(np.unique(rows))  # a bootstrap repeats rows
    size = getattr(final, "n_nodes_", getattr(final, "n_rules_", None))
    formula = getattr(final, "formula_", None)
    measures.update(seed=seed, fit_seconds=seconds, size=size and int(size), formula=formula)

    if len(classes) == 2 and not np.isnan(measures["test_auc"]):
        rarer = int(2 * codes.sum() <= len(codes))
        outcome.arrays["roc"] = _roc(codes[test] == rarer, scores[test, 0] * (2 * rarer - 1))
    if source.kind == "bootstrap" and source.table is not None:
        votes = np.full(len(y), -1, np.int16)
        votes[test] = np.searchsorted(classes, predicted[test])
        outcome.arrays["predictions"] = np.array([codes, votes], np.int16)
    if hasattr(final, "staged_trees_") and len(final.classes_) == len(classes):
        features = X if final is model or len(model) == 1 else model[:-1].transform(X)
        outcome.arrays["curves"] = _curves(final, features, codes, train, test)
    outcome.versions = _versions(type(final).__module__.partition(".")[0])


@functools.lru_cache(maxsize=1)
def _catch_up(launch: str, folder: str, creator_classes: bytes) -> None:
    """Once a launch, bring a worker that may have served others to the state of the launcher."""
    if launch.partition("/")[0] != process_name():
        forget_own_modules(folder)
        pickle.loads(creator_classes)  # DEAP binds each class's name as it is unpickled


def process_name() -> str:
    """Return a name that no other running process has."""
    return f"{platform.node()}:{os.getpid()}"


def _needs_encoding(model: Any, X: Any) -> bool:
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if isinstance(steps[0], BaseClassifier) or any(isinstance(s, _ENCODERS) for s in steps):
        return False
    table = pd.DataFrame(X)
    if any(dtype.kind not in "biuf" for dtype in table.dtypes):
        return True
    copes = len(steps) == 1 and model.__sklearn_tags__().input_tags.allow_nan
    copes = copes or any(isinstance(step, _IMPUTERS) for step in steps)
    return not copes and bool(table.isna().any(axis=None))


def _scores(model: Any, X: Any, classes: NDArray[Any]) -> Floats:
    """Scores as (rows, 1) for two classes, and otherwise (rows, classes)."""
    # With two classes a margin ranks best, as it never saturates. With more, it is no score
    # for one class against the rest.
    methods = ["decision_function", "predict_proba"][:: 1 if len(classes) == 2 else -1]
    method = next((name for name in methods if hasattr(model, name)), None)
    own = getattr(model, method)(X) if method else model.predict(X)[:, None] == model.classes_
    own = np.asarray(own, dtype=np.float64)
    if np.isnan(own).any():
        raise ValueError(f"The model's {method} gave NaN.")
    scores = np.zeros((len(own), len(classes)))
    known = np.searchsorted(classes, model.classes_)
    scores[:, known] = np.column_stack([-own, own]) if own.ndim == 1 else own
    return np.nan_to_num(scores[:, 1:] if len(classes) == 2 else scores)


def _mean_auc(codes: Positions, scores: Floats) -> Floats:
    """For (models, rows, outputs) scores, each model's AUC, averaged one class against the rest."""
    aucs = []
    for output in range(scores.shape[2]):
        positive = codes == (1 if scores.shape[2] == 1 else output)
        if 0 < positive.sum() < len(codes):
            ordered = np.ascontiguousarray(scores[:, np.argsort(~positive), output])
            aucs.append(auc_rows(ordered, int(positive.sum()), True))
    return np.asarray(np.mean(aucs, axis=0)) if aucs else np.full(len(scores), np.nan)


def _roc(positive: Mask, scores: Floats) -> NDArray[np.float32]:
    # roc_curve's checks would take a hundredth of a whole GP run.
    levels, ranks = np.unique(-scores, return_inverse=True)
    false, true = (
        np.bincount(ranks[rows] + 1, minlength=len(levels) + 1).cumsum() / rows.sum()
        for rows in (~positive, positive)
    )
    return np.asarray(np.interp(np.linspace(0, 1, ROC_POINTS), false, true), dtype=np.float32)


def _curves(model: Any, X: Any, codes: Any, train: Any, test: Any) -> NDArray[np.float32]:
    """A (generations, 4) array of `CURVES`, for the best model so far. Nothing is chosen by it."""
    values = np.nan_to_num(model.staged_formula_values(X), copy=False)
    values = values.reshape(len(values), len(codes), -1)
    mean_sizes = np.zeros(len(values))
    for record in model.logbook_:
        mean_sizes[record["gen"]] += record["mean_size"]
    sizes = [sum(map(len, trees)) for trees in model.staged_trees_]
    aucs = [_mean_auc(codes[rows], values[:, rows]) for rows in (train, test)]
    return np.column_stack([*aucs, sizes, mean_sizes]).astype(np.float32)


@functools.cache
def _versions(package: str) -> dict[str, str]:
    versions = {"python": platform.python_version(), "deapx": __version__}
    names = ["deap", "numba", "numpy", "pandas", "scikit-learn", "scipy"]
    if package not in ("deapx", "sklearn"):
        names += importlib.metadata.packages_distributions().get(package, [])
    return versions | {name: importlib.metadata.version(name) for name in names}
