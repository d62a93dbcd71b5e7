"""The three ways to draw a region around rows, and the rows that each must remember."""

from dataclasses import dataclass, replace

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import some_rows, spread_sample
from outskirts.boundary._groups import split_groups
from outskirts.boundary._hull import exact_vertices, greedy_vertices
from outskirts.boundary._thinning import may_be_touched
from outskirts.boundary._witness import find_witnesses
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import AlphaShape, CarvedHull, Hull, Hulls
from outskirts.predictors._alpha_shape import TIE
from outskirts.predictors._triangulation import Triangulation
from outskirts.preprocessing.grid import cell_leaders
from outskirts.preprocessing.repeats import distinct_rows

_MOST_GROUPS = 32
_COVER_ROWS = 16_384
_PROBED_ROWS, _SIMPLICES_PER_ROW, _ROWS_ON_CURVES = 1000, 25, 1000


@dataclass(frozen=True, eq=False)
class Drawing:
    shape: AlphaShape | Hulls | CarvedHull
    base: Indices
    remembered: Indices  # Sorted. They include the base.
    proved: bool = True
    # For each remembered row: its hull, and how far forgotten rows may lie from the remembered.
    group: Indices | int = -1
    slack: Floats | float = 0.0
    tolerance: float = 0.0


def draw_alpha_shape(
    every: AlphaShape, leaders: Mask, slack: Floats, may_thin: bool, n_jobs: int | None
) -> Drawing:
    """Roll the ball in up to three columns, given a leader for each cell of diagonal < radius / 2.

    Take a ball that holds no leader. Its inner half is empty, so the row nearest its centre is a
    base point at half the radius. Leaders and those base points thus leave the same balls empty as
    all rows do, and this stays true when more rows join them.
    """
    coordinates, radius = every.points, every.radius
    rows = np.flatnonzero(leaders | may_be_touched(coordinates, radius / 2, n_jobs))
    rows, forgotten = rows[distinct_rows(coordinates[rows])], float(slack.max())
    if may_thin and _lie_on_curves(coordinates[rows]):
        rows, diagonal = _thinned(coordinates, rows, radius)
        forgotten += diagonal
    shape = replace(every, points=coordinates[rows])
    reach = shape.reach()
    base = reach >= radius * TIE
    # The rows behind the base take its place when it is left out, to set the margin.
    remembered = rows[leaders[rows] | (reach >= radius / 2 * TIE**2) | shape.beside(base)]
    slim = shape if len(remembered) == len(rows) else replace(every, points=coordinates[remembered])
    return Drawing(slim, rows[base], remembered, not forgotten, -1, forgotten, forgotten)


def _lie_on_curves(points: Floats) -> bool:
    """Tell whether rows in space would have simplices in proportion to their number squared."""
    if points.shape[1] < 3 or len(points) <= 2 * _PROBED_ROWS:
        return False
    probes = some_rows(points, _PROBED_ROWS)
    if np.linalg.matrix_rank(probes - probes[0]) < 3:
        return False
    return len(Triangulation.build(probes).corners) > _SIMPLICES_PER_ROW * len(probes)


def _thinned(coordinates: Floats, rows: Indices, radius: float) -> tuple[Indices, float]:
    """Keep the hull and one row for each cell, and give the cells' diagonal."""
    points, diagonal = coordinates[rows], radius / 64
    while (
        len(kept := np.unique(cell_leaders(points, np.full(3, diagonal / 3**0.5))))
        > _ROWS_ON_CURVES
    ):
        diagonal *= 1.5
    corners = exact_vertices(points, _ROWS_ON_CURVES)
    return rows[kept if corners is None else np.union1d(kept, corners)], diagonal


def draw_narrow_hull(coordinates: Floats, sphere: float, n_jobs: int | None) -> Drawing:
    vertices = exact_vertices(coordinates, n_jobs=n_jobs)
    assert vertices is not None
    return Drawing(AlphaShape(coordinates[vertices], np.inf, True, sphere), vertices, vertices)


