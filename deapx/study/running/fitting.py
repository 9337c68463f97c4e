"""One fit of a study, as a worker does it: seed, split, encode, fit and measure."""

import dataclasses
import pickle
import time
import traceback
import warnings
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from deapx.data import TableEncoder
from deapx.estimator import BaseClassifier, declare_classes
from deapx.study.design.identity import fingerprint
from deapx.study.running.measures import final_step, measure
from deapx.study.design.read_files import Digests, watching_files
from deapx.study.design.seeds import run_seed, seeded_globals
from deapx.study.design.sources import Source, Table
from deapx.study.running.versions import versions_for

_ENCODERS = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)


class Order(NamedTuple):
    """Which fit to do. Whatever may hold the user's code is pickled, so that failing to load it
    fails one fit, and not the worker or a scheduler.
    """

    cell: str
    run: int
    fold: int
    estimator: bytes
    #: The `Source` without its table, which travels apart so that it can be shared.
    source: bytes
    seeded: list[str]
    encode: bool | None


Work = tuple[Order, Table | None]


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
    #: The files that it read, and the fingerprint of what its generator gave.
    files: Digests = field(default_factory=dict)
    drawn: str | None = None


def do_fit(order: Order, table: Table | None) -> Outcome:
    """Do one fit. Whatever goes wrong in it is returned, not raised."""
    outcome = Outcome(order.cell, order.run, order.fold)
    try:
        with watching_files(outcome.files):
            source = dataclasses.replace(pickle.loads(order.source), table=table)
            model, seed = pickle.loads(order.estimator), run_seed(source.seed, order.run)
            model.set_params(**_seeds(order.seeded, seed))
            with seeded_globals(seed), warnings.catch_warnings(record=True) as caught:
                X, y = source.rows(order.run)
                outcome.drawn = fingerprint(X, y) if table is None else None
                outcome.measures, outcome.arrays = _fit_and_measure(model, X, y, source, order)
        outcome.measures["seed"] = seed
        outcome.versions = versions_for(type(final_step(model)).__module__.partition(".")[0])
        lines = (f"{each.category.__name__}: {str(each.message).strip()}" for each in caught)
        distinct = dict.fromkeys(line.partition("\n")[0] for line in lines)
        outcome.measures["warning"] = "\n".join(distinct) or None
    except (Exception, SystemExit) as error:
        summary = "".join(traceback.format_exception_only(error))
        outcome.error = f"{summary}\n{traceback.format_exc()}"
    return outcome


def _seeds(parameters: list[str], seed: int) -> dict[str, int]:
    """The run's seed for the model. Several parts each get their own, or they might be twins."""
    return {
        key: seed
        if key == "random_state" or len(parameters) == 1
        else run_seed(seed, zlib.crc32(key.encode()))
        for key in parameters
    }


def _fit_and_measure(
    model: Any, X: Any, y: NDArray[Any], source: Source, order: Order
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    train, test = source.divide(X, y, order.run, order.fold)
    if get_tags(model).input_tags.pairwise:  # X has a column for each row, as a kernel does
        X = X.take(train, axis=1)
    X_train = X.take(train, axis=0)
    if _needs_encoding(model, X_train, X) if order.encode is None else order.encode:
        codes = np.unique(y[train], return_inverse=True)[1]
        encoder = TableEncoder.fit(X_train, y=codes, names=getattr(X, "columns", None))
        X, X_train = (
            pd.DataFrame(encoder.transform(rows), columns=encoder.feature_names)
            for rows in (X, encoder.for_training(X_train, codes))
        )
    # The labels were checked with the whole table, as the user declared them.
    labels = declare_classes(y[train]) if _holds_ours(model) else y[train]
    started = time.perf_counter()
    model.fit(X_train, labels)
    seconds = time.perf_counter() - started
    keep_predictions = source.kind == "bootstrap" and source.table is not None
    measures, arrays = measure(model, X, y, train, test, keep_predictions=keep_predictions)
    return {**measures, "fit_seconds": seconds}, arrays


def _holds_ours(model: Any) -> bool:
    parts = [model, *model.get_params(deep=True).values()]
    return any(isinstance(part, BaseClassifier) for part in parts)


def _needs_encoding(model: Any, X_train: Any, X: Any) -> bool:
    """Tell whether the table has text, gaps or identifiers that no part of the model treats."""
    first = model.steps[0][1] if isinstance(model, Pipeline) else model
    if isinstance(first, BaseClassifier):
        return False
    parts = [model, *model.get_params(deep=True).values()]
    if any(isinstance(part, _ENCODERS) or _lists_its_categories(part) for part in parts):
        return False
    table = pd.DataFrame(X)
    if any(dtype.kind not in "biuf" for dtype in table.dtypes):
        return True
    if _has_identifiers(X_train):
        return True
    # By name, since importing IterativeImputer would switch an experimental feature on.
    imputes = any(type(part).__name__.endswith("Imputer") for part in parts)
    takes_gaps = first is final_step(model) and get_tags(first).input_tags.allow_nan
    return not (imputes or takes_gaps) and bool(table.isna().any(axis=None))


def _has_identifiers(X: Any) -> bool:
    if np.isinf(
        pd.DataFrame(X).to_numpy(np.float64, na_value=np.nan)
    ).any():  # which the encoder would refuse
        return False
    with warnings.catch_warnings(action="ignore"):  # encoding gives them again
        encoder = TableEncoder.fit(X, names=getattr(X, "columns", None))
    return any(column.left_out for column in encoder.columns)


def _lists_its_categories(part: Any) -> bool:
    return not isinstance(getattr(part, "categorical_features", None), str | None)
