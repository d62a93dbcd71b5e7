"""Put whole rows on one scale, as offsets from their groups if they have any."""

from dataclasses import replace

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.neighbors import References
from outskirts.outliers._cells import even_scales
from outskirts.outliers._effects import Effects, join_effects, robust_weights
from outskirts.outliers._sample import FOLDS, Sample
from outskirts.predictors import (
    Embedding,
    GroupEffects,
    Imputer,
    RowSpace,
)
from outskirts.preprocessing.scaling import robust_scale

_LEVEL_GAP = 2.0  # The Manhattan distance between two levels.
_IMPUTED_ROWS, _DONORS = 8192, 256


def fit_space(sample: Sample, knee: float = 2.0, *, standardised: bool = False) -> RowSpace:
    """Within about `knee` spreads of the centre, a number keeps its proportions."""
    layout, judged = sample.layout, slice(sample.layout.n_judged)
    embedding = Embedding.robust(sample.rows[:, judged], layout.level_counts[judged], knee=knee)
    embedding = replace(embedding, n_columns=layout.width, limit=1e300)
    if layout.n_by:  # Groups differ in a skewed amount by a ratio, which a logarithm makes a shift.
        even, numbers = even_scales(sample), slice(layout.n_numbers)
        for part in ("centre", "scale", "knee", "gain"):
            getattr(embedding, part)[numbers] = getattr(even, part)[numbers]
    if standardised:
        embedding = embedding.standardised(sample.rows)
    features = embedding.transform(sample.rows)
    gain = _switch_gains(embedding, sample.rows, features)
    embedding, features = replace(embedding, gain=embedding.gain * gain), features * gain
    effects, within = _fit_effects(sample, features) if layout.n_by else ((), np.ones(len(gain)))
    within[embedding.levels >= 0] = 1
    points = features[:_IMPUTED_ROWS] / np.sqrt(within)
    imputer = Imputer.fit(points)
    donors = References(imputer.fill(points[:_DONORS].copy()), manhattan=True)
    return RowSpace(embedding, imputer, donors, effects, within)


def _switch_gains(embedding: Embedding, rows: Floats, features: Floats) -> Floats:
    """A number with two values is a switch, and counts no more than a change of level does.

    Among switches, a constant is taken for one that has not yet been on.
    """
    low, high = np.fmin.reduce(features), np.fmax.reduce(features)
    steps = np.where(((features > low) & (features < high)).any(axis=0), 0, high - low)
    if (is_switch := (steps > 0) & (embedding.levels < 0)).any():
        ends = np.array([np.fmin.reduce(rows), np.fmax.reduce(rows)])
        step = np.median(np.diff(ends[:, embedding.columns[is_switch]], axis=0))
        steps = np.where(low == high, embedding.transform(ends[:1] + step)[0] - low, steps)
    return _LEVEL_GAP / np.fmax(steps, _LEVEL_GAP)


def _fit_effects(sample: Sample, features: Floats) -> tuple[tuple[GroupEffects, ...], Floats]:
    """Take the groups' effects out of `features`. Give them, and the variance that is left."""
    layout, groups, effects = sample.layout, sample.groups, []
    middles = robust_scale(features)[0]
    for fold in range(FOLDS):
        rows = sample.learnt(fold)
        fitted = [
            _group_means(Effects(layout, groups[:, rows]), part)
            for part in (features[rows] - middles).T
        ]
        effects.append(found := join_effects(fitted, layout))
        found.shifts[: layout.level_counts[layout.n_judged] + 1] += middles
    for fold, found in enumerate(effects):
        features[rows := sample.scored(fold)] -= found.of(groups[:, rows])[0]
    return tuple(effects), robust_scale(features)[1].clip(0.03, 1) ** 2


def _group_means(effects: Effects, values: Floats) -> Effects:
    known = weights = 1.0 * (values == values)
    for _ in range(3):
        weights = robust_weights(left := effects.update(np.nan_to_num(values), weights), known)[0]
    # Some groups vary more than others, as the stores do in a holiday week.
    squares = np.minimum(left**2, np.quantile(left**2, 0.99))
    scatter = effects.like()
    scatter.update(squares - squares.mean(), known)
    effects.variances += np.maximum(scatter.shifts, 0)
    return effects
