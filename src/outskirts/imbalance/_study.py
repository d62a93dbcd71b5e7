"""Is it better to select columns before resampling the rows, or after?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import clone

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.validation import draw_seed, require_count
from outskirts._kernels.trees import Style
from outskirts.imbalance._groups import row_groups
from outskirts.imbalance._labelled import read_labels
from outskirts.imbalance._levels import level_codes, recode
from outskirts.imbalance._metrics import mean_auc
from outskirts.imbalance._ridge import fit_features
from outskirts.imbalance._sampling import stratified_folds
from outskirts.imbalance._selectors import BRFVS, f_test
from outskirts.imbalance._trees import Training, candidate_count, plain_forest
from outskirts.preprocessing import Encoding

_MOST_KEPT, _SMOTE_NEIGHBOURS, _TREES, _JUDGED_ROWS = 50, 5, 50, 128
_SETS_FOR_RANK_TEST = 6  # With fewer, the signed-rank test cannot reach 0.05.


@dataclass(frozen=True)
class OrderStudy:
    """Mean AUCs as tables, each a list of rows. `difference` is above 0 if selecting first wins.

    Attributes
    ----------
    rows : list of dict
        One for each data set, selector and sampler.
    summary : list of dict
        One for each selector and sampler, with a two-sided `p_value`.
    test : str
        The paired test that gave those p-values.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import order_study
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> study = order_study(X, X[:, 2] > 1, selectors=["filter"], folds=2)
    >>> [(row["selector"], row["sampler"]) for row in study.summary]
    [('filter', 'over'), ('filter', 'under')]
    """

    rows: list[dict[str, Any]]
    summary: list[dict[str, Any]]
    test: str

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.summary)

    def __str__(self) -> str:
        line = "{:10} {:8} {:>12} {:>12} {:>10} {:>7}".format
        header = line("selector", "sampler", "select first", "sample first", "difference", "p")
        figures = ("select_first", "sample_first", "difference", "p_value")
        rows = (
            line(row["selector"], row["sampler"], *(f"{row[name]:.3f}" for name in figures))
            for row in self.summary
        )
        return "\n".join([header, *rows])


def order_study(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    selectors: Sequence[str] | Mapping[str, Any] = ("filter", "wrapper"),
    samplers: Sequence[str] | Mapping[str, Any] = ("over", "under"),
    n_features_to_select: int | None = None,
    classifier: Any = None,
    folds: int = 5,
    repeats: int = 1,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> OrderStudy:
    """Cross-validate both orders. Every step is fitted on the training part of each fold alone.

    Parameters
    ----------
    X : table or mapping
        A table, or without `y`, a mapping from names to pairs of a table and its labels.
    y : array-like of shape (n_rows,), optional
        The labels.
    groups : array-like of shape (n_rows,) or mapping, optional
        Whom or what each row is about, or a mapping from the data sets' names to that. Folds keep
        each group whole, and copies of a row too.
    selectors : sequence of str or mapping, default=("filter", "wrapper")
        Any of "filter" (an F test), "wrapper" (recursive elimination with ridge regression) and
        "brfvs", or a mapping from names to scikit-learn selectors.
    samplers : sequence of str or mapping, default=("over", "under")
        Any of "over" (SMOTE) and "under" (at random), or a mapping from names to
        imbalanced-learn samplers.
    n_features_to_select : int, optional
        For the named selectors. By default a quarter, from 2 up to 50.
    classifier : estimator, optional
        By default a plain forest of 50 trees.
    folds : int, default=5
        The number of stratified folds.
    repeats : int, default=1
        How many times the folds are drawn.
    random_state : int, RandomState or None, default=0
        The default makes a rerun repeat.
    n_jobs : int, optional
        The number of threads. By default, one for each core.

    Returns
    -------
    OrderStudy
        The mean AUC of each order, and a test of their difference.

    References
    ----------
    .. [1] N. Chawla, K. Bowyer, L. Hall and W. Kegelmeyer, "SMOTE: synthetic minority
       over-sampling technique", Journal of Artificial Intelligence Research 16, 2002.
    .. [2] C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine Learning 52,
       2003.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import order_study
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> study = order_study(X, X[:, 2] > 1, selectors=["filter"], folds=2)
    >>> [(row["selector"], row["sampler"]) for row in study.summary]
    [('filter', 'over'), ('filter', 'under')]
    """
    sets = X if isinstance(X, Mapping) and y is None else {"data": (X, y)}
    if n_features_to_select is not None:
        require_count("n_features_to_select", n_features_to_select)
    pairs = list(
        product(_named(selectors, _SELECTORS, "selector"), _named(samplers, _SAMPLERS, "sampler"))
    )
    if not sets or not pairs:
        raise InputError("The study needs at least one data set, one selector and one sampler.")
    plan = require_count("folds", folds, least=2), require_count("repeats", repeats)
    trial = _Trial(n_features_to_select, classifier, draw_seed(random_state), n_jobs)
    grouped = groups if isinstance(groups, Mapping) else dict.fromkeys(sets, groups)
    found = [
        trial.cross_validate(name, X, y, grouped.get(name), pairs, *plan)
        for name, (X, y) in sets.items()
    ]
    rows = [
        {"data": name, **_row(pair, aucs[:, place])}
        for name, aucs in zip(sets, found, strict=True)
        for place, pair in enumerate(pairs)
    ]
    by_set = np.array([aucs.mean(axis=0) for aucs in found])
    test, paired = _choose_test(by_set, found, folds)
    summary = [
        {**_row(pair, by_set[:, place]), "p_value": paired(place)}
        for place, pair in enumerate(pairs)
    ]
    return OrderStudy(rows, summary, test)


@dataclass(frozen=True)
class _Trial:
    kept: int | None
    classifier: Any
    seed: int
    n_jobs: int | None

    def cross_validate(
        self, name: str, X: Any, y: Any, groups: Any, pairs: list[Any], folds: int, repeats: int
    ) -> Floats:
        """Give AUCs by fold, pair and order."""
        encoding, matrix = Encoding.learn(X)
        classes, labels = np.unique(read_labels(y, len(matrix)), return_inverse=True)
        sizes = np.bincount(labels)
        if len(classes) < 2 or sizes.min() < max(folds, 4):
            raise InputError(
                f"{name}: the study needs two classes, each of {max(folds, 4)} rows or more, and "
                f'class "{classes[sizes.argmin()]}" has {sizes.min():,} of {len(labels):,}.'
            )
        if (groups := row_groups(matrix, groups)) is not None:
            for k, label in enumerate(classes):
                if (count := len(np.unique(groups[labels == k]))) < folds:
                    raise InputError(
                        f"{name}: the study needs each class in {folds} groups or distinct rows, "
                        f'and class "{label}" is in {count}.'
                    )
        rng = np.random.default_rng(self.seed)
        aucs: list[list[tuple[float, float]]] = []
        for assigned in [stratified_folds(labels, folds, rng, groups) for _ in range(repeats)]:
            for fold in range(folds):
                progress.step(f"{name}: fold {len(aucs) + 1} of {folds * repeats}")
                train = assigned != fold
                points = _as_numbers(encoding, matrix, train)
                parts = points[train], labels[train], points[~train], labels[~train]
                aucs.append(self._both_orders(pairs, *parts))
        return np.array(aucs)

    def _both_orders(
        self, pairs: list[Any], points: Floats, labels: Indices, test: Floats, truth: Indices
    ) -> list[tuple[float, float]]:
        chosen: dict[str, Indices] = {}
        aucs = []
        for (name, selector), (_, sampler) in pairs:
            if name not in chosen:
                chosen[name] = self._select(selector, points, labels)
            early = self._resample(sampler, points[:, chosen[name]], labels)
            sampled, sampled_labels = self._resample(sampler, points, labels)
            late = self._select(selector, sampled, sampled_labels)
            select_first = self._classify(*early, test[:, chosen[name]])
            sample_first = self._classify(sampled[:, late], sampled_labels, test[:, late])
            aucs.append((mean_auc(truth, select_first), mean_auc(truth, sample_first)))
        return aucs

    def _select(self, selector: Any, points: Floats, labels: Indices) -> Indices:
        if hasattr(selector, "fit"):
            return clone(selector).fit(points, labels).get_support(indices=True)
        count = self.kept or int(np.clip(points.shape[1] // 4, 2, _MOST_KEPT))
        return np.sort(selector(points, labels, count, self))

    def _resample(self, sampler: Any, points: Floats, labels: Indices) -> tuple[Floats, Indices]:
        made = clone(sampler) if hasattr(sampler, "fit_resample") else sampler(labels, self.seed)
        return made.fit_resample(points, labels)

    def _classify(self, points: Floats, labels: Indices, test: Floats) -> Floats:
        if self.classifier is not None:
            return clone(self.classifier).fit(points, labels).predict_proba(test)
        points, test = np.ascontiguousarray(points), np.ascontiguousarray(test)
        numbers = np.zeros(points.shape[1], bool)
        data = Training.bin(points, labels, np.ones(len(labels)), numbers, self.n_jobs)
        style = Style(candidate_count("sqrt", len(numbers)), 2, 8, False, _JUDGED_ROWS, 0.0)
        trees = plain_forest(data, _TREES, style, self.seed, self.n_jobs)
        return trees.vote(test, np.arange(len(test)))


def _as_numbers(encoding: Encoding, matrix: Floats, train: np.ndarray) -> Floats:
    """Scale, fill and flag as the training rows suggest, since samplers take only numbers."""
    matrix = recode(matrix, level_codes(encoding, matrix[train]))
    features = fit_features(matrix[train], encoding.is_category, np.ones(matrix.shape[1], bool))
    points = features.transform(matrix, np.arange(len(matrix))).astype(np.float64)
    varies = np.ptp(points[train], axis=0) > 0
    return points[:, varies] if varies.any() else points


def _filter(points: Floats, labels: Indices, count: int, trial: _Trial) -> Indices:
    return np.argsort(f_test(points, labels), kind="stable")[:count]


def _wrapper(points: Floats, labels: Indices, count: int, trial: _Trial) -> Indices:
    """Recursive elimination with ridge regression. Unlike scikit-learn's, each step halves."""
    standard = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9)
    targets, kept = np.eye(labels.max() + 1)[labels], np.arange(points.shape[1])
    while len(kept) > count:
        part, penalty = standard[:, kept], len(labels) / 10
        if len(kept) <= len(labels):
            slopes = np.linalg.solve(part.T @ part + penalty * np.eye(len(kept)), part.T @ targets)
        else:
            slopes = part.T @ np.linalg.solve(part @ part.T + penalty * np.eye(len(part)), targets)
        kept = kept[np.argsort(-(slopes**2).sum(axis=1))[: max(count, len(kept) // 2)]]
    return kept


def _brfvs(points: Floats, labels: Indices, count: int, trial: _Trial) -> Indices:
    selector = BRFVS(count, n_estimators=_TREES, random_state=trial.seed, n_jobs=trial.n_jobs)
    return selector.fit(points, labels).get_support(indices=True)


def _over(labels: Indices, seed: int) -> Any:
    from imblearn.over_sampling import SMOTE

    neighbours = min(_SMOTE_NEIGHBOURS, int(np.bincount(labels).min()) - 1)
    return SMOTE(k_neighbors=neighbours, random_state=seed)


def _under(labels: Indices, seed: int) -> Any:
    from imblearn.under_sampling import RandomUnderSampler

    return RandomUnderSampler(random_state=seed)


_SELECTORS = {"filter": _filter, "wrapper": _wrapper, "brfvs": _brfvs}
_SAMPLERS = {"over": _over, "under": _under}


def _named(given: Any, known: dict[str, Any], kind: str) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    names = [given] if isinstance(given, str) else list(given)
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"A {kind} must be one of {', '.join(known)}, not {unknown[0]!r}.")
    return [(name, known[name]) for name in names]


def _row(pair: Any, aucs: Floats) -> dict[str, Any]:
    first, second = aucs.mean(axis=0).tolist()
    names = {"selector": pair[0][0], "sampler": pair[1][0]}
    return names | {"select_first": first, "sample_first": second, "difference": first - second}


def _choose_test(
    by_set: Floats, by_fold: list[Floats], folds: int
) -> tuple[str, Callable[[int], float]]:
    def signed_rank(place: int) -> float:
        gaps = by_set[:, place, 0] - by_set[:, place, 1]
        return float(stats.wilcoxon(gaps).pvalue) if gaps.any() else 1.0

    def corrected_t(place: int) -> float:
        gaps = np.array([aucs[:, place, 0] - aucs[:, place, 1] for aucs in by_fold])
        sets, count = gaps.shape
        # Folds share most of their training rows, so the usual variance would be too small.
        variance = gaps.var(axis=1, ddof=1).mean() * (1 / count + 1 / (folds - 1)) / sets
        t = abs(gaps.mean()) / np.sqrt(variance + 1e-18)
        return float(2 * stats.t.sf(t, sets * (count - 1)))

    if len(by_set) >= _SETS_FOR_RANK_TEST:
        return "Wilcoxon's signed-rank test over the data sets", signed_rank
    return "a paired t test over the folds, corrected for their overlap", corrected_t
