"""Write rows as CSV, TSV, Parquet or XLSX, whole or not at all. Text stays text."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path
from outskirts.preprocessing.cells import is_missing
from outskirts.tables._added import Added, HeldAdded, StoredAdded
from outskirts.tables._held import HeldCells
from outskirts.tables._names import added_names
from outskirts.tables._store import Store, identifier, literal
from outskirts.tables._stored import StoredCells
from outskirts.tables._table import Table

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767


@dataclass(frozen=True)
class _Output:
    """One column to write."""

    name: str
    sql: str
    from_csv: bool = False  # A formula in it was already one in the input.
    may_be_text: bool = True


def check_format(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".parquet", ".xlsx"):
        raise InputError(f"Cannot write {path}: use the ending .csv, .tsv, .parquet or .xlsx.")


def write_rows(
    table: Table, path: Path, *, rows: Indices | None = None, added: Added | None = None
) -> None:
    """Write a sorted list of a table's rows, or all of them with the `added` columns."""
    with _selected(table, rows, added, as_text=path.suffix.lower() in _SEPARATORS) as selected:
        _write(*selected, path, len(table if rows is None else rows))


def load_rows(table: Table, rows: Indices | None, added: Added | None, *, as_frame: bool) -> Any:
    """Give what `write_rows` would put in Parquet, as a pandas frame or a dict of columns."""
    with _selected(table, rows, added, as_text=False) as (store, columns, source):
        select = ", ".join(f"{c.sql} AS {identifier(c.name)}" for c in columns)
        store.run("RESET memory_limit")
        found = store.connection.execute(f"SELECT {select} FROM {source}")
        if not as_frame:
            cells = map(list, zip(*found.fetchall(), strict=True))
            return dict(zip((column.name for column in columns), cells, strict=False))
        return found.df() if rows is None else found.df().set_axis(rows)


@contextmanager
def _selected(
    table: Table, rows: Indices | None, added: Added | None, *, as_text: bool
) -> Iterator[tuple[Store, list[_Output], str]]:
    """Give the store, the columns and the FROM clause of the rows to write."""
    cells = table.cells
    if isinstance(cells, StoredCells):
        store = cells.store
        from_csv = all(part.source and part.source.separator for part in cells.parts)
    else:
        store, from_csv = Store(), False
        _store_held(store, cells)  # type: ignore[arg-type]
    names = cells.header if as_text and any(cells.header) else table.names
    sql = [f"c{j}" for j in range(len(names))] if as_text else _typed_cells(table, store)
    columns = [_Output(name, cell, from_csv) for name, cell in zip(names, sql, strict=True)]
    if added is None:
        with store.selection(slice(0, len(table)) if rows is None else rows) as source:
            yield store, columns, source
        return
    if isinstance(added, HeldAdded):
        held, added = added, StoredAdded(store)
        added.append(held.columns)
    assert isinstance(added, StoredAdded)
    columns += _added_outputs(added, added_names(table.names, added.names))
    yield store, columns, f"cells POSITIONAL JOIN added WHERE cells.rowid < {len(table)}"


def _store_held(store: Store, cells: HeldCells) -> None:
    """Copy a table from memory, and let DuckDB keep its types."""
    names = [f"c{j}" for j in range(len(cells.header))]
    if cells.frame is not None:
        source = cells.frame.rename(dict(zip(cells.frame.columns, names, strict=True))).to_native()
    else:
        objects = (np.fromiter(column.objects, object) for column in cells.columns)
        source = dict(zip(names, objects, strict=True))
    store.run("SET pandas_analyze_sample = 1000000000")
    store.connection.register("held", source)
    store.run("CREATE TABLE cells AS FROM held")


def write_columns(columns: dict[str, NDArray], path: Path) -> None:
    """Write a result that is a table of its own."""
    added = StoredAdded(Store())
    added.store.make_room(len(columns))
    added.append(columns)
    size = len(next(iter(columns.values())))
    _write(added.store, _added_outputs(added, added.names), "added", path, size)


def _added_outputs(added: StoredAdded, names: Sequence[str]) -> list[_Output]:
    return [_Output(name, f"a{j}", may_be_text=added.is_text[j]) for j, name in enumerate(names)]


