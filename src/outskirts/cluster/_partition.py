"""From rows to labels, by the steps that both methods share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.cluster._background import is_background, medians
from outskirts.cluster._curves import along_curves
from outskirts.cluster._graph import Graph
from outskirts.cluster._hierarchy import Hierarchy
from outskirts.cluster._ranking import Ranking
from outskirts.cluster._refine import is_one_blob, refine
from outskirts.cluster._ties import distinct_rows, draw_unrounded
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import Partition

_CLOSE_NEIGHBORS, _CLOSE_DIMENSIONS = 5, 4
_CLOSE_MARGIN = 0.3  # How much clearer the close view must be, since it is the noisier one.
_CLEAR_ENOUGH = 0.8
_MOST_IN_MOAT = 0.15  # Beside the rows of the cluster itself.
_FEWEST_RARE = 20  # Rows in a cluster that the sample missed.


@dataclass(frozen=True)
class Settings:
    rank: Callable[[Graph], Ranking]
    n_clusters: int | None
    noise: float
    refine: bool
    max_samples: int
    seed: int
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class Clustering:
    """A partition, how its rows ranked, and what its `assign` gives for the training rows."""

    partition: Partition
    ranking: Ranking
    labels: Indices
    strengths: Floats
    nearest: Indices


def cluster(points: Floats, settings: Settings) -> Clustering:
    """Cluster the rows, or a sample of them, and number the clusters from the largest down."""
    distinct, position = distinct_rows(points)
    if (settings.n_clusters or 1) > min(len(distinct), settings.max_samples):
        raise InputError(
            f"n_clusters is {settings.n_clusters}, but there are only n_samples="
            f"{min(len(distinct), settings.max_samples)} distinct rows to cluster."
        )
    counts = np.bincount(position)
    partition, ranking = _cluster_sample(distinct, counts, settings)
    progress.step("Assigning rows")
    labels, strengths, nearest = partition.assign(distinct, settings.n_jobs)
    if len(distinct) > settings.max_samples and settings.n_clusters is None:
        missed = np.flatnonzero(strengths < 1 / min(partition.reach, 6))
        if rare := _with_rare_clusters(partition, ranking, distinct, missed, settings):
            partition, ranking = rare
            labels, strengths, nearest = partition.assign(distinct, settings.n_jobs)
    by_size = np.argsort(-np.bincount(labels + 1, counts)[1:], kind="stable")
    number = np.r_[np.argsort(by_size), -1]
    partition = replace(partition, labels=number[partition.labels], radii=partition.radii[by_size])
    per_row = number[labels][position], strengths[position], nearest[position]
    return Clustering(partition, ranking, *per_row)


def _cluster_sample(
    distinct: Floats, counts: Indices, settings: Settings
) -> tuple[Partition, Ranking]:
    rows, points = draw_unrounded(
        distinct, counts, settings.max_samples, settings.seed, settings.n_jobs
    )
    rows, first = np.unique(rows, return_index=True)  # A repeated row's first copy speaks for it.
    index = NeighborIndex(distinct[rows])
    reach = _reach(index.points, settings.noise)
    if len(rows) == 1:
        one, tiny = np.ones(1), np.full(1, np.finfo(np.float64).tiny)
        ranking = Ranking(one > 0, one, one, along_spanning_tree=False)
        return Partition(index, np.zeros(1, np.int64), one, tiny, reach), ranking

    progress.step("Finding neighbours")
    graph = Graph.build(points, settings.n_jobs)
    ranking = settings.rank(graph)
    labels = _label(graph, ranking, settings)
    agreement = (graph.steps * (labels[graph.neighbors] == labels[:, None])).sum(axis=1)
    labels, spacing = _renumbered(labels[first]), graph.spacing[first]
    if labels.max() + 1 < (settings.n_clusters or 1) and counts.max() > 1:
        # A cluster held only later copies.
        return _cluster_sample(distinct, np.ones_like(counts), settings)
    radii = medians(spacing, labels + 1)[1:] if labels.min() < 0 else medians(spacing, labels)
    sparseness = np.maximum(1, spacing / radii[labels])
    labels[sparseness > reach] = -1
    strengths = (labels >= 0) * np.minimum(1, agreement[first]) / sparseness
    return Partition(index, labels, strengths, radii * graph.unit, reach), ranking.take(first)


def _label(graph: Graph, ranking: Ranking, settings: Settings) -> Indices:
    """Give the natural clusters, with -1 for a background, unless another count is wanted."""
    progress.step("Merging fragments")
    wanted = settings.n_clusters
    hierarchy = Hierarchy.build(graph, ranking, wanted or 1)
    close = _close_view(graph, hierarchy, settings)

    def cut(count: int | None) -> Indices:
        if close:
            return close.cut(count or close.natural_count())
        if not settings.refine:
            return graph.smooth(hierarchy.cut(count or hierarchy.natural_count()))
        progress.step("Refining borders")
        return refine(graph, hierarchy, count, settings.n_jobs)

    natural = labels = cut(None)
    if settings.refine and not wanted and is_one_blob(graph, natural):
        return np.zeros_like(natural)
    if settings.noise:
        labels = _renumbered(np.where(is_background(graph, natural)[natural], -1, natural))
    if wanted in (None, labels.max() + 1):
        return labels
    return natural if wanted == natural.max() + 1 else cut(wanted)


def _close_view(graph: Graph, hierarchy: Hierarchy, settings: Settings) -> Hierarchy | None:
    """Curves and sheets that run side by side are apart only when seen from a few neighbours."""
    wanted = settings.n_clusters
    is_thin = graph.points.shape[1] > 1 and graph.flatness.mean() > 1 / _CLOSE_DIMENSIONS
    if not is_thin or graph.k <= _CLOSE_NEIGHBORS or hierarchy.clarity_of(wanted) > _CLEAR_ENOUGH:
        return None
    if view := along_curves(graph):
        # Every row leads: the main rows of a curve are in pieces, and would link across curves.
        everyone = np.ones(len(view.points), np.bool_)
        ranking = replace(settings.rank(view), is_main=everyone, along_spanning_tree=False)
        margin = 0 if wanted else _CLOSE_MARGIN / 2
    else:
        view = graph.narrowed(_CLOSE_NEIGHBORS)
        ranking, margin = settings.rank(view), _CLOSE_MARGIN
    close = Hierarchy.build(view, ranking, wanted or 1)
    return close if close.clarity_of(wanted) > hierarchy.clarity_of(wanted) + margin else None


def _reach(points: Floats, noise: float) -> float:
    """Turn a share of the density into a ratio of spacings, in at most three dimensions."""
    is_measured = ((points > points.min(axis=0)) & (points < points.max(axis=0))).any(axis=0)
    return noise ** (-1 / int(np.clip(is_measured.sum(), 1, 3))) if noise else np.inf


def _renumbered(labels: Indices) -> Indices:
    """Close the gaps in the numbers, leaving -1 as it is."""
    return np.unique(np.r_[-1, labels], return_inverse=True)[1][1:] - 1


def _stands_apart(members: Floats, radius: float, every_row: Floats) -> bool:
    """Tell whether a moat as wide as the group itself is nearly empty, as a tail's is not."""
    width = max(5 * radius, float(np.sqrt(members.var(axis=0).sum())))
    near = every_row
    for j, (low, high) in enumerate(zip(members.min(axis=0), members.max(axis=0), strict=True)):
        near = near[(near[:, j] >= low - width) & (near[:, j] <= high + width)]
    gaps = NeighborIndex(members).query(near, 1, 1)[0][:, 0]
    inside = np.count_nonzero(gaps <= 2 * radius)
    return bool(np.count_nonzero(gaps <= width) - inside < _MOST_IN_MOAT * inside)


