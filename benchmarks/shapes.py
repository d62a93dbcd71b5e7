"""Regions whose true outline is known, and rows drawn from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shape:
    """`holds` is asked in the square from -1.5 to 1.5, and `units` then stretches each column."""

    holds: Callable[[np.ndarray, np.ndarray], np.ndarray]
    units: tuple[float, float] = (1, 1)

    def rows(self, size: int, scatter: float = 0.0, seed: int = 0) -> tuple[np.ndarray, int]:
        """Give the clean rows followed by the scatter, and the number of clean ones."""
        rng, clean, parts = np.random.default_rng(seed), round(size * (1 - scatter)), []
        while sum(map(len, parts)) < clean:
            tried = rng.uniform(-1, 1, (size, 2))
            parts.append(tried[self.holds(*tried.T)])
        noise = rng.uniform(-1.5, 1.5, (size - clean, 2))
        return np.vstack([np.vstack(parts)[:clean], noise]) * self.units, clean

    def overlap(self, contains: Callable[[np.ndarray], np.ndarray]) -> float:
        """Give the intersection over union of a region with this one."""
        probes = np.random.default_rng(1).uniform(-1.5, 1.5, (60_000, 2))
        true, found = self.holds(*probes.T), contains(probes * self.units)
        return (true & found).sum() / (true | found).sum()


def _ring(x, y):
    return (np.hypot(x, y) < 1) & (np.hypot(x, y) > 0.55)


def _crescent(x, y):
    return (np.hypot(x, y) < 1) & (np.hypot(x - 0.5, y) > 0.75)


SHAPES = {
    "disc": Shape(lambda x, y: np.hypot(x, y) < 1),
    "ring": Shape(_ring),
    "crescent": Shape(_crescent),
    "L": Shape(lambda x, y: (np.maximum(abs(x), abs(y)) < 1) & (np.minimum(x, y) < -0.3)),
    "star": Shape(lambda x, y: np.hypot(x, y) < 0.7 + 0.3 * np.cos(5 * np.arctan2(y, x))),
    "two parts": Shape(
        lambda x, y: (np.hypot(x + 0.5, y + 0.4) < 0.5) | (np.hypot(x - 0.6, y - 0.5) < 0.35)
    ),
    "ring in mixed units": Shape(_ring, (1e4, 1e-3)),
}
