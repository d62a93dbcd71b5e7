"""Turn rough float32 matrix products into exact neighbours."""

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices
from outskirts._core.kernel import kernel
from outskirts._kernels.lanes import insert_sorted

_GROUP = 64


@kernel(_nrt=False)
def shortlist(floors: Floats32, first: int, best: Floats, best_rows: Indices) -> None:
    """Merge a tile of values, for rows `first` and on, into each query's list of the lowest."""
    for q in range(len(floors)):
        bound = np.float32(best[q, -1])
        for start in range(0, floors.shape[1], _GROUP):
            group = floors[q, start : start + _GROUP]
            below = False
            for i in range(len(group)):
                below |= group[i] < bound
            if below:
                for i in range(len(group)):
                    if group[i] < bound:
                        insert_sorted(
                            best[q], best_rows[q], np.float64(group[i]), first + start + i
                        )
                        bound = np.float32(best[q, -1])


@kernel(_nrt=False)
def measure(
    queries: Floats, points: Floats, listed: Indices, best: Floats, best_rows: Indices
) -> None:
    """Sort each query's listed rows by squared distance, summed in the order the tree uses."""
    for q in range(len(queries)):
        for i in range(0, listed.shape[1], 2):  # Two sums at once hide the wait for each addition.
            a, b = listed[q, i], listed[q, i + 1]
            to_a, to_b = 0.0, 0.0
            for column in range(points.shape[1]):
                gap_a, gap_b = (
                    points[a, column] - queries[q, column],
                    points[b, column] - queries[q, column],
                )
                to_a, to_b = to_a + gap_a * gap_a, to_b + gap_b * gap_b
            insert_sorted(best[q], best_rows[q], to_a, a)
            insert_sorted(best[q], best_rows[q], to_b, b)
