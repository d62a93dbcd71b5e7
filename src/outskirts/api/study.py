"""Compare selecting columns before resampling with selecting them after, on some files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from outskirts.api.labelled import prepare
from outskirts.api.options import Options
from outskirts.api.outputs import check_outputs
from outskirts.api.pages import reported
from outskirts.api.result import Result, counted
from outskirts.api.table_run import TableRun
from outskirts.imbalance import order_study
from outskirts.tables import list_parts, write_columns

_EFFORT = 10  # The study fits some forty forests, half of them on twice the rows.
_LEVEL = 0.05


def run(
    paths: Sequence[Path],
    options: Options,
    *,
    target: str,
    keep: int | None = None,
    repeats: int = 1,
    keep_leaks: bool = False,
) -> Result:
    """Cross-validate both orders on each file, or on a sample of a long one."""
    check_outputs(options, [part for path in paths for part in list_parts(path)])
    sets, accounts = {}, {}
    for path in dict.fromkeys(paths):
        job = TableRun.open(path, options, reserved=[target])
        lesson = prepare(job, target, keep_leaks=keep_leaks, effort=_EFFORT)
        sets[str(path)] = lesson.data.frame, lesson.data.names
        accounts[str(path)] = job.result("", lesson.remarks, **lesson.facts)
    study = order_study(
        sets,
        n_features_to_select=keep,
        repeats=repeats,
        random_state=options.seed,
        n_jobs=options.jobs,
    )
    if options.output:
        columns = {name: np.array([row[name] for row in study.rows]) for name in study.rows[0]}
        write_columns(columns, options.output)
    gaps = np.array([row["difference"] for row in study.summary])
    clear = sum(row["p_value"] < _LEVEL for row in study.summary)
    finding = (
        f"On {counted(len(sets), 'file')}, selecting first had the higher AUC in "
        f"{(gaps > 0).sum()} of {len(gaps)} pairings, and {clear or 'none'} of the differences "
        f"{'are' if clear > 1 else 'is'} significant."
    )
    details = [f"  {line}" for line in str(study).splitlines()]
    details.append(f"Each p is from {study.test}.")
    details += [f"{name}: {line}" for name, one in accounts.items() for line in one.details]
    each = list(accounts.values())
    facts = {
        "rows": sum(one.facts["rows"] for one in each),
        "columns": list(dict.fromkeys(name for one in each for name in one.facts["columns"])),
        "skipped": {name: why for one in each for name, why in one.facts["skipped"].items()},
        "files": {name: one.facts for name, one in accounts.items()},
        "results": study.rows,
        "summary": study.summary,
        "test": study.test,
    }
    reading = [line for one in each for line in one.reading]
    result = replace(each[0], finding=finding, details=details, facts=facts, reading=reading)
    return reported(result, options, "study", study)
