"""k-means, for tables whose groups overlap so much that the graph sees no clear border."""

import numpy as np
from scipy.cluster.vq import vq
from scipy.spatial.distance import pdist, squareform

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import some_rows, spread_sample

_FITTED_ROWS, _JUDGED_ROWS, _ROUNDS, _STARTS = 2000, 700, 30, 3
_MOST_CENTRES, _NEAR_PEAK = 12, 0.9
_WEAK = 0.25  # A higher silhouette shows groups that need no second opinion.
_TIGHTER = 1.25  # A silhouette favours k-means by its nature, so k-means must win by this factor.


def lloyd(rows: Floats, centres: Floats, rounds: int = _ROUNDS) -> tuple[Floats, float]:
    """Give the settled centres and the inertia. scikit-learn's would start threads of its own."""
    for _ in range(rounds):
        owners, gaps = vq(rows, centres, check_finite=False)
        members = owners == np.arange(len(centres))[:, None]
        sizes = members.sum(axis=1)[:, None]
        before, centres = centres, np.where(sizes, members @ rows / np.maximum(sizes, 1), centres)
        if (before == centres).all():
            break
    return centres, float(np.square(gaps).mean())


def k_means(points: Floats, count: int, starts: int = _STARTS) -> Indices:
    from sklearn.cluster import kmeans_plusplus  # Slow to import.

    rows = some_rows(points, max(_FITTED_ROWS, count))
    fits = (lloyd(rows, kmeans_plusplus(rows, count, random_state=s)[0]) for s in range(starts))
    return vq(points, min(fits, key=lambda fit: fit[1])[0])[0].astype(np.int64)


def tighter_groups(points: Floats, labels: Indices, allowed: range | None) -> dict[int, Indices]:
    """Give k-means' labels at the allowed counts where its silhouette peaks, the best first.

    There are none unless that clearly beats `labels`. A silhouette that is still rising at the
    last count has no peak: there are many groups, which the graph tells apart better.
    """
    judged = spread_sample(len(points), _JUDGED_ROWS, 0)
    distances = squareform(pdist(points[judged]))
    if (own_score := _silhouette(distances, labels[judged])) > _WEAK:
        return {}
    found = {k: k_means(points, k) for k in range(2, min(_MOST_CENTRES, len(points) // 4) + 1)}
    scores = {k: _silhouette(distances, own[judged]) for k, own in found.items()}
    ranked = sorted(scores, key=lambda k: -scores[k])
    if not ranked or ranked[0] >= _MOST_CENTRES - 1:
        return {}
    least = max(_NEAR_PEAK * scores[ranked[0]], _TIGHTER * own_score)
    return {k: found[k] for k in ranked if scores[k] > least and (allowed is None or k in allowed)}


def _silhouette(distances: Floats, labels: Indices) -> float:
    from sklearn.metrics import silhouette_score

    if not 1 < len(np.unique(labels)) < len(labels):
        return 0.0
    return float(silhouette_score(distances, labels, metric="precomputed"))
