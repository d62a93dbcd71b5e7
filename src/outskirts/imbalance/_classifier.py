"""What the classifiers share: calibration out of bag, and a decision that weighs the costs."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from outskirts._core.arrays import Floats, Indices
from outskirts._core.stored import require, require_array
from outskirts._core.threads import map_ranges
from outskirts.imbalance._blend import Blend, decision_weights
from outskirts.imbalance._labelled import LabelledEstimator
from outskirts.imbalance._trees import Trees

_LEAST_SCORED_ROWS = 256


class RareClassifier(ClassifierMixin, LabelledEstimator):
    """A subclass's `fit` sets `trees_` and calls `_calibrate`."""

    trees_: Trees

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, calibrated to the class shares seen in training."""
        matrix = self._matrix(X)

        def chances(start: int, stop: int) -> Floats:
            return self.blend_.probabilities(self._scores(matrix, np.arange(start, stop)))

        return np.concatenate(self._map_rows(chances, len(matrix)))

    def predict(self, X: Any) -> np.ndarray:
        """Give the class that costs least to choose, which need not be the likeliest."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: Floats) -> np.ndarray:
        """Turn what `predict_proba` gave into what `predict` would."""
        return self.classes_[(probabilities * self.decision_weights_).argmax(axis=1)]

    @property
    def threshold_(self) -> float:
        """With two classes, the probability of `classes_[1]` above which it is predicted."""
        if len(self.classes_) != 2:
            raise AttributeError("With more than two classes, see decision_weights_.")
        return float(self.decision_weights_[0] / self.decision_weights_.sum())

    def check_stored(self) -> None:
        super().check_stored()
        require(isinstance(self.trees_, Trees) and isinstance(self.blend_, Blend), "the trees")
        self.trees_.check_shape(self.n_features_in_, len(self.classes_))
        decision = self.decision_weights_, self.class_costs_
        for by_class in (*decision, self.class_shares_, self.blend_.offsets):
            require_array(by_class, np.float64, self.classes_.shape, finite=True)

    def _map_rows(self, task: Any, size: int) -> list[Any]:
        return map_ranges(task, size, self.n_jobs, grain=_LEAST_SCORED_ROWS)

    def _scores(self, matrix: Floats, rows: Indices) -> Floats:
        """Give scores by member, row and class."""
        return vote_scores(self.trees_.vote(matrix, rows))[None]

    def _calibrate(
        self, scores: Floats, labels: Indices, weights: Floats, costs: Floats, mix: Floats
    ) -> None:
        totals = np.bincount(labels, weights, len(costs))
        self.class_shares_, self.class_costs_ = totals / totals.sum(), costs
        self.blend_ = Blend.learn(scores, labels, weights, mix)
        chances = self.blend_.probabilities(scores)
        self.decision_weights_ = decision_weights(chances, labels, weights, costs)


def vote_scores(shares: Floats) -> Floats:
    """Stretch votes near 0 and 1, where a small change in them means most."""
    return np.sqrt(shares)
