"""Which lines under a header are not data, and why."""

import re
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any

from outskirts.preprocessing.cells import fold, is_number, is_time, read_number
from outskirts.tables._layout import Layout
from outskirts.tables._part import Part
from outskirts.tables._splitting import Row
from outskirts.tables._store import literal

EMPTY, COMMENT, REPEAT = "empty", "comment", "repeated header"
TAIL_ROWS = 50

_COMPARED_NAMES = 10
_MOST_CLOSING_ROWS = 10
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?")
_MEAN = re.compile(r"(mean|average):?")
_NOTE = re.compile(r"\W+|(sources?|notes?|quelle)\b.*|[*©(].*|[^:]+: .*")


def why_skipped(row: Sequence[Any], header: tuple[str, ...]) -> str:
    """Tell an empty row, a comment or the header again from a data row, which gets no reason."""
    if not any(str(cell).strip(" ") for cell in row[1:]):
        first = str(row[0]) if row else ""
        if not first.strip(" "):
            return EMPTY
        return COMMENT if first.startswith("# ") else REPEAT if (first,) == header else ""
    names = header[:_COMPARED_NAMES]
    return REPEAT if tuple(row[: len(names)]) == names and _has_words(names) else ""


def why_skipped_sql(header: tuple[str, ...]) -> str:
    """Say `why_skipped` in SQL, with a first test that settles nearly every row."""
    names = header[:_COMPARED_NAMES]
    same = " AND ".join(f"coalesce(c{j}, '') = {literal(name)}" for j, name in enumerate(names))
    filled = f"if({same}, '{REPEAT}', '')" if _has_words(names) else "''"
    cases = [
        f"WHEN coalesce(trim(c0, ' '), '') = '' THEN '{EMPTY}'",
        f"WHEN starts_with(c0, '# ') THEN '{COMMENT}'",
    ]
    if len(header) == 1:
        return f"CASE {' '.join(cases)} WHEN {same} THEN '{REPEAT}' ELSE '' END"
    rest = ", ".join(f"c{j}" for j in range(1, len(header)))
    first = f"WHEN c1 >= '!' THEN {filled} WHEN trim(concat({rest}), ' ') <> '' THEN {filled}"
    return f"CASE {first} {' '.join(cases)} ELSE '' END"


def skip_opening(part: Part, layout: Layout, head: Sequence[tuple[int, Row]]) -> None:
    """Account for the rows before the data, and say where the header was found."""
    if layout.header_row is None:
        part.description += ", no header"
    else:
        line = head[layout.header_row][0]
        part.description += f", header on line {line}"
        for units_line, units in head[layout.header_row + 1 : layout.first_row]:
            part.skipped["units"] += 1
            part.notes.append(
                f'Line {units_line}, "{_shown(units)}", was taken for units and left out '
                f"(--header {line} keeps it)."
            )
    top = layout.first_row if layout.header_row is None else layout.header_row
    part.skipped["above the table"] += head[top][0] - 1


def skip_closing(part: Part, tail: Sequence[Row], given: int | None) -> None:
    """Leave out the `given` number of last rows, or else the totals and notes among the `tail`."""
    count = 0
    if given is None:
        body = tail[: max(len(tail) // 2, len(tail) - _MOST_CLOSING_ROWS)]
        while body and count < len(tail) - len(body) and _is_closing(tail[-1 - count], body):
            count += 1
        part.notes += [
            f'The closing line "{_shown(row)}" is not data, and was left out (--footer 0 keeps it).'
            for row in tail[len(tail) - count :]
        ]
    count = min(given or count, part.n_rows)
    part.n_rows -= count
    part.skipped["closing"] += count


def _is_closing(row: Row, body: Sequence[Row]) -> bool:
    """Ask for more than a label: a town may be called Total, and its row may be empty."""
    place, label = next((j, cell) for j, cell in enumerate(row) if cell.strip(" "))
    above = [other[place] for other in body]
    if label in above or _is_value(label):
        return False
    name, among_values = fold(label), sum(map(_is_value, above)) > len(above) / 2
    if len(row) > 1 and place == 0 and not any(cell.strip() for cell in row[1:]):
        sentence = len(label) > 2 * max(map(len, above)) and label.count(" ") > 2
        return bool(among_values or sentence or _NOTE.fullmatch(name) or _TOTAL.fullmatch(name))
    total, mean = _TOTAL.fullmatch(name), _MEAN.fullmatch(name)
    if among_values or not (total or mean):
        return bool(total or mean)
    figures = [
        (figure, column)
        for j, cell in enumerate(row)
        if (figure := read_number(cell, ".")) is not None
        if (column := [n for other in body if (n := read_number(other[j], ".")) is not None])
    ]
    if total:
        return any(abs(figure) > 1.5 * max(map(abs, column)) for figure, column in figures)
    return bool(figures) and all(abs(f - fmean(c)) <= pstdev(c) / 2 for f, c in figures)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def _has_words(names: tuple[str, ...]) -> bool:
    return any(name and not is_number(name) for name in names)


def _shown(row: Row) -> str:
    return " ".join(filter(None, map(str.strip, row)))[:40]
