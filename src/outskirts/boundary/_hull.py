"""Convex hulls in any number of columns: exact vertices, or a greedy few and a true tolerance."""

from typing import Any

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import some_rows
from outskirts._kernels.rows import mark_beyond_planes
from outskirts.boundary._space import fit_space
from outskirts.predictors._hulls import distances_from_hull
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import lengths

_PRECISION = 1e-12  # Of a distance, beside the size of the hull.
_BAND = 1e3
_MOST_FACET_COLUMNS = 4  # Up to here Qhull is the quicker way, once inner rows are gone.
_MOST_FILTERED_COLUMNS = 5  # Beyond, even a small inner hull has too many facets to test.
_MOST_CHECKED_VERTICES = 4096
_LEVEL_STEP = 0.9  # The greedy choice takes any row this near to being the farthest.


def exact_vertices(
    points: Floats, most: float = np.inf, n_jobs: int | None = None
) -> Indices | None:
    """Give the hull's vertices in order, or None once there are clearly more than `most`."""
    coordinates = fit_space(points).place(points, n_jobs)[0]
    if max(coordinates.max(), -coordinates.min()) <= _BAND**2:
        return _vertices(coordinates, most, n_jobs)
    # Beside a very far row the others would blur into one. So each band of distances is judged
    # with the farther rows pulled in, which keeps them inside the hull and in nearly their place.
    sizes = np.maximum(abs(coordinates).max(axis=1), 1)
    bands, vertices = (np.log(sizes) // np.log(_BAND)).astype(np.int64), []
    for band in np.unique(bands):
        pulled = coordinates / np.maximum(1, sizes / _BAND ** (band + 2))[:, None]
        if (found := _vertices(pulled, most, n_jobs)) is None:
            return None
        vertices.append(found[bands[found] == band])
    return np.sort(np.concatenate(vertices)) if sum(map(len, vertices)) <= most else None


def _vertices(coordinates: Floats, most: float, n_jobs: int | None) -> Indices | None:
    # A linear map keeps the vertices, and in a round cloud the outer rows are the likely ones.
    sample = some_rows(coordinates, max(1024, 4 * coordinates.shape[1]))
    centre = sample.mean(axis=0)
    spreads, axes = np.linalg.svd(sample - centre, full_matrices=False)[1:]
    extent = max(coordinates.max(), -coordinates.min())
    if spreads[-1] <= 1e-6 * max(spreads[0], extent):  # The sample lacks rows that matter.
        spreads, axes = np.linalg.svd(coordinates - centre, full_matrices=False)[1:]
    deep = spreads > _PRECISION * spreads[0]
    if deep.sum() <= 1:
        heights = np.einsum("ij,j->i", coordinates, axes[0])
        return np.unique([heights.argmin(), heights.argmax()])
    whiten = axes[deep].T / spreads[deep]
    if deep.sum() <= _MOST_FILTERED_COLUMNS:
        rows = _beyond_inner_hull(coordinates, centre, whiten)
    else:
        rows = np.arange(len(coordinates))
    rows = rows[distinct_rows(coordinates[rows])]
    round_ = (coordinates[rows] - centre) @ whiten
    near = _PRECISION * abs(round_).max()
    if deep.sum() <= _MOST_FACET_COLUMNS:
        found = _qhull(round_).vertices.astype(np.int64)
        if len(found) <= _MOST_CHECKED_VERTICES:  # Qhull can keep a row that is inside a face.
            found = _prune(round_, found, near, n_jobs)
    else:
        found = _from_outside_in(round_, near, most, n_jobs)
    return None if found is None or len(found) > most else np.sort(rows[found])


def greedy_vertices(
    points: Floats, slack: Floats, most: int, n_jobs: int | None
) -> tuple[Indices, float]:
    """Choose rows, farthest from the hull first, and bound every row's distance plus its slack."""
    offsets = points - points.mean(axis=0)
    order = np.argsort(-(lengths(offsets) + slack), kind="stable")
    search = _GreedySearch(offsets[order], slack[order], n_jobs)
    search.extend(np.arange(min(len(points), 4 * most)), most - most // 8)
    search.extend(np.arange(len(points)), most)
    return np.sort(order[search.chosen]), search.tolerance()


class _GreedySearch:
    """`bounds` are distances from some earlier, smaller hull, so they never understate."""

    def __init__(self, points: Floats, slack: Floats, n_jobs: int | None) -> None:
        self.points, self.slack, self.n_jobs = points, slack, n_jobs
        self.chosen = np.zeros(1, np.int64)
        self.bounds = lengths(points - points[0])
        self.near = _PRECISION * self.bounds.max()
        self.level = np.inf

    def extend(self, pool: Indices, most: int) -> None:
        while len(self.chosen) < most and len(pool := pool[self.bounds[pool] > self.near]):
            progress.step(f"Choosing base points: {len(self.chosen):,}")
            stakes = self.bounds[pool] + self.slack[pool]
            self.level = min(self.level, _LEVEL_STEP * stakes.max())
            waiting, size = pool[stakes > self.level], 64
            while len(waiting) and len(self.chosen) < most:
                batch = waiting[:size]
                stakes = self._measure(batch, _LEVEL_STEP**2 * self.level)
                far = (stakes > self.level) & (self.bounds[batch] > self.near)
                ranked = batch[far][np.argsort(-stakes[far], kind="stable")]
                # Rows taken together may crowd one spot, so take few beside those already in.
                count = min(1 + len(self.chosen) // 24, most - len(self.chosen))
                self.chosen = np.append(self.chosen, ranked[:count])
                self.bounds[ranked[:count]] = 0
                waiting = np.concatenate([ranked[count:], waiting[size:]])
                size = max(64, size // 2) if len(ranked) > 2 * count else 2 * size

    def tolerance(self) -> float:
        worst, size = float(self.slack.max()), 64
        waiting = np.argsort(-(self.bounds + self.slack))
        while len(waiting := waiting[self.bounds[waiting] + self.slack[waiting] > worst]):
            worst = max(worst, float(self._measure(waiting[:size], worst).max()))
            waiting, size = waiting[size:], 4 * size
        return worst

    def _measure(self, rows: Indices, enough: float) -> Floats:
        accept = max(self.near, enough - self.slack[rows].max())
        found = distances_from_hull(
            self.points[self.chosen], self.points[rows], accept, np.inf, self.n_jobs
        )
        self.bounds[rows] = np.minimum(self.bounds[rows], found)
        return self.bounds[rows] + self.slack[rows]


def _from_outside_in(
    points: Floats, near: float, most: float, n_jobs: int | None
) -> Indices | None:
    """Keep each row that lies outside the hull of those kept before it, then prune."""
    order = np.argsort(-lengths(points))
    kept = order[: (done := 64)]
    while done < len(order):
        progress.step(f"Finding the hull: {done / len(order):.0%}")
        batch = order[done : done + done // 2]
        outside = distances_from_hull(points[kept], points[batch], near, near, n_jobs) > near
        kept, done = np.append(kept, batch[outside]), done + len(batch)
        if len(kept) > 2 * most and len(kept := _prune(points, kept, near, n_jobs)) > 1.5 * most:
            return None
    return _prune(points, kept, near, n_jobs)


def _prune(points: Floats, rows: Indices, near: float, n_jobs: int | None) -> Indices:
    """Keep the rows that lie outside the hull of the others."""
    vertices = points[rows]
    needed = (
        distances_from_hull(vertices, vertices, near, near, n_jobs, np.arange(len(rows))) > near
    )
    needed[0] |= not needed.any()
    # Two rows a hair apart each look needless beside the other, and one of them must return.
    while len(gone := np.flatnonzero(~needed)):
        gaps = distances_from_hull(vertices[needed], vertices[gone], 8 * near, np.inf, n_jobs)
        if gaps.max() <= 8 * near:
            break
        needed[gone[gaps.argmax()]] = True
    return rows[needed]


def _beyond_inner_hull(points: Floats, centre: Floats, whiten: Floats) -> Indices:
    """Leave out the rows that are well inside the hull of a few extreme ones."""
    width = whiten.shape[1]
    sample = (some_rows(points, 4096) - centre) @ whiten
    directions = np.random.default_rng(0).normal(size=(10 * width, width))
    corners = sample[np.unique((directions @ sample.T).argmax(axis=1))]
    if len(points) < 2048 or np.linalg.matrix_rank(corners - corners[0], rtol=1e-3) < width:
        return np.arange(len(points))
    middle = corners.mean(axis=0)
    equations = _qhull(corners - middle).equations
    planes = np.zeros((6, len(equations)))
    planes[:width], planes[5] = equations[:, :-1].T, equations[:, -1] * (1 - 1e-6)
    beyond = np.empty(len(points), bool)
    shifted = points @ whiten
    shifted -= centre @ whiten + middle
    mark_beyond_planes(shifted, planes, float(-planes[5].max()), beyond)
    return np.flatnonzero(beyond)


def _qhull(points: Floats) -> Any:
    from scipy.spatial import ConvexHull  # Slow to import, and most jobs do without it.

    return ConvexHull(points, qhull_options="Q12")
