from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import deapx
from deapx.plots import plot_tree

PSET = deapx.primitive_set(["a", "cost $ in $"], functions=deapx.trees.FUNCTIONS)


def labels(ax):
    return [text.get_text() for text in ax.texts]


def test_operands_stand_in_order_under_their_function():
    tree = deapx.parse_formula("`cost $ in $` - 1.23456", PSET)
    ax = plot_tree(tree, PSET, scaling=[(0, 1), (-3, 2)], ax=Figure().subplots())
    places = {text.get_text(): text.get_position() for text in ax.texts}
    left, root, right = places["(cost \\$ in \\$\n+ 3) / 2"], places["\u2212"], places["1.23"]
    assert left[0] < root[0] < right[0]
    assert root[1] < left[1] == right[1]


@pytest.mark.parametrize("terms", [1, 15])
def test_every_node_has_a_box_that_touches_no_other(terms):
    tree = deapx.parse_formula(" + ".join(["2 * softsign(a / `cost $ in $` - 1)"] * terms), PSET)
    ax = plot_tree(tree, PSET)
    ax.figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    plt.close(ax.figure)
    assert len(boxes) == len(tree)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_model_is_drawn_by_class():
    model = deapx.GPClassifier(population_size=10, generations=0, random_state=0)
    model.fit(np.random.default_rng(0).normal(size=(30, 2)), list("abc") * 10)
    first, _, last = model.trees_
    model.model_ = model.model_.with_trees([first, deapx.parse_formula("2 + 5", model.pset_), last])
    assert labels(plot_tree(model, label="b", ax=Figure().subplots())) == ["7"]
    with pytest.raises(ValueError, match="label must be one of 'a', 'b', 'c'"):
        plot_tree(model)


def test_a_huge_tree_is_refused():
    with pytest.raises(ValueError, match="at most 1,000"):
        plot_tree(deapx.parse_formula("a" + " + a" * 500, PSET), PSET)
