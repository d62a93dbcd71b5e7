"""Give each column its role, from a sample of its cells."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.predictors import ColumnSpec
from outskirts.predictors._card import Role
from outskirts.tables._cells import fold, is_missing, is_time, read_amount, read_number
from outskirts.tables._missing_codes import find_missing_codes

_ID_WORDS = frozenset(["id", "uid", "udi", "uuid", "guid", "key", "serial", "rownames"])
_ID_NAMES = re.compile(r"(row|line|record|case|obs)? ?(no|nr|num|number|index|idx)?|unnamed \d+")
_TIME_WORDS = frozenset(["time", "timestamp", "date", "datetime", "epoch", "ts", "at", "created"])
_COORDINATES = frozenset("xyz")
_LEADING_ZERO = re.compile(r"\s*0[0-9]+\s*")
_PLAIN_NUMBERS = re.compile(r"(?:-?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?\n)*+")
_ENOUGH_ROWS = 20  # With fewer, a measurement can look like a counter by chance.
_FEW_LEVELS = 20


@dataclass(frozen=True)
class _Sample:
    """A column's known cells in row order, and what they say about numbers."""

    cells: list[str]
    numbers: Floats
    numeric: bool
    marks: Counter[str]  # Cells that settle the decimal mark, and "?." or "?," for the doubtful.
    unit: str = ""


def infer_readings(
    names: Sequence[str],
    columns: Sequence[Sequence[str | None]],
    n_rows: int,
    separator: str,
    decimal: str | None = None,
) -> list[ColumnSpec]:
    """Decide how to read each column, given its cells in a sample of the `n_rows` rows."""
    samples = [_survey([cell for cell in cells if cell]) for cells in columns]
    file_marks = sum((sample.marks for sample in samples if sample.numeric), Counter[str]())
    readings, values = [], []
    for name, sample in zip(names, samples, strict=True):
        mark = decimal or _decimal_mark(sample, file_marks, separator)
        if mark == "," and sample.numeric:
            sample = replace(sample, numbers=_numbers(sample.cells, mark, sample.unit))
        role = _number_role(name, sample, n_rows) if sample.numeric else _text_role(name, sample)
        readings.append(ColumnSpec(name, role, mark, sample.unit, numeric=sample.numeric))
        values.append(sample.numbers if role == "number" else np.empty(0))
    codes = find_missing_codes(values)
    return [replace(r, missing_codes=c) for r, c in zip(readings, codes, strict=True)]


def _survey(cells: list[str]) -> _Sample:
    lines = "\n".join([*cells, ""])
    if cells and lines.count("\n") == len(cells) and _PLAIN_NUMBERS.fullmatch(lines):
        # Most columns are plain numbers, and a few cells tell as much about the mark as all.
        pointed = list(islice((cell for cell in cells if "." in cell), 16))
        marks = first if (first := _marks(pointed[:1]))["."] else _marks(pointed)
        if marks["."] or not marks:
            return _Sample(cells, np.array(cells, dtype=np.float64), True, marks)
    counts = Counter(cells)
    known = {cell for cell in counts if not is_missing(cell, among_numbers=True)}
    amounts = {cell: read_amount(cell, ".") or read_amount(cell, ",") for cell in known}
    units = Counter[str]()
    for cell, amount in amounts.items():
        if amount:
            units[amount[1]] += counts[cell]
    unit = max(units.keys() - {""}, key=lambda name: (units[name], name), default="")
    unit = unit if units[unit] > 0.2 * units.total() else ""
    readable = sum(units[name] for name in {"", unit})
    words = [cell for cell, amount in amounts.items() if not amount or amount[1] not in ("", unit)]
    strays = sum(counts[word] for word in words)
    # A repeated word such as "<0.1" may fill much of a column that has many distinct numbers.
    varied = len(known) - len(words) >= max(_FEW_LEVELS, 5 * len(words)) and readable >= strays
    if readable and (varied or strays <= max(readable >= 2, 0.1 * readable)):
        cells = [cell for cell in cells if cell in known]
        return _Sample(cells, _numbers(cells, ".", unit), True, _marks(sorted(known)), unit)
    absent = {cell for cell in counts.keys() - known if is_missing(cell, among_numbers=False)}
    return _Sample([c for c in cells if c not in absent and known], np.empty(0), False, Counter())


