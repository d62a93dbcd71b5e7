import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from outskirts import InputError
from outskirts._core.schema import check
from outskirts._kernels.trees import Style
from outskirts.imbalance import class_quotas, stratified_folds
from outskirts.imbalance._costs import knapsack
from outskirts.imbalance._iefs import kohavi_wolpert
from outskirts.imbalance._metrics import mean_auc
from outskirts.imbalance._ridge import _solve, fit_smooth_models
from outskirts.imbalance._trees import Training
from outskirts.predictors import DecisionTrees
from tests.reference import imbalance as reference

pytestmark = pytest.mark.kernels

SEEDS = pytest.mark.parametrize("seed", range(6))


def training(seed, size=150):
    """Numbers, a tied column, one with gaps and a category, with two to four classes."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(size, 5))
    matrix[:, 1] = matrix[:, 1].round()
    matrix[rng.random(size) < 0.3, 2] = np.nan
    matrix[:, 4] = rng.choice([0, 1, 2, 3, 9, 200, 255], size)
    labels = rng.permutation(size) % (2 + seed % 3)
    return Training.bin(matrix, labels, rng.uniform(0.5, 2, size), np.arange(5) == 4, 1)


def grow(data, seed, weights=None, smoothing=0.0):
    style = Style(3, 1, 3 * (seed % 3), bool(seed % 2), 1000, smoothing)
    return data.bag(data.weights if weights is None else weights).grow(np.arange(5), style, seed)


@SEEDS
def test_bins_agree_with_their_edges(seed):
    data = training(seed, 100 + 400 * seed)
    for values, edges, codes in zip(data.matrix.T[:4], data.edges, data.codes, strict=False):
        assert_array_equal(codes, np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1))
        distinct = len(np.unique(values[~np.isnan(values)]))
        used = len(np.unique(codes[codes > 0]))
        assert used == distinct if distinct <= 255 else used > 200


def test_a_pile_of_equal_values_gets_a_bin_of_its_own():
    values = np.r_[np.random.default_rng(0).normal(size=3000), np.zeros(3000)]
    data = Training.bin(values[:, None], np.arange(6000) % 2, np.ones(6000), np.zeros(1, bool), 1)
    assert (data.codes[0] == data.codes[0, -1]).sum() == 3000


@SEEDS
def test_a_tree_grown_to_purity_recalls_its_rows_and_gains_all_the_entropy(seed):
    data = training(seed)
    tree, gains = grow(data, seed)
    assert_allclose(reference.vote(tree, data.matrix), np.eye(len(data.by_class))[data.labels])
    assert gains.sum() == pytest.approx(reference.entropy(data.labels, data.weights), rel=1e-3)


@SEEDS
def test_many_tries_find_the_best_threshold(seed):
    data = training(seed, 30)
    _, gains = data.bag(data.weights).grow(np.arange(1), Style(1, 999, 0, False, 99, 0.0, 1), seed)
    expected = reference.best_gain(data.matrix[:, 0], data.labels, data.weights)
    assert gains.tolist() == pytest.approx([expected], abs=1e-3)


@SEEDS
def test_joined_trees_vote_as_a_walk_down_each_does(seed):
    data, queries = training(seed), training(seed + 10, 40).matrix
    leaf_only = grow(data, 0, data.weights * (data.labels == 0))[0]
    parts = [grow(data, seed, smoothing=1.0)[0], leaf_only, grow(data, seed + 1)[0]]
    joined = DecisionTrees.join(parts)
    check(joined)
    expected = np.mean([reference.vote(part, queries) for part in parts], axis=0)
    assert_allclose(joined.vote(queries, np.arange(40)), expected, atol=1e-6)


@pytest.mark.parametrize("place, value", [(0, -1), (1, -1), (1, 9999), (2, 0), (3, -9999)])
def test_a_link_to_nowhere_or_back_to_its_own_split_is_refused(place, value):
    tree, _ = grow(training(0), 0)
    tree.links[0, place] = value
    with pytest.raises(InputError, match="links"):
        check(tree)


@SEEDS
def test_permutation_drops_equal_those_from_shuffling_each_column(seed):
    data, rows = training(seed), np.arange(100, 150)
    tree, _ = grow(data, seed, data.weights * (np.arange(150) < 100))
    donors = np.random.default_rng(1).permutation(rows)
    expected = reference.permutation_drops(
        tree, data.matrix, data.labels, rows, donors, data.balanced(rows)
    )
    assert_allclose(
        data.permutation_drops(tree, rows, np.random.default_rng(1)), expected, atol=1e-9
    )


@SEEDS
def test_held_out_ridge_scores_equal_those_from_fitting_again(seed):
    rng = np.random.default_rng(seed)
    points, targets = rng.normal(size=(40, 8)) / 3, rng.normal(size=(40, 2))
    problem = (points @ points.T).astype(np.float32), rng.uniform(0.1, 1, 40), targets
    folds = np.arange(40) % 5
    expected = reference.held_out_ridge(*problem, folds)
    assert_allclose(_solve(*problem, folds)[1], expected, atol=1e-3)


def test_ridge_scores_follow_their_formulas():
    data, rows = training(0), np.arange(150)
    ridge, *_ = fit_smooth_models(
        data, data.weights, rows % 5, np.ones(5, bool), rows, np.random.default_rng(0)
    )
    points = ridge.features.transform(data.matrix, rows).astype(float)
    z = np.nan_to_num((data.matrix - ridge.features.centres) * ridge.features.scales)
    assert_allclose(points[:, :5], 20 * z / (1 + abs(z) / 3), atol=0.501)
    assert_array_equal(points[:, 5:] > 0, data.matrix[:, 4:] == ridge.features.indicators[:, 1])
    kernel = ridge.kernel
    similarity = 1 / (1 + ((points[:, None] - kernel.references) ** 2).sum(axis=2) / kernel.spread)
    expected = [points @ model.slopes.T + model.intercepts for model in ridge.linear]
    expected.append(similarity @ kernel.dual.slopes.T + kernel.dual.intercepts)
    assert_allclose(ridge.score(data.matrix, rows), expected, atol=1e-3)


@SEEDS
def test_kohavi_wolpert_variance_is_a_multiple_of_disagreement(seed):
    right = np.random.default_rng(seed).random((3 + seed, 50)) < 0.7
    expected = (len(right) - 1) / (2 * len(right)) * reference.mean_disagreement(right)
    assert kohavi_wolpert(right, np.full(50, 1 / 50)) == pytest.approx(expected)


@SEEDS
def test_auc_equals_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels, scores = rng.integers(3, size=99), rng.random((99, 3)).round(1)
    expected = np.mean([roc_auc_score(labels == k, scores[:, k]) for k in range(3)])
    assert mean_auc(labels, scores) == pytest.approx(expected)


def test_a_budget_buys_the_vital_test_rather_than_many_cheap_ones():
    values, costs = np.array([10.0, 2, 1.5, 1]), np.array([17.0, 1, 1, 1])
    assert knapsack(values, costs, 19).tolist() == [True, True, True, False]


def test_samples_and_folds_look_after_small_classes():
    assert class_quotas(np.array([10_000, 30, 5_000]), 900).tolist() == [580, 30, 290]
    assert class_quotas(np.array([400, 350]), 900).tolist() == [400, 350]
    labels = np.r_[np.zeros(93, int), np.ones(5, int)]
    assert sorted(stratified_folds(labels, 5, np.random.default_rng(0))[93:]) == [0, 1, 2, 3, 4]


@SEEDS
def test_explanations_follow_each_path(seed):
    data = training(seed)
    trees = DecisionTrees.join([grow(data, seed + i, smoothing=0.5)[0] for i in range(2)])
    assert trees.weights.sum() == pytest.approx(2 * data.weights.sum(), rel=1e-4)
    baseline, parts = trees.explain(data.matrix, np.arange(15))
    start, changes = reference.path_changes(trees, data.matrix[:15])
    scores = np.sqrt(reference.vote(trees, data.matrix[:15]))
    assert_allclose(baseline, np.sqrt(start), atol=1e-6)
    assert_allclose(parts, changes / (baseline + scores)[:, None], atol=1e-5)
    assert_allclose(baseline + parts.sum(axis=1), scores, atol=1e-5)


@SEEDS
def test_each_smooth_models_parts_add_up_to_its_scores(seed):
    data, rng, rows = training(seed), np.random.default_rng(seed), np.arange(150)
    model, _ = fit_smooth_models(data, data.weights, rows % 5, np.ones(5, bool), rows, rng)
    totals = [start + parts.sum(axis=1) for start, parts in model.explain(data.matrix, rows)]
    assert_allclose(totals, model.score(data.matrix, rows), atol=1e-3)
