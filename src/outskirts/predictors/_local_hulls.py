"""A region in many columns: all that is near the convex hull of its few nearest base points."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts._core.threads import map_threads
from outskirts._kernels.local_hulls import local_hull_distances, multiply_rows
from outskirts.neighbors import References
from outskirts.predictors._chart import Chart
from outskirts.predictors._embedding import Embedding

_BLOCK_CELLS = 2**16


class Metric(Predictor):
    """The coordinates in which wide rows are compared: an embedding, then a linear map."""

    embedding: Annotated[Embedding, Has(n_columns="columns", n_features="columns")]
    whitener: Annotated[Floats | None, Shape("columns", "columns"), Range(above=-1e6, below=1e6)]
    chart: Annotated[Chart | None, Has(width="columns")] = None

    @property
    def width(self) -> int:
        return self.embedding.n_columns

    def features(self, points: Floats) -> Floats:
        return self.embedding.transform(self.chart.flatten(points) if self.chart else points)

    def place(self, points: Floats) -> Floats:
        features = self.features(points)
        if self.whitener is None:
            return features
        multiply_rows(features, self.whitener, placed := np.zeros_like(features))
        return placed


class LocalHulls(Predictor):
    """A row's distance is that from its neighbours' hull, plus `pull` times that from the first."""

    metric: Annotated[Metric, Has(width="columns")]
    points: Annotated[Floats, Shape("rows", "columns")]  # Rows of the data.
    reaches: Annotated[Floats, Shape("rows")]  # A hull spans no more than this from its first row.
    margin: Annotated[float, Range(least=0)]
    n_neighbors: Annotated[int, Range(least=1, most=64)]
    pull: Annotated[float, Range(least=0)]
    steps: Annotated[int, Range(least=0, most=1000)]

    @property
    def width(self) -> int:
        return self.metric.width

    def excess(self, points: Floats, n_jobs: int | None = None, *, exact: bool = True) -> Floats:
        """Give each row's distance less the margin. Unless `exact`, only its sign is certain."""
        accept = 0.0 if exact else self.margin
        distances = _in_blocks(
            lambda rows: self._measure(self.metric.place(rows), accept), points, n_jobs
        )
        return distances - self.margin

    def distance(self, placed: Floats, n_jobs: int | None = None, *, own: bool = False) -> Floats:
        """Measure rows in the metric's coordinates. With `own`, pass over a point equal to each."""
        return _in_blocks(lambda rows: self._measure(rows, own=own), placed, n_jobs)

    def offsets(self, points: Floats) -> tuple[Floats, Floats]:
        """Give each row's offset from the shape in scaled units, and from the region in its own."""
        placed = self.metric.place(points)
        distances = self._measure(placed, offsets=(offsets := np.empty_like(placed)))
        if self.metric.whitener is not None:
            offsets = offsets @ np.linalg.pinv(self.metric.whitener)
        beyond = np.maximum(distances - self.margin, 0) / np.where(distances > 0, distances, 1)
        features, restore = self.metric.features(points), self.metric.embedding.restore
        return offsets, restore(features) - restore(features - beyond[:, None] * offsets)

    def _measure(
        self, placed: Floats, accept: float = 0.0, own: bool = False, offsets: Floats | None = None
    ) -> Floats:
        count = min(self.n_neighbors, len(self.points) - own)
        nearest = self._references.nearest(placed, count, others=own)[1]
        search = placed, self._references.points, nearest, self.reaches
        settings, distances = (float(self.pull), self.steps, float(accept)), np.empty(len(placed))
        local_hull_distances(
            *search, *settings, distances, placed[:0] if offsets is None else offsets
        )
        return distances

    @cached_property
    def _references(self) -> References:
        return References(self.metric.place(self.points))


def _in_blocks(measure: Callable[[Floats], Floats], rows: Floats, n_jobs: int | None) -> Floats:
    step = max(512, min(_BLOCK_CELLS // rows.shape[1], len(rows) // 4))
    blocks = (rows[start : start + step] for start in range(0, len(rows), step))
    return np.concatenate([np.empty(0), *map_threads(measure, blocks, n_jobs)])
