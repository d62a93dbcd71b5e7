"""`partial_fit` and `merge`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from outskirts import BackgroundBase, InputError, load, save


@pytest.fixture(autouse=True)
def short_memory(request, monkeypatch):
    """Forget rows early, so that small inputs take the paths of long streams."""
    if "late" not in request.node.name:
        monkeypatch.setattr("outskirts.boundary._state.window_rows", lambda points: 50)
        monkeypatch.setattr("outskirts.boundary._drawing._COVER_ROWS", 400)


def streamed(chunks, **settings):
    model = BackgroundBase(**settings)
    for chunk in chunks:
        model.partial_fit(chunk)
    return model


@pytest.mark.parametrize("order", ["random", "sorted", "rounded"])
@pytest.mark.parametrize(
    ("width", "radius"), [(1, 0.01), (2, 0.2), (3, 0.6), (2, np.inf), (5, np.inf)]
)
def test_chunks_and_merges_equal_one_pass(width, radius, order):
    points = np.random.default_rng(width).normal(size=(9000, width))
    points = points[np.argsort(points[:, 0])] if order == "sorted" else points
    points = points.round(1) if order == "rounded" else points
    settings = {"radius": radius, "detector": None}
    whole, chunks = BackgroundBase(**settings).fit(points), np.split(points, [1, 3, 900, 4000])
    merged = streamed(chunks[:1], **settings).merge(streamed(chunks[1:4], **settings))
    for model in (streamed(chunks, **settings), merged.merge(streamed(chunks[4:], **settings))):
        assert_array_equal(model.base_indices_, whole.base_indices_)
        assert model.exact_ and model.contains(points).all()
        assert model.volume_ == pytest.approx(whole.volume_, rel=1e-4, nan_ok=True)


def test_a_lattice_can_arrive_plane_by_plane():
    points = np.indices((9, 9, 9)).reshape(3, -1).T.astype(float)
    model = streamed(np.split(points, 9), radius=3.0, detector=None)
    assert model.exact_ and len(model.base_indices_) == 9**3 - 7**3


def test_the_state_stops_growing():
    rng, sizes = np.random.default_rng(0), []
    model = BackgroundBase(0.1, detector=None)
    for _ in range(20):
        sizes.append(len(model.partial_fit(rng.random((20_000, 2))).sketch.points))
    assert sizes[-1] < 1.5 * sizes[4] < 4000


@pytest.mark.parametrize(
    ("width", "settings"), [(2, {}), (10, {"max_points": 60}), (4, {"radius": 1.5})]
)
def test_every_row_of_a_stream_stays_inside(width, settings, tmp_path):
    rng = np.random.default_rng(1)
    chunks = [shift + rng.normal(size=(1500, width)) for shift in (0, 0.5, 9, 0)]
    save(streamed(chunks[:2], detector=None, **settings), tmp_path / "model")
    model = load(tmp_path / "model").partial_fit(chunks[2])
    model.merge(streamed(chunks[3:], detector=None, **settings))
    points = np.vstack(chunks)
    assert model.contains(points).all()
    assert_array_equal(model.base_points_, points[model.base_indices_])
    assert not model.contains(np.full((1, width), 4.75))[0]


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("chunk_rows", [50, 1000])
def test_a_late_region_joins_the_base_and_scatter_does_not(width, chunk_rows):
    rng = np.random.default_rng(0)
    model = BackgroundBase().fit(rng.normal(size=(20_000, width)))
    late = np.vstack([np.full(width, -30.0), 12 + rng.normal(size=(999, width))])
    for chunk in np.split(late, 1000 // chunk_rows):
        model.partial_fit(chunk)
    probes = np.outer([0, 12, 6, -30], np.ones(width))
    assert model.contains(probes).tolist() == [True, True, False, False]
    assert 20_000 in model.outlier_indices_ and (model.outlier_indices_ > 20_000).sum() < 50
    assert model.n_outliers_ == len(model.outlier_indices_)


def test_unlike_models_do_not_merge():
    points = np.random.default_rng(0).normal(size=(100, 3))
    with pytest.raises(InputError, match="radius"):
        BackgroundBase(1.0).fit(points).merge(BackgroundBase(2.0).fit(points))
    with pytest.raises(InputError, match="columns"):
        BackgroundBase().fit(points).merge(BackgroundBase().fit(points[:, :2]))
