"""The default detector, for tables as they are."""

from dataclasses import replace
from importlib import import_module
from typing import Annotated, Any, Self

import numpy as np
from sklearn.utils import Tags

from outskirts._core.arrays import Floats
from outskirts._core.calibration import choose_threshold
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Rule
from outskirts._core.validation import draw_seed, require_share
from outskirts.predictors import RowScorer, TableModel
from outskirts.preprocessing import Encoding, validate_table

_SAMPLE_CELLS, _POOL_ROWS, _EXAMPLES = 2**19, 8192, 1024
METHODS = ("forest", "knn", "lof", "reverse")
_GROSS = 1.5  # Training rows that score above this are no guide to how normal rows score.
_TAIL_ROWS = 10


class Detector(OutlierDetector, TableModel):
    """Find the rows that do not belong, and say why.

    It takes numbers in any units, categories and missing cells. Typical rows score near 0 in
    `outlier_scores_`, and by default a row is flagged above 1, which clean data seldom reaches.

    Parameters
    ----------
    method : "ensemble", or one detector alone: "forest", "knn", "lof" or "reverse".
    contamination : "auto", or the share of the training rows to flag.
    false_alarm_rate : The share of normal rows that may be flagged, instead of `contamination`.
    random_state : Chooses the reference rows. The default makes a rerun repeat.
    n_jobs : The number of threads. By default, one for each core.
    """

    encoding_: Annotated[Encoding, Has(width="columns")]
    scorer_: Annotated[RowScorer, Rule(lambda d: d.scorer_.reads(d.encoding_))]

    def __init__(
        self,
        *,
        method: str = "ensemble",
        contamination: float | str = "auto",
        false_alarm_rate: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.contamination = contamination
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn what is normal from a sample of the rows, and score them all."""
        self._check_parameters()
        matrix = validate_table(self, X)
        seed = draw_seed(self.random_state)
        size = min(len(matrix), max(_POOL_ROWS, _SAMPLE_CELLS // matrix.shape[1]))
        drawn = np.random.default_rng(seed).choice(len(matrix), size, replace=False)
        drawn = np.tile(drawn, -(-4 // size))  # Neighbours need a few rows, if only copies.
        sample = matrix[drawn]
        fit = import_module("outskirts.persist.format1._detector.fit").fit
        scorer = fit(matrix, sample, self.encoding_, self.method, seed, self.n_jobs)
        self.outlier_scores_ = scores = scorer.score(matrix, self.n_jobs)
        self.offset_ = -choose_threshold(scores, self.contamination, lambda: self._cut(scores))
        normal = scores[drawn] <= max(-self.offset_, scores[drawn].min())
        self.scorer_ = replace(scorer, examples=sample[normal][:_EXAMPLES].copy())
        return self

    def score_samples(self, X: Any) -> Floats:
        """Give each row's score. Higher is more normal."""
        matrix = validate_table(self, X, reset=False)
        return -self.scorer_.score(matrix, self.n_jobs)

    def explain(self, X: Any) -> Floats:
        """Give each column's share of the blame for each row. A row's shares add up to 1."""
        matrix = validate_table(self, X, reset=False)
        return self.scorer_.explain(matrix, self.encoding_, self.n_jobs)

    def reasons(self, X: Any) -> list[str]:
        """Say what is most unusual about each row, in the table's own names and units.

        Every row gets a reason, flagged or not. That costs more than scoring, so on a long table
        pass only the flagged rows.
        """
        matrix = validate_table(self, X, reset=False)
        return self.scorer_.reasons(X, matrix, self.encoding_, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_parameters(self) -> None:
        if self.method not in ("ensemble", *METHODS):
            choices = ", ".join(["ensemble", *METHODS])
            raise InputError(f"method must be one of {choices}, not {self.method!r}.")
        if self.false_alarm_rate is not None:
            require_share("false_alarm_rate", self.false_alarm_rate, most=0.5)
            if self.contamination != "auto":
                raise InputError("Give either the contamination or the false-alarm rate, not both.")

    def _cut(self, scores: Floats) -> float:
        """Give 1, or the score that normal rows pass at the false-alarm rate."""
        if self.false_alarm_rate is None:
            return 1.0
        normal = scores[scores <= max(_GROSS, np.median(scores))]
        seen = min(0.5, max(self.false_alarm_rate, _TAIL_ROWS / len(normal)))
        cut = np.quantile(normal, 1 - seen, method="higher")
        # A rate too low to observe is reached by extending the tail as an exponential.
        decay = (normal[normal >= cut] - cut).mean()
        return float(cut + decay * np.log(seen / self.false_alarm_rate))
