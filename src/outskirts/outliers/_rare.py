"""Learn where the bulk of a table lies, and how far from it ordinary rows go."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.threads import map_threads
from outskirts.neighbors import References
from outskirts.outliers._isolation_forest import IsolationForest
from outskirts.outliers._neighbor_detectors import KNN, LOF, ReverseKNN
from outskirts.outliers._sample import FOLDS, Sample
from outskirts.outliers._space import fit_space
from outskirts.outliers._values import POPULATION
from outskirts.predictors import (
    ClassicScore,
    CoreDistance,
    RareRows,
    RowSpace,
)
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import robust_scale

CLASSIC = {"forest": IsolationForest, "knn": KNN, "lof": LOF, "reverse": ReverseKNN}

_POOL_ROWS, _COMPARED_ROWS, _LEAN_SHARE = 8192, 1024, 0.9
_GROWTH = 0.25  # Slower than that of errors, so a clear error comes before a rare row.
_CORE_SHARE, _CORE_ROWS, _CORE_NEIGHBORS = 0.75, 384, 15
_REFERENCES, _COMPANIONS = 512, 5
_FENCE, _LEAST_FENCE, _SPARSE_MARGIN = 1.9, 6.0, 0.3
_SCATTER, _ISOLATED, _SLACK = 0.13, 2.4, 0.3
_USUAL, _UNUSUAL_SHARE = (0.01, 0.99), 0.05


def fit_rare_rows(sample: Sample, method: str, seed: int, n_jobs: int | None) -> RareRows:
    space = fit_space(sample)
    if method == "ensemble":
        return _fit_ensemble(space, sample.first(_POOL_ROWS), n_jobs)
    return _fit_classic(space, sample, method, seed, n_jobs)


def fit_folds(
    space: RowSpace, sample: Sample, fit: Callable[[Floats, Indices], Any], n_jobs: int | None
) -> tuple[tuple[Any, ...], Floats, Floats]:
    """Fit each fold's member to its points and their rows. Give measures and points out of fold."""

    def fit_fold(fold: int) -> tuple[Any, Floats, Floats]:
        points = space.points(sample.rows, sample.groups, fold)
        learnt, scored = sample.learnt(fold), points[sample.scored(fold)]
        member = fit(points[learnt], learnt)
        measures = member.measure(scored) if len(scored) else np.empty((member.n_measures, 0))
        return member, measures, scored

    members, measures, points = zip(*map_threads(fit_fold, range(FOLDS), n_jobs), strict=True)
    order = np.argsort(np.argsort(sample.folds, kind="stable"))
    return members, np.hstack(measures)[:, order], np.vstack(points)[order]


def join_folds(
    space: RowSpace, members: tuple[Any, ...], measures: Floats, points: Floats, weights: Floats
) -> RareRows:
    """Put the folds together. Rows at the cut or near it are no guide to what is usual."""
    middles = np.median(measures, axis=1)
    remoteness = weights @ (measures - middles[:, None])
    ordinary = points[remoteness <= max(0.8, np.median(remoteness))]
    usual = np.quantile(ordinary, _USUAL, axis=0, method="nearest")
    return RareRows(space, members, middles, weights, _GROWTH, None, usual, _UNUSUAL_SHARE)


