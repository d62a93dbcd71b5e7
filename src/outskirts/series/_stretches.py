"""Put each series of a table in time order, and cut a long one into stretches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats, Mask
from outskirts.preprocessing.frame import Column
from outskirts.preprocessing.timeline import Timeline

_STRETCH_CELLS, _FEWEST_STRETCH_ROWS, _OVERLAP = 2**19, 2**15, 1024


@dataclass(frozen=True)
class Readings:
    """A table's numbers, with the time and the series of each row."""

    names: tuple[str, ...]
    read: Callable[[NDArray], Floats]  # Gives these rows' numbers, with a row for each column.
    filled: Mask  # The rows that hold a number.
    times: Timeline | None = None  # None if the rows are simply in order.
    groups: tuple[Column, ...] = ()

    def __len__(self) -> int:
        return len(self.filled)

    def take(self, rows: NDArray, part: slice, earlier: float = 0) -> tuple[Floats, Timeline]:
        """Give a part of a series. Rows without times are counted on from `earlier` ones."""
        if self.times is None:
            return self.read(rows[part]), Timeline(earlier + 1.0 + np.arange(part.start, part.stop))
        return self.read(rows[part]), self.times.take(rows[part])

    def series(self) -> Iterator[tuple[tuple[str, ...], NDArray]]:
        """Give each series' key, and its rows that have a time and a reading, in time order."""
        rows: NDArray = np.arange(len(self), dtype=np.int32 if len(self) < 2**31 else np.int64)
        instants: NDArray = rows if self.times is None else self.times.instants
        if not (usable := self.filled & ~np.isnan(instants)).all():
            rows = rows[usable]
        if not (instants[1:] >= instants[:-1]).all():
            rows = rows[np.argsort(instants if usable.all() else instants[rows], kind="stable")]
        changes = np.zeros(max(0, len(rows) - 1), bool)
        for group in reversed(self.groups):
            rows = rows[np.argsort(_codes(group)[rows], kind="stable")]
        for group in self.groups:
            changes |= np.diff(_codes(group)[rows]) != 0
        for own in np.split(rows, np.flatnonzero(changes) + 1) if len(rows) else ():
            yield tuple(_level(group, own[0]) for group in self.groups), own


def stretches(size: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Give the rows of each stretch with a margin, and then those without, counted within it."""
    count = -(-size // max(_FEWEST_STRETCH_ROWS, _STRETCH_CELLS // width))
    for start, stop in pairwise(size * k // count for k in range(count + 1)):
        first = max(0, start - _OVERLAP)
        yield slice(first, min(size, stop + _OVERLAP)), slice(start - first, stop - first)


def _codes(group: Column) -> NDArray:
    """Give small whole numbers, which sort in linear time. An empty cell is a level too."""
    levels = len(group.levels or ())
    return np.fmin(group.values, levels).astype(np.min_scalar_type(levels))


def _level(group: Column, row: int) -> str:
    return "" if np.isnan(code := group.values[row]) else (group.levels or ())[int(code)]
