"""Linear and kernel models that score each class, and the features that they share."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats, Floats32, Indices
from outskirts._core.schema import Has, Predictor, Range, Rule, Shape
from outskirts._kernels.ridge import squash, to_similarity, weigh

_CHUNK_CELLS, _LEAST_CHUNK_ROWS = 2**17, 96  # For speed: no answer depends on them.
_NO_OVERFLOW, _MODERATE = Range(above=-1e25, below=1e25), Range(least=1e-3, most=1e3)
_SAME_SIZES = Has(n_features="features", n_classes="classes")


class QuantisedFeatures(Predictor):
    """Bounded standard scores for numbers, then an indicator for each of some category levels.

    A standard score z becomes the whole number nearest to `steps * z / (1 + |z| / reach)`, and a
    missing cell 0. With whole numbers, a row's score in float32 does not depend on its batch.
    """

    centres: Annotated[Floats, Shape("columns")]
    scales: Annotated[Floats, Shape("columns")]  # Factors: 0 leaves a column out.
    # A column and a level code in each row.
    indicators: Annotated[
        Indices,
        Shape("indicators?", 2),
        Range(least=0),
        Rule(lambda features: (features.sources < features.n_columns).all()),
    ]
    limit: Annotated[float, Range(above=0, most=1e30)]  # On |z|.
    reach: Annotated[float, _MODERATE]
    steps: Annotated[float, _MODERATE]
    indicator_value: Annotated[float, _MODERATE]

    @property
    def n_columns(self) -> int:
        return len(self.centres)

    @property
    def n_features(self) -> int:
        return len(self.centres) + len(self.indicators)

    @property
    def sources(self) -> Indices:
        """Give the column that each feature comes from."""
        return np.concatenate([np.arange(self.n_columns), self.indicators[:, 0]])

    def transform(self, matrix: Floats, rows: Indices) -> Floats32:
        out = np.empty((len(rows), self.n_features), np.float32)
        curve = float(self.limit), float(self.reach), float(self.steps)
        value = float(self.indicator_value)
        squash(matrix, rows, self.centres, self.scales, curve, self.indicators, value, out)
        return out

    def by_column(self, parts: Floats) -> Floats:
        """Add up parts by row, feature and class into parts by row, column and class."""
        totals = parts[:, : self.n_columns].copy()
        extra = parts[:, self.n_columns :].swapaxes(0, 1)
        np.add.at(totals.swapaxes(0, 1), self.indicators[:, 0], extra)
        return totals


class LinearModel(Predictor):
    """A weighted sum of the features for each class."""

    slopes: Annotated[Floats32, Shape("classes", "features"), _NO_OVERFLOW]
    intercepts: Annotated[Floats, Shape("classes"), _NO_OVERFLOW]

    @property
    def n_features(self) -> int:
        return self.slopes.shape[1]

    @property
    def n_classes(self) -> int:
        return len(self.slopes)

    def score(self, points: Floats32) -> Floats:
        scores = np.empty((len(points), self.n_classes))
        weigh(points, self.slopes, scores)
        return scores + self.intercepts

    def explain(self, points: Floats32) -> tuple[Floats, Floats]:
        """Split the scores into those at the origin, and parts by row, feature and class."""
        return self.intercepts, points.astype(np.float64)[:, :, None] * self.slopes.T


class KernelModel(Predictor):
    """A linear model of the Cauchy kernel, 1 / (1 + squared distance / spread), to some rows."""

    references: Annotated[NDArray[np.int8], Shape("references", "features")]
    norms: Annotated[Floats32, Shape("references"), _NO_OVERFLOW]  # Squared lengths.
    spread: Annotated[float, Range(least=1e-6, most=1e25)]
    dual: Annotated[LinearModel, Has(n_features="references")]

    @property
    def n_features(self) -> int:
        return self.references.shape[1]

    @property
    def n_classes(self) -> int:
        return self.dual.n_classes

    def score(self, points: Floats32) -> Floats:
        products = points @ self._references32.T
        to_similarity(products, points, self.norms, float(self.spread))
        return self.dual.score(products)

    def explain(self, points: Floats32) -> tuple[Floats, Floats]:
        """Split the scores into those at the origin, and parts by row, feature and class.

        A similarity changes by -before * after / spread times the change in squared distance,
        which is a sum over the features.
        """
        x, references = points.astype(np.float64), self.references.astype(np.float64)
        norms, slopes = self.norms.astype(np.float64), self.dual.slopes.astype(np.float64)
        squared = (x * x).sum(axis=1)[:, None] + norms - 2 * x @ references.T
        before, after = (self.spread / (self.spread + d.clip(0)) for d in (norms, squared))
        parts = np.empty((*x.shape, self.n_classes))
        for k, duals in enumerate(slopes):
            pulls = duals * before * after / self.spread
            parts[:, :, k] = x * (2 * pulls @ references - x * pulls.sum(axis=1)[:, None])
        return self.dual.intercepts + slopes @ before, parts

    @cached_property
    def _references32(self) -> Floats32:
        return self.references.astype(np.float32)


class SmoothModels(Predictor):
    """Linear models, and perhaps a kernel model, of one set of features."""

    features: Annotated[QuantisedFeatures, Has(n_features="features")]
    linear: Annotated[tuple[Annotated[LinearModel, _SAME_SIZES], ...], Shape("models")]
    kernel: Annotated[KernelModel | None, _SAME_SIZES]

    @property
    def n_columns(self) -> int:
        return self.features.n_columns

    @property
    def n_classes(self) -> int:
        return self.linear[0].n_classes

    def score(self, matrix: Floats, rows: Indices) -> Floats:
        """Give scores by model, row and class."""
        models, widest = self._models, self.features.n_features
        if self.kernel is not None:
            widest = max(widest, len(self.kernel.references))
        scores = np.empty((len(models), len(rows), self.n_classes))
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // widest)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            points = self.features.transform(matrix, rows[some])
            for place, model in enumerate(models):
                scores[place, some] = model.score(points)
        return scores

    def explain(self, matrix: Floats, rows: Indices) -> list[tuple[Floats, Floats]]:
        """Split each model's scores into a baseline, and parts by row, column and class."""
        points = self.features.transform(matrix, rows)
        found = (model.explain(points) for model in self._models)
        return [(baseline, self.features.by_column(parts)) for baseline, parts in found]

    @property
    def _models(self) -> list[LinearModel | KernelModel]:
        return [*self.linear] if self.kernel is None else [*self.linear, self.kernel]
