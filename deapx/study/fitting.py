"""One fit of a study, as a worker does it: seed, split, encode, fit and measure."""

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
from deapx.data import TableEncoder
from deapx.estimator import BaseClassifier
from deapx.evolution import seeded_random
from deapx.study.measures import final_step, measure
from deapx.study.own_modules import forget_own_modules, search_folder
from deapx.study.sources import Source, run_seed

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

    keep_predictions = source.kind == "bootstrap" and source.table is not None
    measures, outcome.arrays = measure(model, X, y, train, test, keep_predictions=keep_predictions)
    outcome.measures.update(measures, seed=seed, fit_seconds=seconds)
    outcome.versions = _versions(type(final_step(model)).__module__.partition(".")[0])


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


@functools.cache
def _versions(package: str) -> dict[str, str]:
    versions = {"python": platform.python_version(), "deapx": __version__}
    names = ["deap", "numba", "numpy", "pandas", "scikit-learn", "scipy"]
    if package not in ("deapx", "sklearn"):
        names += importlib.metadata.packages_distributions().get(package, [])
    return versions | {name: importlib.metadata.version(name) for name in names}
