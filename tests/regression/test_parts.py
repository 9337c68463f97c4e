import re

import numpy as np
import pytest

import deapx
from deapx.draws import generator
from deapx.evolution import seeded_random
from deapx.regression.algebra import Algebra
from deapx.regression.constants import Polisher
from deapx.regression.fitness import Rows, SumFitness
from deapx.regression.language import DEFAULT_FUNCTIONS, Language
from deapx.regression.safety import Ranges, box_of
from deapx.regression.stepwise import forward_selection
from deapx.regression.variation import Variation
from deapx.regression.views import View
from deapx.trees import Tree
from deapx.trees.tree import encoding_of

LANGUAGE = Language.of([*"abc"], DEFAULT_FUNCTIONS, 40)
PSET, RANGES = LANGUAGE.search_pset, Ranges(LANGUAGE.search_pset)
X = np.random.default_rng(0).uniform([0.5, -3, -1], [2, -1, 1], (400, 3))
BOX = box_of(X)


def parsed(text, pset=PSET):
    return deapx.parse_formula(text, pset)


def values(tree, pset=PSET, table=X):
    return deapx.evaluate_trees([tree], pset, table)[0]


@pytest.fixture(scope="module")
def trees():
    with seeded_random(0):
        variation = Variation(LANGUAGE, range(3), RANGES, BOX)
        made = [Tree(variation.new()) for _ in range(300)]
        for tree in made:
            variation.mutate(*variation.mutate(tree))
            variation.mate(tree, Tree(generator().choice(made)))
    return made


def test_variation_keeps_each_encoding_right(trees):
    assert all(encoding_of(tree) == encoding_of(Tree(tree)) for tree in trees)


def test_ranges_hold_the_values_of_random_trees(trees):
    bounded = 0
    for tree in trees:
        low, high = RANGES.of_nodes(encoding_of(tree), BOX)[0]
        if low <= high:
            bounded += 1
            slack = 1e-9 * (1 + high - low)
            assert low - slack <= values(tree).min() <= values(tree).max() <= high + slack
    assert bounded > 150


@pytest.mark.parametrize(
    ("text", "is_safe"),
    [
        ("1 / (a - 1)", False),
        ("log(c)", False),
        ("exp(9 * a)", False),
        ("1 / (sin(125.66370614359172 * a) + 0.9)", False),
        ("1 / (a + 0.1)", True),
        ("1 / (a * a - a + 0.5)", True),  # only smaller boxes show that
    ],
)
def test_poles_and_blow_ups_are_found(text, is_safe):
    assert RANGES.stays_within(parsed(text), BOX, -100, 100) == is_safe


def test_tidying_keeps_the_values_in_other_units(trees):
    scaling = np.array([[0, 250], [0, 1e-3], [40, 3]])
    own_units = X * scaling[:, 1] + scaling[:, 0]
    algebra, checked = Algebra(LANGUAGE.formula_pset, own_units), 0
    for tree in trees:
        if np.abs(expected := values(tree)).max() < 1e4:
            with np.errstate(all="ignore"):
                tidy = algebra.tidied(tree, scaling.tolist())
            got = values(tidy, LANGUAGE.formula_pset, own_units)
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-7, err_msg=str(tree))
            checked += 1
    assert checked > 200


@pytest.mark.parametrize(
    ("text", "tidy"),
    [
        ("a * 2 * a / (a * 4) + a", "1.5 * a"),
        ("exp(2 * log(a) - c)", "a**2 * exp(-c)"),
        ("sqrt(b * b)", "-b"),
        ("sqrt(c * c)", "abs(c)"),
        ("abs(3 * a * c)", "3 * a * abs(c)"),
        ("sin(1.5707963267948966 - a)", "cos(a)"),
    ],
)
def test_tidy_forms(text, tidy):
    pset = LANGUAGE.formula_pset
    assert deapx.formula_text(Algebra(pset, X).tidied(parsed(text)), pset) == tidy


def polished(text, table, y):
    pset = LANGUAGE.formula_pset
    algebra = Algebra(pset, table)
    with np.errstate(all="ignore"):
        tree = algebra.tidied(parsed(text, pset))
        tree = Polisher(pset, Rows(table, y, None), algebra).polished(tree)
    return deapx.formula_text(tree, pset)


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("3.4 * b + b * (log(a) - 3.4)", "b * log(a)"),
        ("5.67 * b * a**4 - 5.67 * b * c", "5.67 * b * (a**4 - c)"),
        ("a * exp(0.6931471805599453 * c)", "a * (c + 1)"),
        ("2 * a / (2 - c)", "a * (c + 1)"),
    ],
)
def test_an_exact_fit_is_regrouped_into_its_shortest_form(text, short):
    flagged = np.column_stack([X[:, :2], X[:, 2] > 0])
    y = values(parsed(text, LANGUAGE.formula_pset), LANGUAGE.formula_pset, flagged)
    assert polished(text, flagged, y) == short


def test_constants_that_nearly_stand_for_one_another_are_all_rounded():
    text = " + ".join(f"{1 / 7 + n} * a**{0.3 + n / 7}" for n in range(6))
    y = values(parsed(text, LANGUAGE.formula_pset), LANGUAGE.formula_pset)
    y = y + 1e-6 * np.random.default_rng(0).normal(size=len(X))
    assert max(map(len, re.findall(r"[\d.]+", polished(text, X, y)))) < 13


@pytest.mark.parametrize("power", [0, 1, -1, 2, -2])
def test_a_view_is_undone(power):
    inner = "log(a) + b" if power == 0 else "a + b"
    total = 9 + 2 * X[:, 0] + X[:, 1]
    y = X[:, 0] ** 2 * np.exp(X[:, 1]) if power == 0 else X[:, 1] * total ** (1 / power)
    view = View(LANGUAGE, power, list(parsed("b")) if power else None)
    fitness, tree = SumFitness(LANGUAGE, view.of(Rows(X, y, None)), 0, RANGES), parsed(inner)
    np.testing.assert_allclose(values(Tree(view.undone(tree, *fitness.terms(tree)))), y, rtol=1e-9)


def test_terms_that_cancel_do_not_pass_for_an_exact_fit():
    tree = parsed("(a + 16702.26) * (b + 7483.53) * (b + 7483.53) + b + c + a")
    y = np.random.default_rng(1).normal(size=len(X))
    _, error = SumFitness(LANGUAGE, Rows(X, y, None), 0, RANGES)(tree)
    assert error > -0.1


def test_forward_selection_agrees_with_least_squares():
    rng = np.random.default_rng(0)
    candidates = rng.normal(size=(30, 200))
    y = 3 * candidates[4] - candidates[17] + 0.1 * rng.normal(size=200)
    chosen, residuals = forward_selection(candidates, y, 2)
    design = np.column_stack([np.ones(200), *candidates[chosen]])
    assert chosen == [4, 17]
    np.testing.assert_allclose(residuals, y - design @ np.linalg.lstsq(design, y)[0], atol=1e-10)
