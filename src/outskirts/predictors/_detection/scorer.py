"""One score for each row, from whichever of the detector's parts has most to say."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, Has, Range, Rule, Shape
from outskirts._core.threads import map_threads
from outskirts.predictors._detection.blame import Attribution
from outskirts.predictors._detection.cells import CellModel
from outskirts.predictors._detection.layout import Layout
from outskirts.predictors._detection.rare import RareRows
from outskirts.predictors._detection.values import ApartGroup, RareValues, group_faults, hide_groups
from outskirts.predictors._detection.wording import Cause, Fault, Wording
from outskirts.predictors._row_scorer import RowScorer
from outskirts.preprocessing import Encoding

_CHUNK_CELLS, _CHUNK_ROWS = 2**18, (512, 16_384)


class Batch(NamedTuple):
    """Some rows of one fold, in the layout's order of columns."""

    places: Indices
    fold: int
    rows: Floats  # With the cells of hidden groups blank.
    groups: Indices
    apart: Floats  # The evidence from those cells.
    hashes: Indices


def _parts_agree(scorer: "TableScorer") -> bool:
    layout, rare, cells, values = scorer.layout, scorer.rare, scorer.cells, scorer.values
    effects = [fold.effects for fold in cells.folds] if cells else []
    counts = layout.level_counts[: layout.n_judged]
    numbers, categories = np.split(values.columns, [len(values.numbers)])
    return bool(
        all(len(part.folds) == layout.n_folds for part in (rare, cells) if part)
        and (rare or (cells and scorer.error_growth))
        and all(
            e.n_groups == layout.n_groups for e in (*effects, *(rare.space.effects if rare else ()))
        )
        and (not rare or rare.space.reads(layout))
        and (not cells or cells.reads(layout))
        and all(group.column < layout.n_numbers for group in scorer.groups)
        and np.array_equal(categories, np.flatnonzero(counts))
        and np.array_equal(values.level_counts, [2] * len(numbers) + list(counts[counts > 0]))
        and (values.level_counts + 1).sum() == len(values.counts)
    )


