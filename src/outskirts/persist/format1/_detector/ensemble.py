"""The default detector's score: global and local views of a row, on one scale."""

from operator import call
from typing import Annotated, Any, Self

import numpy as np
from scipy.spatial.distance import pdist, squareform

from outskirts._core.arrays import Floats, Mask
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts._core.threads import map_threads
from outskirts.persist.format1._detector.relations import LegacyFiller
from outskirts.persist.format1._detector.space import COMMON
from outskirts.persist.format1._detector.views import LegacyGlobalView, LegacyLocalView

_COMPARED_ROWS = 1024
_WEIGHTS = (
    np.array([4, 2, 1.5, 1, 1]) / 9.5
)  # Of the global measures, in `LegacyGlobalView`'s order.
_SLOPES = np.array([1, 1.3, 2])  # How fast each local measure stops counting below its fence.
_GROUP_SHARE = 0.07  # This many rows together are a population, wherever they lie.
_ORDINARY = 1.5  # In spreads of the global score.
_SOFTNESS = 1 / 6


class LegacyEnsemble(Predictor):
    """Scores whole feature rows, so that about 0 is typical and clean data seldom passes 1.

    The global measures are averaged, since they err in different ways about the same thing. Each
    local measure sees a fault that no other can, so they join by a soft maximum.
    """

    damping: Annotated[Floats, Shape("features")]
    overall: Annotated[LegacyGlobalView, Has(width="features", n_rows="references")]
    middles: Annotated[Floats, Shape(5)]
    gains: Annotated[Floats, Shape(5)]
    fence: Annotated[float, Range(above=0)]
    discounts: Annotated[
        Floats, Shape("references")
    ]  # For each global reference, and so for the rows nearest to it.
    local: Annotated[LegacyLocalView, Has(width="features")]
    local_fences: Annotated[Floats, Shape(3)]
    local_units: Annotated[Floats, Shape(3)]

    @classmethod
    def learn(cls, pool: Floats, filler: LegacyFiller, seed: int, n_jobs: int | None) -> Self:
        """Learn from at least four shuffled rows, whose missing cells this fills."""
        switches, damping = _switches(pool)
        filler.fill(pool)

        def learn_overall() -> tuple[Any, ...]:
            distances = squareform(pdist(pool[:_COMPARED_ROWS], "cityblock"))
            view = LegacyGlobalView.learn(pool, distances, seed)
            return view, distances, *view.measure(pool, damping)

        def learn_local() -> tuple[Any, ...]:
            view = LegacyLocalView.learn(pool, switches)
            return view, view.measure(pool, damping), _global_fence(pool)

        first, second = map_threads(call, [learn_overall, learn_local], n_jobs)
        (overall, distances, measures, nearest), (local, local_measures, fence) = first, second
        middles = np.median(measures, axis=1)
        floors = _least_spreads(pool, switches, overall.direction)
        gains = _WEIGHTS / np.maximum(list(map(_spread, measures)), floors)
        scores = _weigh(measures, middles, gains)
        discounts = _discounts(scores, distances[: len(overall.reaches)])
        fence = _lowered(fence, _spared(scores, discounts[nearest]))
        fences = _local_fences(local_measures, local.grain, pool.shape[1])
        return cls(damping, overall, middles, gains, fence, discounts, local, *fences)

    @property
    def width(self) -> int:
        return len(self.damping)

    def score(self, rows: Floats) -> Floats:
        measures, nearest = self.overall.measure(rows, self.damping)
        overall = _spared(_weigh(measures, self.middles, self.gains), self.discounts[nearest])
        beyond = self.local.measure(rows, self.damping) - self.local_fences[:, None]
        beyond /= self.local_units[:, None]
        local = 1 + np.where(beyond < 0, beyond * _SLOPES[:, None], np.log1p(abs(beyond)))
        evidence = np.vstack([overall / self.fence, local])
        most = evidence.max(axis=0)
        return most + _SOFTNESS * np.log(sum(np.exp((evidence - most) / _SOFTNESS)))


def _switches(pool: Floats) -> tuple[Mask, Floats]:
    """Mark the features with two values, neither rare, and weigh each feature for residuals.

    The weights keep a switch's less common side from counting as a fault in itself.
    """
    lows, highs = ((pool == end.reduce(pool)).sum(axis=0) for end in (np.fmin, np.fmax))
    known, fewer = (pool == pool).sum(axis=0), np.minimum(lows, highs)
    switches = (lows + highs == known) & (fewer >= np.maximum(3, COMMON * known))
    return switches, np.where(switches, np.minimum(1, 2 * np.sqrt(fewer / (known + 1))), 1)