def draw_hulls(
    coordinates: Floats, group: Indices, slack: Floats, cap: float, split: bool, n_jobs: int | None
) -> Drawing:
    """Draw one hull, or with `split` one per group. Rows of an earlier `group` stay together."""
    labels = np.zeros(len(coordinates), np.int64)
    if split:
        labels = split_groups(coordinates, int(min(_MOST_GROUPS, cap / (1 + coordinates.shape[1]))))
    for earlier in np.unique(group[group >= 0]):
        joined = np.unique(labels[group == earlier])
        labels[np.isin(labels, joined)] = joined[0]
    members = [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels))]
    members.sort(key=len)
    hulls, chosen, proved = [], [], True
    for done, rows in enumerate(members):  # What a small group does not need goes to the larger.
        share = cap if cap == np.inf else cap // (len(members) - done)
        points = coordinates if len(members) == 1 else coordinates[rows]
        vertices, tolerance = _vertices(points, slack[rows], share, n_jobs)
        hulls.append(Hull.around(points[vertices], tolerance))
        chosen.append(rows[vertices])
        cap, proved = cap - len(vertices), proved and tolerance == 0
    order = np.argsort(base := np.concatenate(chosen))
    owner = np.arange(len(hulls)).repeat([len(rows) for rows in chosen])[order]
    tolerances = np.array([hull.tolerance for hull in hulls])
    shape, base = Hulls(tuple(hulls)), base[order]
    return Drawing(shape, base, base, proved, owner, tolerances[owner], tolerances.max())


def draw_carved_hull(
    coordinates: Floats, slack: Floats, radius: float, cap: float, n_jobs: int | None
) -> Drawing:
    """Roll the ball in four or more columns."""
    rows = distinct_rows(coordinates)
    points, slack = coordinates[rows], slack[rows]
    touched, centres, proved = find_witnesses(points, radius, n_jobs)
    vertices, tolerance = _vertices(points, slack, cap, n_jobs)
    # Hull vertices, exact or greedy, are always in the base, so `tolerance` holds for it too.
    base = np.union1d(vertices, np.flatnonzero(touched))
    proved = proved and len(base) <= cap and tolerance == 0
    if len(base) > cap:
        base = fill_up(vertices, base, int(cap))
    cover = np.union1d(_cover(points, slack, n_jobs), base)
    index = NeighborIndex(points[cover])
    gap = float((index.query(points, 1, n_jobs)[0][:, 0] + slack).max())
    # A ball is known to be empty only as far in as forgotten rows cannot reach.
    hollow = radius * TIE**2 - float(slack.max())
    balls = (
        NeighborIndex(some_rows(centres, 4 * _COVER_ROWS)) if len(centres) and hollow > 0 else None
    )
    hull = Hull.around(points[vertices], tolerance)
    shape = CarvedHull(hull, balls, hollow, index, max(radius, gap))
    return Drawing(shape, rows[base], rows[cover], proved, slack=gap, tolerance=tolerance)


def fill_up(chosen: Indices, pool: Indices, most: int) -> Indices:
    """Add evenly spread rows of `pool` to `chosen`, up to `most` in all."""
    others = np.setdiff1d(pool, chosen)
    room = max(0, most - len(chosen))
    return np.union1d(chosen, others[spread_sample(len(others), room, 0)] if room else chosen)


def _vertices(
    points: Floats, slack: Floats, cap: float, n_jobs: int | None
) -> tuple[Indices, float]:
    vertices = exact_vertices(points, cap, n_jobs)
    if vertices is None:
        return greedy_vertices(points, slack, int(cap), n_jobs)
    return vertices, float(slack.max())


def _cover(points: Floats, slack: Floats, n_jobs: int | None) -> Indices:
    """Keep an earlier cover, add a sample, and add the rows that these leave farthest away."""
    if len(points) <= _COVER_ROWS:
        return np.arange(len(points))
    earlier = np.flatnonzero(slack > 0)
    earlier = earlier[spread_sample(len(earlier), 4 * _COVER_ROWS, 0)]
    cover = fill_up(earlier, np.arange(len(points)), _COVER_ROWS // 2)
    gaps = NeighborIndex(points[cover]).query(points, 1, n_jobs)[0][:, 0]
    farthest = np.argsort(-gaps)[: _COVER_ROWS // 2]
    return np.union1d(cover, farthest[gaps[farthest] > slack.max()])
