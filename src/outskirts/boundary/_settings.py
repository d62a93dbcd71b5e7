"""What the user asked of a base."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample

MOST_SHAPE_COLUMNS = 3
FULL_COVERAGE = 0.99  # Below this, the region is an envelope: sparse rows are removed to fit it.

_NARROW_ROWS, _WIDE_ROWS = 100_000, 16_384


@dataclass(frozen=True)
class Settings:
    radius: Any = "auto"
    max_points: Any = "auto"
    detector: Callable[[Floats], Mask] | str | None = "auto"  # A function marks the anomalies.
    coverage: Any = None
    geographic: tuple[int, int] | None = None  # The columns of latitude and longitude.
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.coverage is not None and not (
            isinstance(self.coverage, Real) and 0 < float(self.coverage) < 1
        ):
            raise InputError(
                f"The coverage must be between 0 and 1, such as 0.99, not {self.coverage!r}."
            )

    def surveyed_rows(self, size: int, width: int) -> Indices:
        """Give the rows that settle the detector, the scale and the radius."""
        most = _NARROW_ROWS if width <= MOST_SHAPE_COLUMNS else _WIDE_ROWS
        return spread_sample(size, most, self.seed)


def is_envelope(coverage: float | None) -> bool:
    return coverage is not None and coverage < FULL_COVERAGE


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
