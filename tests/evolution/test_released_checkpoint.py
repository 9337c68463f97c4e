"""A checkpoint that 0.1.0 pickled after generation 6, in the way that docs/evolution.md shows."""

import pickle
import random
from pathlib import Path

import numpy as np

import deapx

CHECKPOINT = Path(__file__).parent / "fixtures" / "checkpoint_0.1.0.pickle"
X = np.array([[7 * row % 11 - 5, 5 * row % 13 - 6] for row in range(40)], float)


def test_it_resumes_with_the_result_of_the_unbroken_run_of_that_version():
    pset, y = deapx.primitive_set(2), X[:, 0] * X[:, 1] > 3
    toolbox = deapx.gp_toolbox(pset, X, y, max_size=9, init_depth=(1, 2))
    toolbox.register("select", tournament := deapx.AdaptiveTournament(patience=1))
    population, logbook, random_state = pickle.loads(CHECKPOINT.read_bytes())
    assert [tree.fitness.values for tree in population] == toolbox.evaluate.func.batch(population)

    random.setstate(random_state)
    run = deapx.iter_evolve(population, toolbox, 0.8, 0.2, ngen=12, logbook=logbook)
    assert [tournament.tournsize for _ in run] == [3, 4, 4, 4, 5, 6]
    assert logbook.select("gen") == list(range(13))
    assert list(map(str, population[:6])) == [
        "mul(x1, x0)",
        "mul(x0, mul(x0, x1))",
        "mul(x0, x1)",
        "mul(x1, x0)",
        "x0",
        "mul(mul(x1, x0), x1)",
    ]
