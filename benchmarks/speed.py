"""deapx beside its peers on one core; writes figures/speed.csv and figures/speed.png.

    pip install --group peers . && python benchmarks/speed.py [SECTION ...]

All sections take about 15 minutes. Run nothing else meanwhile.
"""

import itertools
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import gp_systems as systems
import pandas as pd
from gp_systems import fastest, make_table
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import deapx
from deapx.plots.style import series_style

FIGURES = Path(__file__).parents[1] / "figures"
RATE, SECONDS = "G node-rows/s", "s"


def rates(seeds, **contestants):
    """Median rates, with the contestants taking turns so that they share the machine's noise."""
    rounds = [{name: run(seed) for name, run in contestants.items()} for seed in range(seeds)]
    return {name: median(each[name] for each in rounds) / 1e9 for name in contestants}


def whole_runs(rows, seeds, peers=False, functions=systems.ARITHMETIC):
    X, y = make_table(rows)
    runs = {
        "generational": systems.run_deapx,
        "steady": partial(systems.run_deapx, replacement="sweep"),
        "pyoperon": systems.run_pyoperon,
    }
    systems.run_deapx(X[:99], y[:99], 0, functions=functions)  # compiling is not timed
    runs = {name: partial(run, X, y, functions=functions) for name, run in runs.items()}
    rate, kind = rates(seeds, **runs), " with sin, cos, exp and log" * ("sin" in functions)
    yield f"Generational run{kind}", rows, "pyoperon", RATE, rate["generational"], rate["pyoperon"]
    yield f"Steady-state run{kind}", rows, "pyoperon", RATE, rate["steady"], rate["pyoperon"]
    if peers:
        slow = rates(
            3, DEAP=partial(systems.run_deap, X, y), gplearn=partial(systems.run_gplearn, X, y)
        )
        for peer, theirs in slow.items():
            yield "Generational run", rows, peer, RATE, rate["generational"], theirs
        ours = rates(3, ours=partial(systems.run_deap, X, y, fitness=deapx.AUCFitness))["ours"]
        yield "eaSimple with AUCFitness", rows, "DEAP", RATE, ours, slow["DEAP"]


def small_runs():
    for rows, seeds in [(230, 9), (576, 9), (4366, 5)]:
        yield from whole_runs(rows, seeds, peers=rows == 576)


def transcendental_runs():
    for rows, seeds in [(400, 9), (7000, 3)]:
        yield from whole_runs(rows, seeds, functions=systems.TRANSCENDENTAL)


def real_runs():
    """Haberman's and the Pima data, on which trees grow. It downloads them."""
    for name, rows in [("hs", 230), ("pima", 576)]:
        X, y = deapx.load_dataset(name)
        X, _, y, _ = train_test_split(
            X.to_numpy(float), y == max(y), train_size=rows, random_state=0
        )
        ours, theirs = (
            partial(run, X, y.to_numpy()) for run in (systems.run_deapx, systems.run_pyoperon)
        )
        rate = rates(9, ours=ours, theirs=theirs)
        yield f"Generational run on {name.upper()}", rows, "pyoperon", RATE, *rate.values()


def large_runs():
    yield from whole_runs(100_000, 1)  # pyoperon takes minutes for each seed


def evaluation():
    for rows in (576, 4366, 100_000):
        X = make_table(rows)[0]
        rate = rates(
            3, ours=partial(systems.evaluate_deapx, X), theirs=partial(systems.evaluate_pyoperon, X)
        )
        yield "evaluate_trees", rows, "pyoperon", RATE, rate["ours"], rate["theirs"]


def overheads():
    X, y = make_table(768)
    estimator = deapx.GPClassifier(max_size=None)

    def bare(seed, rows):
        random.seed(seed)
        toolbox = deapx.gp_toolbox(deapx.primitive_set(8), X[rows], y[rows])
        deapx.evolve(toolbox.population(n=300), toolbox, 0.8, 0.2, 60)

    def study():
        with tempfile.TemporaryDirectory() as folder:
            return deapx.run_study(design, folder, jobs=1, progress=False).runs["seed"].tolist()

    design = deapx.Study(datasets=[(X, y)], models=[estimator], runs=10, split=FirstRows())
    seeds, rows = study(), slice(576)
    loop = fastest(lambda: [bare(seed, rows) for seed in seeds], 3) / 10
    fits = fastest(
        lambda: [estimator.set_params(random_state=s).fit(X[rows], y[rows]) for s in seeds], 3
    )
    yield "GPClassifier.fit", 576, "the bare loop", SECONDS, fits / 10, loop
    yield "A study's run", 576, "the bare loop", SECONDS, fastest(study, 3) / 10, loop


class FirstRows:
    """Trains on the first 576 rows, so that the bare loop can repeat a study's very runs."""

    def get_n_splits(self, *_):
        return 1

    def split(self, X, *_):
        yield list(range(576)), list(range(576, len(X)))


