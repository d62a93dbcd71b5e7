"""Times in the spellings that people use."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from outskirts import InputError
from outskirts.tables import ReadOptions, open_table

TIMES = pd.date_range("2023-12-28 09:05", periods=60, freq="11h")


def read(columns, *wanted, order=None):
    table = open_table(columns, ReadOptions(), None)
    return table.timeline(wanted or list(columns)[:1], order).instants


def seconds(times):
    return (times - pd.Timestamp(0, tz=times.tz)).total_seconds()


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H.%M.%S",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%B %d, %Y at %I:%M%p",
        "%a %b %d %H:%M:%S UTC %Y",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M",
    ],
)
def test_spellings(spelling, tmp_path):
    frame = pd.DataFrame({"when": TIMES.strftime(spelling), "x": 1.5})
    frame.to_csv(tmp_path / "log.csv", index=False)
    assert_allclose(read(frame), seconds(TIMES), rtol=0)
    assert_allclose(read(tmp_path / "log.csv", "when"), seconds(TIMES), rtol=0)


@pytest.mark.parametrize("spelling", ["%Y-%m", "%m/%Y", "%b %Y", "%b-%y", "%Y%m", "%YM%m"])
def test_months(spelling):
    months = pd.date_range("1998", periods=50, freq="MS")
    assert_allclose(read({"month": months.strftime(spelling)}), seconds(months), rtol=0)


def test_quarters_weeks_and_epochs():
    expected = seconds(pd.DatetimeIndex(["2021-04-01", "2021-01-04", "2019-12-30"]))
    assert_allclose(read({"t": ["2021Q2", "2021-W01", "2020-W01"]}), expected, rtol=0)
    assert_allclose(read({"t": seconds(TIMES) * 1000}), seconds(TIMES), rtol=0)


def test_zones_give_instants_across_a_clock_change():
    times = pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Paris")
    for cells in times, times.astype(str):
        assert_allclose(read(pd.DataFrame({"t": cells})), seconds(times), rtol=0)


def test_separate_columns_are_joined():
    columns = {"Date": TIMES.strftime("%d/%m/%Y"), "Time": TIMES.strftime("%H.%M.%S")}
    for wanted in ["Date"], ["Time"], ["Date", "Time"]:
        assert_allclose(read(columns, *wanted), seconds(TIMES), rtol=0)
    parts = {name: getattr(TIMES, name) for name in ("year", "month", "day", "hour", "minute")}
    assert_allclose(read(pd.DataFrame(parts), *parts), seconds(TIMES), rtol=0)


def test_times_without_dates_run_past_midnight():
    assert np.diff(read({"t": ["23:00", "23:30", "0:00", "0:30"]})).tolist() == [1800] * 3


def test_an_unclear_order_names_the_option():
    columns = {"day": [f"01/{month:02}/2024" for month in range(1, 13)]}
    with pytest.raises(InputError, match=r"day cannot be told from the month.*--date-order dmy"):
        read(columns)
    assert np.diff(read(columns, order="dmy"))[0] == 31 * 86_400
    assert np.diff(read(columns, order="mdy"))[0] == 86_400


def test_a_bad_cell_has_no_time_and_a_bad_column_is_refused():
    assert np.isnan(read({"t": ["2024-02-28", "2024-02-30", "2024-03-01"]})).tolist() == [0, 1, 0]
    with pytest.raises(InputError, match='row 1, column "t": "soon" is not a date'):
        read({"t": ["soon", "later", "2024-03-01"]})
