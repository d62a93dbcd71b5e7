"""Named columns of numbers and categories: the form in which a file reaches an estimator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike, NDArray

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or with `levels`, positions in that tuple of texts. NaN is a missing cell."""

    name: str
    values: Floats
    levels: tuple[str, ...] | None = None

    def take(self, rows: Indices | Mask | slice) -> "Column":
        return Column(self.name, self.values[rows], self.levels)

    def look_up(self, table: Sequence[float]) -> Floats:
        """Give each row the value of its level."""
        codes = np.where(np.isnan(self.values), len(table), self.values).astype(np.int64)
        return np.array([*table, np.nan])[codes]


@dataclass(frozen=True, eq=False)
class Frame:
    """Columns of equal length. With numbers only, it converts to an array."""

    data: tuple[Column, ...]

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.data]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.data)

    def __len__(self) -> int:
        return len(self.data[0].values) if self.data else 0

    def take(self, rows: Indices | Mask | slice) -> "Frame":
        return Frame(tuple(column.take(rows) for column in self.data))

    def numeric_part(self) -> "Frame":
        """Give what an estimator that takes only numbers should see."""
        return self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        for column in self.data:
            if column.levels is not None:
                raise InputError(f'Column "{column.name}" holds text, and numbers are needed.')
        return np.stack([column.values for column in self.data], axis=1, dtype=dtype)
