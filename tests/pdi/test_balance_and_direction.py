import numpy as np
import pytest

import deapx
from deapx.pdi import draw_offsets, generate_directed, sources_balanced

# Row 0's nearest rival is row 2, in the direction (0.6, 0.8). Row 1, a peer, is nearer still.
X = np.array([[0.5, 0.5], [0.5, 0.45], [0.56, 0.58], [0.1, 0.5]])
Y = np.array(["a", "a", "b", "b"])


def draw(direction, rows, X=X, y=Y):
    rng = np.random.default_rng(0)
    return generate_directed(X[rows], rng, rows=rows, X=X, y=y, direction=direction) - X[rows]


def test_balanced_sources_fill_each_class_and_start_with_its_errors():
    y, predicted = np.array(list("aaaaabbccc")), np.array(list("baaaabacca"))
    assert sources_balanced(np.zeros((10, 1)), y, predicted).tolist() == [6, 5, 6, 9, 7]
    assert sources_balanced(X, Y, Y).size == 0


@pytest.mark.parametrize(("direction", "axis"), [("across", [0.6, 0.8]), ("along", [0.8, -0.6])])
def test_the_papers_offset_is_projected_across_or_along_the_boundary(direction, axis):
    offsets = 0.05 * draw_offsets((20, 2), np.random.default_rng(0))
    np.testing.assert_allclose(draw(direction, [0] * 20), np.outer(offsets @ axis, axis))


def test_a_rival_on_the_source_gives_no_line_to_cross():
    twins = np.full((4, 2), 0.5)
    assert not draw("across", [0, 2], twins).any()
    assert draw("along", [0, 2], twins).all()


def test_covariance_is_that_of_the_six_nearest_rows_of_the_same_class():
    steps = np.array([-3, -1, 0, 0, 1, 3, 20])  # the first six have a variance of 20 / 6
    table = np.vstack([0.5 + np.outer(steps, [0.01, 0.02]), [0.51, 0.49]])
    offsets = draw("covariance", [2] * 20_000, table, np.arange(8) == 7)
    expected = np.array([[1, 2], [2, 4]]) * 1e-4 * 20 / 6
    np.testing.assert_allclose(np.cov(offsets.T), expected, rtol=0.04)


@pytest.mark.parametrize("direction", [None, "along", "across", "covariance"])
def test_the_estimator_evens_out_the_classes_in_any_direction(direction):
    rng = np.random.default_rng(0)
    y = np.arange(100) < 20
    table = np.column_stack([rng.random(100) + 2 * y, np.zeros(100)])
    model = deapx.PDIBaggingClassifier(method="balanced", direction=direction, random_state=0)
    layer = model.fit(table, y).layers_[1]
    assert layer.classes.tolist() == [True] * 60
    assert np.allclose(layer.points[:, 0], table[layer.rows, 0], atol=0.01) == (
        direction == "along"
    )


def test_bad_directions_and_shapes_are_refused():
    with pytest.raises(ValueError, match="Did you mean 'across'"):
        deapx.PDIBaggingClassifier(direction="acros").fit(X, Y)
    with pytest.raises(ValueError, match="y one class a row"):
        draw("along", [0], y=Y[:3])
    with pytest.raises(ValueError, match="only one class"):
        draw("along", [0], y=np.zeros(4))
