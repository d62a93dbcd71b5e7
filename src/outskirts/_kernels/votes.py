"""Send rows of plain numbers down the trees that `trees` grows.

A split is a row of `links`: its column, its rule, and its left and right child. A child below 0
is the leaf `~child`. Under the rules MISSING_LEFT and MISSING_RIGHT, values above the split's
entry in `cuts` go right. Any higher rule names a row of `subsets`: one bit for each category
code, set if it goes right.
"""

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Floats32, Indices, Indices32
from outskirts._core.kernel import kernel

MISSING_LEFT, MISSING_RIGHT, FIRST_SUBSET = 0, 1, 2

_BLOCK_CELLS, _LEAST_BLOCK, _MOST_BLOCK = 2**16, 32, 1024

u32, u64 = np.uint32, np.uint64


@kernel(inline="always")
def _child(links: Indices32, cuts: Floats, subsets: Bytes, node: np.uint32, value: float) -> int:
    rule = links[node, 1]
    right = (value > cuts[node]) | ((value != value) & (rule != 0))
    if rule >= FIRST_SUBSET:
        code = int(value) & 255 if value == value else 0
        right = subsets[rule - FIRST_SUBSET, code >> 3] >> (code & 7) & 1 != 0
    return links[node, u64(2) + u64(right)]


@kernel(forceinline=True)
def _find_leaves(
    cells: Floats,
    starts: Indices,
    root: int,
    links: Indices32,
    cuts: Floats,
    subsets: Bytes,
    moving: np.ndarray,
    at: Indices32,
    plain: bool,
) -> None:
    """Move all rows one step at a time, so that their loads overlap and no branch is guessed.

    `plain` promises that there are no categories or missing cells to look out for.
    """
    flat = links.reshape(-1)
    for i in range(len(starts)):
        at[i], moving[i] = root, (root << 32) + i
    count = u64(len(starts) if root >= 0 else 0)
    while count:
        kept = u64(0)
        for place in range(count):
            node, row = u64(moving[place] >> 32), u32(moving[place])
            value = cells[u64(starts[row] + flat[u64(4) * node])]
            if plain:
                child = flat[u64(4) * node + u64(2) + u64(value > cuts[node])]
            else:
                child = _child(links, cuts, subsets, u32(node), value)
            at[row], moving[kept] = child, (child << 32) + row
            kept += u64(child >= 0)
        count = kept


@kernel
def add_shares(
    matrix: Floats,
    rows: Indices,
    roots: Indices32,
    links: Indices32,
    cuts: Floats,
    subsets: Bytes,
    shares: Floats32,
    totals: Floats,
) -> None:
    """Add each tree's class shares for `rows` to `totals`, which has a row for each class."""
    width, cells = matrix.shape[1], matrix.reshape(-1)
    block = min(max(_BLOCK_CELLS // width, _LEAST_BLOCK), _MOST_BLOCK)
    at, moving, room = (
        np.empty(block, np.int32),
        np.empty(block, np.int64),
        np.empty(block, np.int64),
    )
    for first in range(0, len(rows), block):
        starts, gaps = room[: min(block, len(rows) - first)], 0
        for i in range(len(starts)):
            starts[i] = rows[first + i] * width
            for j in range(u64(starts[i]), u64(starts[i] + width)):
                gaps += cells[j] != cells[j]
        for root in roots:
            if gaps or len(subsets):
                _find_leaves(cells, starts, root, links, cuts, subsets, moving, at, False)
            else:
                _find_leaves(cells, starts, root, links, cuts, subsets, moving, at, True)
            for k in range(len(totals)):
                for i in range(len(starts)):
                    totals[u64(k), u64(first + i)] += shares[u32(~at[i]), u64(k)]


@kernel
def permutation_drops(
    matrix: Floats,
    rows: Indices,
    donors: Indices,
    labels: Indices,
    worth: Floats,
    links: Indices32,
    cuts: Floats,
    subsets: Bytes,
    votes: Indices,
    drops: Floats,
) -> None:
    """Add to `drops` the `worth` of the rows that one tree loses when a column is permuted.

    Row `rows[i]` takes the column's value from `donors[i]`. That matters only for the columns on
    the row's path, and only from the first split on each.
    """
    seen_by, path = np.full(matrix.shape[1], -1), np.empty(len(links), np.int64)
    for i in range(len(rows) if len(links) else 0):
        row, node, depth = rows[i], 0, 0
        while node >= 0:
            column = links[node, 0]
            if seen_by[column] != i:
                seen_by[column], path[depth], depth = i, node, depth + 1
            node = _child(links, cuts, subsets, u32(node), matrix[row, column])
        was_right = int(votes[~node] == labels[row])
        for node in path[:depth]:
            permuted = links[node, 0]
            while node >= 0:
                column = links[node, 0]
                value = matrix[donors[i] if column == permuted else row, column]
                node = _child(links, cuts, subsets, u32(node), value)
            drops[permuted] += worth[i] * (was_right - int(votes[~node] == labels[row]))


@kernel
def node_shares(links: Indices32, shares: Floats32, weights: Floats32) -> Floats:
    """Give every node the weighted mean of the leaves below it.

    Splits come first and leaves last, in reverse, so that a child's link indexes its row.
    """
    size, classes = len(links) + len(shares), shares.shape[1]
    values, masses = np.empty((size, classes)), np.empty(size)
    for leaf in range(len(shares)):
        masses[size - 1 - leaf] = weights[leaf] + 1e-30
        for k in range(classes):
            values[size - 1 - leaf, k] = shares[leaf, k]
    for node in range(len(links) - 1, -1, -1):
        left, right = links[node, 2], links[node, 3]
        masses[node] = min(masses[left] + masses[right], 1e300)
        lean = masses[right] / (masses[left] + masses[right])
        for k in range(classes):
            values[node, k] = (1 - lean) * values[left, k] + lean * values[right, k]
    return values


@kernel
def add_path_changes(
    matrix: Floats,
    rows: Indices,
    roots: Indices32,
    links: Indices32,
    cuts: Floats,
    subsets: Bytes,
    values: Floats,
    changes: Floats,
) -> None:
    """Credit each split's column with the change in `values` from the split to the row's child.

    `values` come from `node_shares`, and `changes` is by row, column and class.
    """
    for root in roots:
        for i in range(len(rows)):
            node = int(root)
            while node >= 0:
                column = links[node, 0]
                child = _child(links, cuts, subsets, u32(node), matrix[rows[i], column])
                for k in range(values.shape[1]):
                    changes[i, column, k] += values[child, k] - values[node, k]
                node = child
