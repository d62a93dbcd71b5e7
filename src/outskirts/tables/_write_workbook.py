"""Write rows as a workbook. What a sheet has no exact type for is stored as text."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError, FileSizeError

from outskirts._core.errors import InputError
from outskirts.tables._selection import Field, Selection
from outskirts.tables._types import kind_of

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_575, 16_384, 32_767
_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_FIRST_YEAR = 1901  # Excel has no earlier dates, and miscounts those of 1900.


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and a double needs up to 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self))


def write_workbook(selection: Selection, file: Path) -> None:
    if selection.n_rows > _MOST_ROWS or len(selection.fields) > _MOST_COLUMNS:
        raise InputError(
            f"a sheet holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns; "
            "use .csv or .parquet"
        )
    store, select = selection.store, ", ".join(map(_cell_sql, selection.fields))
    cursor = store.connection.execute(f"SELECT {select} FROM {selection.source}")
    settings = {"constant_memory": True, "tmpdir": str(store.folder)}
    try:
        with file.open("wb") as target, xlsxwriter.Workbook(target, settings) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            formats = {
                kind: book.add_format({"num_format": text}) for kind, text in _FORMATS.items()
            }
            for j, field in enumerate(selection.fields):
                if kind_of(field.type) == "time":  # A date in too narrow a column shows as ####.
                    sheet.set_column(j, j, 11 if field.type == "DATE" else 19)
            line, batch = 0, [tuple(field.name for field in selection.fields)]
            while batch:
                for row in batch:
                    for j, value in enumerate(row):
                        _write_cell(sheet, line, j, value, formats)
                    line += 1
                batch = cursor.fetchmany(2048)
    except (FileCreateError, FileSizeError) as error:
        raise InputError(str(error)) from error


def _cell_sql(field: Field) -> str:
    typed = kind_of(field.type) in ("number", "time", "mixed") or field.type == "BOOLEAN"
    return field.sql if typed and "ZONE" not in field.type else f"{field.sql}::VARCHAR"


def _write_cell(sheet: Any, line: int, column: int, value: Any, formats: dict[Any, Any]) -> None:
    if isinstance(value, dict):  # A cell of a mixed column.
        value = value["stored_text"] or value["stored_number"]
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(line, column, value)
    elif isinstance(value, float) and math.isfinite(value):
        sheet.write_number(line, column, _Exact(value))
    elif (
        isinstance(value, int | Decimal)
        and Decimal(f"{value:.15g}") == value
        and -1e15 < value < 1e15
    ):
        sheet.write_number(line, column, value)
    elif type(value) in formats and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR:
        sheet.write_datetime(line, column, value, formats[type(value)])
    elif len(str(value)) <= _LONGEST_CELL:
        sheet.write_string(line, column, str(value))
    else:
        raise InputError(f"row {line} has a cell too long for a sheet; use .csv")
