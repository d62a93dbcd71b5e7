"""The isolation forest as a scikit-learn estimator."""

from numbers import Integral
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags

from outskirts._core.arrays import Floats, Indices
from outskirts._core.calibration import choose_threshold
from outskirts._core.detector import OutlierDetector
from outskirts._core.errors import InputError
from outskirts._core.schema import Has
from outskirts._core.validation import draw_seed, require_count, require_share, validate_points
from outskirts.outliers._forest import Recipe
from outskirts.predictors import IsolationTrees, TableModel

_MOST_SPARSE_CELLS = 2**29
_MOST_MEAN_REPEATS = 10


class IsolationForest(OutlierDetector, TableModel):
    """Flag the rows that random splits isolate early.

    It takes scikit-learn's parameters and gives scores on the same scale. A missing cell counts
    neither for nor against its row.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : int, float or "auto", default="auto"
        The number or share of rows for each tree. "auto" is 256.
    contamination : float or "auto", default="auto"
        The share of the training rows to flag.
        "auto" flags only rows that stand apart from the rest, which may be none.
    max_features : int or float, default=1.0
        The number or share of columns for each tree.
    bootstrap : bool, default=False
        Whether a tree's rows are drawn with replacement.
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    random_state : int, RandomState or Generator, optional
        Makes a rerun repeat.
    verbose : int, default=0
        Has no effect.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that it has, and grows the rest.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_samples,)
        Each training row's score. Higher is more outlying.
    offset_ : float
        Rows whose `score_samples` is below this are outliers.
    max_samples_ : int
        The number of rows for each tree.

    References
    ----------
    Liu, Ting and Zhou, "Isolation forest", ICDM 2008.

    Examples
    --------
    >>> from outskirts import IsolationForest
    >>> X = [[x] for x in range(30)] + [[200]]
    >>> IsolationForest(random_state=0).fit(X).predict([[12.5], [150]])
    array([ 1, -1])
    """

    forest_: Annotated[IsolationTrees, Has(width="columns")]
    max_samples_: int

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: int | float | str = "auto",
        contamination: float | str = "auto",
        max_features: int | float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees and score the training rows. A weight acts as a number of repeats."""
        grown = getattr(self, "forest_", None) if self.warm_start else None
        points = validate_points(self, _dense(X), reset=grown is None, allow_nan=True)
        rows = slice(None) if sample_weight is None else _repeats(sample_weight, len(points))
        training = points[rows]
        recipe = self.recipe(len(training), training.shape[1], done=len(grown or ()))
        if recipe.trees:
            grown = recipe.grow(training, training, self.n_jobs, grown)
        assert grown is not None
        scores = grown.score(points, self.n_jobs)
        self.adopt(grown, scores[rows]).outlier_scores_ = scores
        return self

    def recipe(self, size: int, width: int, done: int = 0) -> Recipe:
        """Check the settings, and draw the trees that remain for a table of this shape."""
        samples = 256 if self.max_samples == "auto" else self.max_samples
        self.max_samples_ = _count_or_share("max_samples", samples, size)
        columns = _count_or_share("max_features", self.max_features, width)
        return Recipe.draw(
            size,
            width,
            n_trees=require_count("n_estimators", self.n_estimators, least=max(done, 1)) - done,
            tree_rows=self.max_samples_,
            tree_columns=columns if columns < width else None,
            bootstrap=bool(self.bootstrap),
            seed=draw_seed(self.random_state),
            first_tree=done,
        )

    def adopt(self, forest: IsolationTrees, scores: Floats) -> Self:
        """Take a grown forest, and set the threshold from training rows' scores."""
        self.forest_, self.outlier_scores_ = forest, scores
        probes, width = scores[:: self.threshold_stride(len(scores))], len(forest.centre)
        self.offset_ = -choose_threshold(scores, self.contamination, lambda: _fence(probes, width))
        return self

    @staticmethod
    def threshold_stride(size: int) -> int:
        """Give the step between the rows whose scores set the automatic threshold."""
        return -(-size // 100_000)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Give each row's score between -1 and 0. Higher is more normal."""
        points = validate_points(self, _dense(X), reset=False, allow_nan=True)
        return -self.forest_.score(points, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _fence(scores: Floats, width: int) -> float:
    """Cut where the scores' own upper tail would have run out, if it held only ordinary rows."""
    middle, high = np.quantile(scores, [0.5, 0.9])
    reach = 1.2 + 1 / width  # Fewer columns average less, so their scores have a longer tail.
    return float(np.clip(high + reach * (high - middle), 0.51, 0.77))


def _count_or_share(name: str, value: Any, total: int) -> int:
    if isinstance(value, Integral):
        return min(require_count(name, value), total)
    return max(1, int(round(require_share(name, value) * total, 6)))  # 0.29 * 100 is 28.99...


def _repeats(sample_weight: ArrayLike, size: int) -> Indices:
    """List each row as often as its weight says, rescaling weights that are tiny or huge."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (size,):
        raise InputError(f"sample_weight has shape {weights.shape}, for {size} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must be finite, not negative, and not all zero.")
    total = np.clip(weights.sum(), np.count_nonzero(weights), _MOST_MEAN_REPEATS * size)
    ends = np.rint(weights.cumsum() * (total / weights.sum())).astype(np.int64)
    return np.arange(size).repeat(np.diff(ends, prepend=0))


def _dense(X: Any) -> Any:
    if not sparse.issparse(X):
        return X
    if np.prod(X.shape, dtype=float) > _MOST_SPARSE_CELLS:
        raise InputError(
            f"A sparse matrix is made dense, and {X.shape} is past the limit of "
            f"{_MOST_SPARSE_CELLS:,} cells. Reduce its columns first."
        )
    return X.toarray()
