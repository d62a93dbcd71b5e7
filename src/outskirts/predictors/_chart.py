"""Latitude and longitude, laid out in a plane."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Mask
from outskirts._core.schema import Predictor, Range, Rule, Shape, Size


class Chart(Predictor):
    """Longitudes run on from `west`, so that no cloud is torn at the 180th meridian.

    With a `rotation`, the two columns are instead projected stereographically, in kilometres.
    That keeps circles, so the plane's Delaunay triangles are those of the globe.
    """

    width: Annotated[int, Size("columns")]
    latitude: Annotated[int, Range(least=0, below="columns")]
    longitude: Annotated[int, Range(least=0, below="columns")]
    west: float
    # Its rows point east, north and up at the centre of the projection.
    rotation: Annotated[
        Floats | None, Shape(3, 3), Range(above=-2, below=2), Rule(lambda chart: chart.width == 2)
    ] = None
    radius: Annotated[float, Range(least=1)] = 6371.0088  # The Earth's mean, in kilometres.

    def is_valid(self, points: Floats) -> Mask:
        return (abs(points[:, self.latitude]) <= 90) & (abs(points[:, self.longitude]) <= 360)

    def directions(self, points: Floats) -> Floats:
        """Give the unit vector from the Earth's centre to each row."""
        north, east = np.radians(points[:, self.latitude]), np.radians(points[:, self.longitude])
        level = np.cos(north)
        return np.column_stack([level * np.cos(east), level * np.sin(east), np.sin(north)])

    def flatten(self, points: Floats) -> Floats:
        if self.rotation is None:
            flat = points.copy()
            flat[:, self.longitude] -= 360 * ((flat[:, self.longitude] - self.west) // 360)
            return flat
        turned = np.einsum("ij,kj->ik", self.directions(points), self.rotation, order="C")
        return 2 * self.radius * turned[:, :2] / np.maximum(1 + turned[:, 2:], 1e-12)

    def restore(self, flat: Floats) -> Floats:
        """Undo `flatten`, up to whole turns of longitude."""
        if self.rotation is None:
            return flat
        x, y, z = (lift(flat, self.radius) @ self.rotation).T
        points = np.empty_like(flat)
        points[:, self.latitude] = np.degrees(np.arctan2(z, np.hypot(x, y)))
        points[:, self.longitude] = np.degrees(np.arctan2(y, x))
        return points


def stretch(flat: Floats, radius: float) -> Floats:
    """Give how many times longer than on the sphere a short step is at each projected place."""
    return 1 + np.square(flat / (2 * radius)).sum(axis=-1)


def lift(flat: Floats, radius: float) -> Floats:
    """Put projected places back on their sphere, whose centre is the origin."""
    factor = stretch(flat, radius)[..., None]
    return np.concatenate([flat / factor, radius * (2 / factor - 1)], axis=-1)
