"""Split delimited text into rows, so that a stray quote swallows none."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias

from outskirts._core.errors import InputError
from outskirts.preprocessing.cells import is_missing, is_number
from outskirts.tables._options import MOST_CELL_CHARACTERS, MOST_LINE_BYTES
from outskirts.tables._unpack import undecodable

Row: TypeAlias = list[str]


def read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MOST_LINE_BYTES), ""), 1):
                if len(line) == MOST_LINE_BYTES:
                    raise InputError(f"line {number} is over the limit of {len(line):,} bytes")
                yield line
    except UnicodeDecodeError as error:
        raise undecodable(path, "utf-8") from error


def split_rows(
    lines: Iterable[str], separator: str, quote: str = '"', *, strict: bool = False
) -> Iterator[Row]:
    """Split text into rows. A space as the separator stands for any run of blanks."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_CHARACTERS))
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    return csv.reader(
        lines,
        delimiter=separator,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=separator == " ",
        strict=strict,
    )


@dataclass
class Splitter:
    """Gives a file's rows, each with the line on which it starts."""

    path: Path
    separator: str
    quote: str  # Empty if nothing is quoted.
    mends: bool  # Whether a quote that cannot be one is read as a letter.
    mended: set[int] = field(default_factory=set)  # The lines where that was done.

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        source, taken, again = read_lines(self.path), list[str](), deque[str]()

        def lines() -> Iterator[str]:
            while text := again.popleft() if again else next(source, ""):
                taken.append(text)
                yield text

        line, width, rows = 1, 0, split_rows(lines(), self.separator, self.quote, strict=True)
        while True:
            taken.clear()
            try:
                row = next(rows)
                if self.mends and len(taken) > 1 and self._are_rows(taken):
                    raise csv.Error
            except StopIteration:
                return
            except csv.Error as error:
                row = self._split_alone(taken[0])
                if not self.mends or len(row) < width or len(taken[0]) > MOST_CELL_CHARACTERS:
                    raise InputError(
                        f"line {line} has a stray quote, or too long a cell. If quotes are only "
                        "letters in this file, pass --quote none"
                    ) from error
                self.mended.add(line)
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                rows = split_rows(lines(), self.separator, self.quote, strict=True)
            yield line, row
            line, width = line + len(taken), len(row) or width

    def _split_alone(self, line: str) -> Row:
        """Split one line, in which only a quote at both ends of a cell counts."""
        mark = re.escape(self.separator)
        cell = rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}'
        found = re.findall(cell, line.rstrip("\r\n") + self.separator)
        return [quoted.replace('""', '"') or bare for quoted, bare in found]

    def _are_rows(self, lines: list[str]) -> bool:
        """Tell whether the lines of one quoted cell each have the cells and numbers of a row."""
        first, *others = (self._split_alone(line) for line in lines if line.strip())
        if len(first) < 2 or any(len(row) != len(first) for row in others):
            return False
        numbers = [j for j, cell in enumerate(first) if is_number(cell)]
        cells = [row[j] for row in others for j in numbers]
        alike = sum(is_number(cell) or is_missing(cell, among_numbers=True) for cell in cells)
        return alike > len(cells) / 2 if cells else self.separator == "\t"
