"""Read dates and times from text, in the spellings that people use.

Cells that differ only in their digits share a layout. Each layout is matched once, and its
fields are then cut from all of its cells together.
"""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.preprocessing.timeline import DAY, HOUR, Timeline

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_NAME, _TH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?", r"(?:st|nd|rd|th|\.)?"
_DATES = (
    r"(?P<y>0000)(?:[-/.年] ?)(?P<m>00?)(?:[-/.月] ?)(?P<d>00?)[.日]?",
    r"(?P<a>00?)(?P<mark>[-/.]) ?(?P<b>00?)[-/.] ?(?P<c>0000|00)\.?",
    r"(?P<y>0000)(?P<m>00)(?P<d>00)",
    rf"(?P<d>00?){_TH}[-/ ]?{_NAME}[-/, ]*(?P<y>0000|00)",
    rf"{_NAME}[-/ ]?(?P<d>00?){_TH}[-/, ]+(?P<y>0000|00)",
    rf"(?P<y>0000)[-/ ]?{_NAME}(?:[-/ ]?(?P<d>00?))?",
)
_PERIODS = (
    r"(?P<y>0000)(?:[-/年]|-?m)(?P<m>00?)月?",
    r"(?P<m>00?)[-/.](?P<y>0000)",
    rf"{_NAME}[-/,' ]*(?P<y>0000|00)",
    r"(?P<y>0000)[-/ ]?q(?P<quarter>0)",
    r"q(?P<quarter>0)[-/ ]?(?P<y>0000)",
    r"(?P<y>0000)[- ]?w(?P<week>00?)",
)
_ZONE = rf" ?(?P<zone>{'|'.join(_ZONES)})? ?(?:(?P<sign>[-+])(?P<zh>00?):?(?P<zm>00)?)?(?:\[.*\])?"
_SECONDS = r"(?P<s>00)(?:[.,](?P<fraction>0+))?"
_CLOCK = rf"(?P<h>00?)(?:[:.h]?(?P<min>00)(?:[:.]?{_SECONDS})?)?(?: ?(?P<half>[ap])\.?m\.?)?{_ZONE}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_LAYOUTS = [
    re.compile(rf" *{layout} *", re.IGNORECASE)
    for layout in (
        *_PERIODS,
        *(rf"{_WEEKDAY}{date}(?:(?:[t_: ,]+| at |(?=0{{6}})){_CLOCK})?" for date in _DATES),
        rf"(?=00?:){_CLOCK}",
        rf"{_WEEKDAY}{_NAME} +(?P<d>00?) {_CLOCK} (?P<y>0000)",
    )
]
_LONGEST_CELL, _MOST_DIGITS = 64, 9


class UnknownOrderError(InputError):
    """Every date could be read with its day or its month first."""


def read_dates(chunks: Iterable[NDArray], order: str | None = None) -> Timeline:
    """Read a column of text, given in chunks. A cell that is no date becomes NaN.

    Without an `order`, it is the one in which most cells are real dates. Times with no date at
    all are taken to run on from day to day.
    """
    if order not in (None, *DATE_ORDERS):
        raise InputError(f"The date order must be dmy, mdy or ymd, not {order!r}.")
    reader = _Reader([order] if order else list(DATE_ORDERS))
    for cells in chunks:
        reader.add(cells)
    order = reader.settle_order()
    instants = np.concatenate(reader.readings[order])
    if not reader.dated:
        known = ~np.isnan(instants)
        instants[known] += DAY * np.cumsum(np.diff(instants[known], prepend=0) < -DAY / 2)
    offsets = np.concatenate(reader.offsets) if reader.zoned else None
    return Timeline(instants, True, offsets, order if reader.marks else None)


