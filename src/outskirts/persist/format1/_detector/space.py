"""Put a table's columns on one scale, whatever their units."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Predictor, Range, Rule, Shape

_LINEAR = 2.0  # Within about this many spreads of the centre, a number keeps its proportions.
_HUGE = 1e300


class LegacySpace(Predictor):
    """Features: one for each column of numbers that varies, then one for each common level.

    A number is centred, scaled and compressed with asinh. A level's feature is 1 or 0.
    """

    numbers: Annotated[Indices, Shape("numbers?"), Rule(lambda s: (np.diff(s.numbers) > 0).all())]
    centre: Annotated[Floats, Shape("numbers?")]
    scale: Annotated[Floats, Shape("numbers?"), Range(above=0)]
    categories: Annotated[Indices, Shape("levels?")]  # The column of each common level,
    levels: Annotated[Floats, Shape("levels?")]  # and its code.

    @property
    def width(self) -> int:
        """Count the features. A table with nothing that varies gets one, which is always 0."""
        return max(1, len(self.numbers) + len(self.levels))

    def embed(self, matrix: Floats) -> Floats:
        """Give the features of encoded rows. A missing cell's are NaN."""
        with np.errstate(over="ignore"):
            scaled = matrix.take(self.numbers, axis=1)
            scaled -= self.centre
            scaled /= _LINEAR * self.scale
        np.arcsinh(scaled.clip(-_HUGE, _HUGE, out=scaled), out=scaled)
        scaled *= _LINEAR
        if len(self.levels):
            codes = matrix.take(self.categories, axis=1)
            return np.hstack([scaled, np.where(np.isnan(codes), np.nan, codes == self.levels)])
        return scaled if len(self.numbers) else np.zeros((len(matrix), 1))

    def restore(self, values: Floats, features: Indices) -> Floats:
        """Give values of these features in their columns' own units."""
        with np.errstate(over="ignore"):
            return self.centre[features] + _LINEAR * self.scale[features] * np.sinh(
                values / _LINEAR
            )