def fuzzy():
    from anfis_toolbox import ANFISClassifier

    for rows, features in itertools.product((500, 5000, 100_000), (8, 85)):
        X, y = make_table(rows, features)
        ours, theirs = (
            fastest(partial(kind(random_state=0).fit, X, y), 3 if rows < 10_000 else 1)
            for kind in (deapx.PDIBaggingClassifier, RandomForestClassifier)
        )
        yield (
            f"PDIBaggingClassifier.fit, {features} features",
            rows,
            "random forest",
            SECONDS,
            ours,
            theirs,
        )
    X, y = (part[:200] for part in deapx.make_2d_problem(0))
    ours = fastest(partial(deapx.FuzzyClassifier("25", scale=None).fit, X, y), 20)
    peer = ANFISClassifier(n_mfs=5, mf_type="trapezoidal", optimizer="sgd", epochs=30, batch_size=1)
    yield (
        "25-rule fuzzy fit",
        200,
        "anfis-toolbox",
        SECONDS,
        ours,
        fastest(partial(peer.fit, X, y), 1),
    )


def ensembles():
    for rows, features in [(5000, 8), (5000, 85), (20_000, 20)]:
        X, y = make_table(rows, features)
        theirs = fastest(partial(RandomForestClassifier(random_state=0).fit, X, y), 1)
        for nodes in (80, None):
            ours = fastest(partial(deapx.GPEnsembleClassifier(nodes, random_state=0).fit, X, y), 1)
            work = f"GPEnsembleClassifier({nodes or ''}).fit, {features} features"
            yield work, rows, "random forest", SECONDS, ours, theirs


def memory():
    script = (
        "import deapx, numpy; X = numpy.random.default_rng(0).normal(size=(10**6, 20));"
        "model = deapx.GPClassifier(generations=5, max_size=None, random_state=0);"
        "model.fit(X, X[:, 0] * X[:, 1] > X[:, 2]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak = float(subprocess.check_output([sys.executable, "-c", script])) * 1024 / 1e6
    yield (
        "Peak memory, 20 features, 5 generations",
        1_000_000,
        "3 x the data + 400 MB",
        "MB",
        peak,
        3 * 160 + 400,
    )


def draw(table):
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    ax = figure.subplots()
    runs = table[table["work"].isin(["Generational run", "Steady-state run"])].sort_values("rows")
    operon = runs[runs["peer"] == "pyoperon"]
    generational, steady = (group for _, group in operon.groupby("work"))
    series = {
        "deapx, generational": (generational, "deapx"),
        "deapx, steady state": (steady, "deapx"),
        **{
            peer: (runs[runs["peer"] == peer].drop_duplicates("rows"), "theirs")
            for peer in ("pyoperon", "gplearn", "DEAP")
        },
    }
    for number, (label, (rows, column)) in enumerate(series.items()):
        ax.loglog(rows["rows"], rows[column], label=label, **series_style(number))
    for row in generational.itertuples():
        above = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
        ax.annotate(f"{row.ratio:.1f}x", (row.rows, row.deapx), **above)
    ax.set_xticks(generational["rows"], [f"{rows:,}" for rows in generational["rows"]])
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Training rows", ylabel="Billion node-rows per CPU second")
    ax.set_title("A 300 x 60 run with + - * /; labels are multiples of pyoperon", fontsize="medium")
    ax.margins(0.07, 0.12)
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right")
    deapx.plots.save_figure(figure, FIGURES / "speed.png")


SECTIONS = [
    *(small_runs, transcendental_runs, real_runs, large_runs, evaluation),
    *(overheads, fuzzy, ensembles, memory),
]


def main(chosen):
    sections = {section.__name__: section for section in SECTIONS}
    deapx.GPClassifier(generations=1).fit(*make_table(99))  # compiling is not timed
    deapx.PDIBaggingClassifier().fit(*make_table(99))
    deapx.GPEnsembleClassifier(9, max_terms=5).fit(*make_table(99))
    file = FIGURES / "speed.csv"
    for name in chosen or sections:
        with threadpool_limits(1):
            new = pd.DataFrame(
                sections[name](), columns=["work", "rows", "peer", "unit", "deapx", "theirs"]
            )
        new["ratio"] = (new["deapx"] / new["theirs"]) ** (2 * (new["unit"] == RATE) - 1)
        print(new.to_string(index=False, float_format="{:.4g}".format), flush=True)
        table = pd.concat([pd.read_csv(file), new]) if file.exists() else new
        table = table.drop_duplicates(["work", "rows", "peer"], keep="last")
        table.to_csv(file, index=False, float_format="%.4g")
    if "Generational run" in set(table["work"]):
        draw(table)


if __name__ == "__main__":
    main(sys.argv[1:])
