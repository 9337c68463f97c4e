"""A seed fixes a model, whatever the process, other threads or numba's cache do."""

import os
import random
import subprocess
import sys
import threading

import numpy as np
import pytest

import deapx

X = np.random.default_rng(0).normal(size=(80, 3))
Y = X[:, 0] * X[:, 1] > 0
MODELS = [
    deapx.GPClassifier(population_size=60, generations=15, replacement="sweep", random_state=0),
    deapx.GPEnsembleClassifier(20, max_terms=20, random_state=0),
    deapx.PDIBaggingClassifier(random_state=0),
]


def run_python(script, **variables):
    command = [sys.executable, "-c", f"import deapx, numpy\n{script}"]
    return subprocess.check_output(command, env=os.environ | variables, text=True)


@pytest.mark.slow
def test_a_set_of_functions_gives_one_model_in_every_process():
    script = (
        "options = {'functions': {'add', 'mul', 'sub', 'max'}, 'random_state': 0}\n"
        "X, y = deapx.make_2d_problem(0)\n"
        "print(deapx.GPClassifier(generations=2, **options).fit(X, y).formula_)\n"
        "print(deapx.GPEnsembleClassifier(max_terms=5, **options).fit(X, y).formula_)"
    )
    assert run_python(script, PYTHONHASHSEED="1") == run_python(script, PYTHONHASHSEED="2")


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_fit_and_a_thread_that_draws_leave_each_other_alone(model):
    alone, drawn, done = model.fit(X, Y).predict_proba(X), [], threading.Event()

    def draw():
        while not done.wait(0.0002):
            drawn.append(random.random())

    random.seed(5)
    thread = threading.Thread(target=draw)
    thread.start()
    try:
        disturbed = model.fit(X, Y).predict_proba(X)
    finally:
        done.set()
        thread.join()
    np.testing.assert_array_equal(disturbed, alone)
    expected = random.Random(5)
    assert drawn == [expected.random() for _ in drawn]
    assert drawn


@pytest.mark.slow
def test_a_damaged_or_full_cache_costs_only_a_compilation(tmp_path):
    script = (
        "from deapx.trees.operations import NEG\n"
        "print(deapx.Tree([deapx.constant(1)]).height, NEG.kernel.address > 0)"
    )
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run_python(full * (os.name == "posix") + script, **cache) == "0 True\n"
    assert run_python(script, **cache) == "0 True\n"
    for pattern in ("*.nbc", "*.nbi"):
        files = list(tmp_path.rglob(pattern))
        for file in files:
            file.write_bytes(file.read_bytes()[:30])
        assert files
        assert run_python(script, **cache) == "0 True\n"


def test_copies_do_not_keep_boosting_from_stopping():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(100, 4)), rng.integers(2, size=100)
    model = deapx.GPEnsembleClassifier(random_state=0).fit(noise.repeat(3, 0), labels.repeat(3))
    assert model.n_nodes_ < 1500
    assert abs(model.predict_proba(rng.normal(size=(500, 4)))[:, 1] - 0.5).mean() < 0.15