def _fit_ensemble(space: RowSpace, sample: Sample, n_jobs: int | None) -> RareRows:
    compared = sample.first(_COMPARED_ROWS)
    distances = squareform(pdist(space.points(compared.rows, compared.groups, 0), "cityblock"))
    k = max(1, len(distances) // 5)
    remoteness = np.partition(distances, k)[:, k]
    members, measures, points = fit_folds(
        space,
        sample,
        lambda points, rows: _fit_core(points, remoteness[rows[rows < len(remoteness)]]),
        n_jobs,
    )
    middles, spreads = robust_scale(measures.T)
    # Along a switch most rows lean alike, which must not make one step look long.
    spreads[2] = max(spreads[2], np.linalg.norm(members[0].direction) / 2)
    weights = np.append(1 / spreads[:3], 0)
    rows = sample.unpiled()
    scores, sparseness = (weights @ (measures - middles[:, None]))[rows], np.log(measures[-1, rows])
    crowded = _crowded(members[0], points[rows])
    # A large group is normal wherever it lies, but as many scattered rows are not.
    near = max(np.quantile(scores[crowded], 1 - POPULATION), np.quantile(scores, 1 - _SCATTER))
    fence = max(_fence(scores, near, _FENCE * sample.caution), _LEAST_FENCE)
    sparse = _fence(sparseness, np.quantile(sparseness, 0.9), _FENCE) + _SPARSE_MARGIN
    rare = join_folds(space, members, measures, points, weights / fence)
    return replace(rare, gap_cut=float(np.exp(sparse)))


def _crowded(member: CoreDistance, points: Floats) -> Mask:
    """Mark the points that have company. Gaps vary more by chance in few columns."""
    gaps = sum(member.references.nearest(points, member.companions)[0]) + member.slack
    return gaps <= _ISOLATED ** (1 + 2 / member.width) * np.median(gaps)


def _fence(scores: Floats, near: float, reach: float) -> float:
    """Go `reach` times as far from the median as the tail does.

    The tail is the geometric mean of two quantiles. The far one allows for a heavy tail, and the
    near one keeps a few percent of outliers from hiding each other.
    """
    middle, far = np.quantile(scores, [0.5, 0.99], method="lower")
    return float(middle + reach * np.sqrt(max(near - middle, 0) * (far - middle)))


def _fit_core(points: Floats, remoteness: Floats) -> CoreDistance:
    """`remoteness` is known for the first of the shuffled points."""
    central = np.flatnonzero(remoteness <= _quantile(remoteness, _CORE_SHARE))
    core = References(points[central[:_CORE_ROWS]], manhattan=True)
    k = min(_CORE_NEIGHBORS, max(5, len(core) // 10), len(core) // 2)
    reaches = core.nearest(points, k, others=True)[0][-1]
    # Outliers with a common cause lie to one side, which the remotest tenth gives away.
    nearer = points[reaches <= _quantile(reaches, _LEAN_SHARE)]
    direction = points.mean(axis=0) - nearer.mean(axis=0)
    references = References(points[:_REFERENCES].copy(), manhattan=True)
    companions = min(_COMPANIONS, max(1, len(references) // 4))
    spacings = references.nearest(references.points, companions, others=True)[0].mean(axis=0)
    slack = companions * max(_SLACK * spacings.mean(), _grain(references.points))
    local = reaches[:_REFERENCES].copy(), spacings, float(slack)
    return CoreDistance(core, k, references, companions, *local, direction)


def _grain(points: Floats) -> float:
    """Give the usual step to the nearest different point, as far as points repeat."""
    distinct = References(points[distinct_rows(points)], manhattan=True)
    if len(distinct) == 1:
        return 1.0
    steps = distinct.nearest(distinct.points, 1, others=True)[0]
    return float(np.median(steps) * (1 - len(distinct) / len(points)) + 1e-9)


def _quantile(values: Floats, share: float) -> float:
    """Values that differ from it only by rounding must fall on the same side."""
    return float(np.quantile(values, share, method="higher") * (1 + 1e-5))


def _fit_classic(
    space: RowSpace, sample: Sample, method: str, seed: int, n_jobs: int | None
) -> RareRows:
    """Put a classic detector's scores on the shared scale, with its own cut at 1."""
    cuts = []

    def fit(points: Floats, rows: Indices) -> ClassicScore:
        settings = {"random_state": seed} if method == "forest" else {}
        model = CLASSIC[method](n_jobs=1, **settings).fit(points)
        cuts.append(-model.offset_)
        return ClassicScore(model.forest_ if method == "forest" else model.scorer_)

    members, measures, points = fit_folds(space, sample, fit, n_jobs)
    weights = 1 / np.maximum(np.median(cuts) - np.median(measures, axis=1), 1e-9)
    return join_folds(space, members, measures, points, weights)
