"""Learn the views of a series, and how far their scores may rise."""

from collections.abc import Iterator

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import some_rows
from outskirts._kernels.windows import N_FEATURES
from outskirts.neighbors import References
from outskirts.predictors import View, Windows
from outskirts.predictors._series.baseline import Signals, filled
from outskirts.predictors._series.views import standardised
from outskirts.preprocessing.scaling import lengths
from outskirts.series._baseline import centre_and_spread

_WIDTHS, _RELATION_WIDTHS = (4, 16, 64, 128, 256, 512), (4, 16)
_FEWEST_WINDOWS = 16  # End to end, for a width to be used.
_REFERENCES, _NEIGHBORS = 512, 5
_SHAPE_REFERENCES, _SHAPE_NEIGHBORS = 4096, 2
_SHAPE_WIDTH, _NARROWEST_SHAPE, _WIDEST_SHAPE, _STRONG_CORRELATION = 64, 16, 400, 0.3
_CROWD = 32  # At one width, this part of the references must be near, so repeats cannot hide.
# The share of the series, on each side, in which a window has no neighbour. Faults of several
# columns together last longer.
_NEARBY, _NEARBY_TOGETHER = 0.05, 0.2
_BLOCKS, _FLOOR, _LEAST_UNIT = 16, 0.1, 0.05
_SAMPLED_ROWS, _RIDGE, _WILD = 16_384, 1e-3, 4.0
_LONGEST_BLOCK = 8192
_TIED, _BUSY, _STEP_SHARE = 1e-6, 0.1, 0.5
_SPARSE, _EXTREME_SHARE = 0.5, 0.5


def choose_windows(signals: Signals, seasonal: bool) -> Iterator[Windows]:
    columns, size = signals.level.shape
    for width in _WIDTHS:
        if width == _WIDTHS[0] or width * _FEWEST_WINDOWS <= size:
            yield Windows("level", width)
            if seasonal and width < _WIDTHS[-1]:
                yield Windows("remainder", width)
            if columns > 1 and width in _RELATION_WIDTHS:
                yield from (Windows("relation", width, j) for j in range(columns))
    if columns == 1:
        yield Windows("step" if np.any(signals.drift) else "point", 1)  # Only a walk drifts.
    if columns == 1 and (width := _beat(signals.level[0])) * _FEWEST_WINDOWS <= 2 * size:
        yield Windows("shape", width)


