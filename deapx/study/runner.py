"""Running what a study still lacks."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cloudpickle
from deap import creator
from tqdm.auto import tqdm

from deapx.checks import check_count
from deapx.study import workers
from deapx.study.design import Study
from deapx.study.fitting import Task, process_name
from deapx.study.plan import Cell, plan
from deapx.study.results import Results, load_results
from deapx.study.store import open_writer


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
    jobs = -1 if jobs in (None, -1) else check_count("jobs", jobs)
    cells = plan(study)
    distinct = list({cell.key: cell for cell in cells}.values())
    folds = {cell.key: cell.folds for cell in distinct}
    with open_writer(Path(folder)) as writer:
        writer.set_design(study.title, study.runs, cells)
        done = {fit for fit in writer.finished() if fit[0] in folds and fit[1] < study.runs}
        total, failed = study.runs * sum(folds.values()), 0
        if len(done) < total:
            work = _missing(study, distinct, done)
            if scheduler is None:
                outcomes = workers.in_processes(work, jobs)
            else:
                outcomes = workers.on_cluster(work, scheduler)
            bar = tqdm(
                total=total, initial=len(done), unit="fit", smoothing=0.02, disable=not progress
            )
            with closing(outcomes), bar:
                for outcome in outcomes:
                    writer.record(outcome)
                    if outcome.error is not None:
                        failed += 1
                        bar.set_postfix(failed=failed, refresh=False)
                    bar.update()
        return load_results(folder)


def _missing(
    study: Study, cells: Sequence[Cell], done: set[tuple[str, int, int]]
) -> Iterator[workers.Work]:
    """The fits still to do, run by run, so that an unfinished study is balanced."""
    classes = [each for each in vars(creator).values() if isinstance(each, creator.MetaCreator)]
    pickled: dict[str, bytes] = {}
    for cell in cells:
        configuration = cell.configuration
        if configuration.key not in pickled:
            pickled[configuration.key] = cloudpickle.dumps(configuration.estimator)
    launch = f"{process_name()}/{secrets.token_hex(8)}"
    shared = cloudpickle.dumps(classes), str(study.folder.resolve()), launch
    return (
        (Task(cell.key, run, fold, pickled[c.key], c.seeded, c.encode, *shared), cell.source)
        for run in range(study.runs)
        for cell, c in ((cell, cell.configuration) for cell in cells)
        for fold in range(cell.folds)
        if (cell.key, run, fold) not in done
    )
