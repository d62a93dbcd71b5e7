"""`outskirts detect --time`, and `apply` with its model."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from outskirts import InputError, SeriesDetector, api, load, read_table
from outskirts.api import _series_input
from tests.golden.commands import run
from tests.series.test_series_detector import hourly


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = hourly(3000)
    frame.loc[[900, 2700], "load"] += 15
    frame = frame.drop(range(1500, 1530))
    frame[:2400].to_csv("log.csv", index=False)
    frame[2400:].to_csv("later.csv", index=False)
    return frame[:2400]


def test_events_rows_and_report(log, tmp_path):
    outputs = "--events", "events.csv", "-o", "rows.csv", "--report", "page.html"
    facts = run("detect", "log.csv", "--time", "time", *outputs)
    events, rows = pd.read_csv("events.csv"), pd.read_csv("rows.csv")
    assert events[["start", "kind", "rows"]].to_numpy().tolist() == [
        ["2024-02-07 12:00:00", "spike", 1],
        ["2024-03-03 11:00:00", "gap", 0],
    ]
    assert (facts["incidents"], facts["outliers"], facts["seasons"]) == (2, 1, ["day"])
    assert len(rows) == len(log) and rows.event.dropna().to_dict() == {900: 1}
    assert "load: 2 incidents" in (tmp_path / "page.html").read_text()


def test_no_incident_still_writes_a_header(tmp_path):
    result = api.detect(hourly(), time="time", events=tmp_path / "events.csv")
    assert pd.read_csv(tmp_path / "events.csv").empty and not result.rows.is_outlier.any()
    result.to_html(tmp_path / "page.html")


@pytest.mark.parametrize("order", [["--time", "time"], ["--in-order"]])
def test_apply_and_update_continue(log, order):
    log.assign(load=log.load.where(log.index != 900, 100)).to_csv("log.csv", index=False)
    later = pd.read_csv("later.csv")
    later.assign(load=later.load.where(later.index != 270, 200)).to_csv("later.csv", index=False)
    run("detect", "log.csv", *order, "--save", "model")
    applied = run("apply", "model", "later.csv", "--events", "events.csv")["events"]
    assert applied[0]["start"] == ("2024-04-22 12:00:00" if order[1:] else 271)
    assert len(pd.read_csv("events.csv")) == len(applied)
    assert run("detect", "later.csv", "--update", "model")["events"] == applied
    assert len(load("model").scorers_[0].instants) == 2970


def test_groups_and_a_model_from_python(log):
    frame = pd.concat([log.assign(shop="a"), hourly(seed=3).assign(shop="b")], ignore_index=True)
    frame.to_csv("shops.csv", index=False)
    events = run("detect", "shops.csv", "--time", "time", "--by", "shop")["events"]
    assert [(event["shop"], event["kind"]) for event in events] == [("a", "spike"), ("a", "gap")]
    detector = SeriesDetector("time", by="shop").fit(read_table("shops.csv"))
    later = pd.concat([pd.read_csv("later.csv").assign(shop=shop) for shop in ("A", "new")])
    result = api.apply(detector, later)
    assert result.summary["outliers"] == 1 and "seen: shop new" in str(result)


def test_a_table_too_long_to_hold_gives_the_same_rows(log, monkeypatch):
    log.sample(frac=1, random_state=0).to_csv("log.csv", index=False)
    held = api.detect("log.csv", time="time").rows
    monkeypatch.setattr(_series_input, "_MOST_HELD_CELLS", 0)
    assert_frame_equal(api.detect("log.csv", time="time").rows, held)


def test_plain_detect_mentions_the_option_for_a_series_alone(log):
    assert "--time time" in str(api.detect(log))
    assert "--time" not in str(api.detect(log.assign(load=log.load.sample(frac=1).to_numpy())))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": "events.csv"}, "--events needs --time"),
        ({"time": "time", "contamination": 0.1}, "--contamination is not for a series"),
        ({"time": "time", "events": "log.csv"}, "it is an input"),
        ({"time": "time", "events": "events.doc"}, "use the ending"),
    ],
)
def test_options_that_do_not_fit_are_refused(log, options, message):
    with pytest.raises(InputError, match=message):
        api.detect("log.csv", **options)
