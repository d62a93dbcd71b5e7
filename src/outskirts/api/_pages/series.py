"""The report of `detect --time`, and of `apply` with its model."""

from datetime import datetime
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np

from outskirts._core.wording import counted
from outskirts.api._pages._rows import LISTED_ROWS
from outskirts.preprocessing.timeline import Timeline
from outskirts.report import Listing, Plot, Section, plot_timeline
from outskirts.series._findings import Event, Findings

_TIMELINES, _CLOSE_UPS, _CLOSE_BUCKETS = 6, 4, 60


def sections(findings: Findings, worst: list[Event], table: dict[str, Any]) -> list[Section]:
    """Show the series and columns with the worst incidents first."""
    names = findings.names
    troubled = [(e.group, name) for e in worst for name in e.columns[:1] or names[:1]]
    others = islice(((group, name) for group in findings.traces for name in names), _TIMELINES)
    shown = list(dict.fromkeys([*troubled, *others]))[:_TIMELINES]
    plots = []
    for group, name in shown:
        own = [e for e in worst if e.group == group and name in (e.columns or names)]
        title = f"{', '.join([*findings.label(group), name])}: {counted(len(own), 'incident')}"
        plots.append(Plot(title, _plot(findings, group, name, own), wide=True))
    for event in worst[:_CLOSE_UPS]:
        figure = _plot(findings, event.group, (event.columns or names)[0], [event], close=True)
        title = ", ".join([event.kind.capitalize(), *findings.label(event.group)])
        plots.append(Plot(title, figure, f"{event.reason}."))
    rows = list(
        islice(zip(*(cells.tolist() for cells in table.values()), strict=True), LISTED_ROWS)
    )
    caption = f"{len(rows):,} of {len(worst):,} are listed. " * (len(rows) < len(worst))
    return [*plots, Listing("Incidents", list(table), rows, caption + "Click a heading to sort.")]


def _plot(
    findings: Findings, group: tuple[str, ...], name: str, events: list[Event], close: bool = False
) -> Any:
    traces = findings.traces[group]
    timeline = reduce(Timeline.then, (trace.times for trace in traces))
    edges = np.hstack([trace.edges[:, findings.names.index(name)] for trace in traces])
    times = (timeline.clock * 1e6).astype("datetime64[us]") if timeline.dated else timeline.clock
    spans = [(_on_axis(event.start), _on_axis(event.end)) for event in events]
    if close:
        first, last = np.searchsorted(times, spans[0])
        margin = max(_CLOSE_BUCKETS, min(2 * (last - first), 2 * _CLOSE_BUCKETS))
        rows = slice(max(0, first - margin), last + margin)
        times, edges = times[rows], edges[:, rows]
    low, high = np.repeat(edges[2:], 2, axis=1)
    width = 5.4 if close else 11
    values = edges[:2].T.ravel()
    return plot_timeline(
        np.repeat(times, 2), values, spans, expected=(low, high), name=name, width=width
    )


def _on_axis(moment: Any) -> Any:
    return np.datetime64(moment.replace(tzinfo=None)) if isinstance(moment, datetime) else moment
