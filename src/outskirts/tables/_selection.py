"""The query that gives a job's rows, with each cell as it came."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import is_missing
from outskirts.tables._added import Added, HeldAdded, StoredAdded
from outskirts.tables._held import HeldCells
from outskirts.tables._names import added_names
from outskirts.tables._store import Store, identifier, literal
from outskirts.tables._stored import StoredCells
from outskirts.tables._table import Table
from outskirts.tables._types import MIXED, hold_columns, text_sql

# A plus sign or a leading zero marks a code, and a double holds only 15 digits for sure.
_CODE = r"^ *(\+|-?0\d|-?\d{16})"
_MOST_MISSING_WORDS = 20


@dataclass(frozen=True)
class Field:
    """One column to write."""

    name: str
    sql: str
    type: str
    from_csv: bool = False  # A formula in it was already one in the input.

    @property
    def plain_sql(self) -> str:
        """Give the cell in a type that every format has."""
        return text_sql(self.sql, MIXED) if self.type == MIXED else self.sql


@dataclass(frozen=True)
class Selection:
    store: Store
    fields: list[Field]
    source: str  # A FROM clause.
    n_rows: int

    def query(self) -> str:
        select = ", ".join(f"{f.plain_sql} AS {identifier(f.name)}" for f in self.fields)
        return f"SELECT {select} FROM {self.source}"


def select_columns(columns: dict[str, NDArray]) -> Selection:
    added = StoredAdded(Store())
    added.store.make_room(len(columns))
    added.append(columns)
    size = len(next(iter(columns.values())))
    return Selection(added.store, _added_fields(added, added.names), "added", size)


@contextmanager
def select_rows(
    table: Table, rows: Indices | None, added: Added | None, *, as_text: bool
) -> Iterator[Selection]:
    """Select a sorted list of rows, or all with the `added` columns, for text or a typed format."""
    cells: Any = table.cells
    store = cells.store if isinstance(cells, StoredCells) else _copied(cells)
    from_csv = all(stretch.separator for stretch in cells.stretches)
    names = cells.header if as_text and any(cells.header) else table.names
    fields = [
        Field(name, f"c{j}", kind, from_csv and cells.kind(j) == "text")
        for j, (name, kind) in enumerate(zip(names, store.types(), strict=True))
    ]
    if not as_text:
        fields = [
            _as_numbers(field, spec, table, store)
            if field.from_csv or field.type == MIXED
            else field
            for field, spec in zip(fields, table.specs, strict=True)
        ]
    if added is None:
        with store.selection(slice(0, len(table)) if rows is None else rows) as source:
            yield Selection(store, fields, source, len(table if rows is None else rows))
        return
    if isinstance(added, HeldAdded):
        held, added = added, StoredAdded(store)
        added.append(held.columns)
    assert isinstance(added, StoredAdded)
    fields += _added_fields(added, added_names(table.names, added.names))
    source = f"cells POSITIONAL JOIN added WHERE cells.rowid < {len(table)}"
    yield Selection(store, fields, source, len(table))


def _added_fields(added: StoredAdded, names: Sequence[str]) -> list[Field]:
    return [Field(name, f"a{j}", added.types[j]) for j, name in enumerate(names)]


def _copied(cells: HeldCells) -> Store:
    store = Store()
    if cells.frame is None:
        hold_columns(store, cells.columns)
        return store
    names = {name: f"c{j}" for j, name in enumerate(cells.frame.columns)}
    store.run("SET pandas_analyze_sample = 1000000000")  # Judge a type by every cell.
    store.connection.register("held", cells.frame.rename(names).to_native())
    store.run("CREATE TABLE cells AS FROM held")
    return store


def _as_numbers(field: Field, spec: ColumnSpec, table: Table, store: Store) -> Field:
    """Store text as numbers where that changes no cell, so that 007 and 1.10 beside 1.1 stay."""
    if spec.role not in ("number", "id") or not spec.numeric:
        return field
    rows = f"FROM cells WHERE rowid < {len(table)}"

    def holds_only(test: str, cell: str) -> bool:
        odd = f"SELECT {cell} AS cell {rows} AND {cell} IS NOT NULL AND NOT coalesce({test}, false)"
        words = store.run(f"SELECT DISTINCT cell FROM ({odd}) LIMIT {_MOST_MISSING_WORDS}")
        few = len(words) < _MOST_MISSING_WORDS
        return few and all(is_missing(word, among_numbers=True) for (word,) in words)

    if field.type == MIXED:
        only_stored = holds_only("false", f"{field.sql}.stored_text")
        return Field(field.name, f"{field.sql}.stored_number", "DOUBLE") if only_stored else field
    if holds_only(f"TRY_CAST({field.sql} AS BIGINT)::VARCHAR = {field.sql}", field.sql):
        return Field(field.name, f"TRY_CAST({field.sql} AS BIGINT)", "BIGINT")
    text = _with_decimal_points(field.sql, table.marks_by_row(spec))
    number = f"TRY_CAST({text} AS DOUBLE)"
    code = f"(regexp_matches({field.sql}, {literal(_CODE)}) OR contains({field.sql}, '_'))"
    if not holds_only(f"isfinite({number}) AND NOT {code}", field.sql):
        return field
    # A last 0 is only padding if no other fraction is shorter.
    places = f"strlen({text}) - strpos({text}, '.')"
    fractions = f"contains({text}, '.') AND NOT contains({text}, 'e') AND NOT contains({text}, 'E')"
    ((padded,),) = store.run(
        f"SELECT max({places}) {rows} AND ends_with({field.sql}, '0') AND {fractions}"
    )
    if (padded or 0) > 1 and store.run(
        f"SELECT 1 {rows} AND {places} < {padded} AND {fractions} LIMIT 1"
    ):
        return field
    return Field(field.name, number, "DOUBLE")


def _with_decimal_points(cell: str, marks: list[tuple[int, str]]) -> str:
    spelt = {".": cell, ",": f"translate({cell}, ',.', '.?')", "?": f"translate({cell}, '.', '?')"}
    if len(marks) == 1:
        return spelt[marks[0][1]]
    return f"CASE {' '.join(f'WHEN cells.rowid < {end} THEN {spelt[m]}' for end, m in marks)} END"
