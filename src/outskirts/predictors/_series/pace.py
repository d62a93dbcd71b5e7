"""How often readings arrive and change, and so what counts as a gap or a stuck value."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Shape
from outskirts.preprocessing.timeline import DAY, HOUR, Timeline

_SUNDAY, _CLOCK_CHANGE_MONTHS = 3, (3, 4, 9, 10)  # 1 January 1970 was day 0, and a Thursday.


class Pace(Predictor):
    """The usual time step, and the longest waits and repeats that are no incident."""

    step: Annotated[float, Range(above=0)]
    longest_step: float
    opening: float | None  # The time of day at which readings resume by routine.
    longest_run: Annotated[Floats, Shape("columns"), ANY_FLOAT]
    idle: Annotated[Floats, Shape("columns"), ANY_FLOAT]  # A machine may rest at this value.

    @property
    def width(self) -> int:
        return len(self.idle)

    def gaps(self, times: Timeline) -> Indices:
        """Give the rows that follow a gap."""
        steps = np.diff(times.instants)
        rows = np.flatnonzero(steps > self.longest_step) + 1
        if not times.dated:
            return rows
        clock = times.take(rows).clock
        routine = np.zeros(len(rows), bool)
        if self.opening is not None:
            routine |= abs(clock % DAY - self.opening) <= max(self.step, HOUR / 2)
        if times.offsets is None:
            routine |= _in_spring_night(clock) & (abs(steps[rows - 1] - HOUR) <= 2 * self.step)
        return rows[~routine]

    def stuck(self, values: Floats) -> list[tuple[int, int, int]]:
        """Give the column, first row and end of each run of a stuck value."""
        found = []
        for j in np.flatnonzero(np.isfinite(self.longest_run)).tolist():
            starts, lengths = equal_runs(values[j])
            long = (lengths >= self.longest_run[j]) & (values[j, starts] != self.idle[j])
            found += [(j, a, a + n) for a, n in np.array([starts, lengths]).T[long].tolist()]
        return found


def equal_runs(column: Floats) -> tuple[Indices, Indices]:
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    return starts, np.diff(starts, append=len(column))


def _in_spring_night(clock: Floats) -> Mask:
    """Tell whether clocks may just have been put forward, on either side of the equator."""
    months = clock.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    night = (clock // DAY % 7 == _SUNDAY) & (clock % DAY < 4.5 * HOUR)
    return night & np.isin(months, _CLOCK_CHANGE_MONTHS)
