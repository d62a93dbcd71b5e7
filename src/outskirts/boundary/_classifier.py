"""Classify by one background base for each class."""

from collections.abc import Iterator
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.calibration import alarm_threshold
from outskirts._core.errors import InputError
from outskirts._core.sampling import some_rows
from outskirts._core.schema import Has, Range, Shape
from outskirts._core.validation import validate_points
from outskirts.boundary._background_base import BackgroundBase
from outskirts.boundary._ibbe import IBBE
from outskirts.boundary._local import fit_metric, grow_hulls
from outskirts.boundary._plan import choose_plan
from outskirts.boundary._screen import Judge
from outskirts.boundary._settings import FULL_COVERAGE, MOST_SHAPE_COLUMNS, Settings, is_auto
from outskirts.boundary._sketch import draw_sketch
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import LocalHulls, Region, TableModel
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import robust_scale, scaled

_SAMPLE_ROWS, _NEIGHBOURS = 256, 7


class BasePointClassifier(TableModel, ClassifierMixin, BaseEstimator):
    """Give a row the class whose region holds it, or else the nearest.

    In up to three columns, where regions overlap, the class whose rows lie densest there wins. In
    more, the class with the nearest local hull does.

    Parameters
    ----------
    base : BackgroundBase or IBBE, optional
        The settings of each class's base. A radius is in units of the columns' spread.
    margin : float, default=1.0
        A row is novel when it is farther from every class than this many times that class's usual
        gap between rows.
    novel_label : optional
        What `predict` gives for a novel row. By default, the nearest class.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    classes_ : ndarray
        The labels.
    base_indices_ : ndarray
        The rows of all the bases.

    Examples
    --------
    >>> from outskirts import BasePointClassifier
    >>> X, y = [[0], [1], [2], [10], [11], [12]], ["low"] * 3 + ["high"] * 3
    >>> BasePointClassifier(novel_label="neither").fit(X, y).predict([[1.5], [11.5], [50]]).tolist()
    ['low', 'high', 'neither']
    """

    classes_: Annotated[NDArray[Any], Shape("classes")]
    centre_: Annotated[Floats, Shape("columns")]
    scale_: Annotated[Floats, Shape("columns"), Range(above=0)]
    regions_: Annotated[
        tuple[Annotated[Region | LocalHulls, Has(width="columns")], ...], Shape("classes")
    ]
    samples_: Annotated[
        tuple[Annotated[NeighborIndex, Has(width="columns")], ...], Shape("classes")
    ]
    class_counts_: Annotated[Indices, Shape("classes"), Range(least=1)]
    gaps_: Annotated[Floats, Shape("classes")]
    base_indices_: Annotated[Indices, Shape("rows")]

    def __init__(
        self,
        base: Any = None,
        *,
        margin: float = 1.0,
        novel_label: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.base = base
        self.margin = margin
        self.novel_label = novel_label
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points = validate_points(self, X)
        if y is None:
            raise InputError("This classifier requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        check_consistent_length(points, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        # All classes share one scale, so that distances from their regions can be compared.
        self.centre_, self.scale_ = robust_scale(points)
        points = scaled(points, self.centre_, self.scale_)
        base = BackgroundBase() if self.base is None else self.base
        if isinstance(base, IBBE):
            settings = Settings(np.inf, None, None, n_jobs=self.n_jobs)
        elif isinstance(base, BackgroundBase):
            settings = clone(base).set_params(n_jobs=self.n_jobs, geographic=False).settings(points)
        else:
            raise InputError(f"base must be a BackgroundBase or an IBBE, not {base!r}.")
        members = [np.flatnonzero(labels == label) for label in range(len(self.classes_))]
        members = [rows[~_anomalies(points[rows], settings)] for rows in members]
        self.class_counts_ = np.array(list(map(len, members)))
        wide = points.shape[1] > MOST_SHAPE_COLUMNS and is_auto(settings.radius)
        drawn = (
            _local_bases(points, members, settings)
            if wide
            else _bases(points, members, base, settings)
        )
        self.regions_, bases, gaps = zip(*drawn, strict=True)
        self.base_indices_, self.gaps_ = np.sort(np.concatenate(bases)), np.array(gaps)
        # Samples serve only to settle overlaps, so a class that shows none keeps a token one.
        samples = [some_rows(points[rows], _SAMPLE_ROWS) for rows in members]
        inside = self._distances(np.vstack(samples)) == 0
        overlaps = inside[inside.sum(axis=1) > 1].any(axis=0)
        sizes = np.where(overlaps, _SAMPLE_ROWS, _NEIGHBOURS).tolist()
        self.samples_ = tuple(map(NeighborIndex, map(some_rows, samples, sizes)))
        return self

    def distances(self, X: ArrayLike) -> Floats:
        """Give each row's distance from each class's region, in units of the columns' spread."""
        return self._distances(self._scaled(X))

    def is_novel(self, X: ArrayLike) -> Mask:
        """Tell for each row whether it fits none of the classes."""
        return self._novel(self.distances(X))

    def predict(self, X: ArrayLike) -> NDArray:
        points = self._scaled(X)
        distances = self._distances(points)
        chosen, inside = distances.argmin(axis=1), distances == 0
        contested = np.flatnonzero(inside.sum(axis=1) > 1)
        density = np.where(inside[contested], self._log_density(points[contested]), -np.inf)
        chosen[contested] = density.argmax(axis=1)
        if self.novel_label is None:
            return self.classes_[chosen]
        names = [*self.classes_.tolist(), self.novel_label]
        mixed = isinstance(names[0], str) != isinstance(names[-1], str)
        labels = np.array(names, dtype=object if mixed else None)
        return labels[np.where(self._novel(distances), -1, chosen)]

    def _scaled(self, X: ArrayLike) -> Floats:
        return scaled(validate_points(self, X, reset=False), self.centre_, self.scale_)

    def _distances(self, points: Floats) -> Floats:
        units = [r.space.scale[0] if isinstance(r, Region) else 1 for r in self.regions_]
        return np.column_stack([r.excess(points, self.n_jobs) for r in self.regions_]) * units

    def _novel(self, distances: Floats) -> Mask:
        if isinstance(self.margin, bool) or not isinstance(self.margin, Real):
            raise InputError(f"margin must be a number, not {self.margin!r}.")
        return np.all(distances > self.margin * self.gaps_, axis=1)

    def _log_density(self, points: Floats) -> Floats:
        """Estimate each class's rows per unit volume from the nearest few of its sample."""
        columns = []
        for sample, count in zip(self.samples_, self.class_counts_, strict=True):
            size = len(sample.points)
            reach = sample.query(points, min(size, _NEIGHBOURS), self.n_jobs)[0].mean(axis=1)
            weight = count * min(size, _NEIGHBOURS) / size
            columns.append(np.log(weight) - points.shape[1] * np.log(np.maximum(reach, 1e-12)))
        return np.column_stack(columns)


def _anomalies(points: Floats, settings: Settings) -> Mask:
    if callable(settings.detector):
        return settings.detector(points)
    sample = points[settings.surveyed_rows(*points.shape)]
    return Judge.fit(sample, settings, None).removes(points, settings.n_jobs)


def _bases(
    points: Floats, members: list[Indices], base: Any, settings: Settings
) -> Iterator[tuple[Region, Indices, float]]:
    for rows in members:
        kept = points[rows]
        plan = choose_plan(kept, settings, scale=np.ones(points.shape[1]))
        rows = rows[clone(base).fit(kept).base_indices_] if isinstance(base, IBBE) else rows
        sketch = draw_sketch(plan, points[rows], rows, n_jobs=settings.n_jobs)
        assert isinstance(sketch.region, Region)
        yield (
            sketch.region,
            sketch.indices[sketch.is_base],
            _usual_gap(some_rows(kept, _SAMPLE_ROWS)),
        )


def _local_bases(
    points: Floats, members: list[Indices], settings: Settings
) -> Iterator[tuple[LocalHulls, Indices, float]]:
    """Draw local hulls in one metric. A class's gap is the margin that holds 99% of its rows."""
    labels = np.arange(len(members)).repeat(list(map(len, members)))
    metric = fit_metric(points[np.concatenate(members)], None, labels)
    for rows in members:
        hulls, chosen, distances = grow_hulls(points[rows], metric, settings.seed, settings.n_jobs)
        yield hulls, rows[chosen], alarm_threshold(distances, 1 - FULL_COVERAGE)


def _usual_gap(sample: Floats) -> float:
    """Give the distance within which 95% of distinct rows have another."""
    sample = sample[distinct_rows(sample)]
    if len(sample) < 2:
        return 1.0
    return float(np.quantile(NeighborIndex(sample).neighbors(1)[0], 0.95))
