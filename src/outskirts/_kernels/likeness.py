"""How alike rows are, for learning from a few answers. Rows are stored by column."""

import numpy as np

from outskirts._core.arrays import Floats32
from outskirts._core.kernel import kernel

f32 = np.float32


@kernel(fastmath={"contract"})
def add_likeness(
    points: Floats32,
    rising: Floats32,
    falling: Floats32,
    centres: Floats32,
    unit: np.float32,
    weights: Floats32,
    out: Floats32,
) -> None:
    """Add three kernels between each centre and each point to `out[centre, point]`.

    With L the Manhattan distance in `unit`s, they are exp(-L), exp(-4L) and the sum over columns of
    exp(-|gap|). `rising` is exp(points), and `falling` is exp(-points): the smaller of two products
    of those is exp(-|gap|), so the inner loop needs no exponential.
    """
    size = points.shape[1]
    distances = np.empty(size, f32)
    for c in range(centres.shape[1]):
        for i in range(size):
            distances[i] = 0
        for j in range(len(points)):
            centre = centres[j, c]
            up, down = weights[2] * np.exp(centre), weights[2] * np.exp(-centre)
            for i in range(size):
                distances[i] += abs(points[j, i] - centre)
            for i in range(size):
                out[c, i] += min(rising[j, i] * down, falling[j, i] * up)
        for i in range(size):
            x = distances[i] / (f32(8) * unit)  # A short series gives exp(L / 8).
            near = f32(1) / (
                f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x / f32(24))))
            )
            near = near * near
            near = max(near * near * (near * near), f32(1e-8))
            out[c, i] += near * (weights[0] + weights[1] * near * near * near)
