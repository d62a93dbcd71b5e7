"""A graph for curves that run side by side or cross, which the nearest neighbours would join."""

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._kernels.tangents import find_tangents
from outskirts.cluster._graph import Graph

_CANDIDATES, _KEPT, _ROUNDS = 18, 8, 3
_SIDEWAYS_COST = 100  # In squared distance.
_LEAST_ALIGNMENT = 0.75  # The mean squared cosine, which is 0.5 in an evenly filled plane.


def along_curves(graph: Graph) -> Graph | None:
    """Keep the few neighbours that are near along both rows' tangents, if the rows form curves."""
    graph = graph.narrowed(min(graph.k, _CANDIDATES))
    trust = np.ones_like(graph.distances)
    for _ in range(_ROUNDS):  # A neighbour counts for more when its own curve leads here.
        mine, theirs = _alignments(graph, graph.steps * trust)
        if np.median((mine * graph.steps).sum(axis=1)) < _LEAST_ALIGNMENT:
            return None
        trust = np.square(np.square(theirs)) + 1e-3
    distances = graph.distances * np.sqrt(1 + _SIDEWAYS_COST * (2 - mine - theirs))
    kept = np.arange(len(distances))[:, None], np.argsort(distances, axis=1)[:, :_KEPT]
    return Graph(graph.points, distances[kept], graph.neighbors[kept], graph.unit)


def _alignments(graph: Graph, weights: Floats) -> tuple[Floats, Floats]:
    """Give each edge's squared cosine with the tangents at its start and at its end."""
    points, neighbors = graph.points, graph.neighbors
    tangents = np.zeros_like(points)
    find_tangents(points, neighbors, weights, np.empty((graph.k, points.shape[1])), tangents)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-300
    mine, theirs = np.zeros((2, *neighbors.shape))
    for column, tangent in zip(points.T, tangents.T, strict=True):
        way = (column[neighbors] - column[:, None]) / graph.distances
        mine += way * tangent[:, None]
        theirs += way * tangent[neighbors]
    return np.minimum(mine**2, 1), np.minimum(theirs**2, 1)
