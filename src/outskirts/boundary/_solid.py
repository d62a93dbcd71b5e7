"""A region in three dimensions as tetrahedra."""

import numpy as np

from outskirts._core.arrays import Floats, Mask
from outskirts.predictors import AlphaShape
from outskirts.predictors._triangulation import Triangulation
from outskirts.preprocessing.repeats import distinct_rows
from outskirts.preprocessing.scaling import lengths

_NEAR_SURFACE, _MOST_POINTS = 0.98, 30_000


def tetrahedra(shape: AlphaShape, margin: float) -> tuple[Triangulation, Mask]:
    """Triangulate points on the margin's surface with the shape's own, and mark what is inside."""
    if not margin:
        return shape.mesh, shape.solid
    facets = shape.points[np.vstack([shape.skin, shape.loose])]
    normals = np.cross(facets[:, 1] - facets[:, 0], facets[:, 2] - facets[:, 0])
    flat = lengths(normals) > 0
    normals = margin * normals[flat] / lengths(normals[flat])[:, None]
    corners = np.unique(facets.reshape(-1, 3), axis=0)
    ways = _directions(int(np.clip(_MOST_POINTS // len(corners), 24, 256)))
    middles = facets[flat].mean(axis=1)
    around = np.vstack(
        [
            (corners[:, None] + margin * ways).reshape(-1, 3),
            (0.9 * facets[flat] + 0.1 * middles[:, None] + normals[:, None]).reshape(-1, 3),
            middles - normals,  # A sheet has two sides.
        ]
    )
    around = around[shape.distance(around, np.inf, None) > _NEAR_SURFACE * margin]
    # Points on one sphere would each need exact arithmetic.
    around += np.random.default_rng(0).normal(0, 1e-4 * margin, around.shape)
    points = np.vstack([shape.points, around])
    mesh = Triangulation.build(points[distinct_rows(points)])
    solid = np.isfinite(mesh.radii)
    centres = mesh.points[mesh.corners[solid]].mean(axis=1)
    solid[solid] = shape.distance(centres, margin, None) <= margin
    return mesh, solid


def _directions(count: int) -> Floats:
    """Spread unit vectors evenly, on a Fibonacci spiral."""
    up, turns = np.linspace(-1, 1, count), np.pi * (3 - 5**0.5) * np.arange(count)
    level = np.sqrt(1 - up**2)
    return np.column_stack([level * np.cos(turns), level * np.sin(turns), up])
