"""A table's own rows, for a report."""

from collections.abc import Sequence
from typing import Any

from outskirts._core.arrays import Indices
from outskirts.api._table_run import TableRun
from outskirts.report import Listing

LISTED_ROWS = 1000

_LISTED_COLUMNS = 30
_PLOTTED_CELLS, _MOST_PLOTTED_ROWS, _FEWEST_PLOTTED_ROWS = 2_000_000, 100_000, 500


def plotted_rows(job: TableRun) -> int:
    return min(_MOST_PLOTTED_ROWS, max(_FEWEST_PLOTTED_ROWS, _PLOTTED_CELLS // len(job.specs)))


def list_rows(
    job: TableRun, title: str, rows: Indices, total: int, **results: Sequence[Any]
) -> Listing:
    """List rows as the file holds them, after their place in it and their `results`.

    A result named "row" comes first.
    """
    table = job.table
    names = [spec.name for spec in table.specs if spec.role != "empty"][:_LISTED_COLUMNS]
    leading = ({"row": ()} if "row" in results else {}) | table.places(rows) | results
    cells = zip(*leading.values(), table.texts(rows, names) if len(rows) else (), strict=True)
    caption = f"{len(rows):,} of {total:,} are listed. " if len(rows) < total else ""
    listed = [[*first, *texts] for *first, texts in cells]
    return Listing(title, [*leading, *names], listed, caption + "Click a heading to sort.")
