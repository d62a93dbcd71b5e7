"""The DuckDB database that holds a table's cells, on disk if need be, so memory stays flat."""

import glob
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
from numpy.typing import NDArray

from outskirts._core.threads import thread_count
from outskirts.tables._cells import Rows

_HELD_BYTES = 30_000_000
_GROUP_CELLS, _GROUP_BYTES = 2**19, 2**24
_VECTOR_ROWS = 2048  # DuckDB works on this many at a time.
_MANY_COLUMNS, _MOST_MASKED_ROWS = 128, 100_000


def literal(text: object) -> str:
    """Quote any text for SQL."""
    pieces = ["'" + piece.replace("'", "''") + "'" for piece in str(text).split("\0")]
    return pieces[0] if len(pieces) == 1 else f"({' || chr(0) || '.join(pieces)})"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def file_literal(path: Path) -> str:
    """Quote a path so that DuckDB takes it as one local file, never a pattern or an address."""
    return literal(glob.escape(str(path.resolve())))


def parquet_source(*files: Path) -> str:
    return f"read_parquet([{', '.join(map(file_literal, files))}], hive_partitioning = false)"


class Store:
    """The table `cells` has columns c0, c1, ... and its `rowid` is a data row's position."""

    def __init__(self, n_jobs: int | None = None) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="outskirts-")
        self.folder, self._numbers = Path(scratch.name), count()
        self.width = self.row_bytes = 0
        self._referred: Path | None = None
        self.connection = duckdb.connect(
            config={
                "temp_directory": str(self.folder / "spill"),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self.run("SET enable_progress_bar = false")
        if n_jobs is not None:  # DuckDB's own count of the cores also respects a container's quota.
            self.run(f"SET threads = {thread_count(n_jobs)}")
        ((self.threads,),) = self.run("SELECT current_setting('threads')")
        weakref.finalize(self, _close, self.connection, scratch)

    def new_file(self) -> Path:
        return self.folder / str(next(self._numbers))

    def make_room(self, width: int, row_bytes: int = 0) -> None:
        """Limit the memory: each thread needs buffers, blocks for each column, and some rows."""
        self.width, self.row_bytes = max(self.width, width), max(self.row_bytes, row_bytes)
        each = 48 + 2 * self.width + 12 * _VECTOR_ROWS * self.row_bytes // 2**20
        self.run(f"SET memory_limit = '{64 + self.threads * each}MB'")

    def group_rows(self, cells: int = _GROUP_CELLS) -> int:
        """Give the length of a Parquet row group, which is written from memory."""
        rows = min(cells // max(8, self.width), _GROUP_BYTES // (self.row_bytes + 1))
        return max(_VECTOR_ROWS, rows)

    def is_large(self, *files: Path) -> bool:
        """Allow more for thousands of columns, which are very slow to write as Parquet."""
        return sum(file.stat().st_size for file in files) > _HELD_BYTES * max(1, self.width / 1000)

    def hold(self, query: str, origin: Path) -> None:
        """Make `cells` from a query. Parquet is twice as quick as a table that spills."""
        if self.is_large(origin):
            self.refer(self.spill(query), "*")
        else:
            self.run(f"CREATE TABLE cells AS {query}")

    def spill(self, query: str) -> Path:
        file = self.new_file()
        self.run(
            f"COPY ({query}) TO {literal(file)} (FORMAT parquet, COMPRESSION uncompressed, "
            f"ROW_GROUP_SIZE {self.group_rows()}, DICTIONARY_SIZE_LIMIT 0, "
            "WRITE_BLOOM_FILTER false)"
        )
        return file

    def refer(self, file: Path, select: str) -> None:
        """Let a Parquet file stand for `cells`."""
        source = parquet_source(file)
        self.run(f"CREATE VIEW cells AS SELECT {select}, file_row_number AS rowid FROM {source}")
        self._referred = file

    def drop(self) -> None:
        """Remove `cells`, and the file behind it if that is the store's own."""
        file, self._referred = self._referred, None
        self.run(f"DROP {'VIEW' if file else 'TABLE'} cells")
        if file and file.parent == self.folder:
            file.unlink()

    def count(self) -> int:
        return self.run("SELECT count(*) FROM cells")[0][0]

    def types(self) -> list[str]:
        """Give the type of each column of `cells`."""
        whole = self.connection.sql("FROM cells")
        return [
            str(kind)
            for name, kind in zip(whole.columns, whole.types, strict=True)
            if name != "rowid"
        ]

    def run(self, statement: str) -> list[tuple]:
        return self.connection.execute(statement).fetchall()

    def fetch(
        self, wanted: Sequence[tuple[str, str]], rows: Rows, table: str = "cells"
    ) -> list[NDArray]:
        """Evaluate (column, template) pairs on a range or a sorted list of rows.

        A template has `{0}` for the column, and must not give NULL.
        """
        if not wanted:
            return []
        types = {}
        if len(wanted) >= _MANY_COLUMNS:
            whole = self.connection.sql(f"FROM {table}")
            types = dict(zip(whole.columns, map(str, whole.types), strict=True))
        alike = defaultdict(list)
        for i, (column, template) in enumerate(wanted):
            alike[template, types.get(column)].append(i)
        arrays: dict[int, NDArray] = {}
        with self.selection(rows, table) as source:
            # Planning is slow for thousands of expressions, so like columns pass through one.
            for (template, _), members in alike.items():
                if len(members) >= _MANY_COLUMNS:
                    columns = ", ".join(wanted[i][0] for i in members)
                    lists = f"SELECT [{columns}] AS line FROM {source}"
                    cells = f"SELECT unnest(line) AS cell FROM ({lists})"
                    (flat,) = self._arrays(f"SELECT {template.format('cell')} FROM ({cells})")
                    arrays |= zip(members, flat.reshape(-1, len(members)).T.copy(), strict=True)
            if rest := [i for i in range(len(wanted)) if i not in arrays]:
                select = ", ".join(f"{wanted[i][1].format(wanted[i][0])} AS v{i}" for i in rest)
                arrays |= zip(rest, self._arrays(f"SELECT {select} FROM {source}"), strict=True)
        return [arrays[i] for i in range(len(wanted))]

    def _arrays(self, query: str) -> list[NDArray]:
        return list(self.connection.execute(query).fetchnumpy().values())

    @contextmanager
    def selection(self, rows: Rows, table: str = "cells") -> Iterator[str]:
        """Give a FROM clause for these rows of a table, in order."""
        if isinstance(rows, slice):
            yield f"{table} WHERE rowid >= {rows.start} AND rowid < {rows.stop}"
        elif self.width >= _MANY_COLUMNS and len(rows) and rows[-1] < _MOST_MASKED_ROWS:
            # A join and a sort take gigabytes for thousands of columns. A plain filter keeps order.
            mask = np.full(rows[-1] + 2, b"0")
            mask[rows] = b"1"
            place = f"least({table}.rowid, {len(mask) - 1})::INTEGER"
            yield f"{table} WHERE get_bit('{mask.tobytes().decode()}'::BIT, {place}) = 1"
        else:
            with self.view("picked", {"position": rows}):
                yield f"{table} SEMI JOIN picked ON {table}.rowid = position ORDER BY {table}.rowid"

    @contextmanager
    def view(self, name: str, columns: dict[str, NDArray]) -> Iterator[None]:
        self.connection.register(name, {k: np.ascontiguousarray(v) for k, v in columns.items()})
        try:
            yield
        finally:
            self.connection.unregister(name)


def _close(connection: duckdb.DuckDBPyConnection, scratch: tempfile.TemporaryDirectory) -> None:
    connection.close()
    scratch.cleanup()
