"""From a score to the chance that a normal row scores as high."""

from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.calibration import fit_tail
from outskirts._core.schema import Predictor, Range, Rule, Shape


class Calibration(Predictor):
    """Out-of-fold scores of normal rows, with the tail that `_core.calibration` fits to them."""

    scores: Annotated[Floats, Shape("rows"), Rule(lambda c: (np.diff(c.scores) >= 0).all())]
    tail_start: float
    tail_excess: Annotated[float, Range(least=0)]
    tail_rows: Annotated[int, Range(least=1, most="rows")]

    @classmethod
    def of(cls, scores: Floats) -> Self:
        return cls(np.sort(scores), *fit_tail(scores))

    def p_values(self, scores: Floats) -> Floats:
        """Give conformal p-values, which past the largest score go on falling along the tail."""
        size, k = len(self.scores), self.tail_rows
        counted = (1 + size - np.searchsorted(self.scores, scores)) / (size + 1)
        with np.errstate(all="ignore"):
            reach = (scores - self.tail_start) / self.tail_excess
            extrapolated = (k + 1) / (size + 1) * (1 + reach / k) ** -k
        return np.where(scores > self.scores[-1], np.fmin(counted, extrapolated), counted)