class _Reader:
    """Keeps a reading for each order of day and month that is still possible."""

    def __init__(self, orders: list[str]) -> None:
        self.readings: dict[str, list[Floats]] = {order: [] for order in orders}
        self.offsets: list[NDArray] = []
        self.marks: set[str] = set()  # Between the parts of dates whose order is open.
        self.example, self.zoned, self.dated = "", False, False

    def add(self, cells: NDArray) -> None:
        width = min(_LONGEST_CELL, max(map(len, cells)) or 1)
        letters = cells.astype(f"U{width}").view(np.uint32).reshape(len(cells), width)
        shapes = np.where(letters - np.uint32(ord("0")) < 10, np.uint32(ord("0")), letters)
        keys = shapes @ np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64)
        ranked = np.argsort(keys, kind="stable")
        found = {order: np.full(len(cells), np.nan) for order in self.readings}
        offsets = np.zeros(len(cells), np.float32)
        for rows in np.split(ranked, np.flatnonzero(np.diff(keys[ranked])) + 1):
            shape = shapes[rows[0]].view(f"U{width}")[0]
            if match := next(filter(None, (layout.fullmatch(shape) for layout in _LAYOUTS)), None):
                fields = _Fields(match, letters[rows])
                offsets[rows] = offset = fields.offset()
                seconds = fields.time_of_day() - offset
                days = None if "a" in fields.texts else fields.days("")
                for order, instants in found.items():
                    instants[rows] = DAY * (fields.days(order) if days is None else days) + seconds
                self._note(fields, cells[rows[-1]])
        first = next(iter(found.values()))
        for order, instants in found.items():  # Sharing one array saves memory.
            self.readings[order].append(instants if self.marks else first)
        self.offsets.append(offsets if self.zoned else np.broadcast_to(np.float32(0), len(cells)))

    def settle_order(self) -> str:
        valid = {o: sum(np.isfinite(x).sum() for x in parts) for o, parts in self.readings.items()}
        best = [order for order, count in valid.items() if count == max(valid.values())]
        if best[:2] == ["dmy", "mdy"] and self.marks - {"."}:  # Dotted dates have the day first.
            pairs = zip(self.readings["dmy"], self.readings["mdy"], strict=True)
            if not all(np.array_equal(*pair, equal_nan=True) for pair in pairs):
                raise UnknownOrderError(
                    f"in dates such as {self.example}, the day cannot be told from the month"
                )
        return best[0]

    def _note(self, fields: "_Fields", cell: str) -> None:
        self.zoned |= "zone" in fields.texts or "sign" in fields.texts
        self.dated |= "y" in fields.texts or "c" in fields.texts
        if "mark" in fields.texts:
            self.marks.add(fields.texts["mark"])
            self.example = cell


class _Fields:
    """The parts of the cells that share a layout."""

    def __init__(self, match: re.Match[str], letters: NDArray) -> None:
        self.match, self.letters = match, letters
        self.texts = {name: text.lower() for name, text in match.groupdict().items() if text}

    def number(self, name: str, default: int = 0) -> Indices:
        if name not in self.texts:
            return np.full(len(self.letters), default)
        digits = self.letters[:, slice(*self.match.span(name))][:, :_MOST_DIGITS].astype(np.int64)
        return (digits - ord("0")) @ 10 ** np.arange(digits.shape[1])[::-1]

    def offset(self) -> Floats:
        hours = self.number("zh") + self.number("zm") / 60
        named = _ZONES[self.texts.get("zone", "z")]
        return HOUR * (named + (-hours if self.texts.get("sign") == "-" else hours))

    def time_of_day(self) -> Floats:
        hour, minute, second = map(self.number, ("h", "min", "s"))
        if "half" in self.texts:
            hour = hour % 12 + 12 * (self.texts["half"] == "p")
        places = min(len(self.texts.get("fraction", "")), _MOST_DIGITS)
        seconds = HOUR * hour + 60 * minute + second + self.number("fraction") / 10**places
        return np.where((seconds <= DAY) & (minute < 60) & (second <= 60), seconds, np.nan)

    def days(self, order: str) -> Floats:
        """Count the days since 1970, or give NaN for a date that does not exist."""
        names = dict(zip(order or "ymd", "abc" if order else "ymd", strict=True))
        if order == "ymd" and len(self.texts["c"]) > 2:
            return np.full(len(self.letters), np.nan)
        year = self.number(names["y"], 1970)
        month, day = self.number(names["m"], 1), self.number(names["d"], 1)
        if len(self.texts.get(names["y"], "")) == 2:
            year += np.where(year < 69, 2000, 1900)  # As POSIX has it.
        if "name" in self.texts:
            month += _MONTHS.index(self.texts["name"])
        month += 3 * (self.number("quarter", 1) - 1)
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        first, following = ((months + k).astype("datetime64[D]").astype(np.int64) for k in (0, 1))
        if "week" in self.texts:  # Week 1 holds 4 January, and starts on a Monday.
            return first + 3 - (first + 6) % 7 + 7.0 * (self.number("week") - 1)
        real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
        return np.where(real & (year > 1) & (year < 9999), first + day - 1, np.nan)
