"""How far a row lies from the bulk of the table."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Has, Predictor, Range, Rule, Shape
from outskirts.neighbors import References
from outskirts.predictors._detection.boxes import BoxDistance
from outskirts.predictors._detection.layout import GroupEffects, Layout
from outskirts.predictors._detection.values import RareValues
from outskirts.predictors._detection.wording import Fault
from outskirts.predictors._embedding import Embedding
from outskirts.predictors._imputer import Imputer
from outskirts.predictors._isolation import IsolationTrees
from outskirts.predictors._neighbor_scores import KthDistance


class RowSpace(Predictor):
    """Rows as whole points. With groups, a point is the row's offset from its own group."""

    embedding: Annotated[Embedding, Has(n_features="features")]
    imputer: Annotated[Imputer, Has(n_features="features")]
    donors: Annotated[References, Has(width="features")]
    effects: tuple[Annotated[GroupEffects, Has(width="features")], ...]  # For each fold, or none.
    within: Annotated[Floats, Shape("features"), Range(above=0)]  # The variance within a group.

    @property
    def width(self) -> int:
        return self.embedding.n_features

    def reads(self, layout: Layout) -> bool:
        embedding, numbers = self.embedding, np.arange(layout.n_numbers)
        return bool(
            embedding.n_columns == layout.width
            and np.array_equal(embedding.columns[: len(numbers)], numbers)
            and (embedding.columns[len(numbers) :] >= len(numbers)).all()
            and (embedding.levels[: len(numbers)] < 0).all()
            and (embedding.levels[len(numbers) :] >= 0).all()
        )

    def restore(self, points: Floats, groups: Indices, fold: int) -> Floats:
        """Give what a point's features would be for each of some rows, in their own units."""
        shifts, variances = np.zeros((2, groups.shape[1], self.width))
        if self.effects:
            shifts, variances = self.effects[fold].of(groups)
        return self.embedding.restore(points * np.sqrt(self.within + variances) + shifts)

    def points(self, rows: Floats, groups: Indices, fold: int) -> Floats:
        features = self.embedding.transform(rows)
        if self.effects:
            shifts, variances = self.effects[fold].of(groups)
            features = (features - shifts) / np.sqrt(self.within + variances)
        if not np.isnan(features.sum()):
            return features
        missing = np.isnan(features)
        gappy = np.flatnonzero(missing.any(axis=1))
        guessed = self.imputer.fill(features[gappy])
        # A regression's guess may lie between two clusters, and the nearest row's values do not.
        donors = self.donors.points[self.donors.nearest(guessed, 1, others=True)[1][0]]
        features[gappy] = np.where(missing[gappy], donors, guessed)
        return features

    def by_column(self, features: Floats) -> Floats:
        """Add up something over each column's features."""
        totals = np.zeros((self.embedding.n_columns, len(features)))
        np.add.at(totals, self.embedding.columns, features.T)
        return totals.T


class CoreDistance(Predictor):
    """Measures a point against the central rows, so that no outlier vouches for another."""

    core: Annotated[References, Has(width="features", n_rows="core")]
    k: Annotated[int, Range(least=1, most="core")]
    references: Annotated[References, Has(width="features", n_rows="references")]
    companions: Annotated[int, Range(least=1, most="references")]
    reaches: Annotated[Floats, Shape("references")]  # Each reference's distance from the core.
    spacings: Annotated[Floats, Shape("references"), Range(least=0)]  # To its own neighbours.
    slack: Annotated[float, Range(above=0)]  # It keeps a ratio of tiny gaps near 1.
    direction: Annotated[Floats, Shape("features")]  # In which the remote rows lie.

    @property
    def width(self) -> int:
        return len(self.direction)

    @property
    def n_measures(self) -> int:
        return 4

    def measure(self, points: Floats) -> Floats:
        """Give a point's distance from the core, its neighbours', its lean, and its sparseness.

        That is its gap to its neighbours over theirs to their own, as in the local outlier factor.
        """
        gaps, nearest = self.references.nearest(points, self.companions)
        return np.array(
            [
                self.core.nearest(points, self.k)[0][-1],
                sum(self.reaches[nearest]) / self.companions,
                np.einsum("ij,j->i", points, self.direction),
                (sum(gaps) + self.slack) / (sum(self.spacings[nearest]) + self.slack),
            ]
        )

    def offsets(self, points: Floats) -> Floats:
        """Give each feature's mean distance from the nearest central rows."""
        nearest = self.core.nearest(points, self.k)[1]
        return np.asarray(sum(abs(points - self.core.points[rows]) for rows in nearest)) / self.k


class ClassicScore(Predictor):
    """One classic detector in the place of `CoreDistance`."""

    detector: IsolationTrees | KthDistance

    @property
    def width(self) -> int:
        return self.detector.width

    @property
    def n_measures(self) -> int:
        return 1

    def measure(self, points: Floats) -> Floats:
        return self.detector.score(points, 1)[None]

    def offsets(self, points: Floats) -> Floats:
        return abs(points)


class RareRows(Predictor):
    """Joins the measures of a row's fold. Its remoteness is their weighted sum."""

    space: Annotated[RowSpace, Has(width="features")]
    folds: Annotated[
        tuple[
            Annotated[
                CoreDistance | BoxDistance | ClassicScore,
                Has(width="features", n_measures="measures"),
            ],
            ...,
        ],
        Shape("folds"),
        Rule(lambda r: len(r.space.effects) in (0, len(r.folds))),
    ]
    middles: Annotated[Floats, Shape("measures")]
    weights: Annotated[Floats, Shape("measures")]
    growth: Annotated[float | None, Range(above=0)]  # With the logarithm past 1, unless None.
    gap_cut: Annotated[float | None, Range(above=0)]  # Of the last measure, if it counts alone.
    usual: Annotated[Floats, Shape(2, "features")]  # The range of nearly all the points.
    unusual_share: Annotated[float, Range(least=0)]  # A level as rare as this may be a reason.

    def remoteness(self, measures: Floats) -> Floats:
        return np.asarray(sum((measures - self.middles[:, None]) * self.weights[:, None]))

    def faults(
        self, rows: Floats, groups: Indices, fold: int, values: RareValues
    ) -> tuple[Floats, list[list[Fault]]]:
        """Weigh each column by its part in the distance, and list those that are odd alone."""
        space, levels = self.space, self.space.embedding.levels
        points = space.points(rows, groups, fold)
        weights = space.by_column(self.folds[fold].offsets(points)) ** 2 * (rows == rows)
        low, high = (space.restore(end, groups, fold) for end in self.usual)
        by = tuple(range(rows.shape[1] - len(groups), rows.shape[1]))
        # A column with a small part in the distance is no cause of it.
        strong = weights > weights.max(axis=1, keepdims=True) / 10
        faults: list[list[Fault]] = [[] for _ in rows]
        outside = ((points < self.usual[0]) | (points > self.usual[1]))[:, levels < 0]
        for row, j in zip(*np.nonzero(outside & strong[:, : outside.shape[1]]), strict=True):
            faults[row].append(Fault("rare", j, weights[row, j], (low[row, j], high[row, j]), by))
        slots = values.slots(rows)[0]
        for place in range(len(values.numbers), len(values.columns)):
            j = values.columns[place]
            for row in np.flatnonzero(strong[:, j]):
                if values.share_as_rare(place, slots[place, row]) < self.unusual_share:
                    faults[row].append(values.fault(place, slots[place, row], weights[row, j]))
        return weights, [sorted(found, key=lambda fault: -fault.weight) for found in faults]
