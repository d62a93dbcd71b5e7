"""Learn a series' scale, trend and seasons."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import some_rows
from outskirts._kernels.windows import median_of_other_cycles
from outskirts.predictors import Baseline, Scale, Season
from outskirts.predictors._series.baseline import (
    PERIODS,
    Period,
    Signals,
    filled,
    line_slope,
    logarithms,
    remainder,
    slots,
    slow_level,
)
from outskirts.preprocessing.timeline import Timeline

_SAMPLED_ROWS = 8192
_NOISE_GROWTH = 1.5  # From the lowest third of a trend to the highest, to take logarithms.
_SKEWED, _NOISY = 1.3, 0.9
_LOG_SHIFT = 0.5  # Of the mean.
_TREND_LEAVES, _SEASON_LEAVES = 0.7, 0.95  # The most of the error that each may leave.
_FEWEST_CYCLES, _FEWEST_PHASES, _MOST_PHASES, _NEAR_CYCLES = 1.95, 4, 2016, 7
_SMOOTHED_SHARE = 24  # A profile from few cycles is averaged over this part of its period.
_WALK_RATES = 1.5
_WANDERING, _DRIFT_MEMORY = 1.4, 64


def fit_baseline(values: Floats, times: Timeline, step: float) -> tuple[Baseline, Signals]:
    """Give the baseline for later rows, and these rows' signals, which each leave itself out."""
    scale = _fit_scale(values, times.instants)
    level = scale.apply(values, times.instants)
    seasonal, seasons, cycle = np.zeros(level.shape), [], 1
    for period, length in PERIODS.items() if times.dated else ():
        if length / step < _FEWEST_PHASES - 0.5 or np.ptp(times.instants) < _FEWEST_CYCLES * length:
            continue
        if found := _fit_season(period, level - seasonal, times.clock, step):
            season, explained, cycle = found
            seasons.append(season)
            seasonal += explained
    steady = level - seasonal
    walks = np.array([_is_random_walk(filled(column)) for column in steady])
    bounds = np.array(list(map(_bounds, steady, walks | (scale.slope != 0))))
    baseline = Baseline(scale, tuple(seasons), cycle, bounds.T, _DRIFT_MEMORY)
    drift = baseline.drift(steady, walks)  # A walk reaches new levels by chance.
    rest = remainder(level, seasonal, cycle) if seasons else level - drift
    return baseline, Signals(level - drift, seasonal, rest, drift)


def centre_and_spread(points: Floats) -> tuple[Floats, Floats]:
    """Scale each column by its middle 90%, or by its mean deviation where that is mostly flat."""
    ordered = np.sort(np.ascontiguousarray(some_rows(points, _SAMPLED_ROWS).T))
    known = np.maximum((ordered == ordered).sum(axis=1), 1)
    places = np.rint(np.outer([0.05, 0.5, 0.95], known - 1)).astype(np.int64)
    low, centre, high = np.nan_to_num(ordered[np.arange(len(ordered)), places])
    deviation = np.nansum(abs(ordered - centre[:, None]), axis=1) / known
    spread = np.maximum((high - low) / 3.3, deviation / 2)
    flat = spread <= 1e-9 * abs(centre)  # Rounding errors are no variation.
    return centre, np.where(flat, np.where(centre != 0, abs(centre) / 100, 1), spread)


def _fit_scale(values: Floats, instants: Floats) -> Scale:
    whole = np.array([filled(column) for column in values])
    elapsed = instants - instants[0]
    shifts = np.array([_log_shift(column, elapsed) for column in whole])
    whole = logarithms(whole, shifts)
    slopes = np.array([_slope(column, elapsed) for column in whole])
    centre, spread = centre_and_spread((logarithms(values, shifts) - np.outer(slopes, elapsed)).T)
    # An exact line leaves only rounding errors, which must not be magnified.
    spread = np.maximum(spread, 1e-6 * abs(slopes) * elapsed[-1])
    return Scale(shifts, float(instants[0]), slopes, centre, spread)


