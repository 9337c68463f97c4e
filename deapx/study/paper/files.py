"""Writing all tables and figures into a folder, without replacing anything else."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from deapx.plots.style import figure_bytes
from deapx.study.analysis.export import markdown_text
from deapx.study.analysis.table import Average, results_table
from deapx.study.paper.figures import paper_figures, shown_metrics
from deapx.study.store.results import Results, load_results
from deapx.writing import write_whole

#: The digests of the files that were written, by which a later call knows its own.
_RECORD = ".deapx-paper.json"


def write_paper(
    results_or_folder: Results | str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    baseline: str | None = None,
    average: Average | None = None,
    methods: Sequence[str] | None = None,
    problems: Sequence[str] | None = None,
    curve: str | None = None,
    target: float | Mapping[str, float] | None = None,
    columns: int | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a study's tables as LaTeX and Markdown, and its figures as PDF and PNG.

    ``figures.md`` shows each figure with a caption. The study may be unfinished.

    Parameters
    ----------
    results_or_folder
        What `run_study` or `load_results` returned, or the study's folder.
    folder
        Where to write; by default ``paper`` in the study's folder.
    baseline, average
        As for `results_table`.
    methods, problems
        Those to show, in order; by default all. A method keeps its colour and marker.
    curve
        The logbook's field to draw by generation, evaluations and seconds. By default the one
        named as the main metric, or else ``min`` or ``max``, in that metric's direction.
    target
        A value of that curve, or one for each problem. It adds a figure of when runs reach it.
    columns
        1 for figures 3.3 inches wide, or 2 for 6.9. By default 2, if there are several problems.
    force
        Replace any files. By default only unedited ones, written for this study, are replaced.

    Returns
    -------
    list of Path
        The files.
    """
    given = results_or_folder
    results = load_results(given) if isinstance(given, str | os.PathLike) else given
    out = results.folder / "paper" if folder is None else Path(folder)
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file. Give the name of a folder.")
    if results.runs.empty:
        raise ValueError(f"The study in {results.folder} has no finished run to show.")

    figures = paper_figures(
        results, methods=methods, problems=problems, curve=curve, target=target, columns=columns
    )
    files: dict[str, bytes] = {}
    for metric in shown_metrics(results):
        table = results_table(
            results, metric, baseline=baseline, average=average, methods=methods, problems=problems
        )
        stem = _stem(f"table-{metric.name}", files)
        files[f"{stem}.tex"] = table.to_latex(label=stem.replace("-", ":", 1)).encode()
        files[f"{stem}.md"] = table.to_markdown().encode()
    index = [f"# {markdown_text(results.title)}"]
    if absent := results.planned - len(results.runs):
        index.append(f"Left out: {absent:,} of {results.planned:,} runs, failed or unfinished.")
    for name, figure, caption in figures:
        stem = _stem(name, files)
        files[f"{stem}.png"] = figure_bytes(figure, "png", dpi=300)
        figure.set_layout_engine("none")  # laying it out takes as long as drawing it
        files[f"{stem}.pdf"] = figure_bytes(figure, "pdf")
        index += [f"![{stem}]({stem}.png)", markdown_text(caption)]
    files["figures.md"] = ("\n\n".join(index) + "\n").encode()
    _write(files, out, results.folder, force=force)
    return [out / name for name in files]


def _stem(name: str, taken: Iterable[str]) -> str:
    """Return a file's name that any system and LaTeX accept, and that differs even in case."""
    stem = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:80]
    while stem in {Path(file).stem for file in taken}:
        stem += "_"
    return stem


def _write(files: dict[str, bytes], out: Path, study: Path, *, force: bool) -> None:
    """Write all the files, or refuse before the first."""
    way = study if study.anchor != out.resolve().anchor else os.path.relpath(study, out.resolve())
    owner = _digest(os.fsencode(Path(way).as_posix()))
    known = _read_record(out / _RECORD, force=force)
    for name, content in files.items():
        path = out / name
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Move it, or write elsewhere.")
        old = path.read_bytes() if path.exists() else b""
        if not force and old not in (b"", content) and f"{owner} {_digest(old)}" not in known:
            raise _refusal(path)
    # The record comes first and keeps old digests, so that an interrupted call can be repeated.
    known |= {f"{owner} {_digest(content)}" for content in files.values()}
    out.mkdir(parents=True, exist_ok=True)
    write_whole(out / _RECORD, json.dumps({"written": sorted(known)}, indent=0).encode())
    for name, content in files.items():
        write_whole(out / name, content)


def _read_record(path: Path, *, force: bool) -> set[str]:
    try:
        return set(map(str, json.loads(path.read_bytes())["written"])) if path.exists() else set()
    except (ValueError, KeyError, TypeError):
        if force:
            return set()
        raise _refusal(path) from None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _refusal(path: Path) -> ValueError:
    return ValueError(
        f"{path} exists, and was edited or not written for this study. Write elsewhere, or "
        "replace it with force=True (--force)."
    )
