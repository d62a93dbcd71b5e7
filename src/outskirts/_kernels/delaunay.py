"""Delaunay triangulation in two or three columns, by inserting one point at a time.

`corners[s]` are the points of simplex s, in an order that gives it positive volume, and
`across[s, i]` is its neighbour opposite corner i. Each hull facet also has a simplex outside it,
whose far corner is `OUTSIDE`. Every decision uses an exact predicate, so lattices, near repeats and
far-flung rows need no special care, and no simplex is flat.
"""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Indices32
from outskirts._core.kernel import kernel
from outskirts._kernels.predicates import (
    SIGN_ONLY,
    cross,
    dot,
    exact_determinant,
    in_sphere,
    minus,
    point_at,
    volume_from,
)

OUTSIDE = -1
UNUSED = -2  # In `corners[s, 0]`, for a free slot.
_WELL_SHAPED = 1e-4  # A flatter simplex gets its sphere from exact determinants.


@kernel(_nrt=False, forceinline=True)
def _side(
    points: Floats, corners: Indices32, s: int, i: int, query: tuple[float, ...], work: Floats
) -> float:
    """Give the signed volume of simplex s with corner i moved to `query`."""
    third = corners[s, 2 + (i <= 2)] if points.shape[1] == 3 else corners[s, 0]
    facet = corners[s, 0 + (i <= 0)], corners[s, 1 + (i <= 1)], third, third
    volume = volume_from(points, facet, query, SIGN_ONLY, work)
    return -volume if i & 1 else volume


@kernel(_nrt=False, forceinline=True)
def _place(table: Indices32, s: int, value: int) -> int:
    """Give the column in which row s holds `value`, or -1."""
    place = -1
    for i in range(table.shape[1]):
        place = i if table[s, i] == value else place
    return place


@kernel(_nrt=False)
def _walk(
    points: Floats,
    corners: Indices32,
    across: Indices32,
    s: int,
    query: tuple[float, ...],
    work: Floats,
) -> int:
    """Go from s to a simplex that holds `query`, or to an outer one whose facet it lies beyond."""
    size, came_from, turn = corners.shape[1], -1, 1
    far = _place(corners, s, np.int32(OUTSIDE))
    s = across[s, far] if far >= 0 else s
    while _place(corners, s, np.int32(OUTSIDE)) < 0:
        turn = (turn * 1103515245 + 12345) & 0x7FFFFFFF  # A fixed order of facets could cycle.
        first = ((turn >> 15) * size) >> 16
        for step in range(size):
            i = first + step - (size if first + step >= size else 0)
            if across[s, i] != came_from and _side(points, corners, s, i, query, work) < 0:
                came_from, s = s, across[s, i]
                break
        else:
            break
    return s


@kernel(_nrt=False, forceinline=True)
def _conflicts(
    points: Floats,
    corners: Indices32,
    across: Indices32,
    s: int,
    query: tuple[float, ...],
    work: Floats,
) -> bool:
    far = _place(corners, s, np.int32(OUTSIDE))
    if far >= 0:
        beyond = _side(points, corners, s, far, query, work)
        if beyond != 0:
            return beyond > 0
        s = across[s, far]  # In the facet's plane, its circle is where the inner sphere cuts it.
    rows = corners[s, 0], corners[s, 1], corners[s, 2], corners[s, corners.shape[1] - 1]
    return in_sphere(points, rows, query, work)


