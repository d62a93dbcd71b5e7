"""Split wide rows into well-separated groups, at empty valleys along some direction."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import some_rows
from outskirts.preprocessing.repeats import distinct_rows, rounding_steps, unrounded
from outskirts.preprocessing.scaling import lengths

_SAMPLE_ROWS = 4096
_LEAST_SHARE, _LEAST_ROWS = 0.015, 6
_MISSING_ROWS = 20  # A valley would hold this many rows if it were as full as its sides.
_DEPTH = 12  # And it holds this many times fewer than that.
_MOST_COLUMNS, _CENTRES = 256, 8


def split_groups(points: Floats, most: int) -> Indices:
    """Give each row a group number below `most`."""
    sample = some_rows(points, _SAMPLE_ROWS)
    sample = sample[distinct_rows(sample)]
    sample = np.random.default_rng(0).permutation(unrounded(sample, rounding_steps(sample), 0))
    least = max(_LEAST_ROWS, int(_LEAST_SHARE * len(sample) / 2))
    labels, count = np.zeros(len(points), np.int64), 1
    waiting = [(0, sample)]
    while waiting and count < most:
        label, members = waiting.pop(0)
        if valley := _deepest_valley(members, least):
            direction, cut = valley
            labels[(labels == label) & (points @ direction > cut)] = count
            above = members @ direction > cut
            waiting += [(label, members[~above]), (count, members[above])]
            count += 1
    return labels


def _deepest_valley(sample: Floats, least: int) -> tuple[Floats, float] | None:
    """Half the rows suggest directions and the other half judge them, so chance finds no gap."""
    if len(sample) < 4 * least + 4:
        return None
    directions = _directions(sample[::2])
    heights = np.sort(directions @ sample[1::2].T, axis=1)
    size = heights.shape[1]
    best, valley = 1.0, None
    for strays in {0, size // 400, size // 100}:
        left = np.arange(least - 1, size - least - strays - 1)
        right = left + strays + 1
        side = (np.minimum(left + 1, size - right) * 2) // 3
        flank = np.maximum(
            heights[:, left] - heights[:, left - side],
            heights[:, right + side] - heights[:, right],
        )
        missing = side * (heights[:, right] - heights[:, left]) / np.maximum(flank, 1e-9)
        depth = missing / (_MISSING_ROWS + _DEPTH * strays)
        if depth.size and depth.max() > best:
            best = depth.max()
            line, place = divmod(int(depth.argmax()), len(left))
            valley = directions[line], float(heights[line, [left[place], right[place]]].mean())
    return valley


def _directions(sample: Floats) -> Floats:
    """Give the columns, the main axes, and the lines between a few k-means centres."""
    offsets = sample - sample.mean(axis=0)
    widest = np.argsort(-offsets.var(axis=0))[:_MOST_COLUMNS]
    columns = 1.0 * (widest[:, None] == np.arange(offsets.shape[1]))
    spreads, axes = np.linalg.svd(offsets, full_matrices=False)[1:]
    centres = offsets[:1]
    while len(centres) < min(_CENTRES, len(offsets) // 4):
        nearest = np.min([lengths(offsets - centre) for centre in centres], axis=0)
        centres = np.vstack([centres, offsets[np.argsort(nearest)[int(0.98 * len(offsets))]]])
    for _ in range(6):
        owner = (offsets @ centres.T - lengths(centres) ** 2 / 2).argmax(axis=1)
        centres = np.array([offsets[owner == k].mean(axis=0) for k in np.unique(owner)])
    first, second = np.triu_indices(len(centres), 1)
    lines = np.vstack([centres, centres[first] - centres[second]])
    # Long, parallel groups part along the line between them only once the cloud is made round.
    rounded = (lines @ axes.T / (spreads**2 + 1e-6 * spreads[0] ** 2 + 1e-300)) @ axes
    directions = np.vstack([columns, axes[:4], axes[-4:], lines, rounded])
    directions = directions[lengths(directions) > 0]
    return directions / lengths(directions)[:, None]
