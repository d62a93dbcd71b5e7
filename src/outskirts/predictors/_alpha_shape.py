"""The alpha shape of rows in one, two or three columns: all that a rolling ball cannot reach."""

from functools import cached_property
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Mask
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Rule, Shape
from outskirts._core.threads import map_ranges
from outskirts._kernels.facets import LEAF, nearest_facets
from outskirts.predictors._triangulation import Triangulation
from outskirts.preprocessing.grid import curve_order

TIE = 1 - 1e-9  # A ball that fits but for rounding does fit.
ON_EDGE = 1e-9  # A row this close to a region, in scaled units, is in it.


class AlphaShape(Predictor):
    """The Delaunay simplices whose circumradius is below `radius`, and the rows themselves."""

    points: Annotated[  # Distinct.
        Floats,
        Shape("rows", "axes"),
        Range(above=-1e62, below=1e62),
        Rule(lambda shape: shape.width == 1 or shape.width < min(4, len(shape.points))),
    ]
    radius: Annotated[float, Range(above=0), ANY_FLOAT]

    @property
    def width(self) -> int:
        return self.points.shape[1]

    @cached_property
    def mesh(self) -> Triangulation:
        return Triangulation.build(self.points)

    @cached_property
    def solid(self) -> Mask:
        return self.mesh.radii < self.radius * TIE

    def reach(self) -> Floats:
        """Give each row the radius of the largest empty ball that touches it."""
        if self.width > 1:
            return self.mesh.reach
        order = np.argsort(self.points[:, 0])
        gaps = np.diff(self.points[order, 0], prepend=-np.inf, append=np.inf)
        return (np.maximum(gaps[1:], gaps[:-1]) / 2)[np.argsort(order)]

    def volume(self) -> float:
        if self.width > 1:
            return float(self.mesh.volumes[self.solid].sum())
        return float(np.diff(self.intervals).sum())

    @cached_property
    def intervals(self) -> Floats:
        """Give the start and end of each stretch of a shape in one column."""
        values = np.sort(self.points[:, 0])
        wide = np.diff(values, prepend=-np.inf, append=np.inf) >= 2 * self.radius * TIE
        return np.column_stack([values[wide[:-1]], values[wide[1:]]])

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        """Give each query's distance from the shape. Past `enough`, any larger value will do."""
        if self.width == 1:
            starts, ends = np.append(self.intervals[:, 0], np.inf), self.intervals[:, 1]
            after = np.searchsorted(starts, queries[:, 0], side="right")
            past = np.where(after > 0, queries[:, 0] - ends[after - 1], np.inf)
            return np.maximum(np.minimum(past, starts[after] - queries[:, 0]), 0)
        outside = np.flatnonzero(~self.solid[self.mesh.find(queries, n_jobs)])
        distances = np.zeros(len(queries))
        if len(outside):
            rows, squares = _in_space(queries[outside]), np.full(len(outside), (2 * enough) ** 2)
            boxes = self._boxed_facets

            def search(start: int, stop: int) -> None:
                nearest_facets(
                    *boxes, rows[start:stop], squares[start:stop], np.empty(64, np.int64)
                )

            map_ranges(search, len(rows), n_jobs)
            distances[outside] = np.sqrt(squares)
        return distances

    @cached_property
    def _boxed_facets(self) -> tuple[Floats, Floats, Floats]:
        """Give the skin as triangles, with the heap of boxes that `nearest_facets` searches."""
        facets = self.mesh.skin(self.solid)[1][:, [0, 1, -1]]
        alone = np.ones(len(self.points), bool)
        alone[self.mesh.corners[self.solid]] = False
        facets = np.vstack([facets, np.flatnonzero(alone)[:, None].repeat(3, axis=1)])
        triangles = _in_space(self.mesh.points)[facets]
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
        return corners.reshape(-1, 3), lower, upper


def _in_space(points: Floats) -> Floats:
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
