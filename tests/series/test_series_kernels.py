"""The kernels against slow, obvious versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from outskirts._kernels.windows import describe_windows, median_of_other_cycles
from outskirts.neighbors import References

pytestmark = [pytest.mark.kernels, pytest.mark.parametrize("seed", range(4))]


def test_window_features(seed):
    rng = np.random.default_rng(seed)
    series = np.where(rng.random((2, 60)) < 0.3, np.nan, rng.normal(size=(2, 60)))
    starts, width = np.arange(0, 50, 3), 4 + 2 * seed
    describe_windows(series, starts, width, found := np.empty((len(starts), 10)))
    for start, features in zip(starts, found.reshape(-1, 2, 5), strict=True):
        for window, row in zip(series[:, start : start + width], features, strict=True):
            x = window[~np.isnan(window)]
            if 2 * len(x) <= width:
                assert np.isnan(row).all()
            else:
                assert_allclose(row, [x.mean(), x.max(), x.min(), x.std(), abs(np.diff(x)).mean()])


def test_median_of_other_cycles(seed):
    grid = np.random.default_rng(seed).normal(size=(3 + 4 * seed, 5))
    median_of_other_cycles(grid, 2, found := np.empty(grid.shape), echoless := np.empty(grid.shape))
    assert_allclose(echoless, found if seed else [np.median(grid, axis=0)] * 3)
    for cycle, row in enumerate(found):
        nearest = np.argsort(abs(np.arange(len(grid)) - cycle))[1:5]
        assert_allclose(row, np.median(grid[nearest], axis=0))


def test_mean_distance_passes_over_hidden_references(seed):
    rng = np.random.default_rng(seed)
    points, rows, k = rng.normal(size=(90, 5)), rng.normal(size=(30, 5)), 1 + 6 * seed
    hidden = np.sort(rng.integers(0, 50, 30))[:, None] + [0, 40]
    distances = cdist(rows, points)
    for row, (first, last) in zip(distances, hidden, strict=True):
        row[first:last] = np.inf
    expected = np.sort(distances)[:, :k].mean(axis=1)
    assert_allclose(References(points).mean_distance(rows, k, hidden), expected, rtol=1e-5)
