import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.utils.estimator_checks import check_estimator

from outskirts import DensityPartition, ImportanceClustering, InputError, load, save


@pytest.fixture(params=[ImportanceClustering, DensityPartition])
def method(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blobs(sizes=(300, 200, 100)):
    return make_blobs(list(sizes), centers=[[0, 0], [12, 0], [0, 12]][: len(sizes)], random_state=0)


def agreement(truth, labels):
    assert (labels < 0).mean() < 0.02
    return ari(truth[labels >= 0], labels[labels >= 0])


def test_scikit_learn_checks(method):
    check_estimator(method(), on_skip=None)


@pytest.mark.parametrize(
    "problem",
    [
        blobs(),
        make_moons(600, noise=0.06, random_state=0),
        make_circles(800, noise=0.04, factor=0.5, random_state=0),
        make_blobs(900, 40, centers=5, random_state=0),
        make_blobs(600, centers=[[0], [8]], random_state=0),
    ],
    ids=["blobs", "moons", "rings", "wide", "one column"],
)
def test_clear_clusters_are_found(method, problem):
    X, y = problem
    model = method().fit(X)
    assert model.n_clusters_ == y.max() + 1
    assert agreement(y, model.labels_) > 0.99


def test_a_shallow_valley_is_found(method):
    X, y = make_blobs(3000, centers=[[0, 0], [3.2, 0]], random_state=0)
    assert agreement(y, method().fit_predict(X)) > 0.75  # The best possible is about 0.79.


@pytest.mark.parametrize(("arms", "rows", "turns"), [(2, 600, 2), (3, 300, 1), (2, 120, 1.3)])
def test_thin_spirals_stay_whole(method, arms, rows, turns):
    arm, radius = np.arange(rows) % arms, 0.2 + np.linspace(0, turns, rows)
    angle = 2 * np.pi * (radius + arm / arms)
    X = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    assert agreement(arm, method().fit_predict(X)) == 1


def test_crossing_lines_with_the_count(method):
    line, along = np.arange(200) % 2, np.linspace(-1, 1, 200)
    assert agreement(line, method(2).fit_predict(np.c_[along, along * (2 * line - 1)])) > 0.9


def test_iris_with_the_count(method):
    X, y = load_iris(return_X_y=True)
    assert ari(y, method(3).fit_predict(X)) > 0.85


@pytest.mark.parametrize("columns", [1, 2, 10])
@pytest.mark.parametrize("rows", [100, 500, 3000])
def test_one_gaussian_is_one_cluster(method, rows, columns):
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(rows, columns))
        assert method().fit(X).n_clusters_ == 1


@pytest.mark.parametrize("count", [1, 2, 3, 7, 60])
def test_the_count_is_honoured(method, count):
    model = method(count).fit(blobs()[0])
    assert model.n_clusters_ == count
    assert set(model.labels_) - {-1} == set(range(count))


def test_clusters_are_numbered_from_the_largest(method):
    labels = method(noise=0).fit_predict(blobs((100, 300, 200))[0])
    assert_array_equal(np.bincount(labels), [300, 200, 100])


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-9), (0, 1e200), (0, 1e-200)])
def test_origin_and_unit_do_not_matter(method, shift, factor):
    X = blobs()[0]
    assert_array_equal(method().fit_predict(X * factor + shift), method().fit_predict(X))


def test_row_order_threads_and_a_constant_column_do_not_matter(method, rng):
    X, order = blobs()[0], rng.permutation(600)
    expected = method(n_jobs=1).fit_predict(X)
    assert_array_equal(method(n_jobs=3).fit_predict(X[order]), expected[order])
    assert_array_equal(method().fit_predict(np.c_[X, np.full(600, 7.0)]), expected)


@pytest.mark.parametrize("X", [[[1, 2]], [[1, 2], [3, 4]], [[1], [2], [4]], [[5, 5]] * 50])
def test_tiny_and_equal_inputs_are_one_cluster(method, X):
    model = method().fit(X)
    assert_array_equal(model.labels_, 0)
    assert np.isfinite(model.strengths_).all()


@pytest.mark.parametrize("rows", [200, 5000])
def test_rounding_makes_no_clusters(method, rows):
    X, y = blobs((rows, rows))
    assert agreement(y, method().fit_predict(X.round())) == 1
    assert agreement(y, method().fit_predict(np.c_[X[:, 0].round(), X[:, 1]])) == 1


def test_repeated_rows_make_no_clusters(method):
    X = blobs()[0]
    expected = method().fit_predict(X)
    assert_array_equal(method().fit_predict(np.tile(X, (4, 1))), np.tile(expected, 4))
    assert ari(method().fit_predict(np.r_[X, X[[0] * 500]])[:600], expected) == 1


@pytest.mark.parametrize("most", [200, 20_000])
def test_predict_repeats_the_fit(method, most):
    X = make_blobs(900, centers=6, random_state=3)[0].round(1)
    model = method(max_samples=most).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.predict_strength(X), model.strengths_)


def test_new_rows_join_a_cluster_or_none(method):
    model, new = method().fit(blobs()[0]), [[0, 0.1], [12, 0.1], [0, 12.1], [90, 90], [0, -3.5]]
    assert_array_equal(model.predict(new), [0, 1, 2, -1, 0])
    strengths = model.predict_strength(new)
    assert 1 >= strengths[0] > strengths[4] > strengths[3] == 0


