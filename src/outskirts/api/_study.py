"""Compare selecting columns before resampling with selecting them after, on some files."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

import numpy as np

from outskirts.api._labelled import prepare, reserved
from outskirts.api._options import Options
from outskirts.api._outputs import check_outputs
from outskirts.api._result import Detail, Excerpt, Result, counted, page
from outskirts.api._table_run import TableRun
from outskirts.imbalance import order_study
from outskirts.tables import ColumnsOutput, input_paths

_EFFORT = 10  # The study fits some forty forests, half of them on twice the rows.
_LEVEL = 0.05


def study(
    data: Any,
    *,
    target: str,
    group: str | None = None,
    keep: int | None = None,
    repeats: int = 1,
    keep_leaks: bool = False,
    **options: Any,
) -> Result:
    """Compare selecting columns before resampling the rows with selecting them after.

    Both orders are cross-validated on each table, or on a sample of a long one.

    Parameters
    ----------
    data : table, list of tables or dict of named tables
        One path, frame, dict of columns or list of dicts for each data set.
    target : str
        The column that holds the classes.
    group : str, optional
        The column whose rows are held out together, or "none". By default one is looked for.
    keep : int, optional
        How many columns to select.
    repeats : int, default=1
        How often to repeat the cross-validation.
    keep_leaks : bool, default=False
        Use even the columns that restate the label.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        One row for each data set, selector and sampler, with the AUC of both orders.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import api
    >>> wear, heat, luck = np.random.default_rng(0).normal(size=(3, 400))
    >>> parts = {"wear": wear, "heat": heat, "state": np.where(2 * wear + luck > 3, "worn", "ok")}
    >>> list(api.study({"plant A": parts}, target="state", keep=1).summary["files"])
    ['plant A']
    """
    shared, tables = Options.of("study", options), _named(data)
    inputs = [part for table in tables.values() for part in input_paths(table)]
    check_outputs(shared, inputs)
    sets, groups, accounts = {}, {}, {}
    for name, table in tables.items():
        job = TableRun.open(table, shared, reserved=reserved(target, group))
        training = prepare(job, target, keep_leaks=keep_leaks, group=group, effort=_EFFORT)
        sets[name], groups[name] = (training.data.frame, training.data.names), training.groups
        accounts[name] = job.result("", training.remarks, training.facts)
    study = order_study(
        sets,
        groups=groups,
        n_features_to_select=keep,
        repeats=repeats,
        random_state=shared.seed,
        n_jobs=shared.jobs,
    )
    columns = {name: np.array([row[name] for row in study.rows]) for name in study.rows[0]}
    gaps = np.array([row["difference"] for row in study.summary])
    clear = sum(row["p_value"] < _LEVEL for row in study.summary)
    finding = (
        f"On {counted(len(sets), 'file')}, selecting first had the higher AUC in "
        f"{(gaps > 0).sum()} of {len(gaps)} pairings, and {clear or 'none'} of the differences "
        f"{'are' if clear > 1 else 'is'} significant."
    )
    details: list[Detail] = [Excerpt(str(study).splitlines()), f"Each p is from {study.test}."]
    details += [f"{name}: {line}" for name, one in accounts.items() for line in one.details]
    each = list(accounts.values())
    facts = {
        "rows": sum(one.facts["rows"] for one in each),
        "columns": list(dict.fromkeys(name for one in each for name in one.facts["columns"])),
        "skipped": {name: why for one in each for name, why in one.facts["skipped"].items()},
        "notes": [note for one in each for note in one.facts["notes"]],
        "files": {name: one.facts for name, one in accounts.items()},
        "results": study.rows,
        "summary": study.summary,
        "test": study.test,
    }
    account = [line for one in each for line in one.account]
    output, sections = ColumnsOutput(columns, like=job.table), page("study", study)
    result = Result(finding, details, facts, account, output, sections=sections, inputs=inputs)
    return result.deliver(shared)


def _named(data: Any) -> dict[str, Any]:
    """Name each data set by its key, its path or its position."""
    if isinstance(data, Mapping) and data and all(map(_is_table, data.values())):
        return {str(name): table for name, table in data.items()}
    several = isinstance(data, list | tuple) and data and all(map(_is_table, data))
    return {
        fspath(table) if isinstance(table, str | PathLike) else f"table {number}": table
        for number, table in enumerate(data if several else [data], 1)
    }


def _is_table(item: Any) -> bool:
    """Tell a whole table from one of its records or columns."""
    if isinstance(item, Mapping):
        return all(np.ndim(column) == 1 for column in item.values())
    if isinstance(item, list):
        return bool(item) and isinstance(item[0], Mapping)
    return isinstance(item, str | PathLike) or hasattr(item, "columns")
