"""A region in two dimensions as shapely geometry, in its plane or on the map."""

from typing import Any

import numpy as np
import shapely

from outskirts._core.arrays import Floats
from outskirts.predictors import AlphaShape, Chart, Outline, Region
from outskirts.predictors._chart import stretch
from outskirts.predictors._facets import short_segments

_CHORDS = 8  # To a quarter circle. Their middles are 0.5% of the margin short.
_WORLD = shapely.box(-180, -90, 180, 90)


def as_geometry(shape: AlphaShape | Outline) -> Any:
    """Give the bare shape: its polygons, and the lines and points that lie apart from them."""
    faces = shapely.get_parts(
        shapely.polygonize(shapely.linestrings(shape.points[shape.skin[:, :2]]))
    )
    inner = shapely.get_coordinates(shapely.point_on_surface(faces))
    is_point = shape.loose[:, 0] == shape.loose[:, 1]
    lines = shapely.multilinestrings(shapely.linestrings(shape.points[shape.loose[~is_point, :2]]))
    return shapely.GeometryCollection(
        [
            *(faces[shape.encloses(inner)] if len(faces) else ()),
            *shapely.get_parts(shapely.line_merge(lines)),
            *shapely.points(shape.points[shape.loose[is_point, 0]]),
        ]
    )


def with_margin(region: Region) -> Any:
    """Give the region in its own scaled coordinates."""
    shape = region.shape
    assert isinstance(shape, AlphaShape | Outline)
    if isinstance(shape, AlphaShape) and shape.width == 1:
        lines = [[[a, 0], [b, 0]] for a, b in padded_intervals(shape, region.margin).tolist()]
        return shapely.MultiLineString(lines)
    bare = as_geometry(shape)
    if not region.margin:
        return bare
    if np.isinf(shape.sphere):
        return shapely.buffer(bare, region.margin, quad_segs=_CHORDS)
    # The projection stretches the margin by another factor at each end of an edge.
    ends = short_segments(
        shape.points[np.vstack([shape.skin, shape.loose])[:, :2]], 10 * shape.sphere
    )
    turns = np.exp(2j * np.pi * np.arange(4 * _CHORDS) / (4 * _CHORDS))
    circle = np.column_stack([turns.real, turns.imag]) * region.margin
    rims = ends[:, :, None] + stretch(ends, shape.sphere)[:, :, None, None] * circle
    capsules = shapely.convex_hull(shapely.linestrings(rims.reshape(len(ends), -1, 2)))
    return shapely.union_all([*capsules, *(part for part in bare.geoms if part.area)])


def padded_intervals(shape: AlphaShape, margin: float) -> Floats:
    starts, ends = (shape.intervals + np.array([-margin, margin])).T
    apart = starts[1:] > ends[:-1]
    return np.column_stack([starts[np.r_[True, apart]], ends[np.r_[apart, True]]])


def on_map(flat: Any, chart: Chart) -> Any:
    """Give geometry in a chart's plane as longitudes and latitudes, cut at the 180th meridian."""
    if chart.rotation is not None:  # A line that is straight in the plane bends on the map.
        extent = np.ptp(shapely.get_coordinates(flat), axis=0).max()
        flat = shapely.segmentize(flat, float(np.clip(extent / 1000, 20, 200)))
    pieces = []
    for part in shapely.get_parts(flat):
        if chart.rotation is not None and part.area:
            shell, *holes = (_enclosed(ring, chart) for ring in shapely.get_rings(part))
            pieces.append(shell.difference(shapely.union_all(holes)) if holes else shell)
        else:
            pieces.append(_wrapped(shapely.transform(part, lambda xy: _degrees(xy, chart))))
    return shapely.GeometryCollection(list(shapely.get_parts(pieces)))


def square_kilometres(degrees: Any, chart: Chart) -> float:
    def equal_area(places: Floats) -> Floats:
        east, north = np.radians(places.T)
        return chart.radius * np.column_stack([east, np.sin(north)])

    return float(shapely.transform(shapely.segmentize(degrees, 0.25), equal_area).area)


def _degrees(flat: Floats, chart: Chart) -> Floats:
    places = chart.restore(flat)[:, [chart.longitude, chart.latitude]]
    if chart.rotation is not None:
        places[:, 0] = np.unwrap(places[:, 0], period=360)
    return places


def _enclosed(ring: Any, chart: Chart) -> Any:
    """Give the side of a ring that does not hold the far pole of the projection."""
    flat = shapely.get_coordinates(ring)[:-1]
    flat = np.roll(flat, -int(chart.restore(flat)[:, chart.latitude].argmax()), axis=0)
    places = _degrees(np.vstack([flat, flat[:1]]), chart)
    if abs(places[-1, 0] - places[0, 0]) > 180:  # It goes around the Earth's axis.
        places = np.vstack([places, [places[-1, 0], 90], [places[0, 0], 90]])
    side = _wrapped(
        shapely.make_valid(shapely.Polygon(places), method="structure", keep_collapsed=False)
    )
    pole = shapely.Point(_degrees(np.array([[0, 1e12]]), chart)[0])
    return _WORLD.difference(side) if side.intersects(pole) else side


def _wrapped(geometry: Any) -> Any:
    west, _, east, _ = geometry.bounds
    if geometry.is_empty or -180 <= west <= east <= 180:
        return geometry
    turns = range(int((west + 180) // 360), int((east + 180) // 360) + 1)
    moved = [shapely.transform(geometry, lambda xy, n=turn: xy - [360 * n, 0]) for turn in turns]
    return shapely.union_all(shapely.intersection(moved, _WORLD), grid_size=1e-10)
