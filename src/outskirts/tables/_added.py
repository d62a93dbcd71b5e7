"""The columns that a command adds to a table's rows, kept in the store beside them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.tables._store import Store


class Added:
    """Results, one per row and in row order, in the table `added` with columns a0, a1, ..."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.names: list[str] = []
        self.is_text: list[bool] = []

    def append(self, columns: dict[str, NDArray]) -> None:
        """Add the next rows' results. NaN, None, "" and masked values become empty cells."""
        if not self.names:
            self.names = list(columns)
            self.is_text = [values.dtype.kind in "OU" for values in columns.values()]
            types = {"f": "DOUBLE", "i": "BIGINT", "u": "BIGINT", "b": "BIGINT"}
            kinds = (types.get(values.dtype.kind, "VARCHAR") for values in columns.values())
            schema = ", ".join(f"a{j} {kind}" for j, kind in enumerate(kinds))
            self.store.run(f"CREATE OR REPLACE TABLE added ({schema})")
        arrays = {
            f"a{j}": values.astype(object) if self.is_text[j] else _unmasked(values)
            for j, values in enumerate(columns.values())
        }
        select = ", ".join(
            f"nullif(a{j}::VARCHAR, '')" if text else f"a{j}" for j, text in enumerate(self.is_text)
        )
        with self.store.view("chunk", arrays):
            self.store.run(f"INSERT INTO added SELECT {select} FROM chunk")

    def values(self, name: str, rows: Indices) -> NDArray:
        """Give a column's values for a sorted list of rows."""
        return self.store.fetch([(f"a{self.names.index(name)}", "{0}")], rows, "added")[0]

    def counts(self, name: str) -> dict[Any, int]:
        """Count the rows that have each value of a column."""
        column = f"a{self.names.index(name)}"
        return dict(self.store.run(f"SELECT {column}, count(*) FROM added GROUP BY 1 ORDER BY 1"))

    def top(self, name: str, most: int) -> tuple[Indices, list[dict[str, Any]]]:
        """Give the positions and results of the rows that are highest in a column."""
        order = f"a{self.names.index(name)} DESC NULLS LAST, rowid"
        found = self.store.run(f"SELECT rowid, * FROM added ORDER BY {order} LIMIT {most}")
        rows = np.array([row[0] for row in found], dtype=np.int64)
        return rows, [dict(zip(self.names, row[1:], strict=True)) for row in found]


def _unmasked(values: NDArray) -> NDArray:
    return np.ma.filled(values.astype(float), np.nan) if hasattr(values, "mask") else values
