"""What the classifiers share: calibration out of bag, and a decision that weighs the costs."""

from typing import Annotated, Any

import numpy as np
from sklearn.base import ClassifierMixin

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Has, Range, Rule, Shape
from outskirts._core.threads import map_ranges
from outskirts.imbalance._blend import decision_weights, fit_blend
from outskirts.imbalance._labelled import LabelledEstimator
from outskirts.predictors import Blend, DecisionTrees

_LEAST_SCORED_ROWS = 256


class RareClassifier(ClassifierMixin, LabelledEstimator):
    """A subclass's `fit` sets `trees_` and calls `_calibrate`."""

    trees_: Annotated[
        DecisionTrees,
        Has(n_classes="classes"),
        Rule(lambda model: (model.trees_.columns < model.n_features_in_).all()),
    ]
    blend_: Annotated[Blend, Has(n_classes="classes")]
    class_shares_: Annotated[Floats, Shape("classes"), Range(least=0, most=1)]
    class_costs_: Annotated[Floats, Shape("classes"), Range(above=0)]
    decision_weights_: Annotated[
        Floats,
        Shape("classes"),
        Range(least=0, most=1),
        Rule(lambda model: model.decision_weights_.any()),
    ]

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, calibrated to the class shares seen in training."""
        matrix = self._matrix(X)

        def of_range(start: int, stop: int) -> Floats:
            return self.blend_.probabilities(self._scores(matrix, np.arange(start, stop)))

        return np.concatenate(self._map_rows(of_range, len(matrix)))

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

    def _map_rows(self, task: Any, size: int) -> list[Any]:
        return map_ranges(task, size, self.n_jobs, grain=_LEAST_SCORED_ROWS)

    def _scores(self, matrix: Floats, rows: Indices) -> Floats:
        """Give scores by member, row and class."""
        return DecisionTrees.scores_of(self.trees_.vote(matrix, rows))[None]

    def _calibrate(
        self, scores: Floats, labels: Indices, weights: Floats, costs: Floats, mix: Floats
    ) -> None:
        totals = np.bincount(labels, weights, len(costs))
        self.class_shares_, self.class_costs_ = totals / totals.sum(), costs
        self.blend_ = fit_blend(scores, labels, weights, mix)
        probabilities = self.blend_.probabilities(scores)
        self.decision_weights_ = decision_weights(probabilities, labels, weights, costs)
