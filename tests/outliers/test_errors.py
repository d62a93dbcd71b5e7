"""Wrong values, groups that stand apart, calibrated flags and `by`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from benchmarks.outliers_problems import HARD_CLEAN, range_coverage
from outskirts import Detector, InputError, load, save


def trips(size=3000, seed=0):
    """One trip in twelve is to the airport, at a flat fare and with a toll."""
    rng = np.random.default_rng(seed)
    airport = rng.random(size) < 0.08
    distance = np.where(airport, rng.normal(18, 1.5, size), rng.lognormal(0.5, 0.7, size))
    fare = np.where(airport, 52, (3 + 3.3 * distance) * rng.lognormal(0, 0.1, size))
    card = rng.random(size) < 0.7
    tip = card * fare * rng.uniform(0.1, 0.3, size)
    toll = 5.76 * (rng.random(size) < np.where(airport, 0.7, 0.01))
    table = pd.DataFrame({"distance": distance, "fare": fare, "tip": tip, "toll": toll}).round(2)
    return table.assign(total=table.iloc[:, 1:].sum(axis=1), pay=np.where(card, "card", "cash"))


def patients(size=2000):
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, size)
    return pd.DataFrame(
        {
            "age": rng.uniform(0, 90, size),
            "height": height,
            "weight": (height / 100) ** 2 * rng.normal(26, 4, size),
            "pressure": rng.normal(125, 15, size),
            "income": rng.lognormal(10.6, 0.55, size),
        }
    ).round()


def sales(stores=20, weeks=100, seed=0):
    """Stores differ tenfold, and all sell twice as much in week 51."""
    rng = np.random.default_rng(seed)
    store, week = np.divmod(np.arange(stores * weeks), weeks)
    level = np.geomspace(100, 1000, stores)[store] * np.where(week == 51, 2, 1)
    amounts = level * rng.lognormal(0, 0.05, len(store))
    return pd.DataFrame({"store": store, "week": week, "sales": amounts.round(1)})


def test_tripled_fares_are_flagged_and_airport_trips_are_not():
    table = trips()
    table.loc[:19, "fare"] *= 3
    model = Detector()
    flags = model.fit_predict(table) < 0
    assert flags[:20].all()
    assert flags[20:].mean() < 0.015
    firsts = [causes[0] for causes in model.causes(table[:20])]
    assert sum((cause.kind, cause.column) == ("error", "fare") for cause in firsts) >= 18
    for cause, true in zip(firsts, trips()["fare"], strict=False):
        if cause.column == "fare":
            assert "total" in cause.related
            assert 0.9 * cause.expected[0] < true < 1.1 * cause.expected[1]


def test_look_for_chooses_between_errors_and_rare_rows():
    x = np.random.default_rng(0).normal(size=(2000, 1)) + np.zeros(6)
    x += np.random.default_rng(1).normal(0, 0.1, x.shape)
    rows = [[1, 1, 1, 1, 1, 0.2], [9] * 6]
    rare, errors = (Detector(look_for=kind).fit(x) for kind in ("rare", "errors"))
    assert_array_equal(rare.predict(rows), [1, -1])
    assert errors.predict(rows)[0] == -1
    assert [row[0].kind for row in rare.causes(rows)] == ["rare", "rare"]
    assert [row[0].kind for row in errors.causes(rows)] == ["error", "error"]


def test_stated_ranges_hold_new_values_in_the_tails_and_the_middle():
    assert min(range_coverage(Detector().fit(trips()), trips(seed=1))) >= 0.85


def test_a_relation_is_found_wherever_its_columns_stand():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 300))
    x[:, 290] = x[:, 3] + x[:, 150] + 0.05 * rng.normal(size=600)
    x[:4, 290] -= 2 * np.sign(x[:4, 290])
    order = rng.permutation(300)
    model, shuffled = Detector().fit(x), Detector().fit(x[:, order])
    assert (model.outlier_scores_[:4] > 1).all()
    assert_array_equal(model.outlier_scores_, shuffled.outlier_scores_)


def test_shuffling_named_columns_changes_no_reason():
    table = trips(800)
    table.loc[:9, "total"] *= 3
    first, second = (Detector().fit(t).reasons(t[:30]) for t in (table, table.iloc[:, ::-1]))
    assert first == second


def test_weights_in_grams_are_one_finding_and_hide_no_error():
    table = patients()
    table.loc[:159, "weight"] *= 1000
    table.loc[157:161, "pressure"] = 400
    model = Detector()
    flags = model.fit_predict(table) < 0
    assert [(found.column, found.share) for found in model.findings_] == [("weight", 0.08)]
    assert flags[157:162].all()
    assert flags.sum() < 12
    assert all(text.startswith("pressure is 400;") for text in model.reasons(table[157:162]))


def test_small_incomes_and_negative_ages_are_flagged():
    table = patients()
    table.loc[:59, "age"] = -1 - table["age"]
    table.loc[100:103, "income"] /= 1000
    model = Detector()
    flags = model.fit_predict(table) < 0
    assert flags[:60].all()
    assert [found.column for found in model.findings_] == ["age"]
    assert set(np.argsort(-model.outlier_scores_)[:4]) == {100, 101, 102, 103}


def test_a_tenth_of_scattered_rows_does_not_hide_itself():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.uniform(-10, 10, (100, 4)), rng.normal(size=(900, 4))])
    assert (Detector().fit_predict(x)[:100] < 0).mean() > 0.6


def flagged_shares(make, size, rate, seeds):
    shares = []
    for seed in range(seeds):
        table = make(np.random.default_rng(seed), size + 3000)
        model = Detector(false_alarm_rate=rate).fit(table[:size])
        scores = -model.score_samples(table[size:])
        shares.append([(scores > 1).mean(), (scores > -model.offset_).mean()])
    return np.mean(shares, axis=0)


@pytest.mark.parametrize("kind", HARD_CLEAN)
def test_false_alarms_on_new_rows_are_as_promised(kind):
    default, asked = flagged_shares(HARD_CLEAN[kind], 500, 0.01, seeds=4)
    assert default <= 0.01
    assert 0.003 <= asked <= 0.025


def test_a_low_rate_holds_where_most_amounts_are_zero():
    assert flagged_shares(HARD_CLEAN["95% zeros"], 2000, 0.001, seeds=4)[1] <= 0.003


@pytest.mark.parametrize("kind", ["sparse switches", "many categories"])
def test_the_rate_holds_on_a_hundred_rows(kind):
    assert flagged_shares(HARD_CLEAN[kind], 100, 0.01, seeds=6)[1] <= 0.03


def test_a_row_is_judged_by_its_store_and_a_holiday_is_no_error(tmp_path):
    table, halved = sales(), np.arange(1030, 2000, 97)
    table.loc[halved, "sales"] /= 2
    model = Detector(by=["store", "week"])
    flags = model.fit_predict(table) < 0
    assert flags[halved].all()
    assert flags.sum() <= 15
    assert not flags[table["week"] == 51].any()
    save(model, tmp_path / "model")
    assert "store" in load(tmp_path / "model").causes(table.loc[halved])[0][0].related


def test_a_new_or_small_group_borrows_from_the_rest():
    table = sales(weeks=50)[["store", "sales"]]
    small = pd.DataFrame({"store": 77, "sales": [300, 310, 290, 325]})
    model = Detector(by="store").fit(pd.concat([table, small]))
    rows = pd.DataFrame({"store": [99, 99, 99, 77, 77], "sales": [120, 900, 1e6, 295, 900]})
    assert_array_equal(model.predict(rows), [1, 1, -1, 1, -1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "shop"}, "'shop'"),
        ({"by": [0, 1, 2]}, "no column left"),
        ({"look_for": "all"}, "look_for must be"),
        ({"look_for": "errors", "method": "knn"}, "cannot find errors"),
    ],
)
def test_a_wrong_choice_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Detector(**options).fit(sales(3, 9))
