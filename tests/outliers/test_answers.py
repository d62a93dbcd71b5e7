"""Learning from a few answers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from benchmarks.outliers_problems import answer_in_turn
from outskirts import Detector, InputError, load, save
from tests.outliers.test_errors import trips


def frauds(size=2000):
    """One row in forty is a fraud, and hardly unusual. As many are far out, and harmless."""
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=(size, 6)), np.arange(size) % 40
    x[kind == 0, :3] = rng.normal([1.5, -1.5, 1.5], 0.15, (size // 40, 3))
    x[kind == 1, 3:] = rng.normal(9, 0.5, (size // 40, 3))
    return x, kind == 0, kind == 1


def test_the_kernel_equals_its_formula():
    x = frauds()[0]
    scorer = Detector().fit(x).add_labels(x[:1], [1]).scorer_
    likeness, points = scorer.likeness, scorer.likeness.see(x[:70], scorer.base, 1).points
    gaps = abs(points[:, :, None] - points[:, None])
    distances = gaps.sum(axis=0) / likeness.unit
    expected = 8 * np.exp(-distances) + 8 * np.exp(-4 * distances) + 16 * np.exp(-gaps).mean(axis=0)
    assert_allclose(likeness.local(points, points), expected, atol=0.005)


@pytest.mark.parametrize("novelty", [False, True])
def test_five_frauds_raise_the_rest_and_are_saved(novelty, tmp_path):
    x, fraud, _ = frauds()
    training = x[~fraud] if novelty else x
    model = Detector(novelty=novelty).fit(training).add_labels(x[fraud][:5], [True] * 5)
    assert_array_equal(model.outlier_scores_, -model.score_samples(training))
    assert model.score_samples(x[7:8]) == model.score_samples(x)[7]
    assert roc_auc_score(fraud, -model.score_samples(x)) > 0.95
    assert (model.predict(x[fraud][:5]) < 0).all()
    assert (model.predict(x[~fraud]) < 0).mean() < 0.04
    assert model.reasons(x[:1])[0].startswith("Marked as an outlier")
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").decision_function(x), model.decision_function(x))


def test_a_row_marked_normal_is_cleared_and_rows_like_it_sink():
    x, _, far = frauds()
    model = Detector().fit(x)
    before = model.outlier_scores_
    assert (model.predict(x[far]) < 0).all()
    model.add_labels(x[far][:3], [0, 0, 0])
    assert (model.predict(x[far][:3]) > 0).all()
    assert (model.outlier_scores_[far] < before[far]).all()
    assert (model.predict(x[far]) < 0).mean() < 0.3


def test_a_few_false_alarms_do_not_clear_unrelated_errors():
    table = trips()
    table.loc[:29, "fare"] *= 3
    table.loc[30:32, "distance"] *= 6
    model = Detector().fit(table).add_labels(table[30:33], [False] * 3)
    assert (model.predict(table[:30]) < 0).mean() > 0.7


def test_answers_accumulate_and_the_latest_wins(tmp_path):
    x, fraud, _ = frauds()
    at_once = Detector().fit(x).add_labels(x[:90], fraud[:90])
    in_turn = Detector().fit(x).add_labels(x[:45], ~fraud[:45]).add_labels(x[45:90], fraud[45:90])
    save(in_turn, tmp_path / "model")
    for model in (load(tmp_path / "model"), pickle.loads(pickle.dumps(in_turn)), in_turn):
        model.add_labels(x[:45], fraud[:45])
        assert_array_equal(model.predict(x[:90]) < 0, fraud[:90])
        assert roc_auc_score(fraud, -model.score_samples(x)) > 0.98
    assert_array_equal(in_turn.outlier_scores_, at_once.outlier_scores_)
    assert_array_equal(in_turn.fit(x).outlier_scores_, Detector().fit(x).outlier_scores_)


def test_no_answers_change_nothing():
    x = frauds()[0]
    model = Detector().fit(x)
    before = model.decision_function(x)
    model.add_labels(x[:0], []).add_labels(x[:2], [None, np.nan])
    assert_array_equal(model.decision_function(x), before)


def test_every_row_may_be_answered():
    x, fraud, _ = frauds(10_000)
    model = Detector().fit(x).add_labels(x, fraud)
    assert_array_equal(model.predict(x) < 0, fraud)
    assert len(model.scorer_.weights) < 1000


@pytest.mark.parametrize("options", [{"contamination": 0.05}, {"false_alarm_rate": 0.05}])
def test_a_share_that_was_asked_for_is_kept(options):
    x, fraud, _ = frauds()
    model = Detector(**options).fit(x).add_labels(x[fraud][:5], [1] * 5)
    assert 0.045 < (model.predict(x) < 0).mean() < 0.085


def test_the_loop_beats_no_answers_though_one_in_ten_is_wrong():
    x, fraud, _ = frauds()
    model = Detector().fit(x).add_labels(x[:1], [1])
    unaided = fraud[np.argsort(-Detector().fit(x).outlier_scores_)[:30]].sum()
    assert fraud[answer_in_turn(model, x, fraud, 30, wrong=0.1)].sum() > unaided + 10


@pytest.mark.parametrize(("answers", "message"), [([1], "shape"), ([1, -1], "-1 in row 1")])
def test_wrong_answers_are_named(answers, message):
    x = frauds(80)[0]
    with pytest.raises(InputError, match=message):
        Detector().fit(x).add_labels(x[:2], answers)
