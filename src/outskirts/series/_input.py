"""Read a frame or an array as readings over time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from outskirts._core.errors import InputError
from outskirts._core.validation import require_finite
from outskirts._core.wording import listed
from outskirts.preprocessing._columns import as_frame
from outskirts.preprocessing.dates import UnknownOrderError
from outskirts.preprocessing.frame import Column
from outskirts.preprocessing.timeline import Timeline
from outskirts.preprocessing.times import typed_timeline
from outskirts.preprocessing.typed import TypedColumn, frame_columns
from outskirts.series._stretches import Readings

Parts = tuple[Timeline | None, Sequence[Column], Sequence[Column]]  # Times, numbers and groups.


def as_names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names or ()))


def as_readings(
    X: Any, time: list[str], by: list[str], order: str | None, wanted: Sequence[str] | None = None
) -> Readings:
    """Take the `wanted` columns, or else every column of numbers that is not a time or a group."""
    read = _table_parts if hasattr(X, "timeline") else _parts
    times, columns, groups = read(X, time, by, order)
    numbers = {c.name: c.values for c in columns if c.levels is None and c.name not in (*time, *by)}
    names = tuple(numbers if wanted is None else wanted)
    if absent := [name for name in names if name not in numbers]:
        raise InputError(f"The model needs numbers in these columns: {listed(absent)}.")
    if not names:
        raise InputError("A series needs at least one column of numbers.")
    values = np.array([numbers[name] for name in names])
    require_finite(values.T, names, allow_nan=True)
    filled = ~np.isnan(values).all(axis=0)
    return Readings(names, lambda rows: values.take(rows, 1), filled, times, tuple(groups))


def _table_parts(table: Any, time: list[str], by: list[str], order: str | None) -> Parts:
    """Read a table from `read_table`."""
    groups = [replace(spec, role="category", missing_codes=()) for spec in table.find(by)]
    times = table.timeline(time, order) if time else None
    return times, table.data, table.frame(groups).data if groups else ()


def _parts(X: Any, time: list[str], by: list[str], order: str | None) -> Parts:
    X = X.to_frame() if hasattr(X, "to_frame") else X
    if isinstance(X, Mapping):
        found: Any = None, [TypedColumn(str(name), cells) for name, cells in X.items()]
    elif not (found := frame_columns(X)):
        if time or by:
            raise InputError("time and by name columns, so X must be a frame.")
        return None, as_frame(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X).data, []
    typed = {column.name: column for column in found[1]}
    index = _index_columns(X)
    if absent := [name for name in (*time, *by) if name not in typed | index]:
        raise InputError(f'There is no column "{absent[0]}". There are: {listed(typed)}.')
    clocks = [(index | typed)[name] for name in time]
    clocks = clocks or [column for column in index.values() if column.kind == "time"][:1]
    try:
        times = typed_timeline(clocks, order) if clocks else None
    except UnknownOrderError as error:
        raise InputError(f'Column "{time[0]}": {error}. Pass date_order="dmy" or "mdy".') from None
    if times and 2 * np.isnan(times.instants).sum() > len(times):
        raise InputError(f'Column "{clocks[0].name}" holds no dates, times or numbers.')
    groups = []
    for name in by:
        codes, levels = (index | typed)[name].factorize()
        groups.append(Column(name, np.where(codes < 0, np.nan, codes), tuple(levels)))
    return times, [Column(c.name, c.numbers) for c in found[1] if c.kind == "number"], groups


def _index_columns(X: Any) -> dict[str, TypedColumn]:
    """Give the levels of a pandas index."""
    index: Any = getattr(X, "index", None)
    if not hasattr(index, "nlevels"):
        return {}
    index = index.to_timestamp() if hasattr(index, "to_timestamp") else index
    found = frame_columns(index.to_frame(index=False))
    return {column.name: column for column in (found[1] if found else ())}
