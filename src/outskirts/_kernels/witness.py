"""Search for an empty ball that touches a row."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.kernel import kernel

_STEPS = 60


@kernel(fastmath={"reassoc", "contract"})
def search_directions(
    points: Floats,
    rows: Indices,
    rivals: Indices,
    radius: float,
    starts: Floats,
    directions: Floats,
    found: Mask,
) -> None:
    """Seek a unit u for each row p, such that the ball centred at p + radius u holds no rival.

    The ball misses x when u . y <= 1 / (2 radius), where y = (x - p) / |x - p|^2. Each step turns u
    away from the worst rival. It starts from the direction given, then from each of `starts`.
    """
    width, count = points.shape[1], rivals.shape[1]
    inverted, lengths = np.empty((width, count)), np.empty(count)
    heights, limit = np.empty(count), 0.5 / radius
    for i in range(len(rows)):
        for k in range(count):
            squares = 0.0
            for j in range(width):
                inverted[j, k] = points[rivals[i, k], j] - points[rows[i], j]
                squares += inverted[j, k] ** 2
            for j in range(width):
                inverted[j, k] = inverted[j, k] / squares if squares > 0 else 0.0
            lengths[k] = np.sqrt(squares)
        u = directions[i]
        found[i] = False
        for step in range(_STEPS * (len(starts) + 1)):
            if step and step % _STEPS == 0:
                for j in range(width):
                    u[j] = starts[step // _STEPS - 1, j]
            squares = 0.0
            for j in range(width):
                squares += u[j] ** 2
            for k in range(count):
                heights[k] = -limit
            for j in range(width):
                u[j] /= np.sqrt(squares)
                for k in range(count):
                    heights[k] += u[j] * inverted[j, k]
            worst, excess = 0, -np.inf
            for k in range(count):
                if heights[k] * lengths[k] > excess:
                    worst, excess = k, heights[k] * lengths[k]
            if excess <= 0 and squares > 0:
                found[i] = True
                break
            push = 1.5 * excess + 0.1 / (1 + step % _STEPS)  # Overshoot, less and less.
            for j in range(width):
                u[j] -= push * inverted[j, worst] * lengths[worst]
