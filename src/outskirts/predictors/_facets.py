"""Each row's distance from the surface of a shape in two or three columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.threads import map_ranges
from outskirts._kernels.facets import LEAF, nearest_facets
from outskirts.predictors._chart import lift
from outskirts.preprocessing.grid import curve_order
from outskirts.preprocessing.scaling import lengths

_LONGEST_CHORD = 1 / 300  # In radii. On the Earth, its middle is 9 metres below the ground.


@dataclass(frozen=True, eq=False)
class FacetIndex:
    """Triangles in the heap of boxes that `nearest_facets` searches."""

    corners: Floats
    lower: Floats
    upper: Floats
    sphere: float  # The radius of the sphere that the plane is a projection of, or inf.

    @classmethod
    def build(cls, triangles: Floats, sphere: float) -> Self:
        """Index triangles by their corners. A segment or a point repeats its last corner."""
        if np.isfinite(sphere):
            triangles = short_segments(triangles[:, :2], sphere)[:, [0, 1, 1]]
        triangles = _in_space(triangles, sphere)
        order = curve_order(triangles.mean(axis=1))
        leaves = 1 << ((len(order) - 1) // LEAF).bit_length()
        corners = triangles[order[np.arange(leaves * LEAF) * len(order) // (leaves * LEAF)]]
        lower, upper = np.zeros((2, 2 * leaves, 3))
        by_leaf = corners.reshape(leaves, -1, 3)
        lower[leaves:], upper[leaves:] = by_leaf.min(axis=1), by_leaf.max(axis=1)
        while leaves := leaves // 2:
            children = slice(2 * leaves, 4 * leaves)
            lower[leaves : 2 * leaves] = lower[children].reshape(-1, 2, 3).min(axis=1)
            upper[leaves : 2 * leaves] = upper[children].reshape(-1, 2, 3).max(axis=1)
        return cls(corners.reshape(-1, 3), lower, upper, sphere)

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        """Measure to the nearest triangle. Past `enough`, any larger value will do."""
        rows = _in_space(queries, self.sphere)
        squares = np.full(len(rows), np.square(2 * np.float64(enough)))

        def search(start: int, stop: int) -> None:
            mine = rows[start:stop], squares[start:stop]
            nearest_facets(self.corners, self.lower, self.upper, *mine, np.empty(64, np.int64))

        map_ranges(search, len(rows), n_jobs)
        if np.isinf(self.sphere):
            return np.sqrt(squares)
        return 2 * self.sphere * np.arcsin(np.minimum(np.sqrt(squares) / (2 * self.sphere), 1))


def short_segments(segments: Floats, sphere: float) -> Floats:
    """Cut projected segments into pieces that are nearly straight on their sphere."""
    starts, steps = segments[:, 0], segments[:, 1] - segments[:, 0]
    counts = np.ceil(lengths(steps) / (_LONGEST_CHORD * sphere)).clip(1, 2000).astype(np.int64)
    owner = np.arange(len(counts)).repeat(counts)
    place = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    shares = (place[:, None] + np.arange(2)) / counts[owner, None]
    return starts[owner, None] + shares[:, :, None] * steps[owner, None]


def _in_space(points: Floats, sphere: float) -> Floats:
    if np.isfinite(sphere):
        return lift(points, sphere)
    placed = np.zeros((*points.shape[:-1], 3))
    placed[..., : points.shape[-1]] = points
    return placed
