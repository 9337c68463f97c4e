"""Figures of each term's effect over the data, all on one scale."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from deapx.arrays import Floats
from deapx.checks import check_choice, check_count
from deapx.data import NumberColumn, check_table
from deapx.formulas.explanation import cell_text
from deapx.plots.labels import FONT_SIZE, label_columns, label_rows, panel_size, wrap_names
from deapx.plots.reasons import LOWERS, RAISES, effect_name, explain
from deapx.plots.style import COLOURS, GREY, get_axes

_MOST_ROWS, _MOST_DOTS = 5_000, 600
_MOST_LEVELS, _FEW_NUMBERS, _GRID_POINTS = 12, 6, 120
#: The share of rows at each end that a curve leaves out, since one outlier would squash it.
_TAIL = 0.005
_SIGNED = LinearSegmentedColormap.from_list("signed", [LOWERS, "white", RAISES])


class _Axis(NamedTuple):
    """The values of one column at which a term is drawn."""

    column: int
    name: str
    #: The names of its levels; none for a range of numbers.
    levels: list[str]
    #: Where each value lies along the axis, and its features.
    points: Floats
    features: Floats
    #: Where each row lies along the axis; NaN if it is not on it.
    rows: Floats


def plot_terms(model: Any, X: Any, *, label: Any = None, top: int = 12) -> Figure:
    """Draw a panel for each term, the most influential first, and return the new figure.

    A number gets a curve above the data's histogram, a category gets bars, and a pair a map. An
    effect is 0 for the typical row. If a term has over two columns or the formula is calibrated,
    each panel instead has a column, with a dot for each row's ``reasons``.

    Parameters
    ----------
    model
        A fitted estimator that has ``contributions``.
    X
        Rows, such as the training table. At most 5,000, evenly spaced, are used.
    label
        The class whose log-odds are drawn: by default the second of two.
    top
        The most panels.
    """
    import matplotlib.pyplot as plt

    panels = TermPanels(model, X, label)
    names = list(panels.importance.index[: check_count("top", top)])
    across = min(max(len(names), 1), 3)
    down = max(-(-len(names) // across), 1)
    layout = ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1)
    figure = plt.figure(figsize=(4.2 * across, 3.1 * down), layout=layout)
    for place, name in enumerate(names, 1):
        panels.draw(name, ax=figure.add_subplot(down, across, place))
    if not names:
        figure.text(0.5, 0.5, "The model is a constant", color=GREY, ha="center")
    return figure


def plot_term(model: Any, X: Any, name: str, *, label: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the panel of `plot_terms` that has this name, on the scale that all of them share."""
    return TermPanels(model, X, label).draw(name, ax=ax)