def _with_rare_clusters(
    partition: Partition, ranking: Ranking, distinct: Floats, missed: Indices, settings: Settings
) -> tuple[Partition, Ranking] | None:
    """Add the clusters too small for the sample, from the rows that it describes badly.

    Such a cluster is at least as tight as the sample's, which scattered noise is not, and far from
    them for its own radius, which their skirts are not.
    """
    if len(missed) < _FEWEST_RARE:
        return None
    ones = np.ones(len(missed), np.int64)
    rare, rare_ranking = _cluster_sample(distinct[missed], ones, replace(settings, refine=False))
    rows = np.flatnonzero(rare.labels >= 0)
    labels, points = rare.labels[rows], rare.index.points[rows]
    members = NeighborIndex(
        partition.index.points[partition.strengths >= np.median(partition.strengths)]
    )
    gaps = np.full(len(rare.radii), np.inf)
    np.minimum.at(gaps, labels, members.query(points, 1, settings.n_jobs)[0][:, 0])
    usual = np.median(partition.radii[partition.labels])
    is_real = (rare.radii < usual) & (gaps > 20 * usual) & (np.bincount(labels) >= _FEWEST_RARE)
    for label in np.flatnonzero(is_real):
        is_real[label] = _stands_apart(points[labels == label], rare.radii[label], distinct)
    if not is_real.any():
        return None
    new = rows[is_real[labels]]
    numbers = len(partition.radii) + is_real.cumsum() - 1
    # The few sampled rows inside a new cluster must not keep their old label.
    old = np.flatnonzero(
        ~np.r_[is_real, False][rare.assign(partition.index.points, settings.n_jobs)[0]]
    )
    labels = np.r_[partition.labels[old], numbers[rare.labels[new]]]
    joined = Partition(
        NeighborIndex(np.vstack([partition.index.points[old], rare.index.points[new]])),
        _renumbered(labels),
        np.r_[partition.strengths[old], rare.strengths[new]],
        np.r_[partition.radii, rare.radii[is_real]][np.unique(labels[labels >= 0])],
        partition.reach,
    )
    return joined, ranking.take(old).joined(rare_ranking.take(new))
