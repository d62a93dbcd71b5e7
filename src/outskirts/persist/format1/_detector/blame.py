"""Find the cells that make a row unusual."""

from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.threads import map_threads
from outskirts.persist.format1._detector.rarity import LegacyRarity
from outskirts.persist.format1._detector.relations import LegacyFiller, LegacyRelations
from outskirts.persist.format1._detector.similar import Ranges, SimilarRows
from outskirts.persist.format1._detector.space import LegacySpace
from outskirts.preprocessing import Encoding

MOST_REASONS = 3
_NOTABLE = 6.0  # A surprise is minus the logarithm of a chance, so this is 1 cell in 400.
_RARE_VALUE = 50.0  # The surprise of a value for each unit of its `LegacyRarity` score.
_RIVALS = 2
_CHUNK_CELLS = 8192


class Blame(NamedTuple):
    """For each row, its columns' shares, and its reasons with the strongest first."""

    shares: Floats
    columns: Indices  # (rows, MOST_REASONS), and -1 where there are fewer.
    similar: Indices  # For each reason, the examples that it was compared with.
    expected: Floats  # For each reason, a regression's range as in `Ranges`, or NaN if not needed.


class _Comparison(NamedTuple):
    similar: Indices
    gaps: Floats  # (2, rows, columns): from the similar rows' values, and from their residuals.
    widths: Floats  # Of the ranges that those gaps are from.
    expected: Floats


