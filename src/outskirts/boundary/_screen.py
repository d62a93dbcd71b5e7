"""Remove anomalies and nothing else: a forest names suspects, and distances confirm them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import some_rows
from outskirts._kernels.rows import link_groups
from outskirts.boundary._settings import MOST_SHAPE_COLUMNS, Settings, is_auto, is_envelope
from outskirts.neighbors import NeighborIndex
from outskirts.outliers import grow_isolation_trees
from outskirts.predictors import Chart, IsolationTrees
from outskirts.preprocessing.grid import cell_leaders
from outskirts.preprocessing.repeats import first_copy, rounding_steps, unrounded
from outskirts.preprocessing.scaling import lengths, robust_scale, scaled

_WIDE_ROWS, _PROBES, _LINKED_ROWS = 8192, 4096, 1024
_FEWEST_ROWS, _NEIGHBOURS = 6, 8
_KNEE = 2.0
# On a line, gaps vary as much as density does. In many columns they vary far less.
_STRETCH, _WIDE_STRETCH = {1: 1.7, 2: 1.0, 3: 1.0}, 0.55
_GROUP_SHARE = 0.02  # A smaller group on its own must be an island,
_ALL_GROUPS_SHARE = 0.1  # unless such groups are this common.
_ISLAND_ROWS, _ISLAND_REACH = 20, 3
_TIGHT, _TIGHT_SHARE = 0.5, 0.05  # Far tighter is half the spacing of the densest twentieth.
_PILE_SHARE = 1 / 3  # One row repeated this often is normal, wherever it lies.
_THIN_SHARE, _SURROUNDING_SHARE = 0.055, 0.2  # What a thin crowd needs, to count as normal.


@dataclass(frozen=True, eq=False)
class _Crowd:
    """The places that have at least `count` of some rows within `reach`."""

    index: NeighborIndex
    count: int
    reach: float

    @classmethod
    def fenced(cls, rows: Floats, probes: Floats, n_jobs: int | None) -> tuple[Self, Floats]:
        """Set the reach far beyond the probes' usual gaps, on a log scale. Give those gaps too."""
        crowd = cls(NeighborIndex(rows), 1 + min(_NEIGHBOURS, (len(rows) - 1) // 2), 0.0)
        gaps = np.maximum(crowd.gaps(probes, n_jobs), 1e-300)
        low, middle, high = np.quantile(np.log(gaps), [0.25, 0.5, 0.75])
        stretch = _STRETCH.get(rows.shape[1], _WIDE_STRETCH)
        fence = max(middle + stretch * np.log(2.5), high + stretch * 3.25 * (high - low))
        return cls(crowd.index, crowd.count, float(np.exp(min(fence, 700)))), gaps

    def gaps(self, points: Floats, n_jobs: int | None) -> Floats:
        return self.index.query(points, self.count, n_jobs)[0][:, -1]

    def holds(self, points: Floats, n_jobs: int | None) -> Mask:
        size, width = points.shape
        if width > 3 or size < 4 * _PROBES or not self.reach:
            return self.gaps(points, n_jobs) <= self.reach
        # A row's gap exceeds its cell leader's by less than the diagonal, which settles most rows.
        leaders = cell_leaders(points, np.full(width, self.reach / 2 / np.sqrt(width)), n_jobs)
        asked = np.flatnonzero(leaders == np.arange(size))
        gaps = np.empty(size)
        gaps[asked] = self.gaps(points[asked], n_jobs)
        unsure = np.flatnonzero(gaps[leaders] > self.reach / 2)
        moved = lengths(points[unsure] - points[leaders[unsure]])
        unsure = unsure[gaps[leaders[unsure]] + moved > self.reach]
        held = np.ones(size, bool)
        held[unsure] = self.gaps(points[unsure], n_jobs) <= self.reach
        return held


@dataclass(frozen=True, eq=False)
class Screen:
    """The anomaly step, on rows that are already on one scale."""

    forest: IsolationTrees
    usual_score: float
    dense: _Crowd  # A suspect outside this is an anomaly.
    groups: tuple[_Crowd, ...]  # So is any row outside all of these, however many lie around it.
    spared: tuple[_Crowd, ...]  # No row in these is.

    @classmethod
    def fit(cls, sample: Floats, seed: int, n_jobs: int | None) -> Self | None:
        """Learn what is usual, unless the rows are too few to tell."""
        progress.step("Looking for anomalies")
        rows, reference, distinct, common = _untied(sample, seed)
        if len(rows) < _FEWEST_ROWS:
            return None
        probes = some_rows(rows, _PROBES, seed)
        forest = grow_isolation_trees(reference, seed=seed, n_jobs=n_jobs)
        usual_score = float(np.median(forest.score(probes, n_jobs)))
        dense, gaps = _Crowd.fenced(reference, probes, n_jobs)
        held = gaps <= dense.reach
        spared = _thin_clusters(probes[~held], probes[held], n_jobs)
        if len(common):
            spared.append(_Crowd(NeighborIndex(common), 1, 0.0))
        least_gap = _TIGHT * float(np.quantile(gaps, _TIGHT_SHARE))
        members = some_rows(reference, _LINKED_ROWS, seed)
        groups = _normal_groups(members, distinct, dense, least_gap, n_jobs)
        return cls(forest, usual_score, dense, groups, tuple(spared))

    def removes(self, points: Floats, n_jobs: int | None) -> Mask:
        progress.step("Removing anomalies")
        tests = [
            lambda rows: ~self.dense.holds(rows, n_jobs),
            lambda rows: self.forest.score(rows, n_jobs) > self.usual_score,
        ]
        first, second = tests if points.shape[1] <= 3 else tests[::-1]  # The cheaper goes first.
        removed = first(points)
        removed[removed] = second(points[removed])
        if self.groups:
            removed |= _outside(self.groups, points, n_jobs)
        removed[removed] = _outside(self.spared, points[removed], n_jobs)
        return removed


@dataclass(frozen=True, eq=False)
class Judge:
    """Which rows go first: impossible places, anomalies, and for an envelope the sparsest."""

    chart: Chart | None
    centre: Floats
    scale: Floats
    screen: Screen | None = None
    densest: _Crowd | None = None

    @classmethod
    def fit(cls, sample: Floats, settings: Settings, chart: Chart | None) -> Self:
        seed, n_jobs = settings.seed, settings.n_jobs
        sample = sample[chart.is_valid(sample)] if chart else sample
        if sample.shape[1] > MOST_SHAPE_COLUMNS:  # Searching is far slower in many columns.
            sample = some_rows(sample, _WIDE_ROWS, seed)
        judge = cls(chart, *robust_scale(chart.flatten(sample) if chart else sample))
        placed = judge._place(sample, n_jobs)
        if is_auto(settings.detector):
            judge = replace(judge, screen=Screen.fit(placed, seed, n_jobs))
        if is_envelope(settings.coverage) and len(placed) >= _FEWEST_ROWS:
            rows = some_rows(placed, _PROBES, seed)
            densest = _Crowd(NeighborIndex(rows), 1 + min(int(len(rows) ** 0.5), 48), 0.0)
            reach = np.quantile(densest.gaps(rows, n_jobs), settings.coverage, method="higher")
            judge = replace(judge, densest=replace(densest, reach=float(reach)))
        return judge

    def removes(self, points: Floats, n_jobs: int | None) -> Mask:
        removed = ~self.chart.is_valid(points) if self.chart else np.zeros(len(points), bool)
        if len(points) and (self.screen or self.densest):
            placed = self._place(points, n_jobs)
            if self.screen:
                removed |= self.screen.removes(placed, n_jobs)
            if self.densest:
                removed |= ~self.densest.holds(placed, n_jobs)
        return removed

    def _place(self, points: Floats, n_jobs: int | None) -> Floats:
        if self.chart and self.chart.rotation is not None:
            return self.chart.directions(points)
        placed = scaled(
            self.chart.flatten(points) if self.chart else points, self.centre, self.scale, n_jobs
        )
        # Among many columns some are skewed, and their tails would be taken for anomalies.
        return placed if placed.shape[1] <= MOST_SHAPE_COLUMNS else np.arcsinh(placed / _KNEE)


def _outside(crowds: Sequence[_Crowd], points: Floats, n_jobs: int | None) -> Mask:
    outside = ~crowds[0].holds(points, n_jobs) if crowds else np.ones(len(points), bool)
    for crowd in crowds[1:]:
        outside[outside] = ~crowd.holds(points[outside], n_jobs)
    return outside


def _untied(sample: Floats, seed: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Give the rows to learn from, the same without ties, the distinct and the very common.

    Repeats count once, unless every column is rounded: then they are what tells dense from thin.
    """
    first = first_copy(sample)
    counts = np.bincount(first, minlength=len(sample))
    distinct, common = sample[counts > 0], sample[counts >= max(3, _PILE_SHARE * len(sample))]
    if len(distinct) > 0.9 * len(sample):
        return distinct, distinct, distinct, common
    steps = rounding_steps(some_rows(distinct, 8192))
    if sample.shape[1] == 1 and len(distinct) > 1:  # Distinct rows of one column never recur.
        gaps = np.diff(np.sort(distinct[:, 0]))
        steps[0] = np.median(gaps) if np.median(gaps) < 1.01 * gaps.min() else 0
    if ((steps > 0) != (np.ptp(distinct, axis=0) > 0)).any() or not steps.any():
        return distinct, distinct, distinct, common
    rows = sample.repeat(np.minimum(counts, max(3, int(_GROUP_SHARE / 2 * len(sample)))), axis=0)
    return rows, unrounded(rows, steps, seed), distinct, common


def _linked(rows: Floats, gap: float) -> Indices:
    groups = np.full(len(rows), -1)
    link_groups(rows, float(gap), groups, np.empty(len(rows), np.int64))
    return groups


def _normal_groups(
    members: Floats, distinct: Floats, dense: _Crowd, least_gap: float, n_jobs: int | None
) -> tuple[_Crowd, ...]:
    """Give the large groups that short steps link in a small sample, and the islands apart.

    Both are made only of rows that are spaced like the others: not sparse, and not far tighter.
    """

    def well_spaced(rows: Floats) -> Floats:
        gaps = dense.gaps(rows, n_jobs)
        return rows[(gaps >= least_gap) & (gaps <= dense.reach)]

    if len(rows := well_spaced(members)) * _GROUP_SHARE < 2:
        return ()
    gaps = NeighborIndex(rows).neighbors(_NEIGHBOURS, n_jobs)[0][:, -1]
    usual, wide = np.quantile(gaps, [0.5, 0.95])
    gap = float(max(2.5 * usual, 2 * wide)) * (4 if rows.shape[1] == 1 else 1)
    groups = _linked(rows, gap)
    main = np.bincount(groups)[groups] >= _GROUP_SHARE * len(rows)
    if main.mean() < 1 - _ALL_GROUPS_SHARE:
        return ()
    mainland = _Crowd(NeighborIndex(rows[main]), 1, gap)
    apart = distinct[~mainland.holds(distinct, n_jobs)]
    if len(apart) < _ISLAND_ROWS or len(apart := well_spaced(apart)) < _ISLAND_ROWS:
        return (mainland,)
    return mainland, _Crowd(NeighborIndex(apart), _ISLAND_ROWS, _ISLAND_REACH * dense.reach)


def _thin_clusters(thin: Floats, dense: Floats, n_jobs: int | None) -> list[_Crowd]:
    """Find clusters among rows that are too thinly spread for the fence.

    Scatter lies all around the dense rows, so a cluster that does needs a larger share.
    """
    total = len(thin) + len(dense)
    least = max(2 * _NEIGHBOURS, _THIN_SHARE * total)
    if len(thin) < least:
        return []
    gaps = NeighborIndex(thin).neighbors(_NEIGHBOURS, n_jobs)[0][:, -1]
    usual = float(np.median(gaps))
    core = thin[gaps <= 1.5 * usual]
    groups = _linked(core, usual)
    crowds = []
    for label in np.flatnonzero(np.bincount(groups) >= least):
        members = core[groups == label]
        between = (dense >= members.min(axis=0)) & (dense <= members.max(axis=0))
        needed = _SURROUNDING_SHARE if between.all(axis=1).mean() > 0.25 else _THIN_SHARE
        if len(members) >= needed * total:
            members = thin[_Crowd.fenced(members, members, n_jobs)[0].holds(thin, n_jobs)]
            crowds.append(_Crowd.fenced(members, members, n_jobs)[0])
    return crowds
