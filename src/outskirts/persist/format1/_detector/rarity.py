"""Values that are outlying in themselves: a rare or new level, or a change in a constant."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Predictor, Range, Rule, Shape

_NEW = 2.0  # The score of a value that training gave no reason to expect.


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
