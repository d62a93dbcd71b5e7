"""A region as GeoJSON in two columns, or as a mesh in three. Every vertex is a row of the data."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path
from outskirts.predictors import AlphaShape, Sketch
from outskirts.preprocessing.repeats import distinct_rows

_SUFFIXES = {2: (".geojson", ".json"), 3: (".obj", ".ply")}


def check_shape_format(path: Path, width: int) -> None:
    if width not in _SUFFIXES:
        raise InputError(f"A shape can be written for two or three columns, not {width}.")
    if path.suffix.lower() not in _SUFFIXES[width]:
        endings = " or ".join(_SUFFIXES[width])
        raise InputError(f"Cannot write {path}: for {width} columns, use the ending {endings}.")


def write_shape(sketch: Sketch, path: Path) -> None:
    check_shape_format(path, sketch.points.shape[1])
    if sketch.points.shape[1] == 2:
        feature = {"type": "Feature", "properties": {}, "geometry": geometry(sketch)}
        lines = [json.dumps({"type": "FeatureCollection", "features": [feature]})]
    else:
        vertices, faces = mesh(sketch)
        lines = (_obj if path.suffix.lower() == ".obj" else _ply)(vertices.tolist(), faces.tolist())
    with atomic_path(path) as file:
        file.write_text("\n".join(lines) + "\n")


def geometry(sketch: Sketch) -> dict[str, Any]:
    """Give a MultiPolygon with holes, or a MultiLineString if the rows lie on a line."""
    if sketch.points.shape[1] != 2:
        raise InputError(f"GeoJSON needs two columns, not {sketch.points.shape[1]}.")
    points, shape = _shape(sketch)
    if shape.width == 1:
        order = np.argsort(shape.points[:, 0])
        ends = order[np.searchsorted(shape.points[order, 0], shape.intervals)]
        return {"type": "MultiLineString", "coordinates": points[ends].tolist()}
    owners, edges = shape.mesh.skin(shape.solid)
    pieces = defaultdict(list)
    for piece, edge in zip(_pieces(shape)[owners].tolist(), edges.tolist(), strict=True):
        pieces[piece].append(edge)
    points, polygons = points[shape.mesh.order], []
    for piece_edges in pieces.values():
        rings = sorted(_rings(piece_edges), key=lambda ring: -_area(shape.mesh.points[ring]))
        polygons.append([points[ring].tolist() for ring in rings])
    return {"type": "MultiPolygon", "coordinates": polygons}


def mesh(sketch: Sketch) -> tuple[Floats, Indices]:
    """Give the surface's vertices, and its triangles as rows of vertex numbers, facing outward."""
    if sketch.points.shape[1] != 3:
        raise InputError(f"A mesh needs three columns, not {sketch.points.shape[1]}.")
    points, shape = _shape(sketch)
    if shape.width == 1:
        raise InputError("The rows lie on one line, so they have no surface.")
    triangles = (
        shape.mesh.corners[shape.solid] if shape.width == 2 else shape.mesh.skin(shape.solid)[1]
    )
    used, faces = np.unique(triangles, return_inverse=True)
    return points[shape.mesh.order[used]], faces.reshape(-1, 3)


def _shape(sketch: Sketch) -> tuple[Floats, AlphaShape]:
    coordinates = sketch.region.space.place(sketch.points)[0]
    rows = distinct_rows(coordinates)
    return sketch.points[rows], AlphaShape(coordinates[rows], sketch.plan.radius)


def _pieces(shape: AlphaShape) -> Indices:
    """Number the solid triangles alike where shared edges connect them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, side = np.nonzero(shape.solid[:, None] & shape.solid[shape.mesh.across])
    links = np.ones(len(first), bool), (first, shape.mesh.across[first, side])
    return connected_components(coo_array(links, shape=(len(shape.solid),) * 2))[1]


def _rings(edges: list[list[int]]) -> list[list[int]]:
    """Follow directed edges, closing a ring at each return to a vertex, so none touches itself."""
    onward = defaultdict(list)
    for start, end in edges:
        onward[start].append(end)
    rings = []
    for start in list(onward):
        path = {start: None}  # An ordered set.
        while choices := onward[next(reversed(path))]:
            vertex = choices.pop()
            if vertex not in path:
                path[vertex] = None
                continue
            ring = [vertex]
            while next(reversed(path)) != vertex:
                ring.append(path.popitem()[0])
            rings.append([vertex, *reversed(ring)])
    return rings


def _area(ring: Floats) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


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
