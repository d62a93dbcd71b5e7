"""What every estimator with a region can answer."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.validation import validate_points
from outskirts.predictors import Region, RegionUnion, TableModel, shares, write_reasons


class RegionEstimator(TableModel, OutlierMixin, BaseEstimator):
    """A subclass gives `region()`, with the size of its unit."""

    n_jobs: int | None

    def contains(self, X: ArrayLike) -> Mask:
        """Tell for each row whether it lies in the region."""
        points = validate_points(self, X, reset=False)
        return self.region()[0].excess(points, self.n_jobs, exact=False) <= 0

    def predict(self, X: ArrayLike) -> Indices:
        """Give 1 for each row in the region, and -1 for each outside."""
        return np.where(self.contains(X), 1, -1)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Give minus each row's distance from the region. Inside, it rises from 0 to the margin."""
        points = validate_points(self, X, reset=False)
        region, unit = self.region()
        return 0.0 - unit * region.excess(points, self.n_jobs)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Give `score_samples`, which is below 0 just for the rows outside."""
        return self.score_samples(X)

    def explain(self, X: ArrayLike) -> Floats:
        """Give each column's share of each row's distance. A row at no distance has all zeros."""
        points = validate_points(self, X, reset=False)
        return shares(self.region()[0].offsets(points)[0])

    def reasons(self, X: ArrayLike) -> list[str]:
        """Say which columns put each row outside, and by how much. A row inside gets ""."""
        points = validate_points(self, X, reset=False)
        region, unit = self.region()
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(points.shape[1])])
        return write_reasons(region, unit, points, region.excess(points, self.n_jobs), names)

    @property
    def offset_(self) -> float:
        return 0.0

    def region(self) -> tuple[Region | RegionUnion, float]:
        raise NotImplementedError
