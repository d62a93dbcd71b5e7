"""Gather the verdicts on stretches of series into results for the table's rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats
from outskirts.predictors._series.scorer import THRESHOLD, Verdict
from outskirts.preprocessing.timeline import Timeline
from outskirts.series._stretches import Readings

_SIDES = {"both": (-1, 0, 1), "up": (0, 1), "down": (-1, 0)}
DIRECTIONS = tuple(_SIDES)
_TRACED_POINTS, _CLOSE_POINTS, _CLOSE_EVENTS, _CLOSE_MARGIN = 700, 400, 4, 60


class Event(NamedTuple):
    """An incident. `start` and `end` are datetimes, or numbers if the times are."""

    start: Any
    end: Any
    kind: str
    columns: tuple[str, ...]
    reason: str
    score: float  # The highest of its rows. A gap has the threshold's.
    rows: int
    group: tuple[str, ...]
    number: int  # Counted from 1, series by series and in time order.


class Trace(NamedTuple):
    """A series in a few thousand buckets, which are finer around its worst incidents."""

    times: Timeline
    edges: Floats  # The least and greatest value, then the expected range, by column and bucket.


class Findings:
    """A score for each row of a table, and the incidents."""

    def __init__(self, readings: Readings, direction: str, traced: bool) -> None:
        self.names, self.direction, self.traced = readings.names, direction, traced
        self.by = [group.name for group in readings.groups]
        self.counted = readings.times is None
        self.scores = np.zeros(len(readings))
        self.event_of = np.full(len(readings), -1, np.int32)  # A row's place among the events.
        self.events: list[Event] = []
        self.traces: dict[tuple[str, ...], list[Trace]] = {}
        self.unscored: list[tuple[str, ...]] = []  # Series that are too short, or unknown.
        self.seasons: set[str] = set()

    def add(self, verdict: Verdict, group: tuple[str, ...], rows: NDArray, own: slice) -> None:
        """Take the part `own` of a verdict, which belongs to these `rows` of the table."""
        times, spans = verdict.times, []
        if self.counted:  # Rows are then named by their place in the table.
            times = Timeline(np.pad(rows + 1.0, (own.start, len(times) - own.stop), "edge"))
        scores = np.where(verdict.scores > THRESHOLD, 0, verdict.scores)
        for start, stop, kind, columns, side, reason in verdict.incidents:
            first, last = max(start, own.start), min(stop, own.stop)
            inside = own.start <= start < own.stop if kind == "gap" else first < last
            if not inside or side not in _SIDES[self.direction]:
                continue
            scores[start:stop] = verdict.scores[start:stop]
            ends = (start - 1, start) if kind == "gap" else (start, stop - 1)
            names = tuple(self.names[j] for j in columns)
            score = float(scores[first:last].max(initial=THRESHOLD))
            begin, end = map(times.moment, ends)
            event = Event(
                begin, end, kind, names, reason, score, last - first, group, len(self.events) + 1
            )
            spans.append((score, first, last))
            if start < own.start and (place := self._earlier(event)) is not None:
                was = self.events[place]
                rest = {"end": end, "score": max(score, was.score), "rows": was.rows + event.rows}
                self.events[place] = was._replace(**rest)
            else:
                place = len(self.events)
                self.events.append(event)
            self.event_of[rows[first - own.start : last - own.start]] = place
        self.scores[rows] = scores[own]
        if self.traced:
            self.traces.setdefault(group, []).append(_trace(verdict, times, own, spans))

    def label(self, group: tuple[str, ...]) -> list[str]:
        """Name a series, as in ["store 37"]."""
        return [f"{name} {level or '(empty)'}" for name, level in zip(self.by, group, strict=True)]

    def _earlier(self, event: Event) -> int | None:
        """Find the part of an incident that the stretch before this one told of."""
        for place in range(len(self.events))[: -len(self.names) - 2 : -1]:
            was = self.events[place]
            if (
                was.group == event.group
                and was.rows
                and was.end >= (event.start - 1 if self.counted else event.start)
            ):
                return place
        return None


def _trace(verdict: Verdict, times: Timeline, own: slice, spans: list[tuple]) -> Trace:
    places = [np.linspace(own.start, own.stop - 1, _TRACED_POINTS)]
    for _, start, stop in sorted(spans, key=lambda span: -span[0])[:_CLOSE_EVENTS]:
        margin = max(_CLOSE_MARGIN, 2 * (stop - start))
        places.append(np.linspace(start - margin, stop + margin, _CLOSE_POINTS))
    starts = np.unique(np.concatenate(places).clip(own.start, own.stop - 1).astype(np.int64))
    parts = verdict.values, verdict.values, verdict.low, verdict.high
    edges = [
        extreme.reduceat(part[:, : own.stop], starts, axis=1)
        for extreme, part in zip([np.fmin, np.fmax] * 2, parts, strict=True)
    ]
    return Trace(times.take(starts), np.where(np.isnan(edges[0]), np.nan, edges))
