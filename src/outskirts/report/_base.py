"""A background base among its rows."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike
from scipy.special import rel_entr
from scipy.stats import rankdata

from outskirts._core.arrays import Floats, Mask
from outskirts._core.sampling import some_rows
from outskirts.boundary import BackgroundBase, emptiest_meridian
from outskirts.report._projection import named_columns, thinned
from outskirts.report._style import ACCENT, ALARM, ORDINARY, Drawn, drawing, legend_above

_COMPARED_COLUMNS, _BINS = 200, 6


def plot_base(
    model: Any,
    X: ArrayLike,
    columns: tuple[int, int] | None = None,
    *,
    removed: Mask | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Show the rows, the base, and the rows outside its region (or those marked `removed`).

    In two columns the shaded region is the one that `contains` tests, and a map has north at the
    top. Above two, it is the outline of the normal rows in the `columns` drawn.

    Parameters
    ----------
    model : BackgroundBase
        A fitted base.
    X : array or frame of shape (n_rows, n_columns)
        The rows to show.
    columns : pair of int, optional
        The positions of the two columns to draw. By default, the most closely related.
    removed : array of bool, optional
        The rows to mark, instead of those outside the region.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import BackgroundBase
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> from outskirts.report import plot_base
    >>> figure = plot_base(BackgroundBase().fit(X), X)
    >>> figure.savefig("plot.png")
    """
    points, names = named_columns(X)
    apart = ~model.contains(X) if removed is None else removed
    labels = "rows", "base points", "outside" if removed is None else "removed"
    layers = points[thinned(~apart, 15_000)], model.base_points_, points[thinned(apart, 3000)]
    with drawing(ax) as (drawn, axes):
        if len(names) == 1:
            _draw_line(axes, layers, labels)
            axes.set(xlabel=names[0], ylabel="rows shown")
        else:
            pair, to_plane = _draw_region(axes, model, columns, layers[0])
            flat, titles = [to_plane(layer[:, pair]) for layer in layers], [names[j] for j in pair]
            dot = 30 if len(points) < 2000 else 10
            styles = (".", dot, ORDINARY), (".", dot + 18, ACCENT), ("x", 16, ALARM)
            for layer, label, (marker, size, colour) in zip(flat, labels, styles, strict=True):
                width = 0.9 * (marker == "x")
                axes.scatter(
                    layer[:, 0],
                    layer[:, 1],
                    size,
                    colour,
                    marker=marker,
                    lw=width,
                    label=label,
                    rasterized=True,
                )
            axes.set(xlabel=titles[0], ylabel=titles[1])
        legend_above(axes)
    return drawn


def telling_pairs(points: Floats, most: int) -> list[tuple[int, int]]:
    """Give the pairs of columns that restrict each other most, by their mutual information."""
    rows = some_rows(points, 4096)[:, :_COMPARED_COLUMNS]
    size, width = rows.shape
    bins = (rankdata(rows, method="min", axis=0) - 1) * _BINS // size
    marks = (bins[..., None] == np.arange(_BINS)).reshape(size, -1).astype(np.float32)
    joint = marks.T @ marks / size
    apart = np.outer(joint.diagonal(), joint.diagonal())
    gains = rel_entr(joint, apart).reshape(width, _BINS, width, _BINS).sum(axis=(1, 3))
    gains[np.tril_indices(width)] = -np.inf
    pairs = []
    for _ in range(min(most, width * (width - 1) // 2)):
        pairs.append(pair := divmod(int(gains.argmax()), width))
        gains[pair] = -np.inf
        gains[np.isin(np.indices(gains.shape), pair).any(axis=0)] /= 2  # Prefer other columns next.
    return pairs


def _draw_region(
    axes: Axes, model: Any, columns: tuple[int, int] | None, rows: Floats
) -> tuple[list[int], Callable[[Floats], Floats]]:
    """Shade the region. Give the two columns in drawing order, and where their values go."""
    if hasattr(model, "state_"):
        rows = np.vstack([model.state_.kept_window()[0], model.base_points_])
    pair = list(columns or ((0, 1) if rows.shape[1] == 2 else telling_pairs(rows, 1)[0]))
    if not hasattr(model, "to_geojson"):
        return pair, lambda values: values
    chart = model.sketch.plan.chart
    if is_map := bool(chart) and {chart.latitude, chart.longitude} == set(pair):
        pair = [chart.longitude, chart.latitude]
    if rows.shape[1] > 2 or not (is_map or pair == [0, 1]):
        model = BackgroundBase(detector=None, geographic=is_map and (1, 0)).fit(rows[:, pair])
    west = emptiest_meridian(rows[:, pair[0]]) if is_map else 0.0

    def to_plane(values: Floats) -> Floats:
        """Keep a cloud on the 180th meridian in one piece."""
        return values - np.outer(is_map * ((values[:, 0] - west) // 360), [360, 0])

    for part in shapely.get_parts(shapely.from_geojson(json.dumps(model.to_geojson()))):
        middle = shapely.get_coordinates(part.point_on_surface())
        shift = to_plane(middle) - middle
        if part.area:
            rings = [Path(np.array(r.coords) + shift, closed=True) for r in shapely.get_rings(part)]
            outline = Path.make_compound_path(*rings)
            axes.add_patch(PathPatch(outline, fc=ACCENT + "1a", ec=ACCENT, lw=1, rasterized=True))
        else:
            axes.plot(*(shapely.get_coordinates(part) + shift).T, color=ACCENT, lw=1)
    if is_map:
        axes.set_aspect(1 / max(np.cos(np.radians(np.median(rows[:, pair[1]]))), 0.2), "datalim")
        axes.xaxis.set_major_formatter(
            lambda x, _: f"{x if abs(x) <= 180 else (x + 180) % 360 - 180:.6g}"
        )
    return pair, to_plane


def _draw_line(axes: Axes, layers: tuple[Floats, ...], labels: tuple[str, ...]) -> None:
    rows, base, apart = (layer[:, 0] for layer in layers)
    axes.hist(rows, bins=60, color=ORDINARY, label=labels[0])
    axes.scatter(base, 0 * base, 200, ACCENT, marker="|", label=labels[1], rasterized=True)
    axes.scatter(apart, 0 * apart, 20, ALARM, marker="x", label=labels[2], rasterized=True)
