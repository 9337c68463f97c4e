"""Seconds for each interface on awkward inputs, to find the worst gap: no peers, no targets."""

import operator
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from deap import tools
from gp_systems import make_table
from spellings import BY_ROWS

import deapx
from deapx.trees import FUNCTIONS


def timed(label, function, repeats=2):
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    print(f"{label:58} {min(seconds):9.4f} s", flush=True)
    return result


def run(X, y, population=300, own=None, functions=deapx.trees.ARITHMETIC, loop=None, **options):
    random.seed(1)
    pset = deapx.primitive_set(X.shape[1], functions=functions)
    if own is not None:
        pset.addPrimitive(own, 2, name="own")
    toolbox = deapx.gp_toolbox(pset, X, y, **options)
    deapx.evolve(toolbox.population(n=population), toolbox, 0.8, 0.2, 60, **(loop or dict)())


def watched():
    stats = tools.Statistics(operator.attrgetter("fitness.values"))
    stats.register("mean", np.mean)
    return {"stats": stats, "halloffame": tools.HallOfFame(10)}


def time_toolbox():
    X, y = make_table(576)
    timed("300 x 60 on 576 rows", lambda: run(X, y))
    timed("  with HallOfFame and Statistics", lambda: run(X, y, loop=watched))
    timed("  with tournaments of 15", lambda: run(X, y, tournament_size=15))
    timed("  with every function", lambda: run(X, y, functions=FUNCTIONS))
    timed(
        "  with an own primitive on whole columns",
        lambda: run(X, y, own=lambda a, b: a - np.mean(b)),
        1,
    )
    timed("  with an own primitive that is traced", lambda: run(X, y, own=BY_ROWS["div_try"][0]), 1)
    timed("  with a population of 10,000", lambda: run(X, y, 10_000), 1)
    timed("  the same in steady state", lambda: run(X, y, 10_000, replacement="sweep"), 1)
    for label, table in {
        "20,000 rows": make_table(20_000),
        "  with 1% positives": make_table(20_000, positives=0.01),
        "  with heavy ties": (np.sign(make_table(20_000)[0]), make_table(20_000)[1]),
        "  with 2,000 features": make_table(20_000, 2000),
    }.items():
        timed(label, lambda table=table: run(*table), 1)
    X, y = make_table(20_000)
    timed("  with every function", lambda: run(X, y, functions=FUNCTIONS), 1)
    timed("  with n_jobs=2", lambda: run(X, y, n_jobs=2), 1)
    y = make_table(1_000_000)[1]
    crowded = np.where(
        np.arange(len(y)) % 9, 1 + np.random.default_rng(0).random(len(y)) * 1e-12, 1e300
    )
    timed("auc on 1,000,000 crowded scores", lambda: deapx.auc(y, crowded))


def time_estimators():
    X, y = make_table(576)
    million = make_table(1_000_000)[0]
    wide, ten = make_table(500, 2000), deapx.load_dataset("digits")
    frame = pd.DataFrame(X).add_prefix("x")
    for name in [name for name in dir(deapx) if name.endswith("Classifier")]:
        if name != "ToolboxClassifier":
            model = getattr(deapx, name)(random_state=1)
            timed(f"{name}.fit, 500 x 2,000", lambda model=model: model.fit(*wide), 1)
            timed("  fit, ten classes, 1,797 x 64", lambda model=model: model.fit(*ten), 1)
            timed("  fit, a DataFrame of 576 x 8", lambda model=model: model.fit(frame, y))
            timed("  predict, one row of it", lambda model=model: model.predict(frame[:1]), 9)
            model.fit(X, y)
            timed("  predict, 1,000,000 rows", lambda model=model: model.predict(million), 1)


def time_commands():
    with tempfile.TemporaryDirectory() as folder:
        X, y = make_table(576)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(Path(folder, "t.csv"), index=False)
        for words in (
            ["-c", "import deapx"],
            ["-c", "import deapx; deapx.gp_toolbox"],
            ["-m", "deapx", "--help"],
            ["-m", "deapx", "fit", "t.csv", "--target", "y", "--out", "m.json"],
            ["-m", "deapx", "predict", "m.json", "t.csv"],
        ):
            command = [sys.executable, *words]
            timed(" ".join(words[1:]), lambda c=command: subprocess.check_output(c, cwd=folder))


if __name__ == "__main__":
    time_toolbox()
    time_estimators()
    time_commands()
