"""Convex hulls in any number of columns, and each row's distance from them."""

from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts._core.threads import map_ranges
from outskirts._kernels.convex import hull_distances
from outskirts.neighbors import NeighborIndex
from outskirts.preprocessing.scaling import lengths

_PRECISION = 1e-12  # Of a distance, beside the size of the hull.
_ON_FACE = 1e-7  # Where many rows share a face, a distance can be this far off.


class Hull(Predictor):
    """Everything within `tolerance` of the hull of some vertices."""

    centre: Annotated[Floats, Shape("axes")]
    vertices: Annotated[Floats, Shape("rows", "axes")]  # Less the centre, outermost first.
    tolerance: Annotated[float, Range(least=0)]

    @classmethod
    def around(cls, vertices: Floats, tolerance: float) -> Self:
        centre = vertices.mean(axis=0)
        offsets = vertices - centre
        return cls(centre, offsets[np.argsort(-lengths(offsets))], tolerance)

    @property
    def width(self) -> int:
        return len(self.centre)

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        offsets, ranges = queries - self.centre, abs(self.vertices).max(axis=0)
        if self.tolerance:
            near = self.tolerance * (1 + 1e-8) + _ON_FACE * ranges.max()
            return np.maximum(
                distances_from_hull(self.vertices, offsets, near, near + enough, n_jobs) - near, 0
            )
        # Membership does not depend on units, so it is settled with every column alike.
        ranges = np.maximum(ranges, _PRECISION * ranges.max() or _PRECISION)
        found = distances_from_hull(
            self.vertices / ranges, offsets / ranges, _ON_FACE, _ON_FACE, n_jobs
        )
        outside, distances = found > _ON_FACE, np.zeros(len(queries))
        distances[outside] = distances_from_hull(self.vertices, offsets[outside], 0, enough, n_jobs)
        return distances


class Hulls(Predictor):
    """One hull for each group of rows."""

    hulls: Annotated[tuple[Annotated[Hull, Has(width="axes")], ...], Shape("groups")]

    @property
    def width(self) -> int:
        return len(self.hulls[0].centre)

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        distances = np.full(len(queries), np.inf)
        for hull in self.hulls:
            rows = np.flatnonzero(distances > 0)
            distances[rows] = np.fmin(distances[rows], hull.distance(queries[rows], enough, n_jobs))
        return distances

    def offsets(self, queries: Floats) -> Floats:
        """Give each query less its nearest point of any hull."""
        best, least = np.zeros_like(queries), np.full(len(queries), np.inf)
        for hull in self.hulls:
            found = np.empty_like(queries)
            gaps = distances_from_hull(
                hull.vertices, queries - hull.centre, 0, np.inf, 1, None, found
            )
            beyond = np.maximum(gaps - hull.tolerance, 0)
            found *= (beyond / np.where(gaps > 0, gaps, 1))[:, None]
            best[beyond < least], least = found[beyond < least], np.minimum(beyond, least)
        return best


class CarvedHull(Predictor):
    """A hull less some empty balls, and less all that is beyond `reach` of a cover of its rows."""

    hull: Annotated[Hull, Has(width="axes")]
    balls: Annotated[NeighborIndex | None, Has(width="axes")]
    radius: float
    cover: Annotated[NeighborIndex, Has(width="axes")]
    reach: float

    @property
    def width(self) -> int:
        return len(self.hull.centre)

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        """Give the largest of the three distances, none of which overstates the true one."""
        distances = self.hull.distance(queries, enough, n_jobs)
        from_cover = self.cover.query(queries, 1, n_jobs)[0][:, 0]
        distances = np.maximum(distances, from_cover - self.reach)
        if self.balls is not None:
            depth = self.radius - self.balls.query(queries, 1, n_jobs)[0][:, 0]
            distances = np.maximum(distances, depth)
        return distances


def distances_from_hull(
    vertices: Floats,
    queries: Floats,
    accept: float,
    reject: float,
    n_jobs: int | None,
    skip: Indices | None = None,
    offsets: Floats | None = None,
) -> Floats:
    by_column, out = np.array(vertices.T, order="C"), np.empty(len(queries))
    skipped = np.full(len(queries), -1) if skip is None else skip
    wanted = np.empty((0, len(by_column))) if offsets is None else offsets

    def measure(a: int, b: int) -> None:
        limits, found = (float(accept), float(reject)), (out[a:b], wanted[a:b])
        hull_distances(by_column, queries[a:b], skipped[a:b], *limits, *found)

    map_ranges(measure, len(queries), n_jobs, grain=1 + 2048 // len(by_column) ** 2)
    return out