class TableScorer(RowScorer):
    """About 0 is typical and 1 is the default cut. Past that, a score grows with a logarithm."""

    layout: Annotated[Layout, Has(width="columns", n_columns="table"), Rule(_parts_agree)]
    groups: tuple[ApartGroup, ...]
    values: Annotated[RareValues, Has(width="columns")]
    rare: RareRows | None
    cells: CellModel | None
    attribution: Attribution
    floors: Annotated[Floats, Shape("columns")]  # No stated range goes below these.
    steepness: Annotated[float, Range(above=0)]
    # Among categories many different rows tie, and a cut could then not meet a false-alarm rate.
    tie_break: Annotated[float, Range(least=0)]
    error_growth: Annotated[float | None, Range(above=0)]  # None if `cells` only gives reasons.
    # A random sample of the training rows, in the table's own order of columns, for answers.
    examples: Annotated[
        Floats,
        Shape("examples", "table"),
        ANY_FLOAT,
        Rule(lambda s: len(s.examples) > 1 and s.holds_codes(s.examples)),
    ]

    has_causes = True

    @property
    def n_members(self) -> int:
        return (
            1
            + (len(self.rare.weights) if self.rare else 0)
            + bool(self.cells and self.error_growth)
        )

    def holds_codes(self, matrix: Floats) -> bool:
        """Tell whether stored rows are such as an encoding gives."""
        rows, counts = self.layout.arrange(matrix), self.layout.level_counts
        wrong = (counts > 0) & ((rows < 0) | (rows > counts))
        return not (wrong | np.isinf(rows)).any()

    def reads(self, encoding: Encoding) -> bool:
        layout = self.layout
        return encoding.width == layout.n_columns and np.array_equal(
            encoding.level_counts[layout.columns], layout.level_counts
        )

    def score(self, matrix: Floats, n_jobs: int | None) -> Floats:
        scores = np.empty(len(matrix))

        def score_batch(batch: Batch) -> None:
            scores[batch.places] = self._measure(batch)[0]

        self._map(score_batch, matrix, n_jobs)
        return scores

    def measure(self, matrix: Floats, n_jobs: int | None) -> Floats:
        """Give the scores, and below them the measures that they were made from."""
        members = np.empty((self.n_members, len(matrix)))

        def measure_batch(batch: Batch) -> None:
            members[:, batch.places] = self._measure(batch)

        self._map(measure_batch, matrix, n_jobs)
        return members

    def explain(self, matrix: Floats, encoding: Encoding, n_jobs: int | None) -> Floats:
        shares = np.zeros(matrix.shape)

        def share_batch(batch: Batch) -> None:
            shares[np.ix_(batch.places, self.layout.columns)] = self._faults(batch, matrix)[1]

        self._map(share_batch, matrix, n_jobs)
        shares[~(shares.sum(axis=1) > 0)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    def causes(
        self, X: Any, matrix: Floats, encoding: Encoding, n_jobs: int | None
    ) -> list[list[Cause]]:
        """Give at least one cause for each row, with the strongest first."""
        wording = Wording(X, matrix, encoding, self.layout, self.floors)
        causes: list[list[Cause]] = [[] for _ in matrix]

        def word_batch(batch: Batch) -> None:
            faults, shares = self._faults(batch, matrix)
            for row, found, share in zip(batch.places.tolist(), faults, shares, strict=True):
                causes[row] = [wording.of(row, fault) for fault in found]
                causes[row] = causes[row] or [wording.of_whole(row, share)]

        self._map(word_batch, matrix, n_jobs)
        return causes

    def _map(self, task: Callable[[Batch], None], matrix: Floats, n_jobs: int | None) -> None:
        step = int(np.clip(_CHUNK_CELLS // self.layout.width, *_CHUNK_ROWS))

        def run_chunk(start: int) -> None:
            for batch in self._batches(matrix[start : start + step], start):
                with np.errstate(all="ignore"):
                    task(batch)

        map_threads(run_chunk, range(0, len(matrix), step), n_jobs)

    def _batches(self, matrix: Floats, start: int) -> Iterator[Batch]:
        rows = self.layout.arrange(matrix)
        hashes, apart = self.layout.hashes(rows), hide_groups(self.groups, rows)
        folds = hashes % self.layout.n_folds
        for fold in range(self.layout.n_folds):
            if len(places := np.flatnonzero(folds == fold)):
                mine = rows.take(places, axis=0)
                yield Batch(
                    places + start,
                    fold,
                    mine,
                    self.layout.groups(mine),
                    apart[places],
                    hashes[places],
                )

    def _measure(self, batch: Batch) -> Floats:
        """Give the score, and then each member's measure."""
        scores, members = batch.apart, []
        if len(self.values.columns):
            scores = np.maximum(scores, self.values.evidence(batch.rows).max(axis=0))
        if rare := self.rare:
            points = rare.space.points(batch.rows, batch.groups, batch.fold)
            members += list(measures := rare.folds[batch.fold].measure(points))
            scores = np.maximum(scores, _tapered(rare.remoteness(measures), rare.growth))
            if rare.gap_cut and rare.growth:
                scores = np.maximum(scores, self._steep(measures[-1] / rare.gap_cut, rare.growth))
        if (model := self.cells) and self.error_growth:
            cells = model.coder.cells(batch.rows)
            expected = model.expect(cells, batch.groups, batch.fold)
            members.append(evidence := model.evidence(model.surprises(cells, expected)))
            shape = self._steep if rare else _tapered
            scores = np.maximum(scores, shape(evidence, self.error_growth))
        return np.array([scores + self.tie_break * batch.hashes, *members])

    def _steep(self, evidence: Floats, growth: float) -> Floats:
        """Evidence that is well short of its cut says nothing, and must not blur the rest."""
        logs = np.log(evidence)
        return 1 + logs * np.where(logs < 0, self.steepness, growth)

    def _faults(self, batch: Batch, matrix: Floats) -> tuple[list[list[Fault]], Floats]:
        """Give each row's faults, and each column's weight in its score."""
        given, rows = self.layout.arrange(matrix[batch.places]), batch.rows.copy()
        values = self.values.take_faults(rows)
        apart = group_faults(self.groups, given)
        faults: list[list[Fault]] = [[] for _ in rows]
        errors, clear, weights = faults, np.zeros(len(rows), bool), np.zeros(rows.shape)
        if self.rare:
            weights, faults = self.rare.faults(rows, batch.groups, batch.fold, self.values)
        if model := self.cells:
            cells = model.coder.cells(rows)
            errors, clear = self.attribution.faults(model, cells, batch.groups, batch.fold)
        # A flagged row's reason must be a value outside its range. Others may have slighter ones.
        least = np.where(self._measure(batch)[0] > 1, 1, self.attribution.least_surprise)
        for row, mine in enumerate(errors):
            found = values[row] + (mine if clear[row] else []) + apart[row]
            # A slight surprise is the reason only where there is no other.
            slight = mine and (mine[0].weight > least[row] or not self.rare)
            if found := found or (mine if slight and not faults[row] else []):
                faults[row], weights[row], ceiling = found, 0, np.inf
                for fault in found:
                    weights[row, fault.column] = ceiling = min(fault.weight, 0.9 * ceiling)
            del faults[row][self.attribution.most :]
        known = given == given
        known[:, self.layout.n_judged :] = False
        return faults, (weights + 1e-12) * known


def _tapered(evidence: Floats, growth: float | None) -> Floats:
    if growth is None:
        return evidence
    return np.minimum(evidence, 1) + growth * np.log(np.maximum(evidence, 1))
