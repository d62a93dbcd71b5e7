"""The region that a base spans, and each row's distance from it."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Mask
from outskirts._core.schema import Has, Predictor, Shape
from outskirts.predictors._alpha_shape import ON_EDGE, AlphaShape
from outskirts.predictors._hulls import CarvedHull, Hulls
from outskirts.predictors._space import Space
from outskirts.preprocessing.scaling import bounds, lengths, scaled


class Region(Predictor):
    """A shape in its space, inside the box of the rows that it was drawn around."""

    space: Annotated[Space, Has(width="columns", rank="axes")]
    shape: Annotated[AlphaShape | Hulls | CarvedHull, Has(width="axes")]
    box: Annotated[Floats, Shape(2, "columns")]  # The lowest and highest value of each column.

    @property
    def width(self) -> int:
        return self.space.width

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
