"""How well scores rank a class, for weighted rows."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask


def counts_by_threshold(
    truth: Mask, scores: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Give each distinct score, falling, with the positives and the negatives at or above it."""
    weights = np.ones(len(truth)) if weights is None else weights
    values, places = np.unique(-scores, return_inverse=True)
    found, false = (np.bincount(places, weights * side).cumsum() for side in (truth, ~truth))
    return -values, found, false


def auc(truth: Mask, scores: Floats, weights: Floats | None = None) -> float:
    _, found, false = counts_by_threshold(truth, scores, weights)
    return float(np.trapezoid(np.r_[0, found], np.r_[0, false]) / found[-1] / false[-1])


def average_precision(truth: Mask, scores: Floats, weights: Floats | None = None) -> float:
    _, found, false = counts_by_threshold(truth, scores, weights)
    return float(np.diff(found, prepend=0) @ (found / (found + false)) / found[-1])


def mean_auc(labels: Indices, scores: Floats) -> float:
    """Average over the classes present, each against the rest. `scores` has a column a class."""
    present = np.unique(labels)
    judged = present[1:] if scores.shape[1] == 2 else present
    return float(np.mean([auc(labels == k, scores[:, k]) for k in judged]))
