"""Random trees whose every node knows the box around its rows.

Nodes are in preorder, tree after tree. A node's left child follows it, and `right` gives the other.
A leaf has 0 there. Values above `cut` go right.
"""

from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Floats32, Indices, Indices32
from outskirts._core.kernel import kernel
from outskirts._kernels.lanes import BOX_LANES, add_excess
from outskirts._kernels.trees import _uniform

_BLOCK = 256  # Rows that descend a tree together, so that none waits for its own next node.

u32 = np.uint32


class Nodes(NamedTuple):
    column: Indices32
    cut: Floats32
    right: Indices32


@kernel
def grow_trees(
    columns: Floats32, leaf_rows: int, most_depth: int, seed: int, nodes: Nodes, roots: Indices
) -> int:
    """Split a random column that varies, at a uniform point. Give the number of nodes."""
    width, size = columns.shape
    rows, order = np.empty(size, np.int32), np.empty(width, np.int64)
    stack, state = np.empty((most_depth + 2, 4), np.int64), np.empty(1, np.uint64)
    state[0], node = seed, 0
    for i in range(size):
        rows[i] = i
    for j in range(width):
        order[j] = j
    for tree in range(len(roots)):
        roots[tree], top = node, 0
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, size, 0, -1
        while top >= 0:
            start, stop, depth, parent = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
            top -= 1
            if parent >= 0:
                nodes.right[parent] = node
            untried = width if stop - start > leaf_rows and depth < most_depth else 0
            low = high = np.float32(0)
            while untried and not low < high:
                pick, untried = int(_uniform(state) * untried), untried - 1
                order[pick], order[untried] = order[untried], order[pick]
                chosen, low, high = order[untried], np.float32(np.inf), np.float32(-np.inf)
                for i in range(start, stop):
                    value = columns[chosen, u32(rows[i])]
                    low, high = min(low, value), max(high, value)
            if low < high:
                cut = np.float32(low + _uniform(state) * (high - low))
                cut, border = cut if cut < high else low, start
                for i in range(start, stop):
                    row = rows[i]
                    rows[i], rows[border] = rows[border], row
                    border += columns[chosen, u32(row)] <= cut
                nodes.column[node], nodes.cut[node] = chosen, cut
                for side in range(
                    2
                ):  # The right half waits, and then tells its parent where it is.
                    top += 1
                    stack[top, 0], stack[top, 1] = (start, border) if side else (border, stop)
                    stack[top, 2], stack[top, 3] = depth + 1, -1 if side else node
            node += 1
    return node


@kernel(_nrt=False)
def enclose(
    points: Floats32, nodes: Nodes, roots: Indices, boxes: Floats32, counts: Floats32
) -> None:
    """Widen each node's box, from empty, to hold the points that reach it, and count them."""
    for root in roots:
        for i in range(len(points)):
            node = root
            while nodes.right[node]:
                above = points[i, nodes.column[node]] > nodes.cut[node]
                node = np.int64(nodes.right[node]) if above else node + 1
            counts[node] += 1
            for j in range(points.shape[1]):
                boxes[node, 0, j] = min(boxes[node, 0, j], points[i, j])
                boxes[node, 1, j] = max(boxes[node, 1, j], points[i, j])
    for node in range(len(counts) - 1, -1, -1):
        right = nodes.right[node]
        if right > 0:
            counts[node] = counts[node + 1] + counts[right]
            for j in range(points.shape[1]):
                boxes[node, 0, j] = min(boxes[node + 1, 0, j], boxes[right, 0, j])
                boxes[node, 1, j] = max(boxes[node + 1, 1, j], boxes[right, 1, j])


@kernel
def add_excesses(
    points: Floats32,
    nodes: Nodes,
    roots: Indices,
    boxes: Floats32,
    weights: Floats32,
    slack: np.float32,
    totals: Floats32,
) -> None:
    """For each cell, add up how far it lies outside each box on its row's paths."""
    vectors = points.shape[1] // BOX_LANES
    rows, places = np.empty(_BLOCK, u32), np.empty(_BLOCK, u32)
    for root in roots:
        for start in range(0, len(points), _BLOCK):
            active = min(_BLOCK, len(points) - start)
            for i in range(active):
                rows[i], places[i] = start + i, root
            while active:
                kept = 0
                for i in range(active):
                    row, node = rows[i], places[i]
                    for part in range(vectors):
                        box, place = np.int64(node) * vectors + part, np.int64(row) * vectors + part
                        add_excess(boxes, box, points, totals, place, (weights[node], slack))
                    right = u32(nodes.right[node])
                    above = u32(points[row, u32(nodes.column[node])] > nodes.cut[node])
                    rows[u32(kept)] = row
                    places[u32(kept)] = above * right + (u32(1) - above) * (node + u32(1))
                    kept += right != 0
                active = kept
