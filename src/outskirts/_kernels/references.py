"""Compare rows with a small set of reference rows, which are stored by column.

Each row is worked out alone and in a fixed order, so its result never depends on its batch, as it
would in the last bits with a matrix product. A *band* holds a block-diagonal matrix: row j of the
band is row j of the block that column j lies in, and blocks are as wide as the band.
"""

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._core.kernel import kernel
from outskirts._kernels.lanes import (
    LANES,
    count_lanes,
    first_lane,
    insert_sorted,
    lanes_below,
    measure_lanes,
)

_SWEEPS = 8
_MISMATCH = np.float32(2)  # The gap between two levels of a category.
_USUAL_GAP = np.float32(1)  # The gap to a reference's missing cell.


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


@kernel(_nrt=False)
def multiply(rows: Floats, band: Floats, out: Floats) -> None:
    """Add `rows @ matrix` to `out`."""
    width, block = band.shape
    for r in range(len(rows)):
        for start in range(0, width, block):
            mine = out[r, start : start + block]
            fours = start + len(mine) // 4 * 4
            for j in range(start, fours, 4):  # Four terms for each trip to memory.
                a, b, c, d = rows[r, j], rows[r, j + 1], rows[r, j + 2], rows[r, j + 3]
                for i in range(len(mine)):
                    first_two = a * band[j, i] + b * band[j + 1, i]
                    mine[i] += first_two + (c * band[j + 2, i] + d * band[j + 3, i])
            for j in range(fours, start + len(mine)):
                value = rows[r, j]
                for i in range(len(mine)):
                    mine[i] += value * band[j, i]


@kernel(_nrt=False)
def fill_from_donors(
    rows: Floats, donors: Floats, precision: Floats, totals: Floats, gaps: Floats
) -> None:
    """Fill each row's missing cells from the donor that is nearest in the known ones.

    Each filled cell then moves as far from the donor's as the regression on the row's other cells
    says, so that it breaks no relation between columns.
    """
    width, block = precision.shape
    for r in range(len(rows)):
        row = rows[r]
        for i in range(len(totals)):
            totals[i] = 0
        for j in range(width):
            value = row[j]
            if value == value:
                for i in range(len(totals)):
                    totals[i] += abs(donors[j, i] - value)
        nearest, least = 0, np.inf
        for i in range(len(totals)):
            if totals[i] < least:
                nearest, least = i, totals[i]
        for j in range(width):
            gaps[j] = row[j] - donors[j, nearest] if row[j] == row[j] else 0.0
        for _ in range(_SWEEPS):
            for j in range(width):
                if row[j] != row[j]:
                    start, pull = j - j % block, 0.0
                    for i in range(min(block, width - start)):
                        pull += precision[j, i] * gaps[start + i]
                    gaps[j] -= pull / precision[j, j - start]
        for j in range(width):
            if row[j] != row[j]:
                row[j] = donors[j, nearest] + gaps[j]


@kernel(_nrt=False)
def find_similar(
    rows: Floats32,
    references: Floats32,
    is_category: Mask,
    guides: Indices,
    weights: Floats32,
    skipped: Indices,
    scratch: tuple,
    found: Indices,
) -> None:
    """For each known cell, list the references that have its column and are nearest in others.

    Those others are the column's `guides`. Row r passes over the reference `skipped[r]`.
    Places that stay empty keep what `found` held.
    """
    totals, best = scratch
    for r in range(len(rows)):
        for j in range(rows.shape[1]):
            if rows[r, j] != rows[r, j]:
                continue
            for i in range(len(totals)):
                totals[i] = references[j, i] * np.float32(0)  # NaN rules a reference out.
            for g in range(guides.shape[1]):
                guide, weight = guides[j, g], weights[j, g]
                value, theirs, named = rows[r, guide], references[guide], is_category[guide]
                if value == value and weight > 0:
                    for i in range(len(totals)):
                        gap = abs(theirs[i] - value)
                        gap = _MISMATCH if named & (gap > 0) else gap
                        totals[i] += weight * (gap if gap == gap else _USUAL_GAP)
            for i in range(len(best)):
                best[i] = np.inf
            bound, nearest = np.inf, found[r, j]
            for i in range(len(totals)):
                if totals[i] < bound and i != skipped[r]:
                    insert_sorted(best, nearest, np.float64(totals[i]), i)
                    bound = best[-1]
