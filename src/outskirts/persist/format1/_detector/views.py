"""The ways of measuring a row that the ensemble combines. Each gives one row per measure."""

from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts.neighbors import References
from outskirts.outliers import grow_isolation_trees
from outskirts.persist.format1._detector.relations import LegacyRelations
from outskirts.predictors import IsolationTrees

_CORE_SHARE, _CORE_ROWS, _CORE_NEIGHBORS, _CORE_RIDGE = 0.75, 384, 15, 0.1
_COMPANY_ROWS, _COMPANIONS = 512, 5
_LOCAL_ROWS, _NEIGHBORS, _NEAREST = 1024, 10, 3


class LegacyGlobalView(Predictor):
    """Measures a row against the central three quarters, so no outlier vouches for another."""

    core: Annotated[References, Has(width="features")]
    references: Annotated[References, Has(width="features", n_rows="references")]
    reaches: Annotated[Floats, Shape("references")]  # Each reference's distance from the core.
    direction: Annotated[Floats, Shape("features")]
    relations: Annotated[LegacyRelations, Has(width="features")]
    forest: Annotated[IsolationTrees, Has(width="features")]

    @classmethod
    def learn(cls, pool: Floats, distances: Floats, seed: int) -> Self:
        """Learn from shuffled rows, and the Manhattan distances among the first of them."""
        k = max(1, len(distances) // 5)
        central = np.flatnonzero(_lowest(np.partition(distances, k)[:, k], _CORE_SHARE))
        core = References(pool[central[:_CORE_ROWS]], manhattan=True)
        references = References(pool[:_COMPANY_ROWS].copy(), manhattan=True)
        reaches = _reach(core, pool)
        # Outliers with a common cause lie to one side, which the remotest tenth gives away.
        direction = pool.mean(axis=0) - pool[_lowest(reaches, 0.9)].mean(axis=0)
        relations = LegacyRelations.learn(pool[_lowest(reaches, _CORE_SHARE)], _CORE_RIDGE)
        forest = grow_isolation_trees(pool, seed=seed, n_jobs=1)
        return cls(core, references, reaches[:_COMPANY_ROWS].copy(), direction, relations, forest)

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

    @classmethod
    def learn(cls, pool: Floats, switches: Mask) -> Self:
        """Learn from shuffled rows, of which the first become the references."""
        relations = LegacyRelations.learn_robustly(pool, ~switches)
        points = relations.whiten(pool[:_LOCAL_ROWS])
        # Spacing is among distinct rows, or a pile of equal ones would make all beside it sparse.
        distinct, copies = np.unique(points, axis=0, return_inverse=True)
        steps = _steps(distinct)
        grain = max(float(np.quantile(steps, 0.75 * (1 - len(distinct) / len(points)))), 1e-6)
        return cls(relations, References(points), np.maximum(steps[copies.ravel()], grain), grain)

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


def _lowest(values: Floats, share: float) -> Mask:
    """Mark the lowest share of positive values, and any that differ from those only by rounding."""
    return values <= np.quantile(values, share, method="higher") * (1 + 1e-5)


def _reach(core: References, rows: Floats) -> Floats:
    size = len(core)
    k = min(_CORE_NEIGHBORS, max(5, size // 10), size // 2)
    return core.nearest(rows, k, others=True)[0][-1].copy()


def _worst_residual(relations: LegacyRelations, rows: Floats, damping: Floats) -> Floats:
    return np.abs((relations.residuals(rows) * damping).T, order="C").max(axis=0)


def _neighbor_count(size: int) -> int:
    return min(_NEIGHBORS, max(1, size // 4))


def _steps(points: Floats) -> Floats:
    if len(points) == 1:
        return np.ones(1)
    k = _neighbor_count(len(points))
    return References(points).nearest(points, k, others=True)[0].mean(axis=0)
