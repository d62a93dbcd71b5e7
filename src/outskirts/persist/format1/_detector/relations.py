"""Linear relations between features, and filling missing cells without breaking them."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Has, Predictor, Rule, Shape
from outskirts._kernels.format1 import fill_from_donors, multiply

BLOCK = 128  # LegacyRelations are sought within runs of this many features, which bounds the cost.
_RIDGE = 0.01


def _is_band(model: "LegacyRelations") -> bool:
    return model.precision.shape[1] == min(model.width, BLOCK) and bool((model.diagonal > 0).all())


class LegacyRelations(Predictor):
    """A Gaussian's mean and matrices, the latter as bands (see `_kernels.format1`)."""

    mean: Annotated[Floats, Shape("features")]
    precision: Annotated[Floats, Shape("features", "band"), Rule(_is_band)]
    whitener: Annotated[Floats, Shape("features", "band")]

    @classmethod
    def learn(cls, rows: Floats, ridge: float = _RIDGE) -> Self:
        size, width = rows.shape
        mean = rows.mean(axis=0)
        precision, whitener = np.zeros((2, width, min(width, BLOCK)))
        for start in range(0, width, BLOCK):
            mine = slice(start, start + BLOCK)
            block = rows[:, mine] - mean[mine]
            count = block.shape[1]
            # With few rows for their width, some relations are chance, and new rows break them.
            padding = (ridge + (count / size) ** 2) * np.eye(count)
            inverse = np.linalg.inv(block.T @ block / size + padding)
            precision[mine, :count], whitener[mine, :count] = inverse, np.linalg.cholesky(inverse)
        return cls(mean, precision, whitener)

    @property
    def width(self) -> int:
        return len(self.mean)

    @cached_property
    def diagonal(self) -> Floats:
        """Give 1 over each feature's variance about its regression on the others."""
        features = np.arange(len(self.mean))
        return self.precision[features, features % self.precision.shape[1]]

    def whiten(self, rows: Floats) -> Floats:
        """Give rows in coordinates that are uncorrelated and have unit variance."""
        return self._times(rows, self.whitener)

    def residuals(self, rows: Floats) -> Floats:
        """Give each cell's gap from its regression on the others, in standard deviations."""
        return self._times(rows, self.precision) / np.sqrt(self.diagonal)

    def _times(self, rows: Floats, band: Floats) -> Floats:
        out = np.zeros(rows.shape)
        multiply(np.subtract(rows, self.mean, order="C"), band, out)
        return out


class LegacyFiller(Predictor):
    """Gives a missing cell a value that counts neither for nor against its row."""

    donors: Annotated[
        Floats, Shape("features", "donors")
    ]  # Whole, ordinary rows, stored by column with the most central first.
    relations: Annotated[LegacyRelations, Has(width="features")]

    @property
    def width(self) -> int:
        return len(self.donors)

    def fill(self, rows: Floats) -> Floats:
        """Fill `rows` in place."""
        if np.isnan(rows.sum()):
            holed = np.flatnonzero(np.isnan(rows).any(axis=1))
            filled, scratch = rows[holed], map(np.empty, self.donors.shape[::-1])
            fill_from_donors(filled, self.donors, self.relations.precision, *scratch)
            rows[holed] = filled
        return rows
