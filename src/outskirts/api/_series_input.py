"""Read a job's table as series, and notice a table that could be read so."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Floats
from outskirts._core.wording import counted
from outskirts.api._table_run import TableRun
from outskirts.preprocessing.frame import Column
from outskirts.series._stretches import Readings

_MOST_HELD_CELLS = 2**24


def read_series(job: TableRun, time: Sequence[str], date_order: str | None) -> Readings:
    """Read the job's numbers, which its categories divide into series.

    The numbers of one very long series stay in the table, and are read a stretch at a time.
    """
    table, size = job.table, len(job.table)
    progress.step("Reading the times")
    times = table.timeline(time, date_order) if time else None
    numbers = [spec for spec in job.specs if spec.role == "number"]
    grouped = len(numbers) < len(job.specs)
    held = grouped or size * len(numbers) <= _MOST_HELD_CELLS
    cells, filled = np.empty((len(job.specs), size * held)), np.empty(size, bool)
    for start, chunk in job.chunks("Reading rows"):
        block, rows = np.array([c.values for c in chunk.data]), slice(start, start + len(chunk))
        filled[rows] = ~np.isnan(block[: len(numbers)]).all(axis=0)
        if held:
            cells[:, rows] = block
    pairs = list(zip(chunk.data, cells, strict=True))[len(numbers) :]
    groups = tuple(Column(column.name, codes, column.levels) for column, codes in pairs)

    def read(rows: NDArray) -> Floats:
        if held:
            return cells[: len(numbers)].take(rows, 1)
        ordered, places = np.unique(rows.astype(np.int64), return_inverse=True)
        return np.array([column.values[places] for column in table.frame(numbers, ordered).data])

    return Readings(tuple(spec.name for spec in numbers), read, filled, times, groups)


def about_times(job: TableRun, readings: Readings) -> list[str]:
    """Say what is odd about the times."""
    if readings.times is None:
        return []
    instants, remarks = readings.times.instants, []
    if len(unknown := np.flatnonzero(np.isnan(instants) & readings.filled)):
        (place,) = job.table.name_places(unknown[:1].tolist())
        remarks.append(
            f"Not scored: {counted(len(unknown), 'row')} whose time cannot be read, from {place}."
        )
    first = instants[: 2**17]
    if not readings.groups and 1.5 * len(np.unique(first)) < np.isfinite(first).sum():
        kinds = [name for name, why in job.skipped.items() if why == "not numeric"]
        remarks.append(
            "Many rows share their time. If the file holds several series, name the column that "
            f"tells them apart, as in --by {kinds[0] if kinds else 'COLUMN'}."
        )
    return remarks
