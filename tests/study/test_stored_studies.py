"""A store of each format opens whole. The fixtures are never written again.

deapx 0.1.0 wrote ``version1_whole.sql`` by running ``whole.toml`` with seed 1 for one run, then
with three runs, then as it is; tracebacks were cut. ``version1_whole.json`` is what it read back.
"""

import json
import os
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deapx
from deapx.study.store import tables
from deapx.study.store.records import CellRow, Outcome
from deapx.study.store.scorecard import DEFAULT, Scorecard
from deapx.study.store.writer import open_writer
from deapx.tasks import Metric

FIXTURES = Path(__file__).parent / "fixtures"


def restore(name, folder):
    with closing(sqlite3.connect(folder / "study.sqlite")) as connection:
        connection.executescript((FIXTURES / name).read_text("utf-8"))
    return folder / "study.sqlite"


def query(file, text):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(text).fetchall()


def resume(folder, **changes):
    study = deapx.Study.from_toml(FIXTURES / "whole.toml").model_copy(update=changes)
    return deapx.run_study(study, folder, jobs=1, old_runs="keep", progress=False)


def assert_is_whole(results):
    expected = json.loads((FIXTURES / "version1_whole.json").read_text("utf-8"))
    runs, cell = results.runs, ("whole", "GPClassifier")
    assert list(runs) == list(expected["runs"])
    assert runs.astype(object).where(runs.notna(), None).to_dict("list") == expected["runs"]
    assert list(results.curves(*cell).to_dict("list").items()) == list(expected["curves"].items())
    np.testing.assert_allclose(np.trapezoid(results.roc(*cell), dx=0.01), expected["roc_areas"])
    assert [each.tolist() for each in results.predictions(*cell)] == expected["predictions"]
    assert results.failures["error"].str.contains("The 'C' parameter").tolist() == [True, True]
    assert results.scorecard == DEFAULT


@pytest.mark.parametrize("version", range(1, tables.FORMAT_VERSION + 1))
def test_a_stored_study_opens(version, tmp_path):
    restore(f"version{version}.sql", tmp_path)
    results = deapx.load_results(tmp_path)
    assert (results.title, results.planned) == ("Größe", 4)
    assert results.runs["tournament_size"].tolist() == [2, 2, 3, 3]
    assert results.runs["test_auc"].round(6).tolist() == [0.86101, 0.836768, 0.848889, 0.836768]
    config = results.runs["config"][0]
    assert results.curves("2d", config)["gen"].tolist() == [0, 1, 2] * 2
    assert results.roc("2d", config).shape == (2, 101)


def test_format_1_is_read_whole_without_writing(tmp_path, monkeypatch):
    file = restore("version1_whole.sql", tmp_path)
    content, connect = file.read_bytes(), sqlite3.connect
    # A read-only folder would not stop root, so SQLite itself is told to refuse writes.
    monkeypatch.setattr(sqlite3, "connect", lambda at, **kw: connect(f"{at}?mode=ro", **kw))
    assert_is_whole(deapx.load_results(tmp_path))
    assert (os.listdir(tmp_path), file.read_bytes()) == (["study.sqlite"], content)


def test_format_1_resumes_with_every_run_and_hidden_ones_return(tmp_path):
    file = restore("version1_whole.sql", tmp_path)
    seconds = {row[0] for row in query(file, "SELECT fit_seconds FROM runs")}
    assert_is_whole(resume(tmp_path))
    assert query(file, "PRAGMA user_version") == [(tables.FORMAT_VERSION,)]
    more, other = resume(tmp_path, runs=3).runs, resume(tmp_path, seed=1, runs=1)
    assert {*more["fit_seconds"], *other.runs["fit_seconds"]} == seconds
    assert len(other.curves("whole", "GPClassifier")) == 3


@pytest.mark.parametrize(
    "step", ["deapx.study.store.format_1.pack", "os.fsync", "pathlib.Path.replace"]
)
def test_an_interrupted_migration_leaves_the_old_store_as_it_was(tmp_path, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    file = restore("version1_whole.sql", tmp_path)
    content = file.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(step, interrupt)
        # SQLite turns whatever a function of ours raises into an error of its own.
        with pytest.raises((KeyboardInterrupt, OSError)):
            resume(tmp_path)
    assert (os.listdir(tmp_path), file.read_bytes()) == (["study.sqlite"], content)
    assert_is_whole(resume(tmp_path))


def test_a_store_with_a_spoilt_cell_is_called_damaged(tmp_path):
    with closing(sqlite3.connect(restore("version1_whole.sql", tmp_path))) as connection:
        connection.executescript("UPDATE study SET runs = 'x'")
    with pytest.raises(ValueError, match="is damaged"):
        deapx.load_results(tmp_path)


BEST = Metric("best'); --", "best length", "lower")


@contextmanager
def writing(folder):
    card = Scorecard({BEST.name: BEST}, BEST)
    cell = CellRow("key", "tour", "GA", "GA", "{}", "", "none", True, 1, 0)
    with open_writer(folder, lambda: None) as writer:
        with writer.transaction():
            writer.set_design("Tours", 2, [cell], card)
        yield writer


def test_any_metrics_and_curves_are_kept_by_name(tmp_path):
    with writing(tmp_path) as writer:
        curves = {"min": np.array([9, 7, 5]), "evaluations": np.array([10.0, 20.0])}
        writer.record(Outcome("key", 0, 0, metrics={BEST.name: 5}, curves=curves))
        writer.record(Outcome("key", 1, 0, curves={"min": np.array([8])}))
    results = deapx.load_results(tmp_path)
    assert results.scorecard == Scorecard({BEST.name: BEST}, BEST)
    np.testing.assert_array_equal(results.runs[BEST.name], [5, np.nan])
    expected = {"run": [0, 0, 0, 1], "fold": 0, "gen": [0, 1, 2, 0]}
    expected |= {"evaluations": [10, 20, np.nan, np.nan], "min": [9.0, 7, 5, 8]}
    pd.testing.assert_frame_equal(results.curves("tour", "GA"), pd.DataFrame(expected))


def test_a_replaced_run_leaves_nothing_to_a_later_one(tmp_path):
    with writing(tmp_path) as writer:
        for key, best in [("hidden", 1), ("key", 2)]:
            writer.record(Outcome(key, 0, 0, metrics={BEST.name: best}))
        with writer.transaction():
            writer.refile(min(writer.stored_runs(2)), "key")
        writer.record(Outcome("key", 1, 0))
    np.testing.assert_array_equal(deapx.load_results(tmp_path).runs[BEST.name], [1, np.nan])
