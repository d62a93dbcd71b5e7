"""Rule out, on a grid, the rows that no empty ball can touch."""

from collections.abc import Callable

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import some_rows
from outskirts._core.threads import map_ranges
from outskirts._kernels.rows import grid_cells

_FEWEST_ROWS = 2000
_MOST_CELLS, _CELLS_PER_ROW = 2**23, 16
_CELLS_PER_RADIUS = 10  # Its square, and the next one, must fit in half a byte's range.
_FAR = 127


def may_be_touched(points: Floats, radius: float, n_jobs: int | None) -> Mask:
    """Mark every row that an empty ball of this radius touches, and some rows near those.

    A ball is not empty if an occupied cell lies wholly within `radius` of its centre's cell. Only
    rows within `radius` of the other cells can be touched. The grid's rim stands for all beyond it.
    """
    size, width = points.shape
    if size < _FEWEST_ROWS:
        return np.ones(size, bool)
    low, high = np.quantile(some_rows(points, 4096), [0.001, 0.999], axis=0)
    radius = min(radius, (high - low).max() / 8) * (1 - 1e-6)  # A smaller ball touches more.
    extent = high - low + 3 * radius
    most_cells = min(_MOST_CELLS, _CELLS_PER_ROW * size)
    side = max(radius / _CELLS_PER_RADIUS, float(np.prod(extent) / most_cells) ** (1 / width))
    if side * np.sqrt(width) >= radius:
        return np.ones(size, bool)
    shape = (extent / side).astype(np.int64) + 2
    cells = np.empty(size, np.int64)
    grid_cells(points, low - 1.5 * radius - side, side, shape, cells)
    occupied, rim = np.zeros(shape, bool), np.ones(shape, bool)
    occupied.ravel()[cells] = True
    rim[(slice(1, -1),) * width] = False
    reach, near = radius / side, np.empty(shape, bool)
    occupied &= ~rim
    halo = 2 * int(reach + 2)  # No cell's answer depends on one farther away.

    def settle(start: int, stop: int) -> None:
        slab = slice(first := max(0, start - halo), stop + halo)
        blocked = _within(occupied[slab], reach * (1 - 1e-6), lambda steps: steps + 1)
        found = _within(rim[slab] | ~blocked, reach * (1 + 1e-6), lambda steps: max(steps - 1, 0))
        near[start:stop] = found[start - first : stop - first]

    map_ranges(settle, len(near), n_jobs, grain=6 * halo)
    return near.take(cells)


def _within(marked: Mask, reach: float, span: Callable[[int], int]) -> Mask:
    """Mark the cells within `reach` of a marked one. s steps along an axis count `span(s)`."""
    squares: Indices = np.where(marked, np.uint8(0), np.uint8(_FAR))
    for axis in range(marked.ndim):
        before = squares.swapaxes(0, axis)
        after = np.minimum(before + span(0) ** 2, _FAR)
        for steps in range(1, len(before)):
            if span(steps) > reach:
                break
            moved = before + span(steps) ** 2
            np.minimum(after[steps:], moved[:-steps], out=after[steps:])
            np.minimum(after[:-steps], moved[steps:], out=after[:-steps])
        squares = after.swapaxes(0, axis)
    return squares <= int(reach**2)
