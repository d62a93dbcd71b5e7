"""Load one sheet of a workbook. A stored number, date or boolean keeps its type."""

import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import python_calamine as calamine

from outskirts._core.errors import InputError
from outskirts.preprocessing.typed import TypedColumn, as_text
from outskirts.tables._layout import HEAD_ROWS, find_layout
from outskirts.tables._options import ReadOptions
from outskirts.tables._part import Part
from outskirts.tables._skipping import TAIL_ROWS, skip_closing, skip_opening, why_skipped
from outskirts.tables._store import Store
from outskirts.tables._types import hold_columns
from outskirts.tables._unpack import check_unpacked_size


def load_workbook(store: Store, path: Path, options: ReadOptions) -> Part:
    name, grid, notes = _open_sheet(path, options.sheet)
    opening = grid[: max(HEAD_ROWS, (options.header or 0) + 1)]
    head = [(line, list(map(as_text, row))) for line, row in enumerate(opening, 1)]
    layout = find_layout([row for _, row in head], options.header)
    reasons = [why_skipped(row, layout.header) for row in grid[layout.first_row :]]
    lines = [line for line, why in enumerate(reasons, layout.first_row + 1) if not why]
    skipped = Counter(filter(None, reasons))
    part = Part(layout.header, f'sheet "{name}"', len(lines), "", lines.__iter__, skipped, notes)
    skip_opening(part, layout, head)
    tail = [list(map(as_text, grid[line - 1])) for line in lines[-TAIL_ROWS:]]
    skip_closing(part, tail, options.footer)
    rows = [grid[line - 1] for line in lines[: part.n_rows]]
    hold_columns(store, [_column([row[j] for row in rows]) for j in range(len(layout.header))])
    return part


def _open_sheet(path: Path, wanted: str | int | None) -> tuple[str, list[list[Any]], list[str]]:
    """Give the chosen sheet's name and cells, or else those of the longest that is not hidden."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        check_unpacked_size(unpacked, path.stat().st_size)
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            shown = calamine.SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
            if wanted is not None:
                names = [_sheet_name(book.sheet_names, str(wanted))]
            sheets = [_load_sheet(book, name) for name in names or book.sheet_names]
    except calamine.CalamineError as error:
        if _is_encrypted(path) or isinstance(error, calamine.PasswordError):
            raise InputError("it is protected by a password. Save a copy without one") from error
        raise InputError(f"it is not a workbook that can be opened ({error})") from error
    sheet = max(sheets, key=lambda sheet: sheet.height)
    others = ", ".join(f'"{other.name}"' for other in sheets if other is not sheet and other.height)
    notes = [f"Other sheets were not read: {others} (--sheet chooses)."] if others else []
    return sheet.name, _grid(sheet), notes


def _sheet_name(names: list[str], wanted: str) -> str:
    known = {str(position): name for position, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise InputError(f'it has no sheet "{wanted}", only {", ".join(names)}')
    return known[wanted.casefold()]


def _load_sheet(book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _is_encrypted(path: Path) -> bool:
    """Excel wraps a protected workbook in a stream of this name, which calamine does not see."""
    return "EncryptedPackage".encode("utf-16-le") in path.read_bytes()


def _grid(sheet: Any) -> list[list[Any]]:
    """Give the cells from the first line on. A label merged over several rows fills them all."""
    top, left = sheet.start or (0, 0)
    grid = [[""] * sheet.width for _ in range(top)] + [
        [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
        for row in sheet.to_python(preserve_errors=True)
    ]
    try:
        merges = sheet.merged_cell_ranges
    except calamine.CalamineError:
        merges = []
    for (first, column), (last, _) in merges:
        if 0 <= column - left < sheet.width:
            for row in grid[first + 1 : last + 1]:
                row[column - left] = grid[first][column - left]
    return grid


def _column(cells: list[Any]) -> TypedColumn:
    """A sheet has one type of number, so a column of whole ones is taken for integers."""
    numbers = [cell for cell in cells if type(cell) is float]
    if all(number.is_integer() and abs(number) < 2**53 for number in numbers):
        cells = [int(cell) if type(cell) is float else cell for cell in cells]
    return TypedColumn("", [None if cell == "" else cell for cell in cells])
