"""Repeated rows and rounded values, which would otherwise look like very dense places."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._kernels.rows import first_copies


def first_copy(points: Floats) -> Indices:
    """Give each row the position of the first row that equals it."""
    first = np.empty(len(points), np.int64)
    slots = np.full(2 << len(points).bit_length(), -1, np.int32)
    first_copies(points.view(np.uint64), slots, first)
    return first


def distinct_rows(points: Floats) -> Indices:
    """Give the position of the first of each set of equal rows."""
    return np.flatnonzero(first_copy(points) == np.arange(len(points)))


def rounding_steps(distinct: Floats) -> Floats:
    """Give the usual gap between a column's values if most of them recur, and otherwise 0."""
    steps = np.zeros(distinct.shape[1])
    for j, gaps in enumerate(np.diff(np.sort(distinct.T, axis=1), axis=1)):
        if 0 < np.count_nonzero(gaps) < len(distinct) / 2:
            steps[j] = np.median(gaps[gaps > 0])
    return steps


def unrounded(points: Floats, steps: Floats, seed: int) -> Floats:
    """Spread rounded rows over their cells, so that ties neither fake nor hide a gap."""
    return points + steps * np.random.default_rng(seed).uniform(-0.5, 0.5, points.shape)
