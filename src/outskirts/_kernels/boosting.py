"""Gradient-boosted trees on binned columns (see `bins`), which are stored by column.

A tree is a list of steps. Every row starts in leaf 0, and step s moves some rows of leaf
`source[s]` to the new leaf s. Step 0 moves none, and stands for leaf 0. Under the rules
MISSING_LEFT and MISSING_RIGHT, the codes above `last[s]` move. Any higher rule names a row of
`subsets`, with one bit for each code of a category.
"""

from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.kernel import kernel
from outskirts._kernels.trees import FIRST_SUBSET, MISSING_LEFT, MISSING_RIGHT

HUBER, GAMMA, LOGISTIC = 0, 1, 2

_BLOCK = 1024  # Rows swept together, so that their leaves stay in the first-level cache.
_LEVEL_PRIOR = 5.0  # In rows. It draws a small level towards its node, when levels are ordered.

u64 = np.uint64


class Boosting(NamedTuple):
    """How to boost. A score is a value (HUBER), a log of a mean (GAMMA) or log-odds (LOGISTIC)."""

    loss: int
    trees: int  # The most. Boosting stops at the first tree that finds no split.
    leaves: int  # The most in a tree, up to 256.
    rate: float
    leaf_rows: int  # The fewest in a leaf.
    significance: float  # The least gain of a split, where chance gives a single try about 1.
    ridge: float = 1.0
    most_step: float = np.inf  # The largest value of a leaf, before `rate`.


class Steps(NamedTuple):
    column: Indices32
    source: Bytes
    last: Bytes
    rule: Indices32
    value: Floats32  # Of the leaf that the step makes.
    subsets: Bytes


@kernel(_nrt=False)
def _differentiate(loss: int, target: Floats, scores: Floats, slopes: Floats32) -> None:
    """Write each row's negative gradient and its curvature."""
    size, corner = len(target), np.inf
    for _ in range(2 if loss == HUBER else 0):  # The second pass is deaf to wild residuals.
        total = 1e-30
        for i in range(size):
            total += min(abs(target[i] - scores[i]), 2 * corner)
        corner = 1.5 * total / size
    for i in range(size):
        if loss == HUBER:  # As reweighted least squares, whose steps stay long where it is linear.
            weight = corner / max(abs(target[i] - scores[i]), corner)
            slopes[i, 0], slopes[i, 1] = weight * (target[i] - scores[i]), weight
        elif loss == GAMMA:
            slopes[i, 0], slopes[i, 1] = min(target[i] * np.exp(-scores[i]), 6.0) - 1, 1
        else:
            chance = 1 / (1 + np.exp(-scores[i]))
            slopes[i, 0], slopes[i, 1] = target[i] - chance, chance * (1 - chance)


@kernel(_nrt=False)
def _accumulate(cells: Indices32, rows: Indices32, slopes: Floats32, histogram: Floats32) -> None:
    """Sum the gradient, curvature and count in each bin. `cells` holds places in `histogram`."""
    for place in range(len(histogram)):
        histogram[place] = 0
    for row in rows:
        gradient, curvature = slopes[np.uint32(row), 0], slopes[np.uint32(row), 1]
        for j in range(cells.shape[1]):
            cell = u64(np.uint32(cells[np.uint32(row), j]))
            histogram[cell] += gradient
            histogram[cell + u64(1)] += curvature
            histogram[cell + u64(2)] += np.float32(1)


