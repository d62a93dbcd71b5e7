"""The default detector, for tables as they are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.calibration import DEFAULT_RATE, alarm_threshold, choose_threshold
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts._core.schema import OPTIONAL, Has, Rule
from outskirts._core.validation import draw_seed, require_share
from outskirts.outliers._answers import doubted, learn_answers
from outskirts.outliers._findings import Finding, findings_of
from outskirts.outliers._fit import fit_scorer
from outskirts.outliers._rare import CLASSIC
from outskirts.predictors import (
    AnsweredScorer,
    Calibration,
    Cause,
    ModelCard,
    RowScorer,
    Seen,
    TableModel,
    TableScorer,
)
from outskirts.preprocessing import Encoding, as_frame, as_text, validate_table

_CLEAN_SHARE, _GROSS = 0.01, 1.7  # Clean tables have fewer rows above 1, and none above this.


_CALIBRATED_ROWS, _FLATTERED_ROWS = 100_000, 50


class Detector(OutlierDetector, TableModel):
    """Find the wrong values and the rare rows of a table, and say why.

    It takes numbers in any units, categories and missing cells. Typical rows score near 0 in
    `outlier_scores_`, and by default a row is flagged above 1, which clean data seldom reaches.

    Parameters
    ----------
    look_for : {"both", "errors", "rare"}, default="both"
        An error is a value that contradicts the rest of its row. A rare row is unlike most others.
    by : str, int or list of those, optional
        Columns that say which store, customer or day a row belongs to. A row is judged against its
        own groups, and a small or new group borrows from the rest.
    novelty : bool, default=False
        Whether the training rows are known to be good. Then any row unlike them is an outlier, at a
        false-alarm rate of 0.01 by default, and `p_values` is available.
    method : {"ensemble", "forest", "knn", "lof", "reverse"}, default="ensemble"
        A classic detector scores alone, with the same scaling and reasons.
    contamination : float or "auto", default="auto"
        The share of the training rows to flag.
    false_alarm_rate : float, optional
        The share of new normal rows that may be flagged, instead of `contamination`.
    random_state : int, RandomState or Generator, default=0
        Chooses the rows that are learnt from. The default makes a rerun repeat.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        Each training row's score, from models that did not learn from it.
    offset_ : float
        Rows whose `score_samples` is below this are outliers.
    findings_ : list of Finding
        Groups of values that stand apart from their column, such as weights in another unit.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import Detector
    >>> rng = np.random.default_rng(0)
    >>> speed = rng.uniform(1000, 3000, 500)
    >>> X = np.c_[speed, 80 - speed / 50 + rng.normal(size=500)]
    >>> detector = Detector().fit(X)
    >>> detector.predict([[2000, 40], [2000, 76.6]])
    array([ 1, -1])
    >>> detector.reasons([[2000, 76.6]])  # doctest: +ELLIPSIS
    ['x1 is 76.6; similar rows have 3... to 4... (going by x0)']
    """

    encoding_: Annotated[Encoding, Has(width="columns")]
    scorer_: Annotated[RowScorer, Rule(lambda model: model.scorer_.reads(model.encoding_))]
    calibration_: Annotated[Calibration | None, OPTIONAL]

    def __init__(
        self,
        *,
        look_for: str = "both",
        by: str | int | Sequence[str | int] | None = None,
        novelty: bool = False,
        method: str = "ensemble",
        contamination: float | str = "auto",
        false_alarm_rate: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.look_for = look_for
        self.by = by
        self.novelty = novelty
        self.method = method
        self.contamination = contamination
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn what is normal from a sample of the rows, and score them all."""
        self._check_parameters()
        matrix, by = self._with_groups(X, validate_table(self, X))
        self.scorer_ = fit_scorer(
            matrix,
            self.encoding_.level_counts,
            by=by,
            look_for=self.look_for,
            method=self.method,
            novelty=bool(self.novelty),
            seed=draw_seed(self.random_state),
            n_jobs=self.n_jobs,
        )
        self.outlier_scores_ = scores = self.scorer_.score(matrix, self.n_jobs)
        self.offset_ = -choose_threshold(scores, self.contamination, lambda: self._cut(scores))
        self.calibration_ = _calibration(scores) if self.novelty else None
        self._training = _Training(matrix)
        return self

    def add_labels(self, X: Any, is_outlier: ArrayLike) -> Self:
        """Learn from answers about some rows, and update the scores and the cut.

        An answered row is flagged as it was answered, and rows like it rise or sink. Answers
        accumulate until the next `fit`, and a later one about the same row overrules an earlier.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            Any rows, from the training table or not.
        is_outlier : array-like of shape (n_rows,)
            True or 1 for an outlier, False or 0 for a normal row, and None or NaN for no answer.

        Returns
        -------
        Detector
            This one. If it was loaded or unpickled, it loses `outlier_scores_`, as it no longer
            has the training rows to score.
        """
        check_is_fitted(self, "scorer_")
        answered, is_outlier = _as_answers(is_outlier, len(X))
        if not isinstance(self.scorer_, TableScorer | AnsweredScorer):
            raise InputError("A model from outskirts 0.1 cannot learn from answers. Fit it again.")
        if not answered.any():
            return self
        rows = validate_table(self, X, reset=False)[answered]
        scorer = learn_answers(self.scorer_, rows, is_outlier, -self.offset_, self.n_jobs)
        training = getattr(self, "_training", None) or _Training(scorer.base.examples)
        seen = training.seen(scorer, self.n_jobs)
        scores = scorer.moved(seen, self.n_jobs)
        self.scorer_ = scorer = self._with_cut(doubted(scorer, seen, scores), seen, scores)
        self.offset_, self.outlier_scores_ = -scorer.cut, scorer.pinned(scores, seen)
        if training.matrix is scorer.base.examples:
            flags = self.outlier_scores_ > scorer.cut
            del self.outlier_scores_
            card = getattr(self, "card_", ModelCard())
            self.card_ = replace(card, rows=len(flags), flagged=int(flags.sum()))
        return self

    def p_values(self, X: Any) -> Floats:
        """Give the chance that a good row scores as high as each of these. It needs `novelty`."""
        scores = -self.score_samples(X)
        if not (calibration := getattr(self, "calibration_", None)):
            raise InputError("p-values need rows that are known to be good: set novelty=True.")
        return calibration.p_values(scores)

    @property
    def findings_(self) -> list[Finding]:
        return findings_of(self.scorer_, self.encoding_)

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

    def causes(self, X: Any) -> list[list[Cause]]:
        """Give each row's `reasons` in parts: one to three of `Cause`, with the strongest first."""
        matrix = validate_table(self, X, reset=False)
        return self.scorer_.causes(X, matrix, self.encoding_, self.n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_training"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_parameters(self) -> None:
        choices = {"method": ("ensemble", *CLASSIC), "look_for": ("both", "errors", "rare")}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
        if self.look_for == "errors" and self.method != "ensemble":
            raise InputError(f"The {self.method} method finds rare rows, and cannot find errors.")
        if self.novelty and (self.method != "ensemble" or self.look_for == "errors"):
            raise InputError("Known-good rows have a method of their own, which finds both kinds.")
        if self.false_alarm_rate is not None:
            require_share("false_alarm_rate", self.false_alarm_rate, most=0.5)
            if self.contamination != "auto":
                raise InputError("Give either the contamination or the false-alarm rate, not both.")

    def _with_groups(self, X: Any, matrix: Floats) -> tuple[Floats, Indices]:
        """Find the columns of `by`, and read them as categories even if they hold numbers."""
        names, levels = self.encoding_.names, list(self.encoding_.levels)
        wanted = [self.by] if isinstance(self.by, str | int | np.integer) else self.by
        by = []
        for name in () if wanted is None else wanted:
            if name not in (names if isinstance(name, str) else range(len(names))):
                raise InputError(f"by names the column {name!r}, which the table does not have.")
            by.append(j := names.index(name) if isinstance(name, str) else int(name))
            known = np.unique(matrix[~np.isnan(matrix[:, j]), j])
            if not len(known):
                raise InputError(
                    f'Column "{names[j]}" has no values to group by. Give dates as text.'
                )
            levels[j] = levels[j] or tuple(sorted(map(as_text, known)))
        if len(set(by)) == len(names):
            raise InputError(
                "There is no column left to judge, beside those that rows are grouped by."
            )
        if tuple(levels) != self.encoding_.levels:
            self.encoding_ = replace(self.encoding_, levels=tuple(levels))
            matrix = self.encoding_.transform(as_frame(X))
        return matrix, np.unique(np.array(by, np.int64))

    def _cut(self, scores: Floats) -> float:
        """Give 1, or the score that normal rows pass at the false-alarm rate."""
        if self.novelty:
            return _rate_cut(scores, self.false_alarm_rate or DEFAULT_RATE)
        if self.false_alarm_rate is None:
            return 1.0
        # Outliers among the training rows are no guide to how normal rows score.
        chance = _CLEAN_SHARE * len(scores)
        gross = 1.0 if (scores > 1).sum() > chance + 2 * chance**0.5 else _GROSS
        normal = scores[scores <= max(gross, np.median(scores))]
        # The scaling and the tails did see every row, which flatters a small table's scores.
        return alarm_threshold(normal, self.false_alarm_rate / (1 + _FLATTERED_ROWS / len(scores)))

    def _with_cut(self, scorer: AnsweredScorer, training: Seen, scores: Floats) -> AnsweredScorer:
        """Keep to a share or a rate that was asked for, now that the scores have moved."""
        normal = scores[scorer.answers_of(training.keys) <= 0]
        normal = normal if len(normal) else scores
        if getattr(self, "calibration_", None):
            self.calibration_ = _calibration(normal)
        elif self.contamination == "auto" and self.false_alarm_rate is None:
            return scorer
        self._check_parameters()
        if not self.novelty:  # The detector's own flags are no guide to how normal rows score.
            plain = training.ranks[0] <= scorer.likeness.rank_of(max(scorer.base_cut, 1))
            normal = scores[plain] if plain.any() else scores
        rate = self.false_alarm_rate or DEFAULT_RATE
        cut = choose_threshold(scores, self.contamination, lambda: _rate_cut(normal, rate))
        # Only flags that chance seldom gives are kept, or they would add to the rate.
        firm = max(scorer.base_cut, 1) * (2 if self.novelty else 1)
        held = scorer.firm is not None and self.contamination == "auto"
        return replace(scorer, cut=cut, gain=1.0, firm=firm if held else None)


def _rate_cut(scores: Floats, rate: float) -> float:
    return alarm_threshold(_calibration(scores).scores, rate)


def _calibration(scores: Floats) -> Calibration:
    return Calibration.of(scores[spread_sample(len(scores), _CALIBRATED_ROWS, 0)])


class _Training:
    """The training rows, which are not copied or saved, so that answers can rescore them."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self._seen: Seen | None = None

    def seen(self, scorer: AnsweredScorer, n_jobs: int | None) -> Seen:
        self._seen = self._seen or scorer.likeness.see(self.matrix, scorer.base, n_jobs)
        return self._seen


def _as_answers(given: ArrayLike, size: int) -> tuple[Mask, Mask]:
    """Give which rows were answered, and those rows' answers."""
    cells = np.asarray(given, dtype=object)
    if cells.shape != (size,):
        raise InputError(f"is_outlier has shape {cells.shape}, for {size} rows.")
    answered = np.array([str(cell) not in ("None", "nan", "<NA>") for cell in cells], bool)
    for row in np.flatnonzero(answered):
        if cells[row] not in (0, 1):
            raise InputError(
                f"is_outlier holds {cells[row]!r} in row {row}. It takes True or 1 for an outlier, "
                "False or 0 for a normal row, and None for no answer."
            )
    return answered, cells[answered].astype(bool)
