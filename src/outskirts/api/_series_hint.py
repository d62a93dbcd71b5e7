"""Notice that a table's rows follow each other in time."""

import shlex

import numpy as np

from outskirts.api._table_run import TableRun

_PROBED_ROWS, _FEWEST_ROWS, _PROBED_COLUMNS, _ALIKE = 2000, 24, 20, 0.5


def series_hint(job: TableRun) -> list[str]:
    """Mention `--time` if there is a time column, and each row's numbers are like the last's."""
    clocks = [name for name, why in job.skipped.items() if why == "date or time"]
    numbers = [spec for spec in job.specs if spec.role == "number"][:_PROBED_COLUMNS]
    if not clocks or not numbers or len(job.table) < _FEWEST_ROWS:
        return []
    for column in job.table.peek(numbers, _PROBED_ROWS).data:
        values = column.values[~np.isnan(column.values)]
        ranks = np.searchsorted(np.sort(values), values).astype(np.float64)
        ranks -= ranks.sum() / max(1, len(ranks))
        if len(ranks) >= _FEWEST_ROWS and ranks[1:] @ ranks[:-1] > _ALIKE * ranks @ ranks:
            return [
                f"These rows look like a series. --time {shlex.quote(clocks[0])} allows for trends "
                "and seasons, and lists incidents."
            ]
    return []