def fit_view(
    windows: Windows, signals: Signals, relations: Floats, gaps: Indices
) -> tuple[View, Floats]:
    """Give a view, and its surprise at each window when those near it in time are left out."""
    size, shapes = signals.level.shape[1], windows.source == "shape"
    starts, places = windows.starts(size, gaps), np.arange(size - windows.width + 1)
    if windows.source == "relation":  # A column may be empty for much of the time.
        known = ~np.isnan(relations[windows.column])
        if min(known[starts].sum(), known[places].sum() / windows.width) >= _FEWEST_WINDOWS:
            starts, places = starts[known[starts]], places[known[places]]
    features = windows.features(signals, relations, starts)
    centre, spread = centre_and_spread(features)
    spread = np.maximum(spread, _TIED)  # Rounding errors must not be magnified.
    damped = len(signals.level) > 1 and windows.source != "relation"
    if shapes:
        centre, spread = np.zeros_like(centre), np.ones_like(spread)
    elif windows.width > 1 and not damped:  # In sparse counts the minimum hardly varies.
        extremes = spread.reshape(-1, N_FEATURES)[:, 1:3]
        np.maximum(extremes, _EXTREME_SHARE * extremes.max(axis=1, keepdims=True), out=extremes)
    if damped:  # The rows that have a sparse column would all stand out.
        spread[np.isnan(features).mean(axis=0) > _SPARSE] = np.finfo(np.float64).max
    chosen = some_rows(places, _SHAPE_REFERENCES if shapes else _REFERENCES)
    examples = windows.features(signals, relations, chosen)
    references = References(standardised(examples, centre, spread, damped))
    far = damped and windows.width > _WIDTHS[0]
    reach = max(windows.width, int((_NEARBY_TOGETHER if far else _NEARBY) * len(places)))
    hidden = np.searchsorted(chosen, starts[:, None] + [1 - reach, reach])
    k = _SHAPE_NEIGHBORS if shapes else _NEIGHBORS
    if windows.width == _WIDTHS[1] and not shapes:
        k = max(k, len(chosen) // _CROWD)
    if windows.width == 1:  # The feature is already a distance, from the readings beside it.
        references, k, hidden = References(np.zeros((1, 1))), 1, np.zeros_like(hidden)
    k = min(k, len(references) - int(np.diff(hidden).max()))
    points = standardised(features, centre, spread, damped)
    distances = (
        abs(points[:, 0]) if windows.width == 1 else references.mean_distance(points, k, hidden)
    )
    usual, unit = _calibration(distances, points)
    view = View(windows, centre, spread, damped, references, k, usual, unit)
    return view, view.calibrated(distances, starts, size)


def _calibration(distances: Floats, points: Floats) -> tuple[float, float]:
    """Give the usual distance, and a unit between its everyday and its rare excess."""
    usual, high = np.quantile(some_rows(distances, _SAMPLED_ROWS), [0.5, 0.9])
    unit = np.sqrt((max(peak(distances), high) - usual) * (high - usual))
    unit = max(unit + _FLOOR * distances.mean(), _LEAST_UNIT)
    if usual < _TIED:  # Windows of small counts are often equal, and one count more is no surprise.
        steps = lengths(np.diff(points[:_SAMPLED_ROWS], axis=0))
        if np.mean(steps > _TIED) > _BUSY:
            unit = max(unit, _STEP_SHARE * np.median(steps[steps > _TIED]))
    return float(usual), float(unit)


def fit_relations(remainder: Floats) -> Floats:
    """Give the matrix that turns each column into what the others leave unexplained of it."""
    sample = some_rows(remainder.T, _SAMPLED_ROWS)
    usable = np.isnan(sample).mean(axis=0) < 0.1  # The others would leave rows without an answer.
    centre, spread = centre_and_spread(sample)
    sample = np.clip(np.nan_to_num((sample - centre) / spread), -_WILD, _WILD)[:, usable]
    relations = np.eye(len(remainder))
    if usable.sum() > 1:
        ridge = _RIDGE + (3 * usable.sum() / len(sample)) ** 2  # Few rows would be overfitted.
        precision = np.linalg.inv(np.cov(sample.T) + ridge * np.eye(usable.sum()))
        weights = precision / np.diag(precision)[:, None]
        relations[np.ix_(usable, usable)] = weights * np.outer(spread[usable], 1 / spread[usable])
    return relations


def peak(scores: Floats) -> float:
    """Give the median of the maxima in equal blocks, which a few incidents do not move."""
    blocks = max(min(_BLOCKS, len(scores)), len(scores) // _LONGEST_BLOCK)
    return float(np.median(np.maximum.reduceat(scores, np.arange(blocks) * len(scores) // blocks)))


def _beat(column: Floats) -> int:
    """Give the lag of the first strong peak of the autocorrelation."""
    column = np.clip(filled(column[:_SAMPLED_ROWS]), -_WILD, _WILD)
    spectrum = np.fft.rfft(column - column.mean(), 2 * _SAMPLED_ROWS)
    sums = np.fft.irfft(abs(spectrum) ** 2)[: min(_WIDEST_SHAPE, len(column) // 2) + 2]
    rise = (sums - np.minimum.accumulate(sums))[1:-1]
    peaks = (sums[1:-1] > sums[:-2]) & (sums[1:-1] >= sums[2:])
    strong = peaks & (np.minimum(rise, sums[1:-1]) > _STRONG_CORRELATION * sums[0])
    return max(_NARROWEST_SHAPE, int(strong.argmax()) + 1) if strong.any() else _SHAPE_WIDTH
