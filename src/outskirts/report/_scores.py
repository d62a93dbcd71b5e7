"""Outlier scores and their threshold."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from outskirts.report._style import ALARM, ORDINARY, legend_above, new_axes


def plot_scores(scores: ArrayLike, threshold: float, *, noun: str = "rows") -> Figure:
    """Show how scores are spread. For a detector, give `outlier_scores_` and `-offset_`."""
    values = np.asarray(scores, dtype=np.float64)
    low = min(values.min(), threshold)
    # A few huge scores would squeeze all the others into one bar, so they share the last.
    high = max(threshold, min(values.max(), threshold + 4 * (threshold - low)))
    step = (high - low or 1.0) / 60
    edges = threshold + step * np.arange((low - threshold) // step, (high - threshold) // step + 2)
    shown, flagged = np.clip(values, edges[0], edges[-1]), values > threshold
    with new_axes(height=3.4) as (figure, axes):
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
    return figure
