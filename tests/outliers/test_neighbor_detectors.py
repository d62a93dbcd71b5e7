import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from outskirts import KNN, LOF, InputError, ReverseKNN
from tests.reference.outliers import reverse_counts

POINTS, NEW = np.split(np.random.default_rng(0).normal(size=(800, 4)), [600])


@pytest.mark.parametrize("options", [{}, {"p": 1, "n_neighbors": 7}, {"metric": "cosine"}])
def test_lof_gives_the_scores_of_scikit_learn(options):
    ours, theirs = (
        LOF(**options).fit(POINTS),
        LocalOutlierFactor(novelty=True, **options).fit(POINTS),
    )
    assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_, rtol=1e-6)
    assert_allclose(ours.score_samples(NEW), theirs.score_samples(NEW), rtol=1e-6)


def test_lof_refuses_a_metric_that_it_lacks():
    with pytest.raises(InputError, match="p=1 and p=2"):
        LOF(p=3).fit(POINTS)


def test_knn_scores_are_kth_distances():
    search, model = NearestNeighbors(n_neighbors=5).fit(POINTS), KNN().fit(POINTS)
    assert_allclose(model.outlier_scores_, search.kneighbors()[0][:, -1])
    assert_allclose(-model.score_samples(NEW), search.kneighbors(NEW)[0][:, -1])


def test_reverse_counts_come_first_and_distances_break_ties():
    model = ReverseKNN(8).fit(POINTS)
    counts = reverse_counts(POINTS, 8)
    assert_array_equal(model.reverse_counts_, counts)
    assert_array_equal(np.ceil(model.score_samples(NEW)), reverse_counts(POINTS, 8, NEW))
    order = np.lexsort((model.scorer_.radii, -counts))
    assert (np.diff(model.outlier_scores_[order]) >= 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_reverse_knn_finds_a_global_and_a_local_outlier(seed):
    rng = np.random.default_rng(seed)
    tight, loose = 0.1 * rng.normal(size=(200, 2)), 10 + 2 * rng.normal(size=(200, 2))
    points = np.vstack([tight, loose, [[1, 0], [-15, 25]]])
    model = ReverseKNN().fit(points)
    assert (model.predict(points[-2:]) == -1).all()
    assert (model.outlier_scores_ >= model.outlier_scores_[-2:].min()).sum() <= 6
