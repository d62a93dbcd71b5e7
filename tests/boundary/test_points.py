"""Base points against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import ConvexHull, Delaunay

from outskirts import IBBE, BackgroundBase, InputError, alpha_points, hull_points
from outskirts.preprocessing.grid import cell_leaders
from tests.reference import boundary as reference

pytestmark = pytest.mark.kernels

KINDS = ["normal", "lattice", "repeats", "flat"]


def cloud(kind, size, width, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(size, width))
    if kind == "lattice":
        return np.round(1.5 * points)
    if kind == "repeats":
        return points[rng.integers(size // 2, size=size)]
    if kind == "flat":
        rank = max(1, width - 1)
        return points[:, :rank] @ np.linalg.qr(rng.normal(size=(width, width)))[0][:rank]
    return points


def lattice(*shape):
    return np.indices(shape).reshape(len(shape), -1).T.astype(float)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("width", "size"), [(1, 30), (2, 40), (3, 22), (4, 14)])
def test_alpha_points_equal_the_rolling_ball(kind, width, size):
    for seed, radius in enumerate([0.3, 0.5, 1.0, 1.7, 4.0, 50.0]):
        points = cloud(kind, size, width, seed)
        assert_array_equal(alpha_points(points, radius), reference.alpha_points(points, radius))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 7])
def test_hull_points_equal_linear_programs(kind, width):
    points = cloud(kind, 90, width, width)
    assert_array_equal(hull_points(points), reference.hull_points(points))
    assert_array_equal(alpha_points(points, np.inf), hull_points(points))


@pytest.mark.parametrize("width", [2, 3, 4, 5, 6])
def test_hull_points_are_qhulls(width):
    points = np.random.default_rng(width).lognormal(size=(6000, width))
    stretched = points * 10.0 ** np.arange(0, 3 * width, 3)
    assert_array_equal(hull_points(stretched), np.sort(ConvexHull(points).vertices))


def by_delaunay(points, radius):
    mesh = Delaunay(points)
    edges = points[mesh.simplices[:, 1:]] - points[mesh.simplices[:, :1]]
    centres = np.linalg.solve(edges, (edges**2).sum(axis=2, keepdims=True) / 2)[..., 0]
    wide = np.linalg.norm(centres, axis=1) >= radius
    volume = abs(np.linalg.det(edges[~wide])).sum() / (2 if points.shape[1] == 2 else 6)
    return np.union1d(mesh.simplices[wide], mesh.convex_hull), volume, mesh, ~wide


@pytest.mark.parametrize(("width", "size"), [(2, 20_000), (3, 6000)])
@pytest.mark.parametrize("radius", [0.05, 0.3, 1.0, 30.0])
def test_thinning_changes_nothing(width, size, radius):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(size, width))
    points = points[np.linalg.norm(points - 0.3, axis=1) > 0.6]
    base, volume, mesh, solid = by_delaunay(points, radius)
    model = BackgroundBase(radius, detector=None, coverage=None).fit(points)
    assert_array_equal(model.base_indices_, base)
    assert model.volume_ == pytest.approx(volume)
    assert model.exact_ and model.contains(points).all()
    queries = 1.5 * rng.normal(size=(500, width))
    found = mesh.find_simplex(queries)
    assert_array_equal(model.contains(queries), (found >= 0) & solid[found])


def test_cell_leaders_across_blocks(monkeypatch):
    monkeypatch.setattr("outskirts.preprocessing.grid._HASHED_ROWS", 70)
    points = cloud("normal", 1000, 2, 0)
    _, first, cell = np.unique(points // 0.5, axis=0, return_index=True, return_inverse=True)
    assert_array_equal(cell_leaders(points, np.full(2, 0.5)), first[cell])


@pytest.mark.parametrize("far", [1e7, 1e12, 1e30])
@pytest.mark.parametrize("width", [2, 3, 5])
def test_a_very_far_row_hides_no_vertex(width, far):
    points = cloud("normal", 60, width, 0)
    points[0] = 1e5 * np.eye(width)[0]
    expected = reference.hull_points(points)
    points[0, 0] = far
    assert_array_equal(hull_points(points), expected)
    assert BackgroundBase(np.inf, detector=None, coverage=None).fit(points).contains(points).all()


def test_membership_of_a_wide_hull_ignores_units():
    points, queries = cloud("normal", 200, 5, 0), cloud("normal", 300, 5, 1)
    units, model = (
        10.0 ** np.array([4, 2, 0, -2, -3]),
        BackgroundBase(np.inf, detector=None, coverage=None),
    )
    plain = model.fit(points).contains(queries)
    assert_array_equal(model.fit(points * units).contains(queries * units), plain)


def test_lattices():
    assert len(alpha_points(lattice(8, 8, 8), 2)) == 296
    assert len(alpha_points(0.1 * lattice(8, 8, 8), 0.2)) == 296
    assert len(alpha_points(lattice(4, 4, 4, 4), 2)) == 4**4 - 2**4
    assert len(hull_points(lattice(3, 3, 3, 3, 3))) == 32
    box = BackgroundBase(np.inf, detector=None, coverage=None).fit(lattice(3, 3, 2))
    assert len(box.base_indices_) == 8 and box.volume_ == pytest.approx(4)


def test_a_dense_survey_far_from_the_origin_loses_no_point():
    survey = 0.01 * lattice(120, 90) + [4_500_000, 5_300_000]
    assert len(alpha_points(survey, 0.02)) == 2 * (120 + 90) - 4
    assert len(alpha_points(survey, 0.004)) == len(survey)


def test_rows_a_hair_apart_leave_one_vertex():
    points = cloud("normal", 200, 5, 0)
    twins = np.vstack([points, points * (1 + 1e-15)])
    assert_array_equal(np.sort(hull_points(twins) % 200), hull_points(points))


@pytest.mark.parametrize("width", [1, 2, 3, 5, 12])
def test_distance_from_a_hull(width):
    points, queries = cloud("normal", 150, width, 0), 2 * cloud("normal", 40, width, 1)
    model = BackgroundBase(np.inf, detector=None, coverage=None).fit(points)
    distances = [reference.hull_distance(points, query) for query in queries]
    assert_allclose(-model.score_samples(queries), distances, atol=1e-7)


def test_the_witness_search_finds_nearly_all_and_nothing_false(monkeypatch):
    points = cloud("normal", 1500, 4, 0)
    exact = BackgroundBase(1.0, detector=None, coverage=None).fit(points)
    monkeypatch.setattr("outskirts.boundary._witness._MOST_TRIANGULATED", {})
    searched = BackgroundBase(1.0, detector=None, coverage=None).fit(points)
    assert exact.exact_ and not searched.exact_
    assert np.isin(searched.base_indices_, exact.base_indices_).all()
    assert len(searched.base_indices_) > 0.97 * len(exact.base_indices_)


@pytest.mark.parametrize("width", [2, 3, 8])
def test_ibbe_equals_its_definition(width):
    points = cloud("normal", 200, width, width)
    streamed = IBBE().partial_fit(points[:70]).partial_fit(points[70:])
    assert_array_equal(IBBE().fit(points).base_indices_, reference.ibbe(points))
    assert_array_equal(streamed.base_indices_, reference.ibbe(points))


@pytest.mark.parametrize("radius", [0, -1, np.nan, "wide", None])
def test_a_bad_radius_is_named(radius):
    with pytest.raises(InputError, match="radius"):
        alpha_points(lattice(3, 3), radius)
