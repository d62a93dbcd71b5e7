"""Tell latitude and longitude from other columns, and choose how to lay them out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.sampling import some_rows
from outskirts.boundary._settings import Settings, is_auto
from outskirts.predictors import Chart

_WORDS = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
_KILOMETRES = {"m": 0.001, "km": 1.0, "mi": 1.609344, "nmi": 1.852}
_LEAST_VALID_SHARE = 0.9


def kilometres(radius: Any) -> float | None:
    """Read a length such as "30km". Give None for anything else."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(m|km|mi|nmi)\s*", str(radius).lower())
    return float(found[1]) * _KILOMETRES[found[2]] if found else None


def find_coordinates(choice: Any, names: Sequence[str], points: Floats) -> tuple[int, int] | None:
    """Give the positions of latitude and longitude: "auto", False, or their names or positions."""
    if choice is False or choice is None:
        return None
    width = points.shape[1]
    if is_auto(choice):
        pair = _named_pair(names)
        return pair if pair and _valid_share(pair, points) >= _LEAST_VALID_SHARE else None
    if isinstance(choice, str) or not hasattr(choice, "__len__") or len(choice) != 2:
        raise InputError(f"The coordinates must be two columns, latitude first, not {choice!r}.")
    for column in choice:
        if column not in (range(width) if isinstance(column, Integral) else list(names)):
            raise InputError(f'"{column}" is not among the columns that the base uses.')
    first, second = (int(c) if isinstance(c, Integral) else list(names).index(c) for c in choice)
    if first == second or _valid_share((first, second), points) < _LEAST_VALID_SHARE:
        raise InputError(
            f'"{choice[0]}" and "{choice[1]}" are not a latitude and a longitude, in degrees.'
        )
    return first, second


def choose_chart(points: Floats, settings: Settings) -> Chart | None:
    """Project two columns on the globe, unless a bare radius asks for their own units."""
    width, in_length = points.shape[1], kilometres(settings.radius) is not None
    if in_length and (width != 2 or not settings.geographic):
        raise InputError(
            f"A radius of {settings.radius} needs just two columns, a latitude and a longitude."
        )
    if not settings.geographic:
        return None
    chart = Chart(width, *settings.geographic, west=-180.0)
    sample = some_rows(points, 8192)
    if not len(sample := sample[chart.is_valid(sample)]):
        raise InputError("No row has a latitude within 90 degrees and a longitude within 360.")
    if width == 2 and (in_length or is_auto(settings.radius)):
        return replace(chart, rotation=_rotation(chart.directions(sample)))
    return replace(chart, west=emptiest_meridian(sample[:, chart.longitude]))


def _named_pair(names: Sequence[str]) -> tuple[int, int] | None:
    """Find two names that differ only in those words, as `pickup_lat` and `pickupLon` do."""
    found: list[dict[tuple[str, ...], int]] = [{}, {}]
    for position, name in enumerate(names):
        words = re.findall(r"[a-z]+|\d+", re.sub(r"([a-z])([A-Z])", r"\1 \2", str(name)).lower())
        for known, wanted in zip(found, _WORDS, strict=True):
            if wanted.intersection(words):  # A bracket holds a unit, such as (N) or (E).
                rest = [word for word in words if word not in {*wanted, "n", "e"}]
                known.setdefault(tuple(rest), position)
    return next(((j, found[1][rest]) for rest, j in found[0].items() if rest in found[1]), None)


def _valid_share(pair: tuple[int, int], points: Floats) -> float:
    return float(Chart(points.shape[1], *pair, west=0.0).is_valid(some_rows(points, 8192)).mean())


def emptiest_meridian(longitudes: Floats) -> float:
    """Give the middle of the widest gap, in the turn that leaves most longitudes as they are."""
    around = np.sort(longitudes % 360)
    gaps = np.diff(around, append=around[0] + 360)
    middle, usual = (
        around[gaps.argmax()] + gaps.max() / 2,
        np.quantile(longitudes, 0.5, method="lower"),
    )
    return float(usual - (usual - middle) % 360)


def _rotation(directions: Floats) -> Floats:
    """Centre the projection on the rows, unless its far pole would then lie among them."""
    poles = np.vstack(
        [-directions.mean(axis=0) + 1e-9, np.random.default_rng(0).normal(size=(200, 3))]
    )
    poles /= np.linalg.norm(poles, axis=1, keepdims=True)
    up = -poles[np.maximum((poles @ directions.T).max(axis=1), 0.5).argmin()]
    turn = np.arctan2(up[1], up[0])
    east = np.array([-np.sin(turn), np.cos(turn), 0])
    return np.array([east, np.cross(up, east), up])
