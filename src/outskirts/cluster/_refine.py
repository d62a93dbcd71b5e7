"""A second opinion on clusters that touch: where the rows are bell-shaped blobs, a mixture decides.

The graph sees a valley only a few neighbours wide, so it misses shallow ones and places borders
roughly. A mixture pools all the rows, but is right only for blobs, so it must prove its fit.
"""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts._core.threads import map_threads
from outskirts.cluster._graph import Graph
from outskirts.cluster._hierarchy import Hierarchy
from outskirts.cluster._mixture import Mixture

_CLEAR, _POSSIBLE = 3.0, -2.0  # Separations that no mixture may cross, and that seed one.
_SPARE_SEEDS = (3, 30)
_FEWEST_ROWS, _MOST_ROWS, _MOST_AXES, _MOST_BLOBS = 40, 8000, 8, 200
_STRAY = 20  # Rows this many times sparser than most would take over the principal axes.
_MOST_OVERLAP = 0.2  # Blobs that merely tile a bar or a curve overlap more.
_LEAST_DIP = 1.5  # Standard errors.
_MOST_MISFIT = 0.05
_LEAST_COVERED = 0.7


def refine(graph: Graph, hierarchy: Hierarchy, wanted: int | None, n_jobs: int | None) -> Indices:
    """Label the rows with `wanted` clusters or their natural number, one clear region at a time."""
    count, keep_count = wanted or hierarchy.natural_count(), wanted is not None
    labels = hierarchy.cut(count)
    n_clear = min(count - 1, int((hierarchy.levels > _CLEAR).sum()))
    clear, unclear = np.split(hierarchy.top_down, [n_clear])
    regions = hierarchy.undo(clear)
    region_of_row = regions[hierarchy.fragment]

    def relabel(region: int) -> None:
        rows = np.flatnonzero(region_of_row == region)
        have = len(np.unique(labels[rows]))
        if len(rows) < _FEWEST_ROWS or have > _MOST_BLOBS or (keep_count and have == 1):
            return
        inner = unclear[regions[hierarchy.pairs[unclear, 0]] == region]
        spare = np.clip(1 + (hierarchy.levels[inner] > _POSSIBLE).sum() - have, *_SPARE_SEEDS)
        seeds = hierarchy.undo(np.r_[clear, inner[: have + spare - 1]])[hierarchy.fragment[rows]]
        body = np.flatnonzero(graph.radius[rows] < _STRAY * np.median(graph.radius[rows]))
        body = body[spread_sample(len(body), _MOST_ROWS, seed=0)]
        points = _principal_axes(graph.points[rows], body)
        mixture = _choose(points[body], seeds[body], have, keep_count)
        if mixture is not None and (len(mixture) == have or not keep_count):
            blobs = mixture.assign(points)
            if len(np.unique(blobs)) == len(mixture):
                labels[rows] = count + region * len(labels) + blobs

    map_threads(relabel, range(n_clear + 1), n_jobs)
    return np.unique(labels, return_inverse=True)[1]


def _principal_axes(points: Floats, body: Indices) -> Floats:
    centred = points - points[body].mean(axis=0)
    variances, axes = np.linalg.eigh(centred[body].T @ centred[body] / len(body))
    kept = np.flatnonzero(variances >= 1e-6 * variances[-1])[::-1][:_MOST_AXES]
    return np.clip(centred @ axes[:, kept] / np.sqrt(variances[-1] + 1e-300), -1e6, 1e6)


def _choose(points: Floats, seeds: Indices, have: int, keep_count: bool) -> Mixture | None:
    """Merge the seeds down one by one, and give the best mixture of distinct blobs if it fits."""
    tolerance = _MOST_MISFIT + 0.5 / np.sqrt(len(points))  # The estimate has its own error.
    mixture = Mixture.from_labels(points, seeds)
    if len(mixture) > 8 and mixture.misfit > 2 * tolerance:
        return None  # Fewer blobs would fit worse still.
    mixtures = [mixture]
    while len(mixtures[-1]) > (have if keep_count else max(1, have - 4)):
        mixtures.append(mixtures[-1].merged())
    if keep_count:
        ranked = mixtures[-1:]
    else:  # The graph's clusters are merged only if the mixture cannot keep them distinct.
        ranked = sorted(mixtures, key=lambda m: (len(m) < have, -m.merit))
    for mixture in ranked:
        if (
            mixture.sizes.sum() > _LEAST_COVERED * len(points)
            and (keep_count or mixture.overlaps.max() < _MOST_OVERLAP)
            and (len(mixture) <= have or mixture.least_dip > _LEAST_DIP)
        ):
            return mixture if len(mixture) * have == 1 or mixture.misfit < tolerance else None
    return None
