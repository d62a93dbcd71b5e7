"""The background base as a scikit-learn estimator."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Rule
from outskirts._core.validation import draw_seed, validate_points
from outskirts.boundary import _export
from outskirts.boundary._fitting import extend, fit_state, join
from outskirts.boundary._maps import find_coordinates
from outskirts.boundary._region_estimator import RegionEstimator
from outskirts.boundary._settings import Settings, is_auto
from outskirts.predictors import BoundaryState, ModelCard, Region, RegionUnion, Sketch, profile_of

_NOT_SAVED = "not saved: "


class BackgroundBase(RegionEstimator):
    """Compress a table to the rows on the boundary of its normal rows.

    Anomalies are removed first. In up to three columns a ball then rolls around the rest (an alpha
    shape); in more, the region follows the local convex hulls of a few rows. A margin, calibrated
    on rows left out, makes the region hold a stated share of new normal rows.

    Parameters
    ----------
    radius : float or str, default="auto"
        The ball's radius in the data's units, or on a map a length such as "30km". `inf` gives the
        convex hull. "auto" works on scaled columns.
    detector : "auto", None or outlier detector, default="auto"
        What removes anomalies. None keeps every row, and a detector's `fit_predict` is obeyed.
    max_points : int, "auto" or None, default="auto"
        A cap on the base. In two columns it simplifies the outline, and above three it draws
        convex hulls, each within `tolerance_`. "auto" caps only such hulls, at 2,000.
    coverage : float or None, default=0.99
        The share of new normal rows that the region should hold. Below 0.99 the sparsest rows are
        removed too, which gives the envelope of the densest. None adds no margin.
    geographic : "auto", False or pair of columns, default="auto"
        The names or positions of latitude and longitude. "auto" goes by a frame's names.
    random_state : int, default=0
        Seeds the samples and the forest.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    base_indices_, base_points_ : ndarray
        The base, as row numbers and as the rows themselves.
    outlier_indices_ : ndarray
        The removed rows. `n_outliers_` counts them.
    margin_, radius_ : float
        The margin and the radius, measured on `X / scale_`; on a map, in kilometres.
    exact_ : bool
        Whether the base is proved to be exactly that of the kept rows.
    tolerance_ : float
        A bound, in the data's units, on any kept row's distance from the hull of the base.
    dimension_ : int
        How many dimensions the rows span.
    volume_ : float
        The region's length, area or volume in up to three; on a map, square kilometres.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import BackgroundBase
    >>> X = np.random.default_rng(0).uniform(0, 10, (2000, 2))
    >>> model = BackgroundBase().fit(np.vstack([X, [[50, 50]]]))
    >>> model.outlier_indices_
    array([2000])
    >>> model.contains([[5, 5], [5, 30]])
    array([ True, False])
    >>> model.reasons([[5, 310]])
    ['x1 is 310, 300 above the region']
    """

    state_: Annotated[BoundaryState, Has(width="columns"), Rule(lambda model: model.state_.sketch)]

    def __init__(
        self,
        radius: float | str = "auto",
        detector: Any = "auto",
        max_points: int | str | None = "auto",
        *,
        coverage: float | None = 0.99,
        geographic: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.detector = detector
        self.max_points = max_points
        self.coverage = coverage
        self.geographic = geographic
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Remove anomalies, draw the shape of the rest, and set its margin."""
        points = validate_points(self, X)
        return self.adopt(fit_state(points, np.arange(len(points)), self.settings(points)))

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fold in more rows, which are numbered after those already seen."""
        if not hasattr(self, "state_"):
            return self.fit(X)
        points = validate_points(self, X, reset=False)
        indices = self.state_.next_row + np.arange(len(points))
        self._add_to_card(profile_of(points), len(points) / (len(points) + self.state_.n_rows))
        return self.adopt(extend(self.state_, points, indices, self.settings(self.state_.window)))

    def merge(self, other: "BackgroundBase") -> Self:
        """Fold in another fitted model, whose rows are numbered after this one's."""
        if not isinstance(other, BackgroundBase):
            raise InputError(f"A base cannot be merged with a {type(other).__name__}.")
        check_is_fitted(self)
        check_is_fitted(other)
        names = [list(getattr(model, "feature_names_in_", ())) for model in (self, other)]
        if self.n_features_in_ != other.n_features_in_ or (all(names) and names[0] != names[1]):
            raise InputError("Two bases can be merged only if their columns are the same.")
        share = other.state_.n_rows / (self.state_.n_rows + other.state_.n_rows)
        self._add_to_card(getattr(other, "card_", ModelCard()).profile, share)
        return self.adopt(join(self.state_, other.state_, self.n_jobs))

    def to_geojson(self) -> dict[str, Any]:
        """Give a region in two columns as a GeoJSON geometry. A map has longitude first."""
        return _export.geometry(self.sketch)

    def to_mesh(self) -> tuple[Floats, Indices]:
        """Give the vertices and triangles of a region in three columns."""
        return _export.mesh(self.sketch)

    def write_shape(self, path: str | PathLike[str]) -> None:
        """Write the region as .geojson for two columns, or as .obj or .ply for three."""
        check_is_fitted(self)
        _export.write_shape({"": self.state_}, Path(path))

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
    def margin_(self) -> float:
        return self.sketch.region.margin * self.sketch.plan.unit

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
        return self.sketch.region.dimension

    @property
    def volume_(self) -> float:
        return _export.volume(self.sketch)

    @property
    def sketch(self) -> Sketch:
        if not hasattr(self, "state_"):
            check_is_fitted(self, "state_")
        return self.state_.drawn

    def region(self) -> tuple[Region | RegionUnion, float]:
        return self.sketch.region, self.sketch.plan.unit

    def adopt(self, state: BoundaryState) -> Self:
        """Become the estimator of a base that was drawn with these settings."""
        self.state_, self.n_features_in_ = state, state.width
        return self

    def settings(self, points: Floats) -> Settings:
        """Check the parameters, for a table with rows like these."""
        detector = self.detector
        if isinstance(detector, str) and detector.startswith(_NOT_SAVED):
            raise InputError(
                f"This base was fitted with a {detector.removeprefix(_NOT_SAVED)}, which a model "
                "file cannot hold. Set `detector` again before adding rows."
            )
        if hasattr(detector, "fit_predict"):
            detector = self._flags
        elif detector is not None and not is_auto(detector):
            raise InputError(
                f'detector must be "auto", None or have fit_predict, not {detector!r}.'
            )
        pair = find_coordinates(self.geographic, getattr(self, "feature_names_in_", ()), points)
        seed = draw_seed(self.random_state)
        return Settings(
            self.radius, self.max_points, detector, self.coverage, pair, seed, self.n_jobs
        )

    def stored_parameters(self) -> dict[str, Any]:
        parameters, kind = super().stored_parameters(), type(self.detector)
        if hasattr(kind, "fit_predict") and not kind.__module__.startswith("outskirts."):
            parameters["detector"] = _NOT_SAVED + kind.__name__
        return parameters

    def _flags(self, points: Floats) -> Mask:
        return np.asarray(clone(self.detector, safe=False).fit_predict(points)) == -1
