"""The kernels that only the frozen `Detector` of 0.1 uses.

A *band* holds a block-diagonal matrix: row j of the band is row j of the block that column j lies
in, and blocks are as wide as the band.
"""

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._core.kernel import kernel
from outskirts._kernels.lanes import insert_sorted

_SWEEPS = 8
_MISMATCH = np.float32(2)  # The gap between two levels of a category.
_USUAL_GAP = np.float32(1)  # The gap to a reference's missing cell.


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
