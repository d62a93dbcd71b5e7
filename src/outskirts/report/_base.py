"""A background base among its rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Mask
from outskirts.report._projection import MainAxes, named_columns, thinned
from outskirts.report._style import ACCENT, ALARM, ORDINARY, Drawn, drawing, legend_above


def plot_base(
    model: Any,
    X: ArrayLike,
    columns: tuple[int, int] | None = None,
    *,
    removed: Mask | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Show the rows, the base, and the rows outside its region (or those marked `removed`).

    Above two columns this is a projection: on the two `columns` given, or on the main axes.

    Parameters
    ----------
    model : BackgroundBase
        A fitted base.
    X : array or frame of shape (n_rows, n_columns)
        The rows to show.
    columns : pair of int, optional
        The positions of the two columns to draw.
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
            if columns is None and len(names) > 2:
                main = MainAxes.fit(np.vstack(layers[:2]), names)
                flat, titles = [main(layer) for layer in layers], main.labels
            else:
                pair = list(columns or (0, 1))
                flat, titles = [layer[:, pair] for layer in layers], [names[j] for j in pair]
            if len(names) == 2 and columns is None and hasattr(model, "to_geojson"):
                _draw_region(axes, model.to_geojson())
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


def _draw_region(axes: Axes, geometry: dict[str, Any]) -> None:
    if geometry["type"] == "MultiPolygon" and geometry["coordinates"]:
        rings = [Path(ring, closed=True) for rings in geometry["coordinates"] for ring in rings]
        outline = Path.make_compound_path(*rings)
        axes.add_patch(PathPatch(outline, fc=ACCENT + "1a", ec=ACCENT, lw=1, rasterized=True))


def _draw_line(axes: Axes, layers: tuple[Floats, ...], labels: tuple[str, ...]) -> None:
    rows, base, apart = (layer[:, 0] for layer in layers)
    axes.hist(rows, bins=60, color=ORDINARY, label=labels[0])
    axes.scatter(base, 0 * base, 200, ACCENT, marker="|", label=labels[1], rasterized=True)
    axes.scatter(apart, 0 * apart, 20, ALARM, marker="x", label=labels[2], rasterized=True)
