"""Exact nearest-neighbour search."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.stored import require, require_array
from outskirts._core.validation import as_points, require_count
from outskirts.neighbors._tree import KDTree

METRICS = ("euclidean", "manhattan", "cosine")
_SAFE_EXPONENT = 250  # Within 2 ** +-250, squared differences neither overflow nor vanish.


def knn(
    X: ArrayLike, k: int, metric: str = "euclidean", n_jobs: int | None = None
) -> tuple[Floats, Indices]:
    """Give the distances and row numbers of each row's `k` nearest other rows, nearest first.

    The search is exact, and of rows at the same distance the earlier comes first. `metric` is
    "euclidean", "manhattan" or "cosine".
    """
    return NeighborIndex(as_points(X), metric).neighbors(k, n_jobs)


@dataclass(frozen=True, eq=False)
class NeighborIndex:
    """Rows made ready for search. A model file keeps the rows alone, and the tree is regrown."""

    points: Floats
    metric: str = "euclidean"
    _made: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise InputError(f"metric must be one of {', '.join(METRICS)}, not {self.metric!r}.")

    @classmethod
    def build(cls, points: ArrayLike, metric: str = "euclidean", n_jobs: int | None = None) -> Self:
        """Index a copy of `points`."""
        index = cls(as_points(points).copy(), metric)
        index.tree(n_jobs)
        return index

    def query(
        self, queries: ArrayLike, k: int, n_jobs: int | None = None
    ) -> tuple[Floats, Indices]:
        """Give the distances and row numbers of each query's `k` nearest rows, nearest first."""
        k = self._require_k(k, len(self.points))
        if np.shape(queries)[:1] == (0,):
            return np.empty((0, k)), np.empty((0, k), np.int64)
        queries = as_points(queries)
        if queries.shape[1] != self.points.shape[1]:
            raise InputError(
                f"The queries have {queries.shape[1]} columns, and the indexed rows have "
                f"{self.points.shape[1]}."
            )
        return self._search(self._embed(queries), k, False, n_jobs)

    def neighbors(self, k: int, n_jobs: int | None = None) -> tuple[Floats, Indices]:
        """Like `query` for the indexed rows themselves, none being its own neighbour."""
        k = self._require_k(k, len(self.points) - 1)
        return self._search(self._embedded(), k, True, n_jobs)

    def tree(self, n_jobs: int | None = None) -> KDTree:
        """Give the kd-tree. It holds the points as they are, except as `_embed` says."""
        if "tree" not in self._made:
            self._made["tree"] = KDTree.build(self._embedded(), n_jobs)
        return self._made["tree"]

    def stored_state(self) -> dict[str, Any]:
        return {"points": self.points, "metric": self.metric}

    def check_stored(self) -> None:
        require_array(self.points, np.float64, (None, None), finite=True)
        require(self.points.size, "an empty index")

    def _search(
        self, queries: Floats, k: int, skip_self: bool, n_jobs: int | None
    ) -> tuple[Floats, Indices]:
        manhattan = self.metric == "manhattan"
        distances, indices = self.tree(n_jobs).search(queries, k, manhattan, skip_self, n_jobs)
        if self.metric == "cosine":
            distances /= 2  # Between unit vectors, the squared distance is 2 - 2 cos.
            return distances, indices
        if not manhattan:
            np.sqrt(distances, out=distances)
        if exponent := self._exponent():
            with np.errstate(over="ignore"):
                np.ldexp(distances, exponent, out=distances)
        return distances, indices

    def _embed(self, points: Floats) -> Floats:
        """Give unit vectors for cosine. Scale extreme magnitudes by a power of 2, which is exact."""
        if self.metric == "cosine":
            return _unit_vectors(points)
        with np.errstate(over="ignore"):
            return np.ldexp(points, -self._exponent()) if self._exponent() else points

    def _embedded(self) -> Floats:
        if "points" not in self._made:
            self._made["points"] = self._embed(self.points)
        return self._made["points"]

    def _exponent(self) -> int:
        if "exponent" not in self._made:
            exponent = int(np.frexp(max(self.points.max(), -self.points.min()))[1])
            self._made["exponent"] = (
                exponent - 2 * _SAFE_EXPONENT if abs(exponent) > _SAFE_EXPONENT else 0
            )
        return self._made["exponent"]

    def _require_k(self, k: int, most: int) -> int:
        if require_count("k", k) > most:
            raise InputError(
                f"k is {k}, but {len(self.points)} rows give at most {most} neighbours."
            )
        return int(k)


def _unit_vectors(points: Floats) -> Floats:
    """Rows of zeros get an axis of their own, at cosine distance 1 from every other row."""
    largest = np.abs(points).max(axis=1, keepdims=True)
    vectors = np.hstack([points / np.where(largest > 0, largest, 1), largest == 0])
    return vectors / np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
