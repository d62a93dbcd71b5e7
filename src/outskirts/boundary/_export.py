"""The region that `contains` tests: its size, its GeoJSON in two columns and its mesh in three."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path
from outskirts.boundary._solid import tetrahedra
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import AlphaShape, BoundaryState, Hulls, Region, Sketch

_SUFFIXES = {2: (".geojson", ".json"), 3: (".obj", ".ply")}


def check_shape_format(path: Path, width: int) -> None:
    if width not in _SUFFIXES:
        raise InputError(f"A shape can be written for two or three columns, not {width}.")
    if path.suffix.lower() not in _SUFFIXES[width]:
        endings = " or ".join(_SUFFIXES[width])
        raise InputError(f"Cannot write {path}: for {width} columns, use the ending {endings}.")


def write_shape(states: Mapping[str, BoundaryState], path: Path, by: str | None = None) -> None:
    """Write the region of each group: a GeoJSON feature each, or their meshes together."""
    check_shape_format(path, width := next(iter(states.values())).width)
    if width == 2:
        features = [_feature(state, {by: name} if by else {}) for name, state in states.items()]
        lines = [json.dumps({"type": "FeatureCollection", "features": features})]
    else:
        vertices: list[list[float]] = []
        faces: list[list[int]] = []
        for points, triangles in (mesh(state.drawn) for state in states.values()):
            faces += (len(vertices) + triangles).tolist()
            vertices += points.tolist()
        lines = (_obj if path.suffix.lower() == ".obj" else _ply)(vertices, faces)
    with atomic_path(path) as file:
        file.write_text("\n".join(lines) + "\n")


def is_map(sketch: Sketch) -> bool:
    return sketch.plan.chart is not None and sketch.width == 2


def volume(sketch: Sketch) -> float:
    """Give the region's length, area or volume; on a map, square kilometres. NaN above three."""
    region = sketch.region
    if not isinstance(region, Region) or region.dimension > 3:
        return math.nan
    if region.dimension == 3 and isinstance(region.shape, AlphaShape):
        simplices, solid = tetrahedra(region.shape, region.margin)
        return float(simplices.volumes[solid].sum()) * region.space.unit_volume
    from outskirts.boundary import _polygons

    if region.dimension == 2 and region.chart and is_map(sketch):
        return _polygons.square_kilometres(_geometry(sketch), region.chart)
    scaled = _polygons.with_margin(region)
    return (scaled.area if region.dimension == 2 else scaled.length) * region.space.unit_volume


def geometry(sketch: Sketch) -> dict[str, Any]:
    """Give a MultiPolygon with holes. A region with no margin may also hold lines and points."""
    import shapely

    parts = shapely.get_parts(shapely.get_parts(shapely.orient_polygons(_geometry(sketch))))
    kinds = set(shapely.get_dimensions(parts).tolist())
    collect = [shapely.multipoints, shapely.multilinestrings, shapely.multipolygons][min(kinds)]
    return json.loads(
        shapely.to_geojson((collect if len(kinds) == 1 else shapely.geometrycollections)(parts))
    )


def mesh(sketch: Sketch) -> tuple[Floats, Indices]:
    """Give the surface's vertices, and its triangles as rows of vertex numbers, facing outward."""
    region = _region(sketch, 3, "A mesh needs three columns")
    if region.dimension == 1:
        raise InputError("The rows lie on one line, so they have no surface.")
    if region.dimension == 3 and isinstance(region.shape, AlphaShape):
        simplices, solid = tetrahedra(region.shape, region.margin)
        corners = simplices.points[simplices.skin(solid)[1]]
        if not region.margin:  # Thin parts have no inside, so they are faces as they are.
            corners = np.vstack([corners, region.shape.points[region.shape.loose]])
    else:
        import shapely

        from outskirts.boundary._polygons import with_margin

        triangles = shapely.constrained_delaunay_triangles(with_margin(region))
        corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
    vertices, faces = np.unique(corners.reshape(-1, region.dimension), axis=0, return_inverse=True)
    return _unscaled(sketch, region, vertices), faces.reshape(-1, 3)


def _region(sketch: Sketch, width: int, needs: str) -> Region:
    if (
        sketch.width != width
        or not isinstance(sketch.region, Region)
        or isinstance(sketch.region.shape, Hulls)
    ):
        raise InputError(f"{needs}, not {sketch.width}.")
    return sketch.region


def _geometry(sketch: Sketch) -> Any:
    import shapely

    from outskirts.boundary._polygons import on_map, with_margin

    region = _region(sketch, 2, "GeoJSON needs two columns")
    flat = shapely.transform(with_margin(region), lambda xy: _unscaled(sketch, region, xy))
    return on_map(flat, region.chart) if region.chart else flat


def _unscaled(sketch: Sketch, region: Region, coordinates: Floats) -> Floats:
    """Undo the region's space. A vertex that is a row gets that row's own digits."""
    space, rows = region.space, sketch.plan.flatten(sketch.points)
    coordinates = np.ascontiguousarray(coordinates[:, : space.rank])
    offsets = coordinates if space.axes is None else coordinates @ space.axes
    gaps, nearest = NeighborIndex(space.place(rows)[0]).query(coordinates, 1, 1)
    return np.where(gaps == 0, rows[nearest[:, 0]], space.centre + space.scale * offsets)


def _feature(state: BoundaryState, group: dict[str, str]) -> dict[str, Any]:
    sketch = state.drawn
    properties = {
        "rows": state.n_rows - state.n_outliers,
        "base_points": int(sketch.is_base.sum()),
        "coverage": sketch.plan.coverage,
        "area_km2" if is_map(sketch) else "area": volume(sketch) * (sketch.region.dimension == 2),
    }
    return {"type": "Feature", "properties": properties | group, "geometry": geometry(sketch)}


def _obj(vertices: list[list[float]], faces: list[list[int]]) -> list[str]:
    lines = [f"v {x} {y} {z}" for x, y, z in vertices]
    return lines + [f"f {a + 1} {b + 1} {c + 1}" for a, b, c in faces]


def _ply(vertices: list[list[float]], faces: list[list[int]]) -> list[str]:
    lines = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}"]
    lines += [f"property double {axis}" for axis in "xyz"]
    lines += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header"]
    return (
        lines + [f"{x} {y} {z}" for x, y, z in vertices] + [f"3 {a} {b} {c}" for a, b, c in faces]
    )
