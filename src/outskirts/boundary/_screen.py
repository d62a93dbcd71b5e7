"""Remove anomalies and nothing else: a forest names suspects, and distances confirm them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import some_rows
from outskirts._kernels.rows import link_groups
from outskirts.neighbors import NeighborIndex
from outskirts.outliers import grow_isolation_trees
from outskirts.predictors import IsolationTrees
from outskirts.preprocessing.grid import cell_leaders
from outskirts.preprocessing.repeats import first_copy, rounding_steps, unrounded
from outskirts.preprocessing.scaling import lengths, robust_scale, scaled

_NARROW_ROWS, _WIDE_ROWS, _PROBES, _LINKED_ROWS = 200_000, 8192, 4096, 1024
_FEWEST_ROWS, _NEIGHBOURS = 6, 8
_GROUP_SHARE = 0.02  # A smaller group on its own is a group of anomalies...
_ALL_GROUPS_SHARE = 0.1  # ...unless such groups are this common.
_THIN_SHARE, _SURROUNDING_SHARE = 0.055, 0.2  # What a thin crowd needs, to count as normal.


@dataclass(frozen=True, eq=False)
class _Crowd:
    """The places that have at least `count` of some rows within `reach`."""

    index: NeighborIndex
    count: int
    reach: float

    @classmethod
    def fenced(cls, rows: Floats, probes: Floats, n_jobs: int | None) -> Self:
        """Set the reach far beyond what is usual for the probes, on a log scale."""
        crowd = cls(NeighborIndex(rows), 1 + min(_NEIGHBOURS, (len(rows) - 1) // 2), 0.0)
        gaps = np.maximum(crowd.gaps(probes, n_jobs), 1e-300)
        low, middle, high = np.quantile(np.log(gaps), [0.25, 0.5, 0.75])
        stretch = 1.7 if rows.shape[1] == 1 else 1  # On a line, gaps vary as much as density does.
        fence = max(middle + stretch * np.log(2.5), high + stretch * 3.25 * (high - low))
        return cls(crowd.index, crowd.count, float(np.exp(min(fence, 700))))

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
    centre: Floats
    scale: Floats
    forest: IsolationTrees
    usual_score: float
    dense: _Crowd  # A suspect outside this is an anomaly.
    linked: _Crowd | None  # So is any row outside this, however many lie close around it.
    spared: tuple[_Crowd, ...]  # No row in these is.

    @classmethod
    def fit(cls, points: Floats, seed: int, n_jobs: int | None) -> Self | None:
        """Learn what is usual from a sample of `points`, unless they are too few to tell."""
        progress.step("Looking for anomalies")
        sample = some_rows(points, learnt_rows(points.shape[1]), seed)
        centre, scale = robust_scale(sample)
        rows, reference, common = _untied(scaled(sample, centre, scale), seed)
        if len(rows) < _FEWEST_ROWS:
            return None
        probes = some_rows(rows, _PROBES, seed)
        forest = grow_isolation_trees(reference, seed=seed, n_jobs=n_jobs)
        usual_score = float(np.median(forest.score(probes, n_jobs)))
        dense = _Crowd.fenced(reference, probes, n_jobs)
        held = dense.holds(probes, n_jobs)
        spared = _thin_clusters(probes[~held], probes[held], n_jobs)
        if len(common):
            spared.append(_Crowd(NeighborIndex(common), 1, 0.0))
        members = some_rows(reference, _PROBES, seed)
        linked = _main_groups(members[dense.holds(members, n_jobs)], seed, n_jobs)
        return cls(centre, scale, forest, usual_score, dense, linked, tuple(spared))

    def removes(self, points: Floats, n_jobs: int | None) -> Mask:
        progress.step("Removing anomalies")
        points = scaled(points, self.centre, self.scale, n_jobs)
        tests = [
            lambda rows: ~self.dense.holds(rows, n_jobs),
            lambda rows: self.forest.score(rows, n_jobs) > self.usual_score,
        ]
        first, second = tests if points.shape[1] <= 3 else tests[::-1]  # The cheaper goes first.
        removed = first(points)
        removed[removed] = second(points[removed])
        if self.linked:
            removed |= ~self.linked.holds(points, n_jobs)
        for crowd in self.spared:
            removed[removed] = ~crowd.holds(points[removed], n_jobs)
        return removed


def learnt_rows(width: int) -> int:
    """Give the size of the sample to learn from. Searching it is far slower in many columns."""
    return _NARROW_ROWS if width <= 3 else _WIDE_ROWS


def find_anomalies(points: Floats, seed: int, n_jobs: int | None) -> Mask:
    screen = Screen.fit(points, seed, n_jobs)
    return screen.removes(points, n_jobs) if screen else np.zeros(len(points), bool)


def _untied(sample: Floats, seed: int) -> tuple[Floats, Floats, Floats]:
    """Give the rows to learn from, the same without ties, and the rows that are very common.

    Repeats count once, unless every column is rounded: then they are what tells dense from thin.
    """
    first = first_copy(sample)
    counts = np.bincount(first, minlength=len(sample))
    enough = max(3, _GROUP_SHARE * len(sample))
    distinct, common = sample[counts > 0], sample[counts >= enough]
    if len(distinct) > 0.9 * len(sample):
        return distinct, distinct, common
    steps = rounding_steps(some_rows(distinct, 8192))
    if sample.shape[1] == 1 and len(distinct) > 1:  # Distinct rows of one column never recur.
        gaps = np.diff(np.sort(distinct[:, 0]))
        steps[0] = np.median(gaps) if np.median(gaps) < 1.01 * gaps.min() else 0
    if ((steps > 0) != (np.ptp(distinct, axis=0) > 0)).any() or not steps.any():
        return distinct, distinct, common
    rows = sample.repeat(np.minimum(counts, int(enough)), axis=0)
    return rows, unrounded(rows, steps, seed), common


def _linked(rows: Floats, gap: float) -> Indices:
    groups = np.full(len(rows), -1)
    link_groups(rows, float(gap), groups, np.empty(len(rows), np.int64))
    return groups


def _main_groups(rows: Floats, seed: int, n_jobs: int | None) -> _Crowd | None:
    """Link a small sample by short steps, and keep what is near its larger groups."""
    rows = some_rows(rows, _LINKED_ROWS, seed)
    if len(rows) * _GROUP_SHARE < 2:
        return None
    gaps = NeighborIndex(rows).neighbors(_NEIGHBOURS, n_jobs)[0][:, -1]
    usual, wide = np.quantile(gaps, [0.5, 0.95])
    gap = float(max(2.5 * usual, 2 * wide)) * (4 if rows.shape[1] == 1 else 1)
    groups = _linked(rows, gap)
    main = np.bincount(groups)[groups] >= _GROUP_SHARE * len(rows)
    return (
        _Crowd(NeighborIndex(rows[main]), 1, gap) if main.mean() > 1 - _ALL_GROUPS_SHARE else None
    )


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
            members = thin[_Crowd.fenced(members, members, n_jobs).holds(thin, n_jobs)]  # Its edge.
            crowds.append(_Crowd.fenced(members, members, n_jobs))
    return crowds
