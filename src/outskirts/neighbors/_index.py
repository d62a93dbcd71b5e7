"""Exact nearest-neighbour search."""

from dataclasses import field
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.schema import Predictor, Shape
from outskirts._core.validation import as_points, require_count
from outskirts.neighbors._products import search_by_products, suits_products
from outskirts.neighbors._tree import KDTree

METRICS = ("euclidean", "manhattan", "cosine")
_SAFE_EXPONENT = 250  # Within 2 ** +-250, squared differences neither overflow nor vanish.


def knn(
    X: ArrayLike, k: int, metric: str = "euclidean", n_jobs: int | None = None
) -> tuple[Floats, Indices]:
    """Find each row's `k` nearest other rows.

    The search is exact, and of rows at the same distance the earlier comes first.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite numbers.
    k : int
        The number of neighbours, below the number of rows.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        How distance is measured. Columns are not scaled.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Returns
    -------
    distances, indices : ndarray of shape (n_samples, k)
        The neighbours' distances and row numbers, nearest first.

    Examples
    --------
    >>> from outskirts.neighbors import knn
    >>> distances, indices = knn([[0], [1], [3]], 1)
    >>> distances.ravel(), indices.ravel()
    (array([1., 1., 2.]), array([1, 0, 1]))
    """
    return NeighborIndex(as_points(X), metric).neighbors(k, n_jobs)


class NeighborIndex(Predictor):
    """Rows made ready for search. A model file keeps the rows alone, and the tree is regrown.

    Parameters
    ----------
    points : ndarray of shape (n_samples, n_features)
        Finite float64 rows, which are not copied. `build` takes any array-like, and copies it.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        How distance is measured. Columns are not scaled.

    Attributes
    ----------
    n_rows, width : int
        The shape of `points`.

    Examples
    --------
    >>> from outskirts.neighbors import NeighborIndex
    >>> NeighborIndex.build([[0], [1], [3]]).query([[2.5]], 2)
    (array([[0.5, 1.5]]), array([[2, 1]]))
    """

    points: Annotated[Floats, Shape("rows", "columns")]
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

    @property
    def n_rows(self) -> int:
        return len(self.points)

    @property
    def width(self) -> int:
        return self.points.shape[1]

    def query(
        self, queries: ArrayLike, k: int, n_jobs: int | None = None
    ) -> tuple[Floats, Indices]:
        """Give the distances and row numbers of each query's `k` nearest rows, nearest first."""
        k = self._require_k(k, len(self.points))
        if np.shape(queries)[:1] == (0,):
            return np.empty((0, k)), np.empty((0, k), np.int64)
        return self._search(self._embed(self._as_queries(queries)), k, False, n_jobs)

    def query_others(
        self, queries: ArrayLike, k: int, n_jobs: int | None = None
    ) -> tuple[Floats, Indices, Indices]:
        """Like `query`, but pass over one indexed row that equals the query, if there is one.

        An indexed row thus gets the distances that `neighbors` gives it. The third array holds the
        row passed over, or -1.
        """
        distances, indices = self.query(queries, k + 1, n_jobs)
        equal = distances[:, :1] == 0
        return (
            np.where(equal, distances[:, 1:], distances[:, :-1]),
            np.where(equal, indices[:, 1:], indices[:, :-1]),
            np.where(equal[:, 0], indices[:, 0], -1),
        )

    def count_covering(
        self, queries: ArrayLike, radii: Floats, n_jobs: int | None = None
    ) -> Indices:
        """Count the indexed rows that have each query within their own radius, or on it."""
        if np.shape(radii) != self.points.shape[:1]:
            raise InputError(f"There must be one radius for each of {len(self.points)} rows.")
        if self.metric == "cosine":
            reach = 2.0 * np.asarray(radii)
        else:
            reach = np.ldexp(np.asarray(radii, dtype=np.float64), -self._exponent())
            reach = reach**2 if self.metric == "euclidean" else reach
        reach *= 1 + 1e-15  # A radius that came from a square root still reaches its own neighbour.
        embedded = self._embed(self._as_queries(queries))
        return self.tree(n_jobs).count_covering(embedded, reach, self.metric == "manhattan", n_jobs)

    def neighbors(self, k: int, n_jobs: int | None = None) -> tuple[Floats, Indices]:
        """Like `query` for the indexed rows themselves, none being its own neighbour."""
        k = self._require_k(k, len(self.points) - 1)
        return self._search(self._embedded(), k, True, n_jobs)

    def tree(self, n_jobs: int | None = None) -> KDTree:
        """Give the kd-tree. It holds the points as they are, except as `_embed` says."""
        if "tree" not in self._made:
            self._made["tree"] = KDTree.build(self._embedded(), n_jobs)
        return self._made["tree"]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.points, self.metric)  # The tree is quicker to regrow than to send.

    def _as_queries(self, queries: ArrayLike) -> Floats:
        queries = as_points(queries)
        if queries.shape[1] != self.points.shape[1]:
            raise InputError(
                f"The queries have {queries.shape[1]} columns, and the indexed rows have "
                f"{self.points.shape[1]}."
            )
        return queries

    def _search(
        self, queries: Floats, k: int, skip_self: bool, n_jobs: int | None
    ) -> tuple[Floats, Indices]:
        manhattan = self.metric == "manhattan"
        tree = self.tree(n_jobs)
        if manhattan or not suits_products(tree, queries, k):
            distances, indices = tree.search(queries, k, manhattan, skip_self, n_jobs)
        else:
            points = self._embedded()
            distances, indices = search_by_products(points, tree, queries, k, skip_self, n_jobs)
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
        """Give unit vectors for cosine. Scale extreme magnitudes, exactly, by a power of 2."""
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
