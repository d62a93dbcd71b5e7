"""Rows that must be held out together, since one would give the others' labels away."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.preprocessing.repeats import first_copy

_FEW_COPIES, _PATTERN_SHARE, _LARGEST_SHARE = 5, 0.02, 0.2


def row_groups(matrix: Floats, groups: Any = None) -> Indices | None:
    """Give the groups that folds must keep whole: those given, joined by copies of a row.

    Rows that are equal by chance, as in a table of a few categories, are not copies. New rows
    will equal them just as often.

    Parameters
    ----------
    matrix : ndarray of shape (n_rows, n_columns)
        Numbers and category codes.
    groups : array-like of shape (n_rows,), optional
        Whom or what each row is about.

    Returns
    -------
    ndarray of int of shape (n_rows,), or None
        Each row's group, counted from 0, or None if every row stands alone.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.imbalance import row_groups
    >>> rows = np.random.default_rng(0).normal(size=(4, 3))
    >>> row_groups(rows[[0, 1, 2, 0, 3]]).tolist()
    [0, 1, 2, 0, 3]
    """
    size, found = len(matrix), _copies(matrix)
    if groups is not None:
        given = read_groups(groups, size)
        if not given.any():
            raise InputError("All the rows are in one group, and at least two are needed.")
        links = coo_array((np.ones(size), (found, size + given)), shape=(2 * size, 2 * size))
        joined = connected_components(links, directed=False)[1][found]
        # Copies can chain most groups into one, which would leave nothing to hold out.
        found = joined if np.bincount(joined).max() <= _LARGEST_SHARE * size else given
    if np.bincount(found).max() == 1:
        return None
    return np.unique(found, return_inverse=True)[1]


def read_groups(groups: Any, size: int) -> Indices:
    """Number the groups from 0, whatever they are called."""
    names = np.asarray(groups)
    if names.shape != (size,):
        raise InputError(f"groups must hold one value for each of the {size:,} rows.")
    return np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]


def _copies(matrix: Floats) -> Indices:
    """Give each row the position of the first row that it is a copy of, or else its own."""
    size, first = len(matrix), first_copy(np.ascontiguousarray(matrix))
    counts = np.bincount(first, minlength=size)
    is_copied = (counts > 1) & (counts <= max(_FEW_COPIES, _PATTERN_SHARE * size))
    # How many rows like each would be expected, were the columns independent.
    rows = np.flatnonzero(is_copied)
    expected = np.full(len(rows), float(size))
    for column in matrix.T:
        if not len(rows):
            break
        _, places, sizes = np.unique(column, return_inverse=True, return_counts=True)
        expected = expected * sizes[places[rows]] / size
        rows, expected = rows[expected >= 1], expected[expected >= 1]
    is_copied[rows] = False
    return np.where(is_copied[first], first, np.arange(size))
