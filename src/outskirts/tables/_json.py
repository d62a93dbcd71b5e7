"""Load JSON and JSON Lines. A number stays a number, and a text stays text."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from outskirts._core.errors import InputError
from outskirts.preprocessing.typed import TypedColumn, record_columns
from outskirts.tables._options import MOST_LINE_BYTES, check_width
from outskirts.tables._part import Part
from outskirts.tables._store import Store, file_literal, identifier, literal
from outskirts.tables._types import hold_columns, mixed_sql
from outskirts.tables._unpack import signature

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?P<list>\[\s*)?(?:\{\s*["}]|(?(list)\]|(?!)))')


def is_json(file: Path) -> bool:
    return _START.match(signature(file, 1024)) is not None


def load_json(store: Store, file: Path) -> Part:
    """Read a list of records, one record on each line, or one object that holds the table."""
    if signature(file, 3) == b"\xef\xbb\xbf":
        file = _without_mark(file, store.new_file())
    if signature(file, 1024).lstrip().startswith(b"["):
        return _load_records(store, file, "JSON", "array")
    if _has_lines(file):
        try:
            return _load_records(store, file, "JSON Lines", "newline_delimited")
        except duckdb.InvalidInputException:  # Its own message names the wrong line.
            with file.open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    if line.strip() and not _is_record(line):
                        raise InputError(f"line {number} is not a JSON object") from None
            raise
    try:
        columns = _columns_in(json.loads(file.read_bytes()))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error})") from error
    check_width(len(columns))
    hold_columns(store, columns)
    return Part(tuple(column.name for column in columns), "JSON", store.count())


def _has_lines(file: Path) -> bool:
    with file.open("rb") as lines:
        filled = (line for line in lines if line.strip())
        first, second = next(filled), next(filled, None)
    return second is not None and _is_record(first)


def _is_record(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _without_mark(file: Path, copy: Path) -> Path:
    with file.open(encoding="utf-8-sig") as text, copy.open("w", encoding="utf-8") as plain:
        plain.writelines(text)
    return copy


def _load_records(store: Store, file: Path, description: str, form: str) -> Part:
    """Stream the records. DuckDB's own guess at their types would turn texts into dates."""
    settings = (
        f"format = '{form}', maximum_object_size = {MOST_LINE_BYTES}, "
        "compression = 'uncompressed', hive_partitioning = false"
    )
    records = f"read_json_objects({file_literal(file)}, {settings})"
    # The whole's structure is found in memory, so it gets just one record of each shape.
    numbered = f"SELECT json, row_number() OVER () AS place FROM {records}"
    examples = (
        f"SELECT any_value(json) AS example, max(strlen(json)) AS size FROM ({numbered}) "
        "GROUP BY json_structure(json) ORDER BY min(place)"
    )
    ((found, size),) = store.run(
        f"SELECT json_group_structure(example), coalesce(max(size), 0) FROM ({examples})"
    )
    if not isinstance(structure := json.loads(found or "null"), dict):
        raise InputError("it must hold records, each an object of names and values")
    check_width(len(structure))
    store.make_room(len(structure), size)
    columns = ", ".join(f"{literal(n)}: {literal(_sql_type(t))}" for n, t in structure.items())
    source = f"read_json({file_literal(file)}, {settings}, records = true, columns = {{{columns}}})"
    select = ", ".join(f"{_field(*pair)} AS c{j}" for j, pair in enumerate(structure.items()))
    store.hold(f"SELECT {select} FROM {source}", file)
    return Part(tuple(structure), description, store.count())


def _sql_type(structure: Any) -> str:
    if isinstance(structure, dict):
        fields = (f"{identifier(name)} {_sql_type(kind)}" for name, kind in structure.items())
        return f"STRUCT({', '.join(fields)})"
    if isinstance(structure, list):
        return f"{_sql_type(structure[0])}[]"
    # Whole numbers of both signs are called HUGEINT, which Parquet would hold as floats.
    return {"NULL": "VARCHAR", "HUGEINT": "BIGINT"}.get(structure, structure)


def _field(name: str, structure: Any) -> str:
    cell = identifier(name)
    if structure != "JSON":
        return cell
    is_number = f"json_type({cell}) IN ('DOUBLE', 'BIGINT', 'UBIGINT')"
    return mixed_sql(f"if({is_number}, {cell}, NULL)", f"if({is_number}, NULL, {cell} ->> '$')")


def _columns_in(whole: dict[str, Any]) -> list[TypedColumn]:
    """Find the table in one object: under a key, as pandas writes it, by column, or one record."""
    values = list(whole.values())
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        with suppress(TypeError, ValueError):
            return record_columns(
                [dict(zip(whole["columns"], r, strict=True)) for r in whole["data"]]
            )
    tables = [
        v for v in values if v and isinstance(v, list) and all(isinstance(r, dict) for r in v)
    ]
    if len(tables) > 1:
        raise InputError("it holds several lists of records. Save the one that you want alone")
    if tables:
        return record_columns(tables[0])
    if all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
        return [TypedColumn(name, column) for name, column in whole.items()]
    if all(isinstance(column, dict) and column.keys() == values[0].keys() for column in values):
        return [TypedColumn(n, [column[key] for key in values[0]]) for n, column in whole.items()]
    return record_columns([whole])
