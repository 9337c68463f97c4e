"""Running what a study still lacks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cloudpickle
from tqdm.auto import tqdm

from deapx.checks import check_jobs
from deapx.study.cluster import on_cluster
from deapx.study.design import Study
from deapx.study.fitting import Task, Work
from deapx.study.launch import Launch
from deapx.study.own_modules import importing_from
from deapx.study.plan import Cell, plan
from deapx.study.processes import in_processes
from deapx.study.results import Results, load_results
from deapx.study.store import Writer, open_writer


def run_study(
    study: Study | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Do every fit of ``study`` that ``folder`` lacks, and return all results.

    Each fit is committed as it ends, so a stopped study resumes. A fit that fails is recorded
    in ``results.failures`` and tried again next time, and the rest go on.

    Parameters
    ----------
    study
        A `Study`, or the path of a study file.
    folder
        Where the results are kept. Only one study may run in it at a time.
    jobs
        The number of processes; by default one for each core. Results do not depend on it.
    scheduler
        The address of a Dask scheduler, to run there instead.
    progress
        Show progress and the time left on standard error.
    """
    if not isinstance(study, Study):
        study = Study.from_toml(study)
    jobs = check_jobs("jobs", -1 if jobs is None else jobs)
    with importing_from(study.folder.resolve()):
        cells = plan(study)
        with open_writer(Path(folder)) as writer:
            writer.set_design(study.title, study.runs, cells)
            _complete(study, cells, writer, jobs, scheduler, progress)
            return load_results(folder)


def _complete(
    study: Study,
    cells: Sequence[Cell],
    writer: Writer,
    jobs: int,
    scheduler: str | None,
    progress: bool,
) -> None:
    distinct = {cell.key: cell for cell in cells}
    done = {fit for fit in writer.finished() if fit[0] in distinct and fit[1] < study.runs}
    total, failed = study.runs * sum(cell.folds for cell in distinct.values()), 0
    if len(done) >= total:
        return
    work = _missing(list(distinct.values()), study.runs, done)
    launch = Launch.here(study.folder.resolve())
    if scheduler is None:
        outcomes = in_processes(work, launch, jobs)
    else:
        outcomes = on_cluster(work, launch, scheduler)
    bar = tqdm(total=total, initial=len(done), unit="fit", smoothing=0.02, disable=not progress)
    with closing(outcomes), bar:
        for outcome in outcomes:
            writer.record(outcome)
            if outcome.error is not None:
                failed += 1
                bar.set_postfix(failed=failed, refresh=False)
            bar.update()


def _missing(cells: Sequence[Cell], runs: int, done: set[tuple[str, int, int]]) -> Iterator[Work]:
    """The fits still to do, run by run, so that an unfinished study is balanced."""
    configurations = {cell.configuration.key: cell.configuration for cell in cells}
    estimators = {key: cloudpickle.dumps(each.estimator) for key, each in configurations.items()}
    datasets = {cell.dataset: cell.source for cell in cells}
    sources = {
        name: cloudpickle.dumps(replace(each, table=None)) for name, each in datasets.items()
    }

    def task(cell: Cell, run: int, fold: int) -> Task:
        chosen = cell.configuration
        pickled = estimators[chosen.key], sources[cell.dataset]
        return Task(cell.key, run, fold, *pickled, chosen.seeded, chosen.encode)

    return (
        (task(cell, run, fold), cell.source.table)
        for run in range(runs)
        for cell in cells
        for fold in range(cell.folds)
        if (cell.key, run, fold) not in done
    )
