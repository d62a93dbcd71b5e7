"""Values that are outlying in themselves: a rare or new level, or a change in a constant."""

from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Predictor, Range, Rule, Shape

_RARE = 0.005  # The most that rare levels may flag of the training rows, all columns together.
_NEW = 2.0  # The score of a value that training gave no reason to expect.
_OPEN_ENDED = 0.01  # With more of its rows in levels seen once, a column expects new levels.


class LegacyRarity(Predictor):
    """Scores cells on the detector's scale: above 1 if the value is outlying, and otherwise 0."""

    constants: Annotated[Indices, Shape("constants?")]
    values: Annotated[Floats, Shape("constants?")]
    categories: Annotated[Indices, Shape("categories?")]
    starts: Annotated[
        Indices, Shape("ends"), Rule(lambda r: r.starts[[0, -1]].tolist() == [0, len(r.counts)])
    ]  # Where each category's levels begin in the next two. Its last is "unseen".
    counts: Annotated[Indices, Shape("levels?"), Range(least=0)]
    scores: Annotated[Floats, Shape("levels?")]

    @classmethod
    def learn(cls, matrix: Floats, sample: Floats, level_counts: Indices) -> Self:
        """Count levels in every row, and find the columns that are constant in a sample."""
        values = np.fmax.reduce(sample)
        constants = np.flatnonzero((level_counts == 0) & (values == np.fmin.reduce(sample)))
        categories = np.flatnonzero(level_counts)
        counts = [_count(matrix[:, j], level_counts[j] + 1) for j in categories]
        chances = list(map(_chances, counts))
        sharing = max(1, sum((chance[:-1] < _RARE).any() for chance in chances))
        scores = np.log(np.concatenate([[], *chances]) * sharing) / np.log(_RARE)
        starts = np.cumsum([0, *map(len, counts)])
        scores[starts[1:] - 1] = [0 if _is_open_ended(count) else _NEW for count in counts]
        scores = np.where(scores > 1, np.minimum(scores, _NEW), 0)
        every_count = np.concatenate([np.empty(0, np.int64), *counts])
        return cls(constants, values[constants], categories, starts, every_count, scores)

    @property
    def columns(self) -> Indices:
        return np.concatenate([self.constants, self.categories])

    def score_cells(self, matrix: Floats) -> Floats:
        """Score the cells of `columns`."""
        cells, codes = matrix[:, self.constants], matrix[:, self.categories]
        changed = (cells < self.values) | (cells > self.values)
        known = codes == codes
        places = self.starts[:-1] + np.where(known, codes, 0).astype(np.int64)
        return np.hstack([changed * _NEW, self.scores[places] * known])

    def level_counts(self, column: int) -> Indices:
        """Give the number of training rows in each level of a category, with a last 0."""
        position = np.searchsorted(self.categories, column)
        return self.counts[self.starts[position] : self.starts[position + 1]]


def _count(codes: Floats, levels: int) -> Indices:
    return np.bincount(codes[codes == codes].astype(np.int64), minlength=levels)


def _chances(counts: Indices) -> Floats:
    """Give, for each level, the share of rows that are in a level at least as rare."""
    ordered = np.sort(counts)
    rows = ordered.cumsum()[np.searchsorted(ordered, counts, side="right") - 1]
    return np.maximum(rows, 1) / counts.sum()


def _is_open_ended(counts: Indices) -> bool:
    """The share of rows in levels seen once estimates the chance that the next level is new."""
    return bool((counts == 1).sum() > max(2, _OPEN_ENDED * counts.sum()))
