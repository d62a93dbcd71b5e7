"""How well scores rank a class, for weighted rows."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask


def counts_by_threshold(
    truth: Mask, scores: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Give each distinct score, falling, with the positives and the negatives at or above it.

    Parameters
    ----------
    truth : ndarray of bool of shape (n_rows,)
        Which rows are positive.
    scores : ndarray of shape (n_rows,)
        Higher for rows that look positive.
    weights : ndarray of shape (n_rows,), optional
        What each row counts for. By default 1.

    Returns
    -------
    thresholds, true_positives, false_positives : ndarray
        One entry for each distinct score.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.imbalance import counts_by_threshold
    >>> counts_by_threshold(np.array([True, False, True]), np.array([0.9, 0.8, 0.3]))
    (array([0.9, 0.8, 0.3]), array([1., 1., 2.]), array([0., 1., 1.]))
    """
    weights = np.ones(len(truth)) if weights is None else weights
    values, places = np.unique(-scores, return_inverse=True)
    found, false = (np.bincount(places, weights * side).cumsum() for side in (truth, ~truth))
    return -values, found, false


def _auc(truth: Mask, scores: Floats) -> float:
    """PREE calls this hundreds of times a fit, so it skips scikit-learn's checks of the input."""
    _, found, false = counts_by_threshold(truth, scores)
    return float(np.trapezoid(np.r_[0, found], np.r_[0, false]) / found[-1] / false[-1])


def mean_auc(labels: Indices, scores: Floats) -> float:
    """Average over the classes present, each against the rest. `scores` has a column a class."""
    present = np.unique(labels)
    judged = present[1:] if scores.shape[1] == 2 else present
    return float(np.mean([_auc(labels == k, scores[:, k]) for k in judged]))
