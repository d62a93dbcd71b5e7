"""Tell from a sample of a column's text whether it holds numbers, and how they are written."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.preprocessing.cells import (
    MAGNITUDES,
    is_missing,
    magnitude_of,
    read_amount,
    read_number,
)
from outskirts.preprocessing.typed import as_text

FEW_LEVELS = 20

_PLAIN_NUMBERS = re.compile(r"(?:-?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?\n)*+")
_DECIMAL_POINT = re.compile(r"\.(?![0-9]{3}\b)")  # A thousands mark has three digits after it.
_NONE = np.empty(0)


@dataclass(frozen=True)
class Sample:
    """A column's known text cells in row order, and what they and its stored numbers say."""

    cells: list[str]
    numeric: bool
    stored: Floats = field(default_factory=lambda: _NONE)
    # The cells that settle the decimal mark, and under "?." or "?," the doubtful ones.
    marks: dict[str, int] = field(default_factory=dict)
    unit: str = ""
    plain: bool = False  # Whether Python reads every cell as it stands.
    mostly_words: bool = False
    has_na: bool = False  # "NA" is not among the `cells`, but may be a level.

    def numbers(self, decimal: str) -> Floats:
        if self.plain and decimal != ",":
            return np.concatenate([self.stored, np.array(self.cells, dtype=np.float64)])
        values = {
            cell: read_number(cell, decimal.replace("?", "."), self.unit)
            for cell in set(self.cells)
        }
        return np.array([*self.stored, *(v for c in self.cells if (v := values[c]) is not None)])


def survey(cells: list[str], stored: Floats = _NONE) -> Sample:
    """Look at a column's text cells that are not empty, beside any that are stored as numbers."""
    if not cells:
        return Sample([], bool(len(stored)), stored)
    lines = "\n".join([*cells, ""])
    if lines.count("\n") == len(cells) and _PLAIN_NUMBERS.fullmatch(lines):
        # Most columns are plain numbers, and a few cells tell as much about the mark as all.
        if "." not in lines or _DECIMAL_POINT.search(lines):
            return Sample(cells, True, stored, {".": 1} if "." in lines else {}, plain=True)
        if "." in (marks := _marks(list(islice((cell for cell in cells if "." in cell), 16)))):
            return Sample(cells, True, stored, marks, plain=True)
    counts = Counter(cells)
    known = {cell: n for cell, n in counts.items() if not is_missing(cell, among_numbers=True)}
    unit, words = _unit_and_words(known, len(stored))
    strays = sum(known[word] for word in words)
    readable = sum(known.values()) - strays + len(stored)
    distinct = len(known) - len(words) + len(set(stored.tolist()))
    # A repeated word such as "<0.1" may fill much of a column that has many distinct numbers.
    # Among a few repeated numbers it is one more level, as in 200, 404 and "timeout".
    varied = distinct >= max(FEW_LEVELS, 5 * len(words)) and readable >= strays
    levels = distinct <= min(FEW_LEVELS, readable / 3) and strays > len(words)
    marks = _marks(sorted(known)) if readable >= strays else {}
    if readable and not levels and (varied or strays <= max(readable >= 2, 0.1 * readable)):
        cells = [cell for cell in cells if cell in known]
        return Sample(cells, True, stored, marks, unit, has_na="NA" in counts)
    absent = {cell for cell in counts.keys() - known if is_missing(cell, among_numbers=False)}
    texts = [cell for cell in cells if cell not in absent and known] + list(map(as_text, stored))
    return Sample(texts, False, marks=marks, mostly_words=strays > readable, has_na="NA" in counts)


def _unit_and_words(counts: dict[str, int], n_stored: int) -> tuple[str, list[str]]:
    """Give the unit that the numbers are written with, and the cells that are no such number."""
    amounts = {cell: read_amount(cell, ".") or read_amount(cell, ",") for cell in counts}
    units = Counter({"": n_stored})
    for cell, amount in amounts.items():
        if amount:
            units[amount[1]] += counts[cell]
    endings = {magnitude_of(cell) for cell, amount in amounts.items() if amount and amount[1]}
    # M or B alone may be months or bytes, and beside other letters they are seats.
    if "" not in endings and (
        endings & {"k", "K"} or len(endings) > 1 or (endings == {"M"} and units[""])
    ):
        return MAGNITUDES, [cell for cell, amount in amounts.items() if not amount]
    unit = max(units.keys() - {""}, key=lambda name: (units[name], name), default="")
    unit = unit if units[unit] > 0.2 * units.total() else ""
    return unit, [
        cell for cell, amount in amounts.items() if not amount or amount[1] not in ("", unit)
    ]


def marks_in(samples: Iterable[Sample]) -> set[str]:
    return {mark for sample in samples if sample.numeric for mark in sample.marks}


def decimal_mark(sample: Sample, others: Set[str], separator: str, usual: str = "") -> str:
    """Settle a cell such as 3,750, or give "?" if nothing does.

    The column decides, then the marks that the `others` show, then the separator. Where there is
    none, as in a record, the mark that this column has had before is the `usual` one.
    """
    marks = sample.marks
    if "." in marks or "," in marks:
        return max(".,", key=lambda mark: marks.get(mark, 0))
    if sample.cells and ("." in others) != ("," in others):
        return "." if "." in others else ","
    if not marks:
        return usual or "."
    if usual and not separator:
        return usual
    if "?," in marks:
        mixed = "." in others and separator != ","
        return "?" if mixed else {",": ".", ";": ","}.get(separator, "?")
    beside_small_whole = separator == ";" and any(cell.isdigit() for cell in sample.cells)
    return "?" if beside_small_whole else "."


def _marks(cells: list[str]) -> dict[str, int]:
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
            return {"," if mark == "?." else ".": 1}
    return marks
