"""A finite radius in four or more columns: find the empty balls that touch each row."""

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.threads import map_ranges
from outskirts._kernels.witness import search_directions
from outskirts.neighbors import NeighborIndex
from outskirts.predictors._alpha_shape import TIE
from outskirts.preprocessing.scaling import lengths

# By columns, the rows that Qhull triangulates in about a second.
_MOST_TRIANGULATED = {4: 5000, 5: 1000, 6: 300, 7: 120, 8: 60, 9: 40, 10: 30}
_ROUNDS, _NEW_RIVALS, _BATCH = 12, 8, 65_536


def find_witnesses(points: Floats, radius: float, n_jobs: int | None) -> tuple[Mask, Floats, bool]:
    """Mark the distinct rows that an empty ball touches.

    Also give the centres of such balls, and whether the unmarked rows are proved to have none.
    """
    index = NeighborIndex(points)
    touched, centres = np.zeros(len(points), bool), []
    for start in range(0, len(points), _BATCH):
        progress.step(f"Rolling the ball: {start / len(points):.0%}")
        batch = np.arange(start, min(start + _BATCH, len(points)))
        rows, found = _search(index, batch, radius, n_jobs)
        touched[rows] = True
        centres.append(found)
    proved = bool(touched.all())
    if not proved and len(points) <= _MOST_TRIANGULATED.get(points.shape[1], 0):
        settled = _by_triangulation(points, radius)
        if settled is not None:
            touched, proved = touched | settled, True
    return touched, np.vstack(centres), proved


def _search(
    index: NeighborIndex, rows: Indices, radius: float, n_jobs: int | None
) -> tuple[Indices, Floats]:
    """Fit a ball against a row's neighbours, check it on all rows, and retry with intruders."""
    points = index.points
    size, width = points.shape
    rivals = index.query(points[rows], min(size, 8 * width, 64), n_jobs)[1]
    directions = points[rows] - sum(points[column] for column in rivals.T) / rivals.shape[1]
    directions[lengths(directions) == 0, 0] = 1
    starts = np.random.default_rng(0).normal(size=(8, width))
    touched, centres = [], []
    for _ in range(_ROUNDS):
        found = _turn(points, rows, rivals, radius, starts, directions, n_jobs)
        rows, rivals, directions = rows[found], rivals[found], directions[found]
        centre = points[rows] + radius * directions
        distances, intruders = index.query(centre, min(size, _NEW_RIVALS), n_jobs)
        empty = distances[:, 0] >= radius * TIE
        touched.append(rows[empty])
        centres.append(centre[empty])
        rows, directions = rows[~empty], directions[~empty]
        rivals = np.hstack([rivals, intruders])[~empty]
    return np.concatenate(touched), np.vstack(centres)


def _turn(
    points: Floats,
    rows: Indices,
    rivals: Indices,
    radius: float,
    starts: Floats,
    directions: Floats,
    n_jobs: int | None,
) -> Mask:
    found = np.empty(len(rows), bool)

    def search(a: int, b: int) -> None:
        search_directions(
            points, rows[a:b], rivals[a:b], radius, starts, directions[a:b], found[a:b]
        )

    map_ranges(search, len(rows), n_jobs, grain=64)
    return found


def _by_triangulation(points: Floats, radius: float) -> Mask | None:
    """Read each sphere off its lifted facet, which a flat simplex shares with its cell."""
    from scipy.spatial import Delaunay, QhullError

    try:
        mesh = Delaunay(points)
    except QhullError:
        return None
    if len(mesh.coplanar) and (mesh.coplanar[:, 0] < len(points)).any():
        return None
    normals, lift = mesh.equations[:, :-2], mesh.equations[:, -2] * mesh.paraboloid_scale
    with np.errstate(divide="ignore", invalid="ignore"):
        radii = lengths(normals / (-2 * lift[:, None]) - points[mesh.simplices.min(axis=1)])
    touched = np.zeros(len(points) + 1, bool)  # Qhull may add a point at infinity.
    touched[mesh.simplices[~(radii < radius * TIE)]] = True
    touched[mesh.convex_hull] = True
    return touched[:-1]
