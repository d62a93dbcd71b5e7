"""Flag a table's outlying rows, and give a reason for each."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outskirts._core import progress
from outskirts._core.arrays import Floats
from outskirts.api.options import Options
from outskirts.api.pages import reported
from outskirts.api.result import Result, counted
from outskirts.api.table_run import TableRun
from outskirts.outliers import Detector
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added

_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 4_000_000, 200_000, 8192


def run(
    path: Path,
    options: Options,
    *,
    method: str = "ensemble",
    contamination: float | None = None,
    false_alarm_rate: float | None = None,
    top: int = 10,
) -> Result:
    """Fit on the file, or on a sample of a very long one, and score every row."""
    job = TableRun.open(path, options)
    most_rows = np.clip(_FITTED_CELLS // len(job.readings), _FEWEST_FITTED_ROWS, _MOST_FITTED_ROWS)
    rows, frame = job.sample(int(most_rows))
    progress.step("Learning what is normal")
    model = Detector(
        method=method,
        contamination="auto" if contamination is None else contamination,
        false_alarm_rate=false_alarm_rate,
        random_state=options.seed,
        n_jobs=options.jobs,
    ).fit(frame)
    whole = len(rows) == len(job.table)
    added = _flag_rows(model, job, model.outlier_scores_ if whole else None)
    flagged = added.counts("is_outlier").get(1, 0)
    del model.outlier_scores_  # They are in the output, and `apply` has no use for them.
    job.save(model, flagged=flagged, rows=len(job.table))
    remarks = [] if whole else [f"Learnt from a sample of {len(rows):,} rows, and scored them all."]
    return _result(model, job, added, top, remarks, method=method, fitted_rows=len(rows))


def apply_model(model: Any, notes: dict[str, Any], job: TableRun) -> Result:
    """Score new rows, and say so if far more are flagged than in training."""
    added = _flag_rows(model, job)
    if "flagged" not in notes:  # The model was saved from Python.
        scores = model.outlier_scores_
        notes = {"flagged": int((scores > -model.offset_).sum()), "rows": len(scores)}
    usual = notes["flagged"] / notes["rows"]
    drift = _has_drifted(added.counts("is_outlier").get(1, 0), len(job.table), notes)
    warning = (
        f"Far more rows are flagged than in training ({usual:.1%}), so the data may have changed "
        "as a whole."
    )
    return _result(model, job, added, 10, [warning] * drift, training_share=usual, drift=drift)


def _flag_rows(model: Any, job: TableRun, known: Floats | None = None) -> Added:
    """Write every row with its score and flag. Only flagged rows are worth a reason's cost."""

    def flag(start: int, chunk: Frame) -> dict[str, NDArray]:
        table = _as_trained(model, chunk)
        scores = -model.score_samples(table) if known is None else known[start : start + len(chunk)]
        flags = scores > -model.offset_
        reasons = np.full(len(chunk), "", object)
        if flags.any() and isinstance(model, Detector):
            reasons[flags] = model.reasons(chunk.take(flags))
        return {"outlier_score": scores, "is_outlier": flags, "outlier_reason": reasons}

    added = job.annotate(flag)
    job.write(added=added)
    return added


def _as_trained(model: Any, chunk: Frame) -> Any:
    """Leave out the names for a model that was fitted without, as scikit-learn would warn."""
    return (
        chunk
        if isinstance(model, Detector) or hasattr(model, "feature_names_in_")
        else np.array(chunk)
    )


def _has_drifted(flagged: int, rows: int, training: dict[str, Any]) -> bool:
    """Tell whether the count is over twice what training leads to expect, and not by chance."""
    share = (training["flagged"] + 1) / (training["rows"] + 2)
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
        f"  Row {w['row']:,} (score {w['score']:.1f}): {w['reason']}".rstrip(": ") for w in worst
    ]
    if worst and flagged > len(worst):
        lines.append(f"  ... and {flagged - len(worst):,} more.")
    finding = f"Flagged {flagged:,} of {counted(total, 'row')} ({flagged / total:.1%})."
    facts |= {"outliers": flagged, "threshold": -model.offset_, "top": worst}
    result = job.result(finding, remarks + lines, **facts)
    return reported(result, job.options, "detect", job, added, -model.offset_, flagged)
