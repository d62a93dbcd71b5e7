"""Learning from rows that are known to be good."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.outliers_problems import HARD_CLEAN
from outskirts import Detector, InputError, load, save
from outskirts.outliers._novelty import _fit_boxes
from tests.outliers.test_errors import trips


def slow_excess(boxes, point):
    """Follow the point and the rows down each tree, and take each box from the rows left."""
    total = 0
    for grove in boxes.groves:
        x = point[grove.features].astype(np.float32)
        for node in grove.roots:
            rows = boxes.points[:, grove.features]
            while True:
                low, high = rows.min(axis=0), rows.max(axis=0)
                excess = np.maximum(np.maximum(low - x, x - high), 0)
                shares = excess / (excess + high - low + boxes.slack)
                total += np.sqrt(len(rows)) * shares.sum() / len(grove.roots)
                if not grove.right[node]:
                    break
                above = x[grove.column[node]] > grove.cut[node]
                rows = rows[(rows[:, grove.column[node]] > grove.cut[node]) == above]
                node = grove.right[node] if above else node + 1
    return total


@pytest.mark.parametrize("width", [1, 5, 17, 70])
def test_the_kernel_equals_a_slow_descent(width):
    rng = np.random.default_rng(width)
    boxes, queries = (
        _fit_boxes(rng.normal(size=(150, width)).round(1), 0),
        2 * rng.normal(size=(300, width)),
    )
    expected = [slow_excess(boxes, point) for point in queries[::37]]
    assert_allclose(boxes.measure(queries)[0, ::37], expected, rtol=1e-4)


@pytest.mark.parametrize("size", [40, 600])
@pytest.mark.parametrize("kind", ["Gaussian", "95% zeros", "counts", "many categories"])
def test_about_one_new_good_row_in_a_hundred_is_flagged(kind, size):
    shares = []
    for seed in range(6):
        table = HARD_CLEAN[kind](np.random.default_rng(seed), size + 2000)
        model = Detector(novelty=True, look_for="rare").fit(table[:size])
        flags = model.predict(table[size:]) < 0
        assert (flags != (model.p_values(table[size:]) <= 0.01)).mean() < 0.005
        shares.append(flags.mean())
    assert 0.002 * (size > 99) <= np.mean(shares) <= (0.025 if size > 99 else 0.04)


def test_the_rate_holds_where_many_switches_were_never_on():
    rng = np.random.default_rng(0)
    table = 1.0 * (rng.random((3300, 400)) < 0.004)
    assert (
        Detector(novelty=True, look_for="rare").fit(table[:300]).predict(table[300:]) < 0
    ).mean() < 0.03


def test_p_values_of_good_rows_are_uniform():
    found = Detector(novelty=True).fit(trips()).p_values(trips(seed=1))
    assert_allclose(
        [(found <= level).mean() for level in (0.05, 0.2, 0.6)], [0.05, 0.2, 0.6], atol=0.03
    )


def test_with_few_good_rows_p_values_go_on_falling():
    model = Detector(novelty=True).fit(np.random.default_rng(0).normal(size=(30, 3)))
    found = model.p_values([[8, 0, 0], [30, 0, 0], [1e6, 0, 0]])
    assert 0.01 > found[0] > found[1] > found[2] > 0


def test_categories_missing_cells_reasons_and_saving(tmp_path):
    good, new = trips(), trips(1000, seed=1)
    good.loc[::10, "tip"] = new.loc[::7, "distance"] = np.nan
    new.loc[1:5, "fare"] *= 10
    new.loc[6, "pay"] = "cheque"
    model = Detector(novelty=True).fit(good)
    assert_array_equal(model.outlier_scores_, -model.score_samples(good))
    assert (model.predict(new[1:7]) < 0).all()
    assert (model.predict(new[7:]) < 0).mean() < 0.03
    assert [row[0].column for row in model.causes(new[1:7])] == ["fare"] * 5 + ["pay"]
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").p_values(new), model.p_values(new))
    assert model.score_samples(new[9:10]) == model.score_samples(new)[9]


def test_p_values_need_good_rows():
    with pytest.raises(InputError, match="novelty=True"):
        Detector().fit(trips(100)).p_values(trips(5))
