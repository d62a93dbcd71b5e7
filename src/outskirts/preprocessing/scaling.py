"""Put columns on one scale, whatever their units."""

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.sampling import some_rows
from outskirts._core.threads import map_ranges
from outskirts._kernels.rows import column_bounds, standardise

_LANES = 32
_SCALE_ROWS = 8192
_CLIP = 4.0  # In median gaps. It leaves a Gaussian's spread whole, and a wild value little say.


def robust_scale(points: Floats) -> tuple[Floats, Floats]:
    """Give each column's median, and a spread above 0 that a few far rows do not move.

    The spread is the root mean square of the clipped gaps from the median. Unlike the
    interquartile range, it does not vanish when most values are equal. NaN is passed over.
    """
    centre, scale = _median_and_spread(some_rows(points, _SCALE_ROWS))
    if len(points) > _SCALE_ROWS:
        for j in np.flatnonzero(scale == 0):  # The sample may have missed what varies.
            (centre[j],), (scale[j],) = _median_and_spread(points[:, j : j + 1])
    spare = scale[scale > 0].min() if scale.any() else 1.0
    return centre, np.where(scale > 0, scale, np.where(centre != 0, abs(centre), spare))


def scaled(points: Floats, centre: Floats, scale: Floats, n_jobs: int | None = 1) -> Floats:
    """Centre and divide whole rows, keeping within 1e60 so that products cannot overflow."""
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


def _median_and_spread(points: Floats) -> tuple[Floats, Floats]:
    ordered = np.array(points.T, order="C")
    ordered.sort()  # NaN goes last.
    columns, known = np.arange(len(ordered)), np.maximum((ordered == ordered).sum(axis=1), 1)
    centre = np.nan_to_num(ordered[columns, (known - 1) // 2])
    gaps = abs(ordered / 2 - centre[:, None] / 2)  # Halves cannot overflow.
    gaps.sort()
    ties = (gaps == 0).sum(axis=1)
    usual = np.nan_to_num(gaps[columns, (known + ties - 1) // 2])
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.square(np.minimum(gaps / usual[:, None], _CLIP))
        spread = np.nan_to_num(2 * np.sqrt(np.nansum(squares, axis=1) / known) * usual)
    return centre, spread
