"""A job's rows, which are written or loaded only when asked for."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.tables._added import Added, HeldAdded
from outskirts.tables._held import HeldCells, as_list
from outskirts.tables._names import added_names
from outskirts.tables._table import Table


class Output(Protocol):
    def write(self, path: Path) -> None: ...

    def load(self) -> Any:
        """Give the rows as the kind of table that came in; for a file, as pandas if there is."""


@dataclass(frozen=True)
class TableOutput:
    """A sorted list of a table's `rows`, or all of them with the `added` columns."""

    table: Table
    rows: Indices | None = None
    added: Added | None = None

    def write(self, path: Path) -> None:
        from outskirts.tables._write import write_rows

        write_rows(self.table, path, rows=self.rows, added=self.added)

    def load(self) -> Any:
        if not isinstance(cells := self.table.cells, HeldCells):
            from outskirts.tables._write import load_rows

            return load_rows(self.table, self.rows, self.added, as_frame=bool(find_spec("pandas")))
        added = self.added.columns if isinstance(self.added, HeldAdded) else {}
        names = added_names(self.table.names, list(added))
        return cells.with_columns(self.rows, dict(zip(names, added.values(), strict=True)))


@dataclass(frozen=True)
class ColumnsOutput:
    """A result that is a table of its own. It loads as the same kind as the table `like`."""

    columns: dict[str, NDArray]
    like: Table | None = None

    def write(self, path: Path) -> None:
        from outskirts.tables._write import write_columns

        write_columns(self.columns, path)

    def load(self) -> Any:
        if self.like is not None and isinstance(self.like.cells, HeldCells):
            return self.like.cells.like(self.columns)
        lists = {name: as_list(values) for name, values in self.columns.items()}
        if not find_spec("pandas"):
            return lists
        import pandas

        return pandas.DataFrame(lists)
