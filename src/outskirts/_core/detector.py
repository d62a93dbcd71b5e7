"""What every outlier detector derives from its scores."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, OPTIONAL, Shape


class OutlierDetector(OutlierMixin, BaseEstimator):
    """A subclass gives `score_samples`, and a `fit` that sets `offset_` and `outlier_scores_`."""

    offset_: float
    outlier_scores_: Annotated[Floats, Shape("scored rows"), ANY_FLOAT, OPTIONAL]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Give each row's margin from the threshold: negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Indices:
        """Give -1 for each outlier and 1 for each normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: ArrayLike, y: None = None, **fit_params: object) -> Indices:
        """Fit, and label the training rows without scoring them a second time."""
        self.fit(X, **fit_params)
        return np.where(-self.outlier_scores_ < self.offset_, -1, 1)
