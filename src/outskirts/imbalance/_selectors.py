"""Choose the columns that matter to a rare class."""

from typing import Annotated, Any, Self

import numpy as np
from scipy.special import fdtrc
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.schema import Shape
from outskirts._core.threads import map_threads
from outskirts._core.validation import draw_seed, require_count, require_share
from outskirts._kernels.trees import Style
from outskirts.imbalance._labelled import LabelledEstimator
from outskirts.imbalance._metrics import mean_auc
from outskirts.imbalance._ridge import fit_features
from outskirts.imbalance._trees import Training, candidate_count
from outskirts.preprocessing import validate_table
from outskirts.preprocessing.frame import Frame

_JUDGED_ROWS, _REFINEMENTS = 256, 8
_BAGGED_ROWS, _SCORED_ROWS = 5000, 3000
_GROUP_FOLDS = 3  # A tree leaves out one, which is about what a bootstrap leaves out.
_FILTER_LEVEL = 0.01


class Selector(SelectorMixin, LabelledEstimator):
    """A subclass's `_rank` gives each column's importance, and the columns it would keep."""

    support_: Annotated[Mask, Shape("columns")]
    ranking_: Annotated[Indices, Shape("columns")]
    n_features_to_select: int | float | None
    n_estimators: int
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rank the columns, and keep the number asked for, or else those that stand out.

        `groups` says whom or what each row is about, so that a group counts as one witness.
        """
        require_count("n_estimators", self.n_estimators)
        data = self._training(X, y, sample_weight, groups)
        count = self._count()
        generators = np.random.default_rng(draw_seed(self.random_state)).spawn(self.n_estimators)
        self.feature_importances_, stands_out = self._rank(data, generators, count)
        order = np.argsort(-self.feature_importances_, kind="stable")
        self.ranking_ = np.argsort(order) + 1
        self.support_ = self.ranking_ <= (count or max(1, int(stands_out.sum())))
        return self

    def transform(self, X: Any) -> Any:
        """Give the chosen columns of `X`, unchanged."""
        validate_table(self, X, reset=False)
        chosen = np.flatnonzero(self.support_)
        if isinstance(X, Frame):
            return Frame(tuple(X.data[j] for j in chosen))
        if hasattr(X, "iloc"):
            return X.iloc[:, chosen]
        return X[:, chosen.tolist()] if hasattr(X, "columns") else np.asarray(X)[:, chosen]

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self, "support_")
        return self.support_

    def _count(self) -> int | None:
        wanted, columns = self.n_features_to_select, self.n_features_in_
        if isinstance(wanted, float):
            return max(1, round(require_share("n_features_to_select", wanted) * columns))
        if wanted is None:
            return None
        return min(columns, require_count("n_features_to_select", wanted))

    def _rank(
        self, data: Training, generators: list[np.random.Generator], count: int | None
    ) -> tuple[Floats, Mask]:
        raise NotImplementedError


class BRFVS(Selector):
    """Rank columns by what balanced trees lose, out of bag, when each column is shuffled.

    Parameters
    ----------
    n_features_to_select : int or float, optional
        A count or a share. By default, the columns that beat chance.
    n_estimators : int, default=200
        The number of trees.
    max_features : int, float or {"all", "sqrt", "auto"}, default="all"
        The columns tried at each split, as a count or a share.
    random_state : int, RandomState or None, default=0
        The default makes a rerun repeat.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Permutation importance: the fall in balanced accuracy, out of bag.
    ranking_ : ndarray of shape (n_features,)
        Each column's rank, from 1 for the most important.
    support_ : ndarray of bool of shape (n_features,)
        The columns that are kept.

    References
    ----------
    .. [1] L. Breiman, "Random forests", Machine Learning 45, 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import BRFVS
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> BRFVS(1).fit(X, X[:, 2] > 1).get_support(indices=True)
    array([2])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        *,
        n_estimators: int = 200,
        max_features: int | float | str | None = "all",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _rank(
        self, data: Training, generators: list[np.random.Generator], count: int | None
    ) -> tuple[Floats, Mask]:
        size, width = data.matrix.shape
        candidates = candidate_count(self.max_features, width)
        style = Style(candidates, 1, _REFINEMENTS, False, _JUDGED_ROWS, 0.0)

        def judge(rng: np.random.Generator) -> tuple[Indices, Indices, Floats]:
            pools, left_out = list(data.by_class), np.ones(size, bool)
            if data.groups is not None:
                left_out = data.folds(_GROUP_FOLDS, rng) == 0
                pools = [rows if left_out[rows].all() else rows[~left_out[rows]] for rows in pools]
            drawn = [rng.choice(rows, min(len(rows), _BAGGED_ROWS)) for rows in pools]
            weights = np.bincount(np.concatenate(drawn), minlength=size) * data.weights
            # Weighting is oversampling after the draw, so no copy of a row is out of bag.
            totals = np.bincount(data.labels, weights)
            bag = data.bag(weights * (totals.max() / totals)[data.labels])
            tree, _ = bag.grow(np.arange(width), style, int(rng.integers(2**62)))
            unseen = (rows[left_out[rows] & (weights[rows] == 0)] for rows in data.by_class)
            rows = np.concatenate([rng.permutation(rows)[:_SCORED_ROWS] for rows in unseen])
            votes = tree.vote(data.matrix, rows).argmax(axis=1)
            return rows, votes, data.permutation_drops(tree, rows, rng)

        judged = map_threads(judge, generators, self.n_jobs)
        tally = np.zeros((size, len(data.by_class)))
        for rows, votes, _ in judged:
            tally[rows, votes] += 1
        agreements = np.array([_agreement(data, tally, rows, votes) for rows, votes, _ in judged])
        trust = np.maximum(2 * agreements - 1, 0)
        trust = trust / trust.sum() if trust.any() else np.full(len(trust), 1 / len(trust))
        importances = trust @ np.array([drops for _, _, drops in judged])
        # A useless column is as likely to score below 0 as above, which shows the reach of chance.
        return importances, importances > max(-2 * importances.min(), 0.01 * importances.max())


