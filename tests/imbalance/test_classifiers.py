import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

import outskirts
from outskirts import BRFVS, EFSBS, IEFS, PREE, CostSensitiveForest, InputError, load, save

QUICK = {
    CostSensitiveForest: {"n_estimators": 20},
    IEFS: {"n_estimators": 6, "max_fits": 6},
    BRFVS: {"n_estimators": 10},
    EFSBS: {"n_estimators": 3},
    PREE: {"n_estimators": 2, "n_rounds": 4},
}
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "Copies of a row can fall in different bags.",
    "check_classifiers_train": "predict cuts at the threshold chosen out of bag, not at 0.5.",
}


@pytest.fixture(params=QUICK, ids=lambda kind: kind.__name__)
def make(request):
    return lambda **settings: request.param(**QUICK[request.param] | settings)


def problem(size=600, width=6, share=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(size, width)), (rng.random(size) < share).astype(int)
    X[:, :2] += 1.5 * y[:, None]
    return X, y


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict") else model.feature_importances_


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(make):
    check_estimator(make(), expected_failed_checks=EXCEPTIONS)


@pytest.mark.parametrize("change", [lambda X: X + 1e9, lambda X: X * 1e-9])
def test_units_do_not_matter(make, change):
    X, y = problem()
    X = (X * 1024).round() / 1024  # So that adding 1e9 is exact.
    expected = answers(make().fit(X, y), X)
    assert_allclose(answers(make().fit(change(X), y), change(X)), expected, atol=0.02)


def test_threads_do_not_matter(make):
    X, y = problem(1500)
    assert_array_equal(*(answers(make(n_jobs=n).fit(X, y), X) for n in (1, 3)))


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0.0], [1.0]], [0, 1]),
        ([[0.0, 1], [1, 1], [2, 1]], [0, 0, 1]),
        (np.ones((20, 3)), [0] * 15 + [1] * 5),
        (np.full((20, 2), np.nan), [0] * 15 + [1] * 5),
        (np.arange(40.0)[:, None], [0] * 39 + [1]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_tiny_and_constant_tables_give_numbers(make, X, y):
    assert np.isfinite(answers(make().fit(X, y), X)).all()


def test_bad_input_is_named(make):
    X, y = problem(50)
    with pytest.raises(InputError, match='one class, "a"'):
        make().fit(X[:1], ["a"])
    with pytest.raises(InputError, match="Row 1 has no label"):
        make().fit(X[:3], ["a", None, "b"])
    model = make().fit(pd.DataFrame(X, columns=list("abcdef")), y)
    use = model.predict if hasattr(model, "predict") else model.transform
    with pytest.raises(ValueError, match="same order"):
        use(pd.DataFrame(X, columns=list("fedcba")))
    X[7, 2] = np.inf
    with pytest.raises(InputError, match="Row 7, column 2"):
        make().fit(X, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_three_text_classes_on_categories_and_gaps(make, frame, tmp_path):
    rng = np.random.default_rng(0)
    y = rng.choice(["fine", "worn", "broken"], 600, p=[0.8, 0.12, 0.08])
    part = np.where(y == "worn", rng.choice(["b", "d"], 600), rng.choice(["a", "c", "e"], 600))
    heat = np.where(y == "broken", np.nan, rng.exponential(size=600))
    X = frame({"noise": rng.normal(size=600), "part": part, "heat": heat})
    save(make().fit(X, y), tmp_path / "model")
    model = load(tmp_path / "model")
    if hasattr(model, "predict"):
        assert balanced_accuracy_score(y, model.predict(X)) > 0.97
    else:
        assert "part" in model.transform(X).columns
        assert "noise" not in model.get_feature_names_out()


@pytest.mark.parametrize("kind", [CostSensitiveForest, IEFS])
def test_the_threshold_finds_rare_rows_and_probabilities_keep_their_share(kind):
    model, (X, y) = kind().fit(*problem(2000, share=0.04)), problem(8000, share=0.04, seed=1)
    probabilities = model.predict_proba(X)[:, 1]
    assert_array_equal(model.predict(X), probabilities > model.threshold_)
    assert balanced_accuracy_score(y, model.predict(X)) > 0.78
    assert probabilities.mean() == pytest.approx(y.mean(), abs=0.012)
    likely = probabilities > 0.3
    assert probabilities[likely].mean() == pytest.approx(y[likely].mean(), abs=0.15)


def test_noise_gives_no_confidence():
    X, y = problem(300, 500)
    model = CostSensitiveForest().fit(X[:, 2:], y)
    assert model.predict_proba(problem(300, 498, share=0, seed=1)[0])[:, 1].max() < 0.35


@pytest.mark.parametrize("informative, shift", [(5, 1.3), (200, 0.3)])
def test_wide_tables_with_few_positives_are_ranked_better_than_by_a_plain_forest(
    informative, shift
):
    X, y = np.random.default_rng(0).normal(size=(1500, 600)), np.arange(1500) % 10 == 0
    X[y, :informative] += shift
    ours, plain = (
        roc_auc_score(y[300:], model.fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1])
        for model in (CostSensitiveForest(), RandomForestClassifier(random_state=0))
    )
    assert ours > plain + 0.01


def test_a_category_of_many_levels_is_learnt_and_a_useless_one_does_no_harm():
    rng = np.random.default_rng(0)
    shop, junk = rng.integers(150, size=(2, 5000))
    X, y = "no. " + pd.DataFrame({"shop": shop, "junk": junk}).astype(str), shop % 13 == 0
    model = CostSensitiveForest(30).fit(X[:4000], y[:4000])
    assert balanced_accuracy_score(y[4000:], model.predict(X[4000:])) > 0.98
    unknown = pd.DataFrame({"shop": ["new", None], "junk": ["no. 1", "no. 2"]})
    assert model.predict_proba(unknown)[:, 1].max() < 0.5


@pytest.mark.parametrize("strength", [0, 2.5])
def test_a_thousand_levels_are_learnt_without_leaking(strength):
    rng = np.random.default_rng(0)
    shop = rng.integers(1000, size=30_000)
    risk = rng.normal(-3, strength, 1000)[shop]
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop], "size": rng.normal(size=len(shop))})
    y = rng.logistic(size=len(shop)) < risk
    model = CostSensitiveForest(30).fit(X[:24_000], y[:24_000])
    chances = model.predict_proba(X[24_000:])[:, 1]
    assert roc_auc_score(y[24_000:], chances) > roc_auc_score(y[24_000:], risk[24_000:]) - 0.04
    assert chances.mean() == pytest.approx(y.mean(), abs=0.01)
    assert strength or chances.max() < 0.15


