"""A table that the caller holds in memory. It is read in place, with no database."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts.preprocessing.typed import (
    Kind,
    TypedColumn,
    frame_columns,
    is_column,
    record_columns,
)
from outskirts.tables._cells import Request, Rows, Stretch


class HeldCells:
    """A frame, a dict of columns, a list of records or one record. See `Cells` for the methods."""

    def __init__(self, data: Any) -> None:
        self.data, self.frame = data, None
        if found := frame_columns(data):
            self.frame, self.columns = found
            self.form, self.description = "frame", type(data).__module__.partition(".")[0]
        elif isinstance(data, Mapping) and data and all(map(is_column, data.values())):
            self.columns = [TypedColumn(str(name), cells) for name, cells in data.items()]
            self.form, self.description = "dict", "columns"
        elif isinstance(data, Mapping):
            self.columns = record_columns([data])
            self.form, self.description = "record", "a dict"
        elif isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
            self.columns = record_columns(data)
            self.form, self.description = "list", "records"
        else:
            raise InputError(
                "A table must be a path, a pandas or Polars frame, a dict or a list of dicts, "
                f"not {type(data).__name__}."
            )
        self.header: Sequence[str] = [column.name for column in self.columns]
        self.n_rows = len(self.columns[0].cells) if self.columns else 0
        self.stretches, self.skipped_lines = [Stretch(self.n_rows, "")], dict[str, int]()
        for column in self.columns:
            if len(column.cells) != self.n_rows:
                raise InputError(
                    f'Column "{column.name}" has {len(column.cells):,} cells, and '
                    f'"{self.header[0]}" has {self.n_rows:,}.'
                )

    def kind(self, position: int) -> Kind:
        return self.columns[position].kind

    def texts(self, positions: Sequence[int], rows: Rows, longest: int = 0) -> list[NDArray]:
        return [self.columns[j].texts[rows] for j in positions]

    def numbers(self, requests: Sequence[Request], rows: Rows) -> list[NDArray]:
        return [self.columns[j].numbers[rows].copy() for j, _ in requests]

    def odd_texts(self, requests: Sequence[Request], rows: Rows) -> list[NDArray]:
        return self.texts([j for j, _ in requests], rows)

    def filled_rows(self, position: int, most: int) -> Indices:
        return np.flatnonzero(~np.isnan(self.columns[position].numbers))[:most]

    def places(self, rows: Sequence[int] | Indices) -> dict[str, list[Any]]:
        return {"row": [int(row) + 1 for row in rows]}

    def notes(self) -> list[str]:
        return []

    def with_columns(self, rows: Indices | None, added: dict[str, NDArray]) -> Any:
        """Give some or all of the rows with more columns, in the form that came in."""
        if self.frame is not None:
            return _extended(self.frame if rows is None else self.frame[rows], added)
        picked = range(self.n_rows) if rows is None else rows.tolist()
        lists = {name: as_list(values) for name, values in added.items()}
        if self.form == "dict":
            own = {name: list(cells) for name, cells in self.data.items()}
            return {name: [cells[i] for i in picked] for name, cells in own.items()} | lists
        records = [self.data] if self.form == "record" else self.data
        found = [{**records[i], **{n: cells[i] for n, cells in lists.items()}} for i in picked]
        return found[0] if self.form == "record" else found

    def like(self, columns: dict[str, NDArray]) -> Any:
        """Give a new table in the form that came in."""
        lists = {name: as_list(values) for name, values in columns.items()}
        if self.frame is not None:
            import narwhals as nw

            return nw.from_dict(lists, backend=self.frame.implementation).to_native()
        if self.form == "list":
            return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        return lists


def as_list(values: NDArray) -> list[Any]:
    """Give results as `-o` holds them: flags as 0 and 1, and None for an empty cell."""
    cells = (values.astype(np.int64) if values.dtype.kind == "b" else values).tolist()
    return [None if cell == "" or cell != cell else cell for cell in cells]


def _extended(frame: Any, added: dict[str, NDArray]) -> Any:
    import narwhals as nw

    def series(name: str, values: NDArray) -> Any:
        plain = values.dtype.kind in "iuf" and not np.ma.is_masked(values)
        if plain and not np.isnan(values).any():
            return nw.new_series(name, np.asarray(values), backend=frame.implementation)
        dtype = {"O": nw.String, "U": nw.String, "f": nw.Float64}.get(values.dtype.kind, nw.Int64)
        # pandas has no empty cell in its plain integers, and before 3.0 would spell out None.
        typed: Any = None if frame.implementation.is_pandas_like() else dtype
        return nw.new_series(name, as_list(values), typed, backend=frame.implementation)

    return frame.with_columns(series(*pair) for pair in added.items()).to_native()
