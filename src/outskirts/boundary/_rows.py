"""Small operations on a matrix of rows: scaling, repeats, grid cells and rounding."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts._core.threads import map_ranges, map_threads
from outskirts._kernels.rows import column_bounds, first_copies, standardise

_LANES = 32
_SCALE_ROWS = 8192
_HASHED_ROWS = 2**17 - 1


def some_rows(points: Floats, most: int, seed: int = 0) -> Floats:
    return points if len(points) <= most else points.take(spread_sample(len(points), most, seed), 0)


def scaled(points: Floats, centre: Floats, scale: Floats, n_jobs: int | None = 1) -> Floats:
    out = np.empty(points.shape)
    width, done = points.shape[1], 0
    if width < _LANES < len(points):  # Narrow rows go end to end, so that the loop vectorises.
        done = len(points) - len(points) % _LANES
        long, long_out = (array[:done].reshape(-1, _LANES * width) for array in (points, out))
        tiled = np.tile(centre, _LANES), np.tile(scale, _LANES)
        map_ranges(
            lambda a, b: standardise(long[a:b], *tiled, long_out[a:b]),
            len(long),
            n_jobs,
            grain=2048,
        )
    map_ranges(
        lambda a, b: standardise(points[done:][a:b], centre, scale, out[done:][a:b]),
        len(points) - done,
        n_jobs,
        grain=16_384,
    )
    return out


def bounds(points: Floats) -> tuple[Floats, Floats]:
    low, high = points[0].copy(), points[0].copy()
    column_bounds(points, low, high)
    return low, high


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def robust_scale(points: Floats) -> tuple[Floats, Floats]:
    """Give each column's median, and a spread that a few far rows do not move."""
    ordered = np.sort(some_rows(points, _SCALE_ROWS), axis=0)
    places = np.rint(np.array([0.1, 0.25, 0.5, 0.75, 0.9]) * (len(ordered) - 1)).astype(int)
    lowest, low, centre, high, highest = ordered[places] / 2  # Halves cannot overflow below.
    centre = 2 * centre
    scale = np.maximum((high - low) / 0.6745, (highest - lowest) / 1.2816)
    for j in np.flatnonzero(scale == 0):  # Mostly one value.
        offsets = points[:, j] / 2 - centre[j] / 2
        if widest := abs(offsets).max():
            scale[j] = 2 * (offsets / widest).std() * widest
    spare = scale[scale > 0].min() if scale.any() else 1.0
    return centre, np.where(scale > 0, scale, np.where(centre != 0, abs(centre), spare))


def first_copy(points: Floats) -> Indices:
    """Give each row the position of the first row that equals it."""
    first = np.empty(len(points), np.int64)
    slots = np.full(2 << len(points).bit_length(), -1, np.int32)
    first_copies(points.view(np.uint64), slots, first)
    return first


def distinct_rows(points: Floats) -> Indices:
    return np.flatnonzero(first_copy(points) == np.arange(len(points)))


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


def curve_order(points: Floats, rounds: Indices | None = None) -> Indices:
    """Order narrow rows along a Z curve through their quantiles, within each of `rounds`."""
    width, bits = points.shape[1], 11
    bins = np.arange(2**bits)
    spread = sum((bins >> bit & 1) << (bit * width) for bit in range(bits))
    codes = np.zeros(len(points), np.int64) if rounds is None else rounds << (bits * width)
    for j, edges in enumerate(np.sort(some_rows(points, 2**bits - 1).T, axis=1)):
        codes |= np.take(spread, np.searchsorted(edges, points[:, j])) << j
    return np.argsort(codes)
