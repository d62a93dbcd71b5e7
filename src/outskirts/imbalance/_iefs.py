"""An ensemble whose members' columns are chosen by hill climbing."""

from typing import Annotated, Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import Shape
from outskirts._core.threads import map_threads
from outskirts._core.validation import draw_seed, require_count
from outskirts._kernels.trees import Style
from outskirts.imbalance._classifier import RareClassifier
from outskirts.imbalance._costs import is_amount, miss_costs
from outskirts.imbalance._trees import Bag
from outskirts.predictors import DecisionTrees

_INNER_FOLDS, _SEARCHED_ROWS = 3, 4000
_FLIPPED_SHARE = 0.25  # Of a mask's columns, at each step.
_JUDGED_ROWS, _CUTS, _REFINEMENTS, _SMOOTHING = 128, 2, 8, 4.0


class IEFS(RareClassifier):
    """Give each tree its own columns, chosen to make the trees accurate and unlike each other.

    Parameters
    ----------
    n_estimators : int, default=25
        The number of trees.
    max_fits : int, default=150
        How many changes to a tree's columns are tried in all.
    diversity : float, default=1.0
        The weight of Kohavi-Wolpert variance beside accuracy.
    reward : float, default=1.5
        What a rare row counts for when it is right.
    penalty : float, default=1.0
        What a rare row counts against when it is wrong.
    misclassification_cost : float or mapping, optional
        As for `CostSensitiveForest`.
    random_state : int, RandomState or None, default=0
        The default makes a rerun repeat.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    threshold_ : float
        With two classes, the probability of `classes_[1]` above which it is predicted.
    decision_weights_ : ndarray of shape (n_classes,)
        The factors by which probabilities are multiplied before the largest is taken.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the places in the trees' masks.
    masks_ : ndarray of bool of shape (n_estimators, n_features)
        The columns that each tree may use.
    merits_ : ndarray of shape (max_fits + 1,)
        The objective at the start, and after each change that was tried.

    References
    ----------
    .. [1] R. Kohavi and D. Wolpert, "Bias plus variance decomposition for zero-one loss
       functions", ICML, 1996.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import IEFS
    >>> X = np.r_[np.linspace(0, 1, 90), np.linspace(5, 6, 10)][:, None]
    >>> y = [0] * 90 + [1] * 10
    >>> IEFS(max_fits=10).fit(X, y).predict([[0.5], [5.5]])
    array([0, 1])
    """

    masks_: Annotated[Mask, Shape("trees", "columns")]
    merits_: Annotated[Floats, Shape("steps")]

    def __init__(
        self,
        n_estimators: int = 25,
        *,
        max_fits: int = 150,
        diversity: float = 1.0,
        reward: float = 1.5,
        penalty: float = 1.0,
        misclassification_cost: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_fits = max_fits
        self.diversity = diversity
        self.reward = reward
        self.penalty = penalty
        self.misclassification_cost = misclassification_cost
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Climb on inner folds that keep `groups` whole, then grow each tree on all the rows."""
        self._check_parameters()
        data = self._training(X, y, sample_weight, groups)
        rng = np.random.default_rng(draw_seed(self.random_state))
        costs = miss_costs(self.misclassification_cost, self.classes_, data.class_totals)
        weights = data.weights * (data.class_totals.max() / data.class_totals)[data.labels]
        rows, kept_share = data.sample(_SEARCHED_ROWS, rng)
        labels, folds = data.labels[rows], data.folds(_INNER_FOLDS, rng)
        if np.ptp(folds[rows]) == 0:  # One group fills the sample, and a bag may not be empty.
            folds = np.arange(len(folds)) % _INNER_FOLDS
        searched = np.bincount(rows, weights[rows] / kept_share, len(weights))
        bags = [data.bag(searched * (folds != fold)) for fold in range(_INNER_FOLDS)]
        seeds = rng.integers(2**62, size=self.n_estimators).tolist()
        is_rare, row_weights = labels != data.class_totals.argmax(), data.balanced(rows)

        def held_out_shares(member: int, mask: Mask) -> Floats:
            shares = np.empty((len(rows), len(self.classes_)))
            for fold, bag in enumerate(bags):
                held_out = folds[rows] == fold
                shares[held_out] = _grow(bag, mask, seeds[member]).vote(data.matrix, rows[held_out])
            return shares

        def each_member(masks: Mask) -> list[Floats]:
            return map_threads(lambda pair: held_out_shares(*pair), enumerate(masks), self.n_jobs)

        def merit(right: Mask) -> float:
            return ensemble_merit(
                right, row_weights, is_rare, self.reward, self.penalty, self.diversity
            )

        masks = np.array([_first_mask(self.n_features_in_, rng) for _ in seeds])
        shares = np.array(each_member(masks))
        right = shares.argmax(axis=2) == labels
        merits = [merit(right)]
        # A member's change does not depend on the others, so a round's trials run side by side.
        for tried in range(0, self.max_fits, self.n_estimators):
            trials = np.array([_flipped(mask, rng) for mask in masks[: self.max_fits - tried]])
            for member, found in enumerate(each_member(trials)):
                changed = right.copy()
                changed[member] = found.argmax(axis=1) == labels
                if (value := merit(changed)) > merits[-1]:
                    masks[member], shares[member], right = trials[member], found, changed
                merits.append(max(value, merits[-1]))

        whole, members = data.bag(weights), zip(masks, seeds, strict=True)
        trees = map_threads(lambda m: _grow(whole, *m), members, self.n_jobs)
        self.trees_ = DecisionTrees.join(trees)
        self.masks_, self.merits_ = masks, np.array(merits)
        self.feature_importances_ = masks.sum(axis=0) / masks.sum()
        scores = DecisionTrees.scores_of(shares.mean(axis=0))[None]
        self._calibrate(scores, labels, data.weights[rows] / kept_share, costs, np.ones(1))
        return self

    def _check_parameters(self) -> None:
        require_count("n_estimators", self.n_estimators)
        require_count("max_fits", self.max_fits, least=0)
        for name in ("diversity", "reward", "penalty"):
            if not is_amount(value := getattr(self, name)):
                raise InputError(f"{name} must be a number from 0 up, not {value!r}.")


def kohavi_wolpert(right: Mask, weights: Floats) -> float:
    """Give the weighted variance of being right, over the members in the rows of `right`."""
    share = right.mean(axis=0)
    return float(weights @ (share * (1 - share)))


def ensemble_merit(
    right: Mask, weights: Floats, is_rare: Mask, reward: float, penalty: float, diversity: float
) -> float:
    """Give the members' mean accuracy plus their diversity, with more at stake on rare rows."""
    share = right.mean(axis=0)
    accuracy = np.where(is_rare, reward * share - penalty * (1 - share), 2 * share - 1)
    stakes = np.where(is_rare, np.where(share > 0.5, reward, -penalty), 1)
    return float(weights @ accuracy) + diversity * kohavi_wolpert(right, weights * stakes)


def _grow(bag: Bag, mask: Mask, seed: int) -> DecisionTrees:
    columns = np.flatnonzero(mask)
    style = Style(len(columns), _CUTS, _REFINEMENTS, False, _JUDGED_ROWS, _SMOOTHING)
    return bag.grow(columns, style, seed)[0]


def _first_mask(width: int, rng: np.random.Generator) -> Mask:
    return rng.permutation(width) < min((width + 1) // 2, 3 * width**0.5)


def _flipped(mask: Mask, rng: np.random.Generator) -> Mask:
    """Flip a block of bits, as many off as on by expectation, and keep at least one on."""
    sides: list[Indices] = [np.flatnonzero(mask), np.flatnonzero(~mask)]
    flips = max(1, round(2 * _FLIPPED_SHARE * mask.sum()))
    off = min(rng.binomial(flips, 0.5), len(sides[0]) - 1) if len(sides[1]) else 1
    trial = mask.copy()
    trial[rng.permutation(sides[0])[:off]] = False
    trial[rng.permutation(sides[1])[: flips - off]] = True
    return trial if trial.any() else mask
