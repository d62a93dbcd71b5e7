"""A table whose cells lie in the store, as read from files."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.preprocessing.survey import marks_in
from outskirts.preprocessing.typed import Kind
from outskirts.tables._cells import Request, Rows, Stretch
from outskirts.tables._part import Part
from outskirts.tables._store import Store
from outskirts.tables._types import kind_of, number_sql, text_sql

_MOST_NOTES = 8


class StoredCells:
    """The store's table `cells`, and the files that filled it. See `Cells` for the methods."""

    def __init__(self, store: Store, parts: list[Part], inputs: list[Path]) -> None:
        self.store, self.parts, self.inputs = store, parts, inputs
        self.header: Sequence[str] = parts[0].header
        self.n_rows = sum(part.n_rows for part in parts)
        files = f"{len(parts):,} files, the first " if len(parts) > 1 else ""
        self.description = files + parts[0].description
        ends = np.cumsum([part.n_rows for part in parts]).tolist()
        self.stretches = [
            Stretch(end, p.separator, p.samples, marks_in(p.samples.values()))
            for end, p in zip(ends, parts, strict=True)
        ]

    @cached_property
    def types(self) -> list[str]:
        return self.store.types()

    def kind(self, position: int) -> Kind:
        is_key = position >= len(self.header) - self.parts[0].n_keys
        return "category" if is_key else kind_of(self.types[position])

    def texts(self, positions: Sequence[int], rows: Rows, longest: int = 0) -> list[NDArray]:
        cut = f"left({{}}, {longest})" if longest else "{}"
        return self.store.fetch([(f"c{j}", cut.format(self._text_sql(j))) for j in positions], rows)

    def numbers(self, requests: Sequence[Request], rows: Rows) -> list[NDArray]:
        otherwise = "if({0} IS NULL, 'nan'::DOUBLE, 'inf'::DOUBLE)"
        wanted = [
            (f"c{j}", f"coalesce({self._number_sql(j, m)}, {otherwise})") for j, m in requests
        ]
        return self.store.fetch(wanted, rows)

    def odd_texts(self, requests: Sequence[Request], rows: Rows) -> list[NDArray]:
        wanted = [
            (f"c{j}", f"if(isfinite({self._number_sql(j, mark)}), '', {self._text_sql(j)})")
            for j, mark in requests
        ]
        return self.store.fetch(wanted, rows)

    def filled_rows(self, position: int, most: int) -> Indices:
        filled = f"c{position} IS NOT NULL AND rowid < {self.n_rows}"
        found = self.store.run(f"SELECT rowid FROM cells WHERE {filled} LIMIT {most}")
        return np.sort(np.array(found, dtype=np.int64).ravel())

    def places(self, rows: Sequence[int] | Indices) -> dict[str, list[Any]]:
        ends = [stretch.end for stretch in self.stretches]
        owners = np.searchsorted(ends, rows, side="right").tolist()
        numbers: dict[int, int] = {}
        for i in set(owners):
            part, wanted = (
                self.parts[i],
                {int(row) for row, own in zip(rows, owners, strict=True) if own == i},
            )
            lines = part.lines() if part.lines else count(1)
            pairs = zip(range(ends[i] - part.n_rows, max(wanted) + 1), lines, strict=False)
            numbers |= {row: line for row, line in pairs if row in wanted}
        places = {"line" if self.parts[0].lines else "row": [numbers[int(row)] for row in rows]}
        return {"file": [self.parts[i].name for i in owners], **places} if ends[1:] else places

    def notes(self) -> list[str]:
        named = "{}: " if len(self.parts) > 1 else ""
        notes = {note: named.format(p.name) + note for p in self.parts for note in p.notes}
        shown = list(notes.values())[:_MOST_NOTES]
        if len(notes) > len(shown):
            shown.append(f"There are {len(notes) - len(shown):,} more such notes.")
        return shown

    @property
    def skipped_lines(self) -> dict[str, int]:
        return dict(sum((part.skipped for part in self.parts), Counter[str]()))

    def _text_sql(self, position: int) -> str:
        return f"coalesce({text_sql('{0}', self.types[position])}, '')"

    def _number_sql(self, position: int, mark: str) -> str:
        return number_sql("{0}", self.types[position], mark)
