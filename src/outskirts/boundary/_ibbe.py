"""The incremental baseline, reconstructed from the abstract of Pu, Zeng and Wang (2020)."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Range, Shape
from outskirts._core.validation import validate_points
from outskirts._kernels.ibbe import grow_base
from outskirts.boundary._region_estimator import RegionEstimator
from outskirts.predictors import Hull, Hulls, Region, Space
from outskirts.preprocessing.scaling import bounds, robust_scale, scaled


class IBBE(RegionEstimator):
    """Incremental background base extraction, with no anomaly step.

    A row P is inner when some base point Q has (Q - P) . (o - P) < 0, where o is the base's
    centre. Any other row joins the base, and the old base points are tested again. The test is
    approximate, so true vertices can be lost. The region is the hull of the base.

    Parameters
    ----------
    scale : bool, default=False
        Whether angles are taken on robustly scaled columns.
    n_jobs : int, optional
        The number of threads that score rows. By default, one for each core.

    Attributes
    ----------
    base_indices_, base_points_ : ndarray
        The base, as row numbers and as the rows themselves.

    Examples
    --------
    >>> from outskirts import IBBE
    >>> IBBE().fit([[0, 0], [4, 0], [0, 4], [4, 4]]).contains([[2, 2], [9, 9]])
    array([ True, False])
    """

    base_points_: Annotated[Floats, Shape("rows", "columns")]
    base_indices_: Annotated[Indices, Shape("rows")]
    centre_: Annotated[Floats, Shape("columns")]
    scale_: Annotated[Floats, Shape("columns"), Range(above=0)]
    n_samples_seen_: Annotated[int, Range(least=1)]

    def __init__(self, *, scale: bool = False, n_jobs: int | None = None) -> None:
        self.scale = scale
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        points = validate_points(self, X)
        self.centre_, spreads = robust_scale(points)
        self.scale_ = spreads if self.scale else np.full(len(spreads), spreads.max())
        self.base_points_, self.base_indices_ = points[:0], np.empty(0, np.int64)
        self.n_samples_seen_ = 0
        return self._fold(points)

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        if not hasattr(self, "base_points_"):
            return self.fit(X)
        return self._fold(validate_points(self, X, reset=False))

    def _fold(self, points: Floats) -> Self:
        old = len(self.base_points_)
        pool = np.concatenate([self.base_points_, points])
        indices = np.append(self.base_indices_, self.n_samples_seen_ + np.arange(len(points)))
        coordinates, base = scaled(pool, self.centre_, self.scale_), np.arange(len(pool))
        size = grow_base(coordinates, base, max(old, 1), coordinates[: max(old, 1)].sum(axis=0))
        self.base_points_, self.base_indices_ = pool[base[:size]], indices[base[:size]]
        self.n_samples_seen_ += len(points)
        return self

    def region(self) -> tuple[Region, float]:
        unit = 2.0 ** np.frexp(self.scale_.max())[1]  # It rounds nothing.
        space = Space(self.centre_, np.full(len(self.scale_), unit), None)
        hull = Hull.around(space.place(self.base_points_)[0], 0.0)
        return Region(space, Hulls((hull,)), np.array(bounds(self.base_points_))), float(unit)
