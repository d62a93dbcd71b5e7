"""The kd-tree behind the neighbour search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, aligned
from outskirts._core.threads import map_ranges
from outskirts._kernels.kdtree import (
    NO_ROW,
    count_packets,
    find_leaves,
    search_packets,
    split_nodes,
)
from outskirts._kernels.lanes import LANES, LIST_STEP

_CELLS_PER_TASK = 50_000  # Less work than this is not worth handing to a thread.


@dataclass(frozen=True, eq=False)
class KDTree:
    """A complete binary tree in heap order: node i has the children 2i + 1 and 2i + 2.

    With L leaves, nodes 0 to L - 2 are inner, and node L - 1 + b is the leaf that owns block b.
    Every leaf holds `LANES` (64) rows, except that the last may hold fewer.
    """

    order: Indices  # (rows,): node i holds the rows order[start[i] : start[i] + size[i]]
    start: Indices  # (nodes,)
    size: Indices  # (nodes,)
    lower: Floats  # (nodes, columns): the tight box around a node's rows
    upper: Floats  # (nodes, columns)
    first_row: Indices  # (nodes,): the lowest row number in a node
    split_column: Indices  # (L - 1,)
    split_value: Floats  # (L - 1,): left child <= split_value <= right child
    blocks: Floats  # (L, columns, LANES): each leaf's points by column, padded with NaN
    block_rows: Indices  # (L, LANES): their row numbers, padded with NO_ROW

    @classmethod
    def build(cls, points: Floats, n_jobs: int | None = None) -> Self:
        """Split each node along its widest column, one level at a time."""
        rows, columns = points.shape
        leaves = -(-rows // LANES)
        inner, nodes = leaves - 1, 2 * leaves - 1
        levels = _levels(nodes)
        start, size = _node_ranges(rows, levels)
        order, keys = np.arange(rows), np.empty(rows)
        lower, upper = np.empty((nodes, columns)), np.empty((nodes, columns))
        first_row, split_column = np.empty(nodes, np.int64), np.empty(inner, np.int64)
        blocks = aligned((leaves, columns, LANES), np.nan)
        block_rows = aligned((leaves, LANES), NO_ROW)
        arrays = start, size, lower, upper, first_row, split_column, blocks, block_rows

        def split(level: Indices) -> None:
            map_ranges(
                lambda a, b: split_nodes(level[a:b], points, order, keys, *arrays),
                len(level),
                n_jobs,
                grain=1 + _CELLS_PER_TASK // (columns * int(size[level[0]])),
            )

        for level in levels:
            split(level)
        left = 2 * np.arange(inner) + 1
        split_value = upper[left, split_column] / 2 + lower[left + 1, split_column] / 2
        boxes = lower, upper, first_row
        return cls(order, start, size, *boxes, split_column, split_value, blocks, block_rows)

    def search(
        self, queries: Floats, k: int, manhattan: bool, skip_self: bool, n_jobs: int | None
    ) -> tuple[Floats, Indices]:
        """Give each query's k nearest rows, with Euclidean distances squared.

        With `skip_self` the queries are the tree's own points, and none is its own neighbour.
        """
        if skip_self:
            order = self.order
            edges = np.append(np.sort(self.start[len(self.split_column) :]), len(order))
        else:
            order, edges = self._packets(queries, n_jobs)
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        tree = self._walked

        def answer(first: int, stop: int) -> None:
            scratch = _scratch(queries.shape[1], k + skip_self)
            mine = edges[first : stop + 1]
            search_packets(
                queries, order, mine, tree, manhattan, skip_self, scratch, distances, indices
            )

        map_ranges(answer, len(edges) - 1, n_jobs, grain=8)
        return distances, indices

    def count_covering(
        self, queries: Floats, radii: Floats, manhattan: bool, n_jobs: int | None
    ) -> Indices:
        """Count the rows within their own radius of each query, Euclidean radii being squared."""
        block_radii = radii[np.minimum(self.block_rows, len(radii) - 1)]
        node_radius = np.concatenate([np.empty(len(self.split_column)), block_radii.max(axis=1)])
        for level in _levels(len(node_radius))[:0:-1]:
            left = level[::2]
            node_radius[left // 2] = np.maximum(node_radius[left], node_radius[left + 1])
        order, edges = self._packets(queries, n_jobs)
        counts = np.zeros(len(queries), np.int64)

        def count(first: int, stop: int) -> None:
            reach = node_radius, block_radii, _scratch(queries.shape[1], 0)
            mine = edges[first : stop + 1]
            count_packets(queries, order, mine, self._walked, manhattan, *reach, counts)

        map_ranges(count, len(edges) - 1, n_jobs, grain=8)
        return counts

    @property
    def _walked(self) -> tuple[np.ndarray, ...]:
        boxes = self.lower, self.upper, self.first_row
        return *boxes, self.split_column, self.split_value, self.blocks, self.block_rows

    def _packets(self, queries: Floats, n_jobs: int | None) -> tuple[Indices, Indices]:
        """Sort queries by the leaf they fall in, and cut each leaf's run into packets."""
        leaves = np.empty(len(queries), np.int64)
        map_ranges(
            lambda a, b: find_leaves(
                queries[a:b], self.split_column, self.split_value, leaves[a:b]
            ),
            len(queries),
            n_jobs,
            grain=8192,
        )
        order = np.argsort(leaves)
        leaves = leaves[order]
        place_in_run = np.arange(len(leaves)) - np.searchsorted(leaves, leaves)
        return order, np.append(np.flatnonzero(place_in_run % LANES == 0), len(leaves))


def _levels(nodes: int) -> list[Indices]:
    return [np.arange(2**i - 1, min(2 ** (i + 1) - 1, nodes)) for i in range(nodes.bit_length())]


def _node_ranges(rows: int, levels: list[Indices]) -> tuple[Indices, Indices]:
    nodes = int(levels[-1][-1]) + 1
    start, size = np.zeros(nodes, np.int64), np.full(nodes, LANES)
    size[-1] -= -rows % LANES
    for level in levels[:0:-1]:
        left = level[::2]
        size[left // 2] = size[left] + size[left + 1]
    for level in levels[1:]:
        left = level[::2]
        start[left] = start[left // 2]
        start[left + 1] = start[left] + size[left]
    return start, size


def _scratch(columns: int, k: int) -> tuple[np.ndarray, ...]:
    lists = LANES, k + -k % LIST_STEP
    packet, best, best_rows = (
        aligned((columns, LANES), 0.0),
        aligned(lists, 0.0),
        aligned(lists, 0),
    )
    bounds, measured = aligned((2, LANES), 0.0)
    bound_rows, stack = aligned((2, LANES), 0)  # A stack is no deeper than the tree.
    return packet, best, best_rows, bounds, bound_rows, measured, stack
