"""The boosted trees, against a slow walk and an exhaustive search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from outskirts._kernels.boosting import GAMMA, HUBER, LOGISTIC, Boosting
from outskirts.predictors import Bins, BoostedTrees


def problem(seed, size=1500):
    """Two numbers, one of them with missing cells, and a category."""
    rng = np.random.default_rng(seed)
    numbers, levels = rng.normal(size=(2, size)), rng.integers(1, 12, size)
    numbers[1, rng.random(size) < 0.2] = np.nan
    codes = np.vstack([Bins.fit(numbers, 40).transform(numbers), levels.astype(np.uint8)])
    truth = (numbers[0] > 0.3) * 2.0 - 2 * ~(numbers[1] < 0) + 1.5 * (levels % 3 == 0)
    return codes, truth, rng


def fit(codes, target, style):
    rows, inputs = np.arange(codes.shape[1]), np.arange(len(codes))
    return BoostedTrees.fit(codes, inputs == 2, inputs, rows, target, 0.0, style)[0]


def predict(trees, codes):
    return trees.add_to(np.zeros((trees.n_outputs, codes.shape[1])), codes)


def walked(trees, row):
    totals = np.zeros(trees.n_outputs)
    for output, first, stop in zip(trees.outputs, trees.starts, trees.starts[1:], strict=False):
        leaf = 0
        for step in range(first + 1, stop):
            code, rule = int(row[trees.column[step]]), trees.rule[step]
            if rule >= 2:
                moves = np.unpackbits(trees.subsets[rule - 2], bitorder="little")[code]
            else:
                moves = code > trees.last[step] if code else rule == 1
            leaf = step - first if moves and leaf == trees.source[step] else leaf
        totals[output] += trees.value[first + leaf]
    return totals


@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_equals_a_walk(seed):
    codes, truth, rng = problem(seed)
    style = Boosting(HUBER, 6, 9, 0.3, 5, 1.0)
    trees = BoostedTrees.stack(
        [fit(codes, y + rng.normal(size=1500), style) for y in (truth, -truth)], 3
    )
    rows = rng.integers(0, 45, (3, 1100), np.uint8)
    assert_allclose(predict(trees, rows).T[::9], [walked(trees, row) for row in rows.T[::9]])


@pytest.mark.parametrize("seed", range(5))
def test_a_stump_takes_the_best_threshold(seed):
    codes, truth, rng = problem(seed, 300)
    labels = 1.0 * (truth + rng.normal(size=300) > 0)
    sides = [
        (c > last) | ((c == 0) & right)
        for c in codes[:2]
        for last in range(42)
        for right in (False, True)
    ]

    def gain(side):
        return sum((labels[s] - 0.5).sum() ** 2 / (s.sum() / 4 + 1) for s in (side, ~side))

    found = predict(fit(codes[:2], labels, Boosting(LOGISTIC, 1, 2, 1.0, 1, 0.0)), codes[:2])[0]
    assert gain(found > found.min()) == pytest.approx(max(map(gain, sides)))


@pytest.mark.parametrize("loss", [HUBER, GAMMA, LOGISTIC])
def test_each_loss_recovers_the_truth(loss):
    codes, truth, rng = problem(0, 8000)
    targets = {
        HUBER: truth + rng.standard_cauchy(8000) / 3,
        GAMMA: rng.exponential(np.exp(truth)),
        LOGISTIC: 1.0 * (rng.logistic(size=8000) < truth),
    }
    trees = fit(codes, targets[loss], Boosting(loss, 40, 8, 0.3, 20, 12.0))
    assert abs(predict(trees, codes)[0] - truth).mean() < 0.3


def test_noise_grows_no_tree():
    codes, _, rng = problem(0)
    assert not len(fit(codes, rng.normal(size=1500), Boosting(HUBER, 9, 8, 0.3, 10, 15.0)).outputs)
