"""The study runner against bare joblib on the same fits, and how a report's cost grows."""

import shutil
import sqlite3
import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
from gp_systems import make_table
from joblib import Parallel, delayed
from sklearn.dummy import DummyClassifier

import deapx
from deapx.study.design.plan import plan
from deapx.study.design.seeds import run_seed
from deapx.study.store.connection import FILE_NAME

X, y = make_table(1500)
RUNS = 24


def bare_fit(source, run):
    train, test = source.divide(X, y, run, 0)
    model = deapx.GPClassifier(generations=100, max_size=None, random_state=run_seed(0, run)).fit(
        X[train], y[train]
    )
    return deapx.auc(y[test], model.decision_function(X[test]))


def seconds(function, *args, **kwargs):
    started = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - started


def time_runner(scratch):
    model = deapx.GPClassifier(generations=100, max_size=None)
    study = deapx.Study(datasets=[(X, y)], models=[model], runs=RUNS)
    source = plan(study)[0].source
    bare, ours = {}, {}
    for jobs in (1, 2):
        # The first of each pair starts the workers; the least of the rest is kept.
        calls = [delayed(bare_fit)(source, run) for run in range(RUNS)]
        bare[jobs] = min(seconds(Parallel(jobs), calls) for _ in range(2))
        ours[jobs] = min(
            seconds(deapx.run_study, study, scratch / f"{jobs}-{n}", jobs=jobs, progress=False)
            for n in range(2)
        )
    print(f"A fit takes {bare[1] / RUNS:.2f} s; the runner adds {ours[1] / bare[1] - 1:.1%}.")
    print(f"Two workers: runner {ours[1] / ours[2]:.2f}x, bare joblib {bare[1] / bare[2]:.2f}x.")


def fill(folder, runs):
    """A store of 9 data sets x 84 configurations, with made-up measures after the first run."""
    datasets = [{"name": f"set{n}", "X": X[n : n + 40], "y": y[n : n + 40]} for n in range(9)]
    model = {"estimator": DummyClassifier, "grid": {"constant": list(range(84))}}
    deapx.run_study(deapx.Study(datasets=datasets, models=[model], runs=1), folder, progress=False)
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection, connection:
        count = connection.execute("SELECT count(*) FROM runs").fetchone()[0]
        for run in range(1, runs):
            values = {"run": run, "shift": run * count, "count": count}
            connection.execute(
                "INSERT INTO runs (id, cell, run, fold, seed, n_train, n_test, versions) "
                "SELECT id + :shift, cell, :run, fold, seed, n_train, n_test, versions "
                "FROM runs WHERE id <= :count",
                values,
            )
            connection.execute(
                "INSERT INTO measures SELECT fit + :shift, name, iif(name = 'size', value, "
                "0.8 + random() / 1e20) FROM measures WHERE fit <= :count",
                values,
            )
        connection.execute("UPDATE study SET runs = ?", (runs,))


def time_report(scratch):
    costs = []
    for runs in (20, 200):
        fill(scratch / "report", runs)
        print(
            f"Loading {756 * runs:,} runs: {seconds(deapx.load_results, scratch / 'report'):.2f} s."
        )
        elapsed = seconds(deapx.write_report, scratch / "report")
        tracemalloc.start()
        deapx.write_report(scratch / "report")
        costs.append((elapsed, tracemalloc.get_traced_memory()[1] / 2**20))
        tracemalloc.stop()
        shutil.rmtree(scratch / "report")
        print(f"A report on {756 * runs:,} runs: {costs[-1][0]:.1f} s, {costs[-1][1]:.0f} MB.")
    print(
        "Ten times the runs: {:.1f}x the time, {:.1f}x the memory.".format(*np.divide(*costs[::-1]))
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        time_runner(Path(folder))
        time_report(Path(folder))
