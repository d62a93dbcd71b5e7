"""Smooth models that see what trees cannot: a weak signal spread over many columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._core.stored import require, require_array
from outskirts._kernels.ridge import squash, to_similarity, weigh
from outskirts.imbalance._trees import Training

MEMBERS = ("linear", "centroids", "similarity")

_REFERENCE_CELLS, _FEWEST_REFERENCES, _MOST_REFERENCES = 2**20, 300, 800
_MEDIAN_ROWS, _INDICATED_LEVELS = 101, 32
_SHARPNESS = 3
_LINEAR_PENALTY, _SIMILARITY_PENALTY, _SPREAD = 0.3, 0.05, 2.0
_CHUNK_CELLS, _LEAST_CHUNK_ROWS = 2**17, 96


@dataclass(frozen=True)
class Features:
    """Bounded standard scores for numbers, and a flag for each common level of a category."""

    centres: Floats
    scales: Floats
    indicators: Indices  # A column and a level code in each row.

    @classmethod
    def learn(cls, rows: Floats, is_category: Mask, allowed: Mask) -> Self:
        some = np.sort(np.array(rows[:: 1 + len(rows) // _MEDIAN_ROWS].T, order="C"))
        known = np.count_nonzero(~np.isnan(some), axis=1)
        centres = np.nan_to_num(some[np.arange(len(some)), known // 2])
        deviations = rows - centres
        np.fmax(np.abs(deviations, out=deviations), 0, out=deviations)  # NaN becomes 0.
        spread = deviations.mean(axis=0) * some.shape[1] / np.maximum(known, 1)
        used = allowed & ~is_category & (spread > np.finfo(float).tiny)
        scales = np.divide(1, spread, out=np.zeros(len(spread)), where=used)
        indicators = [
            (column, code)
            for column in np.flatnonzero(is_category & allowed)
            for code in np.unique(rows[:, column])[:_INDICATED_LEVELS]
        ]
        return cls(centres, scales, np.array(indicators, np.int64).reshape(-1, 2))

    @property
    def sources(self) -> Indices:
        """Give the column that each feature comes from."""
        return np.concatenate([np.arange(len(self.centres)), self.indicators[:, 0]])

    def of(self, matrix: Floats, rows: Indices) -> Floats32:
        out = np.empty((len(rows), len(self.centres) + len(self.indicators)), np.float32)
        squash(matrix, rows, self.centres, self.scales, self.indicators, out)
        return out

    def check_stored(self) -> None:
        require_array(self.centres, np.float64, (None,), finite=True)
        require_array(self.scales, np.float64, self.centres.shape, finite=True)
        require_array(self.indicators, np.int64, (None, 2))
        require_array(self.indicators[:, 0], np.int64, (None,), within=range(len(self.centres)))


@dataclass(frozen=True)
class Ridge:
    """Ridge regression on the features, shrunken centroids, and ridge regression on likeness."""

    features: Features
    slopes: Floats32
    references: np.ndarray
    norms: Floats32
    spread: float
    duals: Floats32
    intercepts: Floats

    @classmethod
    def learn(
        cls,
        data: Training,
        weights: Floats,
        folds: Indices,
        allowed: Mask,
        judged: Indices,
        rng: np.random.Generator,
    ) -> tuple[Self, Floats]:
        """Fit on a sample that keeps the rare rows. Give held-out scores for `judged`."""
        most = np.clip(_REFERENCE_CELLS // len(allowed), _FEWEST_REFERENCES, _MOST_REFERENCES)
        rows, kept_share = data.sample(int(most), rng)
        features = Features.learn(data.matrix[rows], data.is_category, allowed)
        points = features.of(data.matrix, rows)
        weights = weights[rows] / np.sqrt(kept_share)
        weights /= weights.mean()
        targets = np.eye(len(data.by_class))[data.labels[rows]]
        targets -= np.average(targets, axis=0, weights=weights)
        products = points @ points.T
        norms, means = products.diagonal().copy(), products.mean(axis=0)
        variance = max(float(norms.mean() - means.mean()), 1.0)
        centred = (products - means - (means - means.mean())[:, None]) / variance
        linear, linear_scores = _solve(centred, _LINEAR_PENALTY / weights, targets, folds[rows])
        spread = _SPREAD * variance
        to_similarity(products, points, norms, spread)
        duals, scores = _solve(products, _SIMILARITY_PENALTY / weights, targets, folds[rows])
        centre = points.mean(axis=0)
        references = points.astype(np.int8)
        points -= centre
        sparse, sparse_scores = _centroids(points, data.labels[rows], folds[rows], len(linear))
        slopes = np.array([linear @ points / variance, sparse], np.float32)
        intercepts = np.array([linear.sum(axis=1), np.zeros(len(sparse)), duals.sum(axis=1)])
        intercepts[:2] -= slopes @ centre
        model = cls(features, slopes, references, norms, spread, duals, intercepts)
        held_out, seen = np.empty((len(MEMBERS), len(judged), len(duals))), np.isin(judged, rows)
        out_of_fold = np.array([linear_scores, sparse_scores, scores])
        held_out[:, seen] = out_of_fold[:, np.searchsorted(rows, judged[seen])]
        held_out[:, ~seen] = model.score(data.matrix, judged[~seen])
        return model, held_out

    def without_similarity(self) -> Self:
        """Drop the part that is slow to score."""
        references, duals = self.references[:0].copy(), self.duals[:, :0].copy()
        return replace(self, references=references, norms=self.norms[:0], duals=duals)

    def score(self, matrix: Floats, rows: Indices) -> Floats:
        """Give scores by member, row and class."""
        scores = np.zeros((len(MEMBERS), len(rows), len(self.duals)))
        references = self.references.astype(np.float32)
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // max(references.shape))
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            points = self.features.of(matrix, rows[some])
            for member, slopes in enumerate(self.slopes):
                weigh(points, slopes, scores[member, some])
            if len(references):
                products = points @ references.T
                to_similarity(products, points, self.norms, self.spread)
                weigh(products, self.duals, scores[-1, some])
        return scores + self.intercepts[:, None]

    def check_stored(self) -> None:
        require(isinstance(self.features, Features), "the features")
        require(isinstance(self.spread, float) and self.spread > 0, "the spread")
        width = len(self.features.sources)
        require_array(self.slopes, np.float32, (2, None, width), finite=True)
        classes = self.slopes.shape[1]
        require_array(self.references, np.int8, (None, width))
        require_array(self.norms, np.float32, (len(self.references),), finite=True)
        require_array(self.duals, np.float32, (classes, len(self.norms)), finite=True)
        require_array(self.intercepts, np.float64, (len(MEMBERS), classes), finite=True)


def _centroids(
    points: Floats32, labels: Indices, folds: Indices, classes: int
) -> tuple[Floats, Floats]:
    """Weigh each centred feature by a power of its t statistic, so that the few clear ones lead.

    Give the mean weights over the folds, and each row's score under those that left it out.
    """
    spread = np.sqrt(np.einsum("ij,ij->j", points, points) / len(points))
    spread += 0.1 * np.median(spread) + 1e-6
    members, scores, found = (
        np.eye(classes, dtype=np.float32)[labels],
        np.empty((len(labels), classes)),
        [],
    )
    for fold in np.unique(folds):
        inside, outside = (side * (folds != fold)[:, None] for side in (members, 1 - members))
        contrasts = inside / inside.sum(axis=0).clip(1) - outside / outside.sum(axis=0).clip(1)
        gaps = contrasts.T @ points / spread
        found.append(gaps * np.abs(gaps) ** _SHARPNESS / spread)
        projected = points @ found[-1].T
        scale = projected.std(axis=0) + 1e-9
        found[-1] /= scale[:, None]
        scores[folds == fold] = projected[folds == fold] / scale
    return np.mean(found, axis=0), scores


def _solve(
    gram: Floats32, penalties: Floats, targets: Floats, folds: Indices
) -> tuple[Floats32, Floats]:
    """Give kernel ridge's coefficients by class, and what each fold scores when it is left out.

    A left-out fold's residuals are its coefficients divided by its block of the inverse, so
    cross-validation needs no second fit.
    """
    system = gram + np.float32(1)  # The constant is the intercept.
    system[np.diag_indices(len(system))] += np.clip(penalties, 2e-3, 1e6)
    factor, _ = lapack.spotrf(system.T, lower=True, overwrite_a=True)
    duals, _ = lapack.spotrs(factor, targets, lower=True)
    root, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
    scores = targets.copy()
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        part = root.T[rows]
        scores[rows] -= np.linalg.solve(part @ part.T, duals[rows])
    return np.ascontiguousarray(duals.T), scores
