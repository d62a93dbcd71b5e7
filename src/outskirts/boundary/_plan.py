"""The scale, radius and cap with which a base is drawn."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.sampling import some_rows
from outskirts._core.stored import require, require_array
from outskirts._core.validation import require_count
from outskirts.boundary._space import FLAT, Space
from outskirts.neighbors import NeighborIndex
from outskirts.preprocessing.repeats import distinct_rows, rounding_steps
from outskirts.preprocessing.scaling import robust_scale

MOST_SHAPE_COLUMNS = 3

_WIDE_CAP = 2000
_PRINTED_FLAT = 2e-5  # Flat rows are this thick after a trip through float32 or a text file.
_RADIUS_ROWS = 50_000  # More rows would only trace the noise of the edge.
_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class Plan:
    scale: Floats
    radius: float  # In units of `scale`.
    automatic: bool  # If not, `scale` is one power of two, so that it rounds nothing.
    max_points: int | str | None

    @classmethod
    def choose(
        cls,
        points: Floats,
        radius: Any = "auto",
        max_points: Any = "auto",
        n_jobs: int | None = None,
        scale: Floats | None = None,
    ) -> Self:
        """Check the settings, and fit the automatic ones to `points`."""
        if max_points is not None and not _is_auto(max_points):
            max_points = require_count('max_points, unless "auto",', max_points)
        spreads = robust_scale(points)[1]
        if _is_auto(radius):
            plan = cls(spreads if scale is None else scale, math.inf, True, max_points)
            return replace(plan, radius=plan._suited_radius(points, n_jobs))
        if isinstance(radius, bool) or not isinstance(radius, Real) or not float(radius) > 0:
            raise InputError(f'The radius must be "auto" or a number above 0, not {radius!r}.')
        varying = np.ptp(some_rows(points, 1024), axis=0) > 0
        unit = 2.0 ** round(math.log2(spreads[varying].max() if varying.any() else spreads.max()))
        return cls(np.full(len(spreads), unit), float(radius) / unit, False, max_points)

    @property
    def unit(self) -> float:
        """Give the size of a scaled unit in those that the user sees."""
        return 1.0 if self.automatic else float(self.scale[0])

    def space(self, points: Floats) -> Space:
        return Space.fit(points, self.scale, _PRINTED_FLAT if self.automatic else FLAT)

    def cap(self, rank: int) -> float:
        if isinstance(self.max_points, str):
            return math.inf if rank <= MOST_SHAPE_COLUMNS else _WIDE_CAP
        return self.max_points or math.inf

    def widened(self, radius: float) -> Self:
        """Double the radius until it is near `radius`. Grids of doubled cells nest exactly."""
        if not self.automatic or radius <= 1.5 * self.radius:
            return self
        doublings = np.ceil(np.log2(radius / (1.5 * self.radius)))
        return replace(self, radius=float(self.radius * 2**doublings))

    def suited_to(self, points: Floats, n_jobs: int | None) -> Self:
        """Keep the plan, but for a radius that would break these later rows up."""
        return self.widened(self._suited_radius(points, n_jobs)) if self.automatic else self

    def check_stored(self) -> None:
        require_array(self.scale, np.float64, (None,), finite=True)
        require(
            self.scale.min() > 0 and isinstance(self.radius, float) and self.radius > 0, "a plan"
        )
        cap = self.max_points
        require(cap is None or _is_auto(cap) or (isinstance(cap, int) and cap > 0), "max_points")

    def _suited_radius(self, points: Floats, n_jobs: int | None) -> float:
        """Give a radius that spans the usual gaps between rows, the sparsest, and any rounding."""
        for rows in some_rows(points, 16), points:  # A few rows usually show a high rank.
            if (space := self.space(rows)).rank > MOST_SHAPE_COLUMNS:
                return math.inf
        sample = some_rows(points, _RADIUS_ROWS if space.rank < 3 else _RADIUS_ROWS // 2)
        sample = sample[distinct_rows(sample)]
        if len(sample) <= _NEIGHBOURS:
            return math.inf
        coordinates = space.place(sample)[0]
        probes = some_rows(coordinates, 4096)
        gaps = NeighborIndex(coordinates).query(probes, _NEIGHBOURS + 1, n_jobs)[0][:, -1]
        usual, sparse = np.quantile(gaps, [0.5, 0.98])
        steps = rounding_steps(some_rows(sample, 8192)) / self.scale
        radius = max((6.0, 3.0, 2.0)[space.rank - 1] * usual, 1.25 * sparse)
        # A large ball gives a tidy edge, but among few rows it would also fill real hollows.
        radius *= np.clip((np.log10(len(sample)) - 0.6) / 3, 0.6, 1)
        return float(max(radius, 0.75 * np.linalg.norm(steps)))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
