"""Outlier scores from a row's nearest training rows. Higher is more outlying."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Shape
from outskirts.neighbors import NeighborIndex

_LARGEST = np.finfo(np.float64).max


class KthDistance(Predictor):
    """The distance to the k-th nearest row, passing over one that equals the row scored."""

    index: Annotated[NeighborIndex, Has(n_rows="rows")]
    k: Annotated[int, Range(least=1, below="rows")]

    @property
    def width(self) -> int:
        return self.index.width

    def score(self, points: Floats, n_jobs: int | None = None) -> Floats:
        found = self.index.query_others(points, self.k, n_jobs)
        with np.errstate(over="ignore"):
            return np.minimum(self._score(points, *found, n_jobs), _LARGEST)

    def _score(
        self, points: Floats, distances: Floats, indices: Indices, own: Indices, n_jobs: int | None
    ) -> Floats:
        return distances[:, -1]


class OutlierFactor(KthDistance):
    """The density at a row's neighbours, over its own."""

    radii: Annotated[Floats, Shape("rows"), ANY_FLOAT]
    densities: Annotated[Floats, Shape("rows"), ANY_FLOAT]

    @staticmethod
    def reach(radii: Floats, distances: Floats, indices: Indices) -> Floats:
        """Give each row's mean reachability distance, which is 1 over its density."""
        theirs = radii[indices]
        return np.maximum(theirs, distances, out=theirs).mean(axis=1)

    def _score(
        self, points: Floats, distances: Floats, indices: Indices, own: Indices, n_jobs: int | None
    ) -> Floats:
        return self.reach(self.radii, distances, indices) * self.densities[indices].mean(axis=1)


class ReverseCount(KthDistance):
    """Minus the number of other rows whose radius reaches a row, plus a fraction to break ties."""

    radii: Annotated[Floats, Shape("rows"), ANY_FLOAT]
    usual_radius: Annotated[float, Range(above=0), ANY_FLOAT]

    def tie_breaker(self, radii: Floats) -> Floats:
        stretch = np.log1p(np.minimum(radii / self.usual_radius, _LARGEST))
        return stretch / (1 + stretch)

    def _score(
        self, points: Floats, distances: Floats, indices: Indices, own: Indices, n_jobs: int | None
    ) -> Floats:
        counts = self.index.count_covering(points, self.radii, n_jobs) - (own >= 0)
        return self.tie_breaker(distances[:, -1]) - counts
