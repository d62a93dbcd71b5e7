"""Rank a table's columns by how much they tell about a rare class."""

from typing import Any

import numpy as np

from outskirts._core import progress
from outskirts.api._labelled import prepare, reserved
from outskirts.api._options import Options, chosen
from outskirts.api._result import Excerpt, Result, counted, page
from outskirts.api._table_run import TableRun
from outskirts.imbalance import BRFVS, EFSBS, PREE
from outskirts.tables import ColumnsOutput

METHODS = {"brfvs": BRFVS, "efsbs": EFSBS, "pree": PREE}

_SHOWN_COLUMNS = 20


def select(
    data: Any,
    *,
    target: str,
    group: str | None = None,
    method: str = "brfvs",
    keep: int | None = None,
    keep_leaks: bool = False,
    **options: Any,
) -> Result:
    """Rank the columns by how much they tell about a rare class.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
    target : str
        The column that holds the classes.
    group : str, optional
        The column whose rows are held out together, or "none". By default one is looked for.
    method : {"brfvs", "efsbs", "pree"}, default="brfvs"
        How columns are ranked.
    keep : int, optional
        How many columns to select. By default the data decide.
    keep_leaks : bool, default=False
        Use even the columns that restate the label.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        One row for each column, best first: `column`, `importance` and `selected`.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import api
    >>> wear, heat, luck = np.random.default_rng(0).normal(size=(3, 400))
    >>> parts = {"wear": wear, "heat": heat, "state": np.where(2 * wear + luck > 3, "worn", "ok")}
    >>> api.select(parts, target="state", keep=1).summary["selected"]
    ['wear']
    """
    estimator = chosen(METHODS, method)
    job = TableRun.open(data, Options.of("select", options), reserved=reserved(target, group))
    training = prepare(job, target, keep_leaks=keep_leaks, group=group)
    progress.step("Ranking the columns")
    model = estimator(keep, random_state=job.options.seed, n_jobs=job.options.jobs)
    model.fit(training.data.frame, training.data.names, groups=training.groups)
    order = np.argsort(model.ranking_)
    ranked = {
        "column": np.array(job.names, dtype=object)[order],
        "importance": model.feature_importances_[order],
        "selected": model.support_[order],
    }
    selected = ranked["column"][ranked["selected"]].tolist()
    importances = dict(zip(ranked["column"], ranked["importance"], strict=True))
    lines = [f"{importances[name]:.4f}  {name}" for name in selected[:_SHOWN_COLUMNS]]
    target = training.data.target
    return job.result(
        f"Selected {len(selected):,} of {counted(len(order), 'column')} for {target}.",
        [Excerpt.of(lines, len(selected)), *training.remarks],
        training.facts | {"method": method, "selected": selected, "importances": importances},
        output=ColumnsOutput(ranked, like=job.table),
        model=job.with_card(model, target=target),
        sections=page("select", ranked, method),
    ).deliver(job.options)
