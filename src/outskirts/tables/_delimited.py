"""Load delimited text, and account for each of its lines."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb

from outskirts._core.errors import InputError
from outskirts.tables._layout import HEAD_ROWS, Layout, choose_separator, find_layout
from outskirts.tables._options import MOST_LINE_BYTES, ReadOptions
from outskirts.tables._part import Part
from outskirts.tables._skipping import (
    EMPTY,
    TAIL_ROWS,
    skip_closing,
    skip_opening,
    why_skipped,
    why_skipped_sql,
)
from outskirts.tables._splitting import Row, Splitter, read_lines
from outskirts.tables._store import Store, file_literal, literal
from outskirts.tables._unpack import Text, count_lines

_SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}


def load_delimited(store: Store, text: Text, options: ReadOptions) -> Part:
    separator = options.separator or choose_separator(
        list(islice(read_lines(text.path), HEAD_ROWS))
    )
    quote = "" if options.quote == "none" else options.quote or '"'
    rows = Splitter(text.path, separator, quote, mends=options.quote is None)
    head = list(islice(rows, max(HEAD_ROWS, (options.header or 0) + 1)))
    layout = find_layout([row for _, row in head], options.header)
    skipped = _load_directly(store, rows, layout, head)
    if skipped is None:
        skipped = _load_rewritten(store, rows, layout)

    def lines() -> Iterator[int]:
        below = islice(rows, layout.first_row, None)
        return (line for line, row in below if not why_skipped(row, layout.header))

    kind, n_rows = _SEPARATOR_NAMES.get(separator, repr(separator)), store.count()
    description = f"{kind}-separated {text.encoding} text"
    part = Part(layout.header, description, n_rows, separator, lines, skipped)
    skip_opening(part, layout, head)
    last = store.run(f"FROM cells WHERE rowid >= {n_rows - TAIL_ROWS}")
    skip_closing(
        part, [[cell or "" for cell in row[: len(part.header)]] for row in last], options.footer
    )
    if rows.mended:
        others = f" and {len(rows.mended) - 1:,} more" if len(rows.mended) > 1 else ""
        part.notes.append(
            f"A stray quote on line {min(rows.mended)}{others} was read as a letter "
            "(--quote sets how quotes are read)."
        )
    return part


def _load_directly(
    store: Store, rows: Splitter, layout: Layout, head: list[tuple[int, Row]]
) -> Counter[str] | None:
    """Try DuckDB's parallel reader, and trust it only if its rows add up to the file's lines.

    It refuses mixed line ends and line breaks in cells.
    """
    above, header = layout.first_row, layout.header
    if rows.separator == " " or rows.mended or above >= len(head) or head[above][0] != above + 1:
        return None
    n_lines, row_bytes = count_lines(rows.path)
    store.make_room(len(header), row_bytes)
    dialect = f"delim = {literal(rows.separator)}, skip = {above}"
    query, why = _csv_query(rows.path, len(header), rows.quote, dialect), why_skipped_sql(header)
    try:
        store.hold(f"{query} WHERE {why} = ''", rows.path)
    except duckdb.Error:
        return None
    skipped, others = Counter[str](), n_lines - above - store.count()
    if others:
        with rows.path.open("rb") as file:
            skipped[EMPTY] = sum(line in (b"\n", b"\r\n") for line in islice(file, above, None))
    if others > skipped.total():  # DuckDB itself drops empty lines, unless there is one column.
        others_only = "c0 IS NOT NULL" if len(header) == 1 else "true"
        reasons = f"SELECT {why} AS why, count(*) {query} WHERE why <> '' AND {others_only}"
        skipped.update(dict(store.run(f"{reasons} GROUP BY 1")))
    if others == skipped.total():
        return skipped
    store.drop()
    return None


def _load_rewritten(store: Store, rows: Splitter, layout: Layout) -> Counter[str]:
    """Split the rows here, and hand DuckDB only the data, in one plain dialect."""
    skipped, width, rewritten = Counter[str](), len(layout.header), store.new_file()
    n_rows = longest = 0
    with rewritten.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for line, row in islice(rows, layout.first_row, None):
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"line {line} has {len(row)} cells, but the table has {width} columns. "
                    "A cell that holds the separator needs quotes"
                )
            if why := why_skipped(row, layout.header):
                skipped[why] += 1
            else:
                n_rows, longest = n_rows + 1, max(longest, writer.writerow(row[:width]))
    store.make_room(width, longest)
    dialect = "delim = ',', new_line = '\\n', parallel = false"
    store.hold(_csv_query(rewritten, width, '"', dialect), rewritten)
    rewritten.unlink()
    if store.count() != n_rows:
        raise RuntimeError(f"DuckDB read {store.count():,} of {n_rows:,} rows")
    return skipped


def _csv_query(file: Path, width: int, quote: str, dialect: str) -> str:
    columns = ", ".join(f"'c{j}': 'VARCHAR'" for j in range(width))
    longest = min(MOST_LINE_BYTES, file.stat().st_size + 1024)  # A large buffer is slow to make.
    return (
        f"FROM read_csv({file_literal(file)}, {dialect}, "
        f"columns = {{{columns}}}, auto_detect = false, header = false, null_padding = true, "
        f"quote = {literal(quote)}, escape = {literal(quote)}, compression = 'none', "
        f"hive_partitioning = false, max_line_size = {longest}, "
        f"buffer_size = {2 * longest})"
    )
