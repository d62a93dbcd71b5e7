"""Where the two methods differ: which rows lead, and how their fragments may be joined."""

from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.cluster._graph import Graph

_RESTART = 0.1
_PAGERANK_TOLERANCE = 1e-4  # Of the mean change, where the mean importance is 1.


@dataclass(frozen=True, eq=False)
class Ranking:
    is_main: Mask  # Main rows form the fragments, and the others then follow them.
    priority: Floats  # Within each kind, higher rows are placed first.
    weight: Floats  # Scales the flow out of each row; near 1 for a typical row.
    along_spanning_tree: bool  # Otherwise any two adjacent groups may merge.

    def take(self, rows: Indices) -> "Ranking":
        return Ranking(
            self.is_main[rows], self.priority[rows], self.weight[rows], self.along_spanning_tree
        )

    def joined(self, other: "Ranking") -> "Ranking":
        return Ranking(
            np.r_[self.is_main, other.is_main],
            np.r_[self.priority, other.priority],
            np.r_[self.weight, other.weight],
            self.along_spanning_tree,
        )


def by_importance(graph: Graph) -> Ranking:
    """Rank rows by PageRank: the time that a random walker spends on them."""
    importance = _pagerank(graph)
    share = np.clip(_knee(graph.distances[:, -1]), 0.5, 0.9)
    is_main = importance >= np.quantile(importance, 1 - share)
    return Ranking(is_main, importance, importance, along_spanning_tree=False)


def by_density(graph: Graph, core_share: float, core_radius: float | None) -> Ranking:
    """Take as the core the rows that are dense beside their neighbours, or within a radius."""
    compactness = graph.density - graph.density[graph.neighbors].mean(axis=1)
    if core_radius is None:
        is_core = compactness >= np.quantile(compactness, 1 - core_share)
    else:
        is_core = graph.radius * graph.unit <= core_radius
    priority = np.where(is_core, graph.density, graph.density + compactness)
    dimension = 1 / max(graph.flatness.mean(), 0.05)
    relative_density = np.exp(np.clip(compactness * dimension / 2, -20, 5))
    return Ranking(is_core, priority, relative_density, along_spanning_tree=True)


def _pagerank(graph: Graph) -> Floats:
    arrivals, visits, change = graph.moves.T, np.ones(len(graph.points)), np.inf
    while change > _PAGERANK_TOLERANCE:  # Each round shrinks it by at least the restart rate.
        previous, visits = visits, _RESTART + (1 - _RESTART) * (arrivals @ visits)
        change = np.abs(visits - previous).mean()
    return visits


def _knee(values: Floats) -> float:
    """Give the share of the sorted values before the one that lies farthest below their chord."""
    curve = np.sort(values)
    return float((np.linspace(curve[0], curve[-1], len(curve)) - curve).argmax() + 1) / len(curve)
