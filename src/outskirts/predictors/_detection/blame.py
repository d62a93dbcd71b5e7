"""Find the cells that are wrong, among those that a wrong cell makes look wrong too."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import Predictor, Range
from outskirts.predictors._detection.cells import CellModel, Expectation
from outskirts.predictors._detection.wording import Fault


class Attribution(Predictor):
    """Blames the cell whose repair leaves its row likeliest, repairs it, and goes on if need be."""

    most: Annotated[int, Range(least=1, most=16)] = 3  # Faults in a row.
    suspects: Annotated[int, Range(least=1)] = 6  # The most surprising cells, tried in turn,
    least_surprise: float = 0.6  # if they are this surprising.
    extremity_weight: float = 0.3  # Of two values that disagree, the extreme one is at fault,
    looseness_weight: float = 0.25  # or the one that more values could have repaired.
    level_spread: Annotated[float, Range(above=0)] = 0.3  # A category's looseness.

    def faults(
        self, model: CellModel, cells: Floats, groups: Indices, fold: int
    ) -> tuple[list[list[Fault]], Mask]:
        """Give each row's faults, and whether its evidence passes the cut."""
        size, cells = cells.shape[1], cells.copy()
        faults: list[list[Fault]] = [[] for _ in range(size)]
        active, clear, blamed = np.arange(size), np.zeros(size, bool), np.zeros(cells.shape, bool)
        for turn in range(self.most):
            mine, theirs = cells.take(active, axis=1), groups[:, active]
            expected = model.expect(mine, theirs, fold)
            surprises = model.surprises(mine, expected) * ~blamed[:, active]
            passes, strongest = model.evidence(surprises) > 1, surprises.max(axis=0)
            clear[active] |= passes
            if not len(rows := np.flatnonzero(passes if turn else strongest > 0)):
                break
            repairs = _repairs(model, expected)
            columns = self._culprits(model, mine, theirs, fold, surprises, expected, repairs)[rows]
            active, ranges = active[rows], _ranges(model, expected, repairs, columns, rows)
            for j, row, place, (low, high) in zip(
                columns.tolist(), rows, active, ranges, strict=True
            ):
                related = tuple(
                    k for k in model.related(j, len(groups)) if mine[k, row] == mine[k, row]
                )
                faults[place].append(Fault("error", j, strongest[row], (low, high), related))
            cells[columns, active], blamed[columns, active] = repairs[columns, rows], True
        return faults, clear

    def _culprits(
        self,
        model: CellModel,
        cells: Floats,
        groups: Indices,
        fold: int,
        surprises: Floats,
        expected: Expectation,
        repairs: Floats,
    ) -> Indices:
        ranked = np.argsort(-surprises, axis=0, kind="stable")[: self.suspects]
        suspected = np.take_along_axis(surprises, ranked, axis=0) > self.least_surprise
        places, rows = np.nonzero(suspected & (suspected.sum(axis=0) > 1))
        costs = np.full(ranked.shape, np.inf)
        if len(rows):
            numbers, columns = model.coder.n_numbers, ranked[places, rows]
            trials = cells.take(rows, axis=1)
            trials[columns, np.arange(len(rows))] = repairs[columns, rows]
            left = model.surprises(trials, model.expect(trials, groups[:, rows], fold))
            extremity = np.nansum(np.log1p((trials[:numbers] / 2.5) ** 2), axis=0)
            spreads = np.full(cells.shape, self.level_spread)
            spreads[:numbers] = expected.spreads
            costs[places, rows] = (
                np.log1p(left**4).sum(axis=0)
                + self.extremity_weight * extremity
                - self.looseness_weight * np.log(spreads[columns, rows])
            )
        return ranked[costs.argmin(axis=0), np.arange(cells.shape[1])]


def _repairs(model: CellModel, expected: Expectation) -> Floats:
    """Give each cell's likeliest value."""
    repairs, best = np.full(expected.unknown.shape, np.nan), np.zeros(expected.unknown.shape)
    repairs[: len(expected.values)] = expected.values
    classes = zip(model.class_columns, model.class_levels, expected.chances, strict=True)
    for column, level, chances in classes:
        repairs[column, chances > best[column]] = level
        best[column] = np.maximum(best[column], chances)
    return repairs


def _ranges(
    model: CellModel, expected: Expectation, repairs: Floats, columns: Indices, rows: Indices
) -> list[list[float]]:
    ranges = repairs[columns, rows, None].repeat(2, axis=1)
    is_number = columns < model.coder.n_numbers
    columns, rows = columns[is_number], rows[is_number]
    ends = ranges[is_number] + model.reaches.T[columns] * expected.spreads[columns, rows, None]
    ranges[is_number] = model.coder.restore(ends, columns[:, None])
    return ranges.tolist()
