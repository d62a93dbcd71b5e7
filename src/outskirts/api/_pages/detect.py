"""The report of `detect`, and of `apply` with its model."""

import numpy as np

from outskirts._core.sampling import spread_sample
from outskirts.api._causes import CauseGroup
from outskirts.api._pages._rows import LISTED_ROWS, list_rows
from outskirts.api._result import counted
from outskirts.api._table_run import TableRun
from outskirts.report import Plot, Section, plot_cause, plot_scores
from outskirts.tables import Added

_PLOTTED_SCORES, _PLOTTED_ROWS, _PLOTTED_CAUSES = 2_000_000, 20_000, 5


def sections(
    job: TableRun, added: Added, threshold: float, flagged: int, causes: list[CauseGroup]
) -> list[Section]:
    scores = added.values("outlier_score", spread_sample(len(job.table), _PLOTTED_SCORES, 0))
    caption = "Rows to the right of the threshold are flagged."
    if len(scores) < len(job.table):
        caption += f" The counts are from a sample of {len(scores):,} rows."
    rows, results = added.top("outlier_score", min(flagged, LISTED_ROWS))
    cause_of = {row: cause.title for cause in causes for row in cause.rows.tolist()}
    listing = list_rows(
        job,
        "Flagged rows, the most unusual first",
        rows,
        flagged,
        row=(rows + 1).tolist(),
        score=[result["outlier_score"] for result in results],
        **({"cause": [cause_of.get(row) for row in rows.tolist()]} if causes else {}),
        reason=[result["outlier_reason"] for result in results],
    )
    leading = [cause for cause in causes if cause.column is not None][:_PLOTTED_CAUSES]
    return [
        *(_plot(job, cause) for cause in leading),
        Plot("How unusual the rows are", plot_scores(scores, threshold), caption),
        listing,
    ]


def _plot(job: TableRun, cause: CauseGroup) -> Plot:
    rows = np.union1d(spread_sample(len(job.table), _PLOTTED_ROWS, 0), cause.rows)
    specs = {spec.name: spec for spec in job.specs}
    wanted = [specs[name] for name in (cause.column, cause.related) if name is not None]
    column, *related = job.table.frame(wanted, rows).data
    figure = plot_cause(
        column.values,
        np.isin(rows, cause.rows),
        related[0].values if related else rows + 1,
        names=[column.name, related[0].name if related else "row"],
        levels=[column.levels, related[0].levels if related else None],
    )
    caption = f"The worst is row {cause.rows[0] + 1:,}: {cause.example}."
    return Plot(f"{cause.title}: {counted(len(cause.rows), 'row')}", figure, caption)
