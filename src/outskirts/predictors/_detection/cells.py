"""Predict each cell from the rest of its row, and say how surprising its value is.

*Cells* are stored by column: a number on its column's even scale, or a level's code.
"""

from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from outskirts._core.arrays import Bytes, Floats, Indices, Mask
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Rule, Shape
from outskirts.predictors._boosted import Bins, BoostedTrees
from outskirts.predictors._detection.layout import GroupEffects, Layout, level_slots
from outskirts.predictors._embedding import Embedding
from outskirts.predictors._imputer import Imputer


class Links(Predictor):
    """A square matrix with a few entries in each row."""

    columns: Annotated[Indices, Shape("size?", "entries?"), Range(least=0, below="size")]
    weights: Annotated[Floats, Shape("size?", "entries?")]

    @property
    def size(self) -> int:
        return len(self.columns)

    @cached_property
    def matrix(self) -> csr_array:
        """A sparse product sums in a fixed order, so a row's result never depends on its batch."""
        starts = np.arange(self.size + 1) * self.columns.shape[1]
        parts = self.weights.ravel(), self.columns.ravel(), starts
        return csr_array(parts, shape=(self.size, self.size))


def _covers_columns(coder: "CellCoder") -> bool:
    imputed = coder.imputer.n_features if coder.imputer else 0
    return bool(
        coder.n_numbers + len(coder.level_counts) == coder.width
        and imputed == coder.n_numbers
        and (coder.level_counts + 1).sum() == len(coder.level_bins)
    )


class CellCoder(Predictor):
    """Turns rows into cells, and cells into what the models read."""

    embedding: Annotated[Embedding, Has(n_columns="columns", n_features="columns")]
    middles: Annotated[Floats, Shape("numbers?")]
    imputer: Imputer | None
    bins: Annotated[Bins, Has(width="numbers?")]
    level_counts: Annotated[Indices, Shape("categories?"), Range(least=1, most="slots")]
    # 0 for a level that is too rare to learn from.
    level_bins: Annotated[Bytes, Shape("slots?"), Rule(_covers_columns)]
    guess_bins: Annotated[int, Range(least=1, most=254)]  # For a prediction, as a further input,
    guess_step: Annotated[float, Range(above=0)]  # each this wide.

    @property
    def width(self) -> int:
        return self.embedding.n_features

    @property
    def n_numbers(self) -> int:
        return len(self.middles)

    def keeps_codes(self) -> bool:
        """Tell whether the embedding leaves the columns in order, and levels' codes as they are."""
        embedding = self.embedding
        parts = embedding.centre + 1, embedding.scale, embedding.gain, 1 + 1 / embedding.knee
        return bool(
            np.array_equal(embedding.columns, np.arange(self.width))
            and (embedding.levels < 0).all()
            and (np.array(parts)[:, self.n_numbers :] == 1).all()
        )

    def cells(self, rows: Floats) -> Floats:
        cells = self.embedding.transform(rows).T.copy()
        cells[: self.n_numbers] -= self.middles[:, None]
        return cells

    def restore(self, values: Floats, columns: Indices) -> Floats:
        """Give numbers in their columns' own units."""
        return self.embedding.restore(values + self.middles[columns], columns)

    def filled(self, cells: Floats) -> Floats:
        numbers = cells[: self.n_numbers]
        if self.imputer and np.isnan(numbers.sum()):
            return self.imputer.fill(numbers.T.copy()).T.copy()
        return numbers

    def codes(self, cells: Floats) -> Bytes:
        """Give each column's bins, and room below them for each number's prediction."""
        numbers = self.n_numbers
        codes = np.zeros((self.width + numbers, cells.shape[1]), np.uint8)
        codes[:numbers] = self.bins.transform(cells[:numbers])
        if numbers < self.width:
            slots = level_slots(cells[numbers:], self.level_counts)
            codes[numbers : self.width] = self.level_bins[slots]
        return codes

    def guess_codes(self, guesses: Floats) -> Bytes:
        places = guesses / self.guess_step + (self.guess_bins / 2 + 1)
        return np.fmin(np.fmax(places, 1, out=places), self.guess_bins, out=places).astype(np.uint8)


class FoldModels(Predictor):
    """A number is a linear trend, plus its groups' effects, plus trees. A level has trees alone."""

    slopes: Annotated[Links, Has(size="numbers?")]
    intercepts: Annotated[Floats, Shape("numbers?")]
    effects: Annotated[GroupEffects, Has(width="numbers?")]
    means: Annotated[BoostedTrees, Has(n_outputs="numbers?", width="codes")]
    usual_log_spreads: Annotated[Floats, Shape("numbers?")]
    log_spreads: Annotated[BoostedTrees, Has(n_outputs="numbers?", width="codes")]
    log_odds: Annotated[BoostedTrees, Has(width="codes")]

    @property
    def n_numbers(self) -> int:
        return len(self.intercepts)

    @property
    def n_classes(self) -> int:
        return self.log_odds.n_outputs


class Expectation(NamedTuple):
    values: Floats  # Of each number,
    spreads: Floats  # with the usual size of its residual.
    chances: Floats  # Of each class, which is a common level.
    unknown: Floats  # For each column, how much of what it relies on is unknown in this row.


