"""Figures of what moves a formula's score: over a table, and in one row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import expit

from deapx.checks import check_count
from deapx.data import check_table
from deapx.formulas.explanation import Explanation, cell_text
from deapx.plots.labels import FONT_SIZE, label_rows, note_no_data, size_with_rows, wrap_names
from deapx.plots.style import COLOURS, get_axes
from deapx.wording import counted, four_digits

LOWERS, RAISES = COLOURS[:2]


def plot_importance(importance: pd.Series, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the ``top`` entries of what a model's ``importance`` method returns, as bars."""
    shown = importance.nlargest(check_count("top", top))
    ax = get_axes(ax, size_with_rows(shown.index))
    if shown.empty:
        return note_no_data(ax)
    _draw_bars(ax, list(shown.index), shown.to_numpy(), COLOURS[0], "")
    ax.set_xlabel("Mean influence on the score")
    return ax


def plot_reasons(
    model: Any, X: Any, row: int = 0, *, label: Any = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw how far each of one row's cells moves its score from that of a typical row.

    Parameters
    ----------
    model
        A fitted estimator that has ``reasons``.
    X, row
        A table, and the row's position in it, from 0.
    label
        The class whose log-odds are explained. By default the second of two, or of more the
        predicted one.
    top
        The most columns to name. One more bar has the sum of the others.
    ax : Axes, optional
        Where to draw; by default, a new figure. It is returned.
    """
    table = pd.DataFrame(check_table(X))
    check_count("row", row, 0, len(table) - 1)
    one = table.iloc[[row]] if hasattr(X, "columns") else table.iloc[[row]].to_numpy()
    if label is None and len(getattr(model, "classes_", ())) > 2:
        label = model.predict(one).tolist()[0]
    explanation, features = explain(model, label), model.features(one)
    reasons = explanation.reasons(features).iloc[0]
    names = []
    for name, column in zip(reasons.index, explanation.columns, strict=True):
        typical = explanation.typical_cell(column)
        usual = "" if typical is None else f" (typical: {cell_text(typical)})"
        names.append(f"{name} = {cell_text(table.iloc[row, column])}{usual}")
    reasons = reasons.set_axis(names)[reasons.to_numpy() != 0]
    reasons = reasons.sort_values(key=abs, ascending=False, kind="stable")
    if len(rest := reasons.iloc[check_count("top", top) :]) > 1:
        others = pd.Series({counted(len(rest), "other column"): rest.sum()})
        reasons = pd.concat([reasons.iloc[:top], others])
    width, height = size_with_rows(reasons.index, 4.2)
    ax = get_axes(ax, (width, height + 0.3))
    if len(reasons):
        values = reasons.fillna(0).to_numpy()
        _draw_bars(ax, list(reasons.index), values, np.where(values > 0, RAISES, LOWERS), "+")
    else:
        ax.set_yticks([])
    ax.set_xlabel(effect_name(explanation))
    scores = explanation.scores(np.vstack([features, explanation.typical]))
    if explanation.label is None:
        title = "Predicted: {}, against {} for a typical row".format(*map(four_digits, scores))
    else:
        title = "Chance of {}: {:.1%}, against {:.1%} for a typical row"
        title = title.format(explanation.label, *expit(scores))
    ax.set_title(wrap_names([title], 60)[0], fontsize=FONT_SIZE + 1, loc="left")
    return ax


def explain(model: Any, label: Any) -> Explanation:
    """Return the explanation of a fitted estimator's formula, or say why it has none."""
    if not (hasattr(model, "contributions") and hasattr(model, "model_")):
        raise ValueError(
            "model must be a fitted GPEnsembleClassifier, GPRegressor or GPClassifier, "
            f"but it is a {type(model).__name__} without a formula that predicts."
        )
    return Explanation(model.model_, label)


def effect_name(explanation: Explanation) -> str:
    """Return the label of an axis of effects."""
    score = "prediction" if explanation.label is None else f"log-odds of {explanation.label}"
    return wrap_names([f"Effect on {score}"], 34)[0]


def _draw_bars(ax: Axes, names: list[str], values: Any, colours: Any, sign: str) -> None:
    bars = ax.barh(range(len(names)), values, 0.7, color=colours)
    largest = np.abs(values).max()
    decimals = max(2 - int(np.floor(np.log10(largest))), 0) if largest else 0
    texts = [format(value, f"{sign},.{decimals}f") for value in values]
    ax.bar_label(bars, texts, padding=3, fontsize=FONT_SIZE)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.use_sticky_edges = bool((values >= 0).all())
    ax.margins(x=0.2)
    ax.spines["left"].set_visible(False)
    label_rows(ax, names)
