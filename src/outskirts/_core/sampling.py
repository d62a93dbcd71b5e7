"""A bounded sample that covers the whole of a long input."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Indices

Cell = TypeVar("Cell", bound=np.generic)


def spread_sample(size: int, most: int, seed: int) -> Indices:
    """Give up to `most` sorted positions below `size`: a random one from each equal stretch."""
    if size <= most:
        return np.arange(size)
    borders = np.arange(most + 1) * size // most
    return np.random.default_rng(seed).integers(borders[:-1], borders[1:])


def some_rows(points: NDArray[Cell], most: int, seed: int = 0) -> NDArray[Cell]:
    """Give up to `most` rows, spread over the whole matrix."""
    return points if len(points) <= most else points.take(spread_sample(len(points), most, seed), 0)