def _agreement(data: Training, tally: Floats, rows: Indices, votes: Indices) -> float:
    """Give how often a tree sides with the other trees' vote, averaged over the classes."""
    others = tally[rows]
    others[np.arange(len(rows)), votes] -= 1
    leads = others == others.max(axis=1, keepdims=True)
    return float(data.balanced(rows) @ (leads[np.arange(len(rows)), votes] / leads.sum(axis=1)))


class EFSBS(Selector):
    """Run an F test on several balanced undersamples, and keep what most of them choose.

    Parameters
    ----------
    n_features_to_select : int or float, optional
        A count or a share. By default, the columns that a majority chose.
    n_estimators : int, default=15
        The number of undersamples.
    random_state : int, RandomState or None, default=0
        The default makes a rerun repeat.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The share of undersamples that chose each column, plus a little to break ties.
    ranking_ : ndarray of shape (n_features,)
        Each column's rank, from 1 for the most important.
    support_ : ndarray of bool of shape (n_features,)
        The columns that are kept.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import EFSBS
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> EFSBS(1).fit(X, X[:, 2] > 1).get_support(indices=True)
    array([2])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        *,
        n_estimators: int = 15,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _rank(
        self, data: Training, generators: list[np.random.Generator], count: int | None
    ) -> tuple[Floats, Mask]:
        width = data.matrix.shape[1]
        features = fit_features(data.matrix, data.is_category, np.ones(width, bool))

        def p_values(rng: np.random.Generator) -> Floats:
            rows = _undersample(data, rng)
            found = f_test(features.transform(data.matrix, rows), data.labels[rows])
            least = np.ones(width)
            np.minimum.at(least, features.sources, found)
            return least * np.bincount(features.sources)  # A category had a try for each level.

        found = np.array(map_threads(p_values, generators, self.n_jobs))
        level = np.sort(found, axis=1)[:, count - 1, None] if count else _FILTER_LEVEL
        votes = (found <= level).mean(axis=0)
        # Mean evidence breaks ties, and is worth less than one vote.
        evidence = -np.log(np.clip(found, 1e-300, 1)).mean(axis=0)
        return votes + evidence / (evidence.max() + 1) / len(found), votes > 0.5


def f_test(points: np.ndarray, labels: Indices) -> Floats:
    """Give each feature's p-value in a one-way analysis of variance: 1 if it is constant.

    scikit-learn's `f_classif` gives NaN and a warning there, and undersamples often hold one.
    """
    centred = points - points.mean(axis=0, dtype=np.float64)
    groups = [centred[labels == k] for k in np.unique(labels)]
    between = sum(group.sum(axis=0) ** 2 / len(group) for group in groups)
    inside = np.maximum((centred**2).sum(axis=0) - between, 1e-9)
    freedom = len(groups) - 1, max(1, len(labels) - len(groups))
    return fdtrc(*freedom, between / freedom[0] / (inside / freedom[1]))


class PREE(Selector):
    """Rank columns by the AUC that AdaBoost loses when each is replaced by its mean.

    Parameters
    ----------
    n_features_to_select : int or float, optional
        A count or a share. By default, the columns above the mean loss.
    n_estimators : int, default=15
        The number of balanced undersamples.
    n_rounds : int, default=20
        The stumps that are boosted on each.
    random_state : int, RandomState or None, default=0
        The default makes a rerun repeat.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The mean fall in AUC.
    ranking_ : ndarray of shape (n_features,)
        Each column's rank, from 1 for the most important.
    support_ : ndarray of bool of shape (n_features,)
        The columns that are kept.

    References
    ----------
    .. [1] Y. Freund and R. Schapire, "A decision-theoretic generalization of on-line learning and
       an application to boosting", Journal of Computer and System Sciences 55, 1997.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import PREE
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> PREE(1).fit(X, X[:, 2] > 1).get_support(indices=True)
    array([2])
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        *,
        n_estimators: int = 15,
        n_rounds: int = 20,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_estimators = n_estimators
        self.n_rounds = n_rounds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _rank(
        self, data: Training, generators: list[np.random.Generator], count: int | None
    ) -> tuple[Floats, Mask]:
        require_count("n_rounds", self.n_rounds)
        known = ~np.isnan(data.matrix)
        means = data.matrix.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        typical = np.where(data.is_category, 1.0, means)[None]  # Level 1 is the commonest.
        found = map_threads(lambda rng: self._losses(data, typical, rng), generators, self.n_jobs)
        losses = np.mean(found, axis=0)
        return losses, losses >= losses[losses > 0].mean() if losses.max() > 0 else losses > 0

    def _losses(self, data: Training, typical: Floats, rng: np.random.Generator) -> Floats:
        (size, width), classes = data.matrix.shape, len(data.by_class)
        rows, (judged, _) = _undersample(data, rng), data.sample(_SCORED_ROWS, rng)
        stump = Style(width, 2, _REFINEMENTS, False, _JUDGED_ROWS, 0.0, 1)
        weights, scores = np.zeros(size), np.zeros((len(judged), classes))
        weights[rows] = data.balanced(rows)
        changes: dict[int, Floats] = {}
        for _ in range(self.n_rounds):
            tree, _ = data.bag(weights).grow(np.arange(width), stump, int(rng.integers(2**62)))
            wrong = tree.vote(data.matrix, rows).argmax(axis=1) != data.labels[rows]
            error = max(weights[rows] @ wrong, 0.5 / len(rows))
            alpha = np.log((1 - error) / error * (classes - 1))
            if alpha <= 0 or not len(tree.columns):
                break
            votes = alpha * np.eye(classes)[tree.vote(data.matrix, judged).argmax(axis=1)]
            blind = alpha * np.eye(classes)[tree.vote(typical, np.arange(1)).argmax(axis=1)]
            scores += votes
            changes[tree.columns[0]] = changes.get(tree.columns[0], 0) + blind - votes
            weights[rows] *= np.exp(alpha * wrong)
            weights /= weights.sum()
        losses, labels = np.zeros(width), data.labels[judged]
        whole = mean_auc(labels, scores.round(9))
        for column, change in changes.items():
            losses[column] = whole - mean_auc(labels, (scores + change).round(9))
        return losses


def _undersample(data: Training, rng: np.random.Generator) -> Indices:
    """Draw as many rows of each class as the smallest has, and at most one from each group."""
    pools = [rng.permutation(rows) for rows in data.by_class]
    if (groups := data.groups) is not None:
        pools = [rng.permutation(p[np.unique(groups[p], return_index=True)[1]]) for p in pools]
    size = min(_BAGGED_ROWS, max(2, min(map(len, pools))))
    return np.concatenate([rows[:size] for rows in pools])
