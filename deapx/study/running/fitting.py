"""One fit of a study, as a worker does it: seed, split, encode, fit and measure."""

import dataclasses
import os
import pickle
import time
import traceback
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from deapx.arrays import Positions
from deapx.data import TableEncoder
from deapx.estimators import Classifier, Estimator
from deapx.study.design.experiments import ROWS, Experiment
from deapx.study.design.identity import fingerprint
from deapx.study.design.names import recreating_classes
from deapx.study.design.read_files import watching_files
from deapx.study.design.seeds import run_seed, seeded_globals
from deapx.study.design.sources import Arguments, Source, Table
from deapx.study.running.measures import final_step, measure
from deapx.study.running.returns import record_return
from deapx.study.running.scoring import Scoring
from deapx.study.running.versions import versions_for
from deapx.study.store.records import Outcome
from deapx.study.store.scorecard import CPU_SECONDS, FIT_SECONDS
from deapx.tasks import declare_classes

_ENCODERS = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)


class Order(NamedTuple):
    """Which fit to do.

    Whatever may hold the user's code is pickled, so that a failure to load it fails one fit, and
    not the worker or a scheduler.
    """

    cell: str
    run: int
    fold: int
    estimator: bytes
    #: The `Source` without its table, which travels apart so that it can be shared.
    source: bytes
    seeded: list[str]
    encode: bool | None
    scoring: bytes


Work = tuple[Order, Table | None]


def do_fit(order: Order, table: Table | None) -> Outcome:
    """Do one fit. Whatever goes wrong in it is returned, not raised."""
    outcome = Outcome(order.cell, order.run, order.fold)
    try:
        with watching_files(outcome.files), recreating_classes():
            model, scoring = pickle.loads(order.estimator), pickle.loads(order.scoring)
            source = dataclasses.replace(pickle.loads(order.source), table=table)
            outcome.seed = run_seed(source.seed, order.run)
            do = _call if isinstance(model, Experiment) else _fit
            with seeded_globals(outcome.seed), warnings.catch_warnings(record=True) as caught:
                do(outcome, model, source, order, scoring)
        outcome.versions = versions_for(type(final_step(model)).__module__.partition(".")[0])
        lines = (f"{each.category.__name__}: {str(each.message).strip()}" for each in caught)
        distinct = dict.fromkeys(line.partition("\n")[0] for line in lines)
        outcome.warning = "\n".join(distinct) or None
    except (Exception, SystemExit) as error:
        summary = "".join(traceback.format_exception_only(error))
        outcome.error = f"{summary}\n{traceback.format_exc()}"
    return outcome


def _seeds(parameters: list[str], seed: int) -> dict[str, int]:
    """The run's seed for the model. Several parts each get their own, so that they differ."""
    return {
        key: seed
        if key == "random_state" or len(parameters) == 1
        else run_seed(seed, zlib.crc32(key.encode()))
        for key in parameters
    }


def _fit(outcome: Outcome, model: Any, source: Source, order: Order, scoring: Scoring) -> None:
    model.set_params(**_seeds(order.seeded, run_seed(source.seed, order.run)))
    X, X_train, y, parts = _rows(outcome, model, source, order)
    # The labels were checked with the whole table, as the user declared them.
    labels = declare_classes(y[parts["train"]]) if _holds_ours(model) else y[parts["train"]]
    started = time.perf_counter()
    with _counting_cpu(outcome):
        model.fit(X_train, labels)
    outcome.metrics[FIT_SECONDS.name] = time.perf_counter() - started
    measure(outcome, model, X, y, parts, source)
    for name, scorer in scoring.scorers.items():
        for part, rows in parts.items():
            outcome.metrics[f"{part}_{name}"] = float(scorer(model, X.take(rows, axis=0), y[rows]))


def _call(
    outcome: Outcome, model: Experiment, source: Source | Arguments, order: Order, scoring: Scoring
) -> None:
    arguments = source.params
    if isinstance(source, Source):
        X, X_train, y, parts = _rows(outcome, model, source, order)
        train, test = parts.values()
        rows = X_train, y[train], X.take(test, axis=0), y[test]
        arguments = dict(zip(ROWS, rows, strict=True))
    # Seeded only now, since importing the function or drawing its rows may use the generators.
    with model.loaded() as function, seeded_globals(seed := run_seed(source.seed, order.run)):
        with _counting_cpu(outcome):
            returned = function(seed, **model.params, **arguments)
        record_return(outcome, returned, scoring)


@contextmanager
def _counting_cpu(outcome: Outcome) -> Iterator[None]:
    """Record the block's CPU time, with that of the programs that it runs and waits for."""

    def now() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    started = now()
    yield
    outcome.metrics[CPU_SECONDS.name] = now() - started


def _rows(
    outcome: Outcome, model: Any, source: Source, order: Order
) -> tuple[Any, Any, Any, dict[str, Positions]]:
    """Return all rows and the training rows as a model gets them, the labels, and the split."""
    X, y = source.rows(order.run)
    outcome.drawn = fingerprint(X, y) if source.table is None else None
    train, test = source.divide(X, y, order.run, order.fold)
    # A bootstrap repeats rows.
    outcome.n_train, outcome.n_test = len(np.unique(train)), len(np.unique(test))
    if not isinstance(model, Experiment) and get_tags(model).input_tags.pairwise:
        X = X.take(train, axis=1)  # it has a column for each row, as a kernel does
    X_train = X.take(train, axis=0)
    if _needs_encoding(model, X_train, X) if order.encode is None else order.encode:
        targets = source.task.strata(np.unique(y[train], return_inverse=True)[1])
        encoder = TableEncoder.fit(X_train, y=targets, names=getattr(X, "columns", None))
        X, X_train = (
            pd.DataFrame(encoder.transform(rows), columns=encoder.feature_names)
            for rows in (X, encoder.for_training(X_train, targets))
        )
    return X, X_train, y, {"train": train, "test": test}


def _holds_ours(model: Any) -> bool:
    parts = [model, *model.get_params(deep=True).values()]
    return any(isinstance(part, Classifier) for part in parts)


def _needs_encoding(model: Any, X_train: Any, X: Any) -> bool:
    """Tell whether the table has text, gaps or identifiers that no part of the model treats."""
    first = model.steps[0][1] if isinstance(model, Pipeline) else model
    if isinstance(first, Estimator):
        return False
    parts = [] if isinstance(model, Experiment) else [model, *model.get_params(deep=True).values()]
    if any(isinstance(part, _ENCODERS) or _lists_its_categories(part) for part in parts):
        return False
    table = pd.DataFrame(X)
    if any(dtype.kind not in "biuf" for dtype in table.dtypes):
        return True
    if _has_identifiers(X_train):
        return True
    # By name, since importing IterativeImputer would switch an experimental feature on.
    imputes = any(type(part).__name__.endswith("Imputer") for part in parts)
    takes_gaps = parts and first is final_step(model) and get_tags(first).input_tags.allow_nan
    return not (imputes or takes_gaps) and bool(table.isna().any(axis=None))


def _has_identifiers(X: Any) -> bool:
    if np.isinf(pd.DataFrame(X).to_numpy(float, na_value=np.nan)).any():  # the encoder refuses it
        return False
    with warnings.catch_warnings(action="ignore"):  # encoding gives them again
        encoder = TableEncoder.fit(X, names=getattr(X, "columns", None))
    return any(column.left_out for column in encoder.columns)


def _lists_its_categories(part: Any) -> bool:
    return not isinstance(getattr(part, "categorical_features", None), str | None)