class Blamer:
    """Compares each cell with the same column of the normal rows that are most alike elsewhere.

    A cell outside their range is surprising, the more so where normal rows seldom are. Where the
    other columns predict a column closely, residuals are compared too. The most surprising cell
    is blamed and then hidden, so that the cells it made look wrong are cleared.
    """

    def __init__(
        self,
        examples: Floats,
        encoding: Encoding,
        space: LegacySpace,
        filler: LegacyFiller,
        rarity: LegacyRarity,
    ) -> None:
        self.examples, self.encoding, self.space, self.rarity = examples, encoding, space, rarity
        self._filler, self._is_category = filler, encoding.is_category
        self._relations = LegacyRelations.learn(filler.fill(space.embed(examples)))
        cells, residuals = self._cells(examples)
        self._lists = [np.vstack([x, np.full(x.shape[1], np.nan)]) for x in (cells, residuals)]
        self.search = SimilarRows(cells, self._is_category)
        self.usual = _usual_range(cells)
        own = self._compare(examples[: max(128, 2**14 // examples.shape[1])], own=True)
        known = np.maximum((~np.isnan(own.widths)).sum(axis=1), 1)
        widths, outside = np.nansum(own.widths, axis=1) / known, (own.gaps > 0).sum(axis=1)
        self._predictable = widths[1] < 0.6 * widths[0]
        # Gaps are taken to be 0, or else exponential. One made-up gap keeps both estimates finite.
        self._first_step = -np.log((outside + 1) / (known + 1))
        self._usual_gap = (own.gaps.sum(axis=1) + 0.2 * widths + 0.05) / (outside + 1)

    def blame(self, matrix: Floats, n_jobs: int | None) -> Blame:
        step = max(1, _CHUNK_CELLS // matrix.shape[1])
        chunks = (matrix[start : start + step].copy() for start in range(0, len(matrix), step))
        parts = map_threads(self._blame_chunk, chunks, n_jobs)
        return Blame(*map(np.concatenate, zip(*parts, strict=True)))

    def excess(self, matrix: Floats) -> Floats:
        """Give how far each number lies outside its column's usual range, whatever its row."""
        cells, (low, high) = self._cells(matrix)[0], self.usual
        return np.fmax(np.maximum(low - cells, cells - high), 0) * ~self._is_category

    def _blame_chunk(self, rows: Floats) -> Blame:
        shape = len(rows), MOST_REASONS
        blame = Blame(
            np.zeros(rows.shape),
            np.full(shape, -1),
            np.zeros((*shape, self.search.count), np.int16),
            np.full((*shape, 4), np.nan),
        )
        # Where nothing is surprising, the numbers farthest from their centres share the blame.
        known, offsets = ~np.isnan(rows), self._cells(rows)[0] * ~self._is_category
        faint = 1e-12 * np.where(known, 0.01 + offsets**2, ~known.any(axis=1, keepdims=True))
        active, ceiling = np.arange(len(rows)), np.full(len(rows), np.inf)
        for turn in range(MOST_REASONS):
            surprise, comparison = self._surprise(rows[active])
            self._settle(rows[active], surprise)
            column, strongest = surprise.argmax(axis=1), surprise.max(axis=1)
            surprise = np.minimum(surprise, 0.9 * ceiling[active, None])
            # A cell that a later turn clears keeps a part of its share.
            earlier = blame.shares[active]
            blame.shares[active] = np.where(
                surprise < 0, earlier, np.maximum(surprise, earlier / 3)
            )
            places = np.flatnonzero(strongest > (_NOTABLE if turn else 0))
            active, column = active[places], column[places]
            if not len(active):
                break
            ceiling[active] = blame.shares[active, column]
            blame.columns[active, turn] = column
            blame.similar[active, turn] = comparison.similar[places, column]
            blame.expected[active, turn] = comparison.expected[places, column]
            rows[active, column] = np.nan
        blame.shares[:] += faint
        blame.shares[:] /= blame.shares.sum(axis=1, keepdims=True)
        return blame

    def _surprise(self, rows: Floats) -> tuple[Floats, _Comparison]:
        """Give each cell's surprise, or -1 if it is missing."""
        comparison = self._compare(rows)
        gaps = comparison.gaps
        plain, residual = (gaps > 0) * self._first_step[:, None] + gaps / self._usual_gap[:, None]
        surprise = np.where(self._predictable, (plain + residual) / 2, plain)
        comparison.expected[~self._predictable | (plain > 0.25 * residual)] = np.nan
        # Of two cells that contradict each other, the one that is odd in itself is at fault.
        surprise *= 1 + self.excess(rows)
        surprise[:, self.rarity.columns] += _RARE_VALUE * self.rarity.score_cells(rows)
        return np.where(np.isnan(rows), -1, surprise), comparison

    def _settle(self, rows: Floats, surprise: Floats) -> None:
        """Where cells accuse each other, put first the one whose hiding clears the rest.

        A category has no size to compete with, so it also wins where either would do.
        """
        every = np.arange(len(rows))
        first, strongest = surprise.argmax(axis=1), surprise.max(axis=1)
        rivals = surprise.copy()
        rivals[every, first] = 0
        named = (rivals * self._is_category).argmax(axis=1)

        def left(among: Indices, columns: Indices) -> Floats:
            hidden = rows[among]
            hidden[np.arange(len(among)), columns[among]] = np.nan
            return self._surprise(hidden)[0].max(axis=1)

        for place, rival in enumerate(np.argsort(-rivals, kind="stable").T[:_RIVALS]):
            close = np.flatnonzero(rivals[every, rival] > np.maximum(strongest / 8, _NOTABLE / 2))
            won = close[2 * left(close, rival) + _NOTABLE / 2 < left(close, first)]
            surprise[won, rival[won]] = (1.1 + 0.1 * place) * strongest[won]
            first[won] = rival[won]
        close = np.flatnonzero(self._is_category[named] & (rivals[every, named] > 0))
        as_good = np.minimum(np.maximum(left(close, first), _NOTABLE), strongest[close] / 2)
        won = close[left(close, named) < as_good]
        surprise[won, named[won]] = 1.5 * strongest[won]

    def _compare(self, rows: Floats, *, own: bool = False) -> _Comparison:
        cells, residuals = self._cells(rows)
        similar = self.search.find(cells, own=own)
        lists = [table[similar, np.arange(rows.shape[1])[:, None]] for table in self._lists]
        plain, regressed = map(Ranges.of, lists)
        unlike = ~(lists[0] == cells[..., None]).any(axis=-1) & (similar[..., 0] >= 0)
        gaps = [np.where(self._is_category, unlike, plain.gap(cells)), regressed.gap(residuals)]
        widths = [np.where(self._is_category, 0 * plain.width, plain.width), regressed.width]
        expected = regressed.stacked() + (cells - residuals)[..., None]
        return _Comparison(similar, np.array(gaps), np.array(widths), expected)

    def _cells(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Give one value for each column, as `SimilarRows` takes them, and its residual."""
        numbers, features = self.space.numbers, self.space.embed(matrix)
        cells, residuals = np.where(self._is_category, matrix, 0 * matrix), 0 * matrix
        cells[:, numbers] = features[:, : len(numbers)]
        scaled = self._relations.residuals(self._filler.fill(features))
        residuals[:, numbers] += (scaled / np.sqrt(self._relations.diagonal))[:, : len(numbers)]
        return cells, residuals


def _usual_range(cells: Floats) -> Floats:
    """Give each column's range without its outer 1% on each side."""
    known: Mask = ~np.isnan(cells)
    last = np.maximum(known.sum(axis=0) - 1, 0)
    return np.take_along_axis(
        np.sort(cells, axis=0), np.array([last // 100, last - last // 100]), 0
    )
