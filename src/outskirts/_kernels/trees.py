"""Grow classification trees on binned columns. `votes` describes the arrays of a tree."""

from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.kernel import kernel
from outskirts._kernels.votes import FIRST_SUBSET, MISSING_LEFT, MISSING_RIGHT

_LOG_TWO, _HALF_ROOT_TWO = float(np.log(2)), int(np.sqrt(0.5).view(np.int64))
_PERFECT = 1e-4  # The share of a node's entropy that rounding can leave after a perfect split.

u64 = np.uint64


class Style(NamedTuple):
    """How a tree looks for its splits."""

    candidates: int  # Columns tried at each node.
    cuts: int  # Random thresholds tried on each.
    refinements: int  # Further thresholds tried on the best column.
    by_value: bool  # Whether thresholds are uniform in value, rather than in rank.
    sample: int  # The most rows of a class on which a split is judged.
    smoothing: float  # The weight that a node gives to its parent's class shares.
    splits: int = 2**62  # The most splits in the tree: 1 for a stump.


class _Sample(NamedTuple):
    """The rows that judge a node's splits, class after class, and room to work."""

    rows: Indices32
    weights: Floats32
    bounds: Indices
    totals: Floats
    cells: Bytes
    right: Floats
    by_level: Floats
    state: np.ndarray


@kernel(_nrt=False, forceinline=True)
def _uniform(state: np.ndarray) -> float:
    state[0] = state[0] * u64(6364136223846793005) + u64(1442695040888963407)
    return np.int64(state[0] >> u64(11)) * 2.0**-53


@kernel(_nrt=False, forceinline=True, fastmath={"contract"})
def _x_log_x(x: float) -> float:
    """Give x log x to five digits, from the exponent's bits and a short series."""
    bits = np.float64(max(x, 1e-30)).view(np.int64)
    exponent = (bits - _HALF_ROOT_TWO) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    return x * (exponent * _LOG_TWO + s * (2 + s * s * (2 / 3 + s * s * 0.4)))


@kernel(_nrt=False, forceinline=True)
def _gain(right: Floats, totals: Floats) -> float:
    """Give minus the weighted entropy that is left after a split: 0 if both sides are pure."""
    gain = on_left = on_right = 0.0
    for k in range(len(totals)):
        sent, kept = min(right[k], totals[k]), max(totals[k] - right[k], 0.0)
        on_left, on_right = on_left + kept, on_right + sent
        gain += _x_log_x(sent) + _x_log_x(kept)
    return gain - _x_log_x(on_right) - _x_log_x(on_left)


@kernel(_nrt=False, forceinline=True, fastmath={"reassoc", "nsz", "contract"})
def _try_thresholds(
    sample: _Sample, codes: Bytes, edges: Floats, tries: int, by_value: bool
) -> tuple[float, int, int]:
    """Give the gain, last left bin and rule of the best of some random thresholds."""
    cells, weights, bounds, right = sample.cells, sample.weights, sample.bounds, sample.right
    size = u64(bounds[-1])
    for i in range(size):
        cells[i] = codes[np.uint32(sample.rows[i])]
    least, below, high = np.uint8(255), np.uint8(255), np.uint8(0)
    for i in range(size):
        least, high = min(least, cells[i]), max(high, cells[i])
        below = min(below, np.uint8(cells[i] - np.uint8(1)))  # A missing cell wraps to the top.
    best, best_bin, best_rule = -np.inf, 0, 0
    if least == high:
        return best, -1, best_rule
    low, top = np.int64(below) + 1, np.int64(high)
    for _ in range(tries):
        draw, rule = _uniform(sample.state), MISSING_LEFT
        last = low + int(draw * (top - low))
        if by_value and top - low > 1:
            value = edges[low - 1] * (1 - draw) + edges[top - 2] * draw
            last, stop = low, top - 1
            while last < stop:
                middle = (last + stop) >> 1
                if edges[middle - 1] / 2 + edges[middle] / 2 < value:
                    last = middle + 1
                else:
                    stop = middle
        if least == 0:
            way = _uniform(sample.state)
            if way < 0.2 or low == top:
                last = 0  # Missing against known.
            elif way < 0.6:
                rule = MISSING_RIGHT
        shift, limit, lean = np.uint8(rule), np.uint8(last - rule), 0.0
        for k in range(len(right)):
            total = np.float32(0)
            for i in range(u64(bounds[k]), u64(bounds[k + 1])):
                total += weights[i] * np.float32(np.uint8(cells[i] - shift) > limit)
            right[k] = total
            lean += 2 * total - sample.totals[k]
        gain = _gain(right, sample.totals)
        if gain > best:
            # With no missing cell to learn from, one that comes later follows the crowd.
            best, best_bin, best_rule = gain, last, rule if least == 0 else int(lean > 0)
    return best, best_bin, best_rule