def _typed_cells(table: Table, store: Store) -> list[str]:
    """Store a column of text as numbers where that changes no cell, so that 007 stays 007."""
    kinds = store.connection.sql("FROM cells").types
    cells = [f"c{j}" for j in range(len(table.names))]
    for j, spec in enumerate(table.specs):
        if kinds[j] != "VARCHAR" or spec.role not in ("number", "id"):
            continue
        text = f"translate(c{j}, ',.', '.?')" if spec.decimal == "," else f"c{j}"
        whole = f"TRY_CAST(c{j} AS BIGINT)::VARCHAR = c{j}"
        # A double holds 17 digits, and a whole number with a leading zero is a code.
        code = f"regexp_matches(c{j}, '^(0\\d|-?\\d{{16}})')"
        real = f"isfinite(TRY_CAST({text} AS DOUBLE)) AND NOT {code}"
        for test, cast in ((whole, f"c{j} AS BIGINT"), (real, f"{text} AS DOUBLE")):
            others = store.run(
                f"SELECT DISTINCT c{j} FROM (SELECT c{j} FROM cells WHERE rowid < {len(table)} "
                f"AND c{j} IS NOT NULL AND NOT coalesce({test}, false)) LIMIT 20"
            )
            if len(others) < 20 and all(is_missing(cell, among_numbers=True) for (cell,) in others):
                cells[j] = f"TRY_CAST({cast})"
                break
    return cells


def _write(store: Store, columns: list[_Output], source: str, path: Path, n_rows: int) -> None:
    check_format(path)
    progress.step(f"Writing {path.name}")
    suffix = path.suffix.lower()
    try:
        with atomic_path(path) as file:
            if suffix == ".xlsx":
                _write_workbook(store, columns, source, file, n_rows)
            elif suffix == ".parquet":
                select = ", ".join(f"{c.sql} AS {identifier(c.name)}" for c in columns)
                store.run(
                    f"COPY (SELECT {select} FROM {source}) TO {literal(file)} (FORMAT parquet)"
                )
            else:
                _write_text(store, columns, source, file, _SEPARATORS[suffix], n_rows)
    except (duckdb.IOException, InputError) as error:
        raise InputError(f"Cannot write {path}: {error}.") from error


def _write_text(
    store: Store, columns: list[_Output], source: str, file: Path, separator: str, n_rows: int
) -> None:
    def name(column: _Output) -> str:
        risky = not column.from_csv and column.name.startswith(_FORMULA_STARTS)
        return "'" + column.name if risky else column.name

    def cell(column: _Output) -> str:
        if column.from_csv or not column.may_be_text:
            return column.sql
        text = f"{column.sql}::VARCHAR"
        risky = f"left({text}, 1) IN ({', '.join(map(literal, _FORMULA_STARTS))})"
        return f"if({risky} AND TRY_CAST({text} AS DOUBLE) IS NULL, '''' || {text}, {text})"

    # DuckDB would rename empty and repeated names, so the header is written as a prefix.
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(map(name, columns))
    prefix, suffix = header.getvalue().removesuffix("\r\n") + "\n", "\n" if n_rows else ""
    store.run(
        f"COPY (SELECT {', '.join(map(cell, columns))} FROM {source}) TO {literal(file)} "
        f"(FORMAT csv, DELIMITER {literal(separator)}, HEADER false, "
        f"PREFIX {literal(prefix)}, SUFFIX '{suffix}')"
    )


def _write_workbook(
    store: Store, columns: list[_Output], source: str, file: Path, n_rows: int
) -> None:
    import xlsxwriter

    if n_rows > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
        raise InputError(
            f"a sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; "
            "use .csv or .parquet"
        )
    query = store.connection.sql(f"SELECT {', '.join(c.sql for c in columns)} FROM {source}")
    numeric = [str(kind).endswith(("INT", "INTEGER", "FLOAT", "DOUBLE")) for kind in query.types]
    select = ", ".join(
        c.sql + ("" if n else "::VARCHAR") for c, n in zip(columns, numeric, strict=True)
    )
    cursor = store.connection.execute(f"SELECT {select} FROM {source}")
    settings = {"constant_memory": True, "tmpdir": str(store.folder)}
    with file.open("wb") as target, xlsxwriter.Workbook(target, settings) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        batch: list[tuple] = [tuple(column.name for column in columns)]
        line = 0
        while batch:
            for row in batch:
                for j, value in enumerate(row):
                    if value is None:
                        continue
                    if (isinstance(value, int) and abs(value) < 10**15) or (
                        isinstance(value, float) and abs(value) < float("inf")
                    ):
                        sheet.write_number(line, j, value)
                    elif len(str(value)) <= _SHEET_CELL:
                        sheet.write_string(line, j, str(value))
                    else:
                        raise InputError(f"row {line} has a cell too long for a sheet; use .csv")
                line += 1
            batch = cursor.fetchmany(4096)
