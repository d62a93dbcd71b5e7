"""A number for each row that depends on its values alone."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel

u64 = np.uint64


@kernel(_nrt=False)
def hash_rows(rows: Floats, centre: Floats, step: Floats, out: Indices) -> None:
    """Hash the cell of a grid that each row lies in, so that a change of units changes nothing."""
    for i in range(len(rows)):
        state = u64(0)
        for j in range(rows.shape[1]):
            place = (rows[i, j] - centre[j]) / step[j]
            place = min(max(place, -1e15), 1e15) if place == place else 2e15
            state = (state + u64(np.int64(np.floor(place + 0.5)))) * u64(0x9E3779B97F4A7C15)
            state ^= state >> u64(29)
        out[i] = np.int64(((state + u64(1)) * u64(0xBF58476D1CE4E5B9)) >> u64(2))
