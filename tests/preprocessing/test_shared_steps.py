"""Scaling, the embedding, the imputer and calibration, against obvious answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from outskirts._core.calibration import alarm_threshold
from outskirts.predictors import Calibration, Embedding, Imputer
from outskirts.preprocessing.scaling import robust_scale


@pytest.mark.parametrize("seed", range(5))
def test_the_scale_is_that_of_the_clipped_gaps(seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(2, (101, 4)) * (rng.random((101, 4)) < [1, 1, 0.5, 0.1])
    points[rng.random(points.shape) < 0.1] = np.nan
    for column, centre, scale in zip(points.T, *robust_scale(points), strict=True):
        known = column[~np.isnan(column)]
        gaps = abs(known - np.quantile(known, 0.5, method="lower"))
        clip = 4 * np.quantile(gaps[gaps > 0], 0.5, method="lower")
        assert centre == np.quantile(known, 0.5, method="lower")
        assert scale == pytest.approx(np.sqrt(np.mean(np.minimum(gaps, clip) ** 2)))


def test_a_constant_or_empty_column_gets_a_scale():
    centre, scale = robust_scale(np.array([[0, 5, np.nan], [0, 5, np.nan]]))
    assert centre.tolist() == [0, 5, 0] and (scale > 0).all()


def test_an_embedding_marks_levels_and_can_be_undone():
    matrix = np.array([[1.0, 0], [2, 1], [900, 1], [3, np.nan]])
    embedding = Embedding.robust(matrix, np.array([0, 2]), knee=2).standardised(matrix)
    features = embedding.transform(matrix)
    assert features[:, 0].std() == pytest.approx(1)
    assert_allclose(embedding.restore(features)[:, 0], matrix[:, 0])
    assert_array_equal(embedding.restore(features)[:, 1].round(), [0, 1, 1, np.nan])


def test_the_imputer_follows_a_relation():
    features = np.random.default_rng(0).normal(size=(500, 1)) * [1, -1, 1]
    filled = Imputer.fit(features).fill(np.array([[1, np.nan, 1], [0.5, 0.5, 0.5]]))
    assert_allclose(filled, [[1, -1, 1], [0.5, 0.5, 0.5]], atol=0.2)


@pytest.mark.parametrize(("size", "rate"), [(30, 0.01), (500, 0.05), (500, 0.001)])
def test_flags_and_p_values_keep_their_rate(size, rate):
    rng, rates = np.random.default_rng(0), []
    for _ in range(300):
        scores, new = rng.exponential(size=size), rng.exponential(size=2000)
        by_p_value = Calibration.of(scores).p_values(new) <= rate
        rates.append([(new > alarm_threshold(scores, rate)).mean(), by_p_value.mean()])
    assert_allclose(np.mean(rates, axis=0), rate, rtol=0.35)
