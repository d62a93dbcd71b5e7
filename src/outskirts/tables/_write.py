"""Write rows as CSV, TSV, JSON Lines, Parquet or XLSX, whole or not at all. Text stays text."""

import csv
import io
import shutil
import sys
from pathlib import Path
from typing import Any

import duckdb
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts._core.files import atomic_path
from outskirts.tables._added import Added
from outskirts.tables._selection import Field, Selection, select_columns, select_rows
from outskirts.tables._store import identifier, literal
from outskirts.tables._table import Table
from outskirts.tables._types import MIXED, kind_of

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_FORMATS = (*_SEPARATORS, ".jsonl", ".ndjson", ".parquet", ".xlsx")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_PARQUET_GROUP_CELLS = 2**20


def check_format(path: Path) -> None:
    if _format(path) not in _FORMATS:
        raise InputError(
            f"Cannot write {path}: use the ending .csv, .tsv, .jsonl, .parquet or .xlsx."
        )


def write_rows(
    table: Table, path: Path, *, rows: Indices | None = None, added: Added | None = None
) -> None:
    """Write a sorted list of a table's rows, or all of them with the `added` columns."""
    with select_rows(table, rows, added, as_text=_format(path) in _SEPARATORS) as selection:
        _write(selection, path)


def write_columns(columns: dict[str, NDArray], path: Path) -> None:
    """Write a result that is a table of its own."""
    _write(select_columns(columns), path)


def load_rows(table: Table, rows: Indices | None, added: Added | None, *, as_frame: bool) -> Any:
    """Give the rows with their types, as a pandas frame or a dict of columns."""
    with select_rows(table, rows, added, as_text=False) as selection:
        selection.store.run("RESET memory_limit")
        found = selection.store.connection.execute(selection.query())
        if as_frame:
            return found.df() if rows is None else found.df().set_axis(rows)
        cells = map(list, zip(*found.fetchall(), strict=True))
        return dict(zip((field.name for field in selection.fields), cells, strict=False))


def _format(path: Path) -> str:
    return ".csv" if str(path) == "-" else path.suffix.lower()


def _write(selection: Selection, path: Path) -> None:
    check_format(path)
    progress.step(f"Writing {path.name}")
    if str(path) == "-":
        _write_text(selection, file := selection.store.new_file(), ",")
        sys.stdout.flush()
        with file.open("rb") as rows:
            shutil.copyfileobj(rows, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    try:
        with atomic_path(path) as file:
            if _format(path) == ".xlsx":
                from outskirts.tables._write_workbook import write_workbook

                write_workbook(selection, file)
            elif _format(path) == ".parquet":
                _write_parquet(selection, file)
            elif _format(path) in _SEPARATORS:
                _write_text(selection, file, _SEPARATORS[_format(path)])
            else:
                _write_json_lines(selection, file)
    except (duckdb.IOException, InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {path}: {cause}.") from error


def _copy(selection: Selection, cells: list[str], file: Path, settings: str) -> None:
    query = f"SELECT {', '.join(cells)} FROM {selection.source}"
    selection.store.run(f"COPY ({query}) TO {literal(file)} ({settings})")


def _write_parquet(selection: Selection, file: Path) -> None:
    def cell(field: Field) -> str:  # Few programs read Parquet's own intervals.
        sql = f"epoch({field.sql})" if field.type == "INTERVAL" else field.plain_sql
        return f"{sql} AS {identifier(field.name)}"

    group = selection.store.group_rows(_PARQUET_GROUP_CELLS)
    _copy(
        selection,
        list(map(cell, selection.fields)),
        file,
        f"FORMAT parquet, ROW_GROUP_SIZE {group}",
    )


def _write_json_lines(selection: Selection, file: Path) -> None:
    def cell(field: Field) -> str:
        sql = field.sql
        if field.type in ("FLOAT", "DOUBLE"):  # JSON has no NaN or infinity.
            odd = f"to_json(nullif({sql}, 'nan')::VARCHAR)"
            sql = f"if(isfinite({sql}), to_json({sql}), {odd})"
        elif field.type == MIXED:
            sql = f"coalesce(to_json({sql}.stored_number), to_json({sql}.stored_text))"
        return f"{sql} AS {identifier(field.name)}"

    _copy(selection, list(map(cell, selection.fields)), file, "FORMAT json")


def _write_text(selection: Selection, file: Path, separator: str) -> None:
    def name(field: Field) -> str:
        risky = not field.from_csv and field.name.startswith(_FORMULA_STARTS)
        return "'" + field.name if risky else field.name

    def cell(field: Field) -> str:
        if field.from_csv or kind_of(field.type) in ("number", "time", "nested"):
            return field.sql
        text = f"{field.plain_sql}::VARCHAR"
        risky = f"left({text}, 1) IN ({', '.join(map(literal, _FORMULA_STARTS))})"
        return f"if({risky} AND TRY_CAST({text} AS DOUBLE) IS NULL, '''' || {text}, {text})"

    # DuckDB would rename empty and repeated names, so the header is written as a prefix.
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(map(name, selection.fields))
    prefix, suffix = header.getvalue().removesuffix("\r\n") + "\n" * bool(selection.n_rows), "\n"
    settings = f"DELIMITER {literal(separator)}, PREFIX {literal(prefix)}, SUFFIX '{suffix}'"
    _copy(
        selection, list(map(cell, selection.fields)), file, f"FORMAT csv, HEADER false, {settings}"
    )