class TermPanels:
    """A model's effects over a table. ``importance`` names the panels, the largest first."""

    def __init__(self, model: Any, X: Any, label: Any) -> None:
        self.explanation = explanation = explain(model, label)
        table = check_table(X)
        table = table[:: -(-len(table) // _MOST_ROWS)]
        features, self.table = model.features(table), pd.DataFrame(table)
        terms = explanation.terms[:-1]
        self.by_term = explanation.is_sum and all(len(term.columns) <= 2 for term in terms)
        if self.by_term:
            values = explanation.term_values(features) - explanation.term_values(
                explanation.typical
            )
            self.effects = pd.DataFrame(values[:-1].T, columns=[term.name for term in terms])
        else:
            self.effects = explanation.reasons(features)
        sizes = explanation.importance(features, "term" if self.by_term else "column")
        self.importance = sizes.sort_values(ascending=False, kind="stable")
        # The scale covers every curve and bar. A map's far corners may hold no row.
        ends = [np.zeros(1), self.effects.quantile([_TAIL, 1 - _TAIL]).to_numpy().ravel()]
        for place, term in enumerate(terms if self.by_term else ()):
            if len(term.columns) == 1:
                ends.append(self._on_grid(place, [self._axis(term.columns[0])]).ravel())
        finite = np.ma.masked_invalid(np.concatenate(ends))
        margin = 0.06 * np.ptp(finite.compressed()) or 1
        self.low, self.high = finite.min() - margin, finite.max() + margin

    def draw(self, name: str, *, ax: Axes | None = None) -> Axes:
        """Draw one panel."""
        check_choice("name", name, list(self.importance.index))
        ax, place = get_axes(ax, (4.4, 3.2)), self.effects.columns.get_loc(name)
        explanation = self.explanation
        columns = explanation.terms[place].columns if self.by_term else [explanation.columns[place]]
        across, *others = map(self._axis, columns)
        if others:
            self._draw_map(ax, place, across, others[0])
        else:
            self._draw_effect(ax, place, across)
        ax.set_xlabel(wrap_names([across.name], 40)[0])
        if across.levels:
            label_columns(ax, across.levels, (panel_size(ax)[0] - 1.1) / len(across.levels))
        else:
            ax.locator_params("x", nbins=5)
        return ax

    def _draw_effect(self, ax: Axes, place: int, axis: _Axis) -> None:
        if not self.by_term:
            dots = _scattered(axis), self.effects.iloc[:, place]
            ax.scatter(*dots, 6, COLOURS[0], alpha=0.3, linewidths=0, rasterized=True)
        elif axis.levels:
            effects = self._on_grid(place, [axis])
            ax.bar(axis.points, effects, 0.6, color=np.where(effects > 0, RAISES, LOWERS))
        else:
            ax.plot(axis.points, self._on_grid(place, [axis]), color=COLOURS[0], linewidth=1.8)
        if not axis.levels and (is_gap := self.table.iloc[:, axis.column].isna().to_numpy()).any():
            effect = self.effects.iloc[is_gap, place].mean()
            title = f"Where missing ({is_gap.mean():.1%} of rows): {effect:+.3g}"
            ax.set_title(title, fontsize=FONT_SIZE, loc="right", color=GREY)
        # The data's spread stands in a strip of its own, below the lowest effect.
        strip = 0.16 * (self.high - self.low)
        steps = np.arange(len(axis.levels) + 1) - 0.5
        edges = steps if axis.levels else np.linspace(axis.points[0], axis.points[-1], 31)
        counts, floor = np.histogram(axis.rows, edges)[0], self.low - strip
        heights = strip * counts / max(counts.max(), 1)
        ax.bar(edges[:-1] + np.diff(edges) / 2, heights, 0.9 * np.diff(edges), floor, color="0.82")
        ax.axhline(0, color="black", linewidth=0.6)
        ax.set(ylim=(floor, self.high), ylabel=effect_name(self.explanation))

    def _draw_map(self, ax: Axes, place: int, across: _Axis, up: _Axis) -> None:
        effects, limit = self._on_grid(place, [up, across]), max(-self.low, self.high)
        shading: dict[str, Any] = {"cmap": _SIGNED, "vmin": -limit, "vmax": limit}
        mesh = ax.pcolormesh(across.points, up.points, effects, rasterized=True, **shading)
        step = -(-len(across.rows) // _MOST_DOTS)
        ax.scatter(_scattered(across)[::step], _scattered(up)[::step], 3, "black", alpha=0.3, lw=0)
        extend = "both" if (np.abs(effects) > limit).any() else "neither"
        ax.figure.colorbar(mesh, ax=ax, extend=extend).set_label(effect_name(self.explanation))
        ax.set_ylabel(wrap_names([up.name], 30)[0])
        if up.levels:
            label_rows(ax, up.levels)

    def _on_grid(self, place: int, axes: list[_Axis]) -> Floats:
        """Return a term's effect at every combination of the axes' values."""
        explanation, shape = self.explanation, [len(axis.points) for axis in axes]
        owners = np.array(explanation.formula.owners)
        rows = explanation.typical.repeat(np.prod(shape), axis=0)
        for axis, at in zip(axes, np.indices(shape), strict=True):
            rows[:, owners == axis.column] = axis.features[at.ravel()]
        values = explanation.term_values(np.vstack([rows, explanation.typical]), [place])[0]
        return np.asarray(values[:-1] - values[-1]).reshape(shape)

    def _axis(self, position: int) -> _Axis:
        column = self.explanation.formula.encoder.columns[position]
        cells, name = self.table.iloc[:, position].reset_index(drop=True), column.name
        if isinstance(column, NumberColumn):
            cells = pd.to_numeric(cells, errors="coerce").astype(float)
            if cells.nunique() > _FEW_NUMBERS:
                low, high = cells.quantile([_TAIL, 1 - _TAIL])
                ends = (low, high) if low < high else (cells.min(), cells.max())
                points = np.linspace(*ends, _GRID_POINTS)
                features = column.transform(points).reshape(len(points), -1)
                rows = cells.where(cells.between(*ends)).to_numpy()
                return _Axis(position, name, [], points, features, rows)
        texts = cells.astype(object).map(cell_text)
        counts = texts.value_counts()
        if len(counts) > _MOST_LEVELS:
            name = f"{name} (the {_MOST_LEVELS} commonest of {len(counts):,})"
        examples = cells[texts.isin(counts.index[:_MOST_LEVELS]) & ~texts.duplicated()]
        if isinstance(column, NumberColumn):
            examples = examples.sort_values()
        else:
            examples = examples.loc[texts[examples.index].map(counts).sort_values().index[::-1]]
        levels = pd.Index(texts[examples.index])
        features = column.transform(examples).reshape(len(levels), -1)
        rows = np.where(texts.isin(levels), levels.get_indexer(texts), np.nan)
        return _Axis(
            position, name, list(levels), np.arange(len(levels), dtype=float), features, rows
        )


def _scattered(axis: _Axis) -> Floats:
    """Return the rows' places, spread sideways within each level so that dots stay apart."""
    jitter = np.random.default_rng(axis.column).uniform(-0.3, 0.3, len(axis.rows))
    return axis.rows + jitter * bool(axis.levels)
