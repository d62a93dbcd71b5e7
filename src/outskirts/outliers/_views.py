"""The ways of measuring a row that the ensemble combines. Each gives one row per measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.stored import require, require_array
from outskirts.neighbors import NeighborIndex
from outskirts.outliers._forest import Forest
from outskirts.outliers._relations import Relations

_CORE_SHARE, _CORE_ROWS, _CORE_NEIGHBORS, _CORE_RIDGE = 0.75, 384, 15, 0.1
_COMPANY_ROWS, _COMPANIONS = 512, 5
_LOCAL_ROWS, _NEIGHBORS, _NEAREST = 1024, 10, 3


@dataclass(frozen=True, eq=False)
class GlobalView:
    """Measures a row against the central three quarters, so no outlier vouches for another."""

    core: NeighborIndex
    references: NeighborIndex
    reaches: Floats  # Each reference's distance from the core.
    direction: Floats
    relations: Relations
    forest: Forest

    @classmethod
    def learn(cls, pool: Floats, distances: Floats, seed: int) -> Self:
        """Learn from shuffled rows, and the Manhattan distances among the first of them."""
        k = max(1, len(distances) // 5)
        central = np.flatnonzero(_lowest(np.partition(distances, k)[:, k], _CORE_SHARE))
        core = NeighborIndex(pool[central[:_CORE_ROWS]], "manhattan")
        references = NeighborIndex(pool[:_COMPANY_ROWS].copy(), "manhattan")
        reaches = _reach(core, pool)
        # Outliers with a common cause lie to one side, which the remotest tenth gives away.
        direction = pool.mean(axis=0) - pool[_lowest(reaches, 0.9)].mean(axis=0)
        relations = Relations.learn(pool[_lowest(reaches, _CORE_SHARE)], _CORE_RIDGE)
        forest = Forest.grow(pool, seed=seed, n_jobs=1)
        return cls(core, references, reaches[:_COMPANY_ROWS].copy(), direction, relations, forest)

    def measure(self, rows: Floats, damping: Floats) -> tuple[Floats, Indices]:
        """Give five measures, and each row's nearest reference."""
        k = min(_COMPANIONS, len(self.reaches) // 4)
        nearest = self.references.query(rows, k, 1)[1]
        measures = [
            _reach(self.core, rows),
            self.reaches[nearest].mean(axis=1),  # A row is also known by the company it keeps.
            (rows * self.direction).sum(axis=1),
            _worst_residual(self.relations, rows, damping),
            self.forest.score(rows, 1),
        ]
        return np.array(measures), nearest[:, 0]

    def check_stored(self) -> None:
        width = _check_parts(self.core, self.relations)
        _check_parts(self.references, self.relations)
        require(isinstance(self.forest, Forest) and len(self.forest.centre) == width, "the forest")
        require_array(self.reaches, np.float64, (len(self.references.points),), finite=True)
        require_array(self.direction, np.float64, (width,), finite=True)


@dataclass(frozen=True, eq=False)
class LocalView:
    """Measures a row against its neighbours, in coordinates where a broken relation is far."""

    relations: Relations
    references: NeighborIndex
    spacing: Floats  # Each reference's mean distance to its neighbours.
    grain: float  # Shorter distances say nothing, as between rounded or repeated values.

    @classmethod
    def learn(cls, pool: Floats, switches: Mask) -> Self:
        """Learn from shuffled rows, of which the first become the references."""
        size = min(len(pool), _LOCAL_ROWS)
        relations = Relations.learn_robustly(pool, ~switches)
        references = NeighborIndex(relations.whiten(pool[:size]))
        distances, _ = references.neighbors(_neighbor_count(size), 1)
        grain = _grain(references.points)
        return cls(relations, references, np.maximum(distances.mean(axis=1), grain), grain)

    def measure(self, rows: Floats, damping: Floats) -> Floats:
        """Give the gap to the nearest rows, the sparseness beside them and the worst residual."""
        k = _neighbor_count(len(self.spacing))
        distances, nearest, _ = self.references.query_others(self.relations.whiten(rows), k, 1)
        gap = np.maximum(distances[:, :_NEAREST].mean(axis=1), self.grain)
        spacing = np.maximum(distances.mean(axis=1), self.grain)
        sparseness = spacing / self.spacing[nearest].mean(axis=1)
        residual = _worst_residual(self.relations, rows, damping)
        return np.array([gap, sparseness, residual])

    def check_stored(self) -> None:
        _check_parts(self.references, self.relations)
        require_array(self.spacing, np.float64, (len(self.references.points),), finite=True)
        require(isinstance(self.grain, float) and self.grain > 0, "the grain")


def _lowest(values: Floats, share: float) -> Mask:
    """Mark the lowest share of positive values, and any that differ from those only by rounding."""
    return values <= np.quantile(values, share, method="higher") * (1 + 1e-5)


def _reach(core: NeighborIndex, rows: Floats) -> Floats:
    size = len(core.points)
    k = min(_CORE_NEIGHBORS, max(5, size // 10), size // 2)
    return core.query_others(rows, k, 1)[0][:, -1]


def _worst_residual(relations: Relations, rows: Floats, damping: Floats) -> Floats:
    return np.abs((relations.residuals(rows) * damping).T, order="C").max(axis=0)


def _neighbor_count(size: int) -> int:
    return min(_NEIGHBORS, max(1, size // 4))


def _grain(points: Floats) -> float:
    """Give a step between distinct rows: the least if none repeats, and longer the more do."""
    distinct = np.unique(points, axis=0)
    if len(distinct) == 1:
        return 1.0
    steps = NeighborIndex(distinct).neighbors(_neighbor_count(len(distinct)), 1)[0].mean(axis=1)
    return max(float(np.quantile(steps, 0.75 * (1 - len(distinct) / len(points)))), 1e-9)


def _check_parts(index: NeighborIndex, relations: Relations) -> int:
    require(isinstance(index, NeighborIndex) and isinstance(relations, Relations), "a view")
    require(index.points.shape[1] == len(relations.mean), "the number of features")
    return len(relations.mean)
