"""Everything that is known of one series, and its verdict on a stretch of rows."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.ndimage import uniform_filter1d

from outskirts._core.arrays import Floats, Floats32
from outskirts._core.errors import InputError
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Rule, Shape
from outskirts.predictors._series.baseline import Baseline, Signals
from outskirts.predictors._series.incidents import (
    Incident,
    Narrator,
    Scene,
    local_level,
    stuck_value,
)
from outskirts.predictors._series.pace import Pace
from outskirts.predictors._series.views import Evidence, View
from outskirts.preprocessing.timeline import Timeline

THRESHOLD = 1.0  # The rows of an incident score above this, and no others do.


@dataclass(frozen=True)
class Verdict:
    """What was found in a stretch of rows."""

    values: Floats
    times: Timeline
    scores: Floats
    incidents: list[Incident]
    low: Floats  # The expected range.
    high: Floats


class SeriesScorer(Predictor):
    """One series' baseline, views and limits, with the recent rows that later ones continue."""

    baseline: Annotated[Baseline, Has(width="columns")]
    pace: Annotated[Pace, Has(width="columns")]
    relations: Annotated[Floats, Shape("columns", "columns")]
    views: Annotated[
        tuple[View, ...],
        Shape("views"),
        Rule(lambda s: all(view.windows.column < s.width for view in s.views)),
    ]
    limits: Annotated[  # On the cores of the evidence.
        Floats,
        Shape("cores"),
        ANY_FLOAT,
        Range(above=0),
        Rule(lambda s: len(s.limits) == 2 + s.width * (s.width > 1)),
    ]
    narrator: Annotated[Narrator, Has(width="columns")]
    values: Annotated[Floats, Shape("columns", "rows"), ANY_FLOAT]
    instants: Annotated[Floats, Shape("rows")]
    offsets: Annotated[Floats32 | None, Shape("rows")]
    dated: bool
    # An unflagged row ranks higher for the trouble in so many rows around it, by this weight.
    surroundings: Annotated[int, Range(least=1, most=2**24)]
    spill: Annotated[float, Range(least=0)] = 0.6

    @property
    def width(self) -> int:
        return len(self.values)

    @property
    def times(self) -> Timeline:
        return Timeline(self.instants, self.dated, self.offsets)

    @property
    def context(self) -> int:
        """Count the earlier rows that a later row's score depends on."""
        return max(4 * self.baseline.cycle, 4 * max(view.windows.width for view in self.views), 256)

    def after(self, values: Floats, times: Timeline, most: int) -> tuple[Floats, Timeline]:
        """Put up to `most` of the stored rows that precede these before them."""
        if times.dated != self.dated:
            was, now = ("dates", "plain numbers")[:: 1 if self.dated else -1]
            raise InputError(f"The model's times are {was}, and these rows' times are {now}.")
        stop = int(np.searchsorted(self.instants, times.instants[0]))
        rows = slice(max(0, stop - most), stop)
        return np.hstack([self.values[:, rows], values]), self.times.take(rows).then(times)

    def extended(self, values: Floats, times: Timeline) -> tuple[Floats, Timeline]:
        """Give the stored rows with these, which replace any from the same stretch of time."""
        values, times = self.after(values, times, len(self.instants))
        later = self.instants > times.instants[-1]
        return np.hstack([values, self.values[:, later]]), times.then(self.times.take(later))

    def judge(self, values: Floats, times: Timeline, names: tuple[str, ...]) -> Verdict:
        """Score rows that were not fitted on."""
        signals, gaps = self.baseline.signals(values, times), self.pace.gaps(times)
        residuals = unexplained(self.relations, signals.remainder)
        surprises = (
            (v.windows, v.surprise(signals, residuals, gaps))
            for v in self.views
            if v.windows.width <= len(times)
        )
        return self.verdict(values, times, names, signals, Evidence.of(surprises, *values.shape))

    def verdict(
        self,
        values: Floats,
        times: Timeline,
        names: tuple[str, ...],
        signals: Signals,
        evidence: Evidence,
    ) -> Verdict:
        narrator, excess = self.narrator, evidence.cores / self.limits[:, None]
        stuck, held = self.pace.stuck(values), np.zeros(len(times), bool)
        for _, start, stop in stuck:  # The way into and out of a stuck value is part of it.
            held[max(0, start - narrator.apart) : stop + narrator.apart] = True
        spans = [(a, b) for a, b in narrator.spans(excess.max(axis=0)) if held[a:b].mean() < 0.5]
        setting = values, times, names, signals, excess[2:]
        scene, joined = self._scene(*setting, [*spans, *(run[1:] for run in stuck)]), spans[:1]
        for span in spans[1:]:
            if span[0] - joined[-1][1] < len(times) / 4 and narrator.undoes(
                scene, joined[-1], span
            ):
                span = joined.pop()[0], span[1]
            joined.append(span)
        if joined != spans:
            scene = self._scene(*setting, [*joined, *(run[1:] for run in stuck)])
        incidents = [narrator.tell(scene, *span) for span in joined]
        incidents += [stuck_value(scene, *run) for run in stuck]
        wide = evidence.wide + self.spill * uniform_filter1d(evidence.wide, self.surroundings).clip(
            0
        )
        for start, stop in joined:
            wide[start:stop] += evidence.cores[0, start:stop]
        scores = THRESHOLD * wide / (1 + wide)
        for start, stop, *_ in incidents:
            scores[start:stop] = THRESHOLD + 1 + wide[start:stop]
        incidents += [self._gap(times, row) for row in self.pace.gaps(times).tolist()]
        return Verdict(values, times, scores, sorted(incidents), scene.low, scene.high)

    def _scene(
        self,
        values: Floats,
        times: Timeline,
        names: tuple[str, ...],
        signals: Signals,
        broken: Floats,
        spans: list[tuple[int, int]],
    ) -> Scene:
        def in_units(scaled: Floats) -> Floats:
            return self.baseline.scale.undo(scaled + signals.drift, times.instants)

        flags, steady = np.zeros(len(times), bool), signals.level - signals.seasonal
        for start, stop in spans:
            flags[start:stop] = True
        level = local_level(steady, flags, self.narrator.context)
        low, high = (
            in_units(level + signals.seasonal + d[:, None]) for d in self.narrator.deviations
        )
        low = np.maximum(low, np.where(self.pace.idle >= 0, np.minimum(high.T, 0), -np.inf).T)
        if self.width == 1:
            return Scene(names, values, low, high, steady, level, np.zeros(values.shape), values)
        implied = in_units(signals.level - unexplained(self.relations, signals.remainder))
        return Scene(names, values, low, high, steady, level, broken, implied)

    def _gap(self, times: Timeline, row: int) -> Incident:
        wait = times.duration(times.instants[row] - times.instants[row - 1])
        usual = times.duration(self.pace.step).removeprefix("1 ")
        return Incident(
            row, row, "gap", (), 0, f"no readings for {wait}; expected one every {usual}"
        )


def unexplained(relations: Floats, remainder: Floats) -> Floats:
    """Give what the other columns leave of each, or NaN where one that it needs is missing."""
    missing = np.isnan(remainder)
    if len(remainder) == 1 or not missing.any():
        return remainder if len(remainder) == 1 else relations @ remainder
    residuals = relations @ np.where(missing, 0, remainder)
    return np.where((relations != 0).astype(np.float32) @ missing > 0, np.nan, residuals)
