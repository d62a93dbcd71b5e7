"""A series over time, with its expected range and its incidents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import ArrayLike

from outskirts.report._style import ACCENT, ALARM, ORDINARY, Drawn, drawing, legend_above, short

_MOST_BUCKETS, _MOST_SPANS = 2500, 300


def plot_timeline(
    times: ArrayLike,
    values: ArrayLike,
    spans: Sequence[tuple[Any, Any]] = (),
    *,
    expected: tuple[ArrayLike, ArrayLike] | None = None,
    name: str = "",
    width: float = 11.0,
    ax: Axes | None = None,
) -> Drawn:
    """Show a series and its incidents. A long one is thinned, and keeps its extremes.

    Parameters
    ----------
    times : array of datetime64 or of numbers
        In order.
    values : array of float
        The readings.
    spans : list of pairs
        The start and the end of each incident. The first 300 are marked.
    expected : pair of arrays, optional
        The bottom and the top of the expected range.
    name : str, optional
        What was measured.
    width : float, default=11
        Of a new figure, in inches.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_timeline
    >>> figure = plot_timeline([1, 2, 3, 4], [5.0, 5.1, 9.0, 5.0], [(3, 3)], name="load")
    >>> figure.savefig("plot.png")
    """
    times = np.asarray(times)
    starts = np.arange(0, len(times), -(-len(times) // _MOST_BUCKETS))

    def extremes(low: ArrayLike, high: ArrayLike) -> list[Any]:
        pairs = (np.fmin, low), (np.fmax, high)
        return [extreme.reduceat(np.asarray(x, np.float64), starts) for extreme, x in pairs]

    with drawing(ax, width, height=2.9) as (drawn, axes):
        if expected is not None:
            band = extremes(*expected)
            axes.fill_between(
                times[starts], *band, color=ORDINARY, alpha=0.45, lw=0, label="expected"
            )
        line = np.column_stack(extremes(values, values)).ravel()
        axes.plot(np.repeat(times[starts], 2), line, color=ACCENT, lw=0.7, label="readings")
        for k, (start, end) in enumerate(spans[:_MOST_SPANS]):
            label = "incident" if k == 0 else None
            axes.axvspan(start, end, color=ALARM, alpha=0.3, lw=3, zorder=0.5, label=label)
        if times.dtype.kind == "M":
            axes.xaxis.set_major_locator(
                locator := AutoDateLocator(minticks=3, maxticks=int(1.4 * width))
            )
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        axes.set_ylabel(short(name))
        axes.margins(x=0.005)
        legend_above(axes)
    return drawn
