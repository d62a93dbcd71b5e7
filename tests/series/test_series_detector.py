"""`SeriesDetector` on generated series, whose faults are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from outskirts import InputError, SeriesDetector, load, save
from outskirts.series import _fit, _stretches


def hourly(size=2400, seed=0, start="2024-01-01"):
    noise = np.random.default_rng(seed).normal(size=size)
    load = 100 + 20 * np.sin(np.arange(size) * np.pi / 12) + noise
    return pd.DataFrame({"time": pd.date_range(start, periods=size, freq="h"), "load": load})


def related(size=3000, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    values = np.outer(rng.normal(size=size), rng.uniform(5, 9, columns))
    return pd.DataFrame(values + rng.normal(0, 0.5, values.shape)).add_prefix("x")


def kinds(frame, **settings):
    return [event.kind for event in SeriesDetector("time", **settings).fit(frame).events_]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        lambda rng, t: 0.05 * t + rng.normal(size=len(t)),
        lambda rng, t: rng.poisson(4, len(t)),
        lambda rng, t: rng.lognormal(size=len(t)),
        lambda rng, t: (t // 70 % 2) * rng.normal(50, 1, len(t)),
        lambda rng, t: 0.1 * t,
        lambda rng, t: 0.1 + 0 * t,
    ],
    ids=["trend", "counts", "skewed", "on-off", "line", "constant"],
)
def test_a_clean_series_raises_no_alarm(make, seed):
    assert kinds(hourly().assign(load=make(np.random.default_rng(seed), np.arange(2400)))) == []


def test_a_night_value_at_noon_is_one_flagged_row_with_its_range():
    frame = hourly()
    frame.loc[1206, "load"] = 85
    detector = SeriesDetector("time")
    assert np.flatnonzero(detector.fit_predict(frame) == -1).tolist() == [1206]
    (event,) = detector.events_
    assert (event.start, event.kind, event.columns) == (frame.time[1206], "spike", ("load",))
    low, high = map(float, event.reason.partition("expected ")[2].split(" to "))
    assert 115 < low < 119 and 121 < high < 125


@pytest.mark.parametrize("starts", [[900], [500, 1200, 1900]])
@pytest.mark.parametrize("kind", ["spike", "level shift", "stuck", "gap", "unusual shape"])
def test_each_fault_is_found_and_named_as_often_as_it_happens(kind, starts):
    frame = hourly()
    for start in starts:
        rows, now = slice(start, start + 39), frame.load[start : start + 40].to_numpy()
        frame.loc[rows, "load"] = {
            "spike": now + 15 * (np.arange(40) == 0),
            "level shift": now + 15,
            "stuck": now[0],
            "gap": np.nan,
            "unusual shape": now + 8 * np.sin(np.arange(40)),
        }[kind]
    detector = SeriesDetector("time").fit(frame)
    assert [event.kind for event in detector.events_] == [kind] * len(starts)
    for event, start in zip(detector.events_, starts, strict=True):
        assert abs(event.start - frame.time[start]) < pd.Timedelta(hours=12)
    assert (detector.outlier_scores_ > 1).any() == (kind != "gap")


def test_a_broken_relation_names_its_column():
    frame = related()
    assert SeriesDetector().fit(frame).events_ == []
    frame.loc[1500:1539, "x2"] *= -1
    (event,) = SeriesDetector().fit(frame).events_
    assert (event.kind, event.columns) == ("broken relation", ("x2",))


def test_a_monthly_series_has_a_yearly_season():
    t, rng = np.arange(144), np.random.default_rng(0)
    sales = 100 * 1.01**t * (1 + 0.3 * np.sin(t * np.pi / 6)) * rng.normal(1, 0.015, 144)
    frame = pd.DataFrame({"time": pd.date_range("2010", periods=144, freq="ME"), "sales": sales})
    assert kinds(frame) == []
    frame.loc[75, "sales"] *= 0.65
    assert kinds(frame) == ["spike"]


def test_a_daily_series_has_weekly_and_yearly_seasons():
    t = np.arange(1500)
    sales = 200 + 0.05 * t + 30 * np.sin(t * 2 * np.pi / 365.25) + 15 * (t % 7 > 4)
    sales += np.random.default_rng(0).normal(0, 3, 1500) + 25 * ((t >= 1100) & (t < 1130))
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=1500), "sales": sales})
    detector = SeriesDetector("time").fit(frame[:1450])
    assert [(event.kind, event.rows) for event in detector.events_] == [("level shift", 30)]
    assert detector.events(frame[1450:]) == []


def test_a_column_that_is_mostly_empty_raises_no_alarm():
    frame = related()
    frame.loc[300:, "x0"] = np.nan
    frame.loc[::2, "x1"] = np.nan
    assert SeriesDetector().fit(frame).events_ == []


def test_scores_follow_the_rows_in_any_order_and_a_time_index_serves():
    frame = hourly()
    scores = SeriesDetector("time").fit(frame).outlier_scores_
    shuffled = frame.sample(frac=1, random_state=0)
    assert_array_equal(SeriesDetector("time").fit(shuffled).outlier_scores_, scores[shuffled.index])
    assert_array_equal(SeriesDetector().fit(frame.set_index("time").load).outlier_scores_, scores)


@pytest.mark.parametrize("zoned", [True, False])
def test_a_clock_change_is_no_incident(zoned):
    times = pd.date_range("2024-03-15", "2024-04-10", freq="5min", tz="Europe/Berlin")
    load = 50.0 * ((times.hour >= 8) & (times.hour < 17))
    load += np.random.default_rng(0).normal(size=len(times))
    assert kinds({"time": times if zoned else times.tz_localize(None), "load": load}) == []


def test_closed_nights_are_no_gaps():
    times = pd.date_range("2024-01-01", "2024-01-20", freq="min")
    times = times[(times.hour >= 9) & (times.hour < 17)]
    frame = pd.DataFrame({"time": times, "load": np.random.default_rng(0).normal(size=len(times))})
    assert kinds(frame) == []
    assert kinds(frame.drop(range(1000, 1100))) == ["gap"]


def test_direction_keeps_one_side():
    frame = hourly()
    frame.loc[[700, 1500], "load"] += [15, -15]
    for direction, rows in {"both": [700, 1500], "up": [700], "down": [1500]}.items():
        labels = SeriesDetector("time", direction=direction).fit_predict(frame)
        assert np.flatnonzero(labels == -1).tolist() == rows


def test_each_group_is_judged_alone():
    small, large = hourly(seed=1), hourly(seed=2)
    small.loc[800, "load"] += 15
    large["load"] *= 50
    frame = pd.concat([small.assign(shop="a"), large.assign(shop="b"), small[:3].assign(shop="c")])
    detector = SeriesDetector("time", by="shop").fit(frame.sort_values("time"))
    assert [(event.group, event.start) for event in detector.events_] == [(("a",), small.time[800])]
    assert detector.groups_ == (("a",), ("b",))


def test_a_long_series_in_stretches_tells_an_incident_on_a_border_once(monkeypatch):
    monkeypatch.setattr(_stretches, "_STRETCH_CELLS", 0)
    monkeypatch.setattr(_stretches, "_FEWEST_STRETCH_ROWS", 3000)
    frame = hourly(6000)
    frame.loc[2980:3019, "load"] += 15
    (event,) = SeriesDetector("time").fit(frame).events_
    assert (event.start, event.end, event.rows) == (frame.time[2980], frame.time[3019], 40)


def test_later_rows_continue_a_trend_and_its_season(tmp_path):
    frame = hourly(4000)
    frame["load"] += 0.05 * np.arange(4000)
    frame.loc[3500, "load"] += 15
    save(detector := SeriesDetector("time").fit(frame[:2500]), tmp_path / "model")
    later = frame[2500:]
    scores = load(tmp_path / "model").score_samples(later)
    assert_array_equal(scores, detector.score_samples(later))
    assert np.flatnonzero(scores < -1).tolist() == [1000]
    assert_allclose(detector.score_samples(later[:900])[:400], scores[:400], atol=0.02)


def test_a_random_walk_may_go_on_to_new_levels():
    walks = np.random.default_rng(0).normal(size=(10, 6000)).cumsum(axis=1)
    assert sum(bool(SeriesDetector().fit(x[:3000]).events(x[3000:])) for x in walks) <= 1


def test_few_random_walks_raise_an_alarm():
    walks = [np.random.default_rng(seed).normal(size=2400).cumsum() for seed in range(40)]
    assert sum(bool(SeriesDetector().fit(walk).events_) for walk in walks) <= 4


def test_a_jump_in_a_random_walk_is_found():
    for walk in np.random.default_rng(1).normal(size=(5, 2400)).cumsum(axis=1):
        flags = SeriesDetector().fit_predict(walk + 15 * (np.arange(2400) >= 1000)) == -1
        assert flags[1000]


def test_updates_flag_a_row_at_once_and_keep_bounded_state(monkeypatch):
    monkeypatch.setattr(_fit, "_KEPT_ROWS", 1000)
    frame = hourly(3000)
    frame.loc[2999, "load"] += 15
    detector = SeriesDetector("time").fit(frame[:1000])
    for start in range(1000, 2999, 400):
        assert detector.update(frame[start : min(start + 400, 2999)]).events_ == []
        assert len(detector.scorers_[0].instants) == 1000
    assert [event.kind for event in detector.update(frame[2999:]).events_] == ["spike"]


@pytest.mark.parametrize(
    ("settings", "frame", "message"),
    [
        ({"time": "when"}, hourly(), 'no column "when"'),
        ({"time": "time"}, hourly(5), "at least 16 rows"),
        ({"time": "time"}, hourly().assign(load="high"), "column of numbers"),
        ({"time": "time"}, hourly().assign(time="soon"), "holds no dates"),
        ({"direction": "left"}, hourly(), "both, up or down"),
    ],
)
def test_bad_input_names_its_cause(settings, frame, message):
    with pytest.raises(InputError, match=message):
        SeriesDetector(**settings).fit(frame)
