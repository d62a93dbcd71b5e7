"""What must hold for each detector on the neighbour graph, and for the default one."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from outskirts import KNN, LOF, Detector, InputError, ReverseKNN, load, save

DETECTORS = {"Detector": Detector, "KNN": KNN, "LOF": LOF, "ReverseKNN": ReverseKNN}
METHODS = {name: partial(Detector, method=name) for name in ("forest", "knn", "lof", "reverse")}
METHODS |= {"novelty": partial(Detector, novelty=True)}


@pytest.fixture(params=DETECTORS | METHODS)
def make(request):
    return (DETECTORS | METHODS)[request.param]


def gaussian(rows=500, columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@parametrize_with_checks([kind(contamination=0.1) for kind in DETECTORS.values()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_training_scores_equal_the_scores_of_the_same_rows(make):
    points = np.vstack([gaussian(1500), gaussian(40).round(), np.zeros((30, 3))])
    model = make().fit(points)
    assert_array_equal(model.outlier_scores_, -model.score_samples(points))


def test_a_model_survives_saving_and_pickling(make, tmp_path):
    model, new = make().fit(gaussian()), 2 * gaussian(seed=1)
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.decision_function(new), model.decision_function(new))


def test_threads_do_not_change_the_scores(make):
    points = gaussian(12_000)
    scores = [make(n_jobs=n_jobs).fit(points).outlier_scores_ for n_jobs in (1, 3)]
    assert_array_equal(*scores)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-9)])
def test_shifting_and_scaling_change_nothing(make, shift, scale):
    points = np.vstack([gaussian(), [[7, 7, 7]]])
    plain, moved = make().fit(points), make().fit(points * scale + shift)
    unit = scale if isinstance(plain, KNN) else 1
    assert_allclose(moved.outlier_scores_ / unit, plain.outlier_scores_, atol=1e-3)
    assert_array_equal(moved.predict(points * scale + shift), plain.predict(points))


@pytest.mark.parametrize(
    "points",
    [gaussian(2), gaussian(3), gaussian(50, 1), gaussian(50) * [1, 0, 1], np.ones((50, 2))],
)
def test_degenerate_tables_get_finite_scores(make, points):
    model = make().fit(points)
    assert np.isfinite(model.decision_function(np.vstack([points, points + 1]))).all()


@pytest.mark.parametrize("kind", [KNN, LOF, ReverseKNN])
def test_one_row_is_too_few_for_neighbours(kind):
    with pytest.raises(InputError, match="at least 2 rows"):
        kind().fit([[1.0, 2.0]])


def test_infinity_is_named(make):
    points = gaussian()
    points[4, 2] = np.inf
    with pytest.raises(InputError, match="Row 4, column 2"):
        make().fit(points)


@pytest.mark.parametrize("points", [np.linspace(0, 1, 100)[:, None], gaussian(), gaussian(500, 20)])
@pytest.mark.parametrize("kind", DETECTORS.values())
def test_clean_data_is_seldom_flagged(kind, points):
    assert (kind().fit_predict(points) < 0).mean() <= 0.01


@pytest.mark.parametrize("kind", DETECTORS.values())
def test_far_values_come_first_beside_a_pile_and_a_ramp(kind):
    values = np.r_[np.zeros(60), np.linspace(0.02, 1, 50), 20, 35, 50, 65, 80]
    scores = kind().fit(values[:, None]).outlier_scores_
    assert np.isfinite(scores).all()
    assert scores[-5:].min() > scores[:-5].max()


def test_a_new_row_differs_from_equal_ones(make):
    model = make().fit(np.ones((100, 2)))
    assert_array_equal(model.predict([[1, 1], [1, 1.5]]), [1, -1])


@pytest.mark.parametrize("columns", [3, 40])
def test_a_score_does_not_depend_on_its_batch(make, columns):
    model, row = make().fit(gaussian(1100, columns)), gaussian(1, columns, seed=1)
    assert (model.score_samples(row.repeat(500, axis=0)) == model.score_samples(row)).all()


@pytest.mark.parametrize("slope", [0, 1])
@pytest.mark.parametrize("make", [Detector, partial(KNN, 2), partial(LOF, 2), ReverseKNN])
def test_a_row_beside_the_middle_of_a_line_comes_first(make, slope):
    points = np.vstack([np.arange(10.0)[:, None] * [1, slope], [[4.5, 4.5 * slope + 5]]])
    assert make().fit(points).outlier_scores_.argmax() == 10


def test_equal_rows_get_equal_flags(make):
    points = np.tile(gaussian(25), (4, 1))
    flags = make(contamination=0.1).fit_predict(points).reshape(4, 25)
    assert (flags == flags[0]).all()
