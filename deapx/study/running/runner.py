"""Running what a study still lacks."""

import json
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm.auto import tqdm

from deapx.checks import check_choice, check_jobs
from deapx.study.design.entries import Study
from deapx.study.design.own_modules import importing_from
from deapx.study.design.plan import Cell, plan
from deapx.study.design.read_files import Digests
from deapx.study.running.cluster import on_cluster
from deapx.study.running.fitting import Order, Work
from deapx.study.running.launch import Launch
from deapx.study.running.processes import in_processes
from deapx.study.running.resuming import FilesRead, settle_runs
from deapx.study.running.scoring import Scoring, check_stored_metric, declare_scorecard
from deapx.study.running.shipping import dumps
from deapx.study.store.claim import claiming
from deapx.study.store.records import CellRow, Outcome
from deapx.study.store.results import Results, copy_notes, load_results
from deapx.study.store.scorecard import Scorecard
from deapx.study.store.writer import Writer, open_writer


def run_study(
    study: Study | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = 60.0,
    old_runs: str | None = None,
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
        The number of processes; by default one for each core that the job was granted. Results
        do not depend on it.
    scheduler
        The address of a Dask scheduler, to run there instead.
    wait
        Seconds for which that cluster may have no worker before the study stops.
    old_runs
        ``"keep"`` or ``"redo"``, for runs that other versions of deapx or its libraries made.
        By default the study stops to ask.
    progress
        Show progress and the time left on standard error.
    """
    if not isinstance(study, Study):
        study = Study.from_toml(study)
    jobs = check_jobs("jobs", -1 if jobs is None else jobs)
    check_choice("old_runs", old_runs, (None, "keep", "redo"))
    if not isinstance(wait, int | float) or not wait >= 0:
        raise ValueError(f"wait must be a number of seconds, not {wait!r}.")
    home = study.folder.resolve()
    imported: Digests = {}

    def do(work: Iterator[Work]) -> Generator[Outcome]:
        if scheduler is None:
            return in_processes(work, Launch.here(home), jobs)
        return on_cluster(work, Launch.here(home), scheduler, wait)

    with importing_from(home):
        cells = plan(study, imported)
        card = declare_scorecard(study, cells)
        with claiming(Path(folder)) as confirm:
            # The first writer migrates an older store, so that the second can write in place.
            with open_writer(Path(folder), confirm) as writer, writer.transaction():
                settle_runs(writer, cells, study.runs, home, old_runs)
                check_stored_metric(writer, cells, card)
                writer.set_design(study.title, study.runs, list(map(_row, cells)), card)
            for note in copy_notes({cell.dataset: cell.copies for cell in cells if progress}):
                tqdm.write(note, file=sys.stderr)
            with open_writer(Path(folder), confirm) as writer:
                files = FilesRead(cells, imported, home)
                _complete(study.runs, cells, card, writer, do, files, progress)
        return load_results(folder)


def _row(cell: Cell) -> CellRow:
    chosen, source = cell.configuration, cell.source
    labels = cell.dataset, chosen.label, chosen.model, json.dumps(chosen.levels), chosen.settings
    split = "fixed" if source.repeats_its_splits() else source.kind
    return CellRow(cell.key, *labels, split, source.table is None, cell.folds, cell.copies)


def _complete(
    runs: int,
    cells: Sequence[Cell],
    card: Scorecard,
    writer: Writer,
    do: Callable[[Iterator[Work]], Generator[Outcome]],
    files: FilesRead,
    progress: bool,
) -> None:
    distinct = {cell.key: cell for cell in cells}
    done = {run[:3] for run in writer.stored_runs(runs) if run.cell in distinct}
    total, failed = runs * sum(cell.folds for cell in distinct.values()), 0
    if len(done) >= total:
        return
    outcomes = do(_missing(list(distinct.values()), card, runs, done))
    bar = tqdm(total=total, initial=len(done), unit="fit", smoothing=0.02, disable=not progress)
    with closing(outcomes), bar:
        for outcome in outcomes:
            writer.record(replace(outcome, files=files.behind(outcome)))
            if outcome.error is not None:
                failed += 1
                bar.set_postfix(failed=failed, refresh=False)
            bar.update()


def _missing(
    cells: Sequence[Cell], card: Scorecard, runs: int, done: set[tuple[str, int, int]]
) -> Iterator[Work]:
    """The fits still to do, run by run, so that an unfinished study is balanced."""
    configurations = {cell.configuration.key: cell.configuration for cell in cells}
    estimators = {key: dumps(each.estimator) for key, each in configurations.items()}
    datasets = {cell.dataset: cell.source for cell in cells}
    sources = {name: dumps(replace(each, table=None)) for name, each in datasets.items()}

    def order(cell: Cell, run: int, fold: int) -> Order:
        chosen = cell.configuration
        pickled = estimators[chosen.key], sources[cell.dataset]
        scoring = dumps(Scoring(card, cell.dataset, chosen.scorers))
        return Order(cell.key, run, fold, *pickled, chosen.seeded, chosen.encode, scoring)

    return (
        (order(cell, run, fold), cell.source.table)
        for run in range(runs)
        for cell in cells
        for fold in range(cell.folds)
        if (cell.key, run, fold) not in done
    )
