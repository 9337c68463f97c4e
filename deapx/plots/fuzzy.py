"""Figures of the fuzzy learner and of pdi-Bagging."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from deapx.checks import check_count
from deapx.data import NumberColumn
from deapx.data.names import find_column
from deapx.estimators import FuzzyClassifier
from deapx.pdi import PDIBaggingClassifier
from deapx.plots.style import COLOURS, GREY, get_axes, literal, series_style

_RESOLUTION = 240


def plot_memberships(
    model: FuzzyClassifier | PDIBaggingClassifier, feature: int | str = 0, *, ax: Axes | None = None
) -> Axes:
    """Draw the terms of one feature in the main grid, before learning (dashed) and after.

    Where rules own their terms, each term has a learnt copy for every rule. For an ensemble,
    this is the first member; pass ``model.member(n)`` for another.
    """
    check_is_fitted(model)
    learner = model.member() if isinstance(model, PDIBaggingClassifier) else model
    names = learner.encoder_.feature_names
    column = names.index(find_column(names, feature, "feature"))
    before, after = learner.initial_rule_base_, learner.rule_base_
    n_main = before.n_rules - sum(block.n_rules for block in learner.blocks_)
    main = before.antecedents[:n_main]
    if before.logistic:  # of the pooled grids, the feature's own
        main = main[(main[:, 1:] < 0).all(axis=1)]
    terms = np.unique(main[(main >= 0) & (before.features[main] == column)])
    _, first, kinds = np.unique(before.shapes[0, terms], return_index=True, return_inverse=True)

    ax = get_axes(ax, (6.0, 3.0))
    x = learner.scaling_.from_unit(column, np.linspace(0, 1, 4 * _RESOLUTION))
    x = x.clip(*_span(x, 0))
    unit = learner.scaling_.to_unit(column, x)
    for number, corners in enumerate(before.corners()[terms[first]]):
        style = {"color": series_style(number)["color"], "linewidth": 1.2}
        ax.plot(x, np.interp(unit, corners, [0, 1, 1, 0]), "k--", linewidth=0.8, zorder=3)
        for learnt in after.corners()[terms[kinds == number]]:
            ax.plot(x, np.interp(unit, learnt, [0, 1, 1, 0]), **style)
    ax.plot([], [], "k--", linewidth=0.8, label="before learning")
    ax.plot([], [], color=GREY, label="after")
    ax.set(xlabel=literal(names[column]), ylabel="Membership")
    _legend_above(ax)
    return ax


def plot_decision_map(
    model: FuzzyClassifier | PDIBaggingClassifier,
    X: ArrayLike,
    y: ArrayLike,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the predicted class over the plane, the rows ``X`` and ``y``, and the rule regions.

    The model must have been fitted on two numeric columns.
    """
    check_is_fitted(model)
    names = model.encoder_.feature_names
    if [type(column) for column in model.encoder_.columns] != [NumberColumn] * 2:
        raise ValueError(f"A decision map needs a model of 2 numeric columns, not {names}.")
    rows = model.features(X)
    axes = np.array([np.linspace(*_span(column, 0.03), _RESOLUTION) for column in rows.T])
    plane: Any = np.column_stack([each.ravel() for each in np.meshgrid(*axes)])
    if hasattr(model, "feature_names_in_"):
        plane = pd.DataFrame(plane, columns=names)
    predicted = model.predict_proba(plane).argmax(axis=1).reshape(_RESOLUTION, _RESOLUTION)

    ax = get_axes(ax, (5.0, 5.0))
    count = len(model.classes_)
    if count > len(COLOURS):
        raise ValueError(f"A decision map can tell {len(COLOURS)} classes apart, not {count}.")
    colours = ListedColormap(COLOURS[:count])
    box = (axes[0, 0], axes[0, -1], axes[1, 0], axes[1, -1])
    shading: dict[str, Any] = {"cmap": colours, "vmin": -0.5, "vmax": count - 0.5, "alpha": 0.2}
    ax.imshow(predicted, extent=box, origin="lower", aspect="auto", **shading)
    _scatter_classes(ax, rows, y, model.classes_, "class", s=14, linewidths=0)
    members = model.ensemble_.members if isinstance(model, PDIBaggingClassifier) else [model]
    for number, block in enumerate(getattr(members[0], "blocks_", [])):
        (left, right), (low, high) = (
            model.scaling_.from_unit(column, block.axes.get(column, (0, 1))[:2])
            for column in (0, 1)
        )
        label = None if number else "rule region"
        outline = Rectangle((left, low), right - left, high - low, fill=False, ls="--", label=label)
        ax.add_patch(outline)
    ax.set(xlim=box[:2], ylim=box[2:], xlabel=literal(names[0]), ylabel=literal(names[1]))
    _legend_above(ax)
    return ax


def plot_virtual_points(
    model: PDIBaggingClassifier,
    X: ArrayLike,
    y: ArrayLike,
    layer: int = 1,
    *,
    features: Sequence[int | str] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw one layer's virtual points, in the class that k* gave them, linked to their sources.

    ``X`` and ``y`` are the rows that the model was fitted on, and ``features`` two of their
    columns. Layer 1 is the first with virtual data.
    """
    check_is_fitted(model)
    virtual = model.layers_[check_count("layer", layer, 0, len(model.layers_) - 1)]
    names = model.encoder_.feature_names
    if len(features) != 2:
        raise ValueError(f"features must name two columns, not {features!r}.")
    columns = [names.index(find_column(names, feature, "The feature")) for feature in features]
    rows, points = model.features(X)[:, columns], virtual.points[:, columns]
    if len(rows) <= virtual.rows.max(initial=-1):
        raise ValueError("X must be the rows that the model was fitted on, but it has fewer.")

    ax = get_axes(ax, (5.0, 5.0))
    _scatter_classes(ax, rows, y, model.classes_, "real", s=10, alpha=0.4, linewidths=0)
    links = list(np.stack([rows[virtual.rows], points], axis=1))
    ax.add_collection(LineCollection(links, colors=GREY, linewidths=0.6, zorder=1))
    hollow = {"s": 34, "facecolors": "white", "linewidths": 1.2, "zorder": 3}
    _scatter_classes(ax, points, virtual.classes, model.classes_, "virtual", **hollow)
    ax.set(xlabel=literal(names[columns[0]]), ylabel=literal(names[columns[1]]))
    _legend_above(ax)
    return ax


def _span(values: NDArray[Any], margin: float) -> tuple[float, float]:
    """The range to show: all the values, but for outliers that would flatten the rest."""
    low, high = np.quantile(values, [0.05, 0.95])
    near = values[np.abs(values - low) <= 20 * (high - low)] if high > low else values
    pad = margin * np.ptp(near) if np.ptp(near) else 0.5
    return float(near.min() - pad), float(near.max() + pad)


def _scatter_classes(
    ax: Axes, rows: NDArray[Any], y: ArrayLike, classes: NDArray[Any], kind: str, **style: Any
) -> None:
    if np.shape(y) != (len(rows),):
        raise ValueError(f"y must hold a label for each of the {len(rows)} rows of X.")
    for number, label in enumerate(classes):
        own = rows[np.asarray(y) == label]
        name = literal(f"{kind} {label}")
        ax.scatter(own[:, 0], own[:, 1], label=name, **series_style(number), **style)


def _legend_above(ax: Axes) -> None:
    spacing: dict[str, Any] = {"columnspacing": 0.9, "handletextpad": 0.3, "borderaxespad": 0}
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, **spacing)
