"""A second opinion on clusters that touch: where the rows are bell-shaped blobs, a mixture decides.

The graph sees a valley only a few neighbours wide, so it misses shallow ones and places borders
roughly. A mixture pools all the rows, but is right only for blobs, so it must prove its fit.
"""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts._core.threads import map_threads
from outskirts.cluster._centroids import k_means
from outskirts.cluster._graph import Graph
from outskirts.cluster._hierarchy import Hierarchy
from outskirts.cluster._mixture import Mixture

# The separation that no mixture may cross, and the misfit that it is allowed. A mixture that is
# told the count cannot invent clusters, so it is trusted further.
_CLEAR, _MOST_MISFIT = 3.3, 0.05
_CLEAR_WITH_COUNT, _MOST_MISFIT_WITH_COUNT = 4.3, 0.08
_POSSIBLE = -1.7  # The separation that seeds a blob.
_SPARE_SEEDS = (3, 30)
_FEWEST_ROWS, _MOST_ROWS, _MOST_AXES, _MOST_BLOBS = 40, 8000, 8, 200
_STRAY = 20  # Rows this many times sparser than most would take over the principal axes.
_MOST_OVERLAP = 0.2  # Blobs that merely tile a bar or a curve overlap more.
_LEAST_DIP = 1.8  # Standard errors.
_LEAST_COVERED = 0.7


def refine(graph: Graph, hierarchy: Hierarchy, wanted: int | None, n_jobs: int | None) -> Indices:
    """Label the rows with `wanted` clusters or their natural number, one clear region at a time."""
    count = wanted or hierarchy.clearest()
    is_clear = hierarchy.levels > (_CLEAR_WITH_COUNT if wanted else _CLEAR)
    clear, unclear = np.split(hierarchy.top_down, [min(count - 1, is_clear.sum())])
    regions = hierarchy.undo(clear)
    rough, rough_region = hierarchy.cut(count), regions[hierarchy.fragment]
    region_of_label = np.zeros(count, np.int64)
    region_of_label[rough] = rough_region
    labels = graph.smooth(rough)
    region_of_row = region_of_label[labels]

    def relabel(region: int) -> None:
        rows, have = np.flatnonzero(region_of_row == region), int((region_of_label == region).sum())
        is_near = graph.radius[rows] < _STRAY * np.median(graph.radius[rows])
        body = rows[is_near & (rough_region[rows] == region)]
        if len(body) < _FEWEST_ROWS or have > _MOST_BLOBS or (wanted and have == 1):
            return
        body = body[spread_sample(len(body), _MOST_ROWS, seed=0)]
        inner = unclear[regions[hierarchy.pairs[unclear, 0]] == region]
        spare = np.clip(1 + (hierarchy.levels[inner] > _POSSIBLE).sum() - have, *_SPARE_SEEDS)
        seeds = hierarchy.undo(np.r_[clear, inner[: have + spare - 1]])[hierarchy.fragment[body]]
        fitted, points = _principal_axes(_without_spikes(graph.points[body]), graph.points[rows])
        if mixture := (_with_count if wanted else _without_count)(fitted, seeds, have):
            blobs = mixture.assign(points)
            if len(np.unique(blobs)) == len(mixture):
                labels[rows] = count + region * len(labels) + blobs

    map_threads(relabel, range(len(clear) + 1), n_jobs)
    return np.unique(labels, return_inverse=True)[1]


def _without_spikes(points: Floats) -> Floats:
    """Blur a column in which many rows share a value, such as 0, or a blob would collapse on it."""
    ordered, run = np.sort(points, axis=0), len(points) // 10
    tied = (ordered[run:] == ordered[:-run]).mean(axis=0)
    blur = 2 * np.sqrt(tied) * points.std(axis=0)
    return points + blur * np.random.default_rng(0).normal(size=points.shape)


def _principal_axes(points: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Project both sets of rows on the leading axes of the first."""
    centre = points.mean(axis=0)
    variances, axes = np.linalg.eigh((points - centre).T @ (points - centre) / len(points))
    kept = np.flatnonzero(variances >= 1e-6 * variances[-1])[::-1][:_MOST_AXES]
    axes = axes[:, kept] / np.sqrt(variances[-1] + 1e-300)
    return (points - centre) @ axes, np.clip((others - centre) @ axes, -1e6, 1e6)


def _without_count(points: Floats, seeds: Indices, have: int) -> Mixture | None:
    """Give the best mixture of distinct blobs, if it fits."""
    mixtures = _merge_down(points, seeds, max(1, have - 4), _MOST_MISFIT)
    # The graph's clusters are merged only if the mixture cannot keep them distinct.
    for mixture in sorted(mixtures, key=lambda m: (len(m) < have, -m.merit)):
        if (
            _covers(mixture)
            and mixture.overlaps.max() < _MOST_OVERLAP
            and (len(mixture) <= have or mixture.least_dip > _LEAST_DIP)
        ):
            return mixture if len(mixture) * have == 1 or _fits(mixture, _MOST_MISFIT) else None
    return None


def _with_count(points: Floats, seeds: Indices, count: int) -> Mixture | None:
    """Start both from the graph and from k-means, and give the crisper mixture, if it fits."""
    mixtures = _merge_down(points, seeds, count, _MOST_MISFIT_WITH_COUNT)[-1:]
    if not mixtures or len(mixtures[0]) != count:
        return None
    if len(other := Mixture.from_labels(points, k_means(points, count, starts=1))) == count:
        mixtures.append(other)
    best = max(mixtures, key=lambda m: m.likelihood - m.doubts.sum())
    return best if _covers(best) and _fits(best, _MOST_MISFIT_WITH_COUNT) else None


def _merge_down(points: Floats, seeds: Indices, fewest: int, most_misfit: float) -> list[Mixture]:
    mixtures = [Mixture.from_labels(points, seeds)]
    if len(mixtures[0]) > 8 and not _fits(mixtures[0], most_misfit, slack=2):
        return []  # Fewer blobs would fit worse still.
    while len(mixtures[-1]) > fewest:
        mixtures.append(mixtures[-1].merged())
    return mixtures


def _covers(mixture: Mixture) -> bool:
    return bool(mixture.sizes.sum() > _LEAST_COVERED * len(mixture.rows))


def _fits(mixture: Mixture, most_misfit: float, slack: int = 1) -> bool:
    error = 0.5 / len(mixture.rows) ** 0.5  # Of the estimate itself.
    return mixture.misfit < slack * (most_misfit + error)
