"""Outlier scores and their threshold."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from outskirts.report._style import ALARM, ORDINARY, Drawn, drawing, legend_above


def plot_scores(
    scores: ArrayLike, threshold: float, *, noun: str = "rows", ax: Axes | None = None
) -> Drawn:
    """Show how scores are spread. For a detector, give `outlier_scores_` and `-offset_`.

    Parameters
    ----------
    scores : array of float
        Scores that are higher for more outlying rows.
    threshold : float
        The score above which a row is flagged.
    noun : str, default="rows"
        What the scores belong to.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_scores
    >>> figure = plot_scores([0.1, 0.2, 0.3, 2.5], 1.0)
    >>> figure.savefig("plot.png")
    """
    values = np.asarray(scores, dtype=np.float64)
    low = min(values.min(), threshold)
    # A few huge scores would squeeze all the others into one bar, so they share the last.
    high = max(threshold, min(values.max(), threshold + 4 * (threshold - low)))
    step = (high - low or 1.0) / 60
    edges = threshold + step * np.arange((low - threshold) // step, (high - threshold) // step + 2)
    shown, flagged = np.clip(values, edges[0], edges[-1]), values > threshold
    with drawing(ax, height=3.4) as (drawn, axes):
        axes.hist(
            [shown[~flagged], shown[flagged]],
            edges.tolist(),
            stacked=True,
            color=[ORDINARY, ALARM],
            label=["normal", "flagged"],
            log=True,
        )
        axes.axvline(threshold, color="black", lw=1, ls="--", label=f"threshold {threshold:.3g}")
        beyond = f" (the last bar runs to {values.max():.3g})" if values.max() > edges[-1] else ""
        axes.set(xlabel=f"outlier score{beyond}", ylabel=f"{noun} (log scale)", ylim=(0.6, None))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_minor_formatter("")
        legend_above(axes)
    return drawn
