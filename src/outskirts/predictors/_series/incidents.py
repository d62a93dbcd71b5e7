"""Merge flagged rows into incidents, and say what happened in each."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import Predictor, Range, Shape
from outskirts._core.wording import counted, listed
from outskirts.predictors._series.baseline import running_median

Kind = Literal["spike", "level shift", "stuck", "gap", "unusual shape", "broken relation"]

_NAMED_COLUMNS = 5


class Incident(NamedTuple):
    """Rows from `start` up to `stop`, in time order. A gap lies before `start`, and has none."""

    start: int
    stop: int
    kind: Kind
    columns: tuple[int, ...]  # The chief one first.
    side: int  # 1 above what was expected, -1 below, and 0 for neither.
    reason: str


@dataclass(frozen=True)
class Scene:
    """A stretch of a series beside what was expected of it."""

    names: tuple[str, ...]
    values: Floats
    low: Floats  # The expected range, in the columns' own units.
    high: Floats
    steady: Floats  # The scaled values without their seasons,
    level: Floats  # and the level of the unflagged ones.
    broken: Floats  # How far each column strays from the others; over 1 is too far.
    implied: Floats  # The value that the others imply.


class Narrator(Predictor):
    """How normal readings vary, and the rules that name an incident's kind."""

    deviations: Annotated[Floats, Shape(2, "columns")]  # From the local level, scaled.
    extent: Annotated[Floats, Shape(2, "columns")]  # Of the values, at any time.
    related: Annotated[Mask, Shape("columns")]  # Whether the other columns say much of each.
    apart: Annotated[int, Range(least=1, most=2**16)] = 10  # Closer flags are one incident.
    fading: float = 0.7  # An incident lasts while its rows reach this share of a limit.
    context: Annotated[int, Range(least=2, most=2**16)] = 24  # Rows that give a level.
    longest_spike: int = 7
    clear: float = 1.4  # In half ranges from the level.

    @property
    def width(self) -> int:
        return self.deviations.shape[1]

    def spans(self, excess: Floats) -> list[tuple[int, int]]:
        """Give the stretches of rows that pass a limit."""
        rows = np.flatnonzero(excess > self.fading)
        runs = np.split(rows, np.flatnonzero(np.diff(rows) >= self.apart) + 1)
        return [(int(run[0]), int(run[-1]) + 1) for run in runs if (excess[run] > 1).any()]

    def tell(self, scene: Scene, start: int, stop: int) -> Incident:
        """Name the kind from the levels before and after, and the rows outside the range."""
        below, above = self.deviations[:, :, None]
        gaps = scene.steady[:, start:stop] - scene.level[:, start:stop]
        reach = np.nan_to_num(gaps / np.where(gaps > 0, above, -below))  # Outside the range past 1.
        shifts = self.shifts(scene, start, stop)
        strength = np.maximum(abs(reach).max(axis=1) / self.clear, abs(shifts))
        order = np.argsort(-strength, kind="stable").tolist()
        j, *others = columns = tuple(order[: max(1, (strength >= 1).sum())])
        sizes, seen = abs(reach[j]), scene.values[j, start:stop]
        outside = np.flatnonzero(sizes > 1)
        far = np.flatnonzero(sizes >= max(self.clear, sizes.max() / 3))
        brief = len(far) > 0 and (len(far) < 3 or np.ptp(far) < self.longest_spike)
        brief &= len(outside) <= 2 * self.longest_spike or sizes.max() > 4 * self.clear
        brief |= stop - start < 4 and len(outside) > 0
        stayed = abs(shifts[j]) >= max(1, sizes.max() / (2 if brief else 4))

        broken = scene.broken[:, start:stop].max(axis=1) * self.related
        if broken[k := int(broken.argmax())] > 1:
            own = scene.values[k, start:stop]
            ordinary = np.mean((own < self.extent[0, k]) | (own > self.extent[1, k])) < 0.25
            if strength[k] < 1 or (ordinary and not brief and strength.max() < 2 * strength[k]):
                return _broken_relation(scene, start, stop, k)

        row, side = start + int(sizes.argmax()), int(np.sign(reach[j, sizes.argmax()]))
        held = np.flatnonzero(side * reach[j] > np.fmax(1, _median(sizes[outside]) / 2))
        kind: Kind = "level shift"
        if stayed:
            side, row = int(np.sign(shifts[j])), max(0, start - self.context // 2)
            after = _median(scene.values[j, stop : stop + self.context])
            words = f"{_MOVES[side]} to about {number(after)} and stayed"
        elif brief:
            kind, words = "spike", f"{_MOVES[side]} to {number(scene.values[j, row])}"
            start, stop = self._trimmed(start, reach[list(columns)], far if len(far) else outside)
        elif len(held) > self.longest_spike and len(held) > 0.7 * np.ptp(held):
            row, value = start + int(held[len(held) // 2]), number(_median(seen[held]))
            start, stop = self._trimmed(start, reach[list(columns)], held)
            words = f"{_MOVES[side]} to about {value} for {counted(stop - start, 'row')}"
        else:
            kind, side = "unusual shape", side * bool(len(outside))
            ends = dict.fromkeys(number(extreme.reduce(seen)) for extreme in (np.fmin, np.fmax))
            rows = counted(stop - start, "row")
            words = f"moved in an unusual way for {rows}, at {' to '.join(ends)}"
        reason = f"{scene.names[j]} {words}; expected {_range(scene, j, row)}"
        if others:
            reason += f". Also off: {listed((scene.names[k] for k in others), _NAMED_COLUMNS)}"
        return Incident(start, stop, kind, columns, side, reason)

    def _trimmed(self, start: int, reach: Floats, kept: Indices) -> tuple[int, int]:
        """Leave out the ordinary rows at each end, which only share a window with the fault."""
        rows = np.append(kept, np.flatnonzero(abs(reach).max(axis=0) > self.clear))
        return start + int(rows.min()), start + int(rows.max()) + 1

    def shifts(self, scene: Scene, start: int, stop: int) -> Floats:
        """Give the change in each column's level across some rows, in half ranges."""
        if start < 2 or stop > scene.level.shape[1] - 2:
            return np.zeros(self.width)
        sides = slice(max(0, start - self.context), start), slice(stop, stop + self.context)
        before, after = ([_median(column[rows]) for column in scene.steady] for rows in sides)
        return np.nan_to_num(np.subtract(after, before) * 2 / np.ptp(self.deviations, axis=0))

    def undoes(self, scene: Scene, first: tuple[int, int], second: tuple[int, int]) -> bool:
        """Tell whether the second span ends a shift that the first began."""
        away, back = self.shifts(scene, *first), self.shifts(scene, *second)
        j = abs(away).argmax()
        return bool(abs(away[j]) > 1 and abs(away[j] + back[j]) < abs(away[j]) / 3)


def stuck_value(scene: Scene, column: int, start: int, stop: int) -> Incident:
    reason = (
        f"{scene.names[column]} stayed at exactly {number(scene.values[column, start])} for "
        f"{counted(stop - start, 'row')}; expected it to vary, from {_range(scene, column, start)}"
    )
    return Incident(start, stop, "stuck", (column,), 0, reason)


def _broken_relation(scene: Scene, start: int, stop: int, j: int) -> Incident:
    gaps = np.nan_to_num(scene.values[j, start:stop] - scene.implied[j, start:stop])
    row = start + int(abs(gaps).argmax())
    reason = (
        f"{scene.names[j]} was {number(scene.values[j, row])} where the other columns imply about "
        f"{number(scene.implied[j, row])}; by itself, expected {_range(scene, j, row)}"
    )
    return Incident(start, stop, "broken relation", (j,), int(np.sign(gaps[row - start])), reason)


_MOVES = {1: "rose", 0: "moved", -1: "fell"}


def local_level(steady: Floats, flags: Mask, context: int = Narrator.context) -> Floats:
    """Give each column's running median of unflagged rows, bridged across the others."""
    level, rows = np.zeros(steady.shape), np.arange(steady.shape[1])
    for j, column in enumerate(steady):
        if len(kept := np.flatnonzero(~flags & ~np.isnan(column))):
            level[j] = np.interp(rows, kept, running_median(column[kept], 2 * context))
    return level


def number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value + 0.0:,.{digits}g}"


def _range(scene: Scene, column: int, row: int) -> str:
    low, high = scene.low[column, row], scene.high[column, row]
    texts = ((number(low, digits), number(high, digits)) for digits in (3, 4, 6, 9))
    return next((f"{a} to {b}" for a, b in texts if a != b), number(low))


def _median(values: Floats) -> float:
    known = np.sort(values[~np.isnan(values)])
    return float(known[len(known) // 2]) if len(known) else np.nan
