"""One step of expectation-maximisation for bell-shaped (Student) blobs over an even background."""

import math

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel

_NEGLIGIBLE = 1e-3  # A smaller share of a row is left out of a blob's moments.


@kernel(fastmath={"reassoc", "contract"})
def share_rows(
    rows: Floats,
    whiteners: Floats,
    heights: Floats,
    power: int,
    background: float,
    moments: Floats,
    owners: Indices,
    shares: Floats,
    scratch: Floats,
) -> float:
    """Share each row among the blobs, and give the log likelihood.

    Each row starts with a 1. Blob c has the density `heights[c] / (1 + |z|^2) ** power`, where
    `z[a] = whiteners[a, : a + 2, c] @ row[: a + 2]`; a whole power needs no exponentials. The lower
    triangle of `moments[c]` gains the rows' outer products, weighted by share / (1 + |z|^2), and
    its upper right corner the shares alone. `owners` and `shares` get each row's two likeliest.
    """
    count, width = len(heights), rows.shape[1]
    nearness, density = scratch[0], scratch[1]
    likelihood = 0.0
    for i in range(len(rows)):
        for c in range(count):
            nearness[c] = 1.0
        for a in range(width - 1):
            z = density
            for c in range(count):
                z[c] = whiteners[a, 0, c]
            for b in range(1, a + 2):
                for c in range(count):
                    z[c] += whiteners[a, b, c] * rows[i, b]
            for c in range(count):
                nearness[c] += z[c] * z[c]
        for c in range(count):
            nearness[c], density[c] = 1 / nearness[c], heights[c]
        for _ in range(power):
            for c in range(count):
                density[c] *= nearness[c]
        total = background
        for c in range(count):
            total += density[c]
        likelihood += math.log(total)
        best, second, highest, runner_up = 0, 0, 0.0, 0.0
        for c in range(count):
            share = density[c] / total
            if share > highest:
                second, runner_up, best, highest = best, highest, c, share
            elif share > runner_up:
                second, runner_up = c, share
            if share > _NEGLIGIBLE:
                moments[c, 0, width - 1] += share
                for a in range(width):
                    weighted = share * nearness[c] * rows[i, a]
                    for b in range(a + 1):
                        moments[c, a, b] += weighted * rows[i, b]
        owners[0, i], owners[1, i], shares[0, i], shares[1, i] = best, second, highest, runner_up
    return likelihood
