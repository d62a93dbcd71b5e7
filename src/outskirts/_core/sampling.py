"""A bounded sample that covers the whole of a long input."""

import numpy as np

from outskirts._core.arrays import Indices


def spread_sample(size: int, most: int, seed: int) -> Indices:
    """Give up to `most` sorted positions below `size`: a random one from each equal stretch."""
    if size <= most:
        return np.arange(size)
    borders = np.arange(most + 1) * size // most
    return np.random.default_rng(seed).integers(borders[:-1], borders[1:])
