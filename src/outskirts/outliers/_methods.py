"""One classic detector in the place of the ensemble."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.stored import require
from outskirts.outliers._isolation_forest import IsolationForest
from outskirts.outliers._neighbor_detectors import KNN, LOF, ReverseKNN

METHODS = {"forest": IsolationForest, "knn": KNN, "lof": LOF, "reverse": ReverseKNN}


@dataclass(frozen=True, eq=False)
class Method:
    """A fitted detector, with its scores on the ensemble's scale: 0 is typical and 1 its cut."""

    detector: Any
    middle: float

    @classmethod
    def learn(cls, name: str, rows: Floats, seed: int, n_jobs: int | None) -> Self:
        detector = METHODS[name](n_jobs=n_jobs)
        if name == "forest":
            detector.set_params(random_state=seed)
        middle = float(np.median(detector.fit(rows).outlier_scores_))
        return cls(detector.set_params(n_jobs=1), middle)  # Its caller shares out the rows.

    @property
    def width(self) -> int:
        return self.detector.n_features_in_

    def score(self, rows: Floats) -> Floats:
        unit = max(-self.detector.offset_ - self.middle, 1e-9)
        return (-self.detector.score_samples(rows) - self.middle) / unit

    def check_stored(self) -> None:
        require(type(self.detector) in METHODS.values(), "the detector")
        require(isinstance(self.middle, float), "the usual score")
        self.detector.check_stored()
