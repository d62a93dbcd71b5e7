"""The columns that a job adds to a table's rows: one result for each row, in order."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.tables._held import as_list

if TYPE_CHECKING:
    from outskirts.tables._store import Store

_TYPES = {"f": "DOUBLE", "i": "BIGINT", "u": "BIGINT", "b": "BIGINT"}


class Added(Protocol):
    def append(self, columns: dict[str, NDArray]) -> None:
        """Add the next rows' results. NaN, None, "" and masked values become empty cells."""

    def values(self, name: str, rows: Indices) -> NDArray:
        """Give a column's values for a sorted list of rows."""

    def counts(self, name: str) -> dict[Any, int]:
        """Count the rows that have each value of a column."""

    def top(self, name: str, most: int) -> tuple[Indices, list[dict[str, Any]]]:
        """Give the positions and results of the rows that are highest in a column."""


class HeldAdded:
    """The results for a table in memory."""

    def __init__(self) -> None:
        self.chunks: list[dict[str, NDArray]] = []

    @cached_property
    def columns(self) -> dict[str, NDArray]:
        first, *rest = self.chunks
        if not rest:
            return first
        return {
            name: (np.ma if hasattr(values, "mask") else np).concatenate(
                [c[name] for c in self.chunks]
            )
            for name, values in first.items()
        }

    def append(self, columns: dict[str, NDArray]) -> None:
        self.chunks.append(columns)

    def values(self, name: str, rows: Indices) -> NDArray:
        return self.columns[name][rows]

    def counts(self, name: str) -> dict[Any, int]:
        counts = Counter(as_list(self.columns[name]))
        return dict(sorted(counts.items(), key=lambda pair: (pair[0] is None, pair[0])))

    def top(self, name: str, most: int) -> tuple[Indices, list[dict[str, Any]]]:
        if not most:
            return np.empty(0, np.int64), []
        rows = np.argsort(-self.columns[name], kind="stable")[:most]
        found = zip(*(as_list(values[rows]) for values in self.columns.values()), strict=True)
        return rows, [dict(zip(self.columns, row, strict=True)) for row in found]


class StoredAdded:
    """The results for a file, in the store's table `added`, with columns a0, a1 and so on."""

    def __init__(self, store: "Store") -> None:
        self.store = store
        self.names: list[str] = []
        self.types: list[str] = []

    def append(self, columns: dict[str, NDArray]) -> None:
        if not self.names:
            self.names = list(columns)
            self.types = [_TYPES.get(values.dtype.kind, "VARCHAR") for values in columns.values()]
            schema = ", ".join(f"a{j} {kind}" for j, kind in enumerate(self.types))
            self.store.run(f"CREATE OR REPLACE TABLE added ({schema})")
        is_text = [kind == "VARCHAR" for kind in self.types]
        arrays = {
            f"a{j}": values.astype(object) if is_text[j] else _unmasked(values)
            for j, values in enumerate(columns.values())
        }
        select = ", ".join(
            f"nullif(a{j}::VARCHAR, '')" if text else f"a{j}" for j, text in enumerate(is_text)
        )
        with self.store.view("chunk", arrays):
            self.store.run(f"INSERT INTO added SELECT {select} FROM chunk")

    def values(self, name: str, rows: Indices) -> NDArray:
        return self.store.fetch([(f"a{self.names.index(name)}", "{0}")], rows, "added")[0]

    def counts(self, name: str) -> dict[Any, int]:
        column = f"a{self.names.index(name)}"
        return dict(self.store.run(f"SELECT {column}, count(*) FROM added GROUP BY 1 ORDER BY 1"))

    def top(self, name: str, most: int) -> tuple[Indices, list[dict[str, Any]]]:
        order = f"a{self.names.index(name)} DESC NULLS LAST, rowid"
        found = self.store.run(f"SELECT rowid, * FROM added ORDER BY {order} LIMIT {most}")
        rows = np.array([row[0] for row in found], dtype=np.int64)
        return rows, [dict(zip(self.names, row[1:], strict=True)) for row in found]


def _unmasked(values: NDArray) -> NDArray:
    return np.ma.filled(values.astype(float), np.nan) if hasattr(values, "mask") else values
