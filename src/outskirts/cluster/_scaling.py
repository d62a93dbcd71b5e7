"""How rows become points: like units kept, unlike ones evened out, and wide tables reduced."""

from dataclasses import replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import some_rows
from outskirts.predictors import Embedding, Imputer, Scaling

_SAMPLE_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1_500_000, 1000, 20_000
_COORDINATES, _WIDEST_ASPECT = 3, 10
_SKEW = 1.5
_MOST_STEPS = 3  # Between the values of a column that is weighed as a category is.
_PIXELS = 32  # Among this many like columns, one with two values is like the rest.
_LEVEL_GAP, _GAP_PER_SHARED_VARIANCE = 1.5, 6
_FEWEST_AXES, _MOST_AXES = 8, 48


def fit_scaling(table: Floats, level_counts: Indices, scale: bool | str) -> Scaling:
    """Learn from an encoded table, in which `level_counts` is 0 for a column of numbers."""
    size = int(np.clip(_SAMPLE_CELLS // table.shape[1], _FEWEST_ROWS, _MOST_ROWS))
    sample = some_rows(table, size)
    embedding = Embedding.robust(sample, level_counts)
    features, is_level = embedding.transform(sample), embedding.levels >= 0
    if scale != "auto":  # Two levels lie 2 apart, as a standardised column of 0 and 1 would.
        gain = np.where(is_level, 2**0.5, 1 / _spreads(features))
        embedding = replace(embedding, gain=gain)
        return Scaling(embedding, Imputer.fit(features * gain), bool(scale))

    ordered = np.sort(features, axis=0)
    low, high = _quantiles(ordered, [0, 1])
    is_switch = is_level | ~((features > low) & (features < high)).any(axis=0)
    widths = np.subtract(*_quantiles(ordered, [0.99, 0.01])) * embedding.scale
    varies = ~is_switch & (np.subtract(*_quantiles(ordered, [0.95, 0.05])) > 0)
    if alike := _are_alike(widths[varies]):
        if len(is_switch) <= _FEWEST_AXES and not (is_switch & (low < high)).any():
            return Scaling(embedding, Imputer.fit(features), standardize=False)
        gain = embedding.scale / np.median((_spreads(features) * embedding.scale)[varies])
    else:
        embedding = _with_logs(embedding, sample, features, varies)
        features = embedding.transform(sample)
        gain = 1 / _spreads(features)
    centre = _means(features)
    features -= centre
    steps = (np.diff(ordered, axis=0) > 0).sum(axis=0)
    is_coarse = (steps > 0) & (steps <= (1 if alike else _MOST_STEPS))
    switches = np.flatnonzero(is_coarse & (is_level | (not alike or len(steps) < _PIXELS)))
    gaps = _level_gaps(np.nan_to_num(features), embedding.columns, switches, varies.any())
    per_step = gaps * np.where(is_level, 0.5**0.5, steps)[switches] / (high - low)[switches]
    is_graded = steps[switches] > 1
    gain[switches] = np.where(is_graded, np.minimum(gain[switches], 4 * per_step), per_step)
    imputer = Imputer.fit(features * gain)
    axes = _principal_axes(imputer.fill(features * gain))
    return Scaling(replace(embedding, gain=gain), imputer, True, centre * gain, axes)


def _quantiles(ordered: Floats, shares: list[float]) -> Floats:
    """Read sorted columns, whose missing cells come last."""
    last = np.maximum((ordered == ordered).sum(axis=0) - 1, 0)
    places = np.rint(np.outer(shares, last)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))


def _means(features: Floats) -> Floats:
    return np.nansum(features, axis=0) / np.maximum((features == features).sum(axis=0), 1)


def _spreads(features: Floats) -> Floats:
    """Give standard deviations that a few wild cells do not set, nor a rare value make tiny."""
    lowest, low, high, highest = _quantiles(np.sort(features, axis=0), [0, 0.01, 0.99, 1])
    low, high = np.where(low < high, [low, high], [lowest, highest])
    clipped = np.clip(features, low, high)
    spreads = np.maximum(np.sqrt(_means(np.square(clipped - _means(clipped)))), (high - low) / 6)
    return np.where(spreads > 0, spreads, 1)


def _are_alike(widths: Floats) -> bool:
    """Tell whether columns with these ranges share a unit, as coordinates and pixels do."""
    if len(widths) <= _COORDINATES:
        return bool(len(widths) and widths.max() / _WIDEST_ASPECT < widths.min())
    usual = np.quantile(widths, 0.75)
    return bool((widths > usual / 2).mean() >= 0.95 and widths.max() / 2 < usual)


def _with_logs(embedding: Embedding, sample: Floats, features: Floats, varies: Mask) -> Embedding:
    """Take asinh, which is a logarithm that allows 0, of the amounts that are skewed."""
    offsets = np.clip(features - _means(features), -1e6, 1e6)
    skewed = _means(offsets**3) > _SKEW * _means(offsets**2) ** 1.5
    values = sample[:, embedding.columns]
    skewed &= varies & ~(values < 0).any(axis=0)
    small = _quantiles(np.sort(np.where(values > 0, values, np.nan), axis=0), [0.1])[0]
    return replace(
        embedding,
        centre=np.where(skewed, 0, embedding.centre),
        scale=np.where(skewed, small, embedding.scale),
        knee=np.where(skewed, 1, embedding.knee),
    )


def _level_gaps(features: Floats, columns: Indices, switches: Indices, has_numbers: bool) -> Floats:
    """Set levels apart as far as their column is related to another: alone it splits none."""
    if not has_numbers or not len(switches):
        return np.full(len(switches), _LEVEL_GAP)
    standard = features / (np.linalg.norm(features, axis=0) + 1e-300)
    related = abs(standard[:, switches].T @ standard)
    related[columns[switches, None] == columns] = 0
    strongest = np.zeros(columns.max() + 1)
    np.maximum.at(strongest, columns[switches], related.max(axis=1))
    beyond_chance = strongest[columns[switches]] - 3 / len(features) ** 0.5
    return np.clip(_GAP_PER_SHARED_VARIANCE * np.maximum(beyond_chance, 0) ** 2, 1e-9, _LEVEL_GAP)


def _principal_axes(features: Floats) -> Floats | None:
    """Keep the components that beat those of shuffled columns (parallel analysis)."""
    if features.shape[1] <= _FEWEST_AXES:
        return None
    rows = some_rows(np.clip(features, -20, 20), 4000).astype(np.float32)
    count = min(_MOST_AXES, *rows.shape)
    shuffled = np.random.default_rng(0).permuted(rows, axis=0)
    _, sizes, axes = randomized_svd(rows, count, n_iter=3, random_state=0)
    chance = randomized_svd(shuffled, count, n_iter=3, random_state=0)[1]
    kept = max(_FEWEST_AXES, int(np.argmin(np.append(sizes > chance, False))))
    return np.array(axes[:kept].T, np.float64, order="C")
