"""The rows that a detector learns from, dealt into folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts.predictors import Layout
from outskirts.preprocessing.repeats import first_copy
from outskirts.preprocessing.scaling import robust_scale

FOLDS = 4
_STEPS = (
    97.3  # To a spread, in the grid that is hashed. A round number would put values on borders.
)
_FEWEST_ROWS = 2  # For a fold to learn from.
_PILE_SHARE, _CAUTION_ROWS = 0.01, 15


@dataclass(frozen=True, eq=False)
class Sample:
    """Shuffled rows, in the layout's order of columns.

    A fold's models leave out one copy of each of its rows. They keep the other copies, or a row
    that is very common would be new to the models that score it.
    """

    layout: Layout
    rows: Floats
    folds: Indices
    copies: Indices  # The first row that equals each.

    @classmethod
    def draw(cls, matrix: Floats, level_counts: Indices, by: Indices, size: int, seed: int) -> Self:
        drawn = np.random.default_rng(seed).choice(len(matrix), min(size, len(matrix)), False)
        layout = _lay_out(matrix[drawn], level_counts, by)
        rows = layout.arrange(matrix[drawn])
        while True:
            sample = cls(layout, rows, layout.hashes(rows) % FOLDS, first_copy(rows))
            if min(len(sample.learnt(fold)) for fold in range(FOLDS)) >= _FEWEST_ROWS:
                return sample
            rows = np.tile(rows, (2, 1))

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, size: int) -> Self:
        return replace(
            self, rows=self.rows[:size], folds=self.folds[:size], copies=self.copies[:size]
        )

    @property
    def groups(self) -> Indices:
        return self.layout.groups(self.rows)

    @property
    def caution(self) -> float:
        """Give the factor by which to widen a cut, since few rows show little of their tail."""
        return 1 + _CAUTION_ROWS / max(len(self), 5 * _CAUTION_ROWS)

    def learnt(self, fold: int) -> Indices:
        return np.flatnonzero((self.folds != fold) | (self.copies != np.arange(len(self))))

    def scored(self, fold: int) -> Indices:
        return np.flatnonzero(self.folds == fold)

    def unpiled(self) -> Indices:
        """Thin out rows that repeat very often, which would hide the tail of the others."""
        counts = np.bincount(self.copies, minlength=len(self))
        return np.arange(len(self)).repeat(np.minimum(counts, 1 + int(_PILE_SHARE * len(self))))


def _lay_out(rows: Floats, level_counts: Indices, by: Indices) -> Layout:
    """Order the columns by their contents, so that the table's own order can change nothing."""
    centre, scale = robust_scale(rows)
    step = np.where(level_counts > 0, 1, np.maximum(scale / _STEPS, 1e-320))
    with np.errstate(over="ignore"):
        places = np.nan_to_num(np.clip((rows[:256] - centre) / step, -1e6, 1e6).round(), nan=0.5)
    contents = (places * np.sqrt(np.arange(2, len(places) + 2))[:, None]).sum(axis=0)
    role = np.where(np.isin(np.arange(rows.shape[1]), by), 2, level_counts > 0)
    columns = np.lexsort((step, centre, contents, role))
    used = ~np.isnan(rows).all(axis=0) | (role == 2)
    if (used & (role < 2)).any():
        columns = columns[used[columns]]
    parts = level_counts[columns], len(by), centre[columns], step[columns], FOLDS
    return Layout(rows.shape[1], columns, *parts)
