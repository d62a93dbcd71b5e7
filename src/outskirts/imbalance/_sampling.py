"""Folds and samples that look after the small classes."""

import numpy as np

from outskirts._core.arrays import Indices

_LEAST_QUOTA = 5


def deal(labels: Indices, folds: int, rng: np.random.Generator) -> Indices:
    """Give each row a fold, so that every class is spread evenly."""
    shuffled = rng.permutation(len(labels))
    dealt = np.empty(len(labels), np.int64)
    dealt[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return dealt


def class_quotas(sizes: Indices, most: int) -> Indices:
    """Share `most` rows among classes, thinning the largest first but leaving it the most."""
    quotas, left = sizes.copy(), most
    order = np.argsort(sizes, kind="stable")
    for place, k in enumerate(order):
        later = order[place + 1 :]
        fair = max(left // (len(later) + 2), left - sizes[later].sum(), _LEAST_QUOTA)
        quotas[k] = min(sizes[k], fair)
        left -= quotas[k]
    return quotas
