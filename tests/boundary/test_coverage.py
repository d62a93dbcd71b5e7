"""The region holds the share of new rows that it states, however it was fitted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls

from outskirts import BackgroundBase, InputError, load, save
from outskirts._kernels.local_hulls import local_hull_distances


def gaussian(size, width, seed=0):
    return np.random.default_rng(seed).normal(size=(size, width))


def assert_kept_rows_inside(model, points):
    assert model.contains(np.delete(points, model.outlier_indices_, axis=0)).all()
    assert_array_equal(model.base_points_, points[model.base_indices_])


@pytest.mark.parametrize("size", [150, 2000])
@pytest.mark.parametrize(
    ("width", "radius"),
    [(1, "auto"), (2, "auto"), (3, "auto"), (5, "auto"), (30, "auto"), (2, 0.5), (5, np.inf)],
)
def test_new_rows_are_inside(width, radius, size):
    fits = [(BackgroundBase(radius), gaussian(size, width, seed)) for seed in range(3)]
    shares = [model.fit(points).contains(gaussian(3000, width, 9)).mean() for model, points in fits]
    assert 0.97 < np.mean(shares) < 0.9995
    assert_kept_rows_inside(*fits[0])


@pytest.mark.parametrize("width", [2, 3, 8])
def test_a_lower_coverage_gives_the_envelope_of_the_densest_rows(width):
    points = gaussian(4000, width)
    model = BackgroundBase(coverage=0.9).fit(points)
    assert model.contains(gaussian(5000, width, 1)).mean() == pytest.approx(0.9, abs=0.025)
    assert model.n_outliers_ == pytest.approx(400, abs=80)
    sizes = np.linalg.norm(points, axis=1)
    assert np.median(sizes[model.outlier_indices_]) > np.quantile(sizes, 0.85)
    assert_kept_rows_inside(model, points)


@pytest.mark.parametrize("width", [2, 6])
def test_no_coverage_gives_the_bare_shape(width):
    points, new = gaussian(500, width), gaussian(2000, width, 1)
    bare, padded = (BackgroundBase(coverage=c).fit(points) for c in (None, 0.99))
    assert bare.margin_ == 0 < padded.margin_
    assert bare.contains(new).mean() < 0.97 < padded.contains(new).mean()
    assert (bare.score_samples(new)[bare.contains(new)] == 0).all()
    assert_array_equal(padded.decision_function(new) >= 0, padded.contains(new))


@pytest.mark.parametrize("coverage", [0.99, 0.9])
@pytest.mark.parametrize("width", [2, 8])
@pytest.mark.parametrize("shift", [0, 12])
def test_streams_and_merges_keep_the_coverage(width, coverage, shift, monkeypatch, tmp_path):
    monkeypatch.setattr("outskirts.boundary._state.window_rows", lambda points: 1000)
    chunks = [gaussian(1500, width, seed) + shift * (seed % 2) for seed in range(4)]
    new = np.vstack([gaussian(2000, width, 8), gaussian(2000, width, 9) + shift])
    stream, merged = BackgroundBase(coverage=coverage), BackgroundBase(coverage=coverage)
    for chunk in chunks:
        save(stream.partial_fit(chunk), tmp_path / "model")
        stream = load(tmp_path / "model")
    merged.fit(np.vstack(chunks[::2])).merge(
        BackgroundBase(coverage=coverage).fit(np.vstack(chunks[1::2]))
    )
    for model, rows in (stream, chunks), (merged, [*chunks[::2], *chunks[1::2]]):
        assert coverage - 0.025 < model.contains(new).mean() < coverage + 0.06
        assert len(model.base_indices_) < 0.15 * 6000
        assert_kept_rows_inside(model, np.vstack(rows))


def test_a_wide_base_compresses_and_follows_a_ring():
    rng = np.random.default_rng(0)
    turns, tilt = rng.uniform(0, 2 * np.pi, 40_000), np.linalg.qr(rng.normal(size=(6, 6)))[0]
    points = np.column_stack([np.cos(turns), np.sin(turns)]) @ tilt[:2] + rng.normal(
        0, 0.05, (40_000, 6)
    )
    model = BackgroundBase().fit(points)
    assert len(model.base_indices_) < 1200
    assert model.contains([tilt[0], 0.5 * tilt[0], np.zeros(6)]).tolist() == [True, False, False]
    assert_kept_rows_inside(model, points)


@pytest.mark.parametrize(("width", "radius"), [(1, "auto"), (3, "auto"), (8, "auto"), (5, np.inf)])
def test_reasons_name_the_column_and_the_amount(width, radius):
    points = np.random.default_rng(0).uniform(0, 100, (3000, width)) * np.arange(1, width + 1)
    model, rows = BackgroundBase(radius).fit(points), np.tile(points.mean(axis=0), (2, 1))
    rows[1, -1] = -300 * width
    inside, outside = model.reasons(rows)
    name, amount = outside.split(". ")[0].split(", ")
    assert inside == "" and name == f"x{width - 1} is {-300 * width}"
    assert amount.endswith("below the region")
    assert float(amount.split()[0].replace(",", "")) == pytest.approx(300 * width, rel=0.2)
    assert model.explain(rows)[1].sum() == pytest.approx(1) and model.explain(rows)[1, -1] > 0.9


@pytest.mark.kernels
@pytest.mark.parametrize("width", [2, 5, 20])
def test_a_local_hull_against_least_squares(width):
    points, queries = gaussian(6, width), gaussian(30, width, 1)
    gaps = np.linalg.norm(queries[:, None] - points, axis=2)
    found, offsets = np.empty(30), np.empty((30, width))
    nearest = np.argsort(gaps).T.copy()
    local_hull_distances(queries, points, nearest, np.full(6, 99.0), 0.1, 999, 0.0, found, offsets)
    system = np.vstack([points.T, np.full(6, 1e5)])
    expected = [nnls(system, np.append(query, 1e5))[1] for query in queries]
    assert_allclose(found, expected + 0.1 * gaps.min(axis=1), atol=2e-3)
    local_hull_distances(queries, points, nearest, np.zeros(6), 0.0, 999, 0.0, found, offsets)
    assert_allclose(offsets, queries - points[nearest[0]])


@pytest.mark.parametrize("coverage", [0, 1, 99, "high"])
def test_a_bad_coverage_is_named(coverage):
    with pytest.raises(InputError, match="coverage"):
        BackgroundBase(coverage=coverage).fit(gaussian(50, 2))


def test_a_table_far_wider_than_long_holds_new_rows():
    old, new = np.random.default_rng(0).normal(size=(2, 200, 3000))
    model = BackgroundBase().fit(old)
    assert model.contains(new).mean() > 0.98
    assert not model.contains(new + 2).any()


@pytest.mark.parametrize("way", ["partial_fit", "merge"])
def test_the_profile_follows_later_rows(way):
    first, later = np.random.default_rng(0).normal([[[0]], [[10]]], size=(2, 500, 2))
    added = later if way == "partial_fit" else BackgroundBase().fit(later)
    quantiles = getattr(BackgroundBase().fit(first), way)(added).card_.profile.quantiles
    assert (quantiles > 5).mean() == pytest.approx(0.5, abs=0.1)
