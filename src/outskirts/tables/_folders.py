"""The files that a folder or a pattern stands for."""

import fnmatch
import glob
from pathlib import Path
from urllib.parse import unquote

from outskirts._core.errors import InputError

_TABLES = (".csv", ".tsv", ".parquet", ".gz", ".xlsx", ".jsonl", ".ndjson", ".arrow", ".feather")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def list_parts(path: Path) -> list[Path]:
    if path.is_dir():
        files = visible_files(path)
        # Beside other tables, a .json file is likely to describe them.
        for suffixes in (_TABLES, (".json",)):
            if parts := [file for file in files if file.suffix.lower() in suffixes]:
                return parts
        raise InputError(f"The folder {path} holds no CSV, TSV, XLSX, Parquet, Arrow or JSON file.")
    if str(path) == "-" or path.exists():
        return [path]
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return [Path(match) for match in matches]
    raise InputError(f"{path} does not exist.")


def visible_files(folder: Path) -> list[Path]:
    return sorted(
        f for f in folder.rglob("*") if f.is_file() and _is_visible(f.relative_to(folder))
    )


def would_be_read(file: Path, source: Path) -> bool:
    """Tell whether a new file would become a part of a folder or a pattern."""
    file, whole = file.resolve(), source.resolve()
    if source.is_dir():
        inside = file.is_relative_to(whole) and _is_visible(file.relative_to(whole))
        return inside and file.suffix.lower() in _TABLES
    if source.exists() or not glob.has_magic(str(source)):
        return False
    if "**" in source.parts:
        return fnmatch.fnmatchcase(str(file), str(whole).replace("**/", "*"))
    return file.match(str(whole))


def partition_keys(file: Path, source: Path) -> dict[str, str | None]:
    """Give the columns that folders named key=value add, below what the source itself fixes."""
    fixed = source.parts if source.exists() else []
    for name in () if fixed else source.parts:
        if glob.has_magic(name):
            break
        fixed = [*fixed, name]
    pairs = (name.partition("=") for name in file.parts[len(fixed) : -1])
    return {
        unquote(key): None if value in ("", _NO_VALUE) else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def _is_visible(relative: Path) -> bool:
    return not any(name.startswith((".", "_", "~$")) for name in relative.parts)
