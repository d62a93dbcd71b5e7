"""Load one file's data rows into the store."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from outskirts._core.errors import InputError
from outskirts.preprocessing.cells import fold, is_number
from outskirts.tables._layout import Layout, Row, find_layout
from outskirts.tables._options import MOST_COLUMNS, MOST_LINE_BYTES, ReadOptions
from outskirts.tables._sources import (
    HEAD_ROWS,
    Source,
    open_text,
    open_workbook,
    plain_file,
    signature,
)
from outskirts.tables._store import Store, file_literal, identifier, literal

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|summe|gesamt):?")
_FOOTER_ROWS = 10
_HELD_BYTES = 30_000_000


@dataclass
class Part:
    """One file of a table, and how it was read."""

    path: Path
    header: tuple[str, ...]
    description: str
    source: Source | None = None  # None for Parquet.
    first_row: int = 0
    n_rows: int = 0
    notes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[int]:
        """Give the line on which each data row starts; for Parquet, the row's number."""
        if self.source is None:
            return iter(range(1, self.n_rows + 1))
        rows = islice(self.source.rows(), self.first_row, None)
        return islice((line for line, row in rows if _is_data(row, self.header)), self.n_rows)


def load_part(
    store: Store, table: str, path: Path, options: ReadOptions, number: int, alone: bool
) -> Part:
    """Create `table`, with one column per column of the file, from c0 on.

    A large file that is read `alone` is never added to, so it can stay out of the database.
    """
    file = plain_file(path, store.folder / f"part{number}")
    on_disk = alone and file.stat().st_size > _HELD_BYTES
    if signature(file) == b"PAR1":
        return _load_parquet(store, table, path, file, on_disk)
    opener = open_workbook if signature(file) in _WORKBOOK_SIGNATURES else open_text
    source = opener(file, options)
    head = list(islice(source.rows(), max(HEAD_ROWS, options.header or 0)))
    layout = find_layout([row for _, row in head], options.header)
    store.make_room(len(layout.header))
    hold = partial(store.hold, table, width=len(layout.header), on_disk=on_disk)
    if not _load_directly(hold, source, layout):
        rewritten = store.folder / "rewritten.csv"
        _rewrite(source, layout, rewritten)
        dialect = "delim = ',', new_line = '\\n', parallel = false"
        hold(_csv_query(rewritten, layout.header, dialect))

    header = "no header" if layout.header_row is None else "header on line "
    header += "" if layout.header_row is None else str(head[layout.header_row][0])
    part = Part(path, layout.header, f"{source.description}, {header}", source, layout.first_row)
    if layout.header_row is not None and layout.first_row > layout.header_row + 1:
        part.notes.append("The line under the header was taken for units, and left out.")
    _count_rows(store, table, part)
    return part


def _load_parquet(store: Store, table: str, path: Path, file: Path, on_disk: bool) -> Part:
    source = f"read_parquet({file_literal(file)}, hive_partitioning = false)"
    names = store.connection.sql(f"FROM {source}").columns
    if len(names) > MOST_COLUMNS:
        raise InputError(f"it has more than {MOST_COLUMNS:,} columns, which is the limit")
    store.make_room(len(names))
    select = ", ".join(f"{identifier(name)} AS c{j}" for j, name in enumerate(names))
    if on_disk and "file_row_number" not in map(str.lower, names):
        store.refer(table, file, select)
    else:
        store.hold(table, f"SELECT {select} FROM {source}", len(names), on_disk=on_disk)
    ((n_rows,),) = store.run(f"SELECT count(*) FROM {table}")
    return Part(path, tuple(names), "Parquet", n_rows=n_rows)


def _load_directly(hold: Callable[[str], None], source: Source, layout: Layout) -> bool:
    """Try DuckDB's parallel reader, which refuses mixed line ends and line breaks in cells."""
    if source.utf8_path is None:
        return False
    dialect = f"delim = {literal(source.separator)}, skip = {layout.first_row}"
    try:
        hold(_csv_query(source.utf8_path, layout.header, dialect))
    except duckdb.Error:
        return False
    return True


def _csv_query(file: Path, header: tuple[str, ...], dialect: str) -> str:
    columns = ", ".join(f"'c{j}': 'VARCHAR'" for j in range(len(header)))
    return (
        f"FROM read_csv({file_literal(file)}, {dialect}, "
        f"columns = {{{columns}}}, auto_detect = false, header = false, null_padding = true, "
        f"quote = '\"', escape = '\"', compression = 'none', hive_partitioning = false, "
        f"max_line_size = {MOST_LINE_BYTES}, buffer_size = {2 * MOST_LINE_BYTES}) "
        f"WHERE {_is_data_sql(header)}"
    )


def _rewrite(source: Source, layout: Layout, target: Path) -> None:
    width = len(layout.header)
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for line, row in islice(source.rows(), layout.first_row, None):
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"line {line} has {len(row)} cells, but the table has {width} columns. "
                    "A cell that holds the separator needs quotes"
                )
            writer.writerow(row[:width])


def _is_data(row: Row, header: tuple[str, ...]) -> bool:
    """Tell a data row from an empty one, a comment or the header again."""
    if not any(cell.strip(" ") for cell in row[1:]):
        return bool(row and row[0].strip(" ")) and not (
            row[0].startswith("# ") or (row[0],) == header
        )
    return not (any(header[:2]) and tuple(row[:2]) == header[:2] and _are_words(header[:2]))


def _is_data_sql(header: tuple[str, ...]) -> str:
    """Say `_is_data` in SQL, with a first test that settles nearly every row."""
    rest = ", ".join(f"c{j}" for j in range(1, len(header))) or "''"
    lone = "c0 <> " + literal(header[0]) if len(header) == 1 else "true"
    repeated = "false"
    if len(header) > 1 and any(header[:2]) and _are_words(header[:2]):
        repeated = " AND ".join(f"coalesce(c{j}, '') = {literal(header[j])}" for j in (0, 1))
    filled = f"trim(concat({rest}), ' ') <> ''"
    quickly_filled = "c1 >= '!'" if len(header) > 1 else "false"
    return (
        f"CASE WHEN {quickly_filled} THEN NOT ({repeated}) WHEN {filled} THEN NOT ({repeated}) "
        f"ELSE trim(c0, ' ') <> '' AND NOT starts_with(c0, '# ') AND {lone} END"
    )


def _are_words(cells: tuple[str, ...]) -> bool:
    return not any(map(is_number, cells))


def _count_rows(store: Store, table: str, part: Part) -> None:
    """Count the data rows, leaving out a total or notes at the foot."""
    ((count,),) = store.run(f"SELECT count(*) FROM {table}")
    start = max(0, count - 5 * _FOOTER_ROWS)
    last = store.run(f"FROM {table} WHERE rowid >= {start}")
    tail = [[cell or "" for cell in row[: len(part.header)]] for row in last]
    body = tail[: max(len(tail) // 2, len(tail) - _FOOTER_ROWS)]
    part.n_rows = count
    for row in reversed(tail[len(body) :]):
        place, label = next((j, cell) for j, cell in enumerate(row) if cell.strip(" "))
        above = [other[place] for other in body]
        alone = len(row) > 1 and not any(row[place + 1 :]) and place == 0
        note = alone and not is_number(label) and (" " in label or any(map(is_number, above)))
        note |= alone and not any(map(str.isalnum, label))
        if not body or label in above or not (note or _TOTAL.fullmatch(fold(label))):
            break
        part.n_rows -= 1
        part.notes.append(f'The closing line "{label[:40]}" is not data, and was left out.')
