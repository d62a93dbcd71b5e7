"""The cost-sensitive random forest."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import Has, Range, Rule, Shape
from outskirts._core.threads import map_threads, serial_blas
from outskirts._core.validation import draw_seed, require_count
from outskirts._kernels.trees import Style
from outskirts.imbalance._boosting import boosted_folds, fit_boosted_odds
from outskirts.imbalance._classifier import RareClassifier
from outskirts.imbalance._costs import column_costs, is_amount, knapsack, miss_costs, within
from outskirts.imbalance._ridge import MEMBERS, fit_smooth_models
from outskirts.imbalance._trees import FOLDS, Bag, Training, candidate_count
from outskirts.predictors import BoostedOdds, DecisionTrees, SmoothModels

_STAGES = (0.2, 0.4, 0.6, 1.0)  # The share of the trees grown by the end of each stage.
_FAVOURED = 3  # Draws that follow earlier gains, for each draw that is blind.
_JUDGED_ROWS, _REFINEMENTS, _SMOOTHING = 128, 6, 0.5
_MIX = np.array([2.0, 0.5, 0.5, 1.0, 1.5])
_MINOR_SHARE = 0.2
_BUDGET_ROUNDS, _BAGGED_RARE = 3, 2000
_CALIBRATION_CELLS, _CALIBRATION_ROWS = 3_000_000, (1000, 12_000)


def _boosted_fits(model: "CostSensitiveForest") -> bool:
    if model.boosted_ is None:
        return True
    has_place = len(model.classes_) == 2 and len(model.blend_.slopes) == len(_MIX)
    return has_place and model.boosted_.columns.max() < model.n_features_in_


class CostSensitiveForest(RareClassifier):
    """Find a rare class, weighing what mistakes cost and what each column costs to measure.

    It takes numbers in any units, categories, missing cells and any number of classes.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees, at least 5.
    misclassification_cost : float or mapping, optional
        What missing a rare row costs, in false alarms, or a mapping from each class to the cost
        of missing it. By default, balanced accuracy is maximised.
    test_costs : sequence or mapping, optional
        What each column costs to measure, as a list or by name.
    budget : float, optional
        The most that all the columns used may cost together.
    max_features : int, float or {"auto", "sqrt", "all"}, default="auto"
        The columns tried at each split, as a count or a share. "auto" is three times the square
        root of their number, but at most 64 more than that root.
    blend : bool, default=True
        Whether to mix in three smooth models and boosted trees, where they help out of bag.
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
        Each column's share of the trees' entropy gain.
    baseline_ : float or ndarray of shape (n_classes,)
        The log odds to which `explain` adds each column's contribution.
    member_shares_ : dict
        How much of the answer comes from the trees, and from each other model.
    used_columns_ : ndarray of bool of shape (n_features,)
        The columns that a prediction needs.
    test_cost_ : float
        What those columns cost together.

    References
    ----------
    .. [1] L. Breiman, "Random forests", Machine Learning 45, 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import CostSensitiveForest
    >>> X = np.r_[np.linspace(0, 1, 90), np.linspace(5, 6, 10)][:, None]
    >>> y = [0] * 90 + [1] * 10
    >>> CostSensitiveForest(20).fit(X, y).predict([[0.5], [5.5]])
    array([0, 1])
    """

    ridge_: Annotated[SmoothModels | None, Has(n_columns="columns", n_classes="classes")]
    boosted_: Annotated[BoostedOdds | None, Rule(_boosted_fits)]
    used_columns_: Annotated[Mask, Shape("columns")]
    test_cost_: Annotated[float, Range(least=0)]

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        misclassification_cost: Any = None,
        test_costs: Any = None,
        budget: float | None = None,
        max_features: int | float | str | None = "auto",
        blend: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.misclassification_cost = misclassification_cost
        self.test_costs = test_costs
        self.budget = budget
        self.max_features = max_features
        self.blend = blend
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the trees, then calibrate them and choose the threshold on rows they did not see.

        `groups` says whom or what each row is about, such as a patient. The rows of a group are
        left out together, and so are copies of a row.
        """
        require_count("n_estimators", self.n_estimators, least=FOLDS)
        data = self._training(X, y, sample_weight, groups)
        rng = np.random.default_rng(draw_seed(self.random_state))
        costs = miss_costs(self.misclassification_cost, self.classes_, data.class_totals)
        test_costs = column_costs(self.test_costs, self.encoding_.names)
        weights = data.weights * np.sqrt(costs)[data.labels]
        weights /= min(weights[rows].mean() for rows in data.by_class)
        folds = data.folds(FOLDS, rng)
        n_boosted = boosted_folds(data) if self.blend else 0
        # Boosting makes better use of plentiful rare rows, so each bag can take its own few.
        share = _BAGGED_RARE / min(map(len, data.by_class)) if n_boosted else 1
        drawn = (rng.random(len(folds)) < share if share < 1 else True for _ in range(FOLDS))
        bags = [data.bag(weights * (folds != fold) * own) for fold, own in enumerate(drawn)]
        allowed = self._affordable(bags, folds, test_costs, rng)
        rows, kept_share = data.sample(_calibration_size(len(allowed)), rng)
        tree_rng, ridge_rng, boost_rng = rng.spawn(3)
        if n_boosted:
            is_judged = folds[rows] < n_boosted
            rows, kept_share = rows[is_judged], kept_share[is_judged]

        def smooth_members() -> tuple[SmoothModels | None, list[Floats]]:
            if not self.blend:
                return None, []
            ridge, scores = fit_smooth_models(data, weights, folds, allowed, rows, ridge_rng)
            return ridge, list(scores)

        tasks: list[Any] = [smooth_members, lambda: self._grow(bags, allowed, test_costs, tree_rng)]
        with serial_blas():
            (ridge, smooth), groves = map_threads(lambda task: task(), tasks, self.n_jobs)
            scores, boosted = [self._out_of_bag(data, groves, folds, rows), *smooth], None
            gains = np.array([grove.gains for grove in groves])
            if gains[:n_boosted].any():
                problem = data, folds, gains[:n_boosted], rows
                boosted, held_out = fit_boosted_odds(*problem, boost_rng, self.n_jobs)
                scores.append(held_out)
            judged = data.labels[rows], data.weights[rows] / kept_share
            self._calibrate(np.array(scores), *judged, costs, _MIX[: len(scores)])
            if boosted and n_boosted < FOLDS and self.blend_.shares[0] < _MINOR_SHARE:
                scores[0][:] = 0  # The trees would take most of a prediction's time, for little.
                self._calibrate(np.array(scores), *judged, costs, _MIX)
        self.trees_ = DecisionTrees.join([tree for grove in groves for tree in grove.trees])
        shares, self.ridge_ = self.member_shares_, None
        if any(shares.get(name) for name in MEMBERS):
            self.ridge_ = ridge if shares["similarity"] else replace(ridge, kernel=None)
        self.boosted_ = boosted if shares.get("boosted") else None
        self.feature_importances_ = gains.sum(axis=0) / (gains.sum() or 1)
        split_on = np.bincount(self.trees_.columns, minlength=len(allowed)) > 0
        self.used_columns_ = allowed if self.ridge_ else split_on
        self.test_cost_ = float(test_costs[self.used_columns_].sum())
        return self

    @property
    def member_shares_(self) -> dict[str, float]:
        """How much of the answer comes from the trees, and from each other model."""
        names = "trees", *MEMBERS, "boosted"
        return dict(zip(names, self.blend_.shares.tolist(), strict=False))

    def _grow(
        self, bags: list[Bag], allowed: Mask, test_costs: Floats, rng: np.random.Generator
    ) -> list["_Grove"]:
        """Grow the trees in stages, each favouring the columns that gained most in its own bag."""
        columns = np.flatnonzero(allowed)
        candidates = candidate_count(self.max_features, len(columns))
        styles = (
            Style(candidates, 1, 0, True, _JUDGED_ROWS, _SMOOTHING),
            Style(candidates, 1, _REFINEMENTS, False, _JUDGED_ROWS, _SMOOTHING),
        )
        prices = np.sqrt(1 + test_costs / test_costs.mean()) if test_costs.any() else np.empty(0)
        seeds = rng.integers(2**62, size=self.n_estimators).tolist()
        groves = [_Grove([], np.zeros(len(allowed))) for _ in bags]
        pools: list[Indices] = []

        def grow(i: int) -> tuple[DecisionTrees, Floats]:
            return bags[i % FOLDS].grow(pools[i % FOLDS], styles[i % 2], seeds[i], prices)

        done = 0
        for stage in _STAGES:
            pools[:] = [grove.pool(columns) for grove in groves]
            batch = range(done, done := round(stage * self.n_estimators))
            for i, grown in zip(batch, map_threads(grow, batch, self.n_jobs), strict=True):
                groves[i % FOLDS].add(*grown)
        return groves

    def _affordable(
        self, bags: list[Bag], folds: Indices, test_costs: Floats, rng: np.random.Generator
    ) -> Mask:
        """Shrink to the budget in rounds, so that a column can take over from a dropped twin."""
        if self.budget is None:
            return np.ones(len(test_costs), bool)
        if self.test_costs is None:
            raise InputError("A budget needs test costs: say what each column costs.")
        if not is_amount(self.budget):
            raise InputError(f"The budget must be a number from 0 up, not {self.budget!r}.")
        allowed = within(test_costs, self.budget)
        if not allowed.any():
            raise InputError(
                f"A budget of {self.budget:g} buys nothing: the cheapest column costs "
                f"{test_costs.min():g}."
            )
        data = bags[0].data
        for rounds_left in range(_BUDGET_ROUNDS, 0, -1):
            if within(spent := test_costs[allowed].sum(), self.budget):
                break
            values = np.zeros(len(allowed))
            for fold, grove in enumerate(self._grow(bags, allowed, test_costs, rng)):
                held_out = np.flatnonzero(folds == fold)
                values += sum(data.permutation_drops(tree, held_out, rng) for tree in grove.trees)
            values = np.maximum(values[allowed], 0) + 1e-3 * (values.max() + 1e-9)
            limit = self.budget * (spent / self.budget) ** (1 - 1 / rounds_left)
            allowed[allowed.copy()] = knapsack(values, test_costs[allowed], limit)
        return allowed

    def _out_of_bag(
        self, data: Training, groves: list["_Grove"], folds: Indices, rows: Indices
    ) -> Floats:
        shares = np.empty((len(rows), len(self.classes_)))

        def vote(fold: int) -> None:
            held_out = folds[rows] == fold
            trees = DecisionTrees.join(groves[fold].trees)
            shares[held_out] = trees.vote(data.matrix, rows[held_out])

        map_threads(vote, range(FOLDS), self.n_jobs)
        return DecisionTrees.scores_of(shares)

    def _map_rows(self, task: Any, size: int) -> list[Any]:
        with serial_blas():
            return super()._map_rows(task, size)

    def _scores(self, matrix: Floats, rows: Indices) -> Floats:
        smooth = list(self.ridge_.score(matrix, rows)) if self.ridge_ else []
        found = [*super()._scores(matrix, rows), *smooth]
        if self.boosted_:
            found += [np.zeros_like(found[0])] * (len(_MIX) - 1 - len(found))  # Dropped members.
            found.append(self.boosted_.score(matrix, rows))
        return np.array(found)

    def _explanations(self, matrix: Floats, rows: Indices) -> list[tuple[Floats, Floats]]:
        smooth = self.ridge_.explain(matrix, rows) if self.ridge_ else []
        found = [*super()._explanations(matrix, rows), *smooth]
        if self.boosted_:
            found += [(np.zeros(1), np.zeros(1))] * (len(_MIX) - 1 - len(found))
            found.append(self.boosted_.explain(matrix, rows))
        return found


def _calibration_size(columns: int) -> int:
    return int(np.clip(_CALIBRATION_CELLS // columns, *_CALIBRATION_ROWS))


@dataclass
class _Grove:
    """The trees of one bag. They learn from each other, yet none has seen the fold left out."""

    trees: list[DecisionTrees]
    gains: Floats

    def add(self, tree: DecisionTrees, gains: Floats) -> None:
        self.trees.append(tree)
        self.gains += np.bincount(tree.columns, gains, len(self.gains))

    def pool(self, columns: Indices) -> Indices:
        """List every column once, and again in proportion to its gains so far."""
        if not self.gains.any():
            return columns
        running, draws = np.cumsum(self.gains), _FAVOURED * len(columns)
        favoured = np.searchsorted(running, (np.arange(draws) + 0.5) / draws * running[-1])
        return np.concatenate([columns, favoured])
