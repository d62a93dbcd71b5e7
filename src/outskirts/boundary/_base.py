"""The whole method on plain arrays: remove anomalies, draw the base, and fold in later rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts._core.stored import require, require_array
from outskirts.boundary._plan import Plan
from outskirts.boundary._screen import find_anomalies, learnt_rows
from outskirts.boundary._sketch import Sketch

_WINDOW_ROWS, _WINDOW_CELLS, _LEAST_WINDOW_ROWS = 8192, 2**17, 1024
_LISTED_OUTLIERS = 65_536


@dataclass(frozen=True)
class Settings:
    radius: Any = "auto"
    max_points: Any = "auto"
    detector: Callable[[Floats], Mask] | str | None = "auto"  # A function marks the anomalies.
    seed: int = 0
    n_jobs: int | None = None

    def anomalies(self, points: Floats) -> Mask:
        if self.detector is None:
            return np.zeros(len(points), bool)
        if callable(self.detector):
            return self.detector(points)
        return find_anomalies(points, self.seed, self.n_jobs)

    def plan(self, points: Floats, scale: Floats | None = None) -> Plan:
        if not len(points):
            raise InputError("The detector removed every row, so there is nothing to draw.")
        return Plan.choose(points, self.radius, self.max_points, self.n_jobs, scale)

    def surveyed_rows(self, size: int, width: int) -> Indices:
        """Give the rows that settle the detector, the scale and the radius."""
        return spread_sample(size, learnt_rows(width), self.seed)


@dataclass(frozen=True, eq=False)
class Base:
    """Rows are numbered in the order of their arrival."""

    sketch: Sketch
    n_rows: int
    n_outliers: int
    outliers: Indices  # On a long stream, only the latest.
    # Recent rows, against which new ones are judged. An anomaly among them gets another hearing.
    window: Floats
    window_indices: Indices

    @classmethod
    def fit(cls, points: Floats, settings: Settings) -> Self:
        removed = settings.anomalies(points)
        kept, outliers = np.flatnonzero(~removed), np.flatnonzero(removed)
        rows = points.take(kept, 0) if len(outliers) else points
        surveyed = settings.surveyed_rows(*points.shape)
        plan = settings.plan(points.take(surveyed[~removed[surveyed]], 0))
        sketch = Sketch.draw(plan, rows, kept, n_jobs=settings.n_jobs)
        window = spread_sample(len(points), window_rows(points), settings.seed)
        return cls(sketch, len(points), len(outliers), outliers, points[window], window)

    @property
    def base_indices(self) -> Indices:
        return self.sketch.indices[self.sketch.is_base]

    @property
    def base_points(self) -> Floats:
        return self.sketch.points[self.sketch.is_base]

    def extended(self, points: Floats, settings: Settings) -> Self:
        """Fold in a chunk. While the window holds every row so far, that is a fresh fit."""
        pool = np.concatenate([self.window, points])
        if len(self.window) == self.n_rows:
            return self.fit(pool, settings)
        indices = np.concatenate([self.window_indices, self.n_rows + np.arange(len(points))])
        removed = settings.anomalies(pool)
        undecided = np.append(
            np.isin(self.window_indices, self.outliers), np.ones(len(points), bool)
        )
        doubted = np.flatnonzero(removed & undecided)
        doubted = doubted[~self.sketch.region.contains(pool[doubted], settings.n_jobs)]
        undecided[doubted] = False
        plan = self._plan_for(pool.compress(~removed, axis=0), settings)
        joining = pool.compress(undecided, axis=0), indices[undecided]
        sketch = Sketch.draw(plan, *joining, [self.sketch], settings.n_jobs)
        earlier = np.setdiff1d(self.outliers, self.window_indices[undecided[: len(self.window)]])
        new = indices[doubted[doubted >= len(self.window)]]
        return type(self)(
            sketch,
            self.n_rows + len(points),
            self.n_outliers + len(earlier) - len(self.outliers) + len(new),
            np.concatenate([earlier[-_LISTED_OUTLIERS:], new]),
            *slide_window(self.window, self.window_indices, points, self.n_rows),
        )

    def merged(self, other: Self, n_jobs: int | None) -> Self:
        """Join two bases. The other's rows are numbered after these."""
        mine, theirs = self.sketch.plan, other.sketch.plan
        if mine.automatic != theirs.automatic or (
            not mine.automatic and mine.radius * mine.unit != theirs.radius * theirs.unit
        ):
            raise InputError("Two bases can be merged only if their radius setting is the same.")
        plan, minor = (mine, theirs) if self.n_rows >= other.n_rows else (theirs, mine)
        if np.isfinite(minor.radius):
            plan = plan.widened(minor.radius * float((minor.scale / plan.scale).max()))
        plan = replace(plan, max_points=mine.max_points)
        sketches = [self._unabridged(), other._unabridged().renumbered(self.n_rows)]
        window = np.concatenate([self.window, other.window])
        indices = np.concatenate([self.window_indices, other.window_indices + self.n_rows])
        rows = spread_sample(len(window), window_rows(window), 0)
        return type(self)(
            Sketch.draw(plan, window[:0], indices[:0], sketches, n_jobs),
            self.n_rows + other.n_rows,
            self.n_outliers + other.n_outliers,
            np.concatenate([self.outliers, other.outliers + self.n_rows]),
            window[rows],
            indices[rows],
        )

    def check_stored(self) -> None:
        require(isinstance(self.sketch, Sketch), "the base")
        require(isinstance(self.n_rows, int) and isinstance(self.n_outliers, int), "a count")
        require_array(self.outliers, np.int64, (None,))
        require_array(self.window, np.float64, (None, self.sketch.points.shape[1]), finite=True)
        require_array(self.window_indices, np.int64, (len(self.window),))

    def _plan_for(self, recent: Floats, settings: Settings) -> Plan:
        plan = self.sketch.plan
        if not plan.automatic or not len(recent):
            return plan
        # A column that was constant had no scale of its own, so the plan starts anew.
        constant = np.equal(*self.sketch.region.box)
        if (recent[:, constant] != self.sketch.region.box[0, constant]).any():
            return settings.plan(recent)
        return plan.suited_to(recent, settings.n_jobs)

    def _unabridged(self) -> Sketch:
        """Give the sketch with all its kept rows, if the window still has them."""
        if len(self.window) < self.n_rows:
            return self.sketch
        kept = np.setdiff1d(self.window_indices, self.outliers)
        return replace(
            self.sketch,
            points=self.window[kept],
            indices=kept,
            group=np.full(len(kept), -1),
            slack=np.zeros(len(kept)),
            lossless=True,
            whole=True,
        )


def window_rows(points: Floats) -> int:
    return max(_LEAST_WINDOW_ROWS, min(_WINDOW_ROWS, _WINDOW_CELLS // points.shape[1]))


def slide_window(
    window: Floats, indices: Indices, points: Floats, first: int
) -> tuple[Floats, Indices]:
    """Add a sample of `points`, numbered from `first`, and keep only the latest rows."""
    most = window_rows(points)
    rows = spread_sample(len(points), most, 0)
    joined, numbers = np.vstack([window, points[rows]]), np.append(indices, first + rows)
    return joined[-most:].copy(), numbers[-most:].copy()  # A view would hold the older rows too.
