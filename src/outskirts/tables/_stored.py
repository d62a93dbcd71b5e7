"""A table whose cells lie in the store, as read from files."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.preprocessing.typed import Kind
from outskirts.tables._cells import Request, Rows
from outskirts.tables._load import Part
from outskirts.tables._store import Store

_NUMBERS = ("INT", "INTEGER", "FLOAT", "DOUBLE")


class StoredCells:
    """The store's table `cells`, and the files that filled it. See `Cells` for the methods."""

    def __init__(self, store: Store, parts: list[Part]) -> None:
        self.store, self.parts = store, parts
        self.header: Sequence[str] = parts[0].header
        self.n_rows = sum(part.n_rows for part in parts)
        files = f"{len(parts):,} files, the first " if len(parts) > 1 else ""
        self.description = files + parts[0].description
        self.separator = parts[0].source.separator if parts[0].source else ""

    @cached_property
    def types(self) -> list[str]:
        return list(map(str, self.store.connection.sql("FROM cells").types))

    def kind(self, position: int) -> Kind:
        return kind_of(self.types[position])

    def texts(self, positions: Sequence[int], rows: Rows) -> list[NDArray]:
        return self.store.fetch([(f"c{j}", self._text_sql(j)) for j in positions], rows)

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
        every_line = chain.from_iterable(part.lines() for part in self.parts)
        wanted = set(map(int, rows))
        pairs = zip(range(max(wanted, default=-1) + 1), every_line, strict=False)
        found = {row: line for row, line in pairs if row in wanted}
        places = {"line" if self.parts[0].source else "row": [found[int(row)] for row in rows]}
        if len(self.parts) == 1:
            return places
        ends = np.cumsum([part.n_rows for part in self.parts])
        parts = np.searchsorted(ends, rows, side="right")
        return {"file": [self.parts[i].path.name for i in parts], **places}

    def notes(self) -> list[str]:
        return [note for part in self.parts for note in part.notes][:5]

    def _text_sql(self, position: int) -> str:
        if self.types[position] in ("FLOAT", "DOUBLE"):  # As `as_text`: 3.0 is the level 3.
            return "coalesce(regexp_replace(nullif({0}, 'nan')::VARCHAR, '\\.0$', ''), '')"
        return "coalesce({0}::VARCHAR, '')"

    def _number_sql(self, position: int, mark: str) -> str:
        """Read stored numbers and plain text, leaving all else to `read_number` as NULL."""
        if self.types[position] == "INTERVAL":
            return "epoch({0})"
        if self.kind(position) == "number":
            return "{0}::DOUBLE"
        if not mark:
            return "NULL::DOUBLE"
        # DuckDB would skip an underscore. With decimal commas, a point may mark thousands.
        if mark == ",":
            return "TRY_CAST(translate({0}::VARCHAR, ',._', '.??') AS DOUBLE)"
        return "if(contains({0}::VARCHAR, '_'), NULL, TRY_CAST({0}::VARCHAR AS DOUBLE))"


def kind_of(sql_type: str) -> Kind:
    if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "BLOB")):
        return "nested"
    if sql_type.endswith(_NUMBERS) or sql_type.startswith(("DECIMAL", "INTERVAL")):
        return "number"
    if sql_type.startswith(("DATE", "TIME")):
        return "time"
    return "category" if sql_type.startswith(("BOOLEAN", "ENUM")) else "text"