@kernel(_nrt=False)
def _order_levels(bins: Floats32, order: Indices, keys: Floats, mean: float, prior: float) -> int:
    """List the levels that are present by their mean gradient, and give their number."""
    count = 0
    for code in range(len(bins) // 3):
        if bins[3 * code + 2] > 0:
            key = (bins[3 * code] + mean * prior) / (bins[3 * code + 1] + prior)
            place = count
            while place and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, code
            count += 1
    return count


@kernel(_nrt=False, fastmath={"contract", "arcp"})
def _best_split(
    histogram: Floats32,
    starts: Indices,
    is_category: Mask,
    style: Boosting,
    noise: float,
    scratch: tuple[Indices, Floats],
    subset: Bytes,
) -> tuple[float, int, int, int]:
    """Give the gain, input, last left code and rule of a leaf's best split. Set `subset` to it."""
    order, keys = scratch
    gradient = curvature = count = 0.0
    for place in range(starts[0], starts[1], 3):
        gradient += histogram[place]
        curvature += histogram[place + 1]
        count += histogram[place + 2]
    best, column, last, rule = style.significance * noise, -1, 0, 0
    unsplit = gradient**2 / (curvature + style.ridge)
    for j in range(len(is_category) if count >= 2 * style.leaf_rows else 0):
        bins, size = histogram[starts[j] : starts[j + 1]], (starts[j + 1] - starts[j]) // 3
        handicap = unsplit
        if is_category[j]:
            prior = _LEVEL_PRIOR * curvature / count + 1e-12
            size = _order_levels(bins, order, keys, gradient / (curvature + 1e-12), prior)
            handicap += noise * max(size - 2, 0)  # What ordering the levels gains by chance.
        for way in range(2 if bins[2] > 0 and not is_category[j] else 1):
            left = left_curvature = left_count = 0.0
            for place in range(way, size - 1 + way):
                code = u64(3 * (order[place] if is_category[j] else place))
                left += bins[code]
                left_curvature += bins[code + u64(1)]
                left_count += bins[code + u64(2)]
                if count - left_count < style.leaf_rows:
                    break
                below = max(left_curvature, 0.0) + style.ridge
                above = max(curvature - left_curvature, 0.0) + style.ridge
                scaled = left**2 * above + (gradient - left) ** 2 * below
                if scaled > (best + handicap) * below * above and left_count >= style.leaf_rows:
                    best, column, last = scaled / (below * above) - handicap, j, place
                    # A cell unlike any here, such as the first missing one, follows the crowd.
                    unseen = is_category[j] or bins[2] == 0
                    rule = int(2 * left_count < count) if unseen else way
        if column == j and is_category[j]:
            for byte in range(32):
                subset[byte] = 255 * rule
            for place in range(size):
                if (place > last) != rule:
                    subset[order[place] >> 3] ^= 1 << (order[place] & 7)
            rule = FIRST_SUBSET
    return best, column, last, rule


@kernel(_nrt=False, forceinline=True)
def _moves(code: np.uint8, last: int, rule: int, subset: Bytes) -> bool:
    if rule >= FIRST_SUBSET:
        return subset[code >> 3] >> (code & 7) & 1 == 1
    return bool(code > last or (code == 0 and rule == MISSING_RIGHT))


@kernel
def boost(
    cells: Indices32,
    starts: Indices,
    is_category: Mask,
    target: Floats,
    scores: Floats,
    style: Boosting,
    steps: Steps,
    ends: Indices,
    gains: Floats,
) -> tuple[int, int]:
    """Grow trees into `steps`, best leaf first, and give the numbers of trees and of subsets.

    `cells[row, j]` is `starts[j]` plus three times the cell's code. `scores` start as the rows'
    offsets and end as their fitted scores. `ends` gets each tree's last step, and `gains` each
    input's total gain. Only the smaller half of a split is summed: the other is what remains.
    """
    size, most = len(cells), style.leaves
    slopes, histograms = np.empty((size, 2), np.float32), np.empty((most, starts[-1]), np.float32)
    rows, spare = np.empty(size, np.int32), np.empty(size + 1, np.int32)
    spans, plans = np.empty((most, 2), np.int64), np.empty((most, 3), np.int64)
    worth, subsets = np.empty(most), np.empty((most, 32), np.uint8)
    scratch, moving = (np.empty(256, np.int64), np.empty(256)), np.empty(768, np.uint8)
    first = n_subsets = 0
    for tree in range(style.trees):
        _differentiate(style.loss, target, scores, slopes)
        squares = curvature = 1e-30
        for i in range(size):
            rows[i] = i
            squares, curvature = squares + slopes[i, 0] ** 2, curvature + slopes[i, 1]
        noise = squares / curvature
        spans[0, 0], spans[0, 1] = 0, size
        _accumulate(cells, rows, slopes, histograms[0])
        leaves, parent = 1, 0
        while leaves < most:
            for side in range(min(leaves, 2)):
                leaf = leaves - 1 if side else parent
                worth[leaf], plans[leaf, 0], plans[leaf, 1], plans[leaf, 2] = _best_split(
                    histograms[leaf], starts, is_category, style, noise, scratch, subsets[leaf]
                )
            parent = -1
            for leaf in range(leaves):
                if plans[leaf, 0] >= 0 and (parent < 0 or worth[leaf] > worth[parent]):
                    parent = leaf
            if parent < 0:
                break
            j, last, rule = plans[parent, 0], plans[parent, 1], plans[parent, 2]
            for code in range((starts[j + 1] - starts[j]) // 3):
                moving[3 * code] = _moves(np.uint8(code), last, rule, subsets[parent])
            start, stop = spans[parent, 0], spans[parent, 1]
            border, moved = u64(start), u64(0)
            for i in range(u64(start), u64(stop)):
                row = np.uint32(rows[i])
                moves = u64(moving[u64(cells[row, u64(j)] - starts[j])])
                rows[border] = spare[moved] = row
                border, moved = border + (u64(1) - moves), moved + moves
            for i in range(moved):
                rows[border + i] = spare[i]
            middle = np.int64(border)
            spans[parent, 1], spans[leaves, 0], spans[leaves, 1] = middle, middle, stop
            small = parent if middle - start < stop - middle else leaves
            old, new = histograms[parent], histograms[leaves]
            _accumulate(cells, rows[spans[small, 0] : spans[small, 1]], slopes, new)
            for place in range(len(old)):
                summed, rest = new[place], old[place] - new[place]
                old[place], new[place] = (summed, rest) if small == parent else (rest, summed)
            if rule == FIRST_SUBSET:
                for byte in range(32):
                    steps.subsets[n_subsets, byte] = subsets[parent, byte]
                rule, n_subsets = rule + n_subsets, n_subsets + 1
            step = first + leaves
            steps.column[step], steps.source[step] = j, parent
            steps.last[step], steps.rule[step] = last, rule
            gains[j] += worth[parent]
            leaves += 1
        if leaves == 1:
            return tree, n_subsets
        for leaf in range(leaves):
            gradient, curvature = 0.0, style.ridge
            for place in range(starts[0], starts[1], 3):
                gradient += histograms[leaf, place]
                curvature += max(histograms[leaf, place + 1], 0)
            value = style.rate * min(max(gradient / curvature, -style.most_step), style.most_step)
            steps.value[first + leaf] = value
            for i in range(u64(spans[leaf, 0]), u64(spans[leaf, 1])):
                scores[np.uint32(rows[i])] += value
        first += leaves
        ends[tree] = first
    return style.trees, n_subsets


@kernel
def add_leaves(codes: Bytes, steps: Steps, starts: Indices, outputs: Indices, out: Floats) -> None:
    """Add each tree's value for each row to the tree's row of `out`. A step is one vector pass."""
    leaves = np.empty(_BLOCK, np.uint8)
    for offset in range(0, codes.shape[1], _BLOCK):
        size = min(_BLOCK, codes.shape[1] - offset)
        for tree in range(len(outputs)):
            first = starts[tree]
            for i in range(size):
                leaves[i] = 0
            for step in range(first + 1, starts[tree + 1]):
                column, rule = steps.column[step], steps.rule[step]
                source, new = steps.source[step], np.uint8(step - first)
                if rule >= FIRST_SUBSET:
                    subset = rule - FIRST_SUBSET
                    for i in range(size):
                        code = codes[column, u64(offset + i)]
                        bit = steps.subsets[subset, code >> 3] >> (code & 7) & 1
                        leaves[i] = new if (leaves[i] == source) & (bit == 1) else leaves[i]
                    continue
                shift = np.uint8(rule != MISSING_LEFT)  # It wraps a missing cell to the top.
                last = np.uint8(steps.last[step] - shift)
                for i in range(size):
                    moves = np.uint8(codes[column, u64(offset + i)] - shift) > last
                    leaves[i] = new if (leaves[i] == source) & moves else leaves[i]
            output = outputs[tree]
            for i in range(size):
                out[output, u64(offset + i)] += steps.value[u64(first) + u64(leaves[i])]


@kernel
def follow_steps(
    codes: Bytes, steps: Steps, starts: Indices, changes: Floats, parts: Floats, visits: Floats
) -> None:
    """Credit each step that a row meets to its column, and count the rows that end in each leaf.

    `changes[step]` holds the change in value for a row that stays, and for one that moves.
    """
    none = np.empty(0, np.uint8)
    for row in range(codes.shape[1]):
        for tree in range(len(starts) - 1):
            first, leaf = starts[tree], 0
            for step in range(first + 1, starts[tree + 1]):
                if steps.source[step] == leaf:
                    column, rule = steps.column[step], steps.rule[step]
                    subset = steps.subsets[rule - FIRST_SUBSET] if rule >= FIRST_SUBSET else none
                    moves = _moves(codes[column, row], steps.last[step], rule, subset)
                    parts[row, column] += changes[step, int(moves)]
                    leaf = step - first if moves else leaf
            visits[first + leaf] += 1
