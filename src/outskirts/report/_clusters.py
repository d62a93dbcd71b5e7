"""A map of clusters, and what sets each apart."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Indices
from outskirts.report._projection import MainAxes, named_columns, thinned
from outskirts.report._style import ORDINARY, Drawn, drawing

_NAMED_CLUSTERS, _PROFILED_CLUSTERS, _PROFILED_COLUMNS = 40, 12, 14
_LABEL_SIZE = 0.09  # Of the map's width and height.


def plot_clusters(X: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Drawn:
    """Show the rows coloured by cluster, on the main axes if there are over two columns.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_columns)
        The rows, as numbers.
    labels : array of int
        Each row's cluster, or -1 for none.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_clusters
    >>> figure = plot_clusters([[0, 0], [0, 1], [5, 5], [5, 6]], [0, 0, 1, 1])
    >>> figure.savefig("plot.png")
    """
    points, titles = named_columns(X)
    rows = thinned(np.ones(len(points), bool), 15_000)
    points, groups = points[rows], np.asarray(labels)[rows]
    if len(titles) == 1:
        points, titles = np.column_stack([points, rows + 1]), [*titles, "row"]
    elif len(titles) > 2:
        main = MainAxes.fit(points, titles, groups)
        points, titles = main(points), main.labels
    known = ~np.isnan(points).any(axis=1)
    points, groups = points[known], groups[known]
    xs, ys = points.T
    palette = np.delete(colormaps["tab10"](np.arange(10)), 7, axis=0)  # Grey is for noise.
    size, box = 24 if len(rows) < 2000 else 9, {"boxstyle": "round", "fc": "#ffffffd9", "lw": 0.6}
    with drawing(ax) as (drawn, axes):
        axes.scatter(
            xs[groups < 0], ys[groups < 0], size, ORDINARY, marker="x", lw=0.6, rasterized=True
        )
        colours = palette[groups[groups >= 0] % len(palette)]
        axes.scatter(
            xs[groups >= 0], ys[groups >= 0], size, colours, marker=".", lw=0, rasterized=True
        )
        for label, (x, y) in _label_places(points, groups).items():
            axes.text(x, y, str(label), ha="center", va="center", bbox=box)
        axes.set(xlabel=titles[0], ylabel=titles[1])
    return drawn


def _label_places(points: Floats, groups: Indices) -> dict[int, Floats]:
    """Put each label on the most central member that is clear of the earlier labels, if any is."""
    size = _LABEL_SIZE * np.ptp(points, axis=0) + 1e-300
    places: dict[int, Floats] = {}
    for label in np.unique(groups[groups >= 0])[:_NAMED_CLUSTERS].tolist():
        members = free = points[groups == label]
        for place in places.values():
            free = free[(abs(free - place) > size).any(axis=1)]
        if len(free):
            places[label] = free[
                np.square((free - np.median(members, axis=0)) / size).sum(axis=1).argmin()
            ]
    return places


def plot_profiles(X: ArrayLike, labels: ArrayLike, *, ax: Axes | None = None) -> Drawn:
    """Show each cluster's median in the columns that differ most, coloured by its rank.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_columns)
        The rows, as numbers.
    labels : array of int
        Each row's cluster, or -1 for none.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_profiles
    >>> figure = plot_profiles([[0, 0], [0, 1], [5, 5], [5, 6]], [0, 0, 1, 1])
    >>> figure.savefig("plot.png")
    """
    points, names = named_columns(X)
    groups, values = np.asarray(labels), np.ma.masked_invalid(points)
    shown = np.unique(groups[groups >= 0] if groups.max() >= 0 else groups)[:_PROFILED_CLUSTERS]
    medians = np.array([np.ma.median(values[groups == k], axis=0).filled(np.nan) for k in shown])
    ranks = np.array([((values < m) * 0.5 + (values <= m) * 0.5).mean(axis=0) for m in medians])
    columns = np.argsort(-np.ptp(ranks, axis=0), kind="stable")[:_PROFILED_COLUMNS]
    medians, ranks = medians[:, columns].T, np.where(np.isnan(medians), 0.5, ranks)[:, columns].T
    size = max(5.4, 2.6 + 0.62 * len(shown)), max(2.6, 1.3 + 0.34 * len(columns))
    with drawing(ax, *size) as (drawn, axes):
        cells = axes.pcolormesh(100 * ranks, cmap="RdBu_r", vmin=0, vmax=100, ec="white")
        for (row, column), median in np.ndenumerate(medians):
            ink = "white" if abs(ranks[row, column] - 0.5) > 0.32 else "black"
            text = f"{median:.0f}" if 1e3 <= abs(median) < 1e6 else f"{median:.3g}"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size=9)
        axes.set_xticks(np.arange(len(shown)) + 0.5, map(str, shown))
        axes.set_yticks(np.arange(len(columns)) + 0.5, [names[j] for j in columns])
        axes.set(xlabel="cluster", ylim=(len(columns), 0))
        axes.figure.colorbar(cells, ax=axes, label="percentile among all rows")
    return drawn
