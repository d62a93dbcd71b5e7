"""The report of `base`, and of `apply` with its model."""

from itertools import combinations
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices
from outskirts.api._pages._rows import LISTED_ROWS, list_rows, plotted_rows
from outskirts.api._table_run import TableRun
from outskirts.boundary import BackgroundBase
from outskirts.predictors import BoundaryState
from outskirts.report import Plot, Section, plot_base


def sections(job: TableRun, model: Any, apart: Indices, total: int) -> list[Section]:
    """Show a fitted `Base` with its removed rows, or an estimator with the rows outside it."""
    fitted = isinstance(model, BoundaryState)
    model = BackgroundBase().adopt(model) if fitted else model
    rows, frame = job.sample(plotted_rows(job))
    complete = ~np.isnan(np.asarray(frame)).any(axis=1)
    frame, removed = frame.take(complete), np.isin(rows[complete], apart) if fitted else None
    sampled = " A sample of the rows is drawn." if len(job.table) > 15_000 else ""
    plots: list[Section] = []
    if len(frame) and len(job.names) <= 2:
        plots.append(Plot("The boundary", plot_base(model, frame, removed=removed), sampled))
    elif len(frame):
        caption = "In a projection, a boundary row or an outside row can appear in the middle."
        figure = plot_base(model, frame, removed=removed)
        plots.append(Plot("All columns, on their main axes", figure, caption + sampled))
        for pair in combinations(range(3), 2):
            title = " and ".join(job.names[j] for j in pair)
            plots.append(Plot(title, plot_base(model, frame, pair, removed=removed)))
    title = "Rows removed as anomalies" if fitted else "Rows outside the region"
    return [*plots, list_rows(job, title, apart[:LISTED_ROWS], total)]
