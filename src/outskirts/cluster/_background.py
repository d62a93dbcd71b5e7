"""Scattered noise that is plentiful enough to have been taken for clusters of its own."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.cluster._graph import SPACING_NEIGHBORS, Graph
from outskirts.neighbors import NeighborIndex

_PROBES = 256
_LEAST_SPACING = 0.8  # Beside that at a random place.
_LEAST_CONTRAST = 2.5  # In spacing, beside the real clusters.


def is_background(graph: Graph, labels: Indices) -> Mask:
    """Mark the clusters that are as sparse as a random place, and lie around much denser ones.

    A sparse ring or shell is not marked, since random places are mostly far from it.
    """
    none = np.zeros(labels.max() + 1, np.bool_)
    spacing = medians(graph.spacing, labels)
    if graph.k < SPACING_NEIGHBORS or spacing.max() < _LEAST_CONTRAST * spacing.min():
        return none
    low, high = np.quantile(graph.points, [0.002, 0.998], axis=0)
    probes = np.random.default_rng(0).uniform(low, high, (_PROBES, len(low)))
    at_random = NeighborIndex(graph.points).query(probes, SPACING_NEIGHBORS, 1)[0].mean(axis=1)
    least = _LEAST_SPACING * np.median(at_random)
    is_sparse = spacing > least
    if is_sparse.all() or not is_sparse.any():
        return none
    if spacing[is_sparse].min() < _LEAST_CONTRAST * np.median(spacing[labels][~is_sparse[labels]]):
        return none
    low, high = np.quantile(graph.points[graph.spacing > least], [0.05, 0.95], axis=0)
    dense = graph.points[~is_sparse[labels]]
    is_inside = ((low <= dense) & (dense <= high)).all(axis=1)
    return is_sparse if is_inside.mean() > 0.5 else none


def medians(values: Floats, labels: Indices) -> Floats:
    """Give the median for each label, all of which must occur."""
    sizes = np.bincount(labels)
    return values[np.lexsort((values, labels))[sizes.cumsum() - sizes + sizes // 2]]
