"""Three classic detectors on the k-nearest-neighbour graph."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from outskirts._core.arrays import Floats, Indices
from outskirts._core.calibration import choose_threshold
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Shape
from outskirts._core.validation import require_count, validate_points
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import KthDistance, OutlierFactor, ReverseCount, TableModel

_METRIC_NAMES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


class _NeighborDetector(OutlierDetector, TableModel):
    """A subclass sets `scorer_` in `_fit_graph`, and gives the training rows' scores."""

    n_neighbors: int | str
    metric: str
    contamination: float | str
    n_jobs: int | None
    scorer_: Annotated[KthDistance, Has(width="columns")]

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Index the rows, and score each against the others."""
        points = validate_points(self, X)
        if len(points) < 2:
            raise InputError("Neighbours need at least 2 rows, but there is 1 sample.")
        k = min(self._wanted_neighbors(len(points)), len(points) - 1)
        index = NeighborIndex.build(points, self._metric(), self.n_jobs)
        distances, indices = index.neighbors(k, self.n_jobs)
        self.outlier_scores_ = scores = self._fit_graph(index, distances, indices)
        self.offset_ = -choose_threshold(scores, self.contamination, lambda: self._fence(scores))
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """Give each row's score. Higher is more normal."""
        points = validate_points(self, X, reset=False)
        return -self.scorer_.score(points, self.n_jobs)

    @property
    def n_neighbors_(self) -> int:
        return self.scorer_.k

    def _wanted_neighbors(self, rows: int) -> int:
        return require_count("n_neighbors", self.n_neighbors)

    def _metric(self) -> str:
        return _METRIC_NAMES.get(self.metric, self.metric)

    def _fit_graph(self, index: NeighborIndex, distances: Floats, indices: Indices) -> Floats:
        raise NotImplementedError

    def _fence(self, scores: Floats) -> float:
        """Cut where the scores' upper tail would run out, were it exponential in the logarithm."""
        middle, high = np.quantile(scores, [0.5, 0.9])
        if middle == 0:  # Most rows repeat, so only the others have a tail.
            return high if high == 0 else self._fence(scores[scores > 0])
        edge = (
            1.25 + 1 / self.n_features_in_
        )  # Even data is sparser at its edge, most so on a line.
        return max(high * (high / middle) ** 2, edge * middle)


