"""One cause of flags: the column at fault, against the column that says most about it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Mask
from outskirts.report._style import ALARM, ORDINARY, Drawn, drawing, legend_above, short

_SHOWN_LEVELS = 12


def plot_cause(
    values: ArrayLike,
    flagged: ArrayLike,
    against: ArrayLike | None = None,
    *,
    names: Sequence[str] = ("value", "related value"),
    levels: Sequence[Sequence[str] | None] = (None, None),
    ax: Axes | None = None,
) -> Drawn:
    """Show a column's values, with the rows that it got flagged marked.

    Parameters
    ----------
    values : array of float
        The column at fault.
    flagged : array of bool
        The rows to mark.
    against : array of float, optional
        A related column, for the horizontal axis. By default, the rows' positions.
    names : pair of str, optional
        The two columns' names.
    levels : pair of (list of str or None), optional
        For a column that holds positions in a list of categories, that list.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_cause
    >>> figure = plot_cause([5, 9, 41], [0, 0, 1], [1, 2, 3], names=["fare", "distance"])
    >>> figure.savefig("plot.png")
    """
    y, marked = np.asarray(values, np.float64), np.asarray(flagged, bool)
    x = np.arange(1.0, len(y) + 1) if against is None else np.asarray(against, np.float64)
    with drawing(ax) as (drawn, axes):
        y, x = _placed(axes, "y", y, marked, levels[0]), _placed(axes, "x", x, marked, levels[1])
        crowd = {"s": 9, "alpha": 0.5, "lw": 0, "rasterized": True}
        axes.scatter(x[~marked], y[~marked], color=ORDINARY, label="other rows", **crowd)  # type: ignore[arg-type]
        axes.scatter(
            x[marked],
            y[marked],
            24,
            ALARM,
            lw=0.5,
            ec="white",
            label="flagged for this",
            rasterized=True,
        )
        axes.set(xlabel="row" if against is None else short(names[1]), ylabel=short(names[0]))
        legend_above(axes)
    return drawn


def _placed(
    axes: Axes, side: str, values: Floats, marked: Mask, levels: Sequence[str] | None
) -> Floats:
    """Set up one axis, and give the values' places along it."""
    known, axis = values == values, getattr(axes, f"{side}axis")
    if levels is None:
        amounts = values[known & (values != 0)]
        if len(amounts) and amounts.min() > 0 and amounts.max() > 15 * np.median(amounts):
            if len(amounts) == known.sum():
                axes.set(**{f"{side}scale": "log"})
            else:
                getattr(axes, f"set_{side}scale")(
                    "symlog",
                    linthresh=10 ** np.floor(np.log10(np.quantile(amounts, 0.05))),
                    linscale=0.4,
                )
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter("")
        return values
    # The levels of flagged rows come first, then the commonest. The rest share one place.
    codes = values[known].astype(np.int64)
    order = np.lexsort([-np.bincount(codes), -np.bincount(codes, marked[known])])
    order = order[np.isin(order, codes)]
    shown = order[:_SHOWN_LEVELS]
    places = np.full(len(levels), len(shown), np.float64)
    places[shown] = np.arange(len(shown))
    labels = [short(levels[code]) for code in shown] + ["(others)"] * (len(order) > len(shown))
    slanted = {"rotation": 40, "ha": "right"} if side == "x" and len("".join(labels)) > 40 else {}
    axis.set_ticks(range(len(labels)), labels, **slanted)
    spots = np.full(len(values), np.nan)
    spots[known] = places[codes] + np.random.default_rng(0).uniform(-0.25, 0.25, len(codes))
    return spots
