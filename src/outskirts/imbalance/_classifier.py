"""What the classifiers share: calibration out of bag, and a decision that weighs the costs."""

from typing import Annotated, Any

import numpy as np
from sklearn.base import ClassifierMixin

from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import Has, Range, Rule, Shape
from outskirts._core.threads import map_ranges
from outskirts.imbalance._blend import decision_weights, fit_blend
from outskirts.imbalance._labelled import LabelledEstimator
from outskirts.imbalance._levels import recode
from outskirts.predictors import Blend, DecisionTrees, in_words
from outskirts.preprocessing import validate_table

_LEAST_SCORED_ROWS = 256
_EXPLAINED_CELLS, _MOST_EXPLAINED_ROWS = 2**19, 1024  # At a time, to bound the memory.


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

    def explain(self, X: Any) -> Floats:
        """Give each column's signed contribution to each row's log odds.

        With two classes the shape is (n_rows, n_features), and a row's sum plus `baseline_` is the
        log odds of `classes_[1]`. With more there is a last axis of classes, and the softmax of
        those sums is `predict_proba`.
        """
        matrix = self._matrix(X)

        def of_rows(rows: Indices) -> Floats:
            return _contrast(self._contributions(matrix, rows)[1])

        return np.concatenate(self._map_batches(of_rows, len(matrix)))

    def reasons(self, X: Any) -> list[str]:
        """Name the cells that do most to give each row its predicted class.

        That costs more than predicting, so on a long table pass only the rows of interest.
        """
        cells = validate_table(self, X, reset=False)
        matrix, classes = recode(cells, self.level_codes_), len(self.classes_)

        def of_rows(rows: Indices) -> list[str]:
            probabilities = self.blend_.probabilities(self._scores(matrix, rows))
            chosen = (probabilities * self.decision_weights_).argmax(axis=1)
            parts = self._contributions(matrix, rows)[1]
            own = parts[np.arange(len(rows)), :, chosen]
            others = (parts.sum(axis=2) - own) / (classes - 1)
            return in_words(self.encoding_, cells[rows], own - others)

        return [reason for some in self._map_batches(of_rows, len(matrix)) for reason in some]

    @property
    def baseline_(self) -> Any:
        """The log odds to which `explain` adds each column's contribution."""
        any_row = np.zeros((1, self.n_features_in_))
        return _contrast(self._contributions(any_row, np.arange(1))[0])[()]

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
        if not self.blend_.slopes[0]:
            return np.zeros((1, len(rows), len(self.classes_)))
        return DecisionTrees.scores_of(self.trees_.vote(matrix, rows))[None]

    def _explanations(self, matrix: Floats, rows: Indices) -> list[tuple[Floats, Floats]]:
        """Split each member of `_scores` into a baseline, and parts by row, column and class."""
        return [self.trees_.explain(matrix, rows)]

    def _contributions(self, matrix: Floats, rows: Indices) -> tuple[Floats, Floats]:
        """Blend the members' baselines and parts as their scores are blended."""
        baseline, total = self.blend_.offsets, np.zeros((len(rows), matrix.shape[1], 1))
        members = zip(self.blend_.slopes, self._explanations(matrix, rows), strict=False)
        for slope, (start, parts) in members:
            baseline, total = baseline + slope * start, total + slope * parts
        return baseline, total

    def _map_batches(self, task: Any, size: int) -> list[Any]:
        """Call `task(rows)` on batches that are small enough to explain."""
        fitting = _EXPLAINED_CELLS // (self.n_features_in_ * len(self.classes_))
        step = min(max(fitting, 1), _MOST_EXPLAINED_ROWS)

        def of_range(start: int, stop: int) -> list[Any]:
            return [task(np.arange(i, min(i + step, stop))) for i in range(start, stop, step)]

        return [found for some in self._map_rows(of_range, size) for found in some]

    def _calibrate(
        self, scores: Floats, labels: Indices, weights: Floats, costs: Floats, mix: Floats
    ) -> None:
        totals = np.bincount(labels, weights, len(costs))
        self.class_shares_, self.class_costs_ = totals / totals.sum(), costs
        self.blend_ = fit_blend(scores, labels, weights, mix)
        probabilities = self.blend_.probabilities(scores)
        self.decision_weights_ = decision_weights(probabilities, labels, weights, costs)


def _contrast(scores: Floats) -> Any:
    """Set each class of the last axis against the mean, or the second of two against the first."""
    if scores.shape[-1] == 2:
        return scores[..., 1] - scores[..., 0]
    return scores - scores.mean(axis=-1, keepdims=True)
