import numpy as np
import pandas as pd
import pytest

from outskirts import CostSensitiveForest, InputError, api
from outskirts.api._timeline import _instants
from outskirts.imbalance import row_groups, stratified_folds


def noise(size, width=6, seed=0):
    cells = np.random.default_rng(seed).normal(size=(size, width))
    return pd.DataFrame(cells, columns=[f"m{j}" for j in range(width)])


def coins(size, share=0.3):
    return (np.random.default_rng(99).random(size) < share) * 1


def classify(table, **options):
    return api.classify(table, target="y", trees=20, **options).summary


def visits(column, people=400):
    """Six noisy repeats of each person, whose label is a coin's toss."""
    who = np.random.default_rng(2).permutation(np.arange(people).repeat(6))
    table = noise(people).iloc[who].reset_index(drop=True) + noise(len(who), seed=1) / 10
    return table.assign(**{column: [f"P{i}" for i in who]}, y=coins(people)[who])


def test_copies_of_rows_with_random_labels_score_as_chance_does():
    table = noise(600).assign(y=coins(600))
    facts = classify(pd.concat([table, table], ignore_index=True))
    low, high = facts["intervals"]["auc"]
    assert low < facts["auc"] < min(high, 0.6)
    assert 0.07 < high - low < 0.14  # The width for 600 rows, not for 1,200.


@pytest.mark.parametrize("column", ["patient", "patient_id", "wearer"])
def test_noisy_repeats_of_an_entity_are_held_out_together(column):
    facts = classify(visits(column))
    assert facts["group"] == column
    assert column not in facts["columns"]
    assert facts["auc"] < 0.6


def test_groups_can_be_set_by_hand_and_every_job_finds_them():
    table = visits("patient", 60)
    assert classify(table, group="none")["auc"] > 0.9
    assert classify(table.assign(ward=np.arange(360) % 8), group="ward")["group"] == "ward"
    assert api.select(table, target="y").summary["group"] == "patient"
    study = api.study(table, target="y", keep=5).summary
    assert max(row["select_first"] for row in study["summary"]) < 0.8
    with pytest.raises(InputError, match="only one"):
        classify(table.assign(ward=table.y), group="ward")


@pytest.mark.parametrize("dated", [False, True])
def test_random_walks_are_judged_on_the_latest_rows(dated):
    table = noise(5000, 8).cumsum().assign(y=coins(500).repeat(10))
    if dated:
        days = pd.date_range("2001-01-01", periods=5000).strftime("%d/%m/%Y")
        table = table.assign(day=days).sample(frac=1, random_state=0)
    facts = classify(table)
    assert (facts["tested_on"], facts["time"]) == ("latest_rows", "day" if dated else None)
    assert facts["auc"] < 0.6 < facts["tests"]["cross_validation"]["auc"]


def test_the_files_order_tells_whether_the_day_or_the_month_is_first():
    days = pd.date_range("2024-01-01", periods=70)
    for layout in ("%d.%m.%Y", "%m/%d/%Y", "%Y-%m-%d 08:00", "%d %b %Y"):
        cells = np.array(days[days.day <= 12].strftime(layout), object)
        assert (np.diff(_instants(cells)) > 0).all()


@pytest.mark.parametrize(("column", "both"), [("postcode", False), ("shop", True)])
def test_a_category_that_may_recur_stays_a_feature(column, both):
    level = np.random.default_rng(1).integers(40, size=1500)
    y = np.where(level % 5 == 0, 1 - coins(1500, 0.2), coins(1500, 0.03))
    facts = classify(noise(1500).assign(**{column: [f"N{i}" for i in level]}, y=y))
    assert facts["group"] is None and facts["auc"] > 0.85
    assert ("new_groups" in facts["tests"]) == both
    assert not both or facts["tests"]["new_groups"]["auc"] < 0.65


def test_the_forest_calibrates_on_whole_groups():
    table, new = visits("patient"), noise(1000, seed=5)
    X = table[new.columns]
    grouped, blind = (
        CostSensitiveForest(20).fit(X, table.y, groups=groups).predict_proba(new)[:, 1].std()
        for groups in (table.patient, None)
    )
    assert grouped < 0.08 < blind


def test_rows_that_are_equal_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    assert row_groups(rng.integers(10, size=(2000, 2)).astype(float)) is None
    groups = row_groups(np.tile(rng.normal(size=(50, 3)), (2, 1)))
    folds = stratified_folds(np.arange(100) % 10 // 9, 5, rng, groups)
    assert (folds[:50] == folds[50:]).all()
    assert sorted(folds[9:50:10]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        ("200/404/timeout", "200/404/timeout"),
        ("1/2/3+", "1/2/3+"),
        ("EU/APAC/NA", "APAC/EU/NA"),
        ("AA/AB/Aa", "AA/AB/Aa"),
        ("1.1/1.10/2", "1.1/1.10/2"),
        ("Yes/ no /yes", "Yes/no"),
        ("0.0/1.0/NA", "0/1"),
    ],
)
def test_labels_are_read_as_written(run_cli, written, classes):
    y = np.repeat(written.split("/"), [140, 45, 15])
    noise(200).assign(y=y).to_csv("table.csv", index=False)
    facts = run_cli("classify", "table.csv", "--target", "y", "--trees", 5, "--save", "model")
    assert list(facts["classes"]) == classes.split("/")
    assert facts["merged_labels"] == ({"yes": "Yes"} if "Yes" in classes else {})
    confusion = run_cli("apply", "model", "table.csv")["confusion"]
    assert {name: sum(row.values()) for name, row in confusion.items()} == facts["classes"]


def test_a_lone_count_that_marks_the_rare_rows_is_named_and_used():
    y = coins(600, 0.1)
    facts = classify(noise(600).assign(errors=y * (1 + np.arange(600) % 4), y=y))
    assert list(facts["leaks"]) == ["errors"]
    assert facts["auc"] > 0.99


@pytest.mark.parametrize("width", [4, 300])
def test_flags_that_restate_the_label_are_found_wherever_they_stand(width):
    y, row = coins(900, 0.15), np.arange(900)
    flags = {f"kind{k}": y * (row % 3 == k) for k in range(3)} | {"fluke": (row % 200 == 7) * 1}
    table = noise(900, width).assign(**flags, night=row % 2, y=y)
    for columns in (table.columns, np.random.default_rng(0).permutation(table.columns)):
        skipped = api.select(table[columns], target="y", method="efsbs").summary["skipped"]
        assert skipped == dict.fromkeys(flags, "leaks the label")
