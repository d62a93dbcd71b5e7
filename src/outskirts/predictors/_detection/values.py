"""Values that stand out by themselves: a rare level, or a group of numbers apart from the rest."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import Predictor, Range, Shape, Size
from outskirts.predictors._detection.layout import level_slots
from outskirts.predictors._detection.wording import Fault


class RareValues(Predictor):
    """Evidence for each level of the categories, and of the columns with one or two numbers."""

    width: Annotated[int, Size("table")]
    columns: Annotated[Indices, Shape("columns?"), Range(least=0, below="table")]
    level_counts: Annotated[Indices, Shape("columns?"), Range(least=1, most="slots")]
    numbers: Annotated[Floats, Shape("numbers?", 2)]  # The two values of the first columns.
    counts: Annotated[Indices, Shape("slots?"), Range(least=0)]  # Of training rows.
    scores: Annotated[Floats, Shape("slots?")]

    def slots(self, rows: Floats) -> tuple[Indices, Mask]:
        """Give each cell's place in `counts`, and whether the cell is known."""
        codes = rows.T[self.columns]
        known, mine = codes == codes, codes[: len(self.numbers)]
        mine[:] = np.where(mine == self.numbers[:, :1], 0, 2 - (mine == self.numbers[:, 1:]))
        return level_slots(codes, self.level_counts), known

    def evidence(self, rows: Floats) -> Floats:
        """Give a row of evidence for each of `columns`: above 1 for a rare value, or else -inf."""
        slots, known = self.slots(rows)
        scores = self.scores[slots]
        return np.where(known & (scores > 0), scores, -np.inf)

    def take_faults(self, rows: Floats) -> list[list[Fault]]:
        """List each row's rare values, and blank them in `rows`."""
        faults: list[list[Fault]] = [[] for _ in rows]
        slots, evidence = self.slots(rows)[0], self.evidence(rows)
        for place, row in zip(*np.nonzero(evidence > 1), strict=True):
            faults[row].append(self.fault(place, slots[place, row], evidence[place, row]))
            rows[row, self.columns[place]] = np.nan
        return faults

    def fault(self, place: int, slot: int, weight: float) -> Fault:
        seen = self.counts[slot], self._counts_of(place).sum()
        return Fault("rare", self.columns[place], weight, seen=seen)

    def share_as_rare(self, place: int, slot: int) -> float:
        """Give the share of the rows whose level, in `columns[place]`, is no commoner than this."""
        counts = self._counts_of(place)
        return float(counts[counts <= self.counts[slot]].sum() / max(counts.sum(), 1))

    def _counts_of(self, place: int) -> Indices:
        end = (self.level_counts[: place + 1] + 1).sum()
        return self.counts[end - self.level_counts[place] - 1 : end]


class ApartGroup(Predictor):
    """Values of one column that lie together, across a gap from the rest.

    If no other column accounts for them, they are `hidden`: read as missing, so that they neither
    bend the relations between columns nor drown out a row's other faults.
    """

    column: Annotated[int, Range(least=0)]
    span: Annotated[Floats, Shape(2)]  # Of the group, and
    rest: Annotated[Floats, Shape(2)]  # of nearly all the other training rows.
    bounds: Annotated[Floats, Shape(2)]  # `span`, with a margin for new rows.
    share: Annotated[float, Range(least=0, most=1)]
    hidden: bool
    reported: bool  # Not if another column's group has the same rows.
    score: Annotated[float | None, Range(least=0)]  # The least that its rows score.

    def holds(self, rows: Floats) -> Mask:
        values = rows[:, self.column]
        return (values >= self.bounds[0]) & (values <= self.bounds[1])


def group_faults(groups: tuple[ApartGroup, ...], rows: Floats) -> list[list[Fault]]:
    faults: list[list[Fault]] = [[] for _ in rows]
    for group in groups:
        fault = Fault("error", group.column, 1.0, tuple(group.rest), share=group.share)
        for row in np.flatnonzero(group.holds(rows) & group.hidden):
            faults[row].append(fault)
    return faults


def hide_groups(groups: tuple[ApartGroup, ...], rows: Floats) -> Floats:
    """Blank the cells of the hidden groups in place, and give each row's evidence from them."""
    evidence = np.full(len(rows), -np.inf)
    for group in groups:
        if group.hidden:
            held = group.holds(rows)
            rows[held, group.column] = np.nan
            if group.score is not None:
                evidence[held] = group.score
    return evidence
