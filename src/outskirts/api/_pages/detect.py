"""The report of `detect`, and of `apply` with its model."""

from outskirts._core.sampling import spread_sample
from outskirts.api._pages._rows import LISTED_ROWS, list_rows
from outskirts.api._table_run import TableRun
from outskirts.report import Plot, Section, plot_scores
from outskirts.tables import Added

_PLOTTED_SCORES = 2_000_000


def sections(job: TableRun, added: Added, threshold: float, flagged: int) -> list[Section]:
    scores = added.values("outlier_score", spread_sample(len(job.table), _PLOTTED_SCORES, 0))
    caption = "Rows to the right of the threshold are flagged."
    if len(scores) < len(job.table):
        caption += f" The counts are from a sample of {len(scores):,} rows."
    rows, results = added.top("outlier_score", min(flagged, LISTED_ROWS))
    listing = list_rows(
        job,
        "Flagged rows, the most unusual first",
        rows,
        flagged,
        score=[result["outlier_score"] for result in results],
        reason=[result["outlier_reason"] for result in results],
    )
    return [Plot("How unusual the rows are", plot_scores(scores, threshold), caption), listing]
