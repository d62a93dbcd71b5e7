"""Determinants whose sign is always right, for points in two or three columns.

Plain arithmetic settles nearly every case. When the result is within its own rounding error, it is
worked out again as an expansion: a sum of floats whose bits do not overlap, which loses nothing.
"""

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.kernel import kernel

SQUARES = 3  # As a column number: the sum of the squares of a row's differences.
SIGN_ONLY = 1e-14  # Above the relative rounding error of each formula below.

# Scratch holds 16 matrix entries and 16 minors, each as its length and then its terms. Terms do not
# overlap, so there cannot be more of them than a float has exponents.
SCRATCH_SHAPE = (32, 2112)


@kernel(_nrt=False)
def _add(work: Floats, total: int, value: float) -> None:
    kept = 0
    for i in range(1, int(work[total, 0]) + 1):
        term = work[total, i]
        rounded = value + term
        share = rounded - value
        lost = (value - (rounded - share)) + (term - share)
        work[total, kept + 1] = lost
        kept += lost != 0
        value = rounded
    work[total, kept + 1] = value
    work[total, 0] = kept + (value != 0)


@kernel(_nrt=False)
def _add_product(work: Floats, total: int, left: int, right: int, sign: float) -> None:
    for i in range(1, int(work[left, 0]) + 1):
        a = sign * work[left, i]
        a_high = 134217729.0 * a - (134217729.0 * a - a)  # Halves multiply without rounding.
        for j in range(1, int(work[right, 0]) + 1):
            b = work[right, j]
            b_high = 134217729.0 * b - (134217729.0 * b - b)
            a_low, b_low, rounded = a - a_high, b - b_high, a * b
            lost = a_low * b_low - (rounded - a_high * b_high - a_low * b_high - a_high * b_low)
            if lost != 0:
                _add(work, total, lost)
            _add(work, total, rounded)


@kernel(_nrt=False)
def exact_determinant(
    points: Floats,
    rows: tuple[int, ...],
    origin: tuple[float, ...],
    size: int,
    swap: int,
    work: Floats,
) -> float:
    """Give the determinant of `size` rows less `origin`, with squares in column `swap`, if any."""
    for i in range(size):
        squares = 4 * i + SQUARES
        work[squares, 0] = 0
        for j in range(points.shape[1]):
            work[4 * i + j, 0] = 0
            _add(work, 4 * i + j, points[rows[i], j])
            _add(work, 4 * i + j, -origin[j])
            if swap >= 0:
                _add_product(work, squares, 4 * i + j, 4 * i + j, 1.0)
    # Minor s covers the rows in the bit set s and as many leading columns.
    work[16, 0] = work[16, 1] = 1
    for subset in range(1, 1 << size):
        column = (subset & 1) + (subset >> 1 & 1) + (subset >> 2 & 1) + (subset >> 3) - 1
        column = SQUARES if column == swap else column
        work[16 + subset, 0] = 0
        sign = 1.0
        for i in range(size - 1, -1, -1):
            if subset >> i & 1:
                _add_product(work, 16 + subset, 4 * i + column, 16 + (subset ^ 1 << i), sign)
                sign = -sign
    whole, value = 15 + (1 << size), 0.0
    for i in range(1, int(work[whole, 0]) + 1):
        value += work[whole, i]
    return value


@kernel(_nrt=False, forceinline=True)
def point_at(points: Floats, row: int) -> tuple[float, float, float]:
    return points[row, 0], points[row, 1], points[row, 2] if points.shape[1] == 3 else 0.0


@kernel(_nrt=False, forceinline=True)
def minus(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel(_nrt=False, forceinline=True)
def dot(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel(_nrt=False, forceinline=True)
def cross(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel(_nrt=False, forceinline=True)
def _triple(
    a: tuple[float, ...], b: tuple[float, ...], c: tuple[float, ...]
) -> tuple[float, float]:
    """Give a 3 x 3 determinant, and the sum of its terms' sizes, which bounds its error."""
    size = abs(a[0]) * (abs(b[1] * c[2]) + abs(b[2] * c[1]))
    size += abs(a[1]) * (abs(b[2] * c[0]) + abs(b[0] * c[2]))
    size += abs(a[2]) * (abs(b[0] * c[1]) + abs(b[1] * c[0]))
    return dot(a, cross(b, c)), size


@kernel(_nrt=False, forceinline=True)
def volume_from(
    points: Floats, rows: tuple[int, ...], origin: tuple[float, ...], margin: float, work: Floats
) -> float:
    """Give the determinant of a facet's rows less `origin`, exactly if it is below `margin`."""
    a, b = minus(point_at(points, rows[0]), origin), minus(point_at(points, rows[1]), origin)
    if points.shape[1] == 2:
        value, size = a[0] * b[1] - a[1] * b[0], abs(a[0] * b[1]) + abs(a[1] * b[0])
    else:
        value, size = _triple(a, b, minus(point_at(points, rows[2]), origin))
    if abs(value) >= margin * size:
        return value
    return exact_determinant(points, rows, origin, points.shape[1], np.int64(-1), work)


@kernel(_nrt=False, forceinline=True)
def in_sphere(
    points: Floats, rows: tuple[int, ...], query: tuple[float, ...], work: Floats
) -> bool:
    """Tell whether `query` lies strictly inside the sphere through a positive simplex."""
    a, b = minus(point_at(points, rows[0]), query), minus(point_at(points, rows[1]), query)
    c, width = minus(point_at(points, rows[2]), query), points.shape[1]
    aa, bb, cc = dot(a, a), dot(b, b), dot(c, c)
    if width == 2:
        value, size = _triple((a[0], a[1], aa), (b[0], b[1], bb), (c[0], c[1], cc))
    else:
        d = minus(point_at(points, rows[3]), query)
        dd = dot(d, d)
        bcd, acd, abd, abc = _triple(b, c, d), _triple(a, c, d), _triple(a, b, d), _triple(a, b, c)
        value = (dd * abc[0] - cc * abd[0]) + (bb * acd[0] - aa * bcd[0])
        size = dd * abc[1] + cc * abd[1] + bb * acd[1] + aa * bcd[1]
    if abs(value) < SIGN_ONLY * size:
        value = exact_determinant(points, rows, query, width + 1, width, work)
    return value > 0 if width == 2 else value < 0
