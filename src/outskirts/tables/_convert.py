"""Turn stored cells into columns of numbers and category codes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.frame import Column, Frame
from outskirts.tables._cells import fold, is_missing, read_number
from outskirts.tables._store import Rows, Store

AS_TEXT = "coalesce({0}::VARCHAR, '')"


@dataclass
class Tally:
    """The cells of one column that were treated as missing although they held something."""

    coded: int = 0
    unreadable: int = 0
    example: tuple[int, str] | None = None  # The first unreadable cell's row and text.


@dataclass
class Converter:
    """Converts some columns, chunk by chunk. A category keeps its code from chunk to chunk."""

    store: Store
    positions: Sequence[int]
    readings: Sequence[ColumnSpec]
    missing_words: frozenset[str]
    tallies: dict[str, Tally] = field(default_factory=dict)
    _levels: dict[str, dict[str, tuple[int, str]]] = field(default_factory=dict)

    def convert(self, rows: Rows) -> Frame:
        pairs = [
            (f"c{j}", reading) for j, reading in zip(self.positions, self.readings, strict=True)
        ]
        fetched = self.store.fetch([(column, _first_pass_sql(r)) for column, r in pairs], rows)
        # DuckDB reads plain numbers, and marks the other cells with inf for a closer look.
        odd = [i for i, r in enumerate(self.readings) if r.role == "number"]
        odd = [i for i in odd if np.isinf(fetched[i]).any()]
        if odd:
            texts = self.store.fetch(
                [(pairs[i][0], _odd_cells_sql(pairs[i][1])) for i in odd], rows
            )
            for i, cells in zip(odd, texts, strict=True):
                self._read_odd_cells(self.readings[i], fetched[i], cells, rows)
        return Frame(tuple(map(self._column, self.readings, fetched)))

    def _read_odd_cells(
        self, reading: ColumnSpec, values: Floats, texts: NDArray, rows: Rows
    ) -> None:
        places = np.flatnonzero(np.isinf(values))
        cells = texts[places].tolist()
        numbers, unreadable = {}, set()
        for cell in set(cells):
            number = read_number(cell, reading.decimal, reading.unit)
            numbers[cell] = number if number is not None and math.isfinite(number) else math.nan
            absent = is_missing(cell, among_numbers=True) or fold(cell) in self.missing_words
            if math.isnan(numbers[cell]) and not absent:
                unreadable.add(cell)
        values[places] = [numbers[cell] for cell in cells]
        if bad := [i for i, cell in enumerate(cells) if cell in unreadable]:
            tally = self.tallies.setdefault(reading.name, Tally())
            tally.unreadable += len(bad)
            row = rows.start + places[bad[0]] if isinstance(rows, slice) else rows[places[bad[0]]]
            tally.example = tally.example or (int(row), cells[bad[0]])

    def _column(self, reading: ColumnSpec, values: NDArray) -> Column:
        if reading.role != "number":
            return self._categories(reading, values.tolist())
        if reading.missing_codes:
            coded = np.isin(values, reading.missing_codes)
            values[coded] = np.nan
            self.tallies.setdefault(reading.name, Tally()).coded += int(coded.sum())
        return Column(reading.name, values)

    def _categories(self, reading: ColumnSpec, cells: list[str]) -> Column:
        if reading.name not in self._levels:
            self._levels[reading.name] = {
                _level_key(t): (i, t) for i, t in enumerate(reading.levels)
            }
        levels = self._levels[reading.name]
        codes: dict[str, float] = {}
        for cell, _ in Counter(cells).most_common():  # The commonest spelling names a level.
            key = _level_key(cell)
            if is_missing(cell, among_numbers=False) or fold(cell) in self.missing_words:
                codes[cell] = math.nan
            else:
                codes[cell] = levels.setdefault(key, (len(levels), cell.strip()))[0]
        values = np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
        return Column(reading.name, values, tuple(text for _, text in levels.values()))


def _level_key(text: str) -> str:
    """Let a stray full stop or padding after a word make no new category."""
    return fold(text).rstrip(".\0") or fold(text)


def _cast_sql(reading: ColumnSpec) -> str:
    if reading.decimal == ",":  # A point may be a thousands mark here, so DuckDB must not read it.
        return "TRY_CAST(translate({0}::VARCHAR, ',.', '.?') AS DOUBLE)"
    return "TRY_CAST({0} AS DOUBLE)"


def _first_pass_sql(reading: ColumnSpec) -> str:
    if reading.role != "number":
        return AS_TEXT
    return f"coalesce({_cast_sql(reading)}, if({{0}} IS NULL, 'nan'::DOUBLE, 'inf'::DOUBLE))"


def _odd_cells_sql(reading: ColumnSpec) -> str:
    return f"if(isfinite({_cast_sql(reading)}), '', {AS_TEXT})"
