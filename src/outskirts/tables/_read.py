"""From a path, a frame or records to a table."""

from os import PathLike
from pathlib import Path
from typing import Any

from outskirts._core.errors import InputError
from outskirts.tables._folders import list_parts
from outskirts.tables._held import HeldCells
from outskirts.tables._options import ReadOptions
from outskirts.tables._table import Table


def read_table(data: Any, *, n_jobs: int | None = None, **options: Any) -> Table:
    """Read a table as the commands do, and give each column a role.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        A path names delimited text or JSON (also gzipped), a workbook, Parquet or Arrow; a folder
        or pattern of such files with the same columns; or, as "-", standard input.
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    separator, decimal, encoding : str, optional
        The separator, the decimal mark ("." or ",") and the text encoding.
    header : int, optional
        The header's line, from 1, or 0 if there is none.
    footer : int, optional
        How many rows at the end are not data.
    quote : str, optional
        The character around cells that hold a separator, or "none".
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
        from outskirts.tables._load import load_files  # A table in memory needs no DuckDB.

        name = "standard input" if str(data) == "-" else str(data)
        stored = load_files(Path(data), options, n_jobs)
        if not stored.n_rows:
            raise InputError(f"{name} has a header but no data rows.")
        return Table(name, stored, options)
    cells = HeldCells(data)
    if not cells.n_rows:
        raise InputError(f"The {cells.form} has no rows.")
    return Table(f"the {cells.form}", cells, options)


def input_paths(data: Any) -> list[Path]:
    """Give the files that a table is read from, and the folder or pattern that names them."""
    if isinstance(data, Table):
        return getattr(data.cells, "inputs", [])
    if not isinstance(data, str | PathLike):
        return []
    return list(dict.fromkeys([Path(data), *list_parts(Path(data))]))
