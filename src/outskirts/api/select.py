"""Rank a table's columns by how much they tell about a rare class."""

from pathlib import Path

import numpy as np

from outskirts._core import progress
from outskirts._core.errors import InputError
from outskirts.api.labelled import prepare
from outskirts.api.options import Options
from outskirts.api.pages import reported
from outskirts.api.result import Result, counted
from outskirts.api.table_run import TableRun
from outskirts.imbalance import BRFVS, EFSBS, PREE
from outskirts.tables import write_columns

METHODS = {"brfvs": BRFVS, "efsbs": EFSBS, "pree": PREE}

_SHOWN_COLUMNS = 20


def run(
    path: Path,
    options: Options,
    *,
    target: str,
    method: str = "brfvs",
    keep: int | None = None,
    keep_leaks: bool = False,
) -> Result:
    """Rank on the file, or on a sample of a very long one."""
    if method not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    job = TableRun.open(path, options, reserved=[target])
    lesson = prepare(job, target, keep_leaks=keep_leaks)
    progress.step("Ranking the columns")
    model = METHODS[method](keep, random_state=options.seed, n_jobs=options.jobs)
    model.fit(lesson.data.frame, lesson.data.names)
    order = np.argsort(model.ranking_)
    ranked = {
        "column": np.array(job.names, dtype=object)[order],
        "importance": model.feature_importances_[order],
        "selected": model.support_[order],
    }
    if options.output:
        write_columns(ranked, options.output)
    chosen = ranked["column"][ranked["selected"]].tolist()
    importances = dict(zip(ranked["column"], ranked["importance"], strict=True))
    lines = [f"  {importances[name]:.4f}  {name}" for name in chosen[:_SHOWN_COLUMNS]]
    if chosen[_SHOWN_COLUMNS:]:
        lines.append(f"  ... and {len(chosen) - _SHOWN_COLUMNS:,} more.")
    finding = (
        f"Selected {len(chosen):,} of {counted(len(order), 'column')} for {lesson.data.target}."
    )
    facts = lesson.facts | {"method": method, "selected": chosen, "importances": importances}
    result = job.result(finding, lines + lesson.remarks, **facts)
    return reported(result, options, "select", ranked, method)
