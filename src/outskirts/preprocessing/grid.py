"""Narrow rows by their place: the cells of a grid, and the order along a curve."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import some_rows
from outskirts._core.threads import map_threads
from outskirts.preprocessing.repeats import first_copy
from outskirts.preprocessing.scaling import scaled

_HASHED_ROWS = 2**17 - 1


def cell_leaders(points: Floats, sides: Floats, n_jobs: int | None = 1) -> Indices:
    """Give each row the first row in its cell, on a grid that has a corner at the origin."""
    leaders = np.empty(len(points), np.int64)

    def lead(rows: Floats) -> Indices:
        cells = scaled(rows, np.zeros(len(sides)), sides)
        return first_copy(np.floor(cells, out=cells))

    def lead_block(start: int) -> Indices:
        own = lead(points[start : start + _HASHED_ROWS])
        leaders[start : start + len(own)] = start + own
        return start + np.flatnonzero(own == np.arange(len(own)))

    # Blocks go side by side, in tables that fit the cache. Then their leaders meet.
    finalists = np.concatenate(map_threads(lead_block, range(0, len(points), _HASHED_ROWS), n_jobs))
    if len(points) <= _HASHED_ROWS:
        return leaders
    leaders[finalists] = finalists[lead(points.take(finalists, 0))]
    for block in np.split(leaders, range(_HASHED_ROWS, len(points), _HASHED_ROWS)):
        block[:] = leaders[block]
    return leaders


def curve_order(points: Floats, rounds: Indices | None = None) -> Indices:
    """Order narrow rows along a Z curve through their quantiles, within each of `rounds`."""
    width, bits = points.shape[1], 11
    bins = np.arange(2**bits)
    spread = sum((bins >> bit & 1) << (bit * width) for bit in range(bits))
    codes = np.zeros(len(points), np.int64) if rounds is None else rounds << (bits * width)
    for j, edges in enumerate(np.sort(some_rows(points, 2**bits - 1).T, axis=1)):
        codes |= np.take(spread, np.searchsorted(edges, points[:, j])) << j
    return np.argsort(codes)
