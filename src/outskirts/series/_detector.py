"""The detector for readings over time."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from outskirts._core import progress
from outskirts._core.arrays import Floats
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Rule, Shape
from outskirts.predictors import SeriesScorer, TableModel
from outskirts.predictors._series.scorer import THRESHOLD
from outskirts.preprocessing.cells import level_key
from outskirts.series._findings import DIRECTIONS, Event, Findings
from outskirts.series._fit import FEWEST_ROWS, fit_stretch
from outskirts.series._input import as_names, as_readings
from outskirts.series._stretches import Readings, stretches

Key = tuple[str, ...]


class SeriesDetector(OutlierDetector, TableModel):
    """Find incidents in readings over time, with no window or period to choose.

    The trend and any daily, weekly or yearly season are allowed for. Windows of several widths are
    then compared with their nearest neighbours at other times, and flagged rows merge into events.

    Parameters
    ----------
    time : str or list of str, optional
        The column of times, or a date's and a time's columns. Without it, a time index serves, or
        else the order of the rows. Times may be uneven, unsorted and repeated.
    by : str or list of str, optional
        Columns that tell several series apart. Each series is judged alone.
    direction : {"both", "up", "down"}, default="both"
        Which side of the expected range raises an alert. Gaps and stuck values always do.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read text such as 03/04/21, where the column itself does not show it.
    n_jobs : int, optional
        Threads to use; all cores by default.

    Attributes
    ----------
    outlier_scores_ : array of shape (n_rows,)
        The scores of the rows last given to `fit` or `update`, in their order. A row is flagged
        above 1. One with no time or no reading scores 0.
    events_ : list of Event
        Those rows' incidents, each with `start`, `end`, `kind`, `columns`, `reason`, `score`,
        `rows` and `group`. A model file does not keep them.
    offset_ : float
        Minus the threshold.
    scorers_ : tuple of SeriesScorer
        What is known of each series, with a bounded number of its latest rows.
    groups_ : tuple
        Each series' values in the `by` columns.

    References
    ----------
    Ramaswamy, Rastogi and Shim (2000), "Efficient algorithms for mining outliers from large data
    sets". Keogh, Lin and Fu (2005), "HOT SAX", for windows that are far from all others.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import SeriesDetector
    >>> hours = np.arange("2025-01-01", "2025-03-01", dtype="datetime64[h]")
    >>> load = 50 + 20 * np.sin(np.arange(len(hours)) * np.pi / 12)
    >>> load += np.random.default_rng(0).normal(size=len(hours))
    >>> load[606] = 30  # Usual at another time of day.
    >>> detector = SeriesDetector(time="hour").fit({"hour": hours, "load": load})
    >>> [(str(event.start), event.kind) for event in detector.events_]
    [('2025-01-26 06:00:00', 'spike')]
    """

    scorers_: Annotated[tuple[Annotated[SeriesScorer, Has(width="columns")], ...], Shape("series")]
    groups_: Annotated[tuple[tuple[str, ...], ...], Shape("series")]
    date_order_: Annotated[str | None, Rule(lambda model: model.direction in DIRECTIONS)]

    def __init__(
        self,
        time: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        direction: str = "both",
        date_order: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.time = time
        self.by = by
        self.direction = direction
        self.date_order = date_order
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn each series, and find its incidents."""
        self._learn(as_readings(X, as_names(self.time), as_names(self.by), self.date_order))
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """Score rows that follow the fitted ones; lower is more unusual. The model is unchanged."""
        return -self._judge(self._later(X)).scores

    def events(self, X: ArrayLike) -> list[Event]:
        """Give the incidents in rows that follow the fitted ones. The model is unchanged."""
        return self._judge(self._later(X)).events

    def update(self, X: ArrayLike) -> Self:
        """Judge later rows, into `outlier_scores_` and `events_`, and then learn them too."""
        self._continue(self._later(X))
        return self

    def _learn(self, readings: Readings, *, traced: bool = False) -> Findings:
        if self.direction not in DIRECTIONS:
            raise InputError(f"The direction must be both, up or down, not {self.direction!r}.")
        findings, scorers = Findings(readings, self.direction, traced), {}
        for key, rows in readings.series():
            if len(rows) >= FEWEST_ROWS:
                scorers[key] = self._fit_series(readings, key, rows, findings)
            else:
                findings.unscored.append(key)
        if not scorers:
            raise InputError(f"A series needs at least {FEWEST_ROWS} rows with a time and a value.")
        self.groups_, self.scorers_ = tuple(scorers), tuple(scorers.values())
        self.n_features_in_, self.offset_ = len(readings.names), -THRESHOLD
        self.feature_names_in_ = np.array(readings.names, object)
        self.date_order_ = self.date_order or getattr(readings.times, "date_order", None)
        self._start_card(self.scorers_[0].values.T)
        self.outlier_scores_, self.events_ = findings.scores, findings.events
        return findings

    def _fit_series(
        self, readings: Readings, key: Key, rows: NDArray, findings: Findings
    ) -> SeriesScorer:
        for part, own in stretches(len(rows), len(readings.names)):
            progress.step(f"Scoring {' '.join(key) or 'rows'}: {part.start / len(rows):.0%}")
            values, times = readings.take(rows, part)
            scorer, verdict = fit_stretch(values, times, readings.names, self.n_jobs)
            findings.add(verdict, key, rows[part][own], own)
            findings.seasons.update(season.period for season in scorer.baseline.seasons)
        return scorer

    def _later(self, X: ArrayLike) -> Readings:
        check_is_fitted(self, "scorers_")
        names = list(self.feature_names_in_)
        return as_readings(X, as_names(self.time), as_names(self.by), self.date_order_, names)

    def _judge(self, readings: Readings, *, traced: bool = False) -> Findings:
        """Score each series with what was learnt of it, after the stored rows that precede it."""
        findings, known = Findings(readings, self.direction, traced), self._known()
        for key, rows in readings.series():
            if (place := known.get(tuple(map(level_key, key)))) is None:
                findings.unscored.append(key)
                continue
            scorer = self.scorers_[place]
            for part, own in stretches(len(rows), len(readings.names)):
                new = readings.take(rows, part, scorer.instants[-1])
                verdict = scorer.judge(*scorer.after(*new, scorer.context), readings.names)
                earlier = len(verdict.scores) - len(rows[part])
                shifted = slice(own.start + earlier, own.stop + earlier)
                findings.add(verdict, key, rows[part][own], shifted)
        return findings

    def _continue(self, readings: Readings, *, traced: bool = False) -> Findings:
        findings, known = self._judge(readings, traced=traced), self._known()
        groups, scorers = list(self.groups_), list(self.scorers_)
        for key, rows in readings.series():
            if (place := known.get(tuple(map(level_key, key)))) is not None:
                *_, (part, _) = stretches(len(rows), len(readings.names))
                new = readings.take(rows, part, scorers[place].instants[-1])
                recent = scorers[place].extended(*new)
                if len(recent[1]) >= FEWEST_ROWS:
                    scorers[place] = fit_stretch(*recent, readings.names, self.n_jobs)[0]
            elif len(rows) >= FEWEST_ROWS:
                findings.unscored.remove(key)
                groups.append(key)
                scorers.append(self._fit_series(readings, key, rows, findings))
        self.groups_, self.scorers_ = tuple(groups), tuple(scorers)
        self.outlier_scores_, self.events_ = findings.scores, findings.events
        return findings

    def _known(self) -> dict[Key, int]:
        return {tuple(map(level_key, key)): place for place, key in enumerate(self.groups_)}
