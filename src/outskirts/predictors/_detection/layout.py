"""The detector's own order of columns, and the fold of each row."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices
from outskirts._core.schema import Predictor, Range, Rule, Shape, Size
from outskirts._kernels.hashing import hash_rows


def _in_order(layout: "Layout") -> bool:
    is_number = layout.level_counts == 0
    return bool(is_number[: is_number.sum()].all() and layout.n_by <= (~is_number).sum())


class Layout(Predictor):
    """Numbers come first, then categories, and last the `n_by` categories that rows are grouped by.

    A row's fold is a hash of its values. The models of that fold did not learn from the row, so a
    training row and a new one are scored alike.
    """

    n_columns: Annotated[int, Size("table")]
    columns: Annotated[Indices, Shape("columns"), Range(least=0, below="table")]
    level_counts: Annotated[Indices, Shape("columns"), Range(least=0), Rule(_in_order)]
    n_by: Annotated[int, Range(least=0, below="columns")]
    centre: Annotated[Floats, Shape("columns")]
    step: Annotated[Floats, Shape("columns"), Range(above=0)]
    n_folds: Annotated[int, Range(least=1)]

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def n_judged(self) -> int:
        return self.width - self.n_by

    @property
    def n_numbers(self) -> int:
        return int((self.level_counts == 0).sum())

    @property
    def n_groups(self) -> int:
        """Count the levels of the grouping columns, with one more in each for an unknown level."""
        return int((self.level_counts[self.n_judged :] + 1).sum())

    def arrange(self, matrix: Floats) -> Floats:
        return matrix.take(self.columns, axis=1)

    def hashes(self, rows: Floats) -> Indices:
        """Give each row a number below 2 ** 24. Its remainder by `n_folds` is the row's fold."""
        return self._hash(rows, self.step) >> 38

    def keys(self, rows: Floats) -> Indices:
        """Give each row a number that only rows equal to about nine digits share."""
        return self._hash(rows, np.maximum(self.step / 2**24, 5e-324))

    def _hash(self, rows: Floats, step: Floats) -> Indices:
        hashes = np.empty(len(rows), np.int64)
        hash_rows(rows, self.centre, step, hashes)
        return hashes

    def groups(self, rows: Floats) -> Indices:
        """Give each row's place among `n_groups`, once for each grouping column."""
        if not self.n_by:
            return np.empty((0, len(rows)), np.int64)
        return level_slots(rows[:, self.n_judged :].T, self.level_counts[self.n_judged :])


def level_slots(codes: Floats, level_counts: Indices) -> Indices:
    """Number the levels of all these columns in turn. Each one's last is for new or missing."""
    starts = np.cumsum(level_counts + 1) - level_counts - 1
    return np.fmin(codes, level_counts[:, None]).astype(np.int64) + starts[:, None]


class GroupEffects(Predictor):
    """How far each group's values lie from the rest's, and how unsure that is."""

    shifts: Annotated[Floats32, Shape("groups?", "features?")]
    variances: Annotated[Floats32, Shape("groups?", "features?"), Range(least=0)]

    @property
    def n_groups(self) -> int:
        return len(self.shifts)

    @property
    def width(self) -> int:
        return self.shifts.shape[1]

    def of(self, groups: Indices) -> tuple[Floats, Floats]:
        """Give each row's shift and its variance, summed over the grouping columns."""
        return (
            self.shifts[groups].sum(axis=0, dtype=np.float64),
            self.variances[groups].sum(axis=0, dtype=np.float64),
        )
