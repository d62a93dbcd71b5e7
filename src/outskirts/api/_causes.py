"""A table's flagged rows, grouped by what got them flagged."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Indices
from outskirts.api._result import counted
from outskirts.api._table_run import TableRun
from outskirts.outliers import Detector
from outskirts.predictors import Cause

GROUPED_ROWS = 5000


class CauseGroup(NamedTuple):
    kind: str
    column: str | None
    related: str | None  # The column that most of their expectations rest on.
    rows: Indices  # With the most unusual first.
    example: str

    @property
    def title(self) -> str:
        if self.kind == "marked":
            return "Marked, or like marked rows"
        if self.column is None:
            return "Rare as a whole"
        return f"{'Wrong' if self.kind == 'error' else 'Rare'} {self.column}"

    @property
    def words(self) -> str:
        return f"{self.title[0].lower()}{self.title[1:]} ({counted(len(self.rows), 'row')})"


def group_causes(model: Detector, job: TableRun, rows: Indices) -> list[CauseGroup]:
    """Group these rows by their first cause, with the largest group first."""
    if not len(rows):
        return []
    ordered = np.sort(rows)
    causes = model.causes(job.table.frame(job.specs, ordered))
    found: dict[tuple[str, str | None], dict[int, Cause]] = defaultdict(dict)
    for row, place in zip(rows.tolist(), ordered.searchsorted(rows), strict=True):
        first = causes[place][0]
        found[first.kind, first.column][row] = first
    groups = []
    for (kind, column), mine in found.items():
        related = Counter(cause.related[0] for cause in mine.values() if cause.related)
        guide = related.most_common(1)[0][0] if related else None
        example = next(iter(mine.values())).text
        groups.append(CauseGroup(kind, column, guide, np.array(list(mine)), example))
    return sorted(groups, key=lambda group: -len(group.rows))