def test_scattered_rows_are_noise(method, rng):
    X, y = blobs((1000, 1000))
    scattered = rng.uniform(-40, 50, (100, 2))
    labels = method().fit_predict(np.r_[X, scattered])
    assert agreement(y, labels[:2000]) == 1
    assert (labels[2000:] == -1).mean() > 0.8
    assert method(noise=0).fit_predict(np.r_[X, scattered]).min() == 0


def test_a_cluster_too_small_for_the_sample_is_found(method, rng):
    X = np.r_[blobs((15_000, 15_000))[0], rng.normal(40, 0.1, (40, 2))]
    model = method(max_samples=1000).fit(X)
    assert model.n_clusters_ == 3
    assert_array_equal(model.labels_[-40:], 2)


def test_scaling_finds_clusters_in_a_narrow_column(method, rng):
    y = np.arange(600) % 2
    X = np.c_[rng.normal(8 * y), rng.normal(0, 1e4, 600)]
    assert agreement(y, method(scale=True).fit_predict(X)) > 0.99


def test_missing_cells_are_guessed_and_blank_rows_are_noise(method):
    X, y = make_blobs(600, 6, centers=3, random_state=0)
    X[::7, 2] = X[0] = np.nan
    labels = method().fit_predict(X)
    assert labels[0] == -1
    assert agreement(y, labels) == 1


def test_rankings_are_exposed(rng):
    X = rng.normal(size=(1000, 2))
    importance, distance = ImportanceClustering().fit(X).importance_, np.hypot(*X.T)
    assert_allclose(importance.mean(), 1)
    assert importance[distance > 3].mean() < 0.5 * importance[distance < 1].mean()
    assert DensityPartition(core_share=0.4).fit(X).core_mask_.sum() == 400
    core = DensityPartition(core_radius=0.2).fit(X).core_mask_
    assert core[distance < 0.5].all()
    assert not core[distance > 2.5].any()


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({}, [[1, 2], [3, np.inf]], "[Rr]ow 1.*column"),
        ({}, [[np.nan], [np.nan]], "missing"),
        ({"n_clusters": 3}, [[1], [1], [2]], "2 distinct rows"),
        ({"n_clusters": 0}, [[1], [2]], "n_clusters"),
        ({"noise": 2}, [[1], [2]], "noise"),
        ({"max_samples": 5}, [[1], [2]], "max_samples"),
    ],
)
def test_bad_input_names_its_cause(method, parameters, X, message):
    with pytest.raises(InputError, match=message):
        method(**parameters).fit(X)


def test_columns_in_another_order_are_refused(method):
    table = pd.DataFrame(blobs()[0], columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        method().fit(table).predict(table[["b", "a"]])


def test_models_survive_files_and_pickle(method, tmp_path):
    X = blobs()[0]
    model = method(scale=True).fit(X)
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X + 0.5), model.predict(X + 0.5))


def test_a_model_with_a_label_out_of_range_is_refused(method, tmp_path):
    model = method().fit(blobs()[0])
    model.partition_ = replace(model.partition_, labels=model.partition_.labels + 5)
    with pytest.raises(InputError, match="labels is out of range"):
        save(model, tmp_path / "model")


def test_filling_a_missing_cell_leaves_unscaled_cells_exact(method):
    X = blobs()[0].copy()
    X[0, 0] = np.nan
    points = method().fit(X).scaling_.transform(X)
    assert np.isfinite(points[0, 0])
    assert_array_equal(points.ravel()[1:], X.ravel()[1:])


@pytest.mark.parametrize("width", [1, 2])
def test_a_long_tail_is_no_cluster_but_a_tiny_far_group_is(width):
    rng = np.random.default_rng(0)
    blob, group = rng.normal(size=(300_000, width)), rng.normal(15, 0.01, (200, width))
    model = ImportanceClustering(max_samples=3000)
    assert model.fit(blob).n_clusters_ == 1
    assert model.fit(np.vstack([blob, group])).n_clusters_ == 2
    assert (model.labels_[-200:] == 1).all()


@pytest.mark.parametrize("kind", ["lognormal", "exponential", "random"])
def test_many_rows_with_no_valley_are_one_cluster(kind):
    rows = getattr(np.random.default_rng(3), kind)(size=(20_000, 2))
    assert ImportanceClustering().fit(rows).n_clusters_ == 1


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize("kind", ["uniform", "lognormal", "band"])
def test_even_or_skewed_rows_are_one_cluster(method, rng, kind, rows):
    X = rng.lognormal(size=(rows, 1)) if kind == "lognormal" else rng.random((rows, 1))
    if kind == "band":
        X = X + rng.normal(0, 0.01, (rows, 2))
    assert method().fit(X).n_clusters_ == 1


def test_one_far_value_among_equal_ones_is_noise(method):
    assert_array_equal(method().fit_predict(np.r_[np.zeros(40), 20][:, None]), [0] * 40 + [-1])


@pytest.mark.parametrize("columns", [4000, 10_000])
def test_a_very_wide_table_is_reduced(rng, columns):
    y = np.arange(100) % 2
    model = ImportanceClustering().fit(rng.normal(0.4 * y[:, None], size=(100, columns)))
    assert ari(y, model.labels_) == 1
    assert model.partition_.n_features < 50


def test_scatter_is_noise_but_tails_are_not(rng):
    X, _ = blobs((600, 600))
    assert (ImportanceClustering().fit_predict(X) < 0).mean() < 0.02
    scatter = rng.uniform([-10, -15], [22, 15], (150, 2))
    scatter = scatter[np.hypot(abs(scatter[:, 0] - 6) - 6, scatter[:, 1]) > 4]
    assert (ImportanceClustering().fit_predict(np.r_[X, scatter])[1200:] < 0).mean() > 0.9
