"""The alpha shape of rows in one, two or three columns: all that a rolling ball cannot reach."""

from functools import cached_property
from itertools import combinations
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Rule, Shape
from outskirts.neighbors import NeighborIndex
from outskirts.predictors._chart import stretch
from outskirts.predictors._facets import FacetIndex
from outskirts.predictors._triangulation import Triangulation
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import lengths

TIE = 1 - 1e-9  # A ball that fits but for rounding does fit.


class AlphaShape(Predictor):
    """The Delaunay simplices whose circumradius is below `radius`, and the rows themselves."""

    points: Annotated[  # Distinct.
        Floats,
        Shape("rows", "axes"),
        Range(above=-1e62, below=1e62),
        Rule(lambda shape: shape.width == 1 or shape.width < min(4, len(shape.points))),
    ]
    radius: Annotated[float, Range(above=0), ANY_FLOAT]
    thin_parts: bool = True  # Whether edges and sheets that bound no solid simplex belong too.
    # The radius of the sphere that the points are a stereographic projection of.
    sphere: Annotated[
        float, Range(above=0), ANY_FLOAT, Rule(lambda s: s.width == 2 or np.isinf(s.sphere))
    ] = np.inf

    @property
    def width(self) -> int:
        return self.points.shape[1]

    @cached_property
    def mesh(self) -> Triangulation:
        mesh = Triangulation.build(self.points)
        return mesh.on_sphere(self.sphere) if np.isfinite(self.sphere) else mesh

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

    def beside(self, marked: Mask) -> Mask:
        """Mark these rows and their Delaunay neighbours."""
        near = marked.copy()
        if self.width == 1:
            order = np.argsort(self.points[:, 0])
            near[order] = np.convolve(marked[order], np.ones(3))[1:-1] > 0
        else:
            simplices = self.mesh.order[self.mesh.corners[np.isfinite(self.mesh.radii)]]
            near[simplices[marked[simplices].any(axis=1)]] = True
        return near

    @cached_property
    def intervals(self) -> Floats:
        """Give the start and end of each stretch of a shape in one column."""
        values = np.sort(self.points[:, 0])
        wide = np.diff(values, prepend=-np.inf, append=np.inf) >= 2 * self.radius * TIE
        return np.column_stack([values[wide[:-1]], values[wide[1:]]])

    @cached_property
    def skin(self) -> Indices:
        """Give the facets around the solid, turned outward, as three rows of `points` each."""
        return self.mesh.order[self.mesh.skin(self.solid)[1][:, [0, 1, -1]]]

    @cached_property
    def loose(self) -> Indices:
        """Give the sheets, edges and rows that bound no solid. Short ones repeat their last row."""
        facets = np.empty((0, 3), np.int64)
        if self.thin_parts and np.isfinite(self.radius):
            corners = self.mesh.corners[~self.solid]
            around = self.mesh.order[corners[(corners >= 0).all(axis=1)]]
            for size in range(self.width, 1, -1):
                known = _faces(np.vstack([self.skin, facets]), size)
                faces = self._empty_and_small(_faces(around, size, unless=known))
                facets = np.vstack([facets, faces[:, [0, 1, -1]]])
        alone = np.ones(len(self.points), bool)
        alone[self.mesh.order[self.mesh.corners[self.solid]]] = alone[facets] = False
        return np.vstack([facets, np.flatnonzero(alone)[:, None].repeat(3, axis=1)])

    def encloses(self, queries: Floats, n_jobs: int | None = None) -> Mask:
        return self.solid[self.mesh.find(queries, n_jobs)]

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        """Give each query's distance from the shape. Past `enough`, any larger value will do."""
        if self.width == 1:
            starts, ends = np.append(self.intervals[:, 0], np.inf), self.intervals[:, 1]
            after = np.searchsorted(starts, queries[:, 0], side="right")
            past = np.where(after > 0, queries[:, 0] - ends[after - 1], np.inf)
            return np.maximum(np.minimum(past, starts[after] - queries[:, 0]), 0)
        distances = np.zeros(len(queries))
        if len(outside := np.flatnonzero(~self.encloses(queries, n_jobs))):
            distances[outside] = self._surface.distance(queries[outside], enough, n_jobs)
        return distances

    @cached_property
    def _surface(self) -> FacetIndex:
        return FacetIndex.build(self.points[np.vstack([self.skin, self.loose])], self.sphere)

    def _empty_and_small(self, faces: Indices) -> Indices:
        """Keep the faces whose smallest ball is below the radius and holds no row (Gabriel's)."""
        first = self.points[faces[:, 0]]
        arms = self.points[faces[:, 1:]] - first[:, None]
        spokes = arms[:, 0] / 2
        with np.errstate(all="ignore"):
            if faces.shape[1] == 3:
                a, b = arms[:, 0], arms[:, 1]
                normal, pulls = np.cross(a, b), lengths(a)[:, None] ** 2 * b
                pulls -= lengths(b)[:, None] ** 2 * a
                spokes = np.cross(pulls, normal) / (2 * lengths(normal)[:, None] ** 2)
            radii = lengths(spokes)
            small = radii < self.radius * TIE * stretch(first + spokes, self.sphere)
        if not small.any():
            return faces[small]
        gaps = NeighborIndex(self.points).query((first + spokes)[small], 1, 1)[0][:, 0]
        return faces[small][gaps >= radii[small] * (1 - 1e-7)]


def _faces(simplices: Indices, size: int, unless: Indices | None = None) -> Indices:
    """Give the distinct faces with `size` corners, each sorted, other than those in `unless`."""
    choices = list(combinations(range(simplices.shape[1]), size))
    faces = np.sort(simplices, axis=1)[:, choices].reshape(-1, size)
    both = faces if unless is None else np.vstack([unless, faces])
    rows = distinct_rows(np.array(both, np.float64, order="C"))
    return both[rows[rows >= len(both) - len(faces)]]
