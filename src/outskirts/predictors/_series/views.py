"""Score a series by how far its windows lie from their nearest neighbours at other times."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from scipy.ndimage import median_filter, minimum_filter1d, uniform_filter1d

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Predictor, Range, Shape
from outskirts._kernels.windows import N_FEATURES, describe_windows
from outskirts.neighbors import References
from outskirts.predictors._series.baseline import Signals, filled
from outskirts.preprocessing.scaling import scaled

Source = Literal["level", "remainder", "shape", "point", "step", "relation"]

_SEGMENTS, _FLAT_VARIANCE, _NARROW = 32, 0.0025, 4
_NEIGHBOURHOOD = 9


class Windows(Predictor):
    """Which signal is cut into windows, and how wide those are."""

    source: Source
    width: Annotated[int, Range(least=1, most=2**16)]
    column: Annotated[int, Range(least=0)] = 0  # Of a relation.

    def starts(self, size: int, gaps: Indices) -> Indices:
        """Place the windows, leaving out those that span a gap unless most do."""
        last = size - self.width
        starts = np.append(np.arange(0, last, max(1, self.width // 4)), last)
        whole = np.searchsorted(gaps, starts, "right") == np.searchsorted(gaps, starts + self.width)
        return starts[whole] if whole.mean() > 0.5 else starts

    def features(self, signals: Signals, relations: Floats, starts: Indices) -> Floats:
        if self.source == "shape":
            return _shapes(filled(signals.level[0]), starts, self.width)
        if self.source == "point":
            # A lone reading must stand out both with and without the seasons.
            columns = filled(signals.level[0]), filled(signals.remainder[0])
            gaps = (abs(x - median_filter(x, _NEIGHBOURHOOD, mode="nearest")) for x in columns)
            return np.minimum(*gaps)[starts, None]
        if self.source == "step":
            column = filled((signals.level + signals.drift)[0] - signals.seasonal[0])
            return abs(np.diff(column, prepend=column[0]))[starts, None]
        own = relations[self.column : self.column + 1]
        series = {"level": signals.level, "remainder": signals.remainder}.get(self.source, own)
        features = np.empty((len(starts), N_FEATURES * len(series)))
        describe_windows(np.ascontiguousarray(series), starts, self.width, features)
        return features


class View(Predictor):
    """Reference windows of one kind, and the usual distance from them."""

    windows: Windows
    centre: Annotated[Floats, Shape("features")]
    spread: Annotated[Floats, Shape("features"), Range(above=0)]
    damped: bool  # Whether no one column's features may swamp the others.
    references: Annotated[References, Has(width="features", n_rows="references")]
    neighbors: Annotated[int, Range(least=1, most="references")]
    usual: float
    unit: Annotated[float, Range(above=0)]

    def surprise(self, signals: Signals, relations: Floats, gaps: Indices) -> Floats:
        """Score the window that starts at each row."""
        starts = self.windows.starts(signals.level.shape[1], gaps)
        features = self.windows.features(signals, relations, starts)
        points = standardised(features, self.centre, self.spread, self.damped)
        hidden = np.zeros((len(starts), 2), np.int64)
        distances = self.references.mean_distance(points, self.neighbors, hidden)
        return self.calibrated(distances, starts, signals.level.shape[1])

    def calibrated(self, distances: Floats, starts: Indices, size: int) -> Floats:
        excess = np.maximum(distances - self.usual, 0) / self.unit
        return np.interp(np.arange(size - self.windows.width + 1), starts, excess)


@dataclass(frozen=True)
class Evidence:
    """What the views say of each row."""

    wide: Floats  # The mean surprise of its windows, which ranks it.
    # The least surprise of its windows, which flags it: in all views together, in the narrowest
    # ones (for one column, single readings), and then in each column's relation to the rest.
    cores: Floats

    @classmethod
    def of(cls, surprises: Iterable[tuple[Windows, Floats]], width: int, size: int) -> "Evidence":
        """Join the views by root mean square."""
        rows = 2 + width * (width > 1)
        wide, cores, counts = np.zeros(size), np.zeros((rows, size)), np.zeros(rows)
        for windows, surprise in surprises:
            mean, core = _by_row(surprise, windows.width)
            places = [0, 1] if windows.width <= _NARROW else [0]
            if width == 1:
                places = [int(windows.width == 1)]
            if windows.source == "relation":
                places = [2 + windows.column]
            elif windows.width > 1:
                wide += mean**2
            for k in places:
                cores[k] += core**2
                counts[k] += 1
        cores /= np.maximum(counts, 1)[:, None]
        return cls(np.sqrt(wide / max(1, counts[0])), np.sqrt(cores, out=cores))


def standardised(features: Floats, centre: Floats, spread: Floats, damped: bool) -> Floats:
    if features.shape[1] != len(centre):
        raise InputError("The model's views do not match its columns.")
    points = scaled(features, centre, spread)
    points[np.isnan(features)] = 0
    return np.arcsinh(points) if damped else points


def _by_row(surprise: Floats, width: int) -> tuple[Floats, Floats]:
    """Give the mean over a row's windows, and the least of those with it near their middle."""
    padded = np.pad(surprise, width - 1, "edge")
    rows = slice(width // 2, width // 2 + len(surprise) + width - 1)
    least = minimum_filter1d(padded, width - 2 * (width // 8))
    return uniform_filter1d(padded, width)[rows], least[rows]


def _shapes(column: Floats, starts: Indices, width: int) -> Floats:
    """Average each window into segments, and take away its level and its size."""
    borders = np.linspace(0, width, min(width, _SEGMENTS) + 1).astype(np.int64)
    sums = np.append(0, np.cumsum(column))
    means = np.diff(sums[starts[:, None] + borders]) / np.diff(borders)
    means -= means.mean(axis=1, keepdims=True)
    return means / np.sqrt((means**2).mean(axis=1, keepdims=True) + _FLAT_VARIANCE)
