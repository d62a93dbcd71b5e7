"""The default detector, for tables as they are."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from outskirts._core.arrays import Floats
from outskirts._core.calibration import choose_threshold
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.stored import require, require_array
from outskirts._core.threads import map_ranges
from outskirts._core.validation import draw_seed, require_share
from outskirts.outliers._blame import Blamer
from outskirts.outliers._ensemble import Ensemble
from outskirts.outliers._methods import METHODS, Method
from outskirts.outliers._rarity import Rarity
from outskirts.outliers._reasons import write_reasons
from outskirts.outliers._relations import Filler
from outskirts.outliers._space import Space
from outskirts.preprocessing import Encoding, validate_table

_SAMPLE_CELLS, _POOL_ROWS, _EXAMPLES = 2**19, 8192, 1024
_CHUNK_CELLS, _LEAST_CHUNK_ROWS = 2**17, 256
_GROSS = 1.5  # Training rows that score above this are no guide to how normal rows score.
_TAIL_ROWS = 10


class Detector(OutlierDetector):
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

    encoding_: Encoding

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
        self.rarity_ = Rarity.learn(matrix, sample, self.encoding_.level_counts)
        self.space_ = Space.learn(sample, self.encoding_.is_category)
        pool = self.space_.embed(sample[:_POOL_ROWS])
        self.filler_ = Filler.learn(pool)
        self.scorer_: Ensemble | Method
        if self.method == "ensemble":
            self.scorer_ = Ensemble.learn(pool, self.filler_, seed, self.n_jobs)
        else:
            self.scorer_ = Method.learn(self.method, self._features(sample), seed, self.n_jobs)
        self.outlier_scores_ = scores = self._score(matrix)
        self.offset_ = -choose_threshold(scores, self.contamination, lambda: self._cut(scores))
        normal = scores[drawn] <= max(-self.offset_, scores[drawn].min())
        self.examples_ = sample[normal][:_EXAMPLES].copy()
        return self

    def score_samples(self, X: Any) -> Floats:
        """Give each row's score. Higher is more normal."""
        return -self._score(validate_table(self, X, reset=False))

    def explain(self, X: Any) -> Floats:
        """Give each column's share of the blame for each row. A row's shares add up to 1."""
        matrix = validate_table(self, X, reset=False)
        return self._blamer().blame(matrix, self.n_jobs).shares

    def reasons(self, X: Any) -> list[str]:
        """Say what is most unusual about each row, in the table's own names and units.

        Every row gets a reason, flagged or not. That costs more than scoring, so on a long table
        pass only the flagged rows.
        """
        matrix = validate_table(self, X, reset=False)
        blamer = self._blamer()
        return write_reasons(X, matrix, blamer.blame(matrix, self.n_jobs), blamer)

    def check_stored(self) -> None:
        kinds = {"encoding_": Encoding, "rarity_": Rarity, "space_": Space, "filler_": Filler}
        for name, kind in kinds.items():
            require(isinstance(getattr(self, name), kind), name.rstrip("_"))
        require(isinstance(self.scorer_, Ensemble | Method), "the scorer")
        require(isinstance(self.offset_, float), "the threshold")
        width = len(self.encoding_.names)
        require(width == self.n_features_in_, "the number of columns")
        require_array(self.examples_, np.float64, (None, width))
        require(0 < len(self.examples_) <= _EXAMPLES, "the list of examples")
        for columns in (self.space_.numbers, self.space_.categories, self.rarity_.columns):
            require_array(columns, np.int64, (None,), within=range(width))
        widths = {self.space_.width, len(self.filler_.donors), self.scorer_.width}
        require(len(widths) == 1, "the number of features")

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

    def _features(self, matrix: Floats) -> Floats:
        return self.filler_.fill(self.space_.embed(matrix))

    def _score(self, matrix: Floats) -> Floats:
        scores = np.empty(len(matrix))
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // max(16, self.space_.width))

        def score_range(first: int, stop: int) -> None:
            for start in range(first, stop, step):
                rows = matrix[start : min(start + step, stop)]
                found = self.scorer_.score(self._features(rows))
                if len(self.rarity_.columns):
                    rare = self.rarity_.score_cells(rows).max(axis=1)
                    found = np.where(rare > 0, rare + np.maximum(found, 0), found)
                scores[start : start + len(rows)] = found

        map_ranges(score_range, len(matrix), self.n_jobs, grain=step // 2)
        return scores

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

    def _blamer(self) -> Blamer:
        """Prepare on first use, which a caller who wants only scores never pays for."""
        blamer = getattr(self, "_made_blamer", None)
        if blamer is None or blamer.examples is not self.examples_:
            parts = self.encoding_, self.space_, self.filler_, self.rarity_
            blamer = self._made_blamer = Blamer(self.examples_, *parts)
        return blamer
