"""Load a table's files into the store, and join them."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import duckdb

from outskirts._core import progress
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.preprocessing.survey import Sample, survey
from outskirts.tables._cells import SURVEYED_CHARACTERS
from outskirts.tables._columnar import load_arrow, load_parquet
from outskirts.tables._delimited import load_delimited
from outskirts.tables._folders import list_parts, partition_keys, visible_files
from outskirts.tables._json import is_json, load_json
from outskirts.tables._names import distinct_names, find_names
from outskirts.tables._options import ReadOptions
from outskirts.tables._part import Part
from outskirts.tables._store import Store, literal, parquet_source
from outskirts.tables._stored import StoredCells
from outskirts.tables._types import MIXED, kind_of, mixed_sql, number_sql
from outskirts.tables._unpack import as_utf8, plain_file, signature

_SURVEYED_CELLS = 5000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARROW_FILE, _ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
_UNREADABLE = (
    InputError,
    EOFError,
    UnicodeError,
    csv.Error,
    duckdb.Error,
    zipfile.BadZipFile,
    zlib.error,
)


def load_files(source: Path, options: ReadOptions, n_jobs: int | None) -> StoredCells:
    store, files = Store(n_jobs), list_parts(source)
    parts: list[Part] = []
    copies = []
    for file in files:
        progress.step(f"Reading {file.name}")
        with _blame(file):
            part = _load_part(store, file, options)
        part.name = str(file.relative_to(source)) if source.is_dir() else str(file)
        parts.append(part)
        if (keys := partition_keys(file, source)) or len(files) > 1:
            copies.append(_set_aside(store, parts, keys))
    if copies:
        _join(store, [c for c, part in zip(copies, parts, strict=True) if part.n_rows] or copies)
    for part in parts:
        part.notes += ["It holds no data rows."] * (not part.n_rows)
    if source.is_dir() and (others := sorted(set(visible_files(source)) - set(files))):
        more = f" and {len(others) - 1:,} more" if others[1:] else ""
        parts[0].notes.append(
            f"Beside it, {others[0].name}{more} did not look like a table, and was not read."
        )
    return StoredCells(store, parts, [source, *files])


def _load_part(store: Store, path: Path, options: ReadOptions) -> Part:
    """Make the store's `cells` from one file, whose content tells its format."""
    file = plain_file(path, store.new_file())
    start = signature(file, 8)
    if start.startswith(b"PAR1"):
        return load_parquet(store, file)
    if start.startswith((_ARROW_FILE, _ARROW_STREAM)):
        return load_arrow(store, file, stream=start.startswith(_ARROW_STREAM))
    if start.startswith(_WORKBOOKS):
        from outskirts.tables._workbook import load_workbook

        return load_workbook(store, file, options)
    text = as_utf8(file, options.encoding, store.new_file())
    part = (
        load_json(store, text.path) if is_json(text.path) else load_delimited(store, text, options)
    )
    part.notes[:0] = text.notes
    return part


@contextmanager
def _blame(file: Path) -> Iterator[None]:
    try:
        yield
    except (*_UNREADABLE, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        name = "standard input" if str(file) == "-" else file
        raise InputError(f"Cannot read {name}: {cause.rstrip('. ')}.") from error


def _set_aside(
    store: Store, parts: list[Part], keys: dict[str, str | None]
) -> tuple[Path, list[str]]:
    """Copy the last part with the first one's order of columns, and give the copy's types."""
    first, part = parts[0], parts[-1]
    keys = {name: value for name, value in keys.items() if name not in part.header}
    cells = [f"c{j}" for j in range(len(part.header))]
    cells += [f"{'NULL' if value is None else literal(value)}::VARCHAR" for value in keys.values()]
    types = store.types() + ["VARCHAR"] * len(keys)
    part.header, part.n_keys = (*part.header, *keys), len(keys)
    names, own_names = distinct_names(first.header), distinct_names(part.header)
    order = find_names(names, own_names, part.name, f", which {first.name} has")
    find_names(own_names, names, first.name, f", which {part.name} has")
    select = ", ".join(f"{cells[j]} AS c{place}" for place, j in enumerate(order))
    start = sum(earlier.n_rows for earlier in parts[:-1])
    copy = store.spill(
        f"SELECT {select}, rowid + {start} AS place FROM cells WHERE rowid < {part.n_rows}"
    )
    texts = {place: cells[j] for place, j in enumerate(order) if types[j] == "VARCHAR"}
    part.samples = _marked_samples(store, texts, part.n_rows)
    store.drop()
    return copy, [types[j] for j in order]


def _marked_samples(store: Store, texts: dict[int, str], n_rows: int) -> dict[int, Sample]:
    """Keep what a part's own columns show of its decimal mark."""
    rows = spread_sample(n_rows, max(200, _SURVEYED_CELLS // (len(texts) + 1)), seed=0)
    template = f"coalesce(left({{0}}, {SURVEYED_CHARACTERS}), '')"
    fetched = store.fetch([(cell, template) for cell in texts.values()], rows)
    samples = (survey(list(filter(None, cells.tolist()))) for cells in fetched)
    return {
        place: replace(sample, cells=[max(sample.cells, key=str.isdigit)])
        for place, sample in zip(texts, samples, strict=True)
        if sample.numeric
    }


def _join(store: Store, copies: list[tuple[Path, list[str]]]) -> None:
    """Make `cells` of all the parts. Where some store numbers and others text, both are kept."""
    kinds = [
        set(map(kind_of, column)) for column in zip(*(types for _, types in copies), strict=True)
    ]

    def cell(j: int, sql_type: str) -> str:
        if len(kinds[j]) == 1 or sql_type == MIXED:
            return f"c{j}"
        if not kinds[j] & {"number", "mixed"}:
            return f"c{j}::VARCHAR"
        if kind_of(sql_type) == "number":
            return mixed_sql(number_sql(f"c{j}", sql_type, ""), "NULL")
        return mixed_sql("NULL", f"c{j}")

    selects = [
        f"SELECT {', '.join(f'{cell(j, t)} AS c{j}' for j, t in enumerate(types))}, place AS rowid "
        f"FROM {parquet_source(*(file for file, _ in alike))}"
        for types, alike in groupby(copies, key=lambda copy: copy[1])
    ]
    whole = " UNION ALL ".join(selects)
    if store.is_large(*(file for file, _ in copies)):
        store.run(f"CREATE VIEW cells AS {whole}")
    else:
        store.run(f"CREATE TABLE cells AS SELECT * EXCLUDE rowid FROM ({whole})")
