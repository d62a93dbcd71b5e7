"""The region that a base spans: a shape, and a margin around it."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts.predictors._alpha_shape import AlphaShape
from outskirts.predictors._chart import Chart
from outskirts.predictors._hulls import CarvedHull, Hulls
from outskirts.predictors._local_hulls import LocalHulls
from outskirts.predictors._outline import Outline
from outskirts.predictors._space import Space
from outskirts.preprocessing.scaling import bounds, lengths, scaled

_ON_EDGE = 1e-9  # A row this close to a shape, in scaled units, is in it.
_NUDGE = 1e-4  # Of a row's distance, for finding which way it grows.


class Region(Predictor):
    """All within `margin` of a shape in its space. The shape keeps to the box of its rows."""

    space: Annotated[Space, Has(width="columns", rank="axes")]
    shape: Annotated[AlphaShape | Outline | Hulls | CarvedHull, Has(width="axes")]
    box: Annotated[Floats, Shape(2, "columns")]  # The lowest and highest value of each column.
    margin: Annotated[float, Range(least=0)] = 0.0
    chart: Annotated[Chart | None, Has(width="columns")] = None  # It comes before the space.

    @property
    def width(self) -> int:
        return self.space.width

    @property
    def dimension(self) -> int:
        return self.space.rank

    def excess(self, points: Floats, n_jobs: int | None = None, *, exact: bool = True) -> Floats:
        """Give each row's distance less the margin, in scaled units: above 0 is outside.

        Unless `exact`, only its sign is certain.
        """
        if not len(points):
            return np.empty(0)
        flat = self.chart.flatten(points) if self.chart else points
        coordinates, beside = self.space.place(flat, n_jobs)
        enough = np.inf if exact else self.margin + _ON_EDGE
        excess = self.shape.distance(coordinates, enough, n_jobs) - self.margin
        if self.space.axes is not None:  # The margin does not make a flat region thick.
            excess = np.where(beside > 0, np.hypot(np.maximum(excess, 0), beside), excess)
        if isinstance(self.shape, Hulls | CarvedHull):
            low, high = bounds(flat)
            if (low < self.box[0]).any() or (high > self.box[1]).any():
                excess = np.maximum(excess, lengths(self._beyond_box(flat)) - self.margin)
        excess[(excess > 0) & (excess <= _ON_EDGE)] = 0
        if self.chart:  # What is no place on Earth is as far away as anything can be.
            far = np.pi * self.chart.radius if self.chart.rotation is not None else 180
            excess[~self.chart.is_valid(points)] = far / self.space.scale[self.chart.latitude]
        return excess

    def offsets(self, points: Floats) -> tuple[Floats, Floats]:
        """Give each row's offset from the shape in scaled units, and from the region in its own."""
        flat = self.chart.flatten(points) if self.chart else points
        coordinates, axes = self.space.place(flat)[0], self.space.axes
        offsets, beside = self._shape_offsets(coordinates), np.zeros(flat.shape)
        if axes is not None:
            beside = scaled(flat, self.space.centre, self.space.scale) - coordinates @ axes
            offsets = offsets @ axes
        boxed = self._beyond_box(flat)
        offsets = np.where((lengths(boxed) > lengths(offsets + beside))[:, None], boxed, offsets)
        sizes = lengths(offsets)
        beyond = np.maximum(sizes - self.margin, 0) / np.where(sizes > 0, sizes, 1)
        moves = (beyond[:, None] * offsets + beside) * self.space.scale
        if not self.chart or self.chart.rotation is None:
            return offsets + beside, moves
        order = slice(None, None, 1 if self.chart.longitude == 0 else -1)
        turns = self.chart.restore(flat) - self.chart.restore(flat - moves)
        return (offsets + beside)[:, order], (turns + 180) % 360 - 180

    def _beyond_box(self, flat: Floats) -> Floats:
        return scaled(flat - flat.clip(*self.box), np.zeros(self.width), self.space.scale)

    def _shape_offsets(self, coordinates: Floats) -> Floats:
        if isinstance(self.shape, Hulls):
            return self.shape.offsets(coordinates)
        # A distance grows fastest straight away from the nearest point.
        distances = self.shape.distance(coordinates, np.inf, 1)
        steps = _NUDGE * distances[:, None]
        slopes = [
            self.shape.distance(coordinates + steps * axis, np.inf, 1) - distances
            for axis in np.eye(self.dimension)
        ]
        return np.column_stack(slopes) / _NUDGE


class RegionUnion(Predictor):
    """Parts that later rows add to, but never change, so that a kept row stays inside."""

    parts: Annotated[
        tuple[Annotated[LocalHulls | Region, Has(width="columns")], ...], Shape("parts")
    ]
    dimension: Annotated[int, Range(least=1, most="columns")]

    @property
    def width(self) -> int:
        return self.parts[0].width

    @property
    def margin(self) -> float:
        return self.parts[0].margin

    def excess(self, points: Floats, n_jobs: int | None = None, *, exact: bool = True) -> Floats:
        excess = self.parts[0].excess(points, n_jobs, exact=exact)
        for part in self.parts[1:]:  # Rows inside keep the depth that their first part gives.
            rows = np.flatnonzero(excess > 0)
            excess[rows] = np.minimum(excess[rows], part.excess(points[rows], n_jobs, exact=exact))
        return excess

    def offsets(self, points: Floats) -> tuple[Floats, Floats]:
        nearest = np.argmin([part.excess(points) for part in self.parts], axis=0)
        offsets, moves = np.empty((2, *points.shape))
        for number in np.unique(nearest):
            rows = nearest == number
            offsets[rows], moves[rows] = self.parts[number].offsets(points[rows])
        return offsets, moves
