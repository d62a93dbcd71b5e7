"""The scaled coordinates in which a region is drawn, with as many axes as the rows need."""

import math
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Predictor, Range, Shape
from outskirts.preprocessing.scaling import lengths, scaled


class Space(Predictor):
    centre: Annotated[Floats, Shape("columns")]  # A row of the data, so it lies in their plane.
    scale: Annotated[Floats, Shape("columns"), Range(above=0)]
    # Orthonormal rows, if the data are flat.
    axes: Annotated[Floats | None, Shape("axes", "columns"), Range(above=-2, below=2)]
    thickness: Annotated[float, Range(least=0)] = 0.0

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def rank(self) -> int:
        return len(self.centre if self.axes is None else self.axes)

    @property
    def unit_volume(self) -> float:
        """Give the size of a unit cube of this space, in the data's own units."""
        if self.axes is None:
            return math.prod(self.scale.tolist())
        return math.prod(np.linalg.svd(self.axes * self.scale, compute_uv=False).tolist())

    def place(self, points: Floats, n_jobs: int | None = 1) -> tuple[Floats, Floats]:
        """Give the rows' coordinates, and how far each lies beside the space."""
        offsets = scaled(points, self.centre, self.scale, n_jobs)
        if self.axes is None:
            return offsets, np.zeros(len(points))
        # Unlike a matrix product, einsum rounds a row the same way wherever it stands.
        coordinates = np.einsum("ij,kj->ik", offsets, self.axes, order="C")
        beside = lengths(offsets - coordinates @ self.axes)
        return coordinates, np.maximum(beside - self.thickness, 0)