class CellModel(Predictor):
    """A cell's surprise is in units of its own column's tail, so a loose relation says little."""

    coder: Annotated[CellCoder, Has(width="columns", n_numbers="numbers?")]
    folds: Annotated[
        tuple[Annotated[FoldModels, Has(n_numbers="numbers?", n_classes="classes?")], ...],
        Shape("folds"),
        Rule(lambda m: all(f.means.width == m.coder.width + f.n_numbers for f in m.folds)),
    ]
    reliance: Annotated[Links, Has(size="columns")]  # The variance that each input accounts for.
    # How little training showed of rows that lack a column.
    untried: Annotated[Floats, Shape("columns"), Range(least=0)]
    class_columns: Annotated[Indices, Shape("classes?"), Range(least="numbers", below="columns")]
    class_levels: Annotated[Indices, Shape("classes?"), Range(least=0)]
    class_shares: Annotated[Floats, Shape("classes?"), Range(above=0, below=1)]
    piles: Annotated[Floats, Shape("columns"), ANY_FLOAT]  # A very common value has its own tail.
    # Away from the pile and on it. inf for a column that is not judged.
    tails: Annotated[Floats, Shape(2, "columns"), Range(above=0), ANY_FLOAT]
    reaches: Annotated[Floats, Shape(2, "numbers?")]  # Of the stated range, in spreads.
    second_weight: Annotated[float, Range(least=0)]  # Of a row's second most surprising cell.
    cut: Annotated[float, Range(above=0)]

    def reads(self, layout: Layout) -> bool:
        coder, counts = self.coder, layout.level_counts
        return bool(
            coder.width == layout.width
            and np.array_equal(coder.level_counts, counts[counts > 0])
            and coder.keeps_codes()
            and (self.class_levels < counts[self.class_columns]).all()
        )

    def expect(self, cells: Floats, groups: Indices, fold: int) -> Expectation:
        coder, models, size = self.coder, self.folds[fold], cells.shape[1]
        codes = coder.codes(cells)
        values = models.slopes.matrix @ coder.filled(cells) + models.intercepts[:, None]
        missing: Mask = codes[: coder.width] == 0
        unknown = np.zeros(cells.shape)
        if missing.any():
            unknown = self.reliance.matrix @ (missing * self.untried[:, None])
        doubt = unknown[: coder.n_numbers]
        if len(groups):
            shifts, variances = models.effects.of(groups)
            values, doubt = np.add(values, shifts.T, order="C"), doubt + variances.T
        codes[coder.width :] = coder.guess_codes(values)
        models.means.add_to(values, codes)
        codes[coder.width :] = coder.guess_codes(values)
        spreads = models.usual_log_spreads[:, None].repeat(size, axis=1)
        spreads = np.sqrt(np.exp(2 * models.log_spreads.add_to(spreads, codes)) + doubt)
        odds = models.log_odds.add_to(self._usual_log_odds.repeat(size, axis=1), codes)
        return Expectation(values, spreads, 1 / (1 + np.exp(-odds)), unknown)

    def misfits(self, cells: Floats, expected: Expectation) -> Floats:
        """Give a number's residual in spreads, and the drop in the log of a level's chance."""
        misfits, numbers = np.zeros(cells.shape), self.coder.n_numbers
        misfits[:numbers] = abs(cells[:numbers] - expected.values) / expected.spreads
        if len(self.class_columns):
            classes, rows = np.nonzero(cells[self.class_columns] == self.class_levels[:, None])
            columns = self.class_columns[classes]
            drop = np.log(self.class_shares[classes] / expected.chances[classes, rows])
            misfits[columns, rows] = drop * (1 - expected.unknown[columns, rows])
        return np.fmax(misfits, 0, out=misfits)

    def surprises(self, cells: Floats, expected: Expectation) -> Floats:
        return self.in_tails(cells, self.misfits(cells, expected))

    def in_tails(self, cells: Floats, misfits: Floats) -> Floats:
        return misfits / np.where(cells == self.piles[:, None], *self.tails[::-1, :, None])

    def evidence(self, surprises: Floats) -> Floats:
        """Give each row's evidence. A wrong value also makes what it predicts look wrong."""
        if surprises.shape[1] < 64:
            second, first = np.sort(np.vstack([0 * surprises[:1], surprises]), axis=0)[-2:]
        else:
            first, second = np.zeros((2, surprises.shape[1]))
            for column in surprises:
                np.maximum(second, np.minimum(first, column), out=second)
                np.maximum(first, column, out=first)
        return (first + self.second_weight * second) / self.cut

    def related(self, column: int, n_by: int) -> list[int]:
        """Give the few columns that this one's prediction mostly rests on."""
        inputs, weights = self.reliance.columns[column], self.reliance.weights[column]
        groups = inputs >= self.coder.width - n_by
        enough = weights > np.where(groups, 0, weights[~groups].max(initial=0) / 20)
        return inputs[enough][:3].tolist()

    @cached_property
    def _usual_log_odds(self) -> Floats:
        return np.log(self.class_shares / (1 - self.class_shares))[:, None]
