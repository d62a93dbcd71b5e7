"""A small summary of a table's columns, against which later tables are checked."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Shape, Size

_MOST_QUANTILES, _FEWEST_QUANTILES, _STORED_CELLS = 101, 21, 2**15


class Profile(Predictor):
    """Counts and quantiles of a sample of `rows` rows.

    Zeros are counted apart from the quantiles, so that a sparse column still shows its scale.
    """

    rows: Annotated[int, Size("rows")]
    missing: Annotated[Indices, Shape("columns"), Range(least=0, most="rows")]
    zeros: Annotated[Indices, Shape("columns"), Range(least=0, most="rows")]
    quantiles: Annotated[Floats, Shape("columns", "quantiles"), ANY_FLOAT]  # From least to most.
    levels: dict[int, dict[str, int]]  # The count of each level, for each column of categories.

    @classmethod
    def of(cls, sample: Floats, levels: Sequence[Sequence[str] | None] = ()) -> Self:
        """Summarise a matrix in which a column with `levels` holds positions among them."""
        columns = np.ascontiguousarray(sample.T)
        missing, is_zero = np.isnan(columns).sum(axis=1), columns == 0
        zeros, ordered = is_zero.sum(axis=1), np.where(is_zero, np.nan, columns)
        ordered.sort(axis=1)
        count = min(_MOST_QUANTILES, max(_FEWEST_QUANTILES, _STORED_CELLS // len(columns)))
        last = np.maximum(len(sample) - missing - zeros - 1, 0)
        places = np.rint(last[:, None] * np.linspace(0, 1, count)).astype(np.int64)
        counts = {
            j: _count(columns[j], names) for j, names in enumerate(levels) if names is not None
        }
        return cls(len(sample), missing, zeros, np.take_along_axis(ordered, places, 1), counts)

    @property
    def width(self) -> int:
        return len(self.missing)

    def blended(self, other: "Profile", share: float) -> "Profile":
        """Give the profile of numbers of which this `share` are like the other profile's."""
        size = int(
            min(self.rows / max(1 - share, 1e-9), other.rows / share, self.rows + other.rows)
        )
        added = round(share * size)
        return Profile.of(np.vstack([self._typical_rows(size - added), other._typical_rows(added)]))

    def _typical_rows(self, count: int) -> Floats:
        places = (np.arange(count)[:, None] + 0.5) * self.rows / max(count, 1) - self.missing
        shares = (places - self.zeros) / np.maximum(self.rows - self.missing - self.zeros, 1)
        ranks = np.rint(shares.clip(0, 1) * (self.quantiles.shape[1] - 1)).astype(np.int64)
        values = np.take_along_axis(self.quantiles.T, ranks, 0)
        return np.where(places < 0, np.nan, np.where(places < self.zeros, 0, values))


def _count(codes: Floats, names: Sequence[str]) -> dict[str, int]:
    found, counts = np.unique(codes[codes < len(names)].astype(np.int64), return_counts=True)
    return {names[code]: count for code, count in zip(found.tolist(), counts.tolist(), strict=True)}