def _least_spreads(pool: Floats, switches: Mask, direction: Floats) -> Floats:
    """Give a floor under each global measure's spread.

    Inside the core, and among repeated values, rows measure all alike. That must not make a short
    step outside, or one switch, look long.
    """
    switch = np.maximum(np.ptp(pool[:, switches], axis=0), 2).max(initial=0)  # A level flips two.
    distance = max(_spread(abs(pool).sum(axis=1)), 0.8 * switch)
    # A remote row helped to set the direction, so in a wide table it leans that way by itself.
    lean = max(0.8 * float(np.linalg.norm(direction)), pool.var(axis=0).sum() / len(pool))
    return np.array([distance, distance, lean, 0.5, 0.03]) + 1e-6


def _weigh(measures: Floats, middles: Floats, gains: Floats) -> Floats:
    return np.asarray(sum((measures - middles[:, None]) * gains[:, None]))


def _spared(scores: Floats, discounts: Floats) -> Floats:
    return scores - np.maximum(scores - _ORDINARY, 0) * discounts


def _spread(values: Floats) -> float:
    low, high = np.quantile(values, [0.25, 0.75])
    return float(max((high - low) / 1.349, 0.1 * values.std()))


def _discounts(scores: Floats, distances: Floats) -> Floats:
    """Give the share of their excess that the members of a large, distant group are spared.

    Take a reference's nearest 7%. In a small group or a thin tail, they reach back to ordinary
    rows. If even the most ordinary of them is remote, remoteness is normal there.
    """
    rows = distances.shape[1]
    size = min(rows, max(8, int(_GROUP_SHARE * rows)))
    groups = np.argsort(distances.astype(np.float32), kind="stable")[:, :size]
    excess = np.sort(scores[groups])[:, size // 20] - _ORDINARY
    return 1 - 1 / (1 + 4 * np.maximum(excess, 0))


def _global_fence(pool: Floats) -> float:
    """Give the global score that clean data rarely passes.

    It does not depend on the scores, or many outliers would hide each other. Clean scores have a
    longer tail when there are few columns to average over, and when columns are skewed.
    """
    first, low, middle, high, last = np.quantile(pool, [0.1, 0.25, 0.5, 0.75, 0.9], axis=0)
    smooth = (low < middle) & (middle < high)
    skews = abs(first + last - 2 * middle)[smooth] / (last - first)[smooth]
    return float(2 + (4 + 1.5 * skews.sum()) / pool.shape[1])


def _lowered(fence: float, scores: Floats) -> float:
    """Move the fence to 0.6 of the typical outlier's score, if outliers are clearly many.

    Many rows just past the fence mean that more of their kind lie just inside it.
    """
    beyond = scores[scores > fence]
    chance = 0.01 * len(scores)
    certainty = np.clip((len(beyond) - chance - 2 * chance**0.5) / chance, 0, 1)
    return (
        float(fence - certainty * max(0, fence - 0.6 * np.median(beyond))) if certainty else fence
    )


def _local_fences(measures: Floats, grain: float, width: int) -> tuple[Floats, Floats]:
    """Give where each local measure's tail should run out, and how far that is from its bulk."""
    size = measures.shape[1]
    apart = measures[0] > 1.001 * grain  # Repeated rows have no tail, and would shorten the rest's.
    guides = measures[:, apart] if apart.mean() > 0.03 else measures
    middles, starts, highs = np.quantile(guides, [0.5, 0.75, 0.9], axis=1)
    # Distances and their ratios have tails that are exponential in the logarithm.
    powers = np.array([2.2, 2.6]) + 1 / width
    distances = highs[:2] * (highs[:2] / middles[:2]) ** powers
    residual = max(highs[2] + (2.2 + 1.5 / width) * (highs[2] - middles[2]), 3.3)
    residual *= 1 + min(width / size, 0.5)  # A regression flatters the rows it was fitted to.
    # On an even line, the ends are twice as far from their neighbours as the rest are.
    fences = np.maximum([*distances, residual], (1.25 + 1 / width) * starts)
    return fences, fences - starts
