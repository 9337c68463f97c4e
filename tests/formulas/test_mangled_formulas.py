import os
import random

import numpy as np

import deapx
from deapx.trees import FUNCTIONS

PSET = deapx.primitive_set(["a", "mean radius", "`"], functions=FUNCTIONS)
PIECES = [*"()+-*/,`. e019\n\0_é²٣", "1e999", "nan", "a", "min(", "--", "``", ""]
X = np.random.default_rng(0).normal(size=(5, 3))


def test_a_mangled_formula_is_refused_or_prints_back_to_the_same_values():
    parsed, trials = 0, int(os.environ.get("DEAPX_FUZZ", 1000))
    for _ in range(trials):
        text = deapx.formula_text(deapx.Tree(deapx.gen_half_and_half(PSET, 0, 3)), PSET, digits=2)
        for _ in range(random.randint(1, 2)):
            at = random.randrange(len(text) + 1)
            text = text[:at] + random.choice(PIECES) + text[at + random.randint(0, 2) :]
        try:
            tree = deapx.parse_formula(text, PSET)
        except ValueError:
            continue
        parsed += 1
        again = deapx.parse_formula(deapx.formula_text(tree, PSET), PSET)
        np.testing.assert_array_equal(*deapx.evaluate_trees([tree, again], PSET, X))
    assert 0 < parsed < trials
