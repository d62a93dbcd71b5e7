"""Classify by one background base for each class."""

from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.sampling import some_rows
from outskirts._core.schema import Has, Range, Shape
from outskirts._core.validation import validate_points
from outskirts.boundary._background_base import BackgroundBase
from outskirts.boundary._ibbe import IBBE
from outskirts.boundary._plan import choose_plan
from outskirts.boundary._sketch import draw_sketch
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import Region, Sketch, TableModel
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import robust_scale, scaled

_SAMPLE_ROWS, _NEIGHBOURS = 256, 7


class BasePointClassifier(TableModel, ClassifierMixin, BaseEstimator):
    """Give a row the class whose region holds it, or else the nearest.

    Where regions overlap, the class whose rows lie densest there wins. `base` is an unfitted
    `BackgroundBase` (the default) or `IBBE`; a radius given there is in units of the columns'
    spread. A row is novel when it is farther from every region than `margin` times that class's
    usual gap between rows, and `predict` then gives `novel_label`, if that is set.
    """

    classes_: Annotated[NDArray[Any], Shape("classes")]
    centre_: Annotated[Floats, Shape("columns")]
    scale_: Annotated[Floats, Shape("columns"), Range(above=0)]
    regions_: Annotated[tuple[Annotated[Region, Has(width="columns")], ...], Shape("classes")]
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
        regions, samples, counts, bases = [], [], [], []
        for label in range(len(self.classes_)):
            rows = np.flatnonzero(labels == label)
            sketch, kept = self._draw(points[rows])
            regions.append(sketch.region)
            bases.append(rows[sketch.indices[sketch.is_base]])
            samples.append(NeighborIndex(some_rows(kept, _SAMPLE_ROWS)))
            counts.append(len(kept))
        self.regions_, self.class_counts_ = tuple(regions), np.array(counts)
        self.base_indices_ = np.sort(np.concatenate(bases))
        self.gaps_ = np.array([_usual_gap(sample.points) for sample in samples])
        # Samples serve only to settle overlaps, so a class that shows none keeps a token one.
        probes = np.vstack([sample.points for sample in samples])
        inside = np.column_stack([region.contains(probes, self.n_jobs) for region in regions])
        for label in np.flatnonzero(~inside[inside.sum(axis=1) > 1].any(axis=0)).tolist():
            samples[label] = NeighborIndex(some_rows(samples[label].points, _NEIGHBOURS))
        self.samples_ = tuple(samples)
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

    def _draw(self, points: Floats) -> tuple[Sketch, Floats]:
        """Give one class's sketch, and the rows that are not anomalies."""
        base = BackgroundBase() if self.base is None else self.base
        if isinstance(base, IBBE):
            kept, rows = points, clone(base).fit(points).base_indices_
            plan = choose_plan(points, np.inf, None)
        elif isinstance(base, BackgroundBase):
            settings = clone(base).set_params(n_jobs=self.n_jobs).settings()
            rows = np.flatnonzero(~settings.anomalies(points))
            kept = points[rows]
            plan = settings.plan(kept, scale=np.ones(points.shape[1]))
        else:
            raise InputError(f"base must be a BackgroundBase or an IBBE, not {base!r}.")
        return draw_sketch(plan, points[rows], rows, n_jobs=self.n_jobs), kept

    def _scaled(self, X: ArrayLike) -> Floats:
        return scaled(validate_points(self, X, reset=False), self.centre_, self.scale_)

    def _distances(self, points: Floats) -> Floats:
        columns = [r.distance(points, self.n_jobs) * r.space.scale[0] for r in self.regions_]
        return np.column_stack(columns)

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


def _usual_gap(sample: Floats) -> float:
    """Give the distance within which 95% of distinct rows have another."""
    sample = sample[distinct_rows(sample)]
    if len(sample) < 2:
        return 1.0
    return float(np.quantile(NeighborIndex(sample).neighbors(1)[0], 0.95))