def test_boosted_trees_join_in_and_their_parts_add_up(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 8))).add_prefix("x")
    X["line"] = rng.choice(list("abcdef"), len(X))
    risk = 2 * (X.iloc[:, :6].abs() > 1).sum(axis=1) + 2 * X.line.isin(["b", "e"]) - 8
    X.loc[::9, "x0"] = np.nan
    model = CostSensitiveForest(30).fit(X, rng.logistic(size=len(X)) < risk)
    assert model.member_shares_["boosted"] > 0.4
    chances, parts = model.predict_proba(X[:300]), model.explain(X[:300])
    log_odds = np.log(chances[:, 1] / chances[:, 0])
    assert parts.sum(axis=1) + model.baseline_ == pytest.approx(log_odds, abs=1e-3)
    assert set(np.abs(parts).mean(axis=0).argsort()[:2]) == {6, 7}
    outskirts.save(model, tmp_path / "model")
    assert (outskirts.load(tmp_path / "model").predict_proba(X[:300]) == chances).all()


@pytest.mark.parametrize("kind", [CostSensitiveForest, IEFS])
def test_a_dearer_miss_flags_more_rows(kind):
    (X, y), new = problem(), problem(seed=1)[0]
    names = np.array(["well", "ill"])[y]
    flagged = [
        (kind(misclassification_cost=cost).fit(X, names).predict(new) == "ill").sum()
        for cost in (1, {"ill": 8}, 8, {"ill": 100, "well": 2})
    ]
    assert flagged[0] < flagged[1] == flagged[2] < flagged[3]


def test_sample_weights_set_the_class_shares():
    X, y = problem(2000, share=0.5)
    model = CostSensitiveForest().fit(X, y, sample_weight=np.where(y, 1, 19))
    new, truth = problem(4000, share=0.05, seed=1)
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.015)


def test_test_costs_favour_the_cheaper_twin_and_a_budget_drops_the_dear_one(tmp_path):
    X, y = problem()
    X = pd.DataFrame({"dear": X[:, 0], "cheap": X[:, 0], "vital": X[:, 1], "junk": X[:, 2]})
    costs = pd.Series({"dear": 50.0, "cheap": 1, "vital": 20, "junk": 2})
    dear, cheap, *_ = CostSensitiveForest(test_costs=costs).fit(X, y).feature_importances_
    assert cheap > 1.5 * dear
    save(CostSensitiveForest(test_costs=costs, budget=22).fit(X, y), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.used_columns_.tolist() == [False, True, True, False]
    assert model.test_cost_ == 21
    assert_array_equal(model.predict_proba(X.assign(dear=np.nan, junk=9)), model.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget": 3}, "needs test costs"),
        ({"budget": 0.5, "test_costs": [1] * 6}, "buys nothing"),
        ({"test_costs": [1, 2]}, "each of the 6 columns"),
        ({"test_costs": {"x1": -1}}, '"x1" must be'),
        ({"test_costs": {"age": 1}}, "no such column"),
        ({"misclassification_cost": {"yes": 2}}, "classes are"),
        ({"misclassification_cost": 0}, "above 0"),
        ({"max_features": "many"}, "max_features"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        CostSensitiveForest(**settings).fit(*problem(60))


def test_hill_climbing_moves_toward_the_columns_that_matter():
    X, y = problem(400, 30, share=0.2)
    start, climbed = (IEFS(10, max_fits=fits).fit(X, y) for fits in (0, 300))
    assert climbed.merits_[-1] > start.merits_[-1] + 0.05
    assert climbed.masks_[:, :2].sum() > start.masks_[:, :2].sum()