def _log_shift(column: Floats, elapsed: Floats) -> float:
    """Ask for logarithms for counts, skewed noise, and steps that grow with a trend."""
    if column.min() < 0 or not column.any():
        return np.nan
    steps = abs(np.diff(column))
    # Counts of chance events have a variance near their mean, and so steps of a known size.
    if not (column % 1).any() and 0.7 < np.mean(steps**2) / (2 * column.mean()) < 1.3:
        return column.mean()
    if slope := _slope(column, elapsed):
        low, _, high = map(np.median, np.array_split(steps[:: int(np.sign(slope))], 3))
        wanted = high > _NOISE_GROWTH * low > 0
    else:
        sample = some_rows(column, _SAMPLED_ROWS)
        low, middle, high = np.quantile(sample, [0.1, 0.5, 0.9])
        # In pure noise, a reading is as far from the next as from one at any other time.
        apart = abs(column - np.roll(column, int(0.38 * len(column))))
        near, far = (np.minimum(x, high - low or np.inf).mean() for x in (steps, apart))
        wanted = high - middle >= _SKEWED * (middle - low) and near > _NOISY * far
    return _LOG_SHIFT * column.mean() if wanted else np.nan


def _slope(column: Floats, elapsed: Floats) -> float:
    """Give the trend's slope, if it explains enough."""
    column, elapsed = some_rows(column, _SAMPLED_ROWS), some_rows(elapsed, _SAMPLED_ROWS)
    slope = line_slope(column, elapsed)
    before, after = (_error(x - np.median(x)) for x in (column, column - slope * elapsed))
    return slope if after < _TREND_LEAVES * before else 0.0


def _fit_season(
    period: Period, level: Floats, clock: Floats, step: float
) -> tuple[Season, Floats, int] | None:
    """Give a season, what it explains of each row and its length in rows, if any column has it."""
    phases = min(round(PERIODS[period] / step), 365 if period == "year" else _MOST_PHASES)
    cycles, phase = np.divmod(slots(period, clock[0], phases, clock), phases)
    cycles = np.cumsum(np.diff(cycles, prepend=cycles[0]) > 0)  # Empty cycles take no room.
    count, cells = int(cycles[-1]) + 1, cycles * phases + phase
    if count * phases > 16 * len(clock):
        return None
    cycle = int(np.median(np.bincount(cycles)))
    profile, explained = np.zeros((len(level), phases)), np.zeros(level.shape)
    for j, column in enumerate(level):
        rest = column - slow_level(column, max(cycle, _FEWEST_PHASES))
        usual, echoless = _usual_by_phase(rest, cells, count, phases)
        errors = [_error(rest - grid.ravel()[cells]) for grid in (usual, _smoothed(usual))]
        if min(errors) < _SEASON_LEAVES * _error(
            rest - np.median(some_rows(filled(rest), _SAMPLED_ROWS))
        ):
            grid = _smoothed(echoless) if errors[1] < errors[0] else echoless
            profile[j], explained[j] = grid[-1], grid.ravel()[cells]
    season = Season(period, float(clock[0]), profile)
    return (season, explained, max(cycle, _FEWEST_PHASES)) if explained.any() else None


def _usual_by_phase(rest: Floats, cells: Indices, cycles: int, phases: int) -> list[Floats]:
    """Give each cycle's profile from the cycles near it, and a last row for the next cycle."""
    known, size = ~np.isnan(rest), (cycles + 1) * phases
    sums, counts = (np.bincount(cells[known], x, size) for x in (rest[known], None))
    grid = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan).reshape(-1, phases)
    medians = np.empty(grid.shape), np.empty(grid.shape)
    median_of_other_cycles(grid, _NEAR_CYCLES, *medians)
    return [filled(usual.ravel()).reshape(grid.shape) for usual in medians]


def _smoothed(profiles: Floats) -> Floats:
    return uniform_filter1d(profiles, profiles.shape[1] // _SMOOTHED_SHARE | 1, mode="wrap")


def _is_random_walk(column: Floats) -> bool:
    """Tell a column whose changes grow as the square root of the time between readings."""
    if len(column) < 4 * _DRIFT_MEMORY:
        return False
    lags = np.array([1, 8, _DRIFT_MEMORY])
    rates = np.array([np.median(abs(column[k:] - column[:-k])) for k in lags]) / np.sqrt(lags)
    return bool(rates.max() < _WALK_RATES * rates.min())


def _bounds(column: Floats, trends: bool) -> Floats:
    """Tell a wandering column by changes that keep growing with the time between readings."""
    column = filled(column)
    near, far = (
        abs(column[lag:] - column[:-lag]).mean()
        for lag in (max(1, len(column) // 40), len(column) // 5)
    )
    if trends or far > _WANDERING * near:
        return np.quantile(some_rows(column, _SAMPLED_ROWS), [0.35, 0.65])
    return np.array([-np.inf, np.inf])


def _error(residuals: Floats) -> float:
    return float(np.nansum(abs(residuals)))
