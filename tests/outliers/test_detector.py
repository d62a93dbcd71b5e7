import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.outliers_problems import CLEAN, PLANTED
from outskirts import Detector, InputError, load, save


def gaussian(rows=1000, columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def animals(rows=900, numbers=2):
    """Each kind has its own size. The colour says nothing."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    sizes = {f"size {j}": (10 + 8 * kind + rng.normal(size=rows)).round(1) for j in range(numbers)}
    colour = rng.choice(["red", "grey", "black", "white"], rows, p=[0.5, 0.3, 0.17, 0.03])
    return pd.DataFrame({**sizes, "kind": np.array(["cat", "dog", "pig"])[kind], "colour": colour})


@pytest.mark.parametrize("columns", [1, 2, 10])
@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_is_seldom_flagged_in_training_or_later(kind, columns):
    table = CLEAN[kind](np.random.default_rng(1), 4000, columns)
    model = Detector()
    assert (model.fit_predict(table[:2000]) < 0).mean() <= 0.01
    assert (model.predict(table[2000:]) < 0).mean() <= 0.01


@pytest.mark.parametrize("kind", PLANTED)
def test_planted_outliers_rank_high_and_their_columns_are_blamed(kind):
    table, cells = PLANTED[kind](np.random.default_rng(10))
    planted, model = cells.any(axis=1), Detector().fit(table)
    scores = model.outlier_scores_
    assert np.median(scores[planted]) > np.quantile(scores[~planted], 0.995)
    shares = model.explain(table[planted])
    assert_allclose(shares.sum(axis=1), 1)
    top = shares.argmax(axis=1)
    assert cells[planted][np.arange(len(top)), top].mean() >= 0.9
    for column, reason in zip(top, model.reasons(table[planted]), strict=True):
        assert reason.startswith(f"x{column} is ")


def test_the_middle_of_a_ring_is_flagged_as_a_whole():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 1000)
    model = Detector().fit(np.c_[np.cos(angles), np.sin(angles)] + 0.02 * gaussian(1000, 2))
    assert model.predict([[0, 0]]) == -1
    assert model.reasons([[0, 0]])[0].startswith("No one value stands out; least usual: x")


def test_a_total_that_does_not_add_up_is_flagged_and_explained():
    parts = gaussian(2000, 5)
    table = pd.DataFrame(np.c_[parts, parts.sum(axis=1)], columns=[*"abcde", "total"])
    model, row = Detector().fit(table), pd.DataFrame([[0.0] * 5 + [3.0]], columns=table.columns)
    assert model.predict(row) == -1
    assert model.reasons(row)[0].startswith("total is 3; similar rows have -0.0")


def test_a_reason_gives_the_value_and_the_range_of_similar_rows():
    speed = np.random.default_rng(0).uniform(1000, 3000, 2000)
    table = pd.DataFrame({"Speed": speed, "Torque [Nm]": 80 - speed / 50 + gaussian(2000, 1)[:, 0]})
    row = pd.DataFrame({"Speed": [2000], "Torque [Nm]": [76.6]})
    reason = Detector().fit(table).reasons(row)[0]
    low, high = re.fullmatch(
        r"Torque \[Nm] is 76.6; similar rows have (.+) to (.+) \(going by Speed\)", reason
    ).groups()
    assert 36 < float(low) < 40 < float(high) < 44


def test_reasons_keep_the_digits_that_matter_after_a_shift():
    reason = Detector().fit(gaussian() + 1e9).reasons([[1e9, 1e9 + 9, 1e9]])[0]
    assert re.fullmatch(r"x1 is 1000000009; most rows have 99999999\S+ to 100000000\S+", reason)


def test_farther_is_worse_without_limit():
    scores = Detector().fit(gaussian()).score_samples([[x, 0, 0] for x in (4, 100, 1e9, 1e300)])
    assert (np.diff(scores) < 0).all()


def test_a_wild_value_in_training_hides_nothing():
    points = gaussian()
    points[:2, 0] = 1e30, 7
    assert_array_equal(Detector().fit_predict(points)[:2], -1)


def test_the_width_of_a_column_does_not_matter():
    scores = [Detector().fit(gaussian() * [1, w, 1]).outlier_scores_ for w in (1, 10_000)]
    assert_array_equal(*np.argsort(scores))


@pytest.mark.parametrize("numbers", [0, 2])
@pytest.mark.parametrize("kind", [str, float])
@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("shares", [[0.4, 0.3, 0.2, 0.1], [0.9, 0.1], [0.95, 0.05], [0.02] * 50])
def test_an_uncommon_level_is_not_an_outlier(shares, columns, kind, numbers):
    levels = np.random.default_rng(0).choice(len(shares), (2000, columns), p=shares)
    table = pd.concat(
        [pd.DataFrame(levels.astype(kind)), pd.DataFrame(gaussian(2000, numbers))],
        axis=1,
        ignore_index=True,
    )
    assert (Detector().fit_predict(table) < 0).mean() <= 0.01


@pytest.mark.parametrize("numbers", [1, 2, 6])
@pytest.mark.parametrize(
    ("column", "level", "reason"),
    [
        ("colour", "green", 'colour is "green", which is new'),
        ("kind", "pig", 'kind is "pig"; similar rows have "cat"'),
        ("kind", "dog", 'kind is "dog"; similar rows have "cat"'),
    ],
)
def test_a_new_or_contradictory_level_is_flagged_and_blamed(column, level, reason, numbers):
    table = animals(numbers=numbers)
    model = Detector().fit(table)
    rows = table[(table["kind"] == "cat") & (abs(table["size 0"] - 10) < 1)][:20].assign(
        **{column: level}
    )
    assert (model.predict(rows) == -1).all()
    assert (model.explain(rows).argmax(axis=1) == table.columns.get_loc(column)).all()
    assert all(text.startswith(reason) for text in model.reasons(rows))


def test_a_level_is_not_blamed_for_a_number_that_fits_no_level():
    table = animals(numbers=1)
    row = table[table["kind"] == "cat"][:1].assign(**{"size 0": 40})
    assert Detector().fit(table).reasons(row)[0].startswith("size 0 is 40;")


def test_a_misspelt_level_is_flagged_in_training():
    table = animals()
    table.loc[5, "colour"] = "gery"
    model = Detector()
    assert model.fit_predict(table)[5] == -1
    assert model.reasons(table[5:6])[0].startswith('colour is "gery", as in only 1 of 900 rows')


def test_a_new_level_is_normal_where_levels_keep_coming():
    table = animals().assign(owner=[f"u{n}" for n in np.random.default_rng(0).zipf(1.5, 900)])
    rows = table[:50].assign(owner="someone new")
    assert (Detector().fit(table).predict(rows) == -1).mean() < 0.1


def test_a_change_in_a_constant_is_flagged_and_blamed():
    model, row = Detector().fit(gaussian() * [1, 0, 1]), [[0, 0.001, 0]]
    assert model.predict(row) == -1
    assert model.reasons(row) == ["x1 is 0.001, which is new"]


def test_missing_cells_are_neither_flagged_nor_blamed():
    table = animals(numbers=4)
    holed = table.mask(np.random.default_rng(0).random(table.shape) < 0.3)
    holed.loc[0] = None
    for model in (Detector().fit(table), Detector().fit(holed)):
        assert (model.predict(holed) == -1).mean() <= 0.015
        assert model.predict(holed[:1]) == 1
        assert not model.explain(holed)[1:][holed.isna()[1:]].any()


@pytest.mark.parametrize("known", [3, 30, 100])
def test_a_seldom_known_column_is_judged_by_its_own_values(known):
    points = gaussian(2000, 6)
    points[known:, 5] = np.nan
    model, new = Detector().fit(points), gaussian(500, 6, seed=1) * [1, 1, 1, 1, 1, 0.3]
    assert (model.predict(new + np.nanmedian(points, axis=0)) < 0).mean() <= 0.02
    assert model.predict([[0, 0, 0, 0, 0, 50]]) == -1
    assert model.reasons([[0, 0, 0, 0, 0, 50]])[0].startswith("x5 is 50;")


def test_a_clean_table_far_wider_than_long_is_seldom_flagged():
    assert (Detector().fit_predict(gaussian(200, 2000)) < 0).mean() <= 0.01


def test_a_column_with_no_values_is_passed_over():
    points = gaussian() * [1, np.nan, 1]
    model = Detector().fit(points)
    assert_array_equal(model.predict([[0, 5, 0], [9, 5, 0]]), [1, -1])
    assert model.reasons([[9, 5, 0]])[0].startswith("x0 is 9;")


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 2), (3, 5), (30, 300)])
def test_tiny_and_wide_tables_are_scored_and_explained(shape):
    points = gaussian(*shape)
    model, rows = Detector().fit(points), np.vstack([points, points + 5])
    assert np.isfinite(model.score_samples(rows)).all()
    assert_allclose(model.explain(rows).sum(axis=1), 1)
    assert all(model.reasons(rows))


def test_pandas_and_polars_agree_and_a_saved_model_gives_the_same_reasons(tmp_path):
    table = animals()
    model, other = Detector().fit(table), Detector().fit(pl.DataFrame(table.to_dict("list")))
    assert_array_equal(model.outlier_scores_, other.outlier_scores_)
    save(other, tmp_path / "model")
    assert load(tmp_path / "model").reasons(table[:50]) == model.reasons(table[:50])


def test_columns_in_another_order_are_refused():
    with pytest.raises(ValueError, match="same order"):
        Detector().fit(animals()).predict(animals().iloc[:, ::-1])


@pytest.mark.parametrize("rate", [0.05, 0.01, 0.001])
def test_the_false_alarm_rate_holds_on_new_rows_despite_outliers_in_training(rate):
    points = gaussian(5000, 5)
    points[:100] *= 30
    flagged = Detector(false_alarm_rate=rate).fit(points).predict(gaussian(40_000, 5, seed=1)) < 0
    assert rate / 3 < flagged.mean() < rate * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "method must be"),
        ({"false_alarm_rate": 5}, "false_alarm_rate must be"),
        ({"false_alarm_rate": 0.1, "contamination": 0.1}, "not both"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Detector(**options).fit(gaussian())
