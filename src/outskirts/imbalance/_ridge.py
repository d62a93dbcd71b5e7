"""Smooth models that see what trees cannot: a weak signal spread over many columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._core.stored import require, require_array
from outskirts._kernels.ridge import squash, to_similarity, weigh
from outskirts.imbalance._trees import Training

MEMBERS = ("linear", "similarity")

_REFERENCES, _MEDIAN_ROWS, _INDICATED_LEVELS = 800, 101, 32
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
    """Two ridge regressions of the classes: on the features, and on likeness to reference rows."""

    features: Features
    slopes: Floats32
    references: np.ndarray
    norms: Floats32
    spread: float
    duals: Floats32
    intercepts: Floats

    @classmethod
    def learn(
        cls, data: Training, weights: Floats, folds: Indices, allowed: Mask, seed: int
    ) -> tuple[Self, Indices, Floats]:
        """Fit on a sample that keeps the rare rows. Give it too, and its out-of-fold scores."""
        rows, kept_share = data.sample(_REFERENCES, np.random.default_rng(seed))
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
        to_similarity(products, points, norms, _SPREAD * variance)
        duals, scores = _solve(products, _SIMILARITY_PENALTY / weights, targets, folds[rows])
        centre = points.mean(axis=0)
        slopes = (linear @ points - np.outer(linear.sum(axis=1), centre)) / variance
        intercepts = np.array([linear.sum(axis=1) - slopes @ centre, duals.sum(axis=1)], np.float64)
        references = points.astype(np.int8)
        model = cls(features, slopes, references, norms, _SPREAD * variance, duals, intercepts)
        return model, rows, np.array([linear_scores, scores])

    def without_similarity(self) -> Self:
        """Drop the part that is slow to score."""
        references, duals = self.references[:0].copy(), self.duals[:, :0].copy()
        return replace(self, references=references, norms=self.norms[:0], duals=duals)

    def score(self, matrix: Floats, rows: Indices) -> Floats:
        """Give scores by member, row and class."""
        scores = np.zeros((len(MEMBERS), len(rows), len(self.slopes)))
        references = self.references.astype(np.float32)
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // max(references.shape))
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            points = self.features.of(matrix, rows[some])
            weigh(points, self.slopes, scores[0, some])
            if len(references):
                products = points @ references.T
                to_similarity(products, points, self.norms, self.spread)
                weigh(products, self.duals, scores[1, some])
        return scores + self.intercepts[:, None]

    def check_stored(self) -> None:
        require(isinstance(self.features, Features), "the features")
        require(isinstance(self.spread, float) and self.spread > 0, "the spread")
        width = len(self.features.sources)
        require_array(self.slopes, np.float32, (None, width), finite=True)
        require_array(self.references, np.int8, (None, width))
        require_array(self.norms, np.float32, (len(self.references),), finite=True)
        require_array(self.duals, np.float32, (len(self.slopes), len(self.norms)), finite=True)
        require_array(self.intercepts, np.float64, (len(MEMBERS), len(self.slopes)), finite=True)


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
