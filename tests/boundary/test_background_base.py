"""What the default estimator removes and draws."""

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import LocalOutlierFactor

from benchmarks.shapes import SHAPES
from outskirts import BackgroundBase, InputError, IsolationForest, hull_points, load, save
from tests.reference import boundary as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("scatter", [0, 0.05])
@pytest.mark.parametrize("name", SHAPES)
def test_known_shapes_are_recovered(name, scatter):
    points, clean = SHAPES[name].rows(5000, scatter)
    model = BackgroundBase().fit(points)
    assert SHAPES[name].overlap(model.contains) > 0.94
    assert (model.outlier_indices_ < clean).sum() < 0.01 * clean
    assert model.contains(np.delete(points, model.outlier_indices_, axis=0)).all()
    assert_array_equal(model.base_points_, points[model.base_indices_])


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_clean_gaussian_rows_stay_and_far_ones_go(rng, width):
    points = np.vstack([rng.normal(size=(20_000, width)), rng.uniform(8, 50, (20, width))])
    removed = BackgroundBase().fit(points).outlier_indices_
    assert_array_equal(removed[-20:], 20_000 + np.arange(20))
    assert len(removed) < 220


def test_a_thin_cluster_stays_beside_a_dense_one(rng):
    dense, thin = rng.random((4400, 2)), rng.uniform(3, 6, (500, 2))
    model = BackgroundBase().fit(np.vstack([dense, thin, rng.uniform(-5, 10, (100, 2))]))
    assert (model.outlier_indices_ < 4900).sum() < 10 < (model.outlier_indices_ >= 4900).sum() - 70
    assert model.contains([[0.5, 0.5], [4.5, 4.5], [2, 2]]).tolist() == [True, True, False]


def test_a_tight_group_of_outliers_goes(rng):
    points = np.vstack([rng.normal(size=(5000, 2)), rng.normal(7, 0.02, (40, 2))])
    assert np.isin(5000 + np.arange(40), BackgroundBase().fit(points).outlier_indices_).all()


def test_rounded_values_give_a_solid_shape(rng):
    points = np.vstack([rng.normal(0, 2, (5000, 2)), rng.uniform(-15, 15, (100, 2))]).round()
    model = BackgroundBase().fit(points)
    assert model.contains(rng.uniform(-3, 3, (200, 2))).all()
    assert abs(model.base_points_).max() <= 8


@pytest.mark.parametrize("width", [2, 3, 5])
@pytest.mark.parametrize("change", [lambda x: x + 1e9, lambda x: x * 1e-9, lambda x: x * 1e200])
def test_shifts_and_units_change_nothing(rng, width, change):
    points = np.vstack([rng.normal(size=(600, width)), np.full(width, 9.0)])
    queries = 2 * rng.normal(size=(200, width))
    plain, changed = BackgroundBase().fit(points), BackgroundBase().fit(change(points))
    assert_array_equal(changed.base_indices_, plain.base_indices_)
    assert_array_equal(changed.outlier_indices_, plain.outlier_indices_)
    assert_array_equal(changed.contains(change(queries)), plain.contains(queries))


@pytest.mark.parametrize("radius", ["auto", 0.5, np.inf])
@pytest.mark.parametrize("width", [1, 2, 3, 6])
@pytest.mark.parametrize("kind", [1, 2, 3, "equal", "constant column"])
def test_degenerate_tables_give_a_result(rng, kind, width, radius):
    points = rng.normal(size=(kind if isinstance(kind, int) else 40, width))
    points[:, : {"equal": width, "constant column": 1}.get(kind, 0)] = 7
    model = BackgroundBase(radius).fit(points)
    assert model.contains(np.delete(points, model.outlier_indices_, axis=0)).all()
    assert -np.inf < model.score_samples(np.full((1, width), 99.0))[0] < 0


def test_inf_is_named():
    frame = pd.DataFrame({"x": [0.0, 1, 2], "y": [0, np.inf, 1]})
    with pytest.raises(InputError, match='Row 1, column "y"'):
        BackgroundBase().fit(frame)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_plane_in_space_has_a_flat_base(rng, dtype):
    flat = rng.random((2000, 2))
    tilt = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    model = BackgroundBase().fit((flat @ tilt[:2]).astype(dtype))
    assert model.dimension_ == 2 and model.volume_ == pytest.approx(1, abs=0.06)
    middle = np.array([0.5, 0.5]) @ tilt[:2]
    assert model.contains([middle, middle + 0.01 * tilt[2]]).tolist() == [True, False]


