"""Fill missing features from a row's other features."""

from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.schema import Predictor, Range, Shape

_TRENDS, _BLOCK = 8, 8192


class Imputer(Predictor):
    """A low-rank model of centred features. A row's known cells say where it lies on each trend."""

    trends: Annotated[Floats, Shape("features", "trends"), Range(above=-1e30, below=1e30)]
    ridge: Annotated[float, Range(least=1e-6, most=1e6)] = 0.1

    @classmethod
    def fit(cls, features: Floats) -> Self:
        """Find the leading principal axes, each as long as the spread along it."""
        points = np.clip(np.nan_to_num(features), -5, 5)
        basis = np.random.default_rng(0).normal(size=(points.shape[1], _TRENDS))
        for _ in range(3):
            basis = points.T @ np.linalg.qr(points @ basis)[0]
        return cls(basis / np.sqrt(len(points)))

    @property
    def n_features(self) -> int:
        return len(self.trends)

    def fill(self, features: Floats) -> Floats:
        """Fill `features` in place, by ridge regression of the known cells on the trends."""
        missing, width = np.isnan(features), self.trends.shape[1]
        if not len(gappy := np.flatnonzero(missing.any(axis=1))):
            return features
        features[missing] = 0
        products = (self.trends[:, :, None] * self.trends[:, None]).reshape(-1, width**2)
        ridge = self.ridge + 1e-12 * np.square(self.trends).sum()  # Never lost to rounding.
        for rows in np.split(gappy, range(_BLOCK, len(gappy), _BLOCK)):
            grams = ((1.0 - missing[rows]) @ products).reshape(-1, width, width)
            loads = (features[rows] @ self.trends)[:, :, None]
            places = np.linalg.solve(grams + ridge * np.eye(width), loads)[:, :, 0]
            features[rows] += missing[rows] * (places @ self.trends.T)
        return features
