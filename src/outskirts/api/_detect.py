"""Flag a table's outlying rows, and give a reason for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Floats
from outskirts.api._causes import GROUPED_ROWS, group_causes
from outskirts.api._groups import group_by, shared_date
from outskirts.api._options import Options
from outskirts.api._result import Excerpt, Result, counted, listed, page
from outskirts.api._table_run import TableRun
from outskirts.outliers import Detector
from outskirts.predictors import TableScorer
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added, TableOutput

_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 4_000_000, 200_000, 8192
_PRINTED_ROWS, _PRINTED_CAUSES = 10, 5


def detect(
    data: Any,
    *,
    look_for: str = "both",
    by: str | Sequence[str] | None = None,
    method: str = "ensemble",
    contamination: float | None = None,
    false_alarm_rate: float | None = None,
    top: int = _PRINTED_ROWS,
    **options: Any,
) -> Result:
    """Flag the rows that do not belong, and say why.

    A very long table is fitted on a sample, and every row is scored.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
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
    top : int, default=10
        How many flagged rows the summary lists.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows gain `outlier_score`, `is_outlier`, `outlier_reason` and `outlier_kind`.

    Examples
    --------
    >>> from outskirts import api
    >>> result = api.detect({"mass": [9.8, 10.1, 10.0, 9.9, 10.2] * 20 + [250.0]})
    >>> [flagged["row"] for flagged in result.summary["top"]]
    [101]
    """
    by = [by] if isinstance(by, str) else list(by or ())
    job = TableRun.open(data, Options.of("detect", options), reserved=by)
    remarks = []
    if by := group_by(job, by):
        remarks.append(f"Judged each row against its own {' and '.join(by)}.")
        if date := shared_date(job, by):
            by += group_by(job, [date])
            remarks[-1] += f" What the groups have in common on a {date} is expected."
    most_rows = np.clip(_FITTED_CELLS // len(job.specs), _FEWEST_FITTED_ROWS, _MOST_FITTED_ROWS)
    rows, frame = job.sample(int(most_rows))
    progress.step("Learning what is normal")
    model = Detector(
        look_for=look_for,
        by=by or None,
        method=method,
        contamination="auto" if contamination is None else contamination,
        false_alarm_rate=false_alarm_rate,
        random_state=job.options.seed,
        n_jobs=job.options.jobs,
    ).fit(frame)
    whole = len(rows) == len(job.table)
    added = _flag_rows(model, job, model.outlier_scores_ if whole else None)
    flagged = added.counts("is_outlier").get(1, 0)
    del model.outlier_scores_  # They are in the output, and `apply` has no use for them.
    job.with_card(model, flagged=flagged, rows=len(job.table))
    if contamination and whole and abs(flagged - contamination * len(rows)) >= 1 + len(rows) / 1000:
        remarks.append(
            f"Rows with equal scores get equal flags, so --contamination {contamination:g} "
            "could not be met."
        )
    if not whole:
        remarks.append(f"Learnt from a sample of {len(rows):,} rows, and scored them all.")
    remarks += [found.text for found in model.findings_]
    facts = {"method": method, "look_for": look_for, "by": by, "fitted_rows": len(rows)}
    findings = [found._asdict() for found in model.findings_]
    return _result(model, job, added, top, remarks, **facts, findings=findings)


def apply_model(model: Any, job: TableRun) -> Result:
    """Score new rows, and say so if far more are flagged than in training."""
    added = _flag_rows(model, job)
    flagged, rows = model.card_.flagged, model.card_.rows
    if flagged is None or rows is None:  # The model was fitted in Python.
        flagged, rows = (
            int((model.outlier_scores_ > -model.offset_).sum()),
            len(model.outlier_scores_),
        )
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
        return columns | {"outlier_kind": kinds}

    return job.annotate(flag)


def _has_causes(model: Any) -> bool:
    """A classic detector has none, nor has a `Detector` from release 0.1."""
    return isinstance(getattr(model, "scorer_", None), TableScorer)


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
