"""Input past a stated limit is refused before it can use much time or memory."""

import json
import multiprocessing
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow
import pytest

import deapx
from deapx.model_files.files import _checksum
from deapx.plots import plot_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps a process")

SPARE_BYTES, CPU_SECONDS = 2**30, 20
PSET = deapx.primitive_set(["a", "b"])
X = np.random.default_rng(0).random((40, 30))
Y = np.arange(40) % 2
GP = '[[models]]\nestimator = "deapx.GPClassifier"\n'
LEVELS = "".join(f"{key} = {[*range(2, 102)]}\n" for key in ("generations", "max_size", "patience"))


def written(text):
    Path("file").write_text(text)
    return "file"


def huge_file():
    with open("file", "wb") as file:
        file.truncate(2**33)
    return "file"


def study(text):
    deapx.run_study(written(f'datasets = ["iris"]\n{text}'), "out")


def chain(depth):
    return deapx.Tree([PSET.mapping["add"], PSET.mapping["a"]] * depth + [PSET.mapping["a"]])


def model_holding(value):
    content = {"notes": {}, "model": {"type": "FuzzyClassifier", "params": {"grid": value}}}
    header = {"format": "deapx model", "version": 1, "sha256": _checksum(content)}
    return written(json.dumps(header | content))


def sheet_with(stray_cell):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[stray_cell] = "x"
    book.save("file")
    return "file"


def fit(kind, *args, **options):
    return lambda: getattr(deapx, f"{kind}Classifier")(*args, **options).fit(X, Y)


SPACES = " " * 200_000
SPARSE = "".join(f"@attribute a{n} real\n" for n in range(10_000)) + "@data\n" + "{0 1}\n" * 30_000
LONG_LABEL = {"type": "array", "dtype": "str", "shape": [-1], "items": ["x" * 10**5] + [""] * 10**5}
REGION = {"bounds": {0: (0.2, 0.8), 1: (0.2, 0.8)}, "terms": 10**6}
CASES = {
    "first trees": (fit("GP", init_depth=(60, 60), max_depth=60, max_size=None), "100,000 leaves"),
    "branch": (lambda: deapx.mut_subtree(chain(1), PSET, branch_depth=99, max_depth=99), "leaves"),
    "population": (fit("GP", population_size=10**9), "10,000,000"),
    "tournament": (fit("GP", tournament_size=10**9), "10,000,000"),
    "columns": (lambda: deapx.primitive_set(10**9), "1,000,000"),
    "sum": (fit("GPEnsemble", 10**9), "2,000"),
    "text": (lambda: deapx.parse_formula("a+" * 10**7 + "a", PSET), "1,000,000"),
    "brackets": (lambda: deapx.parse_formula("(" * 10**5 + "a", PSET), "1,000"),
    "picture": (lambda: plot_tree(chain(3 * 10**6), PSET), "1,000"),
    "grid": (fit("Fuzzy", 5), "20,000"),
    "region": (fit("Fuzzy", regions=[REGION]), "20,000"),
    "epochs": (fit("Fuzzy", schedule={"epochs": 10**10}), "1,000,000"),
    "points": (fit("PDIBagging", points_per_source=10**20), "10,000"),
    "fits": (lambda: study(f"runs = {10**12}\n{GP}"), "10,000,000"),
    "configurations": (lambda: study(f"{GP}[models.grid]\n{LEVELS}"), "10,000"),
    "pipelines": (
        lambda: study("models = [" + "{steps = [" * 40 + '"sklearn.svm.SVC"' + "]}" * 40 + "]"),
        "8 deep",
    ),
    "study nesting": (lambda: study("runs = " + "[" * 10**6), "nested"),
    "study size": (lambda: deapx.run_study(huge_file(), "out"), "2 MB"),
    "model size": (lambda: deapx.load(huge_file()), "256 MB"),
    "model brackets": (lambda: deapx.load(written("[" * 10**6)), "damaged"),
    "model nesting": (
        lambda: deapx.load(model_holding(json.loads("[" * 50 + "]" * 50))),
        "40 deep",
    ),
    "model labels": (lambda: deapx.load(model_holding(LONG_LABEL)), "letters"),
    "sheet": (lambda: deapx.read_table(sheet_with("XFD1048576")), "stray cell"),
    "row": (lambda: deapx.read_table(written(("1," * 300_000 + "1\n") * 3)), "200,000"),
    "sparse": (lambda: deapx.read_table(written(SPARSE)), "200,000,000"),
    "attribute": (lambda: deapx.read_table(written(f"@attribute a{SPACES}b")), "declaration"),
    "value": (
        lambda: deapx.read_table(written(f"@attribute a real\n@data\n'1',2{SPACES}3")),
        "2 values",
    ),
}


def attempt(case, pipe):
    import resource

    pyarrow.array(["x"])  # Arrow's allocator reserves a gigabyte of addresses at its first use
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    try:
        CASES[case][0]()
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_under_a_cap(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["deapx.study.running.runner", "deapx.plots.trees", "openpyxl", "pytest"]
    )
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=attempt, args=(case, theirs))
    child.start()
    child.join()
    assert ours.poll(), f"Nothing was refused, and the process ended with {child.exitcode}."
    answer = ours.recv()
    assert answer.startswith("ValueError")
    assert CASES[case][1] in answer
