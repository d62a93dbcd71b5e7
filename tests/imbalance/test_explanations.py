from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from outskirts import IEFS, CostSensitiveForest, api, load

GOLDEN = Path(__file__).parents[1] / "golden"


def planted(size, seed):
    """Each fault has one cause: a high `heat`, a low `flow`, or the line "old"."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(size, 5)), columns=["a", "heat", "b", "flow", "c"])
    cause = rng.choice(["", "heat", "flow", "line"], size, p=[0.91, 0.03, 0.03, 0.03])
    X["heat"] += 5 * (cause == "heat")
    X["flow"] -= 5 * (cause == "flow")
    X["line"] = np.where(cause == "line", "old", rng.choice(["north", "south"], size))
    X["shop"] = rng.integers(100, size=size).astype(str).astype(object) + "x"
    X.loc[::17, "a"] = np.nan
    return X, cause


@pytest.mark.parametrize("model", [CostSensitiveForest(20), IEFS(6, max_fits=6)], ids=repr)
def test_contributions_add_up_to_the_output(model):
    (X, cause), new = planted(600, 0), planted(300, 1)[0]
    parts = model.fit(X, cause != "").explain(new)
    assert parts.shape == new.shape
    expected = model.predict_proba(new)[:, 1]
    assert_allclose(expit(model.baseline_ + parts.sum(axis=1)), expected, atol=1e-3)
    logits = model.fit(X, cause).baseline_ + model.explain(new).sum(axis=1)
    assert_allclose(softmax(logits, axis=1), model.predict_proba(new), atol=1e-3)


def test_a_forest_of_the_first_release_is_explained_exactly():
    model = load(GOLDEN / "format1" / "commands" / "classify-forest.model")
    rng, names = np.random.default_rng(0), model.encoding_.names
    cells = [rng.choice(v, 50) if v else rng.uniform(0, 100, 50) for v in model.encoding_.levels]
    X = pd.DataFrame(dict(zip(names, cells, strict=True)))
    odds = model.baseline_ + model.explain(X).sum(axis=1)
    assert_allclose(expit(odds), model.predict_proba(X)[:, 1], atol=1e-3)


def test_the_first_reason_is_the_planted_cause():
    (X, cause), (new, truth) = planted(2000, 0), planted(2000, 1)
    reasons = CostSensitiveForest().fit(X, cause != "").reasons(new[truth != ""])
    assert np.mean([text.split()[0] for text in reasons] == truth[truth != ""]) >= 0.9
    assert any(text.startswith("line is old (+") for text in reasons)


def test_only_predicted_positives_get_a_reason_and_causes_lead_the_columns():
    X, cause = planted(1500, 0)
    result = api.classify(X.assign(fault=(cause != "") * 1), target="fault", trees=30)
    assert set(list(result.summary["importances"])[:3]) == {"heat", "flow", "line"}
    assert result.summary["recall_in_top_tenth"] > 0.9
    for rows in (result.rows, api.apply(result.model, planted(300, 1)[0]).rows):
        assert ((rows.prediction_reason.fillna("") != "") == (rows.prediction == 1)).all()
