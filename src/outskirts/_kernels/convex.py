"""Distance from a point to the convex hull of others, in any number of columns, without facets.

Wolfe's method keeps a few vertices (the corral) and the point x of their hull nearest the query,
and swaps in the vertex that lies farthest back along x. With the query at the origin and a 1 added
to each vertex, x comes from projecting (0, ..., 0, 1) on the corral, held as a QR factorisation.
"""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel

_FIRST_SCAN = 64  # Vertices come outermost first, and the first few settle most rows.
_FAST = {"reassoc", "contract", "nnan", "nsz"}


@kernel(_nrt=False, fastmath=_FAST)
def _lowest(
    vertices: Floats, direction: Floats, start: int, stop: int, skip: int, heights: Floats
) -> int:
    """Give the vertex of a range that is lowest along `direction`, and leave its height."""
    first, count = np.uint64(start), np.uint64(stop - start)  # Unsigned indices vectorise.
    for v in range(count):
        heights[first + v] = direction[0] * vertices[0, first + v]
    for j in range(1, len(vertices)):
        weight = direction[j]
        for v in range(count):
            heights[first + v] += weight * vertices[j, first + v]
    if start <= skip < stop:
        heights[skip] = 1e300
    # Floats order like their bits once the negative ones are flipped, and integer minima vectorise.
    least = np.int64(2**63 - 1)
    for v in range(count):
        bits = np.float64(heights[first + v]).view(np.int64)
        least = min(least, bits ^ (bits >> 63 & 2**63 - 1))
    height = np.int64(least ^ (least >> 63 & 2**63 - 1)).view(np.float64)
    lowest = np.uint64(0)
    for v in range(count):
        lowest = max(lowest, count - v if heights[first + v] == height else np.uint64(0))
    return stop - max(np.int64(lowest), 1)


@kernel(_nrt=False, fastmath=_FAST)
def _orthogonalise(basis: Floats, size: int, row: int, shares: Floats, column: int) -> float:
    """Take the first `size` rows of `basis` out of another, and give the length that is left."""
    for k in range(size):
        shares[k, column] = 0
    left = 0.0
    for _ in range(2):
        removed = left = 0.0
        for k in range(size):
            share = 0.0
            for j in range(basis.shape[1]):
                share += basis[k, j] * basis[row, j]
            for j in range(basis.shape[1]):
                basis[row, j] -= share * basis[k, j]
            shares[k, column] += share
            removed += share * share
        for j in range(basis.shape[1]):
            left += basis[row, j] ** 2
        if left > 1e-4 * removed:  # Only heavy cancellation calls for the second pass.
            break
    return np.sqrt(left)


@kernel(_nrt=False, fastmath=_FAST)
def _drop(basis: Floats, upper: Floats, weights: Floats, size: int, gone: int) -> None:
    """Remove a member of the corral, and rotate the factors back to triangular form."""
    for k in range(gone, size - 1):
        weights[k] = weights[k + 1]
        for i in range(k + 2):
            upper[i, k] = upper[i, k + 1]
    for k in range(gone, size - 1):
        length = np.sqrt(upper[k, k] ** 2 + upper[k + 1, k] ** 2)
        cos, sin = upper[k, k] / length, upper[k + 1, k] / length
        for j in range(k, size - 1):
            a, b = upper[k, j], upper[k + 1, j]
            upper[k, j], upper[k + 1, j] = cos * a + sin * b, cos * b - sin * a
        for j in range(basis.shape[1]):
            a, b = basis[k, j], basis[k + 1, j]
            basis[k, j], basis[k + 1, j] = cos * a + sin * b, cos * b - sin * a


@kernel(_nrt=False, fastmath=_FAST)
def _settle(basis: Floats, upper: Floats, weights: Floats, wanted: Floats, size: int) -> int:
    """Move the weights toward the corral's best, dropping members that reach 0. Give the size."""
    while True:
        step, gone = 1.0, -1
        for k in range(size - 1, -1, -1):
            value = basis[k, basis.shape[1] - 1]
            for j in range(k + 1, size):
                value -= upper[k, j] * wanted[j]
            wanted[k] = value / upper[k, k]
            if wanted[k] < 0 and weights[k] <= step * (weights[k] - wanted[k]):
                step, gone = weights[k] / (weights[k] - wanted[k]), k
        for k in range(size):
            weights[k] = max(0.0, weights[k] + step * (wanted[k] - weights[k]))
        if gone < 0:
            return size
        _drop(basis, upper, weights, size, gone)
        size -= 1


@kernel
def hull_distances(
    vertices: Floats,
    queries: Floats,
    skip: Indices,
    accept: float,
    reject: float,
    out: Floats,
    offsets: Floats,
) -> None:
    """Give a true upper bound on each query's distance from the hull of `vertices` (by column).

    The bound is the distance itself, except that work stops once it is at most `accept`, or the
    distance is shown to exceed `reject`. Query q ignores the vertex `skip[q]`. If `offsets` has
    rows, it gets each query less its nearest point of the hull.
    """
    width, count = vertices.shape
    most = min(width + 1, count)
    basis, upper = np.empty((most + 1, width + 1)), np.empty((most + 1, most + 1))
    weights, wanted = np.empty(most + 1), np.empty(most + 1)
    x, heights = np.empty(width), np.empty(count)
    for q in range(len(queries)):
        size, distance, unit = 0, np.inf, 1.0
        for j in range(width):
            x[j] = -queries[q, j]
            unit = max(unit, abs(x[j]))  # The added coordinate must not vanish beside a far query.
        for _ in range(20 * most + 100):
            level = 0.0
            for j in range(width):
                level += x[j] * queries[q, j]
            best = scanned = np.int64(0)
            while scanned < count and (
                scanned == 0 or heights[best] - level > accept * distance / 2
            ):
                stop = min(count, max(_FIRST_SCAN, 4 * scanned))
                found = _lowest(vertices, x, scanned, stop, skip[q], heights)
                best = found if scanned == 0 or heights[found] < heights[best] else best
                scanned = stop
            at_least = (heights[best] - level) / distance
            if size == most or (size and (at_least > reject or at_least > distance * (1 - 1e-10))):
                break

            for j in range(width):
                basis[size, j] = vertices[j, best] - queries[q, j]
            basis[size, width] = unit
            length = _orthogonalise(basis, size, size, upper, size)
            if length < 1e-14 * unit:
                break
            for j in range(width + 1):
                basis[size, j] /= length
            upper[size, size], weights[size] = length, 0
            size = _settle(basis, upper, weights, wanted, size + 1)

            for j in range(width + 1):
                basis[most, j] = j == width
            _orthogonalise(basis, size, most, upper, most)
            squares = 0.0
            for j in range(width):
                x[j] = -unit * basis[most, j] / (1 - basis[most, width])
                squares += x[j] ** 2
            stalled = not np.sqrt(squares) < distance
            distance = distance if stalled else np.sqrt(squares)
            if stalled or distance <= accept:
                break
        out[q] = distance
        if len(offsets):
            for j in range(width):
                offsets[q, j] = -x[j]
