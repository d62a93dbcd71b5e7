"""Distance from a row to the convex hull of its few nearest base points.

Pairwise Frank-Wolfe steps move weight from the neighbour that lies farthest along the present
offset to the one that lies least far. Every step is a point of the hull, so stopping early can
only overstate the distance.
"""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel


@kernel(fastmath={"reassoc", "contract"})
def multiply_rows(rows: Floats, matrix: Floats, out: Floats) -> None:
    """Add `rows @ matrix` to `out`, rounding a row the same way whatever its batch."""
    for r in range(len(rows)):
        for j in range(len(matrix)):
            value = rows[r, j]
            for i in range(matrix.shape[1]):
                out[r, i] += value * matrix[j, i]


@kernel(fastmath={"reassoc", "contract"})
def local_hull_distances(
    queries: Floats,
    points: Floats,
    nearest: Indices,
    reaches: Floats,
    pull: float,
    steps: int,
    accept: float,
    distances: Floats,
    offsets: Floats,
) -> None:
    """Give each query's distance from its hull, plus `pull` times that from the nearest point.

    `nearest` has a column for each query. A neighbour beyond the reach of the nearest one lies
    across a gap, and is left out. Work stops at `accept`. `offsets` is filled if it has rows.
    """
    most, width = len(nearest), queries.shape[1]
    arms, offset = np.empty((most, width)), np.empty(width)
    weights, heights = np.empty(most), np.empty(most)
    for q in range(len(queries)):
        first, size, squares = nearest[0, q], 0, 0.0
        for j in range(width):
            offset[j] = queries[q, j] - points[first, j]
            squares += offset[j] ** 2
        toll = pull * np.sqrt(squares)
        for k in range(most):
            apart = 0.0
            for j in range(width):
                apart += (points[nearest[k, q], j] - points[first, j]) ** 2
                arms[size, j] = queries[q, j] - points[nearest[k, q], j]
            weights[size] = k == 0
            size += k == 0 or apart <= reaches[first] ** 2
        for _ in range(steps):
            if np.sqrt(squares) + toll <= accept:
                break
            low, high, top = 0, 0, -np.inf
            for k in range(size):
                height = 0.0
                for j in range(width):
                    height += arms[k, j] * offset[j]
                heights[k] = height
                low = k if height < heights[low] else low
                if weights[k] > 0 and height > top:
                    high, top = k, height
            if not top - heights[low] > 1e-4 * squares:
                break
            span = 0.0
            for j in range(width):
                span += (arms[high, j] - arms[low, j]) ** 2
            moved = min(weights[high], (top - heights[low]) / span)
            weights[low] += moved
            weights[high] -= moved
            squares = 0.0
            for j in range(width):
                offset[j] += moved * (arms[low, j] - arms[high, j])
                squares += offset[j] ** 2
        distances[q] = np.sqrt(squares) + toll
        if len(offsets):
            for j in range(width):
                offsets[q, j] = offset[j] + pull * arms[0, j]
