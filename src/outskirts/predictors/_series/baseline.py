"""What a series does anyway: its scale, its trend and its seasons.

Here a series is an array with a row for each column, and its readings in time order.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Shape
from outskirts.preprocessing.timeline import DAY, Timeline, months_since_1970

Period = Literal["day", "week", "year"]
PERIODS: dict[Period, float] = {"day": DAY, "week": 7 * DAY, "year": 365.25 * DAY}

_FARTHEST = 1e6  # In spreads. Squares of this stay within float32.
_MEDIAN_POINTS, _FEW_CYCLES = 33, 8


@dataclass(frozen=True)
class Signals:
    """A series on a common scale, in the forms that the views look at."""

    level: Floats  # Without its trend.
    seasonal: Floats  # The part of that which the seasons explain,
    remainder: Floats  # and what they and the slow changes leave.
    drift: Floats | float = 0.0  # What was taken from the level of a wandering column.


class Season(Predictor):
    """The usual departure from the level, at each phase of a calendar period."""

    period: Period
    origin: float
    profile: Annotated[Floats, Shape("columns", "phases")]

    @property
    def width(self) -> int:
        return len(self.profile)

    def at(self, clock: Floats) -> Floats:
        phases = self.profile.shape[1]
        return self.profile[:, slots(self.period, self.origin, phases, clock) % phases]


class Scale(Predictor):
    """Logarithms where the noise grows with the level, then a line and a spread."""

    log_shift: Annotated[Floats, Shape("columns"), ANY_FLOAT]  # NaN where no logarithm is taken.
    origin: float
    slope: Annotated[Floats, Shape("columns")]
    centre: Annotated[Floats, Shape("columns")]
    spread: Annotated[Floats, Shape("columns"), Range(above=0)]

    @property
    def width(self) -> int:
        return len(self.centre)

    def apply(self, values: Floats, instants: Floats) -> Floats:
        scaled = (logarithms(values, self.log_shift) - self._line(instants)) / self.spread[:, None]
        for column in scaled:
            missing = np.isnan(column)
            # A column that is read less often than the others would have no whole window.
            if np.count_nonzero(missing[1:] & ~missing[:-1]) > np.count_nonzero(~missing) / 4:
                column[:] = filled(column)
        return np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled)

    def undo(self, scaled: Floats, instants: Floats) -> Floats:
        values = scaled * self.spread[:, None] + self._line(instants)
        for j in np.flatnonzero(~np.isnan(self.log_shift)):
            values[j] = np.maximum(np.exp(np.minimum(values[j], 700)) - self.log_shift[j], 0)
        return values

    def _line(self, instants: Floats) -> Floats:
        return self.centre[:, None] + np.outer(self.slope, instants - self.origin)


class Baseline(Predictor):
    """Turns later readings into signals, as fitting did with the earlier ones."""

    scale: Annotated[Scale, Has(width="columns")]
    seasons: tuple[Annotated[Season, Has(width="columns")], ...]
    cycle: Annotated[int, Range(least=1, most=2**24)]  # Rows in the longest season.
    # A column that trends or wanders may go on to new levels, and is held within these.
    bounds: Annotated[Floats, Shape(2, "columns"), ANY_FLOAT]
    memory: Annotated[int, Range(least=1, most=2**24)]  # Rows over which it may do so.

    @property
    def width(self) -> int:
        return self.scale.width

    def signals(self, values: Floats, times: Timeline) -> Signals:
        level = self.scale.apply(values, times.instants)
        seasonal = sum((season.at(times.clock) for season in self.seasons), np.zeros(level.shape))
        drift = self.drift(level - seasonal, np.isfinite(self.bounds[0]))
        rest = remainder(level, seasonal, self.cycle) if self.seasons else level - drift
        return Signals(level - drift, seasonal, rest, drift)

    def drift(self, steady: Floats, wandering: Mask) -> Floats:
        """Give how far beyond its bounds each wandering column's recent level lies."""
        drift = np.zeros(steady.shape)
        for j in np.flatnonzero(wandering):
            past = np.pad(filled(steady[j]), (self.memory, 0), "edge")
            past = running_median(past, self.memory)[self.memory // 2 :][: steady.shape[1]]
            drift[j] = past - np.clip(past, *self.bounds[:, j])
        return drift


def slots(period: Period, origin: float, phases: int, clock: Floats) -> Indices:
    """Number the slots of time, of which each period has `phases`."""
    if period == "year":
        return np.floor(months_since_1970(clock) * phases / 12).astype(np.int64)
    return np.rint((clock - origin) * (phases / PERIODS[period])).astype(np.int64)


def logarithms(values: Floats, shifts: Floats) -> Floats:
    """Take logarithms in the columns that have a shift. Below zero they go on as a line."""
    result = values.copy()
    for j in np.flatnonzero(shifts > 0):
        result[j] = np.log(np.maximum(values[j], 0) + shifts[j])
        result[j] += np.minimum(values[j], 0) / shifts[j]
    return result


def remainder(level: Floats, seasonal: Floats, cycle: int) -> Floats:
    rest = level - seasonal
    return rest - np.array([slow_level(column, cycle) for column in rest])


def slow_level(column: Floats, cycle: int) -> Floats:
    """Give the running median, over four cycles, of the mean over one."""
    size, cycle = len(column), min(cycle, len(column))
    sums = np.append(0, np.cumsum(filled(column)))
    means, slope = (sums[cycle:] - sums[:-cycle]) / cycle, 0.0
    # Over few cycles the median would flatten a trend, so that is set aside first.
    if cycle / 2 < len(means) < _FEW_CYCLES * cycle:
        slope = line_slope(means, np.arange(len(means), dtype=np.float64))
    means = running_median(means - slope * np.arange(len(means)), 4 * cycle)
    places = np.arange(size) - cycle // 2
    return means[np.clip(places, 0, len(means) - 1)] + slope * places


def line_slope(values: Floats, times: Floats) -> float:
    """Give the slope through the medians of the first and last thirds."""
    third = max(1, len(values) // 3)
    rise, run = (np.median(x[-third:]) - np.median(x[:third]) for x in (values, times))
    return float(rise / run) if run else 0.0


def running_median(values: Floats, width: int) -> Floats:
    """Estimate a centred running median from a few points of a few windows, in linear time."""
    points = values[:: (stride := max(1, width // (_MEDIAN_POINTS - 1)))]
    half = max(1, min(width // stride, len(points)) // 2)
    places = np.append(np.arange(0, len(points) - 1, max(1, half // 4)), len(points) - 1)
    windows = sliding_window_view(np.pad(points, half, "reflect"), 2 * half + 1)[places]
    return np.interp(np.arange(len(values)), places * stride, np.sort(windows)[:, half])


def filled(column: Floats) -> Floats:
    """Bridge missing readings with straight lines."""
    known = ~np.isnan(column)
    if known.all() or not known.any():
        return np.nan_to_num(column) if not known[0] else column
    return np.interp(np.arange(len(column)), np.flatnonzero(known), column[known])
