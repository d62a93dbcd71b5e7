"""The background base as a scikit-learn estimator."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Rule
from outskirts._core.validation import draw_seed, validate_points
from outskirts.boundary import _export
from outskirts.boundary._state import Settings, extend, fit_state, join
from outskirts.predictors import BoundaryState, Region, Sketch, TableModel

_NOT_SAVED = "not saved: "


class RegionEstimator(TableModel, OutlierMixin, BaseEstimator):
    """What follows from a region: a subclass gives `region()`, with the size of its unit."""

    n_jobs: int | None
    offset_ = 0.0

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
        return self.score_samples(X)

    def region(self) -> tuple[Region, float]:
        raise NotImplementedError


class BackgroundBase(RegionEstimator):
    """Compress a table to the rows on the boundary of its normal rows.

    `radius` is that of the rolling ball, in the data's units; `inf` gives the convex hull, and
    "auto" works on scaled columns. `detector` removes anomalies first: "auto", None to keep every
    row, or an outlier detector, whose `fit_predict` is then obeyed. `max_points` caps the base:
    "auto" means 2,000 above three columns and no cap below, and None means no cap.
    """

    state_: Annotated[BoundaryState, Has(width="columns"), Rule(lambda m: m.state_.sketch)]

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
        self.state_ = fit_state(validate_points(self, X), self.settings())
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fold in more rows, which are numbered after those already seen."""
        if not hasattr(self, "state_"):
            return self.fit(X)
        points = validate_points(self, X, reset=False)
        self.state_ = extend(self.state_, points, self.settings())
        return self

    def merge(self, other: "BackgroundBase") -> Self:
        """Fold in another fitted model, whose rows are numbered after this one's."""
        if not isinstance(other, BackgroundBase):
            raise InputError(f"A base cannot be merged with a {type(other).__name__}.")
        check_is_fitted(self)
        check_is_fitted(other)
        names = [list(getattr(model, "feature_names_in_", ())) for model in (self, other)]
        if self.n_features_in_ != other.n_features_in_ or (all(names) and names[0] != names[1]):
            raise InputError("Two bases can be merged only if their columns are the same.")
        self.state_ = join(self.state_, other.state_, self.n_jobs)
        return self

    def to_geojson(self) -> dict[str, Any]:
        """Give a region in two columns as a GeoJSON geometry, holes included."""
        return _export.geometry(self.sketch)

    def to_mesh(self) -> tuple[Floats, Indices]:
        """Give the vertices and triangles of a region in three columns."""
        return _export.mesh(self.sketch)

    def write_shape(self, path: str | PathLike[str]) -> None:
        """Write the region as .geojson for two columns, or as .obj or .ply for three."""
        _export.write_shape(self.sketch, Path(path))

    def adopt(self, state: BoundaryState) -> Self:
        """Become the estimator of a base that was drawn elsewhere with these settings."""
        if not state.sketch:
            raise InputError("Every row was removed, so there is nothing to draw.")
        self.state_, self.n_features_in_ = state, state.width
        return self

    @property
    def sketch(self) -> Sketch:
        check_is_fitted(self)
        assert self.state_.sketch
        return self.state_.sketch

    @property
    def base_indices_(self) -> Indices:
        return self.sketch.indices[self.sketch.is_base]

    @property
    def base_points_(self) -> Floats:
        return self.sketch.points[self.sketch.is_base]

    @property
    def outlier_indices_(self) -> Indices:
        return self.state_.outliers

    @property
    def n_outliers_(self) -> int:
        return self.state_.n_outliers

    @property
    def n_samples_seen_(self) -> int:
        return self.state_.n_rows

    @property
    def radius_(self) -> float:
        return self.sketch.plan.radius * self.sketch.plan.unit

    @property
    def scale_(self) -> Floats:
        return self.sketch.plan.scale / self.sketch.plan.unit

    @property
    def exact_(self) -> bool:
        return self.sketch.exact

    @property
    def tolerance_(self) -> float:
        return self.sketch.data_tolerance

    @property
    def dimension_(self) -> int:
        return self.sketch.region.space.rank

    @property
    def volume_(self) -> float:
        return self.sketch.volume

    def stored_parameters(self) -> dict[str, Any]:
        parameters, kind = super().stored_parameters(), type(self.detector)
        if hasattr(kind, "fit_predict") and not kind.__module__.startswith("outskirts."):
            parameters["detector"] = _NOT_SAVED + kind.__name__
        return parameters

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

    def _flags(self, points: Floats) -> Mask:
        return np.asarray(clone(self.detector, safe=False).fit_predict(points)) == -1

    def region(self) -> tuple[Region, float]:
        return self.sketch.region, self.sketch.plan.unit
