"""Turn cells into columns of numbers and category codes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import fold, is_missing, read_number
from outskirts.preprocessing.frame import Column, Frame
from outskirts.tables._cells import Cells, Rows


@dataclass
class Tally:
    """The cells of one column that were treated as missing although they held something."""

    coded: int = 0
    unreadable: int = 0
    example: tuple[int, str] | None = None  # The first unreadable cell's row and text.


@dataclass
class Converter:
    """Converts some columns, chunk by chunk. A category keeps its code from chunk to chunk."""

    cells: Cells
    positions: Sequence[int]
    specs: Sequence[ColumnSpec]
    missing_words: frozenset[str]
    tallies: dict[str, Tally] = field(default_factory=dict)
    _new_levels: dict[str, dict[str, tuple[int, str]]] = field(default_factory=dict)

    def convert(self, rows: Rows) -> Frame:
        specs, positions = self.specs, self.positions
        requests = {i: (positions[i], s.decimal) for i, s in enumerate(specs) if s.role == "number"}
        numbers = dict(zip(requests, self.cells.numbers([*requests.values()], rows), strict=True))
        odd = [i for i, values in numbers.items() if np.isinf(values).any()]
        for i, texts in zip(
            odd, self.cells.odd_texts([requests[i] for i in odd], rows), strict=True
        ):
            self._read_odd_cells(specs[i], numbers[i], texts, rows)
        columns = {i: self._numbers(specs[i], values) for i, values in numbers.items()}
        others = [i for i in range(len(specs)) if i not in numbers]
        for i, texts in zip(
            others, self.cells.texts([positions[i] for i in others], rows), strict=True
        ):
            columns[i] = self._categories(specs[i], texts.tolist())
        return Frame(tuple(columns[i] for i in range(len(specs))))

    def _read_odd_cells(self, spec: ColumnSpec, values: Floats, texts: NDArray, rows: Rows) -> None:
        (places,) = np.isinf(values).nonzero()
        cells = texts[places].tolist()
        numbers, unreadable = {}, set()
        for cell in set(cells):
            number = read_number(cell, spec.decimal, spec.unit)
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
            elif is_missing(cell, among_numbers=False):
                codes[cell] = math.nan
            elif (key := _level_key(cell)) in keyed:
                codes[cell] = keyed[key]
            else:
                codes[cell] = new.setdefault(key, (len(spec.levels) + len(new), cell.strip()))[0]
        values = np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
        return Column(spec.name, values, spec.levels + tuple(text for _, text in new.values()))


@lru_cache(maxsize=1024)
def _known_levels(levels: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    """Give each level's code by its spelling and by its key. A service asks for every record."""
    spelt = {text.strip(): code for code, text in enumerate(levels)}
    return spelt, {_level_key(text): code for text, code in reversed(spelt.items())}


def _level_key(text: str) -> str:
    """Let a stray full stop or padding after a word make no new category."""
    return fold(text).rstrip(".\0") or fold(text)
