"""`--by`: the columns that say which store, customer or machine a row belongs to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.api._table_run import TableRun
from outskirts.predictors import ColumnSpec

_PROBED_ROWS = 200_000
_FEWEST_SHARING = 3  # Groups on a typical row's date.


def group_by(job: TableRun, names: Sequence[str]) -> list[str]:
    """Make these columns the job's last, read as categories, and give their names in the table.

    The job must have been opened with them `reserved`.
    """
    specs = job.table.find(names)
    for spec in specs:
        if spec.role == "empty":
            raise InputError(
                f'{job.table.name}: column "{spec.name}" is empty, so it has no groups.'
            )
        job.skipped.pop(spec.name, None)
    job.specs += map(_as_category, dict.fromkeys(specs))
    return list(dict.fromkeys(spec.name for spec in specs))


def shared_date(job: TableRun, by: Sequence[str]) -> str | None:
    """Name the first date column that was set aside and whose dates several groups share."""
    table, rows = job.table, spread_sample(len(job.table), _PROBED_ROWS, 0)
    for spec in table.specs:
        if spec.role == "time" and job.skipped.get(spec.name) == "date or time":
            columns = table.frame([*map(_as_category, [spec, *table.find(by)])], rows).data
            codes = np.array([column.values for column in columns]).T
            pairs = np.unique(codes[~np.isnan(codes).any(axis=1)], axis=0)
            dates = pairs[:, 0].astype(np.int64)
            sharing = np.bincount(dates)
            if (sharing > 0).sum() > 1 and np.median(sharing[dates]) >= _FEWEST_SHARING:
                return spec.name
    return None


def _as_category(spec: ColumnSpec) -> ColumnSpec:
    return spec if spec.role == "category" else replace(spec, role="category", missing_codes=())
