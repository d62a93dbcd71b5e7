"""A test of one cluster against more, calibrated by simulating tables that have no clusters."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

import numpy as np
from numpy.polynomial import Polynomial
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, ndtri

from outskirts._core.arrays import Floats, Indices
from outskirts._core.calibration import fit_tail
from outskirts._core.sampling import some_rows
from outskirts.cluster._centroids import lloyd

_BINS, _WINDOWS, _HISTOGRAMS, _MOST_PAIRS = 48, (1, 2, 4, 8, 16), 1000, 12
_SHALLOWEST = 0.9  # A valley is at most this high beside its peaks, however many rows show it.
_TABLES, _DEVIATIONS = 8, 3.3
_CERTAIN, _LEAST_DOUBT = 7.0, 0.3  # No simulated table has had the first as its separation.
_CLUMP_ROWS, _CLUMP_AXES, _CENTRES, _LEAST_CLUMP_DOUBT = 1000, 16, 8, 0.008
_KNOTS = np.array([-4, -2.5, -1.2, 0, 1.2, 2.5, 4])  # In standard normal scores.
_LONG, _BEND_DEGREE = 2.0, 6


def has_structure(
    points: Floats, labels: Indices, separation: float, separation_of: Callable[[Floats], float]
) -> bool:
    """Weigh a valley, clumps and the clearest border together, each against its simulations."""
    if separation > _CERTAIN or (valley := _valley_lead(points, labels)) > _DEVIATIONS:
        return True
    clumps = border = 0.0
    if points.shape[1] > 3 and len(points) >= 4 * _CENTRES:
        rows = some_rows(points, _CLUMP_ROWS)[:, :_CLUMP_AXES]
        clumps = _lead(_tightness(rows), map(_tightness, _tables_like(rows)), _LEAST_CLUMP_DOUBT)
    if np.hypot(valley, clumps) <= _DEVIATIONS and separation > 0 and len(points) > points.shape[1]:
        border = _lead(separation, map(separation_of, _tables_like(points)), _LEAST_DOUBT)
    return bool(math.hypot(valley, clumps, border) > _DEVIATIONS)


def _lead(observed: float, by_chance: Iterator[float], least_doubt: float) -> float:
    """Give by how many standard deviations a value exceeds the simulated ones, or 0."""
    values = []
    for value in islice(by_chance, _TABLES):
        if value >= observed:  # Most tables without structure end here, after one or two.
            return 0.0
        values.append(value)
    return float((observed - np.mean(values)) / max(np.std(values, ddof=1), least_doubt))


def _tables_like(points: Floats) -> Iterator[Floats]:
    """Draw tables with the same correlations (a Gaussian copula), and one peak in each column.

    A column keeps its skew and tails, through a few of its quantiles. A long cloud keeps its bend.
    """
    rng, size, centre = np.random.default_rng(0), len(points), points.mean(axis=0)
    bends: list[Polynomial] = []
    sizes, axes = np.linalg.svd(some_rows(points, 2000) - centre, full_matrices=False)[1:]
    if len(sizes) > 1 and sizes[0] > _LONG * sizes[1]:
        points = (points - centre) @ axes.T
        bends = [Polynomial.fit(points[:, 0], column, _BEND_DEGREE) for column in points.T[1:]]
        points[:, 1:] -= np.column_stack([bend(points[:, 0]) for bend in bends])
    columns = [
        PchipInterpolator(_KNOTS, own) for own in np.quantile(points, ndtr(_KNOTS), axis=0).T
    ]
    scores = ndtri((points.argsort(axis=0).argsort(axis=0) + 0.5) / size)
    mixing = np.linalg.qr(scores, mode="r")
    while True:
        drawn = (np.linalg.qr(rng.normal(size=points.shape))[0] @ mixing).clip(*_KNOTS[[0, -1]])
        table = np.column_stack([column(z) for column, z in zip(columns, drawn.T, strict=True)])
        for j, bend in enumerate(bends, 1):
            table[:, j] += bend(table[:, 0])
        yield table


def _tightness(rows: Floats) -> float:
    return -float(np.log(lloyd(rows, rows[:: len(rows) // _CENTRES][:_CENTRES], 10)[1] + 1e-300))


def _valley_lead(points: Floats, labels: Indices) -> float:
    """Give the normal score of the deepest valley between a large cluster and its nearest."""
    names = np.argsort(-np.bincount(labels), kind="stable")[: labels.max() + 1]
    centres = np.array([np.median(points[labels == name], axis=0) for name in names])
    pairs: dict[frozenset[int], None] = {}
    for place, centre in enumerate(centres[:_MOST_PAIRS] if len(names) > 1 else ()):
        gaps = np.linalg.norm(centres - centre, axis=1)
        gaps[place] = np.inf
        pairs[frozenset(names[[place, gaps.argmin()]].tolist())] = None
    depths = [_valley_depth(points, *(points[labels == name] for name in pair)) for pair in pairs]
    start, mean_excess, count = _tail_by_chance()
    chance = (
        len(pairs) * count / _HISTOGRAMS * np.exp((start - max(depths, default=0)) / mean_excess)
    )
    return float(-ndtri(np.clip(chance, 1e-300, 0.5))) if pairs else 0.0


def _valley_depth(points: Floats, first: Floats, second: Floats) -> float:
    """Count all rows in a tube through two clusters, along the line that separates them best.

    A tube is convex, so in a cloud with one peak its counts have one peak too.
    """
    start, step = first.mean(axis=0), second.mean(axis=0) - first.mean(axis=0)
    offsets = np.vstack([first - start, second - start - step])
    scatter = offsets.T @ offsets
    ridge = (scatter.trace() / len(offsets) + 1e-12) * np.eye(len(scatter))
    axis = np.linalg.solve(scatter + ridge, step)
    if not (length := float(step @ axis)) > 0:
        return 0.0

    def place(rows: Floats) -> tuple[Floats, Floats]:
        along = (rows - start) @ axis / length
        return along, np.linalg.norm(rows - start - np.outer(along, step), axis=1)

    (low, low_apart), (high, high_apart), (along, apart) = map(place, (first, second, points))
    ends = np.quantile(low, 0.2), np.quantile(high, 0.8)
    tube = apart <= np.quantile(np.r_[low_apart, high_apart], 0.8) + 1e-9
    if not ends[0] < ends[1]:
        return 0.0
    return float(_depths(np.histogram(along[tube], _BINS, ends)[0][None], _SHALLOWEST)[0])


def _depths(counts: Indices, height: float) -> Floats:
    """Give, in standard errors, how far some window's count is below one on each side of it."""
    totals, deepest = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))), np.zeros(len(counts))
    for window in _WINDOWS:
        roots = np.sqrt(totals[:, window:] - totals[:, :-window] + 3 / 8)
        before = np.maximum.accumulate(roots, axis=1)
        after = np.maximum.accumulate(roots[:, ::-1], axis=1)[:, ::-1]
        depths = height**0.5 * np.minimum(before, after) - roots
        deepest = np.maximum(deepest, 2 * depths.max(axis=1))
    return deepest


@cache
def _tail_by_chance() -> tuple[float, float, int]:
    """Even rows are the likeliest of all single peaks to show a valley."""
    return fit_tail(
        _depths(np.random.default_rng(0).poisson(20, (_HISTOGRAMS, _BINS)), _SHALLOWEST)
    )
