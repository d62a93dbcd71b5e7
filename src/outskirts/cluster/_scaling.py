"""Columns in unlike units, categories and missing cells, as points with comparable axes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts._core.stored import require, require_array

_MOST_LEVELS = 32  # Rarer levels get no axis, and so count as one.
_TRENDS, _TREND_ROWS = 8, 2000
_FARTHEST = 1e30  # Spreads.
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Scaling:
    """One axis per column of numbers, and one per common level of a category."""

    columns: Indices  # Where each axis comes from.
    levels: Indices  # The level that it marks, or -1 for a number.
    centres: Floats
    spreads: Floats
    trends: Floats  # How the axes move together, for guessing a missing cell from the rest.
    standardize: bool  # Otherwise numbers keep their units.

    @classmethod
    def learn(cls, table: Floats, level_counts: Indices, standardize: bool) -> Self:
        """Learn from an encoded table, in which `level_counts` is 0 for a column of numbers."""
        few = table[spread_sample(len(table), _TREND_ROWS, seed=0)]
        pairs = zip(table.T if standardize else few.T, table.T, level_counts, strict=True)
        axes = [
            (position, *axis)
            for position, (numbers, codes, count) in enumerate(pairs)
            for axis in (_level_axes(codes) if count else _number_axes(numbers))
        ]
        columns, levels, centres, spreads = map(np.array, zip(*axes, strict=True))
        plain = cls(columns, levels, centres, spreads, np.zeros((len(axes), 1)), standardize=True)
        trends = _trends(np.clip(plain.transform(few), -5, 5))
        return replace(plain, trends=trends, standardize=standardize)

    def transform(self, table: Floats) -> Floats:
        marks = self.levels >= 0
        if not (self.standardize or marks.any() or np.isnan(table).any()):
            return table
        cells = np.take(table, self.columns, axis=1)
        missing = np.isnan(cells)
        cells[:, marks] = cells[:, marks] == self.levels[marks]
        with np.errstate(over="ignore"):
            points = np.clip((cells - self.centres) / self.spreads, -_FARTHEST, _FARTHEST)
        points[missing] = 0
        gappy = np.flatnonzero(missing.any(axis=1))
        for start in range(0, len(gappy), _BLOCK):
            rows = gappy[start : start + _BLOCK]
            points[rows] += missing[rows] * self._guess(points[rows], 1.0 - missing[rows])
        if self.standardize:
            return points
        return np.where(missing, points * self.spreads + self.centres, cells)

    def check_stored(self) -> None:
        require_array(self.columns, np.int64, (None,), within=range(2**31))
        require(len(self.columns), "the list of axes")
        require_array(self.levels, np.int64, self.columns.shape)
        require_array(self.centres, np.float64, self.columns.shape, finite=True)
        require_array(self.spreads, np.float64, self.columns.shape, finite=True)
        require_array(self.trends, np.float64, (len(self.columns), None), finite=True)
        require(self.spreads.min() > 0, "a column's spread")

    def _guess(self, points: Floats, present: Floats) -> Floats:
        """Fit each row's present cells with the trends, by ridge regression."""
        width = self.trends.shape[1]
        products = (self.trends[:, :, None] * self.trends[:, None]).reshape(-1, width**2)
        grams = (present @ products).reshape(-1, width, width) + 0.1 * np.eye(width)
        return np.linalg.solve(grams, (points @ self.trends)[:, :, None])[:, :, 0] @ self.trends.T


def _trends(points: Floats) -> Floats:
    """Give the leading principal axes, each as long as the spread along it."""
    basis = np.random.default_rng(0).normal(size=(points.shape[1], _TRENDS))
    for _ in range(3):
        basis = points.T @ np.linalg.qr(points @ basis)[0]
    return basis / np.sqrt(len(points))


def _number_axes(values: Floats) -> list[tuple[int, float, float]]:
    """Standardise, with the outer hundredths pulled in so that a few wild cells set no scale."""
    values = values[~np.isnan(values)]
    if not len(values):
        return [(-1, 0.0, 1.0)]
    low, high = (
        np.quantile(values, 0.01, method="higher"),
        np.quantile(values, 0.99, method="lower"),
    )
    if low < high:
        values = np.clip(values, low, high)
    size = np.abs(values).max() or 1.0  # Squares of the values themselves could overflow.
    if values.min() == values.max():
        return [(-1, values[0], size)]
    return [(-1, (values / size).mean() * size, (values / size).std() * size)]


def _level_axes(codes: Floats) -> list[tuple[int, float, float]]:
    """Put two levels 2 apart, as a standardised column of zeros and ones would."""
    codes = codes[~np.isnan(codes)]
    shares = np.bincount(codes.astype(np.int64)) / len(codes)
    common = np.argsort(-shares, kind="stable")[:_MOST_LEVELS]
    return [(level, shares[level], np.sqrt(0.5)) for level in common]
