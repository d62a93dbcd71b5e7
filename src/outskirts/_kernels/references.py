"""Compare rows with a small set of reference rows, which are stored by column.

Each row is worked out alone and in a fixed order, so its result never depends on its batch, as it
would in the last bits with a matrix product.
"""

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices
from outskirts._core.kernel import kernel
from outskirts._kernels.lanes import (
    LANES,
    count_lanes,
    first_lane,
    insert_sorted,
    lanes_below,
    measure_lanes,
)


@kernel(_nrt=False)
def find_nearest(
    rows: Floats32,
    blocks: Floats32,
    manhattan: bool,
    skip_equal: bool,
    scratch: tuple,
    distances: Floats,
    indices: Indices,
) -> None:
    """Give each row's nearest references, one column of the results for each row.

    Every reference is measured. If k lanes each hold a distance below some bound, so do the k
    nearest references, and only the few below that bound need sorting.
    """
    measured, least, best, best_rows = scratch
    wanted = len(distances) + skip_equal
    for r in range(len(rows)):
        for lane in range(LANES):
            least[lane] = np.inf
        for b in range(len(blocks)):
            measure_lanes(blocks[b], rows[r], manhattan, measured[b], least)
        bound, untried = np.float32(np.inf), -1
        while untried:
            trial = least[first_lane(untried)]
            below = lanes_below(least, trial)
            enough = count_lanes(below) >= wanted
            bound = trial if enough else bound
            untried &= (untried - 1) & (below if enough else ~below)
        for i in range(len(best)):
            best[i], best_rows[i] = np.inf, 0
        for b in range(len(blocks)):
            near = lanes_below(measured[b], min(bound, np.float32(best[wanted - 1])))
            while near:
                lane = first_lane(near)
                near &= near - 1
                insert_sorted(best, best_rows, np.float64(measured[b, lane]), b * LANES + lane)
        skipped = skip_equal and best[0] == 0
        for i in range(len(distances)):
            distances[i, r], indices[i, r] = best[i + skipped], best_rows[i + skipped]


@kernel
def mean_distance_apart(
    rows: Floats32, blocks: Floats32, hidden: Indices, k: int, scratch: tuple, means: Floats
) -> None:
    """Give each row's mean distance to its k nearest references outside its `hidden` range.

    Rows that follow each other and hide the same range are searched together. A reference is
    hidden by moving it to infinity, so `blocks` must be the caller's own copy.
    """
    places, start = blocks[:, 0].copy(), 0
    while start < len(rows):
        first, last, stop = hidden[start, 0], hidden[start, 1], start + 1
        while stop < len(rows) and hidden[stop, 0] == first and hidden[stop, 1] == last:
            stop += 1
        for i in range(first, last):
            blocks[i // LANES, 0, i % LANES] = np.inf
        squares, indices = np.empty((k, stop - start)), np.empty((k, stop - start), np.int64)
        find_nearest(rows[start:stop], blocks, False, False, scratch, squares, indices)
        for r in range(stop - start):
            total = 0.0
            for i in range(k):
                total += np.sqrt(squares[i, r])
            means[start + r] = total / k
        for i in range(first, last):
            blocks[i // LANES, 0, i % LANES] = places[i // LANES, i % LANES]
        start = stop
