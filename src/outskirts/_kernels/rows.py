"""Single passes over the rows of a narrow matrix, where NumPy's broadcasting is slow."""

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats, Indices, Indices32, Mask
from outskirts._core.kernel import kernel


@kernel
def standardise(points: Floats, centre: Floats, scale: Floats, out: Floats) -> None:
    for i in range(len(points)):
        for j in range(len(centre)):
            out[i, j] = min(max((points[i, j] - centre[j]) / scale[j], -1e60), 1e60)


@kernel
def column_bounds(points: Floats, low: Floats, high: Floats) -> None:
    for i in range(len(points)):
        for j in range(len(low)):
            low[j], high[j] = min(low[j], points[i, j]), max(high[j], points[i, j])


@kernel
def first_copies(bits: NDArray[np.uint64], slots: Indices32, first: Indices) -> None:
    """Give each row the position of the first equal row. `slots` is a hash table full of -1."""
    for i in range(len(bits)):
        code = np.uint64(0)
        for j in range(bits.shape[1]):
            word = bits[i, j] if bits[i, j] << np.uint64(1) else np.uint64(0)  # -0.0 is 0.0.
            code = (code ^ word ^ word >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(29)
        slot = np.int64(code >> np.uint64(1))
        while True:
            slot &= len(slots) - 1
            other = slots[slot]
            if other < 0:
                slots[slot] = first[i] = i
                break
            same = True
            for j in range(bits.shape[1]):
                both_zero = not (bits[i, j] | bits[other, j]) << np.uint64(1)
                same &= bits[i, j] == bits[other, j] or both_zero
            if same:
                first[i] = other
                break
            slot += 1


@kernel
def grid_cells(points: Floats, low: Floats, side: float, shape: Indices, cells: Indices) -> None:
    """Give each row's flat cell number. A row beyond the grid goes to the nearest cell."""
    for i in range(len(points)):
        cell = 0
        for j in range(len(low)):
            step = min(max((points[i, j] - low[j]) / side, 0.0), shape[j] - 1.0)
            cell = cell * shape[j] + int(step)
        cells[i] = cell


@kernel
def link_groups(points: Floats, gap: float, groups: Indices, queue: Indices) -> None:
    """Give the same number to rows that steps of at most `gap` connect. `groups` starts at -1."""
    for root in range(len(points)):
        if groups[root] >= 0:
            continue
        groups[root] = queue[0] = root
        waiting = 1
        while waiting:
            waiting -= 1
            i = queue[waiting]
            for other in range(root, len(points)):
                if groups[other] < 0:
                    squares = 0.0
                    for j in range(points.shape[1]):
                        squares += (points[i, j] - points[other, j]) ** 2
                    if squares <= gap * gap:
                        groups[other], queue[waiting] = root, other
                        waiting += 1


@kernel(fastmath=True)
def mark_beyond_planes(points: Floats, planes: Floats, inradius: float, beyond: Mask) -> None:
    """Mark the rows x with a plane's `normal . x + offset` above 0. `planes` is held by column."""
    width = points.shape[1]
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        z, w = points[i, 2] if width > 2 else 0.0, points[i, 3] if width > 3 else 0.0
        v, crossed = points[i, 4] if width > 4 else 0.0, 0
        if x * x + y * y + z * z + w * w + v * v >= inradius * inradius:
            for f in range(planes.shape[1]):
                height = planes[0, f] * x + planes[1, f] * y + planes[2, f] * z + planes[3, f] * w
                crossed += height + planes[4, f] * v + planes[5, f] > 0
        beyond[i] = crossed > 0