@kernel(_nrt=False)
def insert_points(
    points: Floats,
    next_point: int,
    corners: Indices32,
    across: Indices32,
    seen: Indices32,
    free: Indices32,
    n_free: int,
    last: int,
    cavity: Indices32,
    work: Floats,
) -> tuple[int, int, int]:
    """Insert points until all are in or free slots run out. Give the arguments to resume with.

    The simplices whose spheres hold a new point form a cavity that it can see all of, and joining
    it to each wall of the cavity restores the Delaunay property.
    """
    size = corners.shape[1]
    for p in range(next_point, len(points)):
        query, hit, missed = point_at(points, p), 2 * p, 2 * p + 1
        start = _walk(points, corners, across, last, query, work)
        if not _conflicts(points, corners, across, start, query, work):
            continue  # It repeats a corner.
        cavity[0], seen[start] = start, hit
        found, done, walls = 1, 0, 0
        while done < found:
            for i in range(size):
                other = np.int64(across[cavity[done], i])
                if seen[other] != hit and seen[other] != missed:
                    conflict = _conflicts(points, corners, across, other, query, work)
                    seen[other] = hit if conflict else missed
                    cavity[found] = other
                    found += conflict
                walls += seen[other] == missed
            done += 1
        if walls > n_free:
            return p, n_free, last

        for c in range(found):
            old = cavity[c]
            for i in range(size):
                other = np.int64(across[old, i])
                if seen[other] == missed:
                    n_free -= 1
                    last = np.int64(free[n_free])
                    for j in range(size):
                        corners[last, j], across[last, j] = corners[old, j], -1
                    corners[last, i], across[last, i] = p, other
                    across[other, _place(across, other, old)] = last
                    across[old, i] = last
        # Two new simplices meet on a ridge. Turn about it, through the cavity, to pair them.
        for c in range(found):
            for i in range(size):
                new = across[cavity[c], i]
                if seen[new] == hit:
                    continue
                for j in range(size):
                    if across[new, j] >= 0:
                        continue
                    at, out, back = np.int64(cavity[c]), j, i
                    while seen[across[at, out]] == hit:
                        ahead = np.int64(across[at, out])
                        out = _place(corners, ahead, corners[at, back])
                        at, back = ahead, _place(across, ahead, np.int32(at))
                    across[new, j], across[across[at, out], back] = across[at, out], new
        for c in range(found):
            corners[cavity[c], 0], free[n_free] = UNUSED, cavity[c]
            n_free += 1
    return len(points), n_free, last


@kernel(_nrt=False)
def measure_simplices(
    points: Floats, corners: Indices32, radii: Floats, volumes: Floats, reach: Floats, work: Floats
) -> None:
    """Give each simplex its circumradius and volume, and each point the largest such radius."""
    width = points.shape[1]
    for s in range(len(corners)):
        radii[s], volumes[s] = np.inf, 0
        if corners[s, 0] == UNUSED:
            continue
        if _place(corners, s, np.int32(OUTSIDE)) < 0:
            origin = point_at(points, corners[s, 0])
            rows = corners[s, 1], corners[s, 2], corners[s, width], corners[s, width]
            a, b = (
                minus(point_at(points, rows[0]), origin),
                minus(point_at(points, rows[1]), origin),
            )
            c = minus(point_at(points, rows[2]), origin) if width == 3 else (0.0, 0.0, 1.0)
            aa, bb, cc = dot(a, a), dot(b, b), dot(c, c)
            bc, ca, ab = cross(b, c), cross(c, a), cross(a, b)
            volume, squares = dot(a, bc), 0.0
            flat = volume * volume < _WELL_SHAPED**2 * aa * bb * cc
            if flat:
                volume = exact_determinant(points, rows, origin, width, np.int64(-1), work)
            for j in range(width):  # Cramer's rule for the centre.
                if flat:
                    squares += exact_determinant(points, rows, origin, width, j, work) ** 2
                else:
                    squares += (aa * bc[j] + bb * ca[j] + (width - 2) * cc * ab[j]) ** 2
            radii[s], volumes[s] = np.sqrt(squares) / (2 * volume), volume / (4 * width - 6)
        for i in range(width + 1):
            if corners[s, i] != OUTSIDE:
                reach[corners[s, i]] = max(reach[corners[s, i]], radii[s])


@kernel(_nrt=False)
def locate(
    points: Floats,
    corners: Indices32,
    across: Indices32,
    queries: Floats,
    found: Indices,
    work: Floats,
) -> None:
    """Walk from the simplex in `found`, or if that is -1 the previous query's, to each query's."""
    for q in range(len(queries)):
        start = found[q] if found[q] >= 0 else found[q - 1]
        found[q] = _walk(points, corners, across, start, point_at(queries, q), work)
