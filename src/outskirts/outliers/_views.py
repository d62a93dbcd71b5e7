"""The ways of measuring a row that the ensemble combines. Each gives one row per measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Mask
from outskirts._core.stored import require, require_array
from outskirts.neighbors import NeighborIndex
from outskirts.outliers._forest import Forest
from outskirts.outliers._relations import Relations

_CORE_SHARE, _CORE_ROWS, _CORE_NEIGHBORS, _CORE_RIDGE = 0.75, 384, 15, 0.03
_NEIGHBORS, _NEAREST = 10, 3


@dataclass(frozen=True, eq=False)
class GlobalView:
    """Measures a row against the central three quarters, so no outlier vouches for another."""

    core: NeighborIndex
    relations: Relations
    direction: Floats
    forest: Forest

    @classmethod
    def learn(cls, pool: Floats, distances: Floats, seed: int) -> Self:
        """Learn from shuffled rows, and the Manhattan distances among the first of them."""
        references = pool[: len(distances)]
        k = max(1, len(references) // 5)
        remoteness = np.partition(distances, k)[:, k]
        central = _lowest(remoteness, _CORE_SHARE)
        core = NeighborIndex(references[central][:_CORE_ROWS], "manhattan")
        relations = Relations.learn(pool[_lowest(_reach(core, pool), _CORE_SHARE)], _CORE_RIDGE)
        # Outliers with a common cause lie to one side, which the remotest tenth gives away.
        direction = references.mean(axis=0) - references[_lowest(remoteness, 0.9)].mean(axis=0)
        return cls(core, relations, direction, Forest.grow(pool, seed=seed, n_jobs=1))

    def measure(self, rows: Floats, damping: Floats) -> Floats:
        """Give the distance from the core, the lean, the worst residual and the isolation."""
        lean = (rows * self.direction).sum(axis=1)
        residual = _worst_residual(self.relations, rows, damping)
        return np.array([_reach(self.core, rows), lean, residual, self.forest.score(rows, 1)])

    def check_stored(self) -> None:
        width = _check_parts(self.core, self.relations)
        require(isinstance(self.forest, Forest) and len(self.forest.centre) == width, "the forest")
        require_array(self.direction, np.float64, (width,), finite=True)


@dataclass(frozen=True, eq=False)
class LocalView:
    """Measures a row against its neighbours, in coordinates where a broken relation is far."""

    relations: Relations
    references: NeighborIndex
    spacing: Floats  # Each reference's mean distance to its neighbours.
    grain: float  # Shorter distances say nothing, as between rounded or repeated values.

    @classmethod
    def learn(cls, pool: Floats, size: int) -> Self:
        """Learn from shuffled rows, of which the first `size` become the references."""
        relations = Relations.learn_robustly(pool)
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
    steps = NeighborIndex(distinct).neighbors(min(_NEAREST, len(distinct) - 1), 1)[0].mean(axis=1)
    return max(float(np.quantile(steps, 0.75 * (1 - len(distinct) / len(points)))), 1e-9)


def _check_parts(index: NeighborIndex, relations: Relations) -> int:
    require(isinstance(index, NeighborIndex) and isinstance(relations, Relations), "a view")
    require(index.points.shape[1] == len(relations.mean), "the number of features")
    return len(relations.mean)