class KNN(_NeighborDetector):
    """Flag the rows whose k-th nearest neighbour is farthest. The score is that distance.

    Parameters
    ----------
    n_neighbors : int, default=5
        Which neighbour's distance is the score.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        How distance is measured. Columns are not scaled.
    contamination : float or "auto", default="auto"
        The share of the training rows to flag.
        "auto" flags only rows that stand apart from the rest, which may be none.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        Each training row's score. Higher is more outlying.
    offset_ : float
        Rows whose `score_samples` is below this are outliers.
    n_neighbors_ : int
        The number of neighbours used, which is below the number of rows.

    References
    ----------
    Ramaswamy, Rastogi and Shim, "Efficient algorithms for mining outliers from large data sets",
    SIGMOD 2000.

    Examples
    --------
    >>> from outskirts import KNN
    >>> X = [[x] for x in range(30)] + [[200]]
    >>> KNN().fit(X).predict([[12.5], [150]])
    array([ 1, -1])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _fit_graph(self, index: NeighborIndex, distances: Floats, indices: Indices) -> Floats:
        self.scorer_ = KthDistance(index, distances.shape[1])
        return distances[:, -1].copy()


class ReverseKNN(_NeighborDetector):
    """Flag the rows that few others have among their k nearest.

    A row's reverse count is the number of other training rows whose k-th distance reaches it. Its
    score is minus that count, plus a fraction below 1 that grows with its own k-th distance and so
    breaks ties.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        The k above. "auto" is the square root of the number of rows, from 10 to 64.
    metric : {"euclidean", "manhattan", "cosine"}, default="euclidean"
        How distance is measured. Columns are not scaled.
    contamination : float or "auto", default="auto"
        The share of the training rows to flag.
        "auto" flags the rows that are reached by at most a tenth of k, up to about 1%.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        Each training row's score. Higher is more outlying.
    offset_ : float
        Rows whose `score_samples` is below this are outliers.
    n_neighbors_ : int
        The number of neighbours used, which is below the number of rows.
    reverse_counts_ : ndarray of shape (n_samples,)
        Each training row's reverse count.

    References
    ----------
    Hautamäki, Kärkkäinen and Fränti, "Outlier detection using k-nearest neighbour graph",
    ICPR 2004.

    Examples
    --------
    >>> from outskirts import ReverseKNN
    >>> X = [[x] for x in range(30)] + [[200]]
    >>> ReverseKNN().fit(X).predict([[12.5], [-150]])
    array([ 1, -1])
    """

    scorer_: Annotated[ReverseCount, Has(width="columns")]
    reverse_counts_: Annotated[Indices, Shape("scored rows")]

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        metric: str = "euclidean",
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _wanted_neighbors(self, rows: int) -> int:
        if self.n_neighbors == "auto":
            return max(1, min(int(np.clip(rows**0.5, 10, 64)), rows // 3))
        return super()._wanted_neighbors(rows)

    def _fit_graph(self, index: NeighborIndex, distances: Floats, indices: Indices) -> Floats:
        radii = distances[:, -1].copy()
        self.scorer_ = ReverseCount(index, distances.shape[1], radii, _usual(radii))
        # Counted by radius, not from `indices`, so that equal rows get equal counts.
        self.reverse_counts_ = index.count_covering(index.points, radii, self.n_jobs) - 1
        return self.scorer_.tie_breaker(radii) - self.reverse_counts_

    def _fence(self, scores: Floats) -> float:
        """Flag counts up to a tenth of k, or as far short of that as keeps to 1% of the rows."""
        allowed = min(max(3, len(scores) // 100), len(scores) - 1)
        count = min(self.n_neighbors_ // 10, np.sort(self.reverse_counts_)[allowed] - 1)
        if count >= 0:
            return -float(count)
        # In many columns, ordinary rows go unreached too, and only their distance tells them apart.
        return float(self.scorer_.tie_breaker(np.array(super()._fence(self.scorer_.radii))))


class LOF(_NeighborDetector):
    """Flag the rows that lie less densely than their neighbours do: the local outlier factor.

    It takes scikit-learn's parameters and gives its scores. Where more than k rows are equal, their
    density is that at the nearest distinct rows, not infinite.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many neighbours a density is measured over.
    algorithm, leaf_size : optional
        Accepted for scikit-learn's sake, with no effect.
    metric : {"minkowski", "euclidean", "manhattan", "cosine"}, default="minkowski"
        How distance is measured. Columns are not scaled.
    p : {1, 2}, default=2
        The power of the Minkowski metric.
    metric_params : None
        No metric here takes any.
    contamination : float or "auto", default="auto"
        The share of the training rows to flag.
        "auto" flags only rows that stand apart from the rest, which may be none.
    novelty : bool, default=False
        Has no effect: new rows can always be scored.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        Each training row's score. Higher is more outlying.
    offset_ : float
        Rows whose `score_samples` is below this are outliers.
    n_neighbors_ : int
        The number of neighbours used, which is below the number of rows.
    negative_outlier_factor_ : ndarray of shape (n_samples,)
        Minus `outlier_scores_`.

    References
    ----------
    Breunig, Kriegel, Ng and Sander, "LOF: identifying density-based local outliers", SIGMOD 2000.

    Examples
    --------
    >>> from outskirts import LOF
    >>> X = [[x] for x in range(30)] + [[200]]
    >>> LOF(5).fit(X).predict([[12.5], [150]])
    array([ 1, -1])
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs

    @property
    def negative_outlier_factor_(self) -> Floats:
        return -self.outlier_scores_

    def _metric(self) -> str:
        if self.metric_params or (self.metric == "minkowski" and self.p not in (1, 2)):
            raise InputError("LOF supports p=1 and p=2, and no metric_params.")
        if self.metric == "minkowski":
            return "manhattan" if self.p == 1 else "euclidean"
        return super()._metric()

    def _fit_graph(self, index: NeighborIndex, distances: Floats, indices: Indices) -> Floats:
        radii = distances[:, -1].copy()
        if len(piled := np.flatnonzero(radii == 0)):
            radii[piled] = self._distance_to_others(index, radii, indices[piled, 0])
        reach = OutlierFactor.reach(radii, distances, indices)
        self.scorer_ = scorer = OutlierFactor(index, distances.shape[1], radii, 1 / reach)
        return reach * scorer.densities[indices].mean(axis=1)

    def _distance_to_others(
        self, index: NeighborIndex, radii: Floats, first_copies: Indices
    ) -> Floats:
        """Give rows that have k or more copies the distance to the nearest different row.

        A pile that is far from everything gets the usual radius instead.
        """
        piled = np.flatnonzero(radii == 0)
        piles, pile_of_row = np.unique(np.minimum(piled, first_copies), return_inverse=True)
        points = index.points
        distinct = np.vstack([points[piles], points[radii > 0]])
        if len(distinct) == 1:
            return np.full(len(piled), 1e-9 * abs(points).max() or 1e-100)
        gaps = NeighborIndex(distinct, index.metric).query(points[piles], 2, self.n_jobs)[0][:, 1]
        return np.minimum(gaps, _usual(np.append(gaps, radii)))[pile_of_row]


def _usual(distances: Floats) -> float:
    positive = distances[distances > 0]
    return float(np.median(positive)) if len(positive) else 1.0
