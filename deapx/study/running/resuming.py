"""Deciding which stored runs still count.

A cell's key covers what is known before a fit. What a fit draws and reads is stored with its run,
and checked here. A run that does not count is hidden by a suffix on its cell, and never deleted.
"""

import functools
import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from deapx.study.design.identity import fingerprint
from deapx.study.design.plan import Cell
from deapx.study.design.read_files import Digests, digest
from deapx.study.running.versions import changes_since, installed
from deapx.study.store.records import Outcome, StoredRun
from deapx.study.store.writer import Writer
from deapx.wording import counted

_STALE, _REDONE = "@", "~"
_FOLDER = f"<folder>{os.sep}"


class FilesRead:
    """The files that users' code has read so far in a launch.

    Code may read a file once, on import or into a cache, and use it in many fits. So a fit of
    the user's own code depends on them all. Any other depends on those that it read itself.
    """

    def __init__(self, cells: Sequence[Cell], imported: Digests, folder: Path) -> None:
        self._has_own_code = {cell.key for cell in cells if cell.has_own_code}
        self._so_far, self._folder = dict(imported), f"{folder}{os.sep}"

    def behind(self, outcome: Outcome) -> Digests:
        """Return the files that a fit depends on, by names that outlast a move of the study."""
        for path, content in outcome.files.items():
            if self._so_far.setdefault(path, content) != content:
                raise ValueError(
                    f"{path} changed while the study ran, or differs between its machines. Run "
                    "the study again, to redo the fits that read the earlier content."
                )
        files = self._so_far if outcome.cell in self._has_own_code else outcome.files
        return {
            _FOLDER + path[len(self._folder) :] if path.startswith(self._folder) else path: content
            for path, content in files.items()
        }


def settle_runs(
    writer: Writer, cells: Sequence[Cell], n_runs: int, folder: Path, old_runs: str | None
) -> int:
    """File every stored run that is still valid under its cell's key, and hide the stale ones.

    Return how many of the runs that results showed until now must be done again.
    """
    by_key = {key: cell for cell in cells for key in (cell.former_key, cell.key)}
    # An upgrade can change a cell's key, as when a file is parsed differently. The user is asked
    # about the runs of such cells too, which are recognised by their labels.
    keys = {(cell.dataset, cell.configuration.label): cell.key for cell in cells}
    namesakes = {row[0]: keys[row[1:]] for row in writer.design() if row[1:] in keys}
    sources = {cell.dataset: cell.source for cell in cells}
    drawn = functools.cache(lambda dataset, run: sources[dataset].drawn_key(run))
    changes = functools.cache(lambda versions: changes_since(json.loads(versions)))

    @functools.cache
    def files_hold(files: str | None) -> bool:
        return all(
            digest(path.replace(_FOLDER, f"{folder}{os.sep}")) == content
            for path, content in json.loads(files or "{}").items()
        )

    current: dict[tuple[str, int, int], StoredRun] = {}
    unmatched, shown = [], set()
    for run in writer.stored_runs(n_runs):
        if run.cell in namesakes:
            shown.add((namesakes[run.cell], run.run, run.fold))
        key = run.cell.partition(_STALE)[0]
        if (cell := by_key.get(key)) is None:
            if run.cell in namesakes and changes(run.versions):
                unmatched.append(run)
        elif files_hold(run.files) and (not run.drawn or run.drawn == drawn(cell.dataset, run.run)):
            if run.cell == cell.key or (cell.key, run.run, run.fold) not in current:
                current[cell.key, run.run, run.fold] = run
        elif run.cell == key:
            writer.refile(run, key + _STALE + fingerprint(run.files, run.drawn))

    older = [run for run in current.values() if changes(run.versions)] + unmatched
    if older and old_runs is None:
        names = sorted({name for run in older for name in changes(run.versions)})
        leaky = any(cell.copies and cell.former_key in {r.cell for r in older} for cell in cells)
        raise ValueError(
            f"The folder has {counted(len(older), 'run')} made with {', '.join(names)}, whose "
            f"results may differ{', and which tested on copies of training rows' * leaky}. To "
            'pool them with new runs, give old_runs="keep" (--old-runs keep). To do them again, '
            'give old_runs="redo" (--old-runs redo).'
        )
    if unmatched and old_runs == "keep":
        warnings.warn(
            f"{counted(len(unmatched), 'run')} cannot be kept, and will be done again: the data, "
            "the settings or the code differ.",
            stacklevel=3,
        )
    for (key, number, _), run in current.items():
        if changes(run.versions) and old_runs == "redo":
            writer.refile(run, key + _REDONE + fingerprint(run.versions))
            continue
        if changes(run.versions):
            then = json.loads(run.versions)
            writer.keep(run, then | installed(then), drawn(by_key[key].dataset, number))
        if run.cell != key:
            writer.refile(run, key)
    return len(shown - current.keys())
