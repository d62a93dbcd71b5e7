"""The incremental baseline, reconstructed from the abstract of Pu, Zeng and Wang (2020)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats
from outskirts._core.stored import require, require_array
from outskirts._core.validation import validate_points
from outskirts._kernels.ibbe import grow_base
from outskirts.boundary._background_base import RegionEstimator
from outskirts.boundary._plan import Plan
from outskirts.boundary._regions import Region
from outskirts.boundary._sketch import Sketch
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import robust_scale, scaled


class IBBE(RegionEstimator):
    """Incremental background base extraction, with no anomaly step.

    A row P is inner when some base point Q has (Q - P) . (o - P) < 0, where o is the base's
    centre. Any other row joins the base, and the old base points are tested again. The test is
    approximate, so true vertices can be lost. The region is the hull of the base. With `scale`,
    angles are taken on robustly scaled columns.
    """

    def __init__(self, *, scale: bool = False, n_jobs: int | None = None) -> None:
        self.scale = scale
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        points = validate_points(self, X)
        self.centre_, spreads = robust_scale(points)
        self.scale_ = spreads if self.scale else np.full(len(spreads), spreads.max())
        self.base_points_, self.base_indices_ = points[:0], np.empty(0, np.int64)
        self.n_samples_seen_, self.offset_ = 0, 0.0
        return self._fold(points)

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        if not hasattr(self, "base_points_"):
            return self.fit(X)
        return self._fold(validate_points(self, X, reset=False))

    def check_stored(self) -> None:
        width = self.n_features_in_
        require_array(self.base_points_, np.float64, (None, width), finite=True)
        require_array(self.base_indices_, np.int64, (len(self.base_points_),))
        require_array(self.centre_, np.float64, (width,), finite=True)
        require_array(self.scale_, np.float64, (width,), finite=True)
        require(self.base_points_.size and self.scale_.min() > 0, "the base")

    def _fold(self, points: Floats) -> Self:
        old = len(self.base_points_)
        pool = np.concatenate([self.base_points_, points])
        indices = np.append(self.base_indices_, self.n_samples_seen_ + np.arange(len(points)))
        coordinates, base = scaled(pool, self.centre_, self.scale_), np.arange(len(pool))
        size = grow_base(coordinates, base, max(old, 1), coordinates[: max(old, 1)].sum(axis=0))
        self.base_points_, self.base_indices_ = pool[base[:size]], indices[base[:size]]
        self.n_samples_seen_ += len(points)
        self._drawn: dict[str, Any] = {}
        return self

    def region(self) -> tuple[Region, float]:
        drawn = self.__dict__.setdefault("_drawn", {})
        if not drawn:  # Drawn on first use: it is no part of the method that is being timed.
            points = self.base_points_[distinct_rows(self.base_points_)]
            plan = Plan.choose(points, np.inf, None)
            sketch = Sketch.draw(plan, points, np.arange(len(points)), n_jobs=self.n_jobs)
            drawn["region"] = sketch.region, plan.unit
        return drawn["region"]
