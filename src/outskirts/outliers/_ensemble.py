"""The default detector's score: global and local views of a row, on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from outskirts._core.arrays import Floats
from outskirts._core.stored import require, require_array
from outskirts.neighbors import NeighborIndex
from outskirts.outliers._views import GlobalView, LocalView

_REFERENCES = 1024
_WEIGHTS = np.array([3, 1.5, 1, 1]) / 6.5  # Of the global measures, in `GlobalView`'s order.
_GROUP_SHARE = 0.07  # This many rows together are a population, wherever they lie.
_ORDINARY = 1.5  # In spreads of the global score.
_SOFTNESS = 1 / 6


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Scores whole feature rows, so that about 0 is typical and clean data seldom passes 1.

    The global measures are averaged, since they err in different ways about the same thing. Each
    local measure sees a fault that no other can, so they join by a soft maximum.
    """

    damping: Floats
    overall: GlobalView
    middles: Floats
    gains: Floats
    fence: float
    references: NeighborIndex
    discounts: Floats  # For each reference, and so for the rows nearest to it.
    local: LocalView
    local_starts: Floats
    local_fences: Floats

    @classmethod
    def learn(cls, pool: Floats, damping: Floats, seed: int) -> Self:
        """Learn from at least four shuffled rows."""
        references = NeighborIndex(pool[:_REFERENCES].copy(), "manhattan")
        distances = cdist(references.points, references.points, "cityblock")
        overall = GlobalView.learn(pool, distances, seed)
        measures = overall.measure(pool, damping)
        middles = np.median(measures, axis=1)
        # Inside the core all distances are alike, which must not make a step outside it look long.
        floors = np.array([_spread(abs(pool).sum(axis=1)), 0, 0.5, 0])
        gains = _WEIGHTS / np.maximum(list(map(_spread, measures)), floors + 1e-6)
        discounts = _discounts(_weigh(measures, middles, gains), distances)
        local = LocalView.learn(pool, len(distances))
        starts, fences = _local_fences(local.measure(pool, damping))
        fence = _global_fence(pool)
        return cls(
            damping, overall, middles, gains, fence, references, discounts, local, starts, fences
        )

    @property
    def width(self) -> int:
        return len(self.damping)

    def score(self, rows: Floats) -> Floats:
        overall = _weigh(self.overall.measure(rows, self.damping), self.middles, self.gains)
        if len(far := np.flatnonzero(overall > _ORDINARY)):
            nearest = self.references.query(rows[far], 1, 1)[1][:, 0]
            overall[far] = _ORDINARY + (overall[far] - _ORDINARY) * self.discounts[nearest]
        local = self.local.measure(rows, self.damping).T - self.local_starts
        evidence = np.array([overall / self.fence, *(local / self.local_fences).T])
        most = evidence.max(axis=0)
        return most + _SOFTNESS * np.log(sum(np.exp((evidence - most) / _SOFTNESS)))

    def check_stored(self) -> None:
        require(
            isinstance(self.overall, GlobalView) and isinstance(self.local, LocalView), "a view"
        )
        require(isinstance(self.references, NeighborIndex), "the list of references")
        size, width = self.references.points.shape
        widths = {len(self.overall.relations.mean), len(self.local.relations.mean), width}
        require(len(widths) == 1, "the number of features")
        require(isinstance(self.fence, float) and self.fence > 0, "the fence")
        parts = self.damping, self.discounts, self.middles, self.gains
        for part, length in zip(
            (*parts, self.local_starts, self.local_fences), (width, size, 4, 4, 3, 3), strict=True
        ):
            require_array(part, np.float64, (length,), finite=True)


def _weigh(measures: Floats, middles: Floats, gains: Floats) -> Floats:
    return np.asarray(sum((measures - middles[:, None]) * gains[:, None]))


def _spread(values: Floats) -> float:
    low, high = np.quantile(values, [0.25, 0.75])
    return float(max((high - low) / 1.349, 0.1 * values.std()))


def _discounts(scores: Floats, distances: Floats) -> Floats:
    """Give the factor that spares the members of a large, distant group.

    Take a reference's nearest 7%. In a small group or a thin tail, they reach back to ordinary
    rows. If even the most ordinary of them is remote, remoteness is normal there.
    """
    size = min(len(distances), max(8, int(_GROUP_SHARE * len(distances))))
    groups = np.argsort(distances.astype(np.float32), kind="stable")[:, :size]
    excess = np.sort(scores[groups])[:, size // 20] - _ORDINARY
    return 1 / (1 + 4 * np.maximum(excess, 0))


def _global_fence(pool: Floats) -> float:
    """Give the global score that clean data rarely passes.

    It does not depend on the scores, or many outliers would hide each other. Clean scores have a
    longer tail when there are few columns to average over, and when columns are skewed.
    """
    first, low, middle, high, last = np.quantile(pool, [0.1, 0.25, 0.5, 0.75, 0.9], axis=0)
    smooth = (low < middle) & (middle < high)
    skews = abs(first + last - 2 * middle)[smooth] / (last - first)[smooth]
    return float(2 + (4 + 1.5 * skews.sum()) / pool.shape[1])


def _local_fences(measures: Floats) -> tuple[Floats, Floats]:
    """Give where each local measure starts to count, and how much farther its tail should run."""
    middles, starts, highs = np.quantile(measures, [0.5, 0.75, 0.9], axis=1)
    # Distances and their ratios have tails that are exponential in the logarithm.
    fences = [
        *(highs[:2] * (highs[:2] / middles[:2]) ** [2.25, 2.75]),
        max(highs[2] + 3 * (highs[2] - middles[2]), 3),
    ]
    return starts, np.maximum(fences, 1.4 * starts) - starts
