"""Open a text file or a workbook as rows of text."""

import csv
import gzip
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import charset_normalizer

from outskirts._core.errors import InputError
from outskirts.tables._layout import Row, choose_separator, split_rows
from outskirts.tables._options import (
    FREELY_UNPACKED_BYTES,
    MOST_LINE_BYTES,
    MOST_UNPACKED_RATIO,
    ReadOptions,
)

HEAD_ROWS = 200
_BLOCK = 2**18
_SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Iterator[tuple[int, Row]]]  # Each with the line on which it starts.
    description: str
    separator: str = ""  # Empty for a workbook.
    utf8_path: Path | None = None  # Set when DuckDB can read the file as it is.


def plain_file(path: Path, scratch: Path) -> Path:
    """Give a file that can be read many times: a copy, for a pipe or a gzipped file."""
    if str(path) == "-" or not path.is_file():
        piped = scratch.with_suffix(".piped")
        pipe = sys.stdin.buffer if str(path) == "-" else path.open("rb")
        with pipe, piped.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        path = piped
    if not signature(path).startswith(b"\x1f\x8b"):
        return path
    with path.open("rb") as file, gzip.open(file) as packed, scratch.open("wb") as copy:
        while block := packed.read(_BLOCK):
            copy.write(block)
            _check_unpacked_size(copy.tell(), file.tell())
    return scratch


def signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def open_text(path: Path, options: ReadOptions) -> Source:
    encoding = options.encoding or _encoding(path)

    def lines() -> Iterator[str]:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MOST_LINE_BYTES), "")):
                if len(line) == MOST_LINE_BYTES:
                    raise InputError(f"line {number + 1} is over the limit of {len(line):,} bytes")
                yield line if number else line.removeprefix("\ufeff")

    separator = options.separator or choose_separator(list(islice(lines(), HEAD_ROWS)))

    def rows() -> Iterator[tuple[int, Row]]:
        reader, line = split_rows(lines(), separator, strict=True), 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1  # type: ignore[attr-defined]
        except csv.Error as error:
            raise InputError(
                f"line {line} has a stray quote or too long a cell ({error})"
            ) from error

    direct = encoding in ("ascii", "utf_8") and separator != " "
    kind = _SEPARATOR_NAMES.get(separator, repr(separator))
    description = f"{kind}-separated {encoding.replace('ascii', 'utf_8').replace('_', '-')} text"
    return Source(rows, description, separator, path if direct else None)


def open_workbook(path: Path, options: ReadOptions) -> Source:
    """Open the chosen sheet, or else the one with the most rows."""
    import python_calamine

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        _check_unpacked_size(unpacked, path.stat().st_size)
    try:
        with path.open("rb") as file, python_calamine.load_workbook(file) as book:
            names = book.sheet_names
            if options.sheet is not None:
                by_position = {str(position): name for position, name in enumerate(names, 1)}
                known = by_position | {name.casefold(): name for name in names}
                if str(options.sheet).casefold() not in known:
                    raise InputError(f'it has no sheet "{options.sheet}", only {", ".join(names)}')
                names = [known[str(options.sheet).casefold()]]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = max(sheets, key=lambda sheet: sheet.height)
            grid = sheet.to_python()
    except python_calamine.CalamineError as error:
        raise InputError(f"it is not a workbook that can be opened ({error})") from error

    def rows() -> Iterator[tuple[int, Row]]:
        first_line = sheet.start[0] + 1 if sheet.start else 1
        yield from ((line, []) for line in range(1, first_line))
        yield from enumerate(([_cell_text(cell) for cell in row] for row in grid), first_line)

    return Source(rows, f'sheet "{sheet.name}"')


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _encoding(path: Path) -> str:
    """Name the encoding, judged on the first block that is not plain ASCII."""
    with path.open("rb") as file:
        while (block := file.read(_BLOCK)) and b"\0" not in block:
            block += file.readline(MOST_LINE_BYTES)  # Stop between two characters.
            if not block.isascii():
                break
    match = charset_normalizer.from_bytes(block).best()
    if match is None:
        raise InputError("it is not text, a workbook or Parquet (if it is text, pass --encoding)")
    return match.encoding


def _check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > max(FREELY_UNPACKED_BYTES, MOST_UNPACKED_RATIO * packed):
        raise InputError(f"it unpacks to over {MOST_UNPACKED_RATIO} times its size, the limit")
