"""For each cell of a row, what its column holds in the rows that are most alike elsewhere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._kernels.format1 import find_similar
from outskirts._kernels.lanes import LIST_STEP
from outskirts.persist.format1._detector.relations import BLOCK

_SIMILAR, _GUIDES, _BINS = 2 * LIST_STEP, 8, 6


class SimilarRows:
    """A search among examples, in which each column has its own idea of alike.

    Cells are features for numbers and codes for categories. A column's `guides` are the columns
    that say most about it, so unrelated ones do not blur the search.
    """

    def __init__(self, cells: Floats, is_category: Mask) -> None:
        self._by_column = np.array(cells.T, np.float32, order="C")
        self._is_category = is_category
        self.guides, self.weights = _choose_guides(cells, is_category)
        self.count = min(_SIMILAR, max(min(3, len(cells)), len(cells) // 8))

    def find(self, cells: Floats, *, own: bool = False) -> Indices:
        """List `count` examples for each cell, or -1s. With `own`, row i is example i."""
        found = np.full((*cells.shape, _SIMILAR), -1)
        skipped = np.arange(len(cells)) if own else np.full(len(cells), -1)
        scratch = np.empty(self._by_column.shape[1], np.float32), np.empty(_SIMILAR)
        lookup = self._by_column, self._is_category, self.guides, self.weights
        find_similar(np.array(cells, np.float32, order="C"), *lookup, skipped, scratch, found)
        found = found[..., : self.count]
        return np.where(found < 0, found[..., :1], found)


@dataclass(frozen=True)
class Ranges:
    """Where most of each list lies: from `low` to `high`, less a hole if it forms two runs."""

    low: Floats
    hole_start: Floats
    hole_end: Floats
    high: Floats

    @classmethod
    def of(cls, lists: Floats) -> Self:
        trim = lists.shape[-1] // 20
        kept = np.sort(lists)[..., trim : lists.shape[-1] - trim]
        low, high = kept[..., 0], kept[..., -1]
        widest = np.diff(kept, append=kept[..., -1:]).argmax(axis=-1)[..., None]
        ends = np.take_along_axis(kept, np.minimum(widest + np.arange(2), kept.shape[-1] - 1), -1)
        inner = (widest[..., 0] >= 2) & (widest[..., 0] < kept.shape[-1] - 3)
        split = inner & (ends[..., 1] - ends[..., 0] > 0.4 * (high - low))
        return cls(
            low, np.where(split, ends[..., 0], high), np.where(split, ends[..., 1], high), high
        )

    @property
    def width(self) -> Floats:
        return self.high - self.hole_end + self.hole_start - self.low

    def gap(self, values: Floats) -> Floats:
        """Give each value's distance from its range: 0 inside, or if either is missing."""
        in_hole = np.minimum(values - self.hole_start, self.hole_end - values)
        return np.fmax(np.maximum(np.maximum(self.low - values, values - self.high), in_hole), 0)

    def stacked(self) -> Floats:
        return np.stack([self.low, self.hole_start, self.hole_end, self.high], axis=-1)


def _choose_guides(cells: Floats, is_category: Mask) -> tuple[Indices, Floats32]:
    """Weigh pairs of columns by their mutual information, which sees curves and categories too."""
    size, width = cells.shape
    guides = np.zeros((width, min(_GUIDES, width)), np.int64)
    weights = np.zeros(guides.shape, np.float32)
    bins = np.array([_bin(*pair) for pair in zip(cells.T, is_category, strict=True)]).T
    for start in range(0, width, BLOCK):
        block = bins[:, start : start + BLOCK]
        count = block.shape[1]
        marks = (block[..., None] == np.arange(_BINS)).reshape(size, -1).astype(np.float32)
        joint = (marks.T @ marks).reshape(count, _BINS, count, _BINS)
        rows, columns = joint.sum(axis=3, keepdims=True), joint.sum(axis=1, keepdims=True)
        total = np.maximum(rows.sum(axis=1, keepdims=True), 1)
        ratios = np.where(joint > 0, joint * total / np.maximum(rows * columns, 1), 1)
        evidence = 2 * (joint * np.log(ratios)).sum(axis=(1, 3))
        freedom = np.maximum((rows > 0).sum(axis=(1, 3)) - 1, 0)
        freedom = freedom * freedom.T
        chance = freedom + np.minimum(4 * np.sqrt(2 * freedom), size / 20)  # Chi-squared's tail.
        strength = np.sqrt(np.maximum(evidence - chance, 0) / size)
        if size < 20 * _BINS:  # Too few rows to rule a column out.
            strength += 0.1
        np.fill_diagonal(strength, 0)
        best = np.argsort(-strength, kind="stable")[:, :_GUIDES]
        place = slice(start, start + count), slice(best.shape[1])
        guides[place], weights[place] = start + best, np.take_along_axis(strength, best, axis=1)
    return guides, weights**2


def _bin(values: Floats, is_category: bool) -> Indices:
    """Give each cell's quantile bin, or its level's rank by frequency. A missing cell gets -1."""
    known = values == values
    bins = np.full(len(values), -1)
    levels, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if is_category or len(levels) <= _BINS:
        bins[known] = np.argsort(np.argsort(-counts, kind="stable"))[places] % _BINS
    else:
        bins[known] = ((counts.cumsum() - counts / 2) * _BINS // counts.sum())[places]
    return bins
