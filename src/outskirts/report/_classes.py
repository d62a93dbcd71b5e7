"""How well a rare class is found, and which columns find it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.metrics import roc_curve

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts.report._style import ACCENT, ALARM, ORDINARY, Drawn, drawing, legend_above, short

_CURVE_POINTS, _LEAST_THRESHOLD = 1000, 1e-4
_UNIT = (-0.02, 1.02)


def plot_precision_recall(
    truth: ArrayLike,
    probability: ArrayLike,
    threshold: float | None = None,
    *,
    weights: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Show how many alarms are right as more of the rare rows are found.

    Parameters
    ----------
    truth : array of bool
        Whether each row is of the rare class.
    probability : array of float
        Each row's predicted probability of that class.
    threshold : float, optional
        The threshold to mark.
    weights : array of float, optional
        How many rows each stands for.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_precision_recall
    >>> figure = plot_precision_recall([0, 0, 1, 0, 1], [0.1, 0.2, 0.4, 0.6, 0.9], 0.3)
    >>> figure.savefig("plot.png")
    """
    values, found, false = _counts(truth, probability, weights)
    with drawing(ax) as (drawn, axes):
        _draw_curve(
            axes, found / found[-1], found / (found + false), values, threshold, "steps-pre"
        )
        axes.axhline(found[-1] / (found[-1] + false[-1]), color=ORDINARY, ls="--", label="chance")
        axes.set(
            xlabel="recall: share of rare rows found", ylabel="precision: share of alarms right"
        )
        legend_above(axes)
    return drawn