@kernel(_nrt=False)
def _try_subset(sample: _Sample, codes: Bytes, subset: Bytes) -> float:
    """Send right the levels that are rich in one class, and give the gain.

    Noise as large as chance is added to each level's excess. Without it, a column of many levels
    would win every node by fitting chance.
    """
    by_level, totals, right, top = sample.by_level, sample.totals, sample.right, 0
    for k in range(len(totals)):
        for i in range(sample.bounds[k], sample.bounds[k + 1]):
            code = np.int64(codes[sample.rows[i]])
            by_level[code, k] += sample.weights[i]
            top = max(top, code)
    chosen, total = int(_uniform(sample.state) * len(totals)), 0.0
    while totals[chosen] == 0:
        chosen = (chosen + 1) % len(totals)
    for k in range(len(totals)):
        total, right[k] = total + totals[k], 0.0
    share = totals[chosen] / total
    own = sample.bounds[chosen + 1] - sample.bounds[chosen]
    per_row = totals[chosen] / own * (1 - share)
    per_row += (total - totals[chosen]) / (sample.bounds[-1] - own) * share
    subset[:] = 0
    sent, kept, lean = 0, 0, 0.0
    for code in range(top + 1):
        weight = 0.0
        for k in range(len(totals)):
            weight += by_level[code, k]
        if weight > 0:
            noise = (4 * _uniform(sample.state) - 2) * np.sqrt(weight * per_row / 4)
            goes = by_level[code, chosen] - share * weight + noise > 0
            if code == top and min(sent, kept) == 0:
                goes = sent == 0  # Never leave a side empty.
            sent, kept = sent + goes, kept + (not goes)
            subset[code >> 3] |= goes << (code & 7)
            for k in range(len(totals)):
                right[k] += goes * by_level[code, k]
            lean += weight if goes else -weight
    for code in range(256):
        absent = True
        for k in range(len(totals)):
            absent &= by_level[code, k] == 0
            by_level[code, k] = 0
        subset[code >> 3] |= (absent and lean > 0) << (code & 7)  # It follows the crowd.
    return _gain(right, totals) if sent and kept else -np.inf


@kernel(_nrt=False)
def _draw_sample(
    sample: _Sample, rows: Indices32, spans: Indices, weights: Floats32, most: int
) -> None:
    """Take evenly spaced rows of each class, weighted up to the class's total in the node."""
    size = 0
    for k in range(len(spans)):
        start, count = spans[k, 0], spans[k, 1] - spans[k, 0]
        taken, offset, total = min(count, most), _uniform(sample.state), 0.0
        for i in range(taken):
            row = rows[start + min(count - 1, int((i + offset) * (count / taken)))]
            sample.rows[size + i], sample.weights[size + i] = row, weights[row]
            total += weights[row]
        for i in range(size, size + taken):
            sample.weights[i] *= sample.totals[k] / total
        size += taken
        sample.bounds[k + 1] = size


@kernel(_nrt=False)
def _partition(
    rows: Indices32, spare: Indices32, codes: Bytes, goes_right: Bytes, weights: Floats32
) -> tuple[np.int64, float, float]:
    """Put the left rows first, keeping their order. Give their count, and each side's weight."""
    left = right = u64(0)
    left_weight = right_weight = 0.0
    for i in range(len(rows)):
        row = np.uint32(rows[i])
        side = u64(goes_right[codes[row]])
        rows[left] = spare[right] = row
        left, right = left + (u64(1) - side), right + side
        moved = weights[row] * np.float32(np.int32(side))
        left_weight, right_weight = left_weight + (weights[row] - moved), right_weight + moved
    for j in range(right):
        rows[left + j] = spare[j]
    return np.int64(left), left_weight, right_weight


