"""From a graph to labels: which view to trust, how many clusters, and whether there are any."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts.cluster._background import is_background
from outskirts.cluster._centroids import tighter_groups
from outskirts.cluster._curves import along_curves
from outskirts.cluster._graph import Graph
from outskirts.cluster._hierarchy import Hierarchy
from outskirts.cluster._ranking import Ranking
from outskirts.cluster._refine import refine
from outskirts.cluster._structure import has_structure

_CLOSE_NEIGHBORS, _CLOSE_DIMENSIONS = 5, 4
_CLOSE_MARGIN = 0.3  # How much clearer the close view must be, since it is the noisier one.
_CLEAR_ENOUGH = 0.8
# Below this separation, a cut of a table is checked against k-means.
_UNSURE, _UNSURE_TOLD = 1.5, 4.0
_NEARLY_AS_CLEAR, _MOST_ALTERNATIVES = 0.6, 3


@dataclass(frozen=True)
class Settings:
    rank: Callable[[Graph], Ranking]
    counts: range | None  # The numbers of clusters that are allowed, or None for any.
    min_size: float  # In rows of the graph.
    noise: float
    refine: bool
    max_samples: int
    seed: int
    n_jobs: int | None

    @property
    def fewest(self) -> int:
        return self.counts[0] if self.counts else 1


def label(graph: Graph, ranking: Ranking, settings: Settings) -> tuple[Indices, list[int]]:
    """Give the clusters, with -1 for a background, and the other counts that fit nearly as well."""
    progress.step("Merging fragments")
    allowed, one = settings.counts, np.zeros(len(graph.points), np.int64)
    hierarchy = Hierarchy.build(graph, ranking, settings.fewest, settings.min_size)
    if allowed == range(1, 2) or not len(hierarchy.levels):
        return one, []
    close = _close_view(graph, hierarchy, settings)
    view = close or hierarchy

    def cut(count: int | None) -> Indices:
        if close:
            return close.cut(count or close.clearest())
        if not settings.refine:
            return graph.smooth(hierarchy.cut(count or hierarchy.clearest()))
        progress.step("Refining borders")
        return refine(graph, hierarchy, count, settings.n_jobs)

    labels = natural = cut(None)
    if settings.noise:
        labels = renumbered(np.where(is_background(graph, natural)[natural], -1, natural))
    if allowed:
        found = (own for own in (labels, natural) if own.max() + 1 in allowed)
        labels = next(found, one) if view.separation_of(2) > 0 else one
        labels = labels if labels.any() else cut(view.clearest(allowed))
    clarities = view.clarities(allowed)
    ranked = sorted(clarities, key=lambda k: -clarities[k])
    rivals = [k for k in ranked if clarities[k] > _NEARLY_AS_CLEAR * clarities[ranked[0]]]
    is_table = graph.points.shape[1] > 3 and settings.refine
    is_unsure = view.separation_of(max(2, labels.max() + 1)) < (
        _UNSURE_TOLD if allowed else _UNSURE
    )
    if is_table and is_unsure and (tighter := tighter_groups(graph.points, labels, allowed)):
        rivals = list(tighter)
        labels = renumbered(graph.smooth(renumbered(tighter[rivals[0]])))
    if settings.fewest == 1 and not _is_split(graph, labels, hierarchy, close, settings):
        return one, []
    return labels, sorted([k for k in rivals if k != labels.max() + 1][:_MOST_ALTERNATIVES])


def renumbered(labels: Indices) -> Indices:
    """Close the gaps in the numbers, leaving -1 as it is."""
    return np.unique(np.r_[-1, labels], return_inverse=True)[1][1:] - 1


def _close_view(graph: Graph, hierarchy: Hierarchy, settings: Settings) -> Hierarchy | None:
    """Curves and sheets that run side by side are apart only when seen from a few neighbours."""
    clarity = max(hierarchy.clarities(settings.counts).values(), default=0)
    is_thin = graph.points.shape[1] > 1 and graph.flatness.mean() > 1 / _CLOSE_DIMENSIONS
    if not is_thin or graph.k <= _CLOSE_NEIGHBORS or clarity > _CLEAR_ENOUGH:
        return None
    close, follows_curves = _seen_closely(graph, settings)
    margin = (0 if settings.counts else _CLOSE_MARGIN / 2) if follows_curves else _CLOSE_MARGIN
    return (
        close
        if max(close.clarities(settings.counts).values(), default=0) > clarity + margin
        else None
    )


def _seen_closely(graph: Graph, settings: Settings) -> tuple[Hierarchy, bool]:
    curves = along_curves(graph)
    view = curves or graph.narrowed(_CLOSE_NEIGHBORS)
    ranking = settings.rank(view)
    if curves:  # Every row leads: the main rows of a curve are in pieces, and would link across.
        everyone = np.ones(len(view.points), np.bool_)
        ranking = replace(ranking, is_main=everyone, along_spanning_tree=False)
    return Hierarchy.build(view, ranking, settings.fewest, settings.min_size), bool(curves)


def _is_split(
    graph: Graph, labels: Indices, hierarchy: Hierarchy, close: Hierarchy | None, settings: Settings
) -> bool:
    def separation_of(points: Floats) -> float:
        simulated = Graph.build(points, settings.n_jobs)
        if close:
            return _seen_closely(simulated, settings)[0].separation_of(2)
        return Hierarchy.build(
            simulated, settings.rank(simulated), 1, settings.min_size
        ).separation_of(2)

    progress.step("Testing for structure")
    observed, with_background = (close or hierarchy).separation_of(2), labels + (labels.min() < 0)
    return bool(with_background.any()) and has_structure(
        graph.points, with_background, observed, separation_of
    )
