"""Estimate how each group differs, borrowing from the rest where a group is small."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts.predictors import GroupEffects, Layout

_SWEEPS = 3  # One column's effects are noise to another's, until they are taken out.
_ATTESTED, _CLEAR = 2.5, 3.0  # In rows, and in standard errors.


def _shrunk_means(
    slots: Indices, values: Floats, weights: Floats, size: int
) -> tuple[Floats, Floats]:
    """Give each slot's mean and that mean's variance, by empirical Bayes with a prior about 0."""
    counts, sums = (np.bincount(slots, part, size) for part in (weights, weights * values))
    seen, total = counts > 0, weights.sum() + 1e-12
    squares, explained = weights @ values**2, (sums[seen] ** 2 / counts[seen]).sum()
    # One more row's worth of the whole variance keeps this sound when every group has one row.
    spare = max(total - counts[seen].clip(max=1).sum(), 0)
    within = (max(squares - explained, 0) + squares / total) / (spare + 1) + 1e-9
    between = max(explained - seen.sum() * within, 0) / total
    # A well-attested group may lie far outside the others' spread, as a holiday week does.
    own = (sums**2 - _CLEAR**2 * within * counts) / np.maximum(counts, _ATTESTED) ** 2
    prior = np.maximum(between, own * (counts >= _ATTESTED))
    shrinkage = prior / (counts * prior + within)
    return sums * shrinkage, within * shrinkage


class Effects:
    """One number's shift for each level of the grouping columns, fitted by backfitting."""

    def __init__(self, layout: Layout, groups: Indices) -> None:
        self.shifts, self.variances = np.zeros((2, layout.n_groups))
        self._layout, self._groups = layout, groups
        self._ends = np.cumsum([0, *(layout.level_counts[layout.n_judged :] + 1)])

    @property
    def fitted(self) -> Floats:
        return self.shifts[self._groups].sum(axis=0)

    def like(self) -> "Effects":
        return Effects(self._layout, self._groups)

    def update(self, residuals: Floats, weights: Floats) -> Floats:
        """Refit each grouping column's effects in turn, and give what is left of `residuals`."""
        left = residuals - self.fitted
        columns = list(zip(self._groups, pairwise(self._ends), strict=True))
        for slots, (start, stop) in columns * (_SWEEPS if columns[1:] else 1):
            left += self.shifts[slots]
            counted = weights * (slots < stop - 1)  # Rows with no level are not a group.
            found = _shrunk_means(slots - start, left, counted, stop - start)
            self.shifts[start:stop], self.variances[start:stop] = found
            left -= self.shifts[slots]
        return left


def join_effects(effects: Sequence[Effects], layout: Layout) -> GroupEffects:
    parts = np.array([[each.shifts, each.variances] for each in effects], np.float32)
    return GroupEffects(*parts.reshape(len(effects), 2, layout.n_groups).transpose(1, 2, 0).copy())


def robust_weights(residuals: Floats, weights: Floats) -> tuple[Floats, float]:
    """Give Cauchy's weights, under which a wild row has no say, and the residuals' usual size."""
    sizes = abs(residuals)
    counted = sizes[weights > 0]
    if not len(counted):
        return weights, 1.0
    most = np.partition(counted, place := int(0.9 * len(counted)))[place]
    usual = max(float(np.minimum(counted, most).mean()), 0.003)
    return weights / (1 + (sizes / (3 * usual)) ** 2), usual
