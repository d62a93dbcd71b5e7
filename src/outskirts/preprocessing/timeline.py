"""When each row happened."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Mask

HOUR, DAY = 3600.0, 86_400.0
_UNITS = {"second": 1.0, "minute": 60.0, "hour": HOUR, "day": DAY, "month": 30.44 * DAY}


@dataclass(frozen=True, eq=False)
class Timeline:
    """Seconds since 1970 if `dated`, and otherwise any numbers. NaN is an unknown time."""

    instants: Floats
    dated: bool = False
    offsets: Floats32 | None = None  # Seconds ahead of UTC, if the times have zones.
    date_order: str | None = None  # How dates such as 03/04/2021 were read.

    def __len__(self) -> int:
        return len(self.instants)

    @property
    def clock(self) -> Floats:
        """Give the time on the wall, which daily habits follow when the clocks change."""
        return self.instants if self.offsets is None else self.instants + self.offsets

    def take(self, rows: Indices | Mask | slice) -> "Timeline":
        offsets = None if self.offsets is None else self.offsets[rows]
        return Timeline(self.instants[rows], self.dated, offsets, self.date_order)

    def then(self, later: "Timeline") -> "Timeline":
        instants, offsets = np.append(self.instants, later.instants), None
        if self.offsets is not None or later.offsets is not None:
            offsets = (np.append(self.clock, later.clock) - instants).astype(np.float32)
        return Timeline(instants, self.dated, offsets, self.date_order)

    def moment(self, row: int) -> Any:
        """Give a row's time as a datetime, or as its number."""
        instant = float(self.instants[row])
        if not self.dated:
            return int(instant) if instant.is_integer() else instant
        if self.offsets is None:
            return datetime(1970, 1, 1) + timedelta(seconds=instant)
        offset = timedelta(seconds=float(self.offsets[row]))
        return datetime(1970, 1, 1, tzinfo=timezone(offset)) + offset + timedelta(seconds=instant)

    def duration(self, length: float) -> str:
        """Put a length of time in words."""
        if not self.dated:
            return f"{length:g}"
        fitting = [unit for unit, size in _UNITS.items() if length >= 0.9 * size] or ["second"]
        count = length / _UNITS[unit := fitting[-1]]
        number = f"{count:.0f}" if unit == "month" else f"{count:.3g}"
        return f"{number} {unit}{'s' * (number != '1')}"


def months_since_1970(clock: Floats) -> Floats:
    """Count calendar months, with the part of the last one that has passed."""
    months = np.floor(clock).astype("datetime64[s]").astype("datetime64[M]")
    first, following = ((months + k).astype("datetime64[s]").astype(np.float64) for k in (0, 1))
    return months.astype(np.float64) + (clock - first) / (following - first)
