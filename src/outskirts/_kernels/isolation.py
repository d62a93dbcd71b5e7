"""Isolation trees.

A tree with m leaves, numbered left to right, is its m - 1 splits in preorder. Split i sends a row
right when its `column[i]` exceeds `cut[i]`, or is missing and `missing_right[i]` is set. Its
subtree starts at leaf `first[i]`, and the right half at leaf `middle[i]`. `depth` is per leaf.
"""

from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.kernel import kernel

BLOCK = 512  # Rows swept together: a column of them stays in the first-level cache.
_FLOAT32_LIMIT = 1e38


class Trees(NamedTuple):
    """One or more trees, end to end. Each has one entry per leaf, so its last split is unused."""

    column: Indices32
    cut: Floats32
    missing_right: Mask
    first: Indices32
    middle: Indices32
    depth: Floats32


@kernel(inline="always")
def _narrow(value: float, centre: float, gain: float) -> np.float32:
    scaled = (value - centre) * gain
    scaled = _FLOAT32_LIMIT if scaled > _FLOAT32_LIMIT else scaled
    return np.float32(-_FLOAT32_LIMIT if scaled < -_FLOAT32_LIMIT else scaled)


@kernel(inline="always")
def _draw(state: np.uint64) -> tuple[np.uint64, float]:
    """Step a 64-bit congruential generator, and give its top bits as a number in [0, 1)."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, (state >> np.uint64(11)) * 2.0**-53


@kernel
def grow_tree(
    points: Floats,
    centre: Floats,
    gain: Floats,
    rows: Indices,
    columns: Indices,
    seed: int,
    unbuilt_depth: Floats,
    tree: Trees,
    stack: Indices,
    values: Floats32,
) -> int:
    """Split `rows` at random until they stand alone or run out of levels; give the leaf count.

    `stack` has a row per level and is scratch, like `values`, `rows` and `columns`.
    """
    state = np.uint64(seed)
    levels = len(stack) - 1
    splits = leaves = pending = start = level = 0
    stop = len(rows)
    while True:
        low = high = 0.0
        untried = len(columns) if stop - start > 1 and level < levels else 0
        while untried > 0 and not low < high:  # A column that is constant here cannot split.
            state, share = _draw(state)
            pick = int(share * untried)
            untried -= 1
            columns[pick], columns[untried] = columns[untried], columns[pick]
            j = columns[untried]
            low, high = np.inf, -np.inf
            for i in range(start, stop):
                values[i] = _narrow(points[rows[i], j], centre[j], gain[j])
                low = values[i] if values[i] < low else low
                high = values[i] if values[i] > high else high
        if not low < high:
            tree.depth[leaves] = level + unbuilt_depth[stop - start]
            leaves += 1
            if pending == 0:
                return leaves
            pending -= 1
            start, stop, level = stop, stack[pending, 0], stack[pending, 1]
            tree.middle[stack[pending, 2]] = leaves
            continue
        state, share = _draw(state)
        cut = np.float32(low + share * (high - low))
        cut = cut if cut < high else np.float32(low)
        left = right = 0
        for i in range(start, stop):
            left += values[i] <= cut
            right += values[i] > cut
        # Missing cells follow a random known one, so being missing is no evidence either way.
        state, share = _draw(state)
        missing_right = share * (left + right) < right
        border = start
        for i in range(start, stop):
            row = rows[i]
            rows[i] = rows[border]
            rows[border] = row
            border += values[i] <= cut if missing_right else not values[i] > cut
        tree.column[splits], tree.cut[splits] = columns[untried], cut
        tree.missing_right[splits], tree.first[splits] = missing_right, leaves
        level += 1
        stack[pending, 0], stack[pending, 1], stack[pending, 2] = stop, level, splits
        stop = border
        pending += 1
        splits += 1


@kernel
def sweep_depths(
    points: Floats, centre: Floats, gain: Floats, trees: Trees, starts: Indices, out: Floats
) -> None:
    """Add up each row's depth over trees of at most 256 leaves.

    Every row holds the first leaf of the subtree it is in. In preorder, the rows that hold a
    split's first leaf are exactly those that reach it, so each split is one vector pass.
    """
    block = np.empty((points.shape[1], BLOCK + 16), np.float32)  # Padded against cache aliasing.
    leaf = np.empty(BLOCK, np.uint8)
    for offset in range(0, len(points), BLOCK):
        size = min(BLOCK, len(points) - offset)
        for i in range(size):
            row = points[offset + i]
            for j in range(len(row)):
                block[j, i] = _narrow(row[j], centre[j], gain[j])
        total = out[offset : offset + size]
        for t in range(len(starts) - 1):
            for i in range(BLOCK):
                leaf[i] = 0
            for split in range(starts[t], starts[t + 1] - 1):
                values, cut = block[trees.column[split]], trees.cut[split]
                first, middle = np.uint8(trees.first[split]), np.uint8(trees.middle[split])
                if trees.missing_right[split]:
                    for i in range(BLOCK):
                        leaf[i] = middle if (leaf[i] == first) & (not values[i] <= cut) else leaf[i]
                else:
                    for i in range(BLOCK):
                        leaf[i] = middle if (leaf[i] == first) & (values[i] > cut) else leaf[i]
            depth = trees.depth[starts[t] :]
            for i in range(size):
                total[i] += depth[leaf[i]]


@kernel
def walk_depths(
    points: Floats, centre: Floats, gain: Floats, trees: Trees, starts: Indices, out: Floats
) -> None:
    """Give the same sums as `sweep_depths` row by row, which suits few rows or large trees."""
    for t in range(len(starts) - 1):
        for i in range(len(points)):
            split, first, last = starts[t], 0, starts[t + 1] - starts[t] - 1
            while first < last:
                j = trees.column[split]
                value, cut = _narrow(points[i, j], centre[j], gain[j]), trees.cut[split]
                middle = min(max(trees.middle[split], first + 1), last)  # Safe on any stored tree.
                if value > cut or (trees.missing_right[split] and not value <= cut):
                    split += middle - first  # Past the left half's splits.
                    first = middle
                else:
                    split += 1
                    last = middle - 1
            out[i] += trees.depth[starts[t] + first]
