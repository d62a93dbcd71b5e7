"""Say which columns put a row outside a region, and by how much."""

from collections.abc import Sequence

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.predictors._region import Region, RegionUnion

_MOST_NAMED, _LEAST_SHARE = 3, 0.2  # Beside the leading column's.


def shares(offsets: Floats) -> Floats:
    """Split each row's squared distance among its columns."""
    squares = np.square(offsets / np.maximum(abs(offsets).max(axis=1, keepdims=True), 1e-300))
    return squares / np.maximum(squares.sum(axis=1, keepdims=True), 1)


def write_reasons(
    region: Region | RegionUnion, unit: float, points: Floats, excess: Floats, names: Sequence[str]
) -> list[str]:
    """Give a text for each row with this `excess`, which is empty for a row inside."""
    reasons, outside = [""] * len(points), np.flatnonzero(excess > 0)
    if not len(outside):
        return reasons
    offsets, moves = region.offsets(points[outside])
    chart = region.chart if isinstance(region, Region) else None
    for row, share, move in zip(outside.tolist(), shares(offsets), moves, strict=True):
        values = points[row]
        if chart and not chart.is_valid(values[None])[0]:
            place = ", ".join(f"{values[j]:.7g}" for j in (chart.latitude, chart.longitude))
            reasons[row] = f"{place} is not a latitude and a longitude"
        elif chart and chart.rotation is not None:
            way = "north" if move[chart.latitude] > 0 else "south"
            if share[chart.longitude] > share[chart.latitude]:
                way = "east" if move[chart.longitude] > 0 else "west"
            reasons[row] = f"{_rounded(unit * excess[row])} km {way} of the region"
        else:
            order = np.argsort(-share, kind="stable")[:_MOST_NAMED]
            reasons[row] = ". ".join(
                f"{names[j]} is {values[j] + 0.0:.7g}, {_rounded(abs(move[j]))} "
                f"{'above' if move[j] > 0 else 'below'} the region"
                for j in order[share[order] >= _LEAST_SHARE * share.max()]
            )
    return reasons


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.15g}"
