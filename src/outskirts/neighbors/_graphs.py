"""The neighbourhoods that derive from the k nearest, as sparse graphs: row i lists i's members."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from outskirts._core.arrays import Indices
from outskirts._core.threads import map_ranges
from outskirts._core.validation import as_points
from outskirts.neighbors._index import NeighborIndex, knn

_FIRST_NATURAL_K = 15
_MOST_NATURAL_K = 255


def reverse(
    X: ArrayLike, k: int, metric: str = "euclidean", n_jobs: int | None = None
) -> csr_array:
    """Link each row to the rows that have it among their `k` nearest. Every link weighs 1.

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
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        Row i lists the rows that i is linked to.

    Examples
    --------
    >>> from outskirts.neighbors import reverse
    >>> reverse([[0], [1], [3], [9]], 1).sum(axis=1)
    array([1., 2., 1., 0.])
    """
    return _links(knn(X, k, metric, n_jobs)[1]).T.tocsr()


def mutual(X: ArrayLike, k: int, metric: str = "euclidean", n_jobs: int | None = None) -> csr_array:
    """Link the rows that are among each other's `k` nearest. Every link weighs 1.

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
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        Row i lists the rows that i is linked to.

    Examples
    --------
    >>> from outskirts.neighbors import mutual
    >>> mutual([[0], [1], [3], [9]], 1).sum(axis=1)
    array([1., 1., 0., 0.])
    """
    return _both_ways(knn(X, k, metric, n_jobs)[1])


def shared(X: ArrayLike, k: int, metric: str = "euclidean", n_jobs: int | None = None) -> csr_array:
    """Weigh each link to or from a `k`-nearest neighbour by how many neighbours its ends share.

    Rows that share none are not linked.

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
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        Row i lists the rows that i is linked to.

    Examples
    --------
    >>> from outskirts.neighbors import shared
    >>> shared([[0], [1], [3], [9]], 2).toarray()[0]
    array([0., 1., 1., 0.])
    """
    indices = knn(X, k, metric, n_jobs)[1]

    def overlaps(start: int, stop: int) -> Indices:
        counts = np.empty((stop - start, k), np.int64)
        for place in range(k):
            both = np.sort(np.hstack([indices[start:stop], indices[indices[start:stop, place]]]))
            counts[:, place] = (both[:, 1:] == both[:, :-1]).sum(axis=1)
        return counts

    graph = _links(indices, np.concatenate(map_ranges(overlaps, len(indices), n_jobs)))
    return graph.maximum(graph.T).tocsr()


def natural(X: ArrayLike, metric: str = "euclidean", n_jobs: int | None = None) -> csr_array:
    """Give the mutual graph at a k that the data choose.

    k grows, to at most 255, until the number of rows with no reverse neighbour stops falling.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite numbers.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        How distance is measured. Columns are not scaled.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_samples, n_samples)
        Row i lists the rows that i is linked to.

    Examples
    --------
    >>> from outskirts.neighbors import natural
    >>> natural([[0], [1], [3], [9]]).sum(axis=1)
    array([2., 2., 2., 0.])
    """
    index = NeighborIndex(as_points(X), metric)
    size = len(index.points)
    most = min(_MOST_NATURAL_K, max(size - 1, 1))
    listed = np.zeros(size, bool)
    indices = index.neighbors(min(_FIRST_NATURAL_K, most), n_jobs)[1]
    for k in range(1, most + 1):
        if k > indices.shape[1]:
            indices = index.neighbors(min(2 * k - 1, most), n_jobs)[1]
        stalled = listed[indices[:, k - 1]].all()
        listed[indices[:, k - 1]] = True
        if stalled or listed.all():
            break
    return _both_ways(indices[:, :k])


def _links(indices: Indices, weights: Indices | None = None) -> csr_array:
    size, k = indices.shape
    data = np.ones(indices.size) if weights is None else weights.ravel().astype(np.float64)
    return csr_array((data, indices.ravel(), np.arange(size + 1) * k), shape=(size, size))


def _both_ways(indices: Indices) -> csr_array:
    graph = _links(indices)
    return graph.multiply(graph.T).tocsr()