def plot_roc(
    truth: ArrayLike,
    probability: ArrayLike,
    threshold: float | None = None,
    *,
    weights: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Show the share of rare rows found against the share of other rows flagged.

    Parameters
    ----------
    truth : array of bool
        Whether each row is of the rare class.
    probability : array of float
        Each row's predicted probability of that class.
    threshold : float, optional
        The threshold to mark.
    weights : array of float, optional
        How many rows each stands for.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_roc
    >>> figure = plot_roc([0, 0, 1, 0, 1], [0.1, 0.2, 0.4, 0.6, 0.9], 0.3)
    >>> figure.savefig("plot.png")
    """
    values, found, false = _counts(truth, probability, weights)
    flagged, recall = np.r_[0, false / false[-1]], np.r_[0, found / found[-1]]
    with drawing(ax) as (drawn, axes):
        _draw_curve(axes, flagged, recall, np.r_[np.inf, values], threshold, "default")
        axes.plot([0, 1], [0, 1], color=ORDINARY, ls="--", label="chance")
        axes.set(xlabel="share of other rows flagged", ylabel="recall: share of rare rows found")
        legend_above(axes)
    return drawn


def plot_threshold_costs(
    truth: ArrayLike,
    probability: ArrayLike,
    threshold: float | None = None,
    *,
    miss_cost: float | None = None,
    weights: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Show what each threshold costs.

    Parameters
    ----------
    truth : array of bool
        Whether each row is of the rare class.
    probability : array of float
        Each row's predicted probability of that class.
    threshold : float, optional
        The threshold to mark.
    miss_cost : float, optional
        What a miss costs, in false alarms. By default all misses cost as much as all alarms.
    weights : array of float, optional
        How many rows each stands for.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_threshold_costs
    >>> figure = plot_threshold_costs([0, 0, 1, 0, 1], [0.1, 0.2, 0.4, 0.6, 0.9], 0.3)
    >>> figure.savefig("plot.png")
    """
    values, found, false = _counts(truth, probability, weights)
    miss_cost = miss_cost or false[-1] / found[-1]
    lowest = max(min(values[-1], (threshold or 1) / 2, 0.1), min(_LEAST_THRESHOLD, threshold or 1))
    grid = np.geomspace(lowest, 1, _CURVE_POINTS // 2)
    above = np.searchsorted(-values, -grid)
    misses, alarms = miss_cost * (found[-1] - np.r_[0, found][above]), np.r_[0, false][above]
    with drawing(ax) as (drawn, axes):
        axes.plot(grid, misses, color=ALARM, lw=1, label="misses")
        axes.plot(grid, alarms, color=ORDINARY, lw=1, label="false alarms")
        axes.plot(grid, misses + alarms, color=ACCENT, lw=2, label="total")
        if threshold is not None:
            axes.axvline(
                threshold, color="black", lw=1, ls="--", label=f"threshold {threshold:.3g}"
            )
        axes.set(xscale="log", xlabel="threshold (log scale)", ylim=(0, None))
        axes.set_ylabel(f"cost (a miss is {miss_cost:,.4g}, a false alarm 1)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        legend_above(axes)
    return drawn


def plot_importances(
    names: Sequence[str],
    importances: ArrayLike,
    selected: ArrayLike | None = None,
    most: int = 20,
    *,
    ax: Axes | None = None,
) -> Drawn:
    """Show the `most` important columns. Those not `selected` are grey.

    Parameters
    ----------
    names : list of str
        The columns' names.
    importances : array of float
        Each column's importance.
    selected : array of bool, optional
        Which columns were selected. By default, all.
    most : int, default=20
        How many columns to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> from outskirts.report import plot_importances
    >>> figure = plot_importances(["wear", "heat"], [0.8, 0.2])
    >>> figure.savefig("plot.png")
    """
    values = np.asarray(importances, dtype=np.float64)
    chosen = np.ones(len(values), bool) if selected is None else np.asarray(selected, dtype=bool)
    order = np.argsort(-values, kind="stable")[:most]
    with drawing(ax, height=max(2.2, 1 + 0.22 * len(order))) as (drawn, axes):
        axes.barh(range(len(order)), values[order], color=np.where(chosen[order], ACCENT, ORDINARY))
        axes.set_yticks(range(len(order)), [short(names[j]) for j in order])
        axes.set(xlabel="importance", ylim=(len(order) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=5)
    return drawn


def plot_study(rows: Sequence[Mapping[str, Any]], *, ax: Axes | None = None) -> Drawn:
    """Show an order study's `rows`: a dot for each data set, and a bar at their mean.

    Parameters
    ----------
    rows : list of dict
        The `rows` of what `order_study` returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> rows = [{"selector": "filter", "sampler": "over", "difference": 0.01}]
    >>> from outskirts.report import plot_study
    >>> figure = plot_study(rows)
    >>> figure.savefig("plot.png")
    """
    gaps: dict[str, list[float]] = {}
    for row in rows:
        gaps.setdefault(f"{row['selector']}, {row['sampler']}", []).append(row["difference"])
    with drawing(ax, height=1.6 + 0.4 * len(gaps)) as (drawn, axes):
        places = [place for place, found in enumerate(gaps.values()) for _ in found]
        every = np.concatenate(list(gaps.values()))
        axes.axvline(0, color="black", lw=1)
        axes.plot(every, places, "o", color=ORDINARY, label="a data set")
        means = [np.mean(found) for found in gaps.values()]
        axes.plot(means, range(len(gaps)), "|", color=ACCENT, ms=18, mew=3, label="mean")
        axes.set_yticks(range(len(gaps)), list(map(short, gaps)))
        reach = 1.15 * max(np.abs(every).max(), 0.005)
        axes.set(xlabel="AUC gained by selecting first", xlim=(-reach, reach))
        axes.set_ylim(len(gaps) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=5)
        legend_above(axes)
    return drawn


def _counts(
    truth: ArrayLike, probability: ArrayLike, weights: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """Give each distinct probability, falling, with the rare and other rows at or above it."""
    is_rare, probabilities = np.asarray(truth), np.asarray(probability, dtype=np.float64)
    if set(is_rare.ravel().tolist()) != {False, True} or is_rare.shape != probabilities.shape:
        raise InputError(
            "Give one probability for each row, and a truth that is true for the rare rows and "
            "false for the others."
        )
    is_rare = is_rare.astype(bool)
    weighed = np.ones(len(is_rare)) if weights is None else np.asarray(weights, dtype=np.float64)
    false, found, values = roc_curve(
        is_rare, probabilities, sample_weight=weighed, drop_intermediate=False
    )
    return values[1:], found[1:] * (weighed @ is_rare), false[1:] * (weighed @ ~is_rare)


def _draw_curve(
    axes: Axes, x: Floats, y: Floats, values: Floats, threshold: float | None, style: str
) -> None:
    """Draw points that are evenly spaced along the curve, however many rows made it."""
    length = np.r_[0, np.cumsum(abs(np.diff(x)) + abs(np.diff(y)))]
    shown = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS)))
    axes.plot(np.r_[0, x[shown]], np.r_[y[0], y[shown]], color=ACCENT, drawstyle=style)
    if threshold is not None and (above := np.count_nonzero(values > threshold)):
        axes.plot(x[above - 1], y[above - 1], "o", color=ALARM, label=f"threshold {threshold:.3g}")
    axes.set(xlim=_UNIT, ylim=_UNIT)
