"""The benchmark's scripts make the very same run after the first three steps of moving over."""

import importlib
from pathlib import Path

import pytest


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["rows_20", "columns", "typed", "parity", "windows"])
def test_a_moved_script_makes_the_same_run(name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    scripts = importlib.import_module("deap_scripts")
    script = scripts.SCRIPTS[name]()
    plain, moved, ours = (scripts.run(script, step, 0, 30, 4)[1] for step in (0, 3, 4))
    assert moved == plain
    assert len(ours) == 30
