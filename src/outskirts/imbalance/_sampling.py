"""Folds and samples that look after the small classes."""

import numpy as np

from outskirts._core.arrays import Indices

_LEAST_QUOTA = 5


def stratified_folds(
    labels: Indices, folds: int, rng: np.random.Generator, groups: Indices | None = None
) -> Indices:
    """Give each row a fold, so that every class is spread evenly.

    Unlike scikit-learn's `StratifiedKFold`, it takes classes of fewer rows than there are folds
    without a warning or an error.

    Parameters
    ----------
    labels : ndarray of int of shape (n_rows,)
        Each row's class.
    folds : int
        The number of folds.
    rng : numpy.random.Generator
        Shuffles the rows.
    groups : ndarray of int of shape (n_rows,), optional
        Rows of one group share a fold. A group counts as the rarest class that it holds.

    Returns
    -------
    ndarray of int of shape (n_rows,)
        Each row's fold, counted from 0.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.imbalance import stratified_folds
    >>> folds = stratified_folds(np.array([0] * 6 + [1] * 3), 3, np.random.default_rng(0))
    >>> np.sort(folds[6:])
    array([0, 1, 2])
    """
    if groups is not None:
        distinct, places = np.unique(groups, return_inverse=True)
        ranks = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        rarest = np.full(len(distinct), len(ranks))
        np.minimum.at(rarest, places, ranks[labels])
        return stratified_folds(rarest, folds, rng)[places]
    shuffled = rng.permutation(len(labels))
    assigned = np.empty(len(labels), np.int64)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    assigned[by_class] = np.arange(len(labels)) % folds
    return assigned


def class_quotas(sizes: Indices, most: int) -> Indices:
    """Share `most` rows among classes, thinning the largest first but leaving it the most.

    Parameters
    ----------
    sizes : ndarray of int of shape (n_classes,)
        The number of rows in each class.
    most : int
        The size of the sample. It is exceeded only to leave each class five rows.

    Returns
    -------
    ndarray of int of shape (n_classes,)
        How many rows to draw from each class.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.imbalance import class_quotas
    >>> class_quotas(np.array([10_000, 30, 5_000]), 900).tolist()
    [580, 30, 290]
    """
    quotas, left = sizes.copy(), most
    order = np.argsort(sizes, kind="stable")
    for place, k in enumerate(order):
        later = order[place + 1 :]
        fair = max(left // (len(later) + 2), left - sizes[later].sum(), _LEAST_QUOTA)
        quotas[k] = min(sizes[k], fair)
        left -= quotas[k]
    return quotas
