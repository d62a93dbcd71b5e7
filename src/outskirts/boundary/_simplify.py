"""Fewer base points for the same outline, or for one that is nearly the same."""

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.boundary._drawing import fill_up
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import AlphaShape, Outline
from outskirts.preprocessing.scaling import lengths

_STRAIGHT = 1e-9  # The squared sine of a bend that is only rounding.
_BISECTIONS = 14


def on_straight_edges(shape: AlphaShape, coordinates: Floats) -> Mask:
    """Mark the rows through which the surface runs straight on, in at least one direction."""
    facets, width = np.vstack([shape.skin, shape.loose]), shape.width
    bends, angles = np.zeros((len(shape.points), width, width)), np.zeros(len(shape.points))
    for corner in range(3):
        rows = np.roll(facets, -corner, axis=1)
        arms = shape.points[rows[:, 1:]] - shape.points[rows[:, :1]]
        sizes = np.linalg.norm(arms, axis=2, keepdims=True)
        a, b = (arms / np.where(sizes > 0, sizes, 1)).transpose(1, 0, 2)
        is_sheet = facets[:, 1] != facets[:, 2]
        along = np.where(lengths(a)[:, None] > 0, a, b)
        # Each facet adds the projection on its normals, so their sum is singular where all agree.
        across = np.eye(width) - along[:, :, None] * along[:, None]
        angle = np.full(len(rows), np.pi / 2)
        if is_sheet.any():
            normals = np.cross(a[is_sheet], b[is_sheet])
            normals /= np.maximum(lengths(normals), 1e-300)[:, None]
            across[is_sheet] = normals[:, :, None] * normals[:, None]
            angle[is_sheet] = np.arccos(np.clip((a * b).sum(axis=1)[is_sheet], -1, 1))
        counted = is_sheet | (corner < 2)
        np.add.at(bends, rows[counted, 0], across[counted])
        np.add.at(angles, rows[counted, 0], angle[counted])
    straight = angles > np.pi - 1e-6  # Less is the end of a line or the corner of a sheet.
    straight[straight] = np.linalg.eigvalsh(bends[straight])[:, 0] < _STRAIGHT
    return straight[_nearest(shape.points, coordinates)]


def simplified(
    shape: AlphaShape, coordinates: Floats, is_base: Mask, cap: int
) -> tuple[Outline, Mask, float]:
    """Give the closest Douglas-Peucker outline with `cap` corners, its rows and its tolerance."""
    from outskirts.boundary._polygons import as_geometry  # shapely is loaded only if needed.

    geometry, edge = as_geometry(shape), coordinates[is_base]
    high = 2 * float(np.ptp(edge, axis=0).sum())
    low, best = high * 1e-6, _outline(geometry, edge, high, shape.sphere)
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        if (outline := _outline(geometry, edge, middle, shape.sphere, cap)) is None:
            low = middle
        else:
            high, best = middle, outline
    assert best
    base = np.unique(_nearest(coordinates, best.points))
    chosen = np.isin(np.arange(len(is_base)), fill_up(base, np.flatnonzero(is_base), cap))
    return best, chosen, float(best.distance(coordinates, np.inf, 1).max())


def _outline(
    geometry: object, edge: Floats, tolerance: float, sphere: float, cap: float = np.inf
) -> Outline | None:
    """Simplify. A part too small to survive that leaves enough of its rows to stay near."""
    import shapely

    parts = shapely.get_parts(
        shapely.get_parts(shapely.simplify(geometry, tolerance, preserve_topology=False))
    )
    rings = shapely.get_rings(parts)
    lines = parts[(shapely.get_dimensions(parts) == 1) & (shapely.length(parts) > tolerance)]
    skin, loose = _segments(rings), _segments(lines)
    while True:
        points, corners = np.unique(
            np.vstack([skin, loose]).reshape(-1, 2), axis=0, return_inverse=True
        )
        if len(points) > cap:
            return None
        facets = corners.reshape(-1, 2)[:, [0, 1, 1]]
        outline = Outline(points, facets[: len(skin)], facets[len(skin) :], sphere)
        gaps = outline.distance(edge, np.inf, 1) if len(points) else np.full(len(edge), np.inf)
        if gaps.max() <= tolerance:
            return outline
        far = edge[np.argsort(-gaps)[: (gaps > tolerance).sum()]]
        added: list[list[Floats]] = []
        while len(far) and len(points) + len(added) <= cap:
            added.append([far[0], far[0]])
            far = far[lengths(far - far[0]) > tolerance]
        loose = np.vstack([loose, added])


def _segments(lines: np.ndarray) -> Floats:
    import shapely

    points, owner = shapely.get_coordinates(lines, return_index=True)
    return np.stack([points[:-1], points[1:]], axis=1)[owner[:-1] == owner[1:]]


def _nearest(points: Floats, queries: Floats) -> Indices:
    return NeighborIndex(points).query(queries, 1, 1)[1][:, 0]
