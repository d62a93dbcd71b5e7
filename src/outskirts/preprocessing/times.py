"""Read a time from one column or several: dates, text, epoch numbers or plain numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats
from outskirts.preprocessing.dates import read_dates
from outskirts.preprocessing.timeline import DAY, Timeline
from outskirts.preprocessing.typed import TypedColumn

CHUNK_ROWS = 2**16

_EPOCHS = (3e8, 4e9)  # Seconds from 1970 to about 1980 and 2100.
_SERIAL_DAYS, _SERIAL_OF_1970 = (20_000, 60_000), 25_569  # A spreadsheet's dates.


def typed_timeline(columns: Sequence[TypedColumn], order: str | None = None) -> Timeline:
    """Read columns that are held in memory."""
    first = columns[0]
    if len(columns) == 1 and first.kind == "number":
        return number_timeline(first.name, first.numbers)
    if len(columns) == 1 and (stored := _stored_timeline(first.cells)) is not None:
        return stored
    return text_timeline(lambda rows: [c.texts[rows] for c in columns], len(first.cells), order)


def text_timeline(
    texts: Callable[[slice], Sequence[NDArray]], size: int, order: str | None = None
) -> Timeline:
    """Read the columns that `texts` gives for a range of rows."""
    return read_dates((joined(texts(rows)) for rows in chunks_of(size)), order)


def number_timeline(name: str, numbers: Floats) -> Timeline:
    """Recognise 20240131, 202401, times since 1970, a spreadsheet's days and decimal years."""
    numbers = np.where(np.isinf(numbers), np.nan, numbers)
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    whole = not np.any(numbers % 1 > 0)
    for digits, scale, day in (6, 100, 1), (8, 1, 0), (10, 1, 0), (12, 1, 0), (14, 1, 0):
        if whole and 18 * 10 ** (digits - 2) < low <= high < 21 * 10 ** (digits - 2):
            dates = read_dates(_compact_dates(numbers * scale + day))
            if np.array_equal(np.isnan(dates.instants), np.isnan(numbers)):
                return dates
    for unit in 1, 1e3, 1e6, 1e9:
        if _EPOCHS[0] * unit < low <= high < _EPOCHS[1] * unit:
            return Timeline(numbers / unit, True)
    if "date" in name.lower() and _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1]:
        return Timeline(np.rint((numbers - _SERIAL_OF_1970) * DAY), True)
    if not whole and ("year" in name.lower() or "date" in name.lower()) and 1e3 < low <= high < 3e3:
        # A twelfth of a year is no calendar month, so its start is moved just inside one.
        return Timeline(np.rint((numbers - 1970) * 365.2425 + 3) * DAY, True)
    return Timeline(numbers)


def joined(columns: Sequence[NDArray]) -> NDArray:
    """Join a date and a time, or a year, a month, a day, an hour and so on."""
    cells, *rest = columns
    is_year = bool(rest) and max(map(len, cells)) == 4
    for mark, part in zip("-- ::" if is_year else " ::", rest, strict=False):
        if mark == ":":
            part = np.strings.zfill(part.astype(str), 2).astype(object)
        elif mark == " ":  # A stored date may come with a midnight of its own.
            cells = np.array([cell.removesuffix(" 00:00:00") for cell in cells], object)
        cells = cells + mark + part
    return cells


def chunks_of(size: int, rows: int = CHUNK_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + rows, size)) for start in range(0, size, rows))


def _compact_dates(numbers: Floats) -> Iterable[NDArray]:
    for rows in chunks_of(len(numbers)):
        digits = np.nan_to_num(numbers[rows]).astype(np.int64).tolist()
        yield np.array([f"{text[:8]} {text[8:]}" for text in map(str, digits)], object)


def _stored_timeline(cells: Any) -> Timeline | None:
    """Read a frame's column of datetimes without passing through text."""
    import narwhals as nw

    if not isinstance(cells, nw.Series) or not isinstance(cells.dtype, nw.Datetime):
        return None

    def seconds(series: Any) -> Floats:
        moments = series.dt.replace_time_zone(None).to_numpy().astype("datetime64[us]")
        return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")

    clock = Timeline(seconds(cells), True)
    if cells.dtype.time_zone is None:
        return clock
    instants = seconds(cells.dt.convert_time_zone("UTC"))
    return replace(clock, instants=instants, offsets=(clock.instants - instants).astype(np.float32))
