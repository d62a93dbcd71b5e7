"""The default detector's score: global and local views of a row, on one scale."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts.persist.format1._detector.views import LegacyGlobalView, LegacyLocalView

_SLOPES = np.array([1, 1.3, 2])  # How fast each local measure stops counting below its fence.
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


def _weigh(measures: Floats, middles: Floats, gains: Floats) -> Floats:
    return np.asarray(sum((measures - middles[:, None]) * gains[:, None]))


def _spared(scores: Floats, discounts: Floats) -> Floats:
    return scores - np.maximum(scores - _ORDINARY, 0) * discounts
