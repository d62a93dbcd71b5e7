"""Put a table's columns on one scale, whatever their units."""

from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import Predictor, Range, Rule, Shape

_LINEAR = 2.0  # Within about this many spreads of the centre, a number keeps its proportions.
_CLIP = 4.0  # In median gaps. It leaves a Gaussian's spread whole, and a wild value little say.
COMMON = 0.005  # The share of rows that earns a level a feature of its own,
_MOST_LEVELS = 32  # unless more levels than this have it.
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

    @classmethod
    def learn(cls, matrix: Floats, is_category: Mask) -> Self:
        numbers, scalings, common = [], [], []
        for j, column in enumerate(np.ascontiguousarray(matrix.T)):
            known = column[~np.isnan(column)]
            if not len(known) or known.min() == known.max():
                continue
            if is_category[j]:
                common += [(j, code) for code in _common_levels(known)]
            else:
                numbers.append(j)
                scalings.append(_centre_and_scale(known))
        centre, scale = np.reshape(scalings, (-1, 2)).T.copy()
        categories, levels = np.array(common, np.int64).reshape(-1, 2).T.copy()
        return cls(
            np.array(numbers, np.int64), centre, scale, categories, levels.astype(np.float64)
        )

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


def _common_levels(codes: Floats) -> Indices:
    shares = np.bincount(codes.astype(np.int64)) / len(codes)
    crowded = (shares >= COMMON).sum() > _MOST_LEVELS
    return np.flatnonzero(shares >= (1 / _MOST_LEVELS if crowded else COMMON))


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    """Give the median, and the root mean square of clipped gaps from it.

    Unlike the interquartile range, this does not vanish when most values are equal.
    """
    centre = np.quantile(values, 0.5, method="lower")
    with np.errstate(over="ignore"):
        gaps = np.nan_to_num(abs(values - centre))
        usual = np.quantile(gaps[gaps > 0], 0.5, method="lower")
        spread = usual * np.sqrt(np.square(np.minimum(gaps / usual, _CLIP)).mean())
    return centre, max(spread, np.finfo(np.float64).tiny)
