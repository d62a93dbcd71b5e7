"""A tree of clusters over small fragments of the graph, and the rule for where to cut it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.special import expit

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._kernels import linkage
from outskirts.cluster._graph import Graph
from outskirts.cluster._ranking import Ranking

_MAIN_REACH = 4  # So few that a fragment rarely crosses a real border.
# The separation that chance gives among 1,000 rows, and its growth with more rows to try it on.
_CHANCE, _CHANCE_GROWTH = 7.05, 0.3
_DOUBT = 1.4  # The noise in a separation.
_BRIDGE_FLOW = linkage.LEAST_FLOW / 2


@dataclass(frozen=True, eq=False)
class Hierarchy:
    fragment: Indices  # Of each row.
    pairs: Indices  # The fragments that stand for the two sides of each merge.
    levels: Floats  # Each merge's separation: above 0, the sides are more likely distinct than not.

    @classmethod
    def build(
        cls, graph: Graph, ranking: Ranking, fewest_fragments: int = 1, min_size: float = 0.0
    ) -> Self:
        fragment = _fragments(graph, ranking, fewest_fragments)
        count = fragment.max() + 1
        by_density = np.argsort(graph.density, kind="stable")
        summit = np.zeros(count, np.int64)
        np.maximum.at(summit, fragment[by_density], np.arange(len(fragment)))
        summit = by_density[summit]
        groups = linkage.Groups(
            size=np.bincount(fragment).astype(np.float64),
            flatness=np.bincount(fragment, graph.flatness).astype(np.float64),
            peak=graph.density[summit],
            width=np.zeros(count),
        )
        borders = _borders(graph, ranking, fragment, summit)
        pairs, levels = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
        scratch = np.empty(len(borders.flow)), np.full(count, -1)
        linkage.merge_groups(groups, borders, float(min_size), *scratch, pairs, levels)
        linkage.raise_parents(pairs, levels, np.full(count, -np.inf))
        chance = _CHANCE + _CHANCE_GROWTH * np.log(len(fragment) / 1000)
        return cls(fragment, pairs, levels - chance)

    @cached_property
    def top_down(self) -> Indices:
        """The merges from the most separated to the least, with parents before children."""
        return np.argsort(self.levels, kind="stable")[::-1]

    @cached_property
    def _clarity(self) -> Floats:
        """For each count, how much surer its last split is than the next one would be."""
        sureness = expit(self.levels[self.top_down] / _DOUBT)
        return np.r_[0, 0, -np.diff(sureness, append=0)]

    def clarities(self, allowed: range | None) -> dict[int, float]:
        counts = range(2, len(self._clarity))
        return {k: float(self._clarity[k]) for k in counts if allowed is None or k in allowed}

    def clearest(self, allowed: range | None = None) -> int:
        """Give the count, above 1 if there is one, after which the separations fall most."""
        clarities = self.clarities(allowed)
        return max(clarities, key=clarities.__getitem__, default=1)

    def separation_of(self, count: int) -> float:
        """Give the separation of the last split that this count needs."""
        return float(
            np.append(self.levels[self.top_down], -np.inf)[min(count - 2, len(self.levels))]
        )

    def cut(self, count: int) -> Indices:
        """Label the rows with `count` clusters."""
        return self.undo(self.top_down[: count - 1])[self.fragment]

    def undo(self, merges: Indices) -> Indices:
        """Label the fragments, as they would be without these merges."""
        undone = np.zeros(len(self.levels), np.bool_)
        undone[merges] = True
        labels = np.zeros(len(self.levels) + 1, np.int64)
        linkage.cut_tree(self.pairs, undone, labels)
        return labels


def _fragments(graph: Graph, ranking: Ranking, fewest: int) -> Indices:
    order = np.lexsort((-ranking.priority, ~ranking.is_main))
    reach = np.where(ranking.is_main, min(_MAIN_REACH, graph.k), graph.k)

    def follow() -> Indices:
        fragment = np.full(len(order), -1)
        linkage.follow_leaders(graph.neighbors, order, reach, fragment)
        return fragment

    if (fragment := follow()).max() + 1 >= fewest:
        return fragment
    reach = np.minimum(reach, 1)
    reach[order[:fewest]] = 0
    return follow()


def _borders(graph: Graph, ranking: Ranking, fragment: Indices, summit: Indices) -> linkage.Borders:
    """Sum the edges between each pair of fragments, bridging parts that no edge connects."""
    count = len(summit)
    crossing = np.flatnonzero(fragment[:, None] != fragment[graph.neighbors])
    i, j = crossing // graph.k, graph.neighbors.ravel()[crossing]
    edges: tuple[np.ndarray, ...] = (
        i,
        j,
        graph.distances.ravel()[crossing],
        graph.steps.ravel()[crossing] * ranking.weight[i],
    )
    links = coo_array((np.ones(len(i)), (fragment[i], fragment[j])), (count, count))
    n_parts, part = connected_components(links, directed=False)
    if n_parts > 1:
        bridges = _bridges(graph, summit, part.astype(np.int64))
        edges = tuple(map(np.concatenate, zip(edges, bridges, strict=True)))
    i, j, length, flow = edges
    flow = flow + 1e-12
    radius = np.maximum(graph.radius[i], graph.radius[j])
    density = -2 * np.log(np.maximum(radius, length / 2))  # Of the sparser end, or of the gap.
    a, b = fragment[i], fragment[j]
    keys, border = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_inverse=True)
    is_open = np.ones(len(keys), np.bool_)
    if ranking.along_spanning_tree and len(keys):
        cost = np.log(np.maximum(radius, length))
        cost += 1 - cost.min() + (np.ptp(cost) + 1) * ~(ranking.is_main[i] & ranking.is_main[j])
        is_open = _on_spanning_tree(keys, border, cost, count)
    flows, densities = (np.bincount(border, w).astype(np.float64) for w in (flow, flow * density))
    return linkage.Borders(keys // count, keys % count, flows, densities, is_open)


def _bridges(
    graph: Graph, summit: Indices, part: Indices
) -> tuple[Indices, Indices, Floats, Floats]:
    """Join the parts by the shortest links between their fragments' densest rows."""
    parent = np.zeros(len(summit), np.int64)
    linkage.span_components(graph.points[summit], part, parent, np.full(len(summit), np.inf))
    i, j = summit[part != part[parent]], summit[parent[part != part[parent]]]
    apart = np.linalg.norm(graph.points[i] - graph.points[j], axis=1)
    gap = np.maximum(apart - graph.radius[i] - graph.radius[j], graph.radius[i])
    return i, j, gap, _BRIDGE_FLOW * np.minimum(1, graph.radius[i] * graph.radius[j] / gap**2)


def _on_spanning_tree(keys: Indices, border: Indices, cost: Floats, count: int) -> Mask:
    """Mark the borders on the minimum spanning tree, each costing as much as its cheapest edge."""
    cheapest = np.full(len(keys), np.inf)
    np.minimum.at(cheapest, border, cost)
    ends = (keys // count).astype(np.int32), (keys % count).astype(np.int32)
    a, b = np.array(minimum_spanning_tree(coo_array((cheapest, ends), (count, count))).nonzero())
    return np.isin(keys, np.minimum(a, b).astype(np.int64) * count + np.maximum(a, b))
