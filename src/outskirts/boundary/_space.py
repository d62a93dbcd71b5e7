"""Find how many axes some rows need."""

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.sampling import some_rows
from outskirts.predictors import Space
from outskirts.preprocessing.scaling import lengths, robust_scale, scaled

FLAT = 1e-10  # Rows this close to a plane, beside their spread, lie in it.

_SURVEYED_ROWS = 256
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


def fit_space(points: Floats, scale: Floats | None = None, flat: float = FLAT) -> Space:
    """Find the plane that holds `points`. Flatness is judged with every column alike."""
    sample = some_rows(points, max(_SURVEYED_ROWS, 2 * points.shape[1]))
    middle, even = robust_scale(sample)
    if not np.ptp(sample, axis=0).all():
        middle, even = robust_scale(points)
    scale = even if scale is None else scale
    centre = sample[lengths(scaled(sample, middle, even)).argmin()].copy()
    flat += _ROUNDING * float(abs(centre / even)[np.ptp(sample, axis=0) > 0].sum())
    axes = _spanning_axes(points, scaled(sample, centre, even), centre, even, flat)
    if axes is None:
        return Space(centre, scale, None)
    axes = np.ascontiguousarray(np.linalg.qr((axes * (even / scale)).T)[0].T)
    beside = Space(centre, scale, axes).place(points)[1]
    return Space(centre, scale, axes, 2 * float(beside.max()) + FLAT)


def _spanning_axes(
    points: Floats, sample: Floats, centre: Floats, scale: Floats, flat: float
) -> Floats | None:
    """Give the fewest axes that leave every row within `flat`, or None if all are needed."""
    while True:
        sample /= np.maximum(1, lengths(sample) * 1e-3)[:, None]  # A far row must not drown others.
        axes = np.linalg.svd(sample, full_matrices=False)[2]
        left_over = np.cumsum(np.square(sample @ axes.T)[:, ::-1], axis=1).max(axis=0)
        axes = axes[: max(1, np.count_nonzero(left_over > flat**2))]
        if len(axes) == len(centre):
            return None
        offsets = scaled(points, centre, scale)
        beside = lengths(offsets - offsets @ axes.T @ axes)
        beside /= np.maximum(1, lengths(offsets) * 1e-3)
        astray = np.flatnonzero(beside > 2 * flat)
        if not len(astray):
            return axes
        worst = astray[np.argsort(-beside[astray])[: len(sample)]]
        sample = np.vstack([sample, offsets[worst]])
