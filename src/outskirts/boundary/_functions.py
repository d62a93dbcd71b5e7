"""The base points of an array, with nothing removed and no cap."""

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Indices
from outskirts._core.validation import as_points
from outskirts.boundary._hull import exact_vertices
from outskirts.boundary._plan import choose_plan
from outskirts.boundary._sketch import draw_sketch


def alpha_points(X: ArrayLike, radius: float, n_jobs: int | None = None) -> Indices:
    """Give the sorted rows that an empty open ball touches; of equal rows, the first.

    The result is exact in up to three columns. In more, every row given has been verified, but on
    large inputs a row that only just qualifies can be missed.
    """
    points = as_points(X)
    plan = choose_plan(points, radius, None, n_jobs)
    sketch = draw_sketch(plan, points, np.arange(len(points)), n_jobs=n_jobs)
    return sketch.indices[sketch.is_base]


def hull_points(X: ArrayLike, n_jobs: int | None = None) -> Indices:
    """Give the sorted rows that are vertices of the convex hull; of equal rows, the first."""
    vertices = exact_vertices(as_points(X), n_jobs=n_jobs)
    assert vertices is not None
    return vertices
