"""Smooth models that see what trees cannot: a weak signal spread over many columns."""

import numpy as np
from scipy.linalg import lapack

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._kernels.ridge import to_similarity
from outskirts.imbalance._trees import Training
from outskirts.predictors import KernelModel, LinearModel, QuantisedFeatures, SmoothModels

MEMBERS = ("linear", "centroids", "similarity")

_REFERENCE_CELLS, _FEWEST_REFERENCES, _MOST_REFERENCES = 2**20, 300, 800
_MEDIAN_ROWS, _INDICATED_LEVELS = 101, 32
_SHARPNESS = 3
_LINEAR_PENALTY, _SIMILARITY_PENALTY, _SPREAD = 0.3, 0.05, 2.0
# Reference rows are kept as int8, so reach times steps must stay below 128.
_QUANTISATION = {"limit": 1e6, "reach": 3.0, "steps": 20.0, "indicator_value": 30.0}


def fit_features(rows: Floats, is_category: Mask, allowed: Mask) -> QuantisedFeatures:
    """Scale each number by its mean absolute deviation, and indicate common category levels."""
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
    pairs = np.array(indicators, np.int64).reshape(-1, 2)
    return QuantisedFeatures(centres, scales, pairs, **_QUANTISATION)


def fit_smooth_models(
    data: Training,
    weights: Floats,
    folds: Indices,
    allowed: Mask,
    judged: Indices,
    rng: np.random.Generator,
) -> tuple[SmoothModels, Floats]:
    """Fit ridge regression, shrunken centroids and kernel ridge regression.

    They learn from a sample that keeps the rare rows. Give held-out scores for `judged` too.
    """
    most = np.clip(_REFERENCE_CELLS // len(allowed), _FEWEST_REFERENCES, _MOST_REFERENCES)
    rows, kept_share = data.sample(int(most), rng)
    weights = weights[rows] / np.sqrt(kept_share)
    model, out_of_fold = _fit(data, rows, weights, folds, allowed)
    held_out, seen = np.empty((len(MEMBERS), len(judged), model.n_classes)), np.isin(judged, rows)
    held_out[:, seen] = out_of_fold[:, np.searchsorted(rows, judged[seen])]
    held_out[:, ~seen] = model.score(data.matrix, judged[~seen])
    if data.groups is not None:
        # A row outside the sample is not new to the model if the sample holds others of its group.
        related = ~seen & np.isin(data.groups[judged], data.groups[rows])
        for fold in np.unique(folds[judged[related]]):
            if (others := folds[rows] != fold).any():
                some = related & (folds[judged] == fold)
                blind, _ = _fit(data, rows[others], weights[others], folds, allowed)
                held_out[:, some] = blind.score(data.matrix, judged[some])
    return model, held_out


def _fit(
    data: Training, rows: Indices, weights: Floats, folds: Indices, allowed: Mask
) -> tuple[SmoothModels, Floats]:
    """Fit the models to `rows`, and give those rows' out-of-fold scores."""
    features = fit_features(data.matrix[rows], data.is_category, allowed)
    points = features.transform(data.matrix, rows)
    weights = weights / weights.mean()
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
    kernel = KernelModel(references, norms, spread, LinearModel(duals, intercepts[2]))
    model = SmoothModels(features, tuple(map(LinearModel, slopes, intercepts[:2])), kernel)
    return model, np.array([linear_scores, sparse_scores, scores])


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
