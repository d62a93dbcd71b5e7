import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.utils.estimator_checks import parametrize_with_checks

from outskirts import InputError, IsolationForest

pytestmark = pytest.mark.kernels


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(2000, 4))


def fit(points, **settings):
    return IsolationForest(random_state=0, **settings).fit(points)


@parametrize_with_checks(
    [IsolationForest(contamination=0.1, n_estimators=20)],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scores_agree_with_scikit_learn(points):
    theirs = ensemble.IsolationForest(n_estimators=400, random_state=0).fit(points)
    ours = fit(points, n_estimators=400).score_samples(points)
    assert_allclose(ours, theirs.score_samples(points), atol=0.04)
    assert set(IsolationForest().get_params()) == set(theirs.get_params())


@pytest.mark.parametrize("max_samples", [256, 1000])
def test_a_score_depends_on_neither_batch_nor_threads(points, max_samples):
    points[::7, 1] = np.nan
    model = fit(points, max_samples=max_samples)
    alone = np.concatenate([model.score_samples(row[None]) for row in points[:60]])
    assert_array_equal(alone, -model.outlier_scores_[:60])
    assert_array_equal(
        fit(points, max_samples=max_samples, n_jobs=1).outlier_scores_, model.outlier_scores_
    )


@pytest.mark.parametrize("change", [lambda x: x + 1e9, lambda x: x * 1e-9])
def test_shifts_and_units_change_nothing(points, change):
    assert_allclose(fit(change(points)).outlier_scores_, fit(points).outlier_scores_, atol=2e-3)


@pytest.mark.parametrize(
    "clean",
    [
        np.linspace(0, 1, 100)[:, None],
        np.random.default_rng(0).normal(size=(500, 2)),
        np.random.default_rng(0).random((3000, 10)),
        np.ones((50, 3)),
        np.eye(3)[:1],
        np.eye(3),
    ],
)
def test_nothing_unusual_is_an_answer(clean):
    model = fit(clean)
    assert np.isfinite(model.outlier_scores_).all() and (model.predict(clean) == -1).mean() <= 0.01


def test_far_rows_are_flagged_and_gaps_are_not(points):
    points[:5] += 8
    points[5:205, :2] = np.nan
    flags = IsolationForest(random_state=0).fit_predict(points) == -1
    assert flags[:5].all() and flags[5:205].mean() <= 0.01


def test_a_new_value_after_equal_rows_is_flagged():
    assert fit(np.ones((100, 2))).predict([[1, 1], [1, 2]]).tolist() == [1, -1]


def test_warm_start_adds_trees(points):
    model = fit(points, n_estimators=10, warm_start=True)
    first = model.forest_.cut.copy()
    model.set_params(n_estimators=30).fit(points)
    assert len(model.forest_) == 30
    assert_array_equal(model.forest_.cut[: len(first)], first)


def test_inf_is_named(points):
    points[3, 2] = np.inf
    with pytest.raises(InputError, match="Row 3, column 2"):
        fit(points)
