"""A table that has been read: its cells as written, and how to read each column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.frame import Column, Frame
from outskirts.tables._cells import fold, read_number
from outskirts.tables._convert import AS_TEXT, Converter, Tally
from outskirts.tables._load import Part
from outskirts.tables._names import distinct_names, find_names
from outskirts.tables._options import ReadOptions
from outskirts.tables._roles import infer_readings
from outskirts.tables._store import Store

_SURVEYED_CELLS = 100_000
_LEAST_SURVEYED_ROWS = 200
_CHUNK_CELLS = 2**21
_LEAST_CHUNK_ROWS = 2048


class Table(Frame):
    """A file's rows. As an estimator's input, it is its number and category columns.

    `names` and `readings` cover every column, and `skipped` says why some are not among `columns`.
    """

    def __init__(self, name: str, store: Store, parts: list[Part], options: ReadOptions) -> None:
        self.name, self.store, self.parts = name, store, parts
        self.names = distinct_names(parts[0].header)
        self._n_rows = sum(part.n_rows for part in parts)
        self._missing_words = frozenset(map(fold, options.missing)) - {"none"}
        self._tallies: dict[str, Tally] = {}
        self.readings = self._infer(options)

    def __len__(self) -> int:
        return self._n_rows

    def __repr__(self) -> str:
        roles = ", ".join(f"{reading.name}: {reading.role}" for reading in self.readings[:50])
        return f"<Table {self.name}, {len(self):,} rows ({roles})>"

    @cached_property
    def data(self) -> tuple[Column, ...]:
        return self.frame([r for r in self.readings if r.name not in self.skipped]).data

    @cached_property
    def skipped(self) -> dict[str, str]:
        return {r.name: r.role for r in self.readings if r.role not in ("number", "category")}

    @property
    def description(self) -> str:
        files = f"{len(self.parts):,} files, the first " if len(self.parts) > 1 else ""
        return files + self.parts[0].description

    def find(self, wanted: Iterable[str], why: str = "") -> list[ColumnSpec]:
        """Look up columns by name, forgiving case and spacing."""
        return [self.readings[j] for j in find_names(wanted, self.names, self.name, why)]

    def frame(self, readings: Sequence[ColumnSpec], rows: Indices | None = None) -> Frame:
        """Convert these columns, for all rows or a sorted list of them."""
        converter = self._converter(readings)
        if rows is not None and len(rows) < len(self):
            return converter.convert(rows)
        self._tallies = converter.tallies
        return converter.convert(slice(0, len(self)))

    def chunks(self, readings: Sequence[ColumnSpec]) -> Iterator[tuple[int, Frame]]:
        """Convert every row in bounded pieces, each with its first row's position."""
        converter = self._converter(readings)
        self._tallies = converter.tallies
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // max(8, len(readings)))
        for start in range(0, len(self), step):
            yield start, converter.convert(slice(start, min(start + step, len(self))))

    def texts(self, rows: Indices, names: Sequence[str] | None = None) -> list[tuple[str, ...]]:
        """Give these rows' cells as the file holds them, in the order asked."""
        distinct, order = np.unique(rows, return_inverse=True)
        positions = find_names(names or self.names, self.names, self.name)
        columns = self.store.fetch([(f"c{j}", AS_TEXT) for j in positions], distinct)
        return list(zip(*(column[order].tolist() for column in columns), strict=True))

    def lines(self, rows: Sequence[int] | Indices) -> list[int]:
        """Give the line of its file on which each of these rows starts."""
        every_line = chain.from_iterable(part.lines() for part in self.parts)
        wanted = set(map(int, rows))
        pairs = zip(range(max(wanted, default=-1) + 1), every_line, strict=False)
        found = {row: line for row, line in pairs if row in wanted}
        return [found[int(row)] for row in rows]

    def files(self, rows: Indices) -> list[str]:
        """Give the name of the file that holds each of these rows."""
        ends = np.cumsum([part.n_rows for part in self.parts])
        return [self.parts[i].path.name for i in np.searchsorted(ends, rows, side="right")]

    def notes(self) -> list[str]:
        """Say what was left out or treated as missing, as of the last pass over every row."""
        notes = [note for part in self.parts for note in part.notes][:5]
        coded = {name: tally.coded for name, tally in self._tallies.items() if tally.coded}
        if coded:
            codes = sorted({code for r in self._converted for code in r.missing_codes})
            notes.append(
                f"{' and '.join(f'{code:g}' for code in codes)} was treated as missing, in "
                f"{sum(coded.values()):,} cells of {len(coded):,} columns "
                "(--missing none keeps it)."
            )
        examples = [(n, t.unreadable, *t.example) for n, t in self._tallies.items() if t.example]
        lines = self.lines([row for _, _, row, _ in examples[:5]])
        for (name, count, _, text), line in zip(examples, lines, strict=False):
            others = f", like {count - 1:,} more in that column" if count > 1 else ""
            notes.append(
                f'Line {line}, column "{name}": "{text[:40]}" is not a finite number, '
                f"and was treated as missing{others}."
            )
        if len(examples) > len(lines):
            notes.append(f"{len(examples) - len(lines):,} more columns hold such cells.")
        return notes

    def to_pandas(self) -> Any:
        """Give every column as a pandas frame: numbers as floats, the rest as categories."""
        import pandas

        def series(column: Column) -> Any:
            if column.levels is None:
                return column.values
            codes = np.nan_to_num(column.values, nan=-1).astype(np.int64)
            return pandas.Categorical.from_codes(codes, column.levels)

        return pandas.DataFrame({c.name: series(c) for c in self.frame(self.readings).data})

    def _converter(self, readings: Sequence[ColumnSpec]) -> Converter:
        if not readings:
            raise InputError(f"{self.name} has no column of numbers or categories.")
        positions = find_names((reading.name for reading in readings), self.names, self.name)
        for position, reading in zip(positions, readings, strict=True):
            if reading.role == "number" and reading.decimal == "?":
                marked = f"regexp_matches(c{position}::VARCHAR, '[.,]')"
                query = f"SELECT rowid, c{position}::VARCHAR FROM cells WHERE {marked} LIMIT 1"
                ((row, cell),) = self.store.run(query)
                raise InputError(
                    f'{self.name}, line {self.lines([row])[0]}, column "{reading.name}": the mark '
                    f"in {cell} could be for thousands or decimals. Pass --decimal . or --decimal ,"
                )
        self._converted = readings
        return Converter(self.store, positions, readings, self._missing_words)

    def _infer(self, options: ReadOptions) -> list[ColumnSpec]:
        width = len(self.names)
        size = max(_LEAST_SURVEYED_ROWS, _SURVEYED_CELLS // width)
        rows = spread_sample(len(self), size, seed=0)
        fetched = self.store.fetch([(f"c{j}", AS_TEXT) for j in range(width)], rows)
        columns = [column.tolist() for column in fetched]
        for j, cells in enumerate(columns):
            if len(rows) < len(self) and sum(map(bool, cells)) < _LEAST_SURVEYED_ROWS / 10:
                query = f"SELECT c{j}::VARCHAR FROM cells WHERE c{j} IS NOT NULL LIMIT {size}"
                columns[j] = [cell for (cell,) in self.store.run(query)]
            if self._missing_words:
                columns[j] = [c for c in columns[j] if fold(c) not in self._missing_words]
        source = self.parts[0].source
        separator = source.separator if source else ""
        readings = infer_readings(self.names, columns, len(self), separator, options.decimal)
        if options.missing:
            numbers = (read_number(word, options.decimal or ".") for word in options.missing)
            codes = tuple(number for number in numbers if number is not None)
            readings = [replace(reading, missing_codes=codes) for reading in readings]
        for j in find_names(options.numeric, self.names, self.name):
            readings[j] = replace(readings[j], role="number")
        for j in find_names(options.categorical, self.names, self.name):
            readings[j] = replace(readings[j], role="category")
        return readings
