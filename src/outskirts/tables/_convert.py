"""Turn cells into columns of numbers and category codes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import fold, is_missing, level_key, read_number
from outskirts.preprocessing.frame import Column, Frame
from outskirts.tables._cells import Cells, Rows


@dataclass
class Tally:
    """The cells of one column that were treated as missing."""

    missing: int = 0  # All of them, and then those that held something:
    coded: int = 0
    unreadable: int = 0
    example: tuple[int, str] | None = None  # The first unreadable cell's row and text.


@dataclass
class Converter:
    """Converts some columns, chunk by chunk. A category keeps its code from chunk to chunk."""

    cells: Cells
    positions: Sequence[int]
    specs: Sequence[ColumnSpec]
    marks: Sequence[list[tuple[int, str]]]  # Each column's decimal mark, up to each of some rows.
    missing_words: frozenset[str]
    keeps_words: bool  # Whether a category such as "NA" or "?" is a level like any other.
    tallies: dict[str, Tally] = field(default_factory=dict)
    _new_levels: dict[str, dict[str, tuple[int, str]]] = field(default_factory=dict)

    def convert(self, rows: Rows) -> Frame:
        specs = self.specs
        numeric = [i for i, spec in enumerate(specs) if spec.role == "number"]
        others = [i for i, spec in enumerate(specs) if spec.role != "number"]
        pieces = [self._read_numbers(numeric, *piece) for piece in self._pieces(numeric, rows)]
        numbers = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
        columns = {
            i: self._numbers(specs[i], values) for i, values in zip(numeric, numbers, strict=True)
        }
        texts = self.cells.texts([self.positions[i] for i in others], rows)
        for i, cells in zip(others, texts, strict=True):
            columns[i] = self._categories(specs[i], cells.tolist())
        for column in columns.values():
            if missing := np.count_nonzero(np.isnan(column.values)):
                self.tallies.setdefault(column.name, Tally()).missing += int(missing)
        return Frame(tuple(columns[i] for i in range(len(specs))))

    def _pieces(self, numeric: list[int], rows: Rows) -> Iterator[tuple[Rows, list[str]]]:
        """Cut the rows wherever a decimal mark changes from one file to the next."""
        ends = sorted({end for i in numeric for end, _ in self.marks[i]})
        if len(ends) <= 1:
            yield rows, [self.marks[i][0][1] for i in numeric]
            return
        for start, stop in pairwise([0, *ends]):
            marks = [next(mark for end, mark in self.marks[i] if end >= stop) for i in numeric]
            if not isinstance(rows, slice):
                yield rows[slice(*np.searchsorted(rows, [start, stop]))], marks
            elif start < rows.stop and rows.start < stop:
                yield slice(max(start, rows.start), min(stop, rows.stop)), marks

    def _read_numbers(self, numeric: list[int], rows: Rows, marks: list[str]) -> list[Floats]:
        requests = [(self.positions[i], mark) for i, mark in zip(numeric, marks, strict=True)]
        numbers = self.cells.numbers(requests, rows)
        odd = [k for k, values in enumerate(numbers) if np.count_nonzero(np.isinf(values))]
        for k, texts in zip(
            odd, self.cells.odd_texts([requests[k] for k in odd], rows), strict=True
        ):
            self._read_odd_cells(self.specs[numeric[k]], marks[k], numbers[k], texts, rows)
        return numbers

    def _read_odd_cells(
        self, spec: ColumnSpec, mark: str, values: Floats, texts: NDArray, rows: Rows
    ) -> None:
        (places,) = np.isinf(values).nonzero()
        cells = texts[places].tolist()
        numbers, unreadable = {}, set()
        for cell in set(cells):
            number = read_number(cell, mark.replace("?", "."), spec.unit)
            if number is None or not math.isfinite(number):
                number = math.nan
                if (
                    not is_missing(cell, among_numbers=True)
                    and fold(cell) not in self.missing_words
                ):
                    unreadable.add(cell)
            numbers[cell] = number
        values[places] = [numbers[cell] for cell in cells]
        if unreadable:
            bad = [i for i, cell in enumerate(cells) if cell in unreadable]
            tally = self.tallies.setdefault(spec.name, Tally())
            tally.unreadable += len(bad)
            row = rows.start + places[bad[0]] if isinstance(rows, slice) else rows[places[bad[0]]]
            tally.example = tally.example or (int(row), cells[bad[0]])

    def _numbers(self, spec: ColumnSpec, values: Floats) -> Column:
        for code in spec.missing_codes:
            coded = values == code
            values[coded] = np.nan
            self.tallies.setdefault(spec.name, Tally()).coded += int(np.count_nonzero(coded))
        return Column(spec.name, values)

    def _categories(self, spec: ColumnSpec, cells: list[str]) -> Column:
        spelt, keyed = _known_levels(spec.levels)
        new = self._new_levels.setdefault(spec.name, {})
        codes: dict[str, float] = {}
        for cell, _ in Counter(cells).most_common():  # The commonest spelling names a level.
            if fold(cell) in self.missing_words:
                codes[cell] = math.nan
            elif cell.strip() in spelt:
                codes[cell] = spelt[cell.strip()]
            elif not cell.strip() or (
                is_missing(cell, among_numbers=False) and not self.keeps_words
            ):
                codes[cell] = math.nan
            elif (key := level_key(cell)) in keyed:
                codes[cell] = keyed[key]
            else:
                codes[cell] = new.setdefault(key, (len(spec.levels) + len(new), cell.strip()))[0]
        values = np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
        return Column(spec.name, values, spec.levels + tuple(text for _, text in new.values()))


@lru_cache(maxsize=1024)
def _known_levels(levels: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    """Give each level's code by its spelling and by its key. A service asks for every record."""
    spelt = {text.strip(): code for code, text in enumerate(levels)}
    return spelt, {level_key(text): code for text, code in reversed(spelt.items())}
