"""The region that a base spans, and each row's distance from it."""

from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Mask
from outskirts._core.stored import require, require_array
from outskirts.boundary._alpha import ON_EDGE, AlphaShape
from outskirts.boundary._hull import Hull
from outskirts.boundary._space import Space
from outskirts.neighbors import NeighborIndex
from outskirts.preprocessing.scaling import bounds, lengths, scaled


@dataclass(frozen=True, eq=False)
class Hulls:
    """One hull for each group of rows."""

    hulls: tuple[Hull, ...]

    @property
    def width(self) -> int:
        return len(self.hulls[0].centre)

    def distance(self, queries: Floats, enough: float, n_jobs: int | None) -> Floats:
        distances = np.full(len(queries), np.inf)
        for hull in self.hulls:
            rows = np.flatnonzero(distances > 0)
            distances[rows] = np.fmin(distances[rows], hull.distance(queries[rows], enough, n_jobs))
        return distances

    def check_stored(self) -> None:
        require(
            all(isinstance(h, Hull) and len(h.centre) == self.width for h in self.hulls), "hulls"
        )
        require(self.hulls, "an empty list of hulls")


@dataclass(frozen=True, eq=False)
class CarvedHull:
    """A hull less some empty balls, and less all that is beyond `reach` of a cover of its rows."""

    hull: Hull
    balls: NeighborIndex | None
    radius: float
    cover: NeighborIndex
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

    def check_stored(self) -> None:
        require(isinstance(self.hull, Hull), "a hull")
        for index in (self.cover, self.balls or self.cover):
            require(isinstance(index, NeighborIndex), "a cover")
            require(index.points.shape[1] == self.width, "a cover's width")
        require(isinstance(self.radius, float) and isinstance(self.reach, float), "a radius")


@dataclass(frozen=True, eq=False)
class Region:
    """A shape in its space, inside the box of the rows that it was drawn around."""

    space: Space
    shape: AlphaShape | Hulls | CarvedHull
    box: Floats  # The lowest and highest value of each column.

    def contains(self, points: Floats, n_jobs: int | None = None) -> Mask:
        return self.distance(points, n_jobs, enough=ON_EDGE) == 0

    def distance(self, points: Floats, n_jobs: int | None = None, enough: float = np.inf) -> Floats:
        """Give each row's distance in scaled units: 0 inside. Past `enough` it is only a bound."""
        if not len(points):
            return np.empty(0)
        coordinates, beside = self.space.place(points, n_jobs)
        distances = np.hypot(self.shape.distance(coordinates, enough, n_jobs), beside)
        low, high = bounds(points)
        if (low < self.box[0]).any() or (high > self.box[1]).any():
            beyond = scaled(points - points.clip(*self.box), 0 * low, self.space.scale)
            distances = np.maximum(distances, lengths(beyond))
        distances[distances <= ON_EDGE] = 0
        return distances

    def check_stored(self) -> None:
        require(isinstance(self.space, Space), "the space")
        require(isinstance(self.shape, AlphaShape | Hulls | CarvedHull), "the shape")
        require(self.shape.width == self.space.rank, "the shape's width")
        require_array(self.box, np.float64, (2, len(self.space.centre)), finite=True)
