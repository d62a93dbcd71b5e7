"""The centre and spread that the clusterers give each column."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts.predictors import Embedding, Imputer, Scaling

_MOST_LEVELS = 32  # Rarer levels get no axis, and so count as one.
_IMPUTER_ROWS = 2000


def fit_scaling(table: Floats, level_counts: Indices, standardize: bool) -> Scaling:
    """Learn from an encoded table, in which `level_counts` is 0 for a column of numbers."""
    few = table[spread_sample(len(table), _IMPUTER_ROWS, seed=0)]
    pairs = zip(table.T if standardize else few.T, table.T, level_counts, strict=True)
    axes = [
        (position, *axis)
        for position, (numbers, codes, count) in enumerate(pairs)
        for axis in (_level_axes(codes) if count else _number_axes(numbers))
    ]
    columns, levels, centre, scale = map(np.array, zip(*axes, strict=True))
    knee, gain = np.full(len(axes), np.inf), np.ones(len(axes))
    embedding = Embedding(table.shape[1], columns, levels, centre, scale, knee, gain)
    return Scaling(embedding, Imputer.fit(embedding.transform(few)), standardize)


def _number_axes(values: Floats) -> list[tuple[int, float, float]]:
    """Standardise, with the outer hundredths pulled in so that a few wild cells set no scale."""
    values = values[~np.isnan(values)]
    if not len(values):
        return [(-1, 0.0, 1.0)]
    low, high = (
        np.quantile(values, 0.01, method="higher"),
        np.quantile(values, 0.99, method="lower"),
    )
    if low < high:
        values = np.clip(values, low, high)
    size = np.abs(values).max() or 1.0  # Squares of the values themselves could overflow.
    if values.min() == values.max():
        return [(-1, values[0], size)]
    return [(-1, (values / size).mean() * size, (values / size).std() * size)]


def _level_axes(codes: Floats) -> list[tuple[int, float, float]]:
    """Put two levels 2 apart, as a standardised column of zeros and ones would."""
    codes = codes[~np.isnan(codes)]
    shares = np.bincount(codes.astype(np.int64)) / len(codes)
    common = np.argsort(-shares, kind="stable")[:_MOST_LEVELS]
    return [(level, shares[level], np.sqrt(0.5)) for level in common]
