"""Put labelled rows in the order in which they happened, if they have one."""

from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.api._labelled import NO_COLUMN, Labelled
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import read_number
from outskirts.preprocessing.dates import UnknownOrderError, read_dates
from outskirts.preprocessing.timeline import DAY
from outskirts.tables import Table

PERIODS = 20

_IN_SEQUENCE, _LEAST_DATED_SHARE = 0.8, 0.8


@dataclass(frozen=True)
class Timeline:
    """Each row's period, of `PERIODS` that hold about as many rows each."""

    column: str | None  # None for the order of the file.
    periods: Indices


def find_timeline(table: Table, data: Labelled, time: str | None) -> Timeline | None:
    """Use the column that the user named, or the finest dates, or rows plainly in sequence."""
    if time == NO_COLUMN:
        return None
    specs = table.find([time]) if time else [spec for spec in table.specs if spec.role == "time"]
    dated = {s.name: ranks for s in specs if (ranks := _ranks(table, s, data.rows)) is not None}
    if dated:
        name = max(sorted(dated), key=lambda name: dated[name].max())
        earlier = np.searchsorted(np.sort(dated[name]), dated[name])
        return Timeline(name, earlier * PERIODS // len(earlier))
    if time:
        raise InputError(
            f'{table.name}: column "{specs[0].name}" must hold numbers, or dates such as '
            "2024-03-31, to serve as --time."
        )
    steady = [_steadiness(column.values) for column in data.frame.data if column.levels is None]
    if not steady or np.quantile(steady, 0.5, method="lower") < _IN_SEQUENCE:
        return None
    return Timeline(None, np.arange(len(data.rows)) * PERIODS // len(data.rows))


def _steadiness(values: Floats) -> float:
    """Give about the correlation of each value with the one before it."""
    values = values[~np.isnan(values)]
    if len(values) < PERIODS or not np.ptp(values):
        return 0.0
    return float(1 - np.mean(np.diff(values) ** 2) / (2 * values.var()))


def _ranks(table: Table, spec: ColumnSpec, rows: Indices) -> Indices | None:
    """Rank the rows' times from 1. A row without one gets 0, and is only ever learnt from."""
    cells = table.cells.texts(table.positions([spec.name]), rows)[0].tolist()
    if spec.numeric:
        mark = spec.decimal.replace("?", ".")
        times = np.array([read_number(cell, mark, spec.unit) for cell in cells], np.float64)
    else:
        times = _instants(np.array(cells, object))
        if 0 <= np.fmin.reduce(times) < DAY:  # Times of day do not say which row came first.
            return None
    known, ranks = ~np.isnan(times), np.zeros(len(times), np.int64)
    ranks[known] = 1 + np.unique(times[known], return_inverse=True)[1]
    return ranks if known.mean() >= _LEAST_DATED_SHARE else None


def _instants(cells: np.ndarray) -> Floats:
    """Read dates. If the day or the month could be first, the file's order tells."""
    try:
        return read_dates([cells]).instants
    except UnknownOrderError:
        readings = (read_dates([cells], order).instants for order in ("dmy", "mdy"))
        return min(readings, key=lambda instants: np.nansum(abs(np.diff(instants))))
