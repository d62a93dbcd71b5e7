import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from outskirts import BRFVS, EFSBS, PREE, InputError, order_study

SELECTORS = pytest.mark.parametrize("kind", [BRFVS, EFSBS, PREE])


def planted(size=500, width=1000, seed=0):
    """Columns 0 and 1 are continuous and matter, as do the discrete 2 and 3."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(size, width)), np.arange(size) % 8 == 0
    X[:, width // 2 :] = rng.integers(3, size=(size, width - width // 2))
    X[y, :2] += 1.3
    X[:, 2:4] = rng.random((size, 2)) < np.where(y, 0.7, 0.15)[:, None]
    return X, y


@SELECTORS
def test_planted_columns_come_first_and_few_others_are_kept(kind):
    model = kind().fit(*planted())
    assert sorted(model.ranking_[:4]) == [1, 2, 3, 4]
    assert 3 <= model.get_support().sum() <= 12


@SELECTORS
@pytest.mark.parametrize("wanted, count", [(7, 7), (0.25, 5), (99, 20)])
def test_the_number_asked_for_is_kept(kind, wanted, count):
    X, y = planted(200, 20)
    assert kind(wanted, n_estimators=5).fit_transform(X, y).shape == (200, count)


def test_brfvs_finds_columns_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(1500, 12))
    y = (X[:, 3] * X[:, 7] > 0.9).astype(int)
    assert BRFVS().fit(X, y).get_support(indices=True).tolist() == [3, 7]


def test_selecting_inside_a_pipeline_leaks_nothing():
    X, y = planted(240, 600)
    y = np.random.default_rng(0).permutation(y)
    pipeline = make_pipeline(BRFVS(20, n_estimators=40), GaussianNB())
    assert cross_val_score(pipeline, X, y, scoring="roc_auc").mean() < 0.62
    peeked = pipeline[0].fit_transform(X, y)
    assert cross_val_score(GaussianNB(), peeked, y, scoring="roc_auc").mean() > 0.7


def test_the_study_of_shuffled_labels_scores_as_chance_does():
    X, y = planted(320, 400)
    sets = {seed: (X, np.random.default_rng(seed).permutation(y)) for seed in range(3)}
    for row in order_study(sets, folds=3).summary:
        assert 0.4 < row["select_first"] < 0.6
        assert 0.4 < row["sample_first"] < 0.6


def test_the_study_crosses_selectors_with_samplers():
    study = order_study(*planted(300, 40), selectors=["filter", "wrapper", "brfvs"], folds=3)
    assert len({(row["selector"], row["sampler"]) for row in study.summary}) == 6
    for row in study.summary:
        assert min(row["select_first"], row["sample_first"]) > 0.85
        assert row["difference"] == pytest.approx(row["select_first"] - row["sample_first"])
        assert 0 <= row["p_value"] <= 1
    assert study.to_pandas().shape == (6, 6)


def test_the_study_takes_other_steps_and_finds_no_difference_where_there_is_none():
    study = order_study(
        {seed: planted(120, 8, seed) for seed in range(6)},
        selectors={"all": SelectKBest(k="all")},
        samplers={"copy": RandomOverSampler(random_state=0)},
        classifier=GaussianNB(),
    )
    assert "Wilcoxon" in study.test
    assert (study.summary[0]["difference"], study.summary[0]["p_value"]) == (0, 1)


def test_the_study_names_a_class_that_is_too_small():
    with pytest.raises(InputError, match='class "True" has 3 of 24'):
        order_study(*planted(24, 8))
