"""What a `Detector` holds."""

from abc import ABC, abstractmethod
from typing import Any

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.schema import Predictor
from outskirts.predictors._detection.wording import Cause
from outskirts.preprocessing import Encoding


class RowScorer(Predictor, ABC):
    """Scores and explains the rows of an encoded table."""

    has_causes = False

    @abstractmethod
    def reads(self, encoding: Encoding) -> bool:
        """Tell whether this was fitted to such columns and levels."""

    @abstractmethod
    def score(self, matrix: Floats, n_jobs: int | None) -> Floats:
        """Give each row's score. Higher is more outlying."""

    @abstractmethod
    def explain(self, matrix: Floats, encoding: Encoding, n_jobs: int | None) -> Floats:
        """Give each column's share of each row's score."""

    def reasons(self, X: Any, matrix: Floats, encoding: Encoding, n_jobs: int | None) -> list[str]:
        """Put each row's score into words. `X` has the text of levels that training never saw."""
        causes = self.causes(X, matrix, encoding, n_jobs)
        return [". ".join(cause.text for cause in row) for row in causes]

    def causes(
        self, X: Any, matrix: Floats, encoding: Encoding, n_jobs: int | None
    ) -> list[list[Cause]]:
        """Give at least one cause for each row, with the strongest first."""
        raise InputError("A model from outskirts 0.1 gives reasons only as text. Fit it again.")
