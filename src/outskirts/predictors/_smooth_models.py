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
        models: list[LinearModel | KernelModel] = [*self.linear]
        widest = self.features.n_features
        if self.kernel is not None:
            models.append(self.kernel)
            widest = max(widest, len(self.kernel.references))
        scores = np.empty((len(models), len(rows), self.n_classes))
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // widest)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            points = self.features.transform(matrix, rows[some])
            for place, model in enumerate(models):
                scores[place, some] = model.score(points)
        return scores
