"""Boosted trees, which see what a forest cannot: many small effects that add up."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts._core.threads import map_threads
from outskirts._kernels.bins import EDGES
from outskirts._kernels.boosting import LOGISTIC, Boosting
from outskirts.imbalance._trees import FOLDS, Training
from outskirts.predictors import Bins, BoostedOdds, BoostedTrees

_FEWEST_ROWS, _FEWEST_RARE = 1500, 50
_PLENTY = 1000  # With this many rare rows, two folds are enough to judge by.
_ROWS_PER_RARE, _SAMPLE_ROWS, _WEIGHED_ROWS = 8, (3000, 50_000), 1000
_MOST_INPUTS, _COARSENESS = 48, 4
_TREES, _RATE, _ROWS_PER_LEAF, _LEAVES, _SIGNIFICANCE = 80, 0.125, 300, (6, 24), 2.0


def boosted_folds(data: Training) -> int:
    """Give the number of folds that get a boosted model, which is 0 for a table that needs none."""
    rare = min(map(len, data.by_class))
    is_plain = len(data.by_class) == 2 and np.ptp(data.weights) == 0
    if not is_plain or rare < _FEWEST_RARE or len(data.labels) < _FEWEST_ROWS:
        return 0
    return 2 if rare >= _PLENTY else FOLDS


def fit_boosted_odds(
    data: Training,
    folds: Indices,
    gains: Floats,
    judged: Indices,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[BoostedOdds, Floats]:
    """Fit one model without each fold, and give held-out scores for `judged` too.

    A model's inputs are the columns with the highest `gains` in its row, or all that have any.
    """
    inputs = [np.argsort(-own, kind="stable")[: np.count_nonzero(own)] for own in gains]
    inputs = [np.sort(own[:_MOST_INPUTS]) for own in inputs]
    columns = np.unique(np.concatenate(inputs))
    is_category, edges = data.is_category[columns], data.edges[columns, :EDGES]
    is_fine = ~is_category & np.isfinite(edges[:, EDGES // _COARSENESS])
    coarse = edges[is_fine, ::_COARSENESS]
    edges[is_fine] = np.inf
    edges[is_fine, : coarse.shape[1]] = coarse
    bins = Bins(edges)
    size = int(np.clip(_ROWS_PER_RARE * min(map(len, data.by_class)), *_SAMPLE_ROWS))
    samples = [data.sample(size, rng)[0] for _ in inputs]

    def member(models: list[BoostedTrees]) -> BoostedOdds:
        trees = BoostedTrees.stack(models, len(columns))
        return BoostedOdds(columns, bins, trees, np.ones(len(trees.value)))

    def fit(fold: int) -> BoostedTrees:
        rows = samples[fold][folds[samples[fold]] != fold]
        codes = bins.transform(np.ascontiguousarray(data.matrix[rows].T[columns]))
        target = data.labels[rows].astype(np.float64)
        offset = np.log((target.sum() + 1) / (len(rows) - target.sum() + 1))
        leaves = int(np.clip(len(rows) // _ROWS_PER_LEAF, *_LEAVES))
        style = Boosting(LOGISTIC, _TREES, leaves, _RATE, 10, _SIGNIFICANCE, 2.0, 3.0)
        own, every = np.searchsorted(columns, inputs[fold]), np.arange(len(rows))
        return BoostedTrees.fit(codes, is_category, own, every, target, offset, style)[0]

    models, scores = map_threads(fit, range(len(inputs)), n_jobs), np.zeros((len(judged), 2))
    for fold, model in enumerate(models):
        held_out = folds[judged] == fold
        scores[held_out] = member([model]).score(data.matrix, judged[held_out])
    usual = spread_sample(len(data.labels), _WEIGHED_ROWS, 0)
    return member(models).weighed(data.matrix, usual), scores
