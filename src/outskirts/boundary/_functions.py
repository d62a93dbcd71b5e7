"""The base points of an array, with nothing removed and no cap."""

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Indices
from outskirts._core.validation import as_points
from outskirts.boundary._hull import exact_vertices
from outskirts.boundary._plan import choose_plan
from outskirts.boundary._settings import Settings
from outskirts.boundary._sketch import draw_sketch


def alpha_points(X: ArrayLike, radius: float, n_jobs: int | None = None) -> Indices:
    """Give the rows that an empty open ball touches: the vertices of the alpha shape.

    The result is exact in up to three columns. In more, every row given has been verified, but on
    large inputs a row that only just qualifies can be missed.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows.
    radius : float
        The ball's radius, in the data's units.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Returns
    -------
    ndarray of int
        Sorted row numbers. Of equal rows, the first.

    Examples
    --------
    >>> from outskirts import alpha_points
    >>> alpha_points([[0], [1], [2], [9], [10], [11]], radius=2)
    array([0, 2, 3, 5])
    """
    points = as_points(X)
    plan = choose_plan(points, Settings(radius, max_points=None, n_jobs=n_jobs))
    sketch = draw_sketch(plan, points, np.arange(len(points)), n_jobs=n_jobs)
    return sketch.indices[sketch.is_base]


def hull_points(X: ArrayLike, n_jobs: int | None = None) -> Indices:
    """Give the rows that are vertices of the convex hull, exactly, in any number of columns.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Returns
    -------
    ndarray of int
        Sorted row numbers. Of equal rows, the first.

    Examples
    --------
    >>> from outskirts import hull_points
    >>> hull_points([[0, 0], [4, 0], [1, 1], [0, 4]])
    array([0, 1, 3])
    """
    vertices = exact_vertices(as_points(X), n_jobs=n_jobs)
    assert vertices is not None
    return vertices
