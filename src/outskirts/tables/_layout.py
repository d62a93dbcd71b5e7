"""Find the table among a file's first rows: past titles and notes, under its header."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from outskirts._core.errors import InputError
from outskirts.preprocessing.cells import is_missing, is_time, read_amount
from outskirts.tables._options import check_width
from outskirts.tables._splitting import Row, split_rows

HEAD_ROWS = 200

_SEPARATORS = "\t;|,"  # Rarest in ordinary text first, which settles ties.
_DECIMAL_COMMA = re.compile(r"\s*-?\d+(,\d+)?\s*")
_YEAR = re.compile(r"(1[89]|2[01])[0-9][0-9]")
_BRACKETED = re.compile(r"[(\[].*[)\]]|-?")
_UNIT = re.compile(
    r"[a-zµμ°%‰$€£]{1,4}[23²³]?|\S*[/°%µμ²³^·]\S*|deg ?\w*|percent|count|text|string|float|integer"
    r"|(kilo|centi|milli|micro)?(second|minute|hour|day|year|met(er|re)|gram|lit(er|re)|volt|watt)s?",
    re.IGNORECASE,
)
_MOST_PROBED_COLUMNS = 40


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]  # One per column, and empty where the file gives no name.
    header_row: int | None  # Counted from 0, like `first_row`.
    first_row: int


def choose_separator(lines: Sequence[str]) -> str:
    """Pick the separator that splits most lines, and into the steadiest number of cells.

    DuckDB's sniffer is not used: a title or a short row makes it read one column, or skip data.
    """
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return declared[1]
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines

    def merit(separator: str) -> float:
        widths = Counter(len(row) for row in split_rows(lines, separator))
        split = [count for width, count in widths.items() if width > 1]
        return (sum(split) + max(split, default=0)) / max(1, 2 * widths.total())

    best = max(_SEPARATORS, key=merit)
    if lines and best not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return ";"  # One column of numbers, whose commas are decimal marks.
    if merit(best) < 0.5:
        words = [word for line in lines for word in line.split()]
        if merit(" ") > 0.8 and sum(_kind(word) == "value" for word in words) > len(words) / 2:
            return " "
        if merit(best) == 0:
            return ","
    return best


def find_layout(rows: Sequence[Row], header_line: int | None) -> Layout:
    """Find the header and the first data row, unless `header_line` gives it (0 for none)."""
    fills = [sum(map(bool, map(str.strip, row))) for row in rows]
    if not any(fills):
        raise InputError("it is empty")
    check_width(max(map(len, rows)))
    if header_line is None:
        header_row, first_row = _guess_header(rows, fills)
    elif 0 <= header_line <= len(rows):
        header_row, first_row = header_line - 1 if header_line else None, header_line
    else:
        raise InputError(f"the header must lie in the first {len(rows)} lines")

    body = [row for row in rows[first_row:] if any(row)]
    if header_row is None:
        return Layout(("",) * max(map(len, body), default=1), None, first_row)
    header = list(rows[header_row])
    # R leaves its row names out of the header. Any other extra cell is refused when read.
    one_more = all(len(row) == len(header) + 1 and row[-1].strip() for row in body)
    if one_more and len({row[0] for row in body}) == len(body) > 1:
        header.insert(0, "")
    return Layout(tuple(header), header_row, first_row)


def _kind(cell: str) -> str:
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():  # Most cells, and quickly told.
        return "value"
    if is_missing(cell, among_numbers=True):
        return "blank"
    amount = read_amount(cell, ".") or read_amount(cell, ",")
    return "value" if amount or is_time(cell) or cell.strip("+- ").lower() == "inf" else "word"


def _guess_header(rows: Sequence[Row], fills: list[int]) -> tuple[int | None, int]:
    """Give the header's row and the first data row. A header has words above columns of values."""
    usual_fill = sorted(fill for fill in fills if fill)[sum(map(bool, fills)) * 3 // 4]
    used = [i for i, row in enumerate(rows) if fills[i] and not _is_remark(row)] or [0]
    probed = sorted({j for i in used[-5:] for j, cell in enumerate(rows[i]) if cell.strip()})
    probed = probed[:: -(-len(probed) // _MOST_PROBED_COLUMNS) or 1]
    kinds = {i: [_kind(rows[i][j]) if j < len(rows[i]) else "blank" for j in probed] for i in used}
    tallies = [
        Counter(column) for column in zip(*(kinds[i] for i in used[1:] or used), strict=True)
    ]
    valued = [j for j, tally in enumerate(tallies) if tally["value"] >= max(1, tally["word"])]
    worded = sorted(set(range(len(tallies))) - set(valued))

    def count(i: int, kind: str) -> int:
        return sum(kinds[i][j] == kind for j in valued)

    # A title or a note fills few cells; a short data row may too, but then words do not lead it.
    full = [i for i in used if fills[i] > usual_fill / 2] or used
    if not valued:
        return full[0], full[0] + 1
    first_data = next((i for i in full if count(i, "value") and not count(i, "word")), full[-1] + 1)
    above = [i for i in full if i < first_data and count(i, "word")]
    if not above:
        top = full[0]
        if _is_numeric_header(rows[top], [rows[i] for i in full[1:]], [probed[j] for j in valued]):
            return top, top + 1
        return None, next((i for i in used if not count(i, "word") and count(i, "value")), top)

    def promise(i: int) -> tuple[bool, int, int, int]:
        names = {cell.strip() for cell in rows[i]} - {""}
        in_last_block = all(fills[i : above[-1]])
        return not _is_units(rows[i]), count(i, "word"), in_last_block, len(names)

    header = max(above, key=promise)
    below = header + 1
    if below in kinds and not count(below, "value"):
        cells = [rows[below][j].strip() if j < len(rows[below]) else "" for j in probed]
        # A word where the others have words, such as a town's name, makes it a data row.
        unlabelled = all(
            _is_units([cells[j]]) or cells[j].lower() in ("unit", "units") for j in worded
        )
        words = [cells[j] for j in valued if kinds[below][j] == "word"]
        units = sum(bool(_UNIT.fullmatch(word) or _is_units([word])) for word in words)
        below += (unlabelled and units > len(words) / 2) or _is_units(rows[below])
    return header, below


def _is_remark(row: Row) -> bool:
    return row[0].startswith(("sep=", "```")) or (row[0].startswith("#") and not any(row[1:]))


def _is_units(row: Row) -> bool:
    return all(_BRACKETED.fullmatch(cell.strip()) for cell in row)


def _is_numeric_header(row: Row, body: list[Row], valued: list[int]) -> bool:
    """Recognise values that name columns, such as years or 0, 1, 2, above rows that are not so."""

    def picked(cells: Row) -> Row:
        return [cells[j].strip() for j in valued if j < len(cells) and cells[j].strip()]

    def are_dates(cells: Row) -> bool:
        return len(cells) > 1 and all(map(is_time, cells))

    def are_years(cells: Row) -> bool:
        rising = sorted(set(cells))
        in_order = len(cells) > 1 and cells in (rising, rising[::-1])
        return in_order and all(_YEAR.fullmatch(cell) for cell in cells)

    def count_up(cells: Row) -> bool:
        tail = [cell.strip() for cell in cells if cell.strip()][-4:]
        ends = range(len(cells) - 1, len(cells) + 1 + (len(tail) > 3))  # From 0, or from 1.
        return len(tail) > 1 and any(
            tail == list(map(str, range(end - len(tail), end))) for end in ends
        )

    def rare(test: Callable[[Row], bool]) -> bool:
        return sum(map(test, body)) <= len(body) / 10

    if count_up(row):
        return rare(lambda r: all(cell.isdecimal() and len(cell) == len(row[-1]) for cell in r))
    if are_years(picked(row)):
        return rare(lambda r: are_years(picked(r)))
    return are_dates(picked(row)) and rare(lambda r: are_dates(picked(r)))
