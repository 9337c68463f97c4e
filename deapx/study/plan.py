"""A design, checked and spelt out as cells: one for each data set and configuration."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from deapx.study.configurations import Configuration, expand
from deapx.study.design import Study
from deapx.study.identity import fingerprint
from deapx.study.sources import Source, load_source, make_splitter

MAX_CONFIGURATIONS = 10_000
MAX_FITS = 10_000_000


@dataclass(frozen=True)
class Cell:
    """One configuration on one data set."""

    #: Changes with the data, the split, the seed or any setting, and with nothing else.
    key: str
    dataset: str
    source: Source
    configuration: Configuration
    folds: int


def plan(study: Study) -> list[Cell]:
    """Build every estimator and read every data set, so that a mistake stops the study now."""
    count = sum(math.prod(map(len, model.grid.values())) for model in study.models)
    if count > MAX_CONFIGURATIONS:
        raise ValueError(
            f"The grids have {count:,} configurations, and the limit is {MAX_CONFIGURATIONS:,}. "
            "Use fewer levels, or several studies."
        )
    _check_fits(count * len(study.datasets) * study.runs)
    with _blaming("split"):
        make_splitter(study.split)
    configurations: list[Configuration] = []
    names: set[str] = set()
    for position, model in enumerate(study.models):
        with _blaming(f"models[{position}]"):
            configurations += expand(model, names)

    cells: list[Cell] = []
    labels = set()
    for position, dataset in enumerate(study.datasets):
        with _blaming(f"datasets[{position}]"):
            label, source = load_source(dataset, study.split, study.seed, study.folder)
            if label in labels:
                raise ValueError(f"two data sets are called {label!r}. Give one another name.")
            labels.add(label)
            X, y = source.rows(0)
            source.check_groups(*source.divide(X, y, 0, 0))
            folds, key = source.count_folds(X, y), source.key()
        cells += [Cell(fingerprint(key, c.key), label, source, c, folds) for c in configurations]
    _check_fits(study.runs * sum(cell.folds for cell in cells))
    return cells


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
