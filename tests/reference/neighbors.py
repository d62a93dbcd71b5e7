"""Neighbours from the full table of distances."""

import numpy as np
from scipy.spatial.distance import cdist

_NAMES = {"euclidean": "sqeuclidean", "manhattan": "cityblock", "cosine": "cosine"}


def nearest(points, k, metric="euclidean", queries=None):
    table = cdist(points if queries is None else queries, points, _NAMES[metric])
    if queries is None:
        np.fill_diagonal(table, np.inf)
    indices = np.argsort(table, axis=1, kind="stable")[:, :k]
    distances = np.take_along_axis(table, indices, axis=1)
    return np.sqrt(distances) if metric == "euclidean" else distances, indices
