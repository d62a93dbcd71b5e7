"""The incremental baseline: P is inner when a base point Q has (Q - P) . (o - P) < 0."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel

_FAST = {"reassoc", "contract"}


@kernel(_nrt=False, fastmath=_FAST)
def _clearance(points: Floats, p: int, base: Indices, start: int, stop: int, o: Floats) -> float:
    """Give how far the centre `o` can move before P is inner, or -1 if it is inner or a repeat."""
    clearance = np.inf
    for position in range(start, stop):
        q = base[position]
        product = squares = 0.0
        for j in range(len(o)):
            product += (points[q, j] - points[p, j]) * (o[j] - points[p, j])
            squares += (points[q, j] - points[p, j]) ** 2
        if product < 0 or (squares == 0 and q < p):
            return -1.0
        if squares > 0:
            clearance = min(clearance, product / np.sqrt(squares))
    return clearance


@kernel(_nrt=False)
def _recentre(total: Floats, size: int, o: Floats) -> float:
    squares = 0.0
    for j in range(len(o)):
        squares += (total[j] / size - o[j]) ** 2
        o[j] = total[j] / size
    return np.sqrt(squares)


@kernel
def grow_base(points: Floats, base: Indices, size: int, total: Floats) -> int:
    """Offer each row to the base, which starts as the first `size` rows. Give its new size.

    `total` is the sum of the base points. An old point is tested again in full only once the centre
    has moved as far as its clearance, which gives the same base as testing all of them each time.
    """
    o, clearance = np.zeros(len(total)), np.zeros(len(points))
    _recentre(total, size, o)
    moved, zero = 0.0, np.int64(0)
    for p in range(size, len(points)):
        if _clearance(points, p, base, zero, size, o) < 0:
            continue
        base[size] = p
        size += 1
        for j in range(len(o)):
            total[j] += points[p, j]
        moved += _recentre(total, size, o)
        for position in range(size - 1):
            q = base[position]
            start = size - 1 if clearance[q] > moved else zero
            own = _clearance(points, q, base, start, size, o)
            clearance[q] = min(clearance[q] - moved, own) if start else own
        kept = 0
        for position in range(size):
            q = base[position]
            if clearance[q] >= 0:
                base[kept] = q
                kept += 1
            else:
                for j in range(len(o)):
                    total[j] -= points[q, j]
        size = kept
        moved = _recentre(total, size, o)
    return size
