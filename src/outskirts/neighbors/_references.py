"""A quick search among about a thousand rows, for callers that compare every row with a sample."""

from functools import cached_property
from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, aligned
from outskirts._core.errors import InputError
from outskirts._core.schema import Predictor, Shape
from outskirts._kernels.lanes import LANES, LIST_STEP
from outskirts._kernels.references import find_nearest, mean_distance_apart


class References(Predictor):
    """Measures every pair in float32, on the calling thread. Rows must be centred and scaled."""

    points: Annotated[Floats, Shape("rows", "columns")]
    manhattan: bool = False

    def __len__(self) -> int:
        return len(self.points)

    @property
    def n_rows(self) -> int:
        return len(self.points)

    @property
    def width(self) -> int:
        return self.points.shape[1]

    def nearest(self, rows: Floats, k: int, *, others: bool = False) -> tuple[Floats, Indices]:
        """Give distances and row numbers of shape (k, rows), nearest first.

        With `others`, one reference that equals the row is passed over.
        """
        if rows.shape[1] != self.width or not 0 < k <= len(self) - others:
            raise InputError(f"These references cannot give {k} neighbours of such rows.")
        distances, indices = np.empty((k, len(rows))), np.empty((k, len(rows)), np.int64)
        queries, scratch = np.array(rows, np.float32, order="C"), self._scratch(k + others)
        find_nearest(queries, self._blocks, self.manhattan, others, scratch, distances, indices)
        return distances if self.manhattan else np.sqrt(distances, out=distances), indices

    def mean_distance(self, rows: Floats, k: int, hidden: Indices) -> Floats:
        """Give the mean Euclidean distance to the k nearest references.

        Each row passes over the references from `hidden[row, 0]` up to `hidden[row, 1]`.
        """
        if rows.shape[1] != self.width or not 0 < k <= len(self) - np.diff(hidden).max():
            raise InputError(f"These references cannot give {k} neighbours of such rows.")
        queries, means = np.array(rows, np.float32, order="C"), np.empty(len(rows))
        mean_distance_apart(queries, self._new_blocks(), hidden, k, self._scratch(k), means)
        return means

    def _scratch(self, wanted: int) -> tuple:
        lanes = aligned((-(-len(self) // LANES) + 1, LANES), np.float32(0))
        length = wanted + -wanted % LIST_STEP
        return lanes[1:], lanes[0], aligned((length,), 0.0), aligned((length,), 0)

    @cached_property
    def _blocks(self) -> Floats32:
        return self._new_blocks()

    def _new_blocks(self) -> Floats32:
        size, width = self.points.shape
        padded = np.pad(self.points, ((0, -size % LANES), (0, 0)), constant_values=np.inf)
        blocks = aligned((len(padded) // LANES, width, LANES), np.float32(0))
        blocks[:] = padded.reshape(-1, LANES, width).transpose(0, 2, 1)
        return blocks
