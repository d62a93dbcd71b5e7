"""Flag a table's outlying rows, and give a reason for each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Floats
from outskirts._core.calibration import DEFAULT_RATE
from outskirts._core.errors import InputError
from outskirts.api._answers import Answers, added_earlier, describe_answers
from outskirts.api._causes import GROUPED_ROWS, group_causes
from outskirts.api._groups import group_by, shared_date
from outskirts.api._options import File, Options
from outskirts.api._result import Excerpt, Result, counted, listed, page
from outskirts.api._series_hint import series_hint
from outskirts.api._table_run import TableRun, read_checked, split_names
from outskirts.outliers import Detector
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added, TableOutput, added_names, input_paths, open_table

_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 4_000_000, 200_000, 8192
_PRINTED_ROWS, _PRINTED_CAUSES = 10, 5


def detect(
    data: Any,
    *,
    normal: Any = None,
    labels: str | None = None,
    look_for: str = "both",
    by: str | Sequence[str] | None = None,
    method: str = "ensemble",
    contamination: float | None = None,
    false_alarm_rate: float | None = None,
    time: str | Sequence[str] | None = None,
    in_order: bool = False,
    date_order: str | None = None,
    direction: str = "both",
    events: File | None = None,
    update: Any = None,
    top: int = _PRINTED_ROWS,
    **options: Any,
) -> Result:
    """Flag the rows that do not belong, and say why.

    A very long table is fitted on a sample, and every row is scored.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
    normal : path, frame, dict or list of dicts, optional
        Rows that are known to be good. Learn from these alone, and flag what is unlike them.
    labels : str, optional
        A column of answers: yes for an outlier, no for a normal row, and empty for the rest.
    look_for : {"both", "errors", "rare"}, default="both"
        Values that contradict the rest of their row, rows unlike most others, or both.
    by : str or list of str, optional
        Judge each row against its own group in these columns, and a date that the groups share.
    method : {"ensemble", "forest", "knn", "lof", "reverse"}, default="ensemble"
        How rows are scored.
    contamination : float, optional
        Flag this share of the rows.
    false_alarm_rate : float, optional
        Allow this share of normal rows to be flagged.
    time : str or list of str, optional
        Take the rows as readings over time, and find incidents. `by` then tells series apart.
    in_order : bool, default=False
        Do the same for rows that are in order, and have no time.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read dates such as 03/04/21, where the column itself does not show it.
    direction : {"both", "up", "down"}, default="both"
        Which side of a series' expected range raises an alert.
    events : path, optional
        Write a row for each incident.
    update : path or estimator, optional
        Continue this series model with later rows. A file is updated in place unless `save` names
        another.
    top : int, default=10
        How many flagged rows the summary lists.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows gain `outlier_score`, `is_outlier`, `outlier_reason` and `outlier_kind`,
        and with `normal`, `p_value`. A series' rows gain `event`, the number of their incident.

    Examples
    --------
    >>> from outskirts import api
    >>> result = api.detect({"mass": [9.8, 10.1, 10.0, 9.9, 10.2] * 20 + [250.0]})
    >>> [flagged["row"] for flagged in result.summary["top"]]
    [101]
    """
    shared = Options.of("detect", options, events)
    for_series = {"date-order": date_order, "direction": direction != "both"}
    if time or in_order or update is not None:
        from outskirts.api._series import detect_series, update_series

        for_rows: dict[str, Any] = {
            "normal": normal is not None,
            "labels": labels,
            "look-for": look_for != "both",
        }
        for_rows |= {"method": method != "ensemble", "contamination": contamination}
        _refuse(for_rows | {"false-alarm-rate": false_alarm_rate}, "is not for a series")
        if update is None:
            _refuse({"in-order": in_order and time}, "is for rows with no --time")
            return detect_series(data, shared, time, by, direction, date_order, top)
        chosen = {"by": by, "time": time, "columns": shared.columns, "ignore": shared.ignore}
        _refuse(for_series | chosen, "cannot change in an update, which uses the model's own")
        return update_series(data, shared, update, top)
    _refuse(for_series | {"events": events}, "needs --time or --in-order")
    job, training, by, remarks = _open(data, normal, shared, by, labels)
    answers = Answers.read(job.table, labels) if labels else None
    most_rows = np.clip(
        _FITTED_CELLS // len(training.specs), _FEWEST_FITTED_ROWS, _MOST_FITTED_ROWS
    )
    rows, frame = training.sample(int(most_rows))
    if job is not training:
        job.specs = job.table.specs_like(training.specs, f", which {training.table.name} has")
        used = {spec.name for spec in job.table.find(job.names)}
        unused = (name for name in job.table.names if name not in used)
        job.skipped = {name: job.skipped.get(name, "not in the good rows") for name in unused}
    progress.step("Learning what is normal")
    model = Detector(
        look_for=look_for,
        by=by or None,
        novelty=normal is not None,
        method=method,
        contamination="auto" if contamination is None else contamination,
        false_alarm_rate=false_alarm_rate,
        random_state=shared.seed,
        n_jobs=shared.jobs,
    ).fit(frame)
    facts = {"method": method, "look_for": look_for, "by": by, "fitted_rows": len(rows)}
    taught = answers.teach(model, job) if answers else {}
    whole, scores = len(rows) == len(training.table), model.outlier_scores_
    del model.outlier_scores_  # `apply` has no use for them.
    added = _flag_rows(model, job, scores if whole and job is training else None)
    flagged = int((scores > -model.offset_).sum())
    training.with_card(model, flagged=flagged, rows=len(rows))
    if normal is not None:
        remarks += _about_good_rows(training.table.name, len(rows), model)
    if contamination and whole and abs(flagged - contamination * len(rows)) >= 1 + len(rows) / 1000:
        remarks.append(
            f"Rows with equal scores get equal flags, so --contamination {contamination:g} "
            "could not be met."
        )
    if not whole:
        remarks.append(f"Learnt from a sample of {len(rows):,} rows, and scored them all.")
    if answers:
        facts["labels"] = taught = taught | {"next": answers.worth_asking(added)}
        remarks += describe_answers(taught, len(job.table))
    remarks += [found.text for found in model.findings_] + series_hint(job)
    facts["findings"] = [found._asdict() for found in model.findings_]
    return _result(model, job, added, top, remarks, **facts)


def _refuse(options: dict[str, Any], why: str) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"--{given[0]} {why}.")


def _open(
    data: Any, normal: Any, options: Options, by: str | Sequence[str] | None, labels: str | None
) -> tuple[TableRun, TableRun, list[str], list[str]]:
    """Give the runs on the table and on the rows to learn from, the groups, and any remarks."""
    table, inputs = read_checked(data, options, () if normal is None else input_paths(normal))
    good = table if normal is None else open_table(normal, options.read, options.jobs)
    answered = [spec.name for spec in table.find([labels])] if labels else []
    ignored, remarks = split_names(options.ignore, table), []
    if good is not table:  # The good rows need not have a column that is left out anyway.
        ignored = [name for name in ignored if name in good.names or name not in table.names]
    by = [by] if isinstance(by, str) else list(by or ())
    earlier = added_earlier(good)
    reserved = [*by, *earlier, *(name for name in answered if name in good.names)]
    training = TableRun.of(good, replace(options, ignore=ignored), inputs, reserved=reserved)
    training.skipped |= dict.fromkeys(earlier, "added by an earlier run")
    training.skipped |= dict.fromkeys(answered, "answers")
    if by := group_by(training, by):
        remarks.append(f"Judged each row against its own {' and '.join(by)}.")
        if date := shared_date(training, by):
            by += group_by(training, [date])
            remarks[-1] += f" What the groups have in common on a {date} is expected."
    if options.output and added_earlier(table):
        fresh = added_names(table.names, ["outlier_score", "is_outlier"])
        remarks.append(
            f"The earlier results are kept, and the new ones are in {listed(fresh)} and so on."
        )
    job = training if good is table else replace(training, table=table)
    return job, training, by, remarks


def _about_good_rows(name: str, count: int, model: Detector) -> list[str]:
    remarks = [f"Learnt from {counted(count, 'good row')} in {name}."]
    if model.contamination == "auto":
        rate = model.false_alarm_rate or DEFAULT_RATE
        remarks[0] += f" About {100 * rate:g}% of rows like them are flagged by chance."
        if rate * (count + 1) < 1:
            remarks.append(
                f"That rate takes {math.ceil(1 / rate - 1):,} good rows to measure, so flags and "
                "the smallest p-values extrapolate the tail."
            )
    return remarks


def apply_model(model: Any, job: TableRun) -> Result:
    """Score new rows, and say so if far more are flagged than in training."""
    added = _flag_rows(model, job)
    flagged, rows = model.card_.flagged, model.card_.rows
    if flagged is None or rows is None:  # The model was fitted in Python.
        scores = model.outlier_scores_
        flagged, rows = int((scores > -model.offset_).sum()), len(scores)
    usual = flagged / rows
    drift = _has_drifted(added.counts("is_outlier").get(1, 0), len(job.table), flagged, rows)
    warning = (
        f"Far more rows are flagged than in training ({usual:.1%}), so the data may have changed "
        "as a whole."
    )
    facts = {"training_share": usual, "drift": drift}
    return _result(model, job, added, _PRINTED_ROWS, [warning] * drift, **facts)


def _flag_rows(model: Any, job: TableRun, known: Floats | None = None) -> Added:
    """Give every row its score and flag. Only flagged rows are worth a reason's cost."""

    def flag(start: int, chunk: Frame) -> dict[str, NDArray]:
        table = _as_trained(model, chunk)
        scores = -model.score_samples(table) if known is None else known[start : start + len(chunk)]
        flags = scores > -model.offset_
        reasons, kinds = np.full((2, len(chunk)), "", object)
        columns = {"outlier_score": scores, "is_outlier": flags, "outlier_reason": reasons}
        if not _has_causes(model):
            if flags.any() and isinstance(model, Detector):
                reasons[flags] = model.reasons(chunk.take(flags))
            return columns
        if flags.any():
            causes = model.causes(chunk.take(flags))
            reasons[flags] = [". ".join(cause.text for cause in row) for row in causes]
            kinds[flags] = [row[0].kind for row in causes]
        columns["outlier_kind"] = kinds
        if calibration := getattr(model, "calibration_", None):
            columns["p_value"] = calibration.p_values(scores)
        return columns

    return job.annotate(flag)


