"""From rows to labels, by the steps that both methods share."""

from dataclasses import dataclass, replace

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.cluster._background import is_scatter, medians
from outskirts.cluster._graph import SPACING_NEIGHBORS, Graph
from outskirts.cluster._labelling import Settings, label, renumbered
from outskirts.cluster._ranking import Ranking
from outskirts.cluster._ties import distinct_rows, draw_unrounded
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import Partition

_SURROUNDING = 8  # Neighbours that share the cluster of a row that is clear of every border.
_MOST_IN_MOAT = 0.15  # Beside the rows of the cluster itself.
_LONE = 0.05  # Beside the copies of the commonest row.
_FEWEST_RARE = 20  # Rows in a cluster that the sample missed.


@dataclass(frozen=True, eq=False)
class Clustering:
    """A partition, how its rows ranked, and what its `assign` gives for the training rows."""

    partition: Partition
    ranking: Ranking
    labels: Indices
    strengths: Floats
    nearest: Indices
    clarity: float
    alternatives: list[int]


def cluster(points: Floats, settings: Settings) -> Clustering:
    """Cluster the rows, or a sample of them, and number the clusters from the largest down."""
    distinct, position = distinct_rows(points)
    if settings.fewest > min(len(distinct), settings.max_samples):
        raise InputError(
            f"n_clusters is {settings.fewest}, but there are only n_samples="
            f"{min(len(distinct), settings.max_samples)} distinct rows to cluster."
        )
    counts = np.bincount(position)
    partition, ranking, clarity, alternatives = _cluster_sample(distinct, counts, settings)
    progress.step("Assigning rows")
    labels, strengths, nearest = partition.assign(distinct, settings.n_jobs)
    if len(distinct) > settings.max_samples and settings.counts is None:
        missed = np.flatnonzero(strengths < 1 / min(partition.reach, 6))
        if rare := _with_rare_clusters(partition, ranking, distinct, missed, settings):
            partition, ranking = rare
            labels, strengths, nearest = partition.assign(distinct, settings.n_jobs)
    while len(sizes := np.bincount(labels + 1, counts)[1:]) > 1 and min(sizes) < settings.min_size:
        partition = _without(partition, int(sizes.argmin()), settings.n_jobs)
        labels, strengths, nearest = partition.assign(distinct, settings.n_jobs)
    by_size = np.argsort(-np.bincount(labels + 1, counts)[1:], kind="stable")
    number = np.r_[np.argsort(by_size), -1]
    partition = replace(partition, labels=number[partition.labels], radii=partition.radii[by_size])
    per_row = number[labels][position], strengths[position], nearest[position]
    return Clustering(partition, ranking, *per_row, clarity, alternatives)


def _cluster_sample(
    distinct: Floats, counts: Indices, settings: Settings
) -> tuple[Partition, Ranking, float, list[int]]:
    """Also give the share of rows whose neighbours are in their cluster, and the rival counts."""
    rows, points = draw_unrounded(
        distinct, counts, settings.max_samples, settings.seed, settings.n_jobs
    )
    rows, first = np.unique(rows, return_index=True)  # A repeated row's first copy speaks for it.
    index = NeighborIndex(distinct[rows])
    reach = _reach(index.points, settings.noise)
    if len(rows) == 1:
        one, tiny = np.ones(1), np.full(1, np.finfo(np.float64).tiny)
        ranking = Ranking(one > 0, one, one, along_spanning_tree=False)
        return Partition(index, np.zeros(1, np.int64), one, tiny, reach), ranking, 1.0, []

    progress.step("Finding neighbours")
    graph = Graph.build(points, settings.n_jobs)
    ranking = settings.rank(graph)
    floor = settings.min_size * len(points) / counts.sum()
    labels, alternatives = label(graph, ranking, replace(settings, min_size=floor))
    agrees = labels[graph.neighbors] == labels[:, None]
    agreement = (graph.steps * agrees).sum(axis=1)
    labels, spacing = renumbered(labels[first]), graph.spacing[first]
    by_row = labels[np.searchsorted(first, np.arange(len(points)), side="right") - 1]
    if labels.max() + 1 < settings.fewest and counts.max() > 1:
        # A cluster held only later copies.
        return _cluster_sample(distinct, np.ones_like(counts), settings)
    radii = medians(spacing, labels + 1)[1:] if labels.min() < 0 else medians(spacing, labels)
    sparseness = np.maximum(1, spacing / radii[labels])
    is_noise = sparseness > reach
    if settings.noise and graph.points.shape[1] <= 3:  # In more, random places are all empty.
        is_noise |= is_scatter(graph, radii[by_row])[first]
    if settings.noise and settings.counts is None and graph.k < SPACING_NEIGHBORS:
        # Among so few distinct rows, repeats are the only sign of density.
        is_noise |= (counts[rows] == 1) & (_LONE * counts.max() > 1)
    labels[is_noise] = -1
    radii, labels = radii[np.unique(labels[~is_noise])], renumbered(labels)
    strengths = (labels >= 0) * np.minimum(1, agreement[first]) / sparseness
    partition = Partition(index, labels, strengths, radii * graph.unit, reach)
    clarity = float(agrees[first, :_SURROUNDING][labels >= 0].all(axis=1).mean())
    return partition, ranking.take(first), clarity, alternatives


def _without(partition: Partition, small: int, n_jobs: int | None) -> Partition:
    """Give a cluster's rows to the clusters nearest to them."""
    labels, points = partition.labels.copy(), partition.index.points
    others, rows = np.flatnonzero((labels >= 0) & (labels != small)), labels == small
    nearest = NeighborIndex(points[others]).query(points[rows], 1, n_jobs)[1][:, 0]
    labels[rows] = labels[others[nearest]]
    return replace(partition, labels=renumbered(labels), radii=np.delete(partition.radii, small))


def _reach(points: Floats, noise: float) -> float:
    """Turn a share of the density into a ratio of spacings, in at most three dimensions."""
    is_measured = ((points > points.min(axis=0)) & (points < points.max(axis=0))).any(axis=0)
    return noise ** (-1 / int(np.clip(is_measured.sum(), 1, 3))) if noise else np.inf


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
    rare, rare_ranking, *_ = _cluster_sample(
        distinct[missed], ones, replace(settings, refine=False)
    )
    rows = np.flatnonzero(rare.labels >= 0)
    labels, points = rare.labels[rows], rare.index.points[rows]
    members = NeighborIndex(
        partition.index.points[partition.strengths >= np.median(partition.strengths)]
    )
    gaps = np.full(len(rare.radii), np.inf)
    np.minimum.at(gaps, labels, members.query(points, 1, settings.n_jobs)[0][:, 0])
    usual = np.median(partition.radii[partition.labels])
    is_real = (rare.radii < usual) & (gaps > 20 * usual) & (np.bincount(labels) >= _FEWEST_RARE)
    for k in np.flatnonzero(is_real):
        is_real[k] = _stands_apart(points[labels == k], rare.radii[k], distinct)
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
        renumbered(labels),
        np.r_[partition.strengths[old], rare.strengths[new]],
        np.r_[partition.radii, rare.radii[is_real]][np.unique(labels[labels >= 0])],
        partition.reach,
    )
    return joined, ranking.take(old).joined(rare_ranking.take(new))
