import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from deapx import pdi
from deapx.pdi import distances

# On a line. Rows 0 to 4 are class a, of which row 0 is wrong; row 6 is a wrong b, row 7 a wrong c.
LINE = np.array([[0.0], [1], [4], [6], [9], [20], [21], [30]])
LABELS, PREDICTED = np.array(list("aaaaabbc")), np.array(list("baaaabaa"))


@pytest.mark.parametrize(
    ("method", "odd", "even"),
    [
        ("CA", [1, 2, 3, 4, 5], [1, 2, 3, 4, 5]),
        ("E", [0, 6, 7], [0, 6, 7]),
        # The midpoint 5 ties rows 2 and 3, and class c has no correct row.
        ("CC", [2, 5], [2, 5]),
        ("MA", [0, 6, 7], [1, 2, 3, 4, 5]),
        ("MC", [0, 6, 7], [2, 5]),
        ("vote", [], []),
    ],
)
def test_sources_worked_by_hand(method, odd, even):
    for layer, expected in enumerate([odd, even, odd], start=1):
        assert (
            pdi.select_sources(LINE, LABELS, PREDICTED, layer, method=method).tolist() == expected
        )


@pytest.mark.parametrize(("position", "source"), [(0, 1), (0.7, 3), (1, 4), (-3, 1), (2, 4)])
def test_the_centre_slides_along_its_line(position, source):
    assert pdi.sources_centres(LINE, LABELS, PREDICTED, position=position)[0] == source


def test_offsets_have_the_moments_of_the_membership_function():
    offsets = pdi.draw_offsets(400_000, np.random.default_rng(0))
    assert np.exp(-(offsets**2) / 2).mean() == pytest.approx(0.540, abs=0.003)
    assert np.abs(offsets).mean() == pytest.approx(1.163, abs=0.005)
    assert np.median(np.abs(offsets)) == pytest.approx(1.080, abs=0.005)
    assert np.mean(offsets > 0) == pytest.approx(0.5, abs=0.005)


def test_points_outside_the_unit_box_are_drawn_again_and_at_last_clipped():
    rng = np.random.default_rng(0)
    points = pdi.generate_points(np.tile([0.0, 0.5], (20_000, 1)), rng, sigma=0.05)
    assert points.min() > 0
    np.testing.assert_allclose(np.abs(points - [0, 0.5]).mean(axis=0), 1.163 * 0.05, rtol=0.02)
    assert set(pdi.generate_points(np.full((9, 2), 0.5), rng, sigma=1e6).ravel()) == {0, 1}


def test_criteria_and_class_worked_by_hand():
    X, y = np.array([[0.0, 0], [2, 0], [6, 0], [8, 0]]), np.array(list("aabb"))
    points, rows = np.array([[5.0, 0], [10, 0]]), [1, 0]
    # The diameter is 10, and the sources reach 8 and 10. The class means are at 1 and 7.
    expected = [[[3 / 8, 5 / 8], [0.4, 0.2], [0.3, 0.1]], [[1, 0], [0.9, 0.3], [0.8, 0.2]]]
    np.testing.assert_allclose(pdi.class_criteria(points, rows, X, y), expected)
    assert pdi.assign_class(points, rows, X, y).tolist() == ["b", "b"]
    assert pdi.assign_class(points, rows, X, y, weights=(0.5, 0.25, 0.25)).tolist() == ["a", "b"]


def test_ties_go_to_the_sources_class_and_then_to_the_first():
    X, y = np.array([[0.1], [0.3], [0.9]]), np.array(list("abc"))
    chosen = pdi.assign_class([[0.2], [0.2], [0.2]], [0, 1, 2], X, y, weights=(0, 0.5, 0.5))
    assert chosen.tolist() == ["a", "b", "a"]


def test_zero_denominators_count_as_zero():
    X, y = np.full((2, 2), 0.5), np.array([0, 1])
    assert pdi.class_criteria(X[1:], [1], X, y).tolist() == [[[1, 0], [0, 0], [0, 0]]]
    assert pdi.assign_class(X, [1, 0], X, y).tolist() == [1, 0]


def test_votes_worked_by_hand():
    scores = [[[0.6, 0.4], [0.6, 0.4]], [[0.6, 0.4], [0.1, 0.9]], [[0.0, 1.0], [0.6, 0.4]]]
    np.testing.assert_allclose(pdi.vote(scores)[0], [0.4, 0.6])
    np.testing.assert_allclose(pdi.vote(scores, voting="hard")[0], [2 / 3, 1 / 3], atol=1e-6)
    assert pdi.vote(scores[:2], voting="hard")[1].argmax() == 1
    assert pdi.vote([[[0.7, 0.3]], [[0.3, 0.7]]], voting="hard").argmax() == 0


@pytest.mark.parametrize("columns", [1, 4, 7])
def test_distances_match_scipy_ties_included(columns):
    rng = np.random.default_rng(0)
    queries, rows = rng.integers(4, size=(40, columns)), rng.integers(4, size=(300, columns))
    table = cdist(queries, rows)
    np.testing.assert_allclose(distances.nearest(queries, rows), [table.min(1), table.argmin(1)])
    np.testing.assert_allclose(distances.farthest(queries, rows), [table.max(1), table.argmax(1)])
    assert distances.diameter(rows) == pytest.approx(pdist(rows).max())


def test_far_distances_in_a_large_set_are_nearly_exact():
    rows = np.random.default_rng(0).random((3000, 10))
    assert 0.97 < distances.diameter(rows) / pdist(rows).max() < 1 + 1e-12
    assert np.mean(distances.farthest(rows[:99], rows)[0] / cdist(rows[:99], rows).max(1)) > 0.99


def test_a_bootstrap_never_loses_a_class():
    y, rng = np.array([0] * 20 + [1]), np.random.default_rng(0)
    samples = [pdi.bootstrap_rows(y, rng) for _ in range(20)]
    assert all(20 in rows and len(set(rows)) < 21 for rows in samples)
