"""Find incidents in a table's readings over time."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core.errors import InputError
from outskirts._core.files import updating
from outskirts._core.wording import counted, listed
from outskirts.api._apply import as_model, open_for_model
from outskirts.api._groups import group_by
from outskirts.api._options import Options
from outskirts.api._result import Excerpt, Result, page
from outskirts.api._series_input import about_times, read_series
from outskirts.api._table_run import TableRun, read_checked, split_names
from outskirts.preprocessing.times import chunks_of
from outskirts.series import SeriesDetector
from outskirts.series._findings import Event, Findings
from outskirts.series._input import as_names
from outskirts.series._stretches import Readings
from outskirts.tables import Added, ColumnsOutput, TableOutput, check_format

_PRINTED_EVENTS, _SUMMARISED_EVENTS = 10, 1000
_SEASONS = {"day": "daily", "week": "weekly", "year": "yearly"}


def detect_series(
    data: Any,
    options: Options,
    time: str | Sequence[str] | None,
    by: str | Sequence[str] | None,
    direction: str,
    date_order: str | None,
    top: int,
) -> Result:
    """Fit on a table, and list its incidents. `options.other_outputs` names the file of events."""
    table, inputs = read_checked(data, _checked(options))
    clocks = table.time_columns(split_names(as_names(time), table))
    job = TableRun.of(table, options, inputs, categories=False, reserved=[*clocks, *as_names(by)])
    groups = group_by(job, as_names(by))
    readings = read_series(job, clocks, date_order)
    model = SeriesDetector(
        clocks or None,
        by=groups or None,
        direction=direction,
        date_order=date_order,
        n_jobs=options.jobs,
    )
    findings = model._learn(readings, traced=True)
    del model.outlier_scores_  # They are in the output, and `apply` has no use for them.
    job.with_card(model, flagged=int((findings.event_of >= 0).sum()), rows=len(table))
    return _result(model, job, readings, findings, top)


def apply_model(model: SeriesDetector, job: TableRun) -> Result:
    """Score rows that follow those that the model has seen."""
    readings = _later_readings(model, job)
    return _result(model, job, readings, model._judge(readings, traced=True), _PRINTED_EVENTS)


def update_series(data: Any, options: Options, earlier: Any, top: int) -> Result:
    """Score later rows, and then let the model learn them. A file is updated in place."""

    def update(options: Options) -> Result:
        model, _ = as_model(earlier)
        if not isinstance(model, SeriesDetector):
            raise InputError("detect --update needs a model from --time or --in-order.")
        model = copy.copy(model)
        job = open_for_model(model, data, _checked(options), ())
        readings = _later_readings(model, job)
        findings = model._continue(readings, traced=True)
        del model.outlier_scores_
        return _result(model, job, readings, findings, top)

    if not isinstance(earlier, str | PathLike):
        return update(options)
    if any(
        path.resolve() == Path(earlier).resolve() for path in replace(options, save=None).outputs
    ):
        raise InputError(f"Cannot write {earlier}: it is an input. Choose another name.")
    with updating(Path(earlier)):
        return update(replace(options, save=options.save or Path(earlier)))


def _checked(options: Options) -> Options:
    if options.scheduler:
        raise InputError("A series is scored in order, so --scheduler cannot be used.")
    for path in options.other_outputs:
        check_format(path)
    return options


def _later_readings(model: SeriesDetector, job: TableRun) -> Readings:
    clocks = [spec.name for spec in job.table.find(as_names(model.time), ", which the model needs")]
    if not model.card_.columns:  # The model was fitted in Python.
        group_by(job, as_names(model.by))
    job.skipped = {name: why for name, why in job.skipped.items() if name not in clocks}
    return read_series(job, clocks, model.date_order_)


def _result(
    model: SeriesDetector, job: TableRun, readings: Readings, findings: Findings, top: int
) -> Result:
    events, total, by = findings.events, len(job.table), as_names(model.by)
    worst = sorted(events, key=lambda event: -event.score)
    flagged, spell = int((findings.event_of >= 0).sum()), _speller(events)
    lines = []
    for event in worst[:top]:
        span = " to ".join(dict.fromkeys(str(spell(moment)) for moment in (event.start, event.end)))
        span = f"Row{'s' * (event.rows > 1)} {span}" if findings.counted else span
        lines.append(
            f"{', '.join([*findings.label(event.group), span, event.kind])}: {event.reason}"
        )
    kinds = Counter(event.kind for event in worst)
    remarks = [f"By kind: {listed(f'{kind} ({n:,})' for kind, n in kinds.most_common())}."]
    remarks = (
        remarks * (len(events) > 1)
        + _about_the_series(model, findings)
        + about_times(job, readings)
    )
    for path in job.options.other_outputs:
        ColumnsOutput(_event_columns(events, by, spell)).write(path)
    table = _event_columns(worst[:_SUMMARISED_EVENTS], by, spell)
    facts = {
        "time": as_names(model.time),
        "by": by,
        "seasons": [period for period in _SEASONS if period in findings.seasons],
        "outliers": flagged,
        "threshold": -model.offset_,
        "incidents": len(events),
        "kinds": dict(kinds),
        "events": [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
    }
    found = (
        f"{counted(len(events), 'incident')}, covering {flagged:,} of"
        if events
        else "no incident in"
    )
    return job.result(
        f"Found {found} {counted(total, 'row')}{f' ({flagged / total:.1%})' * bool(events)}.",
        [Excerpt.of(lines, len(events)), *remarks],
        facts,
        output=TableOutput(job.table, added=_row_results(job, findings)),
        model=model,
        sections=page("series", findings, worst, table),
    ).deliver(job.options)


def _about_the_series(model: SeriesDetector, findings: Findings) -> list[str]:
    order = f"by {' and '.join(as_names(model.time))}" if model.time else "as they stand"
    count = f" as {len(findings.traces):,} series, one for each {' and '.join(as_names(model.by))},"
    seasons = [word for period, word in _SEASONS.items() if period in findings.seasons]
    allowed = f", and allowed for a {' and a '.join(seasons)} pattern" * bool(seasons)
    remarks = [f"Took the rows{count * bool(model.by)} in order {order}{allowed}."]
    if findings.unscored:
        names = listed((" ".join(findings.label(key)) for key in findings.unscored), 5)
        remarks.append(f"Not scored, as too little of them has been seen: {names}.")
    return remarks


def _row_results(job: TableRun, findings: Findings) -> Added:
    added = job.table.new_columns()
    reasons, kinds = (
        np.array([*(getattr(event, name) for event in findings.events), ""], object)
        for name in ("reason", "kind")
    )
    for rows in chunks_of(len(job.table), 2**18):
        places = findings.event_of[rows].astype(np.int64)
        added.append(
            {
                "outlier_score": findings.scores[rows],
                "is_outlier": places >= 0,
                "outlier_reason": reasons[places],
                "outlier_kind": kinds[places],
                "event": np.ma.masked_equal(places + 1, 0),
            }
        )
    return added


def _event_columns(events: list[Event], by: list[str], spell: Any) -> dict[str, NDArray]:
    """Give a row for each event. A group's column gives way to one of ours with its name."""
    columns = {
        "start": [spell(event.start) for event in events],
        "end": [spell(event.end) for event in events],
        "kind": [event.kind for event in events],
        "rows": [event.rows for event in events],
        "score": [event.score for event in events],
        "reason": [event.reason for event in events],
        "columns": [", ".join(event.columns) for event in events],
    }
    groups = {
        f"{name}_group" if name in (*columns, "event") else name: [e.group[j] for e in events]
        for j, name in enumerate(by)
    }
    every = {"event": [event.number for event in events]} | groups | columns
    return {
        name: np.array(cells, object if cells and isinstance(cells[0], str) else None)
        for name, cells in every.items()
    }


def _speller(events: list[Event]) -> Any:
    """Give a function that writes times in ISO form, as briefly as these events allow."""
    moments = [moment for event in events for moment in event[:2]]
    if not moments or not isinstance(moments[0], datetime):
        return lambda moment: moment
    if all(moment.time() == time() for moment in moments):
        return lambda moment: moment.date().isoformat()
    return lambda moment: moment.isoformat(" ")
