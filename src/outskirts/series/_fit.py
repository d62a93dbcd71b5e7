"""Fit one stretch of one series."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d

from outskirts._core.arrays import Floats, Mask
from outskirts._core.calibration import alarm_threshold
from outskirts._core.sampling import some_rows
from outskirts._core.threads import map_threads
from outskirts.predictors import Narrator, Pace, SeriesScorer, View, Windows
from outskirts.predictors._series.baseline import Signals
from outskirts.predictors._series.incidents import local_level
from outskirts.predictors._series.pace import equal_runs
from outskirts.predictors._series.scorer import Verdict, unexplained
from outskirts.predictors._series.views import Evidence
from outskirts.preprocessing.timeline import DAY, HOUR, Timeline
from outskirts.series._baseline import centre_and_spread, fit_baseline
from outskirts.series._views import choose_windows, fit_relations, fit_view, peak

FEWEST_ROWS = 16

# A limit is the larger of a least score and a multiple of the score's usual peak.
_ALONE, _POINT = (2.7, 1.7), (4.5, 3.5)  # For one column.
_TOGETHER, _NARROW, _RELATION = (1.5, 2.0), (1.2, 0.0), (5.0, 8.0)
_GAP_STEPS, _GAP_RARE_STEPS, _FEWEST_ROUTINE_GAPS = 5, 3, 4
_SHORTEST_STUCK, _MOST_REPEATS = 8, 0.5
_STUCK_RUNS, _RUNS_PER_REPEAT = 4, 40  # The more a column repeats itself, the longer a run must be.
_OUTSIDE_RATE, _SAMPLED_ROWS = 0.005, 16_384  # On each side of the expected range.
_KEPT_ROWS, _KEPT_CYCLES = 16_384, 4
_SURROUNDINGS = 0.05
_RELATED_LEAVES = 0.7  # Of a column's spread, at most.
_VIEWS_AT_ONCE = 8


def fit_stretch(
    values: Floats, times: Timeline, names: tuple[str, ...], n_jobs: int | None
) -> tuple[SeriesScorer, Verdict]:
    """Learn from rows in time order, and judge each by those at other times."""
    pace = _fit_pace(values, times)
    baseline, signals = fit_baseline(values, times, pace.step)
    relations = fit_relations(signals.remainder)
    residuals, gaps = unexplained(relations, signals.remainder), pace.gaps(times)
    chosen, views = list(choose_windows(signals, bool(baseline.seasons))), list[View]()

    def surprises() -> Iterator[tuple[Windows, Floats]]:
        for first in range(0, len(chosen), _VIEWS_AT_ONCE):
            some = chosen[first : first + _VIEWS_AT_ONCE]
            for view, surprise in map_threads(
                lambda windows: fit_view(windows, signals, residuals, gaps), some, n_jobs
            ):
                views.append(view)
                yield view.windows, surprise

    evidence = Evidence.of(surprises(), *values.shape)
    limits = _limits(evidence.cores, signals.level)
    excess = (evidence.cores / limits[:, None]).max(axis=0)
    around = min(Narrator.context, len(times) // 32)
    flags = maximum_filter1d(excess, 2 * around + 1) > 1  # With the rows around them.
    narrator = _fit_narrator(values, signals, residuals, flags)
    kept = slice(-max(_KEPT_ROWS, _KEPT_CYCLES * baseline.cycle), None)
    offsets = None if times.offsets is None else times.offsets[kept].copy()
    recent = values[:, kept].copy(), times.instants[kept].copy(), offsets, times.dated
    around = max(1, int(_SURROUNDINGS * len(times)))
    scorer = SeriesScorer(
        baseline, pace, relations, tuple(views), limits, narrator, *recent, around
    )
    return scorer, scorer.verdict(values, times, names, signals, evidence)


def _limits(cores: Floats, level: Floats) -> Floats:
    if len(level) == 1:
        rules = [_ALONE, _POINT]
    else:
        # Columns that move as one are one column, and need its higher limit.
        alike = 1 / _effective_columns(level) ** 2
        joint = [
            (least + alike * (_ALONE[0] - least), times) for least, times in (_TOGETHER, _NARROW)
        ]
        rules = [*joint, *[_RELATION] * len(level)]
    return np.array([max(a, b * peak(core)) for (a, b), core in zip(rules, cores, strict=True)])


def _effective_columns(level: Floats) -> float:
    """Give the participation ratio of the columns' covariance: 1 if they are all alike."""
    covariance = np.cov(np.arcsinh(np.nan_to_num(some_rows(level.T, _SAMPLED_ROWS))).T)
    squares = np.square(covariance).sum()
    return float(covariance.trace() ** 2 / squares) if squares else 1.0


def _fit_pace(values: Floats, times: Timeline) -> Pace:
    steps = np.diff(times.instants)
    moving = some_rows(steps[steps > 0], _SAMPLED_ROWS) if steps.any() else np.ones(1)
    step, rare = np.quantile(moving, [0.5, 0.99], method="lower").tolist()
    longest, opening = max(_GAP_STEPS * step, _GAP_RARE_STEPS * rare), None
    resumed = times.clock[1:][steps > longest] % DAY
    if times.dated and step < HOUR * 12 and len(resumed) >= _FEWEST_ROUTINE_GAPS:
        usual = float(np.median(resumed))
        opening = usual if np.mean(abs(resumed - usual) <= HOUR / 2) > 0.7 else None
    runs = np.array([_longest_run(column) for column in values], np.float64)
    return Pace(step, longest, opening, runs, np.fmin.reduce(values, axis=1))


def _longest_run(column: Floats) -> float:
    _, lengths = equal_runs(column)
    repeats = np.mean(lengths > 1)
    if len(lengths) < FEWEST_ROWS or repeats > _MOST_REPEATS:
        return np.inf
    usual = peak(np.repeat(lengths, lengths))
    return max(_SHORTEST_STUCK, (_STUCK_RUNS + _RUNS_PER_REPEAT * repeats) * usual)


def _fit_narrator(values: Floats, signals: Signals, residuals: Floats, flags: Mask) -> Narrator:
    steady, normal = (
        signals.level - signals.seasonal,
        some_rows(np.flatnonzero(~flags), _SAMPLED_ROWS),
    )
    gaps = (steady - local_level(steady, flags))[:, normal]
    deviations, extent = (np.array(list(map(_usual_range, x))).T for x in (gaps, values[:, normal]))
    # No range is narrower than rounding errors, which would otherwise lie far outside it.
    deviations = np.array([np.minimum(deviations[0], -1e-6), np.maximum(deviations[1], 1e-6)])
    left, whole = (centre_and_spread(x.T)[1] for x in (residuals, signals.remainder))
    return Narrator(deviations, extent, left < _RELATED_LEAVES * whole)


def _usual_range(normal: Floats) -> list[float]:
    normal = normal[~np.isnan(normal)]
    if len(normal) < 2:
        return [-1.0, 1.0]
    return [side * alarm_threshold(side * normal, _OUTSIDE_RATE) for side in (-1, 1)]
