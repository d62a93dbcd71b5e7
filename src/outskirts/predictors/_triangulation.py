"""The Delaunay triangulation of distinct rows that span two or three columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Indices32, Mask
from outskirts._core.errors import InputError
from outskirts._core.threads import map_ranges
from outskirts._kernels.delaunay import OUTSIDE, UNUSED, insert_points, locate, measure_simplices
from outskirts._kernels.predicates import SCRATCH_SHAPE, exact_determinant
from outskirts._kernels.rows import grid_cells
from outskirts.preprocessing.grid import curve_order
from outskirts.preprocessing.scaling import bounds, lengths

_SLOTS_PER_POINT = {2: 2, 3: 7}
_MOST_SLOTS_PER_POINT, _SPARE_SLOTS = 100, 20_000_000


@dataclass(frozen=True, eq=False)
class Triangulation:
    """See `_kernels.delaunay` for `corners` and `across`, which number the rows of `points`."""

    order: Indices  # The input row of each of `points`.
    points: Floats
    corners: Indices32
    across: Indices32
    radii: Floats  # Infinite for a simplex outside the hull, and for an unused slot.
    volumes: Floats
    reach: Floats  # For each input row, the radius of the largest empty ball that touches it.

    @classmethod
    def build(cls, rows: Floats) -> Self:
        order = _insertion_order(rows)
        points, work = rows[order], np.empty(SCRATCH_SHAPE)
        corners, across = _insert_all(points, work)
        radii, volumes = np.empty((2, len(corners)))
        reach, input_reach = np.zeros((2, len(points)))
        measure_simplices(points, corners, radii, volumes, reach, work)
        input_reach[order] = reach
        return cls(order, points, corners, across, radii, volumes, input_reach)

    def on_sphere(self, radius: float) -> Self:
        """Measure the circles of a stereographic projection as the caps that they stand for."""
        inner = np.flatnonzero(np.isfinite(self.radii))
        first, second, third = (self.points[self.corners[inner]] @ np.array([1, 1j])).T
        a, b, spans = second - first, third - first, self.radii[inner]
        with np.errstate(all="ignore"):
            centres = abs(first + a * b * (a - b).conj() / (a.conj() * b - a * b.conj()))
        near, far = (np.arctan((centres + way * spans) / (2 * radius)) for way in (-1, 1))
        radii, reach = self.radii.copy(), np.where(np.isinf(self.reach), np.inf, 0)
        radii[inner] = np.fmin(spans, radius * (far - near))
        np.maximum.at(reach, self.order[self.corners[inner]], radii[inner, None])
        return replace(self, radii=radii, reach=reach)

    def skin(self, solid: Mask) -> tuple[Indices, Indices32]:
        """Give the facets around some simplices, turned outward, each with its simplex."""
        inner = np.flatnonzero(solid)
        rows, opposite = np.nonzero(~solid[self.across[inner]])
        facing = {
            3: [[1, 2], [2, 0], [0, 1]],
            4: [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]],
        }[self.corners.shape[1]]
        return inner[rows], self.corners[inner[rows, None], np.array(facing)[opposite]]

    def find(self, queries: Floats, n_jobs: int | None = None) -> Indices:
        """Give the simplex that holds each query: an outer one if it is beyond the hull."""
        low, side, shape, hints = self._hints
        found = np.empty(len(queries), np.int64)

        def walk(start: int, stop: int) -> None:
            mine, out = queries[start:stop], found[start:stop]
            grid_cells(mine, low, side, shape, out)
            out[:] = hints[out]
            locate(self.points, self.corners, self.across, mine, out, np.empty(SCRATCH_SHAPE))

        map_ranges(walk, len(queries), n_jobs, grain=4096)
        return found

    @cached_property
    def _hints(self) -> tuple[Floats, float, Indices, Indices]:
        """Note a simplex in each cell of a grid, from which walks are short."""
        low, high = np.quantile(self.points, [0.01, 0.99], axis=0)
        width = len(low)
        side = float((high - low).max() or 1.0) / len(self.points) ** (1 / width)
        shape = ((high - low) / side).astype(np.int64) + 1
        centres = low + side * (np.indices(tuple(shape)).reshape(width, -1).T + 0.5)
        hints = np.full(len(centres), -1)
        hints[0] = np.argmax(self.corners[:, 0] != UNUSED)
        centres = np.ascontiguousarray(centres)
        locate(self.points, self.corners, self.across, centres, hints, np.empty(SCRATCH_SHAPE))
        return np.ascontiguousarray(low), side, shape, hints


def _insertion_order(rows: Floats) -> Indices:
    """Start with a wide simplex. Random rounds keep cavities small, and a curve walks short."""
    rounds = (np.random.default_rng(0).exponential(size=len(rows)) / np.log(8)).astype(np.int64)
    order = curve_order(rows, rounds.max() - rounds)
    low, high = bounds(rows)
    offsets = (rows - rows[0]) / np.where(high > low, high - low, 1)
    first = [0]
    for _ in range(rows.shape[1]):
        sizes = lengths(offsets)
        first.append(int(sizes.argmax()))
        axis = offsets[first[-1]] / (sizes[first[-1]] or 1)
        offsets -= np.outer(offsets @ axis, axis)
        offsets[first] = 0
    return np.concatenate([first, order[~np.isin(order, first)]])


def _first_simplices(points: Floats, work: Floats) -> tuple[Indices32, Indices32]:
    """Give the simplex on the first rows, and one outside each of its facets."""
    width = points.shape[1]
    rows, origin = tuple(np.array([1, 2, width, width], np.int32)), (*points[0].tolist(), 0.0)[:3]
    volume = exact_determinant(points, rows, origin, width, -1, work)
    if volume == 0:
        raise InputError("The rows are too nearly flat to be triangulated.")
    inner = np.arange(width + 1) if volume > 0 else np.array([1, 0, *range(2, width + 1)])
    corners = np.tile(inner, (width + 2, 1))
    np.fill_diagonal(corners[1:], OUTSIDE)
    corners[1:, :2] = corners[1:, 1::-1]
    # Each simplex lacks one of the points, and is the neighbour opposite it in all the others.
    lacking = np.zeros(width + 2, np.int64)
    lacking[inner] = np.arange(1, width + 2)
    return corners.astype(np.int32), lacking[corners].astype(np.int32)


def _insert_all(points: Floats, work: Floats) -> tuple[Indices32, Indices32]:
    size, width = points.shape
    corners, across = _first_simplices(points, work)
    next_point, last, free = width + 1, 0, np.empty(0, np.int32)
    while next_point < size:
        used = len(corners)
        if used > _MOST_SLOTS_PER_POINT * size + _SPARE_SLOTS:
            raise InputError(
                "The rows lie along a few curves, so their triangulation is too large. Use an "
                "infinite radius, or fewer rows."
            )
        more = max(_SLOTS_PER_POINT[width] * (size - next_point), used // 4) + 64
        corners = np.pad(corners, ((0, more), (0, 0)), constant_values=UNUSED)
        across = np.pad(across, ((0, more), (0, 0)))
        waiting = np.concatenate([np.arange(used + more - 1, used - 1, -1, dtype=np.int32), free])
        free, seen = np.pad(waiting, (0, used + more - len(waiting))), np.full(used + more, -1)
        next_point, n_free, last = insert_points(
            points,
            next_point,
            corners,
            across,
            seen.astype(np.int32),
            free,
            len(waiting),
            last,
            np.empty(used + more + 1, np.int32),
            work,
        )
        free = free[:n_free]
    return corners, across
