"""A table that has been read: its cells as written, and how to read each column."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts._core.wording import listed
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import MAGNITUDES, fold
from outskirts.preprocessing.frame import Column, Frame
from outskirts.preprocessing.timeline import Timeline
from outskirts.tables._added import Added, HeldAdded, StoredAdded
from outskirts.tables._cells import Cells
from outskirts.tables._convert import Converter, Tally
from outskirts.tables._names import distinct_names, find_names
from outskirts.tables._options import ReadOptions
from outskirts.tables._specs import infer_specs, marks_by_row, match_specs
from outskirts.tables._times import read_timeline, time_columns

_CHUNK_CELLS = 2**21
_LEAST_CHUNK_ROWS = 2048


class Table(Frame):
    """Rows of cells. As an estimator's input, it is its number and category columns.

    `names` and `specs` cover every column, and `skipped` says why some are not among `columns`.
    """

    def __init__(self, name: str, cells: Cells, options: ReadOptions) -> None:
        self.name, self.cells, self.options = name, cells, options
        self.names = distinct_names(cells.header)
        self.missing_words = frozenset(map(fold, options.missing)) - {"none"}
        self._tallies: dict[str, Tally] = {}
        self._converted: Sequence[ColumnSpec] = ()

    def __len__(self) -> int:
        return self.cells.n_rows

    def __repr__(self) -> str:
        roles = ", ".join(f"{spec.name}: {spec.role}" for spec in self.specs[:50])
        return f"<Table {self.name}, {len(self):,} rows ({roles})>"

    @cached_property
    def specs(self) -> list[ColumnSpec]:
        return infer_specs(self)

    @cached_property
    def data(self) -> tuple[Column, ...]:
        return self.frame([spec for spec in self.specs if spec.name not in self.skipped]).data

    def numeric_part(self) -> Frame:
        """Leave out the categories, as `outskirts base` does."""
        return Frame(tuple(column for column in self.data if column.levels is None) or self.data)

    @cached_property
    def skipped(self) -> dict[str, str]:
        return {
            spec.name: spec.role for spec in self.specs if spec.role not in ("number", "category")
        }

    @property
    def description(self) -> str:
        return self.cells.description

    def positions(self, wanted: Iterable[str], why: str = "") -> list[int]:
        """Look up columns by name, forgiving case and spacing."""
        return find_names(wanted, self.names, self.name, why)

    def find(self, wanted: Iterable[str], why: str = "") -> list[ColumnSpec]:
        return [self.specs[j] for j in self.positions(wanted, why)]

    def specs_like(self, trained: Sequence[ColumnSpec], why: str = "") -> list[ColumnSpec]:
        """Read columns as another table's were read, but with this one's decimal marks."""
        return match_specs(self, trained, self.positions((spec.name for spec in trained), why))

    def marks_by_row(self, spec: ColumnSpec) -> list[tuple[int, str]]:
        """Give a column's decimal mark up to each of some rows, as files may differ in it."""
        if len(self.cells.stretches) == 1 or self.options.decimal:
            return [(len(self), spec.decimal)]
        return marks_by_row(self.cells.stretches, self.positions([spec.name])[0], spec.decimal)

    def missing_cells(self) -> dict[str, int]:
        """Count each column's missing cells, as of the last pass over every row."""
        return {name: tally.missing for name, tally in self._tallies.items() if tally.missing}

    def new_columns(self) -> Added:
        """Give a place for a job's results: the database, if the cells are in one."""
        store = getattr(self.cells, "store", None)
        return StoredAdded(store) if store else HeldAdded()

    def frame(self, specs: Sequence[ColumnSpec], rows: Indices | None = None) -> Frame:
        """Convert these columns, for all rows or a sorted list of them."""
        converter = self._converter(specs)
        if rows is not None and len(rows) < len(self):
            return converter.convert(rows)
        self._tallies = converter.tallies
        return converter.convert(slice(0, len(self)))

    def peek(self, specs: Sequence[ColumnSpec], most: int) -> Frame:
        """Convert the first rows, and leave the notes of the last pass as they are."""
        converted, rows = self._converted, slice(0, min(most, len(self)))
        frame, self._converted = self._converter(specs).convert(rows), converted
        return frame

    def chunks(self, specs: Sequence[ColumnSpec]) -> Iterator[tuple[int, Frame]]:
        """Convert every row in bounded pieces, each with its first row's position."""
        converter = self._converter(specs)
        self._tallies = converter.tallies
        step = max(_LEAST_CHUNK_ROWS, _CHUNK_CELLS // max(8, len(specs)))
        for start in range(0, len(self), step):
            yield start, converter.convert(slice(start, min(start + step, len(self))))

    def time_columns(self, wanted: Sequence[str]) -> list[str]:
        """Name the time's columns. One of dates is joined by one of times, and the reverse."""
        return time_columns(self, wanted)

    def timeline(self, wanted: Sequence[str], date_order: str | None = None) -> Timeline:
        """Read when each row happened, which is NaN for a row that does not say."""
        return read_timeline(self, self.time_columns(wanted), date_order)

    def texts(self, rows: Indices, names: Sequence[str] | None = None) -> list[tuple[str, ...]]:
        """Give these rows' cells as the file holds them, in the order asked."""
        distinct, order = np.unique(rows, return_inverse=True)
        columns = self.cells.texts(self.positions(names or self.names), distinct)
        return list(zip(*(column[order].tolist() for column in columns), strict=True))

    def places(self, rows: Sequence[int] | Indices) -> dict[str, list[Any]]:
        """Say where rows are: their "line" or "row", counted from 1, after any "file"."""
        return self.cells.places(rows)

    def name_places(self, rows: Sequence[int]) -> list[str]:
        """Say where rows are in words, such as "line 7" or "may.csv, line 7"."""
        places = self.places(rows)
        files = [f"{name}, " for name in places.pop("file", ())] or [""] * len(rows)
        ((unit, numbers),) = places.items()
        return [f"{file}{unit} {number}" for file, number in zip(files, numbers, strict=True)]

    def notes(self) -> list[str]:
        """Say what was left out or guessed, as of the last pass over every row."""
        notes = self.cells.notes() + self._unreadable_notes()
        if coded := [s for s in self._converted if self._tallies.get(s.name, Tally()).coded]:
            codes = sorted({code for spec in coded for code in spec.missing_codes})
            notes.append(
                f"{' and '.join(f'{code:g}' for code in codes)} was treated as missing, in "
                f"{sum(self._tallies[spec.name].coded for spec in coded):,} cells of "
                f"{listed((spec.name for spec in coded), 5)} (--missing none keeps it)."
            )
        if names := [spec.name for spec in self._converted if "NA" in spec.levels]:
            notes.append(f"NA is a level of {listed(names)} (--missing NA makes it missing).")
        if names := [spec.name for spec in self._converted if spec.unit == MAGNITUDES]:
            notes.append(f"In {listed(names)}, K, M and B are thousands, millions and billions.")
        if skipped := self.cells.skipped_lines:
            reasons = ", ".join(f"{count:,} {why}" for why, count in skipped.items())
            notes.append(f"Lines that are not data: {reasons}.")
        return notes

    def _unreadable_notes(self) -> list[str]:
        examples = [(n, t.unreadable, *t.example) for n, t in self._tallies.items() if t.example]
        places = self.name_places([row for _, _, row, _ in examples[:5]]) if examples else []
        notes = []
        for (name, count, _, text), place in zip(examples, places, strict=False):
            others = f", like {count - 1:,} more in that column" if count > 1 else ""
            notes.append(
                f'{place if "," in place else place.capitalize()}, column "{name}": "{text[:40]}" '
                f"is not a finite number, and was treated as missing{others}."
            )
        if len(examples) > len(places):
            notes.append(f"{len(examples) - len(places):,} more columns hold such cells.")
        return notes

    def to_pandas(self) -> Any:
        """Give every column as a pandas frame: numbers as floats, the rest as categories."""
        import pandas

        def series(column: Column) -> Any:
            if column.levels is None:
                return column.values
            codes = np.nan_to_num(column.values, nan=-1).astype(np.int64)
            return pandas.Categorical.from_codes(codes, column.levels)

        return pandas.DataFrame({c.name: series(c) for c in self.frame(self.specs).data})

    def _converter(self, specs: Sequence[ColumnSpec]) -> Converter:
        if not specs:
            raise InputError(f"{self.name} has no column of numbers or categories.")
        positions = self.positions(spec.name for spec in specs)
        marks = [self.marks_by_row(spec) if spec.role == "number" else [] for spec in specs]
        for position, runs in zip(positions, marks, strict=True):
            for (start, _), (end, mark) in pairwise([(0, ""), *runs]):
                if mark == "?":
                    self._refuse_unsettled_mark(position, start, end)
        self._converted = specs
        keeps_words = "none" in map(fold, self.options.missing)
        return Converter(self.cells, positions, specs, marks, self.missing_words, keeps_words)

    def _refuse_unsettled_mark(self, position: int, first: int, end: int) -> None:
        for start in range(first, end, _LEAST_CHUNK_ROWS):
            rows = slice(start, min(start + _LEAST_CHUNK_ROWS, end))
            for row, cell in enumerate(self.cells.texts([position], rows)[0], start):
                if "." in cell or "," in cell:
                    (place,), name = self.name_places([row]), self.names[position]
                    raise InputError(
                        f'{self.name}, {place}, column "{name}": the mark in {cell} could be for '
                        "thousands or decimals. Pass --decimal . or --decimal ,"
                    )
