"""Each row's neighbours, and the density and random walk that they define."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from outskirts._core.arrays import Floats, Indices
from outskirts.neighbors import knn

_LONGEST = 1e30  # Points are scaled to a spread near 1, so this only keeps logarithms finite.
_SMOOTHING_STEPS = 6
SPACING_NEIGHBORS = 4


def neighbor_count(n_rows: int) -> int:
    """Grow slowly with the rows, so that estimates get both steadier and more local."""
    wanted = min(round(18 * (n_rows / 1000) ** 0.2), n_rows // 4)
    return min(max(wanted, 3), n_rows - 1)


@dataclass(frozen=True, eq=False)
class Graph:
    points: Floats
    distances: Floats
    neighbors: Indices
    unit: float  # The length, in the input's units, of 1 in `points` and `distances`.

    @classmethod
    def build(cls, points: Floats, n_jobs: int | None) -> Self:
        """Link at least two rows that are not all equal, once centred and scaled."""
        halves = points / 2 - np.median(points / 2, axis=0)  # Halves cannot overflow.
        sizes = np.abs(halves).max(axis=1)
        unit = float(np.median(sizes[sizes > 0]))
        points = np.clip(halves, -unit * _LONGEST, unit * _LONGEST) / unit
        distances, neighbors = knn(points, neighbor_count(len(points)), n_jobs=n_jobs)
        return cls(points, np.maximum(distances, 1 / _LONGEST), neighbors, 2 * unit)

    @property
    def k(self) -> int:
        return self.neighbors.shape[1]

    def narrowed(self, k: int) -> "Graph":
        distances, neighbors = self.distances[:, :k].copy(), self.neighbors[:, :k].copy()
        return Graph(self.points, distances, neighbors, self.unit)

    @cached_property
    def radius(self) -> Floats:
        """The mean distance to a row's neighbours."""
        return self.distances.mean(axis=1)

    @cached_property
    def spacing(self) -> Floats:
        """The mean distance to so few neighbours that a stray row borrows none from a cluster."""
        return self.distances[:, :SPACING_NEIGHBORS].mean(axis=1)

    @cached_property
    def density(self) -> Floats:
        """The log density, as if in a plane: the true power would magnify noise in wide tables."""
        return -2 * np.log(self.radius)

    @cached_property
    def flatness(self) -> Floats:
        """One over the local dimension, from how fast the neighbours' distances grow."""
        logs = np.log(self.distances)
        return np.minimum((logs[:, -1:] - logs).sum(axis=1) / max(1, self.k - 1), 2)

    @cached_property
    def steps(self) -> Floats:
        """The chance that a walker moves from a row to each of its neighbours."""
        cost = self.distances**2 / (self.radius[:, None] * self.radius[self.neighbors])
        weights = np.exp(cost.min(axis=1, keepdims=True) - cost)
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def moves(self) -> csr_array:
        """`steps` as a matrix from rows to rows."""
        n_rows = len(self.points)
        starts = np.arange(n_rows + 1) * self.k
        return csr_array((self.steps.ravel(), self.neighbors.ravel(), starts), (n_rows, n_rows))

    def smooth(self, labels: Indices) -> Indices:
        """Give each row the cluster in which a short walk from it most likely ends.

        Borders then no longer follow the edges of fragments. A cluster that would lose most of its
        rows is too small to hold a walk, and keeps them.
        """
        n_rows, sizes = len(labels), np.bincount(labels)
        ends = csr_array((np.ones(n_rows), labels, np.arange(n_rows + 1)))
        for _ in range(_SMOOTHING_STEPS):
            ends = self.moves @ ends
        likeliest = np.lexsort((-ends.data, ends.tocoo().row))[ends.indptr[:-1]]
        smoothed = ends.indices[likeliest]
        is_fading = np.bincount(labels, smoothed == labels) < sizes / 2
        return np.where(is_fading[labels], labels, smoothed)