def _numbers(cells: list[str], decimal: str, unit: str) -> Floats:
    values = {cell: read_number(cell, decimal, unit) for cell in set(cells)}
    return np.array([values[cell] for cell in cells if values[cell] is not None], dtype=np.float64)


def _marks(cells: list[str]) -> Counter[str]:
    marks = Counter[str]()
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = read_amount(cell, "."), read_amount(cell, ",")
            if point and comma:
                marks["?," if "," in cell else "?."] += 1
            elif point or comma:
                marks["." if point else ","] += 1
    if len(marks) == 1 and (mark := next(iter(marks))).startswith("?"):
        # 1,046 among 955, 939 and 972 is a thousand, not one.
        hundreds = [int(cell) for cell in cells if len(cell) == 3 and cell.isdecimal()]
        leading = (cell.partition(mark[1])[0].lstrip("-") for cell in cells if mark[1] in cell)
        if len(hundreds) >= 3 and all(len(digits) <= 2 for digits in leading):
            return Counter(["," if mark == "?." else "."])
    return marks


def _decimal_mark(sample: _Sample, file_marks: Counter[str], separator: str) -> str:
    """Settle a cell such as 3,750 by its column, then the other columns, then the separator."""
    if sample.marks["."] or sample.marks[","]:
        return max(".,", key=sample.marks.__getitem__)
    if not sample.marks:
        return "."
    if bool(file_marks["."]) != bool(file_marks[","]):
        return "." if file_marks["."] else ","
    if sample.marks["?,"]:
        mixed = file_marks["."] and separator != ","
        return "?" if mixed else {",": ".", ";": ","}.get(separator, "?")
    beside_small_whole = separator == ";" and any(cell.isdigit() for cell in sample.cells)
    return "?" if beside_small_whole else "."


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _named_as_id(words: list[str]) -> bool:
    return bool(_ID_WORDS & {*words[:1], *words[-1:]} or _ID_NAMES.fullmatch(" ".join(words)))


def _number_role(name: str, sample: _Sample, n_rows: int) -> Role:
    words, values = _words(name), sample.numbers[np.isfinite(sample.numbers)]
    if len(values) < 2:
        return "number"
    steps = np.diff(values / 2)
    ordered = bool((steps >= 0).all() or (steps <= 0).all()) and bool(steps.any())
    whole = bool((values == np.rint(values)).all())
    low, high = float(values.min()), float(values.max())
    if _TIME_WORDS.intersection(words):
        epoch = any(3e8 * unit < low and high < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
        calendar = whole and low > 19_000_000 and high < 21_000_000
        day_count = "date" in words and low > 20_000 and high < 60_000
        if epoch or calendar or day_count or (ordered and words[0] in _TIME_WORDS):
            return "time"
    if not whole or fold(name) in _COORDINATES:
        return "number"
    if sum(map(bool, map(_LEADING_ZERO.fullmatch, sample.cells[:200]))) and _one_width(sample):
        return _text_role(name, sample)
    distinct = len(np.unique(values))
    if _named_as_id(words) and (distinct == len(values) or _ID_WORDS.intersection(words)):
        return "category" if distinct <= min(_FEW_LEVELS, len(values) / 2) else "id"
    if distinct == len(values) >= _ENOUGH_ROWS:
        stride = math.gcd(*(int(value) - int(low) for value in values))
        gapless = (high - low) / stride < 1.1 * n_rows
        if gapless and (ordered or stride == 1):
            return "time" if "year" in words or _TIME_WORDS.intersection(words) else "id"
    return "number"


def _one_width(sample: _Sample) -> bool:
    """Codes such as 007 are padded to one width of three or more; 07 is an hour or a month."""
    widths = {len(cell.strip()) for cell in sample.cells}
    return len(widths) == 1 and min(widths) > 2


def _text_role(name: str, sample: _Sample) -> Role:
    if not sample.cells:
        return "empty"
    probe = sample.cells[:: -(-len(sample.cells) // 200)]
    if sum(map(is_time, probe)) >= 0.8 * len(probe):
        return "time"
    size, distinct = len(sample.cells), len(set(map(fold, set(sample.cells))))
    named = _named_as_id(_words(name))
    if distinct > 0.9 * size and (named or size > 5):
        return "text" if sum(cell.count(" ") for cell in probe) > 2 * len(probe) else "id"
    if distinct > _FEW_LEVELS and (named or distinct > size / 3):
        return "id" if named else "text"
    return "category"
