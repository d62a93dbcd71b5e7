"""Repeated rows and rounded values, which would otherwise look like very dense clusters."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts.neighbors import knn
from outskirts.preprocessing.repeats import unrounded

_FEWEST_STEPS = 2  # A column with two values is a yes or no, rather than a rounded measurement.


def distinct_rows(points: Floats) -> tuple[Floats, Indices]:
    """Give the distinct rows, sorted so that input order cannot matter, and each row's position."""
    order = np.argsort(points[:, 0])
    if (np.diff(points[order, 0]) == 0).any():
        order = np.lexsort(points.T[::-1])
    ordered = points[order]
    is_new = np.zeros(len(points), np.bool_)
    is_new[0] = True
    for column in ordered.T:
        is_new[1:] |= column[1:] != column[:-1]
    position = np.empty(len(points), np.int64)
    position[order] = is_new.cumsum() - 1
    return (ordered if is_new.all() else ordered[is_new]), position


def draw_unrounded(
    distinct: Floats, counts: Indices, most: int, seed: int, n_jobs: int | None
) -> tuple[Indices, Floats]:
    """Give up to `most` rows to cluster, as sorted positions in `distinct` and as points.

    A rounded value is spread evenly over the interval it came from. When every column is rounded,
    repeats are all that is left of the density, so they count; otherwise each row counts once.
    """
    counts = counts // np.gcd.reduce(counts)
    surveyed = spread_sample(len(distinct), most, seed)
    columns = [np.unique(column) for column in distinct[surveyed].T]
    steps = np.array([_rounding_step(values, counts[surveyed].sum()) for values in columns])
    if counts.max() > 1 and (steps > 0).sum() == sum(len(values) > 1 for values in columns):
        ends = _without_spikes(distinct, counts, n_jobs).cumsum()
        rows = np.searchsorted(ends, spread_sample(int(ends[-1]), most, seed), side="right")
    else:
        rows = surveyed
    return rows, unrounded(distinct[rows], steps, seed)


def _rounding_step(values: Floats, n_rows: int) -> float:
    """Give the spacing of sorted values that are often tied and mostly one step apart, or 0."""
    gaps = np.sort(np.diff(values))
    if len(gaps) < _FEWEST_STEPS or len(values) > n_rows / 2:
        return 0.0
    step = gaps[(len(gaps) - 1) // 2]
    n_steps = (np.abs(gaps - step) < 0.01 * step).sum()
    return float(step) if n_steps >= max(_FEWEST_STEPS, len(gaps) / 2) else 0.0


def _without_spikes(distinct: Floats, counts: Indices, n_jobs: int | None) -> Indices:
    """Cap a row repeated far more than its neighbours, such as a default value."""
    if len(distinct) < 2:
        return counts
    neighbors = knn(distinct, min(4, len(distinct) - 1), n_jobs=n_jobs)[1]
    return np.minimum(counts, 4 * counts[neighbors].max(axis=1))
