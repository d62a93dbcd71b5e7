"""The ways of measuring a row that the ensemble combines. Each gives one row per measure."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts.neighbors import References
from outskirts.persist.format1._detector.relations import LegacyRelations
from outskirts.predictors import IsolationTrees

_CORE_NEIGHBORS, _COMPANIONS, _NEIGHBORS, _NEAREST = 15, 5, 10, 3


class LegacyGlobalView(Predictor):
    """Measures a row against the central three quarters, so no outlier vouches for another."""

    core: Annotated[References, Has(width="features")]
    references: Annotated[References, Has(width="features", n_rows="references")]
    reaches: Annotated[Floats, Shape("references")]  # Each reference's distance from the core.
    direction: Annotated[Floats, Shape("features")]
    relations: Annotated[LegacyRelations, Has(width="features")]
    forest: Annotated[IsolationTrees, Has(width="features")]

    @property
    def width(self) -> int:
        return self.references.width

    @property
    def n_rows(self) -> int:
        return len(self.references)

    def measure(self, rows: Floats, damping: Floats) -> tuple[Floats, Indices]:
        """Give five measures, and each row's nearest reference."""
        k = min(_COMPANIONS, len(self.reaches) // 4)
        nearest = self.references.nearest(rows, k)[1]
        measures = [
            _reach(self.core, rows),
            sum(self.reaches[nearest]) / k,  # A row is also known by the company it keeps.
            (rows * self.direction).sum(axis=1),
            _worst_residual(self.relations, rows, damping),
            self.forest.score(rows, 1),
        ]
        return np.array(measures), nearest[0]


class LegacyLocalView(Predictor):
    """Measures a row against its neighbours, in coordinates where a broken relation is far."""

    relations: Annotated[LegacyRelations, Has(width="features")]
    references: Annotated[References, Has(width="features", n_rows="references")]
    spacing: Annotated[
        Floats, Shape("references")
    ]  # Each reference's mean distance to its neighbours.
    grain: Annotated[
        float, Range(above=0)
    ]  # Shorter distances say nothing. It is longer the more rows repeat.

    @property
    def width(self) -> int:
        return self.references.width

    def measure(self, rows: Floats, damping: Floats) -> Floats:
        """Give the gap to the nearest rows, the sparseness beside them and the worst residual."""
        k = _neighbor_count(len(self.spacing))
        distances, nearest = self.references.nearest(self.relations.whiten(rows), k, others=True)
        gap = np.maximum(sum(distances[:_NEAREST]) / min(k, _NEAREST), self.grain)
        sparseness = np.maximum(sum(distances), k * self.grain) / sum(self.spacing[nearest])
        residual = _worst_residual(self.relations, rows, damping)
        return np.array([gap, sparseness, residual])


def _reach(core: References, rows: Floats) -> Floats:
    size = len(core)
    k = min(_CORE_NEIGHBORS, max(5, size // 10), size // 2)
    return core.nearest(rows, k, others=True)[0][-1].copy()


def _worst_residual(relations: LegacyRelations, rows: Floats, damping: Floats) -> Floats:
    return np.abs((relations.residuals(rows) * damping).T, order="C").max(axis=0)


def _neighbor_count(size: int) -> int:
    return min(_NEIGHBORS, max(1, size // 4))
