"""Scattered noise that is plentiful enough to have been taken for clusters of its own."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.cluster._graph import SPACING_NEIGHBORS, Graph
from outskirts.neighbors import NeighborIndex

_PROBES = 256
_LEAST_SPACING = 0.8  # Beside that at a random place.
_LEAST_CONTRAST = 2.5  # In spacing, beside the real clusters.
_FEWEST_SCATTERED, _LEAST_BETWEEN, _EVEN = 8, 0.15, 1.45
_THIN, _SPARSE, _BEYOND_TAILS = 2.0, 2.5, 6.5  # Times the spacing in a cluster.
_LEAST_REMOTE = 0.38  # Half of even scatter is remoter than the median place. Tails hug a cluster.
_SCATTER = 0.35  # Of the background's spacing.


def is_background(graph: Graph, labels: Indices) -> Mask:
    """Mark the clusters that are as sparse as a random place, and lie around much denser ones.

    A sparse ring or shell is not marked, since random places are mostly far from it.
    """
    none = np.zeros(labels.max() + 1, np.bool_)
    spacing = medians(graph.spacing, labels)
    if graph.k < SPACING_NEIGHBORS or spacing.max() < _LEAST_CONTRAST * spacing.min():
        return none
    least = _LEAST_SPACING * np.median(_at_random(graph)[1])
    is_sparse = spacing > least
    if is_sparse.all() or not is_sparse.any():
        return none
    if spacing[is_sparse].min() < _LEAST_CONTRAST * np.median(spacing[labels][~is_sparse[labels]]):
        return none
    low, high = np.quantile(graph.points[graph.spacing > least], [0.05, 0.95], axis=0)
    dense = graph.points[~is_sparse[labels]]
    is_inside = ((low <= dense) & (dense <= high)).all(axis=1)
    return is_sparse if is_inside.mean() > 0.5 else none


def is_scatter(graph: Graph, usual: Floats) -> Mask:
    """Mark the rows that are little denser than an even background, if there is one.

    There is one if random places between the clusters get no emptier with their distance from
    them, as they would among the clusters' own tails. `usual` is the spacing in each row's cluster.
    """
    none, is_thin = np.zeros(len(usual), np.bool_), graph.spacing > _THIN * usual
    if graph.k < SPACING_NEIGHBORS or is_thin.sum() < _FEWEST_SCATTERED:
        return none
    probes, spacing = _at_random(graph)
    dense = NeighborIndex(graph.points[~is_thin])
    remoteness = dense.query(probes, 1, 1)[0][:, 0]
    between = np.flatnonzero(remoteness > _THIN * np.median(usual))
    if len(between) < _LEAST_BETWEEN * _PROBES:
        return none
    _, near, far = map(
        np.median, np.array_split(spacing[between[np.argsort(remoteness[between])]], 3)
    )
    is_remote = dense.query(graph.points[is_thin], 1, 1)[0] > np.median(remoteness[between])
    could_be_tails = far < _BEYOND_TAILS * np.median(usual) and is_remote.mean() < _LEAST_REMOTE
    if far > _EVEN * near or could_be_tails:
        return none
    return graph.spacing > np.maximum(_SCATTER * far, _SPARSE * usual)


def _at_random(graph: Graph) -> tuple[Floats, Floats]:
    """Give some random places, and the spacing there."""
    low, high = np.quantile(graph.points, [0.002, 0.998], axis=0)
    probes = np.random.default_rng(0).uniform(low, high, (_PROBES, len(low)))
    return probes, NeighborIndex(graph.points).query(probes, SPACING_NEIGHBORS, 1)[0].mean(axis=1)


def medians(values: Floats, labels: Indices) -> Floats:
    """Give the median for each label, all of which must occur."""
    sizes = np.bincount(labels)
    return values[np.lexsort((values, labels))[sizes.cumsum() - sizes + sizes // 2]]
