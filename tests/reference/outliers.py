"""Slow, obvious twins of the detectors' kernels."""

import numpy as np
from scipy.spatial.distance import cdist


def reverse_counts(points, k, queries=None):
    table = cdist(points, points)
    np.fill_diagonal(table, np.inf)
    radii = np.sort(table, axis=1)[:, k - 1]
    return ((table if queries is None else cdist(queries, points)) <= radii).sum(axis=1)


def filled(row, donors, precision):
    """Add the Gaussian regression of the missing cells on the known ones to the nearest donor."""
    missing = np.isnan(row)
    donor = donors[abs(donors - row)[:, ~missing].sum(axis=1).argmin()]
    pull = precision[np.ix_(missing, ~missing)] @ (row - donor)[~missing]
    result = row.copy()
    result[missing] = donor[missing] - np.linalg.solve(precision[np.ix_(missing, missing)], pull)
    return result


def similar(row, column, examples, is_category, guides, weights):
    """Give every example's distance from the row for one column: inf if it lacks that column."""
    gaps = abs(examples - row)
    gaps = np.where(is_category & (gaps > 0), 2, np.where(np.isnan(examples), 1, gaps))
    gaps[:, np.isnan(row)] = 0
    return np.where(np.isnan(examples[:, column]), np.inf, gaps[:, guides] @ weights)
