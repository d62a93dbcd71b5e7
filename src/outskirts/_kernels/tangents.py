"""The direction in which a curve runs through each row."""

import math

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel


@kernel
def find_tangents(
    points: Floats, neighbors: Indices, weights: Floats, ways: Floats, tangents: Floats
) -> None:
    """Let the weighted neighbours vote on the ways to them, and average those near the winner.

    A vote falls off as the eighth power of the cosine, so where curves cross, one of them wins
    rather than their mean. `ways` (neighbours by columns) is scratch; `tangents` arrives as 0.
    """
    k, columns = ways.shape
    for row in range(len(points)):
        for a in range(k):
            square = 1e-300
            for c in range(columns):
                ways[a, c] = points[neighbors[row, a], c] - points[row, c]
                square += ways[a, c] ** 2
            for c in range(columns):
                ways[a, c] /= math.sqrt(square)
        winner, most = 0, 0.0
        for a in range(k):
            votes = 0.0
            for b in range(k):
                votes += weights[row, b] * _cosine(ways, a, b) ** 8
            if votes * weights[row, a] > most:
                winner, most = a, votes * weights[row, a]
        for b in range(k):
            pull = weights[row, b] * _cosine(ways, winner, b) ** 9  # Odd, to turn opposite ways.
            for c in range(columns):
                tangents[row, c] += pull * ways[b, c]


@kernel(inline="always")
def _cosine(ways: Floats, a: int, b: int) -> float:
    total = 0.0
    for c in range(ways.shape[1]):
        total += ways[a, c] * ways[b, c]
    return total
