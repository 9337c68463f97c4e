import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

import deapx
from deapx import plots


def test_each_class_has_a_training_and_a_validation_line(tmp_path):
    X, y = load_iris(return_X_y=True)
    model = deapx.GPClassifier(population_size=30, patience=3, random_state=0)
    front = model.fit(X, np.array([r"$\a$", "_b", "c"])[y]).front_
    ax = plots.plot_front(model, ax=Figure().subplots())
    assert len(ax.lines) == 6
    for line, column in zip(ax.lines[4:], ("auc", "validation_auc"), strict=True):
        np.testing.assert_array_equal(
            line.get_xydata(), front[front.label == "c"][["size", column]]
        )
    plots.save_figure(ax, tmp_path / "front.png")  # fails if a label is read as mathematics


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="fitted GPClassifier"):
        plots.plot_front(deapx.GPClassifier())
