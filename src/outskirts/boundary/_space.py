"""The scaled coordinates in which a region is drawn, with as many axes as the rows need."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.sampling import some_rows
from outskirts._core.stored import require, require_array
from outskirts.preprocessing.scaling import lengths, robust_scale, scaled

FLAT = 1e-10  # Rows this close to a plane, beside their spread, lie in it.

_SURVEYED_ROWS = 256
_ROUNDING = 4 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Space:
    centre: Floats  # A row of the data, so that it lies in their plane.
    scale: Floats
    axes: Floats | None  # Orthonormal rows, if the data are flat.
    thickness: float = 0.0

    @classmethod
    def fit(cls, points: Floats, scale: Floats | None = None, flat: float = FLAT) -> Self:
        """Find the plane that holds `points`. Flatness is judged with every column alike."""
        sample = some_rows(points, max(_SURVEYED_ROWS, 2 * points.shape[1]))
        middle, even = robust_scale(sample)
        if not np.ptp(sample, axis=0).all():
            middle, even = robust_scale(points)
        scale = even if scale is None else scale
        centre = sample[lengths(scaled(sample, middle, even)).argmin()].copy()
        flat += _ROUNDING * float(abs(centre / even)[np.ptp(sample, axis=0) > 0].sum())
        axes = _spanning_axes(points, scaled(sample, centre, even), centre, even, flat)
        if axes is None:
            return cls(centre, scale, None)
        axes = np.ascontiguousarray(np.linalg.qr((axes * (even / scale)).T)[0].T)
        beside = cls(centre, scale, axes).place(points)[1]
        return cls(centre, scale, axes, 2 * float(beside.max()) + FLAT)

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

    def check_stored(self) -> None:
        width = len(self.centre)
        require_array(self.centre, np.float64, (width,), finite=True)
        require_array(self.scale, np.float64, (width,), finite=True)
        require(self.scale.min() > 0 and isinstance(self.thickness, float), "the scale")
        if self.axes is not None:
            require_array(self.axes, np.float64, (None, width), finite=True)
            require(len(self.axes) and abs(self.axes).max() < 2, "the axes")


def _spanning_axes(
    points: Floats, sample: Floats, centre: Floats, scale: Floats, flat: float
) -> Floats | None:
    """Give the fewest axes that leave every row within `flat`, or None if all are needed."""
    while True:
        sample /= np.maximum(1, lengths(sample) * 1e-3)[:, None]  # A far row must not drown others.
        axes = np.linalg.svd(sample, full_matrices=False)[2]
        left_over = np.cumsum(np.square(sample @ axes.T)[:, ::-1], axis=1).max(axis=0)
        axes = axes[: max(1, np.count_nonzero(left_over > flat**2))]
        if len(axes) == len(centre):
            return None
        offsets = scaled(points, centre, scale)
        beside = lengths(offsets - offsets @ axes.T @ axes)
        beside /= np.maximum(1, lengths(offsets) * 1e-3)
        astray = np.flatnonzero(beside > 2 * flat)
        if not len(astray):
            return axes
        worst = astray[np.argsort(-beside[astray])[: len(sample)]]
        sample = np.vstack([sample, offsets[worst]])
