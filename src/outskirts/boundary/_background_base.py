"""The background base as a scikit-learn estimator."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.stored import require
from outskirts._core.validation import draw_seed, validate_points
from outskirts.boundary import _export
from outskirts.boundary._base import Base, Settings
from outskirts.boundary._regions import Region

_NOT_SAVED = "not saved: "


class RegionEstimator(OutlierMixin, BaseEstimator):
    """What follows from a region: a subclass gives `region()`, with the size of its unit."""

    n_jobs: int | None
    offset_: float

    def contains(self, X: ArrayLike) -> Mask:
        """Tell for each row whether it lies in the region."""
        points = validate_points(self, X, reset=False)
        return self.region()[0].contains(points, self.n_jobs)

    def predict(self, X: ArrayLike) -> Indices:
        """Give 1 for each row in the region, and -1 for each outside."""
        return np.where(self.contains(X), 1, -1)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Give minus each row's distance from the region, which is 0 inside."""
        points = validate_points(self, X, reset=False)
        region, unit = self.region()
        return 0.0 - unit * region.distance(points, self.n_jobs)

    def decision_function(self, X: ArrayLike) -> Floats:
        return self.score_samples(X) - self.offset_

    def region(self) -> tuple[Region, float]:
        raise NotImplementedError


class BackgroundBase(RegionEstimator):
    """Compress a table to the rows on the boundary of its normal rows.

    `radius` is that of the rolling ball, in the data's units; `inf` gives the convex hull, and
    "auto" works on scaled columns. `detector` removes anomalies first: "auto", None to keep every
    row, or an outlier detector, whose `fit_predict` is then obeyed. `max_points` caps the base:
    "auto" means 2,000 above three columns and no cap below, and None means no cap.
    """

    def __init__(
        self,
        radius: float | str = "auto",
        detector: Any = "auto",
        max_points: int | str | None = "auto",
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.detector = detector
        self.max_points = max_points
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Remove anomalies, then roll the ball around the rest."""
        return self.adopt(Base.fit(validate_points(self, X), self.settings()))

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fold in more rows, which are numbered after those already seen."""
        if not hasattr(self, "base_"):
            return self.fit(X)
        points = validate_points(self, X, reset=False)
        return self.adopt(self.base_.extended(points, self.settings()))

    def merge(self, other: "BackgroundBase") -> Self:
        """Fold in another fitted model, whose rows are numbered after this one's."""
        if not isinstance(other, BackgroundBase):
            raise InputError(f"A base cannot be merged with a {type(other).__name__}.")
        check_is_fitted(self)
        check_is_fitted(other)
        names = [list(getattr(model, "feature_names_in_", ())) for model in (self, other)]
        if self.n_features_in_ != other.n_features_in_ or (all(names) and names[0] != names[1]):
            raise InputError("Two bases can be merged only if their columns are the same.")
        return self.adopt(self.base_.merged(other.base_, self.n_jobs))

    def to_geojson(self) -> dict[str, Any]:
        """Give a region in two columns as a GeoJSON geometry, holes included."""
        check_is_fitted(self)
        return _export.geometry(self.base_.sketch)

    def to_mesh(self) -> tuple[Floats, Indices]:
        """Give the vertices and triangles of a region in three columns."""
        check_is_fitted(self)
        return _export.mesh(self.base_.sketch)

    def write_shape(self, path: str | PathLike[str]) -> None:
        """Write the region as .geojson for two columns, or as .obj or .ply for three."""
        check_is_fitted(self)
        _export.write_shape(self.base_.sketch, Path(path))

    def adopt(self, base: Base) -> Self:
        """Become the estimator of a base that was fitted with these settings."""
        sketch, plan = base.sketch, base.sketch.plan
        self.base_, self.offset_ = base, 0.0
        self.n_features_in_ = sketch.points.shape[1]
        self.base_indices_, self.base_points_ = base.base_indices, base.base_points
        self.outlier_indices_, self.n_outliers_ = base.outliers, base.n_outliers
        self.n_samples_seen_ = base.n_rows
        self.radius_, self.scale_ = plan.radius * plan.unit, plan.scale / plan.unit
        self.exact_, self.tolerance_ = sketch.exact, sketch.data_tolerance
        self.dimension_, self.volume_ = sketch.region.space.rank, sketch.volume
        return self

    def settings(self) -> Settings:
        detector = self.detector
        if isinstance(detector, str) and detector.startswith(_NOT_SAVED):
            raise InputError(
                f"This base was fitted with a {detector.removeprefix(_NOT_SAVED)}, which a model "
                "file cannot hold. Set `detector` again before adding rows."
            )
        if hasattr(detector, "fit_predict"):
            detector = self._flags
        elif detector is not None and not (isinstance(detector, str) and detector == "auto"):
            raise InputError(
                f'detector must be "auto", None or have fit_predict, not {detector!r}.'
            )
        seed = draw_seed(self.random_state)
        return Settings(self.radius, self.max_points, detector, seed, self.n_jobs)

    def stored_state(self) -> dict[str, Any]:
        state = self.get_params(deep=False)
        kind = type(self.detector)
        if hasattr(kind, "fit_predict") and not kind.__module__.startswith("outskirts."):
            state["detector"] = _NOT_SAVED + kind.__name__
        return state | {k: v for k, v in vars(self).items() if k in ("base_", "feature_names_in_")}

    def check_stored(self) -> None:
        require(isinstance(self.base_, Base), "the base")
        self.adopt(self.base_)

    def _flags(self, points: Floats) -> Mask:
        return np.asarray(clone(self.detector, safe=False).fit_predict(points)) == -1

    def region(self) -> tuple[Region, float]:
        return self.base_.sketch.region, self.base_.sketch.plan.unit
