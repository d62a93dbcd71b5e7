"""Put labelled rows in the order in which they happened, if they have one."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.api._labelled import NO_COLUMN, Labelled
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import read_number
from outskirts.tables import Table

PERIODS = 20

_IN_SEQUENCE, _LEAST_DATED_SHARE = 0.8, 0.8
_DATE = re.compile(r"\s*(\d{1,4})[-/.](\d\d?)(?:[-/.](\d{1,4}))?(.*)")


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
    distinct = list(dict.fromkeys(cells))
    keys: dict[str, Any]
    if spec.numeric:
        mark = spec.decimal.replace("?", ".")
        keys = {c: n for c in distinct if (n := read_number(c, mark, spec.unit)) is not None}
    else:
        keys = _date_keys(distinct)
    places = {key: rank for rank, key in enumerate(sorted(set(keys.values())), 1)}
    ranks = np.array([places[keys[cell]] if cell in keys else 0 for cell in cells], dtype=np.int64)
    return ranks if np.mean(ranks > 0) >= _LEAST_DATED_SHARE else None


def _date_keys(cells: list[str]) -> dict[str, tuple[int, ...]]:
    """Give keys that sort dates. If the day or the month could be first, the file's order tells."""
    fields = {
        cell: [int(part or 0) for part in (*found.groups()[:3], *re.findall(r"\d+", found[4]))]
        for cell in cells
        if (found := _DATE.fullmatch(cell))
    }
    year_first = all(parts[0] > 31 for parts in fields.values())
    readings = [
        {cell: (p[year], p[month], p[day], *p[3:]) for cell, p in fields.items()}
        for year, month, day in ([(0, 1, 2)] if year_first else [(2, 1, 0), (2, 0, 1)])
        if all(p[month] <= 12 for p in fields.values())
    ]

    def travel(keys: dict[str, tuple[int, ...]]) -> float:
        days = [372 * key[0] + 31 * key[1] + key[2] for key in keys.values()]
        return float(np.abs(np.diff(days)).sum())

    return min(readings, key=travel) if readings else {}
