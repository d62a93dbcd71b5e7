"""The features and the similarity of the ridge models that are blended with the trees."""

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices
from outskirts._core.kernel import kernel

_REORDER = {"reassoc", "nsz", "contract"}


@kernel
def squash(
    matrix: Floats,
    rows: Indices,
    centres: Floats,
    scales: Floats,
    curve: tuple[float, float, float],
    indicators: Indices,
    indicator_value: float,
    out: Floats32,
) -> None:
    """Give each cell's standard score, bent to stay bounded, then a flag for each indicator.

    The results are small whole numbers, so their products add up exactly in float32, and a row's
    answer depends on neither its batch nor the order in which BLAS works. `curve` holds the limit,
    reach and steps of `QuantisedFeatures`.
    """
    width = len(centres)
    limit, bend, steps = curve[0], np.float32(1 / curve[1]), np.float32(curve[2])
    for i in range(len(rows)):
        values, features = matrix[rows[i]], out[i]
        for j in range(width):
            z = (values[j] - centres[j]) * scales[j]
            bounded = np.float32(min(max(z, -limit), limit) if z == z else 0.0)
            bent = bounded / (np.float32(1) + abs(bounded) * bend)
            features[j] = np.rint(steps * bent)
        for j in range(len(indicators)):
            features[width + j] = indicator_value * (values[indicators[j, 0]] == indicators[j, 1])


@kernel(fastmath=_REORDER)
def to_similarity(products: Floats32, features: Floats32, norms: Floats32, spread: float) -> None:
    """Turn dot products with reference rows into 1 / (1 + squared distance / spread)."""
    width = np.float32(spread)
    for i in range(len(products)):
        own, row = np.float32(0), products[i]
        for j in range(features.shape[1]):
            own += features[i, j] * features[i, j]
        for j in range(len(row)):
            squared = max(own + norms[j] - np.float32(2) * row[j], np.float32(0))
            row[j] = width / (width + squared)


@kernel(fastmath=_REORDER)
def weigh(values: Floats32, weights: Floats32, out: Floats) -> None:
    """Set `out` to `values @ weights.T`, adding in the same order for every row."""
    for i in range(len(values)):
        for k in range(len(weights)):
            total = np.float32(0)
            for j in range(values.shape[1]):
                total += values[i, j] * weights[k, j]
            out[i, k] = total