def test_a_square_with_four_inner_points():
    points = [[0, 0], [0, 1], [1, 0], [1, 1], [0.4, 0.4], [0.4, 0.6], [0.6, 0.4], [0.6, 0.6]]
    polygon = shapely.geometry.shape(BackgroundBase(coverage=None).fit(points).to_geojson())
    assert polygon.is_valid and polygon.area == pytest.approx(1)


def test_a_ring_keeps_its_hole():
    model = BackgroundBase().fit(SHAPES["ring"].rows(4000, 0.02)[0])
    (polygon,) = shapely.geometry.shape(model.to_geojson()).geoms
    assert len(polygon.interiors) == 1 and polygon.exterior.is_ccw
    assert not model.contains([[0, 0]])[0]


@pytest.mark.parametrize("radius", [0.03, 0.05, 0.1])
def test_polygons_agree_with_area_and_distance(rng, radius):
    points, queries = rng.random((600, 2)), rng.uniform(-0.2, 1.2, (500, 2))
    model = BackgroundBase(radius, detector=None, coverage=None).fit(points)
    polygons = shapely.geometry.shape(model.to_geojson())
    assert polygons.is_valid and polygons.area == pytest.approx(model.volume_)
    distances = shapely.distance(polygons, shapely.points(queries))
    assert_allclose(-model.score_samples(queries), distances, atol=1e-9)


def test_a_mesh_is_closed_and_faces_outward(rng):
    model = BackgroundBase().fit(rng.random((3000, 3)) * [1, 10, 100])
    vertices, faces = model.to_mesh()
    assert np.linalg.det(vertices[faces]).sum() / 6 == pytest.approx(model.volume_)


@pytest.mark.parametrize(("width", "radius"), [(2, "auto"), (3, np.inf), (12, "auto"), (5, 2.0)])
def test_a_capped_base_has_a_true_tolerance(rng, width, radius):
    points = rng.normal(size=(700, width)) * np.arange(1, width + 1)
    model = BackgroundBase(radius, detector=None, max_points=20).fit(points)
    worst = max(reference.hull_distance(model.base_points_, row) for row in points)
    assert len(model.base_points_) == 20 and not model.exact_
    assert worst <= model.tolerance_ + 1e-9
    assert model.contains(points).all() and not model.contains(10 * abs(points).max(0)[None])[0]


def test_a_bare_wide_base_is_exact_while_it_fits(rng):
    points = rng.normal(size=(1500, 6))
    model = BackgroundBase(detector=None, coverage=None).fit(points)
    assert model.exact_ and model.tolerance_ == 0
    assert_array_equal(model.base_indices_, hull_points(points))


@pytest.mark.parametrize("size", [60, 3000])
@pytest.mark.parametrize("shift", [np.full(6, 5.0), 12 * np.eye(6)[0]])
def test_the_gap_between_wide_clusters_is_outside(rng, size, shift):
    points = np.vstack([rng.normal(size=(size, 6)), shift + rng.normal(size=(size, 6))])
    model = BackgroundBase().fit(points)
    assert model.contains([0 * shift, shift / 2, shift]).tolist() == [True, False, True]


@pytest.mark.parametrize("width", [4, 5, 6])
def test_a_wide_hollow_is_outside(rng, width):
    directions = rng.normal(size=(3000, width))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    points = directions * rng.uniform(0.8, 1, (3000, 1))
    model = BackgroundBase(0.6, detector=None, coverage=None).fit(points)
    assert model.contains(points).all()
    assert not model.contains(directions[:200] * rng.uniform(0, 0.6, (200, 1))).any()


@pytest.mark.parametrize(
    "detector", [LocalOutlierFactor(), IsolationForest(contamination=0.1, random_state=0)]
)
def test_a_given_detector_is_obeyed(rng, detector):
    points = rng.normal(size=(300, 2))
    removed = BackgroundBase(detector=detector).fit(points).outlier_indices_
    assert_array_equal(removed, np.flatnonzero(detector.fit_predict(points) == -1))


def test_a_foreign_detector_is_left_out_of_the_file(rng, tmp_path):
    points = rng.normal(size=(300, 2))
    model = BackgroundBase(detector=LocalOutlierFactor()).fit(points)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.contains(points), model.contains(points))
    with pytest.raises(InputError, match="LocalOutlierFactor"):
        loaded.partial_fit(points)
