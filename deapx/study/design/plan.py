"""A design, checked and spelt out as cells: one for each data set and configuration."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from deapx.data import count_copies
from deapx.study.design.configurations import Configuration, expand, load_scorer, plain, task_of
from deapx.study.design.entries import Problem, Study
from deapx.study.design.experiments import ROWS, Experiment
from deapx.study.design.identity import fingerprint, has_own_code
from deapx.study.design.read_files import Digests, watching_files
from deapx.study.design.sources import Arguments, Source, load_source, make_splitter
from deapx.tasks import CLASSIFICATION, REGRESSION, Task

MAX_CONFIGURATIONS = 10_000
MAX_FITS = 10_000_000


@dataclass(frozen=True)
class Cell:
    """One configuration on one data set or problem."""

    #: Changes with the data, the split, the seed or any setting, and with nothing else.
    key: str
    #: The key under which a store of format 1 has its runs.
    former_key: str
    dataset: str
    source: Source | Arguments
    configuration: Configuration
    folds: int
    #: How many rows are copies of an earlier one, and kept on its side; in run 0, if drawn.
    copies: int
    has_own_code: bool


def plan(study: Study, imported: Digests | None = None) -> list[Cell]:
    """Build every estimator and read every data set, so that a mistake stops the study now.

    ``imported`` gains the files that the user's modules read as they are imported.
    """
    count = sum(math.prod(map(len, model.grid.values())) for model in study.models)
    if count > MAX_CONFIGURATIONS:
        raise ValueError(
            f"The grids have {count:,} configurations, and the limit is {MAX_CONFIGURATIONS:,}. "
            "Use fewer levels, or several studies."
        )
    problems = study.problems or [Problem(name="problem")] * (not study.datasets)
    _check_fits(count * (len(study.datasets) + len(problems)) * study.runs)
    with watching_files({} if imported is None else imported):
        with _blaming("metrics"):
            scorers = {m.name: load_scorer(m) for m in study.measures if m.scorer is not None}
        configurations, splitter = _configurations(study, scorers), None
        if study.datasets:
            with _blaming("models"):
                task = _shared_task(study, configurations)
            with _blaming("split"):
                splitter = make_splitter(study.split, task)
    own = {
        each.key
        for each in configurations
        if isinstance(each.estimator, Experiment)
        or has_own_code([each.estimator, each.scorers, splitter])
    }

    cells: list[Cell] = []
    labels = set()

    def add(label: str, source: Source | Arguments, folds: int = 1, copies: int = 0) -> None:
        if label in labels:
            raise ValueError(f"two data sets are called {label!r}. Give one another name.")
        labels.add(label)
        key, former_key = source.key(), source.key(former=True)
        for each in configurations:
            if isinstance(each.estimator, Experiment):
                each.estimator.check_call(
                    list(ROWS if isinstance(source, Source) else source.params)
                )
            keys = fingerprint(key, each.key), fingerprint(former_key, each.former_key)
            cells.append(Cell(*keys, label, source, each, folds, copies, each.key in own))

    for position, dataset in enumerate(study.datasets):
        with _blaming(f"datasets[{position}]"):
            label, source = load_source(dataset, study, task)
            X, y = source.rows_as_in_a_fit(0)
            source.check_groups(*source.divide(X, y, 0, 0))
            add(label, source, source.count_folds(X, y), count_copies(source.copies(X, y)))
    for position, problem in enumerate(problems):
        with _blaming(f"problems[{position}]" if study.problems else "models"):
            add(problem.name, Arguments(study.seed, plain(problem.params)))
    _check_fits(study.runs * sum(cell.folds for cell in cells))
    return cells


def _configurations(study: Study, scorers: dict[str, Any]) -> list[Configuration]:
    configurations: list[Configuration] = []
    names: set[str] = set()
    for position, model in enumerate(study.models):
        with _blaming(f"models[{position}]"):
            configurations += expand(model, names, scorers)
    return configurations


def _shared_task(study: Study, configurations: list[Configuration]) -> Task:
    examples: dict[Task, str] = {
        task: "the study" for task in (CLASSIFICATION, REGRESSION) if task.name == study.task
    }
    for each in configurations:
        if not isinstance(each.estimator, Experiment):
            examples[task_of(each.estimator)] = each.label
    if not examples:
        raise ValueError(
            'functions on data sets need task = "classification" or "regression", which says how '
            "to read the target and to split the rows."
        )
    if len(examples) > 1:
        kinds = " and ".join(f"{label} is for {task.name}" for task, label in examples.items())
        raise ValueError(f"{kinds}, so no metric compares them. Give each kind its own study.")
    return next(iter(examples))


def _check_fits(count: int) -> None:
    if count > MAX_FITS:
        raise ValueError(
            f"The study has {count:,} fits, and the limit is {MAX_FITS:,}. Lower runs, or use "
            "several studies."
        )


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{key}: {error}") from error
