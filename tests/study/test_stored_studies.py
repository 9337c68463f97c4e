"""A store of each format opens whole. The fixtures are never written again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import deapx
from deapx.study import store

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("version", range(1, store.FORMAT_VERSION + 1))
def test_a_stored_study_opens(version, tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection:
        connection.executescript((FIXTURES / f"version{version}.sql").read_text("utf-8"))
    results = deapx.load_results(tmp_path)
    assert (results.title, results.planned) == ("Größe", 4)
    assert results.runs["tournament_size"].tolist() == [2, 2, 3, 3]
    assert results.runs["test_auc"].round(6).tolist() == [0.86101, 0.836768, 0.848889, 0.836768]
    config = results.runs["config"][0]
    assert results.curves("2d", config)["gen"].tolist() == [0, 1, 2] * 2
    assert results.roc("2d", config).shape == (2, 101)
