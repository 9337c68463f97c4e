"""A stored run counts only while all that it rests on is unchanged."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import deapx
from deapx.cli import main
from deapx.study.design.identity import fingerprint
from deapx.study.running.resuming import FilesRead
from deapx.study.store.records import Outcome

RNG = np.random.default_rng(0)
Y = np.arange(80) % 2
X = pd.DataFrame({"signal": Y + RNG.normal(0, 0.05, 80), "noise": RNG.normal(size=80)})
LOGISTIC = "sklearn.linear_model.LogisticRegression"
MODULE = """
import functools, os, pathlib, sqlite3
import numpy as np, pandas as pd, pyarrow.csv, pyarrow.parquet
from sklearn.linear_model import LogisticRegression
HERE = pathlib.Path(__file__).parent
{top}

class Picker(LogisticRegression):
    def fit(self, X, y):
        with open(HERE / "log.txt", "a") as log:
            log.write("fit")
        pyarrow.csv.write_csv(pyarrow.table([[os.urandom(4).hex()]], ["a"]), str(HERE / "log.csv"))
        self.column_ = int({read})
        return super().fit(X.iloc[:, [self.column_]], y)

    def decision_function(self, X):
        return super().decision_function(X.iloc[:, [self.column_]])
"""


def run(folder, jobs=1, old_runs=None, **entries):
    entries = {"datasets": [(X, Y)], "models": [LOGISTIC], "runs": 2, "folder": folder, **entries}
    results = deapx.run_study(
        deapx.Study(**entries), folder / "out", jobs=jobs, old_runs=old_runs, progress=False
    )
    assert results.failures["error"].tolist() == []
    return results.runs


def shared(first, second):
    return len(set(first["fit_seconds"]) & set(second["fit_seconds"]))


def test_a_columns_type_counts(tmp_path):
    zips = RNG.integers(8, size=400)
    table, y = pd.DataFrame({"zip": zips, "noise": RNG.normal(size=400)}), zips % 2
    assert run(tmp_path, datasets=[(table, y)])["test_auc"].max() < 0.8
    table = table.astype({"zip": "category"})
    assert run(tmp_path, datasets=[(table, y)])["test_auc"].min() > 0.95


def test_the_order_of_categories_counts():
    kinds = [
        pd.CategoricalDtype(list(k), ordered) for k in ("ab", "ba") for ordered in (False, True)
    ]
    assert len({fingerprint(pd.Series(["a", "b"], dtype=kind)) for kind in kinds}) == 4


def test_what_a_generator_returns_counts_in_every_run(tmp_path, monkeypatch):
    def draw(random_state):
        # No fingerprint of code sees into a library's attribute, as none does into a server.
        is_noise = random_state == getattr(np, "spoilt_seed", None)
        return X[["noise" if is_noise else "signal"]] + np.random.rand(), Y  # noqa: NPY002

    before = run(tmp_path, datasets=[{"generator": draw}])
    assert shared(before, run(tmp_path, datasets=[{"generator": draw}])) == 2
    seed = deapx.study.design.seeds.run_seed(0, 1, deapx.study.design.seeds.DATA)
    monkeypatch.setattr(np, "spoilt_seed", seed, raising=False)
    after = run(tmp_path, datasets=[{"generator": draw}])
    assert (shared(before, after), (after["test_auc"] == 1).tolist()) == (1, [True, False])


@pytest.mark.parametrize(
    ("read", "top", "jobs"),
    [
        ("np.loadtxt(HERE / 'c.csv', skiprows=1)", "", 1),
        ("pd.read_csv(HERE / 'c.csv').c[0]", "", 2),
        ("pd.read_parquet(HERE / 'parts').c[0]", "", 1),
        ("pyarrow.parquet.read_table(HERE / 'parts/c.parquet')['c'][0].as_py()", "", 1),
        ("pyarrow.csv.read_csv(str(HERE / 'c.csv'))['c'][0].as_py()", "", 1),
        ("np.load(HERE / 'c.npy', mmap_mode='r+')[0]", "", 1),
        ("column()", "column = functools.cache(lambda: pd.read_csv(HERE / 'c.csv').c[0])", 1),
        ("globals()['C']", "C = pd.read_csv(HERE / 'c.csv').c[0]", 1),
        ("os.environ['PICKED_COLUMN']", "", 1),
    ],
)
def test_what_a_model_reads_counts_and_what_it_writes_does_not(
    tmp_path, monkeypatch, read, top, jobs
):
    def run_with(column):
        pd.DataFrame({"c": [column]}).to_csv(tmp_path / "c.csv", index=False)
        pd.DataFrame({"c": [column]}).to_parquet(tmp_path / "parts" / "c.parquet")
        np.save(tmp_path / "c.npy", [column])
        if "environ" in read:
            monkeypatch.setenv("PICKED_COLUMN", str(column))
        return run(tmp_path, jobs, models=["picking.Picker", LOGISTIC])

    (tmp_path / "parts").mkdir()
    (tmp_path / "picking.py").write_text(MODULE.format(read=read, top=top))
    before = run_with(0)
    assert before["test_auc"].min() == 1
    after = run_with(1)
    assert (after["test_auc"][:2].max() < 0.9, shared(before, after)) == (True, 2)
    with (tmp_path / "picking.py").open("a") as module:
        module.write("\ndef unrelated(): pass\n")
    assert shared(before, run_with(0)) == 4


def test_a_file_that_changes_between_fits_stops_the_study(tmp_path):
    files = FilesRead([], {}, tmp_path)
    assert files.behind(Outcome("cell", 0, 0, files={"c.csv": "old"})) == {"c.csv": "old"}
    with pytest.raises(ValueError, match="csv changed while the study ran"):
        files.behind(Outcome("cell", 1, 0, files={"c.csv": "new"}))


def test_a_key_does_not_depend_on_the_module_that_defines_a_class(monkeypatch):
    before = [fingerprint(deapx.GPClassifier(), former=old) for old in (False, True)]
    monkeypatch.setattr(deapx.GPClassifier, "__module__", "deapx.checks")
    assert [fingerprint(deapx.GPClassifier(), former=old) for old in (False, True)] == before


def test_a_value_in_an_imported_module_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "loaded_earlier.py").write_text("RATE = 1")
    import loaded_earlier

    namespace = {"__name__": "__main__", "settings": loaded_earlier}
    exec("def factory(): return settings.RATE", namespace)
    before = fingerprint(namespace["factory"])
    loaded_earlier.RATE = 2
    assert fingerprint(namespace["factory"]) != before


@pytest.mark.parametrize("library", ["deapx", "scikit-learn"])
@pytest.mark.parametrize(("answer", "kept"), [("keep", 2), ("redo", 0)])
def test_runs_of_other_versions_are_asked_about_once(tmp_path, library, answer, kept):
    before = run(tmp_path)
    with closing(sqlite3.connect(tmp_path / "out" / "study.sqlite")) as store, store:
        store.execute(f"UPDATE versions SET libraries = json_set(libraries, '$.{library}', '0.0')")
    with pytest.raises(ValueError, match=f"2 runs made with {library} 0.0.*keep.*redo"):
        run(tmp_path, runs=3)
    after = run(tmp_path, runs=3, old_runs=answer)
    assert (len(after), shared(before, after)) == (3, kept)
    assert shared(after, run(tmp_path, runs=4)) == 3


@pytest.fixture
def released(tmp_path):
    """The words that extend, by one run, the study that deapx 0.1.0 stored in the fixture."""
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as store:
        store.executescript((Path(__file__).parent / "fixtures/version1.sql").read_text("utf-8"))
    (tmp_path / "study.toml").write_text(
        'datasets = ["2d"]\nruns = 3\n[[models]]\nestimator = "deapx.GPClassifier"\n'
        "params = { generations = 2, population_size = 10 }\ngrid.tournament_size = [2, 3]"
    )
    return ["study", str(tmp_path / "study.toml"), "--out", str(tmp_path), "--jobs", "1"]


@pytest.mark.parametrize(("answer", "kept"), [("keep", 4), ("redo", 0)])
def test_a_store_of_format_1_resumes(tmp_path, released, capsys, answer, kept):
    before, content = deapx.load_results(tmp_path).runs, (tmp_path / "study.sqlite").read_bytes()
    assert main(released) == 1
    assert f"--old-runs {answer}" in capsys.readouterr().err
    assert (tmp_path / "study.sqlite").read_bytes() == content
    assert main([*released, "--old-runs", answer]) == 0
    after = deapx.load_results(tmp_path)
    assert (len(after.runs), shared(before, after.runs)) == (6, kept)
    assert after.roc("2d", after.runs["config"][0]).shape == (3, 101)


def test_old_runs_that_no_longer_fit_are_not_dropped_in_silence(tmp_path, released, capsys):
    file = tmp_path / "study.toml"
    file.write_text("seed = 1\n" + file.read_text())
    assert main(released) == 1
    assert main([*released, "--old-runs", "keep"]) == 0
    assert "4 runs cannot be kept" in capsys.readouterr().err


def test_a_new_parameter_with_a_default_changes_no_key(monkeypatch):
    def keys():
        model = deapx.FuzzyClassifier()
        return [
            fingerprint(model, former=True),
            fingerprint(model),
            fingerprint(LogisticRegression()),
        ]

    def add_parameter(kind):
        usual = kind.get_params
        monkeypatch.setattr(kind, "get_params", lambda self, deep: usual(self, deep) | {"new": 5})

    before, defaults = keys(), deapx.study.design.identity.parameter_defaults
    add_parameter(deapx.FuzzyClassifier)
    add_parameter(LogisticRegression)
    monkeypatch.setattr(
        "deapx.study.design.identity.parameter_defaults", lambda k: defaults(k) | {"new": 5}
    )
    assert keys() == before


def test_a_study_leaves_the_import_path_as_it_was(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path.resolve())
    before = sys.path.copy()
    run(tmp_path)
    assert sys.path == before
