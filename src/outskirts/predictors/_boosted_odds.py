"""Boosted trees as a member of a classifier of two classes."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Indices
from outskirts._core.schema import Has, Predictor, Range, Rule, Shape
from outskirts._kernels.boosting import follow_steps
from outskirts.predictors._boosted import Bins, BoostedTrees

_SIDES = np.array([-0.5, 0.5])  # Each class's part of the log odds.


class BoostedOdds(Predictor):
    """The mean log odds of some boosted models. The owner must check `columns`."""

    columns: Annotated[Indices, Shape("inputs"), Range(least=0)]
    bins: Annotated[Bins, Has(width="inputs")]
    trees: Annotated[BoostedTrees, Has(width="inputs"), Rule(lambda s: s.trees.n_outputs > 0)]
    visits: Annotated[  # By the training rows, to each leaf.
        Floats,
        Shape("leaves?"),
        Range(above=0, below=1e15),
        Rule(lambda s: len(s.visits) == len(s.trees.value)),
    ]

    def weighed(self, matrix: Floats, rows: Indices) -> Self:
        """Learn from these rows how busy each leaf is, which explanations need."""
        visits = self._follow(matrix, rows, np.zeros((len(self.visits), 2)))[1]
        return replace(self, visits=visits + 0.5)

    def score(self, matrix: Floats, rows: Indices) -> Floats:
        """Give scores by row and class."""
        sums = np.zeros((self.trees.n_outputs, len(rows)))
        return np.outer(self.trees.add_to(sums, self._codes(matrix, rows)).mean(axis=0), _SIDES)

    def explain(self, matrix: Floats, rows: Indices) -> tuple[Floats, Floats]:
        """Split the scores into a baseline, and parts by row, column and class."""
        baseline, changes = self._baseline_and_changes
        parts = np.zeros((len(rows), matrix.shape[1]))
        np.add.at(parts.T, self.columns, self._follow(matrix, rows, changes)[0].T)
        return baseline * _SIDES, parts[:, :, None] * _SIDES

    def _codes(self, matrix: Floats, rows: Indices) -> Bytes:
        return self.bins.transform(np.ascontiguousarray(matrix[rows].T[self.columns]))

    def _follow(self, matrix: Floats, rows: Indices, changes: Floats) -> tuple[Floats, Floats]:
        parts, visits = np.zeros((len(rows), len(self.columns))), np.zeros(len(self.visits))
        trees = self.trees
        follow_steps(self._codes(matrix, rows), trees.steps, trees.starts, changes, parts, visits)
        return parts, visits

    @cached_property
    def _baseline_and_changes(self) -> tuple[float, Floats]:
        """Undo the steps from the last, giving each joined leaf the mean value of its rows."""
        values, visits = self.trees.value.astype(float) / self.trees.n_outputs, self.visits.copy()
        firsts, sizes = self.trees.starts[:-1], np.diff(self.trees.starts)
        changes = np.zeros((len(values), 2))
        for place in range(sizes.max(initial=0) - 1, 0, -1):
            new = firsts[sizes > place] + place
            old = new - place + np.minimum(self.trees.source[new], place - 1)
            pair = np.c_[old, new]
            joined = np.average(values[pair], axis=1, weights=visits[pair])
            changes[new] = values[pair] - joined[:, None]
            values[old], visits[old] = joined, visits[pair].sum(axis=1)
        return float(values[firsts].sum()), changes
