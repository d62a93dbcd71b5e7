import numpy as np
import pytest
from sklearn.datasets import load_wine, make_circles
from sklearn.model_selection import cross_val_score

from outskirts import IBBE, BasePointClassifier


def test_nested_classes_are_told_apart():
    points, labels = make_circles(1500, noise=0.05, factor=0.5, random_state=0)
    assert cross_val_score(BasePointClassifier(), points, labels, cv=3).mean() > 0.99


@pytest.mark.parametrize("base", [None, IBBE()])
def test_a_wide_table(base):
    assert cross_val_score(BasePointClassifier(base), *load_wine(return_X_y=True)).mean() > 0.9


def test_the_denser_class_wins_an_overlap():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.uniform(-3, 3, (500, 2)), rng.uniform(-1, 1, (500, 2))])
    model = BasePointClassifier().fit(points, np.repeat(["wide", "dense"], 500))
    assert model.predict([[0, 0], [2, 2]]).tolist() == ["dense", "wide"]


@pytest.mark.parametrize(("labels", "novel"), [([0, 1], -1), (["a", "b"], "other"), ([0, 1], "no")])
def test_none_of_these(labels, novel):
    points = np.random.default_rng(0).normal(size=(400, 3)) + np.repeat([0, 8], 200)[:, None]
    model = BasePointClassifier(novel_label=novel).fit(points, np.repeat(labels, 200))
    queries = [[0, 0, 0], [8, 8, 8], [8, -8, 0]]
    assert model.predict(queries).tolist() == [*labels, novel]
    assert model.is_novel(queries).tolist() == [False, False, True]