def _has_causes(model: Any) -> bool:
    """A classic detector has none, nor has a `Detector` from release 0.1."""
    return isinstance(model, Detector) and model.scorer_.has_causes


def _as_trained(model: Any, chunk: Frame) -> Any:
    """Leave out the names for a model that was fitted without, as scikit-learn would warn."""
    return (
        chunk
        if isinstance(model, Detector) or hasattr(model, "feature_names_in_")
        else np.array(chunk)
    )


def _has_drifted(flagged: int, rows: int, training_flagged: int, training_rows: int) -> bool:
    """Tell whether the count is over twice what training leads to expect, and not by chance."""
    share = (training_flagged + 1) / (training_rows + 2)
    allowed = rows * max(0.02, min(2 * share, (1 + share) / 2))
    return flagged > allowed + 3 * (allowed * (1 - allowed / rows)) ** 0.5 + 1


def _result(
    model: Any, job: TableRun, added: Added, top: int, remarks: list[str], **facts: Any
) -> Result:
    flagged, total = added.counts("is_outlier").get(1, 0), len(job.table)
    rows, results = added.top("outlier_score", min(top, flagged))
    worst = [
        {"row": row + 1, "score": result["outlier_score"], "reason": result["outlier_reason"] or ""}
        for row, result in zip(rows.tolist(), results, strict=True)
    ]
    lines = [
        f"Row {w['row']:,} (score {w['score']:.1f}): {w['reason']}".rstrip(": ") for w in worst
    ]
    causes = []
    if _has_causes(model):
        causes = group_causes(model, job, added.top("outlier_score", min(flagged, GROUPED_ROWS))[0])
        facts["causes"] = [
            {"kind": c.kind, "column": c.column, "rows": len(c.rows)} for c in causes
        ]
    among = f", among the worst {GROUPED_ROWS:,}" * (flagged > GROUPED_ROWS)
    by_cause = f"By cause{among}: {listed((cause.words for cause in causes), _PRINTED_CAUSES)}."
    finding = f"Flagged {flagged:,} of {counted(total, 'row')} ({flagged / total:.1%})."
    return job.result(
        finding,
        [Excerpt.of(lines, flagged), *[by_cause] * (len(causes) > 0 and flagged > 1), *remarks],
        facts | {"outliers": flagged, "threshold": -model.offset_, "top": worst},
        output=TableOutput(job.table, added=added),
        model=model,
        sections=page("detect", job, added, -model.offset_, flagged, causes),
    ).deliver(job.options)
