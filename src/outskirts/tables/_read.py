"""From a path to a table."""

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
from outskirts.tables._load import Part, load_part
from outskirts.tables._names import distinct_names, find_names
from outskirts.tables._options import ReadOptions
from outskirts.tables._store import Store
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


def read_table(path: str | PathLike[str], *, n_jobs: int | None = None, **options: Any) -> Table:
    """Read delimited text (also gzipped), a workbook or Parquet, and give each column a role.

    `path` may be "-" for standard input, or a folder or pattern of files with the same columns.
    `options` override the reader's guesses; they are the fields of `ReadOptions`.
    """
    choices = ReadOptions(**options)
    _check(choices)
    store = Store(n_jobs)
    parts: list[Part] = []
    for number, file in enumerate(files := list_parts(path)):
        progress.step(f"Reading {file.name}")
        with _blame(file):
            table = "part" if parts else "cells"
            part = load_part(store, table, file, choices, number, alone=len(files) == 1)
        if parts:
            _append(store, parts, part)
        parts.append(part)
    name = "standard input" if str(path) == "-" else str(path)
    if not any(part.n_rows for part in parts):
        raise InputError(f"{name} has a header but no data rows.")
    return Table(name, store, parts, choices)


def list_parts(path: str | PathLike[str]) -> list[Path]:
    """Give the files that a path stands for."""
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


def _check(options: ReadOptions) -> None:
    if options.decimal not in (None, ".", ","):
        raise InputError(f'The decimal mark must be "." or ",", not {options.decimal!r}.')
    if options.separator is not None and (
        len(options.separator) != 1 or options.separator in '"\r\n'
    ):
        raise InputError(f"The separator must be one character, not {options.separator!r}.")
    try:
        "".encode(options.encoding or "ascii")
    except LookupError:
        raise InputError(f'There is no encoding called "{options.encoding}".') from None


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
