"""Encoded rows as features on one scale: the one place where levels become one-hot."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Shape, Size
from outskirts.preprocessing.scaling import robust_scale


class Embedding(Predictor):
    """A feature is a column's number, or 1 or 0 for one of its levels, centred and scaled.

    It keeps its proportions within about `knee` scales of the centre, and is compressed with asinh
    beyond. A missing cell's features are NaN.
    """

    n_columns: Annotated[int, Size("columns")]
    columns: Annotated[Indices, Shape("features"), Range(least=0, below="columns")]
    levels: Annotated[Indices, Shape("features")]  # -1 for a number.
    centre: Annotated[Floats, Shape("features")]
    scale: Annotated[Floats, Shape("features"), Range(above=0)]
    knee: Annotated[Floats, Shape("features"), Range(above=0), ANY_FLOAT]  # inf compresses nothing.
    gain: Annotated[Floats, Shape("features"), Range(above=0)]  # The last step multiplies by this.
    limit: Annotated[float, Range(above=0)] = 1e30  # In scales. Farther values are pulled in.

    @classmethod
    def robust(
        cls,
        matrix: Floats,
        level_counts: Indices | None = None,
        *,
        knee: float = np.inf,
        most_levels: int = 32,
    ) -> Self:
        """Scale each number robustly, and mark the commonest levels of each category.

        `level_counts` is 0 for a column of numbers. Numbers come first among the features.
        """
        counts = np.zeros(matrix.shape[1], np.int64) if level_counts is None else level_counts
        numbers = np.flatnonzero(counts == 0)
        centre, scale = robust_scale(matrix[:, numbers] if counts.any() else matrix)
        columns, levels, shares = [numbers], [np.full(len(numbers), -1)], [centre]
        for j in np.flatnonzero(counts):
            codes = matrix[~np.isnan(matrix[:, j]), j].astype(np.int64)
            found = np.bincount(codes, minlength=counts[j]) / max(len(codes), 1)
            levels.append(common := np.argsort(-found, kind="stable")[:most_levels])
            columns.append(np.full(len(common), j))
            shares.append(found[common])
        is_level = np.concatenate(levels) >= 0
        return cls(
            matrix.shape[1],
            columns=np.concatenate(columns),
            levels=np.concatenate(levels),
            centre=np.concatenate(shares),
            scale=np.append(scale, np.ones(is_level.sum())),
            knee=np.where(is_level, np.inf, knee),
            gain=np.ones(len(is_level)),
        )

    @property
    def n_features(self) -> int:
        return len(self.columns)

    def transform(self, matrix: Floats) -> Floats:
        features = matrix.take(self.columns, axis=1)
        if (is_level := self.levels >= 0).any():
            codes = features[:, is_level]
            features[:, is_level] = np.where(codes == codes, codes == self.levels[is_level], np.nan)
        bent = np.isfinite(self.knee)
        knee = np.where(bent, self.knee, 1)
        with np.errstate(over="ignore"):
            features -= self.centre
            features /= self.scale * knee
        np.clip(features, -self.limit, self.limit, out=features)
        if bent.all():
            np.arcsinh(features, out=features)
        elif bent.any():
            features[:, bent] = np.arcsinh(features[:, bent])
        features *= knee * self.gain
        return features

    def restore(self, values: Floats, features: Indices | slice = slice(None)) -> Floats:
        """Give values of these features in their columns' own units."""
        knee, values = self.knee[features], values / self.gain[features]
        with np.errstate(over="ignore", invalid="ignore"):
            straight = np.where(np.isfinite(knee), knee * np.sinh(values / knee), values)
            return self.centre[features] + self.scale[features] * straight

    def standardised(self, matrix: Floats) -> Self:
        """Set the gains so that each number's feature varies by 1 over these rows."""
        features = self.transform(matrix)
        known = np.maximum((features == features).sum(axis=0), 1)
        offsets = features - np.nansum(features, axis=0) / known
        spread = np.sqrt(np.nansum(np.square(offsets), axis=0) / known)
        varies = (spread > 0) & (self.levels < 0)
        return replace(self, gain=self.gain / np.where(varies, spread, 1))
