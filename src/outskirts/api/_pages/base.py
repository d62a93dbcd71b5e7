"""The report of `base`, and of `apply` with its model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices, Mask
from outskirts.api._complete_rows import complete
from outskirts.api._pages._rows import LISTED_ROWS, list_rows, plotted_rows
from outskirts.api._table_run import TableRun
from outskirts.boundary import BackgroundBase, GroupedBase
from outskirts.preprocessing.frame import Frame
from outskirts.report import Listing, Plot, Section, plot_base, telling_pairs

_PLOTTED_GROUPS, _PAIRS = 8, 4


def sections(
    job: TableRun,
    make_model: Callable[[], Any],
    apart: Indices,
    total: int,
    reasons: Sequence[str] | None = None,
) -> list[Section]:
    """Show the region with the rows that were removed, or with `reasons`, those outside it."""
    model, (rows, frame) = make_model(), job.sample(plotted_rows(job))
    frame, is_complete = complete(frame)
    removed = np.isin(rows[is_complete], apart) if reasons is None else None
    sampled = "A sample of the rows is drawn." if len(job.table) > 15_000 else ""
    found: list[Section] = []
    if isinstance(model, GroupedBase):
        found = _groups(model, frame, removed)
    elif len(frame):
        found = [*_plots(model, frame, removed, _PAIRS, "", sampled)]
    if reasons is None:
        return [*found, list_rows(job, "Removed rows", apart[:LISTED_ROWS], total)]
    title = "Rows outside the region, the farthest first"
    return [*found, list_rows(job, title, apart, total, reason=reasons)]


def _plots(
    model: BackgroundBase, frame: Frame, removed: Mask | None, most: int, group: str, caption: str
) -> list[Plot]:
    if len(frame.data) <= 2:
        return [Plot(group or "The region", plot_base(model, frame, removed=removed), caption)]
    caption = f"Each outline is for its two columns alone. Others may put a row outside. {caption}"
    return [
        Plot(
            group or " and ".join(frame.columns[j] for j in pair),
            plot_base(model, frame, pair, removed=removed),
            caption * (place == 0),
        )
        for place, pair in enumerate(telling_pairs(model.state_.kept_window()[0], most))
    ]


def _groups(model: GroupedBase, frame: Frame, removed: Mask | None) -> list[Section]:
    by = frame.columns[model.by_position_]
    known = [
        group for group in (model.groups(frame) if len(frame) else ()) if group[0] in model.bases_
    ]
    plots: list[Section] = []
    for name, rows, own in sorted(known, key=lambda group: -len(group[1]))[:_PLOTTED_GROUPS]:
        marked = None if removed is None else removed[rows]
        plots += _plots(model.bases_[name], own, marked, 1, f"{by}: {name}", "")
    listed = [
        [name, base.n_samples_seen_, base.n_outliers_, len(base.base_indices_)]
        for name, base in model.bases_.items()
    ]
    caption = f"The {_PLOTTED_GROUPS} largest are drawn above." * (len(known) > _PLOTTED_GROUPS)
    return [*plots, Listing("Groups", [by, "rows learnt", "removed", "base rows"], listed, caption)]
