"""Distance to a set of triangles in three columns. A segment or a point is a triangle too."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.kernel import kernel
from outskirts._kernels.predicates import cross, dot, minus, point_at

LEAF = 4


@kernel(_nrt=False)
def _to_segment(a: tuple[float, ...], b: tuple[float, ...]) -> float:
    """Give the squared distance from the origin to the segment ab."""
    edge = minus(a, b)
    along = min(1.0, max(0.0, dot(a, edge) / dot(edge, edge))) if dot(edge, edge) > 0 else 0.0
    nearest = a[0] - along * edge[0], a[1] - along * edge[1], a[2] - along * edge[2]
    return dot(nearest, nearest)


@kernel(_nrt=False)
def _to_triangle(a: tuple[float, ...], b: tuple[float, ...], c: tuple[float, ...]) -> float:
    ab, bc, ca = minus(b, a), minus(c, b), minus(a, c)
    normal = cross(ab, bc)
    has_area = dot(normal, normal) > 1e-20 * dot(ab, ab) * dot(bc, bc)
    turns = dot(cross(a, ab), normal), dot(cross(b, bc), normal), dot(cross(c, ca), normal)
    if has_area and min(turns) > 0:
        return dot(a, normal) ** 2 / dot(normal, normal)
    return min(_to_segment(a, b), _to_segment(b, c), _to_segment(c, a))


@kernel(_nrt=False)
def _to_box(lower: Floats, upper: Floats, node: int, query: tuple[float, ...]) -> float:
    squares = 0.0
    for j in range(3):
        squares += max(lower[node, j] - query[j], query[j] - upper[node, j], 0.0) ** 2
    return squares


@kernel(_nrt=False)
def nearest_facets(
    corners: Floats, lower: Floats, upper: Floats, queries: Floats, out: Floats, stack: Indices
) -> None:
    """Lower each squared distance in `out` to that of the nearest triangle, if that is nearer.

    Triangle t is rows 3t to 3t + 2 of `corners`. The boxes form a heap rooted at 1, and each leaf
    holds `LEAF` consecutive triangles.
    """
    first_leaf = len(lower) // 2
    for q in range(len(queries)):
        query, depth = point_at(queries, q), 1
        stack[0] = 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _to_box(lower, upper, node, query) >= out[q]:
                continue
            if node < first_leaf:
                left = _to_box(lower, upper, 2 * node, query)
                nearer = 2 * node + np.int64(_to_box(lower, upper, 2 * node + 1, query) < left)
                stack[depth], stack[depth + 1] = nearer ^ 1, nearer
                depth += 2
                continue
            first = 3 * LEAF * (node - first_leaf)
            for row in range(first, first + 3 * LEAF, 3):
                a, b = point_at(corners, row), point_at(corners, row + 1)
                c = point_at(corners, row + 2)
                out[q] = min(
                    out[q], _to_triangle(minus(a, query), minus(b, query), minus(c, query))
                )


@kernel(_nrt=False)
def mark_enclosed(edges: Floats, queries: Floats, enclosed: Mask) -> None:
    """Mark the queries from which a ray crosses an odd number of edges, each x0, y0, x1, y1."""
    for q in range(len(queries)):
        x, y, crossings = queries[q, 0], queries[q, 1], 0
        for e in range(len(edges)):
            x0, y0, x1, y1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
            on_the_left = (x1 - x0) * (y - y0) > (x - x0) * (y1 - y0)
            crossings += ((y0 > y) != (y1 > y)) & (on_the_left == (y1 > y0))
        enclosed[q] = crossings % 2 == 1