@kernel
def grow_tree(
    codes: Bytes,
    edges: Floats,
    is_category: Mask,
    rows: Indices32,
    bounds: Indices,
    weights: Floats32,
    pool: Indices,
    prices: Floats,
    style: Style,
    seed: int,
) -> tuple[Indices32, Floats, Bytes, Floats32, Floats32, Floats]:
    """Grow a tree to purity. Give its links, cuts, subsets, leaf shares and weights, and gains.

    `rows` come class by class, divided at `bounds`, and each has a weight above 0. A node tries a
    run of the columns in `pool`. A gain is divided by its column's entry in `prices`, if there
    are any, unless the path has already paid for that column.
    """
    classes, most = len(bounds) - 1, len(rows)
    rows, spare, pool = rows.copy(), np.empty(most + 1, np.int32), pool.copy()
    room = min(most, classes * style.sample)
    sample = _Sample(
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.zeros(classes + 1, np.int64),
        np.zeros(classes),
        np.empty(room, np.uint8),
        np.zeros(classes),
        np.zeros((256, classes)),
        np.full(1, seed, np.uint64),
    )
    links, cuts, gains = np.empty((most, 4), np.int32), np.empty(most), np.empty(most)
    subsets, shares = np.empty((most, 32), np.uint8), np.empty((most, classes), np.float32)
    leaf_weights = np.empty(most, np.float32)
    parents, paid_at = np.empty(most, np.int64), np.full(len(prices), -1)
    subset, goes_right = np.empty(32, np.uint8), np.empty(256, np.uint8)
    # The smaller child is grown first, so the stack is no deeper than log2 of the rows.
    spans, slots = np.empty((64, classes, 2), np.int64), np.full(64, -1)
    masses, priors = np.zeros((64, classes)), np.zeros((64, classes))
    for k in range(classes):
        spans[0, k, 0], spans[0, k, 1] = bounds[k], bounds[k + 1]
        for i in range(bounds[k], bounds[k + 1]):
            masses[0, k] += weights[rows[i]]
    splits = leaves = n_subsets = top = visit = 0
    while top >= 0:
        total, present, slot, visit = 0.0, 0, slots[top], visit + 1
        for k in range(classes):
            total, present = total + masses[top, k], present + (masses[top, k] > 0)
            sample.totals[k], sample.right[k] = masses[top, k], 0.0
        strength = style.smoothing if slot >= 0 else 0.0
        for k in range(classes):
            priors[top, k] = (masses[top, k] + strength * priors[top, k]) / (total + strength)
        best, best_gain, column, last, rule = -np.inf, 0.0, -1, 0, 0
        if present > 1 and splits < style.splits:
            unsplit = _gain(sample.right, sample.totals)
            _draw_sample(sample, rows, spans[top], weights, style.sample)
            above = slot >> 1
            while len(prices) and above >= 0:
                paid_at[links[above, 0]], above = visit, parents[above]
            tried = 0.0
            for place in range(len(pool)):
                perfect = best > (_PERFECT - 1) * unsplit
                if column >= 0 and (tried >= style.candidates or perfect):
                    break
                other = place + int(_uniform(sample.state) * (len(pool) - place))
                j = pool[other]
                pool[other], pool[place] = pool[place], j
                if is_category[j]:
                    gain, at, how = _try_subset(sample, codes[j], subset), 0, FIRST_SUBSET
                else:
                    gain, at, how = _try_thresholds(
                        sample, codes[j], edges[j], style.cuts, style.by_value
                    )
                if gain == -np.inf:
                    tried += 0.5  # A column that is constant here is half a try.
                    continue
                tried, worth = tried + 1, max(gain - unsplit, 0.0)
                if len(prices) and paid_at[j] != visit:
                    worth /= prices[j]
                if worth > best:
                    best, best_gain, column, last, rule = worth, gain, j, at, how
                    if how == FIRST_SUBSET:
                        for byte in range(32):
                            subsets[n_subsets, byte] = subset[byte]
        if slot >= 0:
            links[slot >> 1, 2 + (slot & 1)] = splits if column >= 0 else ~leaves
        if column < 0:
            for k in range(classes):
                shares[leaves, k] = priors[top, k]
            leaf_weights[leaves] = total
            leaves, top = leaves + 1, top - 1
            continue
        if rule == FIRST_SUBSET:
            for code in range(256):
                goes_right[code] = subsets[n_subsets, code >> 3] >> (code & 7) & 1
            rule, n_subsets = rule + n_subsets, n_subsets + 1
        else:
            gain, at, how = _try_thresholds(
                sample, codes[column], edges[column], style.refinements, False
            )
            if gain > best_gain:
                best_gain, last, rule = gain, at, how
            for code in range(256):
                goes_right[code] = code > last
            goes_right[0] = rule
        links[splits, 0], links[splits, 1], parents[splits] = column, rule, slot >> 1
        cuts[splits] = edges[column, last - 1] if last else -np.inf
        gains[splits] = max(best_gain - unsplit, 0.0)
        lean = 0
        for k in range(classes):
            start, stop = spans[top, k, 0], spans[top, k, 1]
            count, masses[top, k], masses[top + 1, k] = _partition(
                rows[start:stop], spare, codes[column], goes_right, weights
            )
            spans[top, k, 1] = spans[top + 1, k, 0] = start + count
            spans[top + 1, k, 1], priors[top + 1, k] = stop, priors[top, k]
            lean += stop - start - 2 * count
        slots[top], slots[top + 1] = 2 * splits + (lean > 0), 2 * splits + (lean <= 0)
        for k in range(classes if lean > 0 else 0):
            masses[top, k], masses[top + 1, k] = masses[top + 1, k], masses[top, k]
            for end in range(2):
                edge = spans[top, k, end]
                spans[top, k, end], spans[top + 1, k, end] = spans[top + 1, k, end], edge
        splits, top = splits + 1, top + 1
    return (
        links[:splits].copy(),
        cuts[:splits].copy(),
        subsets[:n_subsets].copy(),
        shares[:leaves].copy(),
        leaf_weights[:leaves].copy(),
        gains[:splits].copy(),
    )
