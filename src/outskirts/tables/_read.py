"""From a path, a frame or records to a table."""

import csv
import glob
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import duckdb

from outskirts._core import progress
from outskirts._core.errors import InputError
from outskirts.tables._held import HeldCells
from outskirts.tables._load import Part, load_part
from outskirts.tables._names import distinct_names, find_names
from outskirts.tables._options import ReadOptions
from outskirts.tables._store import Store
from outskirts.tables._stored import StoredCells
from outskirts.tables._table import Table

_PART_SUFFIXES = (".csv", ".tsv", ".parquet", ".gz", ".xlsx")
_UNREADABLE = (
    InputError,
    EOFError,
    UnicodeError,
    csv.Error,
    duckdb.Error,
    zipfile.BadZipFile,
    zlib.error,
)


def read_table(data: Any, *, n_jobs: int | None = None, **options: Any) -> Table:
    """Read a table as the commands do, and give each column a role.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        A path names delimited text (also gzipped), a workbook or Parquet; a folder or pattern of
        such files with the same columns; or, as "-", standard input.
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    separator, decimal, encoding : str, optional
        The separator, the decimal mark ("." or ",") and the text encoding.
    header : int, optional
        The header's line, from 1, or 0 if there is none.
    missing : list of str, optional
        The codes for a missing cell, or ["none"].
    numeric, categorical : list of str, optional
        Columns to read as numbers, or as categories.

    Returns
    -------
    Table
        An estimator takes it as its number and category `columns`. `skipped` says why others are
        left out, `notes()` what was treated as missing, and `to_pandas()` gives every column.

    Examples
    --------
    >>> from pathlib import Path
    >>> from outskirts import read_table
    >>> _ = Path("pumps.csv").write_text("id;flow;mode\\n1;2,5;a\\n2;n/a;b\\n3;3,25;a\\n")
    >>> table = read_table("pumps.csv")
    >>> table.columns, table.skipped
    (['flow', 'mode'], {'id': 'id'})
    """
    table = open_table(data, ReadOptions(**options), n_jobs)
    table.specs  # noqa: B018  A column that the options name but the table lacks is refused now.
    return table


def open_table(data: Any, options: ReadOptions, n_jobs: int | None = None) -> Table:
    """Like `read_table`, but leave the columns' roles until they are asked for."""
    if isinstance(data, Table):
        return data if options == ReadOptions() else Table(data.name, data.cells, options)
    if isinstance(data, str | PathLike):
        return _read_files(data, options, n_jobs)
    cells = HeldCells(data)
    if not cells.n_rows:
        raise InputError(f"The {cells.form} has no rows.")
    return Table(f"the {cells.form}", cells, options)


def _read_files(path: str | PathLike[str], options: ReadOptions, n_jobs: int | None) -> Table:
    store = Store(n_jobs)
    parts: list[Part] = []
    for number, file in enumerate(files := list_parts(path)):
        progress.step(f"Reading {file.name}")
        with _blame(file):
            table = "part" if parts else "cells"
            part = load_part(store, table, file, options, number, alone=len(files) == 1)
        if parts:
            _append(store, parts, part)
        parts.append(part)
    name = "standard input" if str(path) == "-" else str(path)
    if not any(part.n_rows for part in parts):
        raise InputError(f"{name} has a header but no data rows.")
    return Table(name, StoredCells(store, parts), options)


def list_parts(path: Any) -> list[Path]:
    """Give the files that a path stands for. A table in memory has none."""
    if isinstance(path, Table):
        return [part.path for part in getattr(path.cells, "parts", ())]
    if not isinstance(path, str | PathLike):
        return []
    path = Path(path)
    if path.is_dir():
        files = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in _PART_SUFFIXES and file.is_file()
            if not any(name.startswith((".", "_", "~$")) for name in file.relative_to(path).parts)
        ]
        if not files:
            raise InputError(f"The folder {path} holds no CSV, TSV, XLSX or Parquet file.")
        return sorted(files)
    if str(path) == "-" or path.exists():
        return [path]
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return [Path(match) for match in matches]
    raise InputError(f"{path} does not exist.")


@contextmanager
def _blame(file: Path) -> Iterator[None]:
    try:
        yield
    except (*_UNREADABLE, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        name = "standard input" if str(file) == "-" else file
        raise InputError(f"Cannot read {name}: {cause}.") from error


def _append(store: Store, parts: list[Part], part: Part) -> None:
    """Move a later part's rows into `cells`, matching its columns to the first part's by name."""
    first = parts[0]
    names, own_names = distinct_names(first.header), distinct_names(part.header)
    order = find_names(names, own_names, str(part.path), f", which {first.path.name} has")
    find_names(own_names, names, str(first.path), f", which {part.path.name} has")
    if len(parts) == 1 and store.run("SELECT count(*) FROM cells")[0][0] > first.n_rows:
        store.run(f"CREATE OR REPLACE TABLE cells AS FROM cells WHERE rowid < {first.n_rows}")
    added = f"SELECT {', '.join(f'c{j}' for j in order)} FROM part WHERE rowid < {part.n_rows}"
    if store.connection.sql(added).types == store.connection.sql("FROM cells").types:
        store.run(f"INSERT INTO cells {added}")
    else:  # Inserting would round to the first part's types; a union widens them.
        store.run(f"CREATE OR REPLACE TABLE cells AS FROM cells UNION ALL {added}")
    store.run("DROP TABLE part")
