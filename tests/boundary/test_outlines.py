"""What is exported is what `contains` tests, and islands are part of it."""

import numpy as np
import pytest
import shapely

from benchmarks.shapes import SHAPES
from outskirts import BackgroundBase


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def power_curve(rng, size=4000):
    """A turbine's log, which is flat at no power and at full power."""
    wind = rng.weibull(2, size) * 9
    power = np.clip(3.5 * wind**3 - 150 + rng.normal(0, 8 * wind), 0, 3600)
    return np.column_stack([wind, np.where(rng.random(size) < 0.1, 0, power)]).round(3)


def polygon_of(model):
    polygon = shapely.geometry.shape(model.to_geojson())
    assert polygon.is_valid and polygon.area == pytest.approx(model.volume_)
    return polygon


@pytest.mark.parametrize("settings", [{}, {"max_points": 25}, {"coverage": 0.9}, {"radius": 40.0}])
def test_the_polygon_is_the_region_with_its_thin_parts(rng, settings):
    points = power_curve(rng)
    model = BackgroundBase(**settings).fit(points)
    polygon, kept = polygon_of(model), np.delete(points, model.outlier_indices_, axis=0)
    probes = np.vstack([power_curve(rng), points + rng.normal(0, [0.5, 30], points.shape)])
    assert polygon.geom_type == "MultiPolygon" and shapely.intersects_xy(polygon, *kept.T).all()
    assert (shapely.contains_xy(polygon, *probes.T) == model.contains(probes)).mean() > 0.998


def test_rows_along_a_straight_edge_are_not_base_points(rng):
    model = BackgroundBase().fit(power_curve(rng))
    assert np.isin(model.base_points_[:, 1], [0, 3600]).sum() < 20 and len(model.base_points_) < 150
    for width in 2, 3:
        lattice = np.indices((9,) * width).reshape(width, -1).T
        assert len(BackgroundBase().fit(lattice).base_points_) == 2**width


@pytest.mark.parametrize("name", ["ring", "star", "two parts"])
@pytest.mark.parametrize("cap", [1, 6, 40])
def test_a_cap_simplifies_the_outline_within_its_tolerance(name, cap):
    points = SHAPES[name].rows(5000)[0]
    model = BackgroundBase(max_points=cap, coverage=None).fit(points)
    assert len(model.base_points_) == cap and model.contains(points).all()
    assert 0 < model.margin_ * model.scale_.max() < 1.1 * model.tolerance_
    assert shapely.intersects_xy(polygon_of(model), *points.T).all()
    if cap == 40:
        assert model.tolerance_ < 0.08 and SHAPES[name].overlap(model.contains) > 0.85


def winding_numbers(vertices, faces, points):
    a, b, c = (vertices[faces[:, k]] - points[:, None] for k in range(3))
    la, lb, lc = (np.linalg.norm(arm, axis=2) for arm in (a, b, c))
    below = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return np.arctan2((a * np.cross(b, c)).sum(2), below).sum(axis=1) / (2 * np.pi)


def test_the_mesh_is_the_region(rng):
    model = BackgroundBase().fit(rng.normal(size=(400, 3)))
    probes = rng.uniform(-3.5, 3.5, (500, 3))
    inside = winding_numbers(*model.to_mesh(), probes) > 0.5
    assert model.margin_ > 0.1 and (inside == model.contains(probes)).mean() > 0.98


def test_quantity_price_and_their_product(rng):
    def orders(size):
        quantity, price = rng.integers(1, 6, size), rng.uniform(1, 100, size).round(2)
        return np.column_stack([quantity, price, quantity * price])

    model = BackgroundBase().fit(points := orders(50_000))
    assert len(model.base_points_) < 1000 and model.n_outliers_ == 0
    assert model.contains(points).all() and model.contains(orders(2000)).mean() > 0.98
    assert not model.contains([[2, 50, 300]])[0]


@pytest.mark.parametrize("width", [2, 3, 6])
def test_a_mixture_of_unequal_groups_is_kept(rng, width):
    sizes = np.geomspace(25, 1500, 20).astype(int)
    centres = 25.0 * np.array(np.unravel_index(range(20), (5, 4) + (1,) * (width - 2))).T
    points = np.vstack(
        [centre + rng.normal(size=(n, width)) for centre, n in zip(centres, sizes, strict=True)]
    )
    model = BackgroundBase().fit(points)
    assert model.n_outliers_ < 0.015 * len(points) and model.contains(centres).all()


@pytest.mark.parametrize(
    ("size", "side", "stays"),
    [(20, 0.063, True), (60, 0.11, True), (8, 0.04, False), (60, 0.005, False), (150, 0, False)],
)
def test_an_island_stays_if_it_is_spaced_like_the_rest(rng, size, side, stays):
    points = np.vstack([rng.random((5000, 2)), 3 + side * rng.random((size, 2))])
    removed = (BackgroundBase().fit(points).outlier_indices_ >= 5000).sum()
    assert removed == (0 if stays else size)
