"""What the store's column types mean, and how to read each as text or as numbers."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts.preprocessing.typed import Kind, TypedColumn
from outskirts.tables._store import Store

# A column in which some cells are stored numbers, and others are text.
MIXED = "STRUCT(stored_number DOUBLE, stored_text VARCHAR)"

_NUMBERS = ("INT", "INTEGER", "FLOAT", "DOUBLE")


def kind_of(sql_type: str) -> Kind:
    if sql_type == MIXED:
        return "mixed"
    if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "BLOB")):
        return "nested"
    if sql_type.endswith(_NUMBERS) or sql_type.startswith(("DECIMAL", "INTERVAL")):
        return "number"
    if sql_type.startswith(("DATE", "TIME")):
        return "time"
    return "category" if sql_type.startswith(("BOOLEAN", "ENUM")) else "text"


def mixed_sql(number: str, text: str) -> str:
    both = f"struct_pack(stored_number := ({number})::DOUBLE, stored_text := ({text})::VARCHAR)"
    return f"if({number} IS NULL AND {text} IS NULL, NULL, {both})"


def text_sql(cell: str, sql_type: str) -> str:
    """Spell a cell as `as_text` does, so that 3.0 is the level 3."""
    if sql_type == MIXED:
        return f"coalesce(({cell}).stored_text, {text_sql(f'({cell}).stored_number', 'DOUBLE')})"
    if sql_type in ("FLOAT", "DOUBLE"):
        return f"regexp_replace(nullif({cell}, 'nan')::VARCHAR, '\\.0$', '')"
    return f"{cell}::VARCHAR"


def number_sql(cell: str, sql_type: str, mark: str) -> str:
    """Read stored numbers and, given a decimal mark, plain text. All else is NULL."""
    if sql_type == MIXED:
        text = number_sql(f"({cell}).stored_text", "VARCHAR", mark)
        return f"coalesce(({cell}).stored_number, {text})"
    if sql_type == "INTERVAL":
        return f"epoch({cell})"
    if kind_of(sql_type) == "number":
        return f"{cell}::DOUBLE"
    if not mark:
        return "NULL::DOUBLE"
    # DuckDB would skip an underscore. With decimal commas, a point may mark thousands.
    if mark == ",":
        return f"TRY_CAST(translate({cell}::VARCHAR, ',._', '.??') AS DOUBLE)"
    return f"if(contains({cell}::VARCHAR, '_'), NULL, TRY_CAST({cell}::VARCHAR AS DOUBLE))"


def hold_columns(store: Store, columns: Sequence[TypedColumn]) -> None:
    """Make the store's `cells` from Python values, each with its own type."""
    arrays, select = {}, []
    for j, column in enumerate(columns):
        if column.kind == "mixed":
            is_text = np.isinf(column.numbers)
            arrays[f"n{j}"] = np.where(is_text, np.nan, column.numbers)
            arrays[f"c{j}"] = np.where(is_text, column.texts, np.array(None))
            select.append(f"{mixed_sql(f'n{j}', f'c{j}')} AS c{j}")
        else:
            arrays[f"c{j}"] = _array(column)
            select.append(f"c{j}")
    store.run("RESET memory_limit")  # These cells are in memory already.
    store.run("SET pandas_analyze_sample = 1000000000")  # Judge a type by every cell.
    with store.view("held", arrays):
        store.run(f"CREATE TABLE cells AS SELECT {', '.join(select)} FROM held")


def _array(column: TypedColumn) -> NDArray[Any]:
    cells = [
        cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in column.objects
    ]
    types = set(map(type, cells)) - {type(None)}
    if column.kind == "number" and types not in ({int}, {Decimal}, {timedelta}):
        return column.numbers
    if column.kind == "text":
        return np.where(column.texts == "", np.array(None), column.texts)
    return np.fromiter(cells, object)
