"""Read when each of a table's rows happened."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.preprocessing.dates import UnknownOrderError, read_dates
from outskirts.preprocessing.timeline import DAY, Timeline
from outskirts.preprocessing.times import (
    chunks_of,
    joined,
    number_timeline,
    text_timeline,
    typed_timeline,
)
from outskirts.tables._held import HeldCells
from outskirts.tables._roles import are_times

if TYPE_CHECKING:
    from outskirts.tables._table import Table

_PROBED_ROWS, _CHUNK_ROWS = 500, 2**20
_HOUR_NAMES = ("hour", "hr", "hh")


def time_columns(table: "Table", wanted: Sequence[str]) -> list[str]:
    specs = table.find(wanted)
    names = [spec.name for spec in specs]
    if len(specs) == 1:
        for other in table.specs:
            if other != specs[0] and (other.role == "time" or other.name.lower() in _HOUR_NAMES):
                for pair in [*names, other.name], [other.name, *names]:
                    if _are_date_and_time(table, pair):
                        return pair
    return names


def read_timeline(table: "Table", names: Sequence[str], order: str | None = None) -> Timeline:
    positions, cells, place = table.positions(names), table.cells, f'column "{" ".join(names)}"'
    spec = table.specs[positions[0]]
    try:
        if len(names) == 1 and spec.numeric and not (spec.unit and _holds_dates(table, positions)):
            as_number = [replace(spec, role="number", missing_codes=())]
            numbers = np.empty(len(table))
            for rows in chunks_of(len(table), _CHUNK_ROWS):
                numbers[rows] = table._converter(as_number).convert(rows).data[0].values
            times = number_timeline(spec.name, numbers)
        elif isinstance(cells, HeldCells):
            times = typed_timeline([cells.columns[j] for j in positions], order)
        else:
            times = text_timeline(lambda rows: cells.texts(positions, rows), len(table), order)
    except UnknownOrderError as error:
        raise InputError(
            f"{table.name}, {place}: {error}. Pass --date-order dmy or --date-order mdy."
        ) from None
    if 2 * np.count_nonzero(unknown := np.isnan(times.instants)) > len(table):
        row = np.array([unknown.argmax()])
        raise InputError(
            f"{table.name}, {table.name_places(row.tolist())[0]}, {place}: "
            f'"{" ".join(table.texts(row, names)[0])[:40]}" is not a date, a time or a number.'
        )
    return times


def _holds_dates(table: "Table", positions: Sequence[int]) -> bool:
    """Tell 2021-W01, which could pass for a number with a unit."""
    (cells,) = table.cells.texts(positions, slice(0, min(len(table), _PROBED_ROWS)))
    return are_times(cells.tolist())


def _are_date_and_time(table: "Table", pair: Sequence[str]) -> bool:
    rows = spread_sample(len(table), _PROBED_ROWS, 0)
    texts = table.cells.texts(table.positions(pair), rows)
    for order in "dmy", "mdy":
        days, both = (read_dates([cells], order).instants for cells in (texts[0], joined(texts)))
        added = both - days
        if np.mean((days % DAY == 0) & (added >= 0) & (added <= DAY)) > 0.8:
            return bool(np.nanmax(added) > 0)
    return False
