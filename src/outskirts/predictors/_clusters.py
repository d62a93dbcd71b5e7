"""A clustering: how rows become points, and the labelled points that new rows follow."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Rule, Shape
from outskirts._core.threads import map_threads
from outskirts._kernels.local_hulls import multiply_rows
from outskirts.neighbors import NeighborIndex
from outskirts.predictors._embedding import Embedding
from outskirts.predictors._imputer import Imputer

_BLOCK_CELLS = 2**17


class Scaling(Predictor):
    """Columns in unlike units, categories and missing cells, as points with comparable axes."""

    embedding: Annotated[Embedding, Has(n_features="features")]
    # Far longer trends would drown the ridge, and leave a singular system.
    imputer: Annotated[
        Imputer, Has(n_features="features"), Rule(lambda s: abs(s.imputer.trends).max() < 100)
    ]
    standardize: Annotated[
        bool, Rule(lambda s: s.standardize or s.axes is None)
    ]  # Otherwise numbers keep their units.
    means: Annotated[Floats | None, Shape("features")] = None  # Taken off the embedded rows.
    axes: Annotated[Floats | None, Shape("features", "axes"), Range(least=-2, most=2)] = None

    @property
    def n_columns(self) -> int:
        return self.embedding.n_columns

    @property
    def n_features(self) -> int:
        return self.embedding.n_features if self.axes is None else self.axes.shape[1]

    def transform(self, table: Floats, n_jobs: int | None = None) -> Floats:
        embedding = self.embedding
        if not (self.standardize or (embedding.levels >= 0).any() or np.isnan(table).any()):
            return table
        if self.standardize:
            step = max(16, _BLOCK_CELLS // embedding.n_features)
            blocks = (table[start : start + step] for start in range(0, len(table), step))
            return np.vstack(map_threads(self._place, blocks, n_jobs))
        points = self.imputer.fill(embedding.transform(table))
        # Known cells are not scaled and restored, which would round them.
        zeros, ones = np.zeros(embedding.n_features), np.ones(embedding.n_features)
        cells = replace(embedding, centre=zeros, scale=ones, gain=ones, limit=np.inf).transform(
            table
        )
        return np.where(np.isnan(cells), embedding.restore(points), cells)

    def _place(self, table: Floats) -> Floats:
        features = self.embedding.transform(table)
        features = self.imputer.fill(features if self.means is None else features - self.means)
        if self.axes is None:
            return features
        multiply_rows(features, self.axes, points := np.zeros((len(table), self.n_features)))
        return points


class Partition(Predictor):
    """Labelled rows. Any other row takes the label of the nearest, if it is within reach."""

    index: Annotated[NeighborIndex, Has(n_rows="rows")]
    labels: Annotated[Indices, Shape("rows"), Range(least=-1, below="clusters")]  # -1 is noise.
    strengths: Annotated[Floats, Shape("rows")]
    radii: Annotated[Floats, Shape("clusters"), Range(above=0)]  # The median spacing of its rows.
    reach: Annotated[float, Range(least=1), ANY_FLOAT]  # In radii.

    @property
    def n_clusters(self) -> int:
        return len(self.radii)

    @property
    def n_features(self) -> int:
        return self.index.width

    def assign(self, points: Floats, n_jobs: int | None) -> tuple[Indices, Floats, Indices]:
        """Give each row's label, its strength and its nearest labelled row."""
        found = self.index.query(points, 1, n_jobs)
        distances, nearest = found[0][:, 0], found[1][:, 0]
        labels = self.labels[nearest]
        with np.errstate(over="ignore"):
            remoteness = np.maximum(1, distances / self.radii[labels])
        labels[remoteness > self.reach] = -1
        return labels, np.minimum(self.strengths[nearest], (labels >= 0) / remoteness), nearest
