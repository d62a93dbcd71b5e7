"""Group a table's rows into clusters, and say what sets each apart."""

from dataclasses import asdict
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices
from outskirts.api._options import Options, chosen
from outskirts.api._result import Excerpt, Result, counted, page
from outskirts.api._table_run import TableRun
from outskirts.cluster import DensityPartition, ImportanceClustering, cluster_traits
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added, TableOutput

METHODS = {"importance": ImportanceClustering, "density": DensityPartition}

_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 20_000_000, 1_000_000, 2_000
_DESCRIBED_ROWS = 200_000
_SHOWN_CLUSTERS = 20


def cluster(
    data: Any,
    *,
    method: str = "importance",
    clusters: int | None = None,
    scale: bool = True,
    noise: bool = True,
    **options: Any,
) -> Result:
    """Group the rows into clusters, and say what sets each apart.

    A very long table is fitted on a sample, and every row is labelled.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
    method : {"importance", "density"}, default="importance"
        How rows are ranked and joined.
    clusters : int, optional
        How many to find. By default the data decide.
    scale : bool, default=True
        Give the columns equal spread. Turn this off for coordinates.
    noise : bool, default=True
        Label scattered rows -1, in no cluster.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows gain `cluster`.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts import api
    >>> x, y = np.random.default_rng(0).normal(np.repeat([0, 12], [200, 100]), size=(2, 300))
    >>> api.cluster({"x": x, "y": y}, noise=False).summary["sizes"]
    [200, 100]
    """
    estimator = chosen(METHODS, method)
    job = TableRun.open(data, Options.of("cluster", options))
    most_rows = np.clip(_FITTED_CELLS // len(job.specs), _FEWEST_FITTED_ROWS, _MOST_FITTED_ROWS)
    rows, frame = job.sample(int(most_rows))
    _set_categories_aside(job)
    used = {spec.name for spec in job.specs}
    model = estimator(clusters, scale=scale, random_state=job.options.seed, n_jobs=job.options.jobs)
    if not noise:
        model.set_params(noise=0)
    model.fit(Frame(tuple(column for column in frame.data if column.name in used)))
    labels = model.labels_
    added = _label_rows(model, job, labels if len(rows) == len(job.table) else None)
    described = slice(None, None, 1 + len(labels) // _DESCRIBED_ROWS)
    traits = cluster_traits(frame.take(described), labels[described])
    descriptions = [", ".join(map(str, traits.get(k, []))) for k in range(model.n_clusters_)]
    # The labels of the training rows are in the output, and `apply` has no use for them.
    for name in ("labels_", "strengths_", "importance_", "core_mask_"):
        model.__dict__.pop(name, None)
    job.with_card(model, descriptions=tuple(descriptions))
    facts = [list(map(asdict, traits.get(k, []))) for k in range(model.n_clusters_)]
    finding = f"Found {counted(model.n_clusters_, 'cluster')} in {counted(len(job.table), 'row')}."
    fitted = min(len(rows), model.max_samples)
    remark = f"The clusters come from a sample of {counted(fitted, 'row')}; every row was labelled."
    remarks = [remark] if fitted < len(job.table) else []
    return _result(model, job, finding, added, descriptions, remarks, traits=facts, method=method)


def apply_model(model: Any, job: TableRun) -> Result:
    """Put new rows into a saved model's clusters."""
    added = _label_rows(model, job)
    descriptions = list(model.card_.descriptions) or [""] * model.n_clusters_
    finding = (
        f"Matched {counted(len(job.table), 'row')} to {counted(model.n_clusters_, 'cluster')}."
    )
    return _result(model, job, finding, added, descriptions, [])


def _set_categories_aside(job: TableRun) -> None:
    """Every mix of levels would be a cluster of its own, so by default categories only describe."""
    numbers = [spec for spec in job.specs if spec.role == "number"]
    if numbers and not job.options.columns:
        for spec in job.specs:
            if spec.role != "number":
                job.skipped[spec.name] = "category, used only if named in --columns"
        job.specs = numbers


def _label_rows(model: Any, job: TableRun, known: Indices | None = None) -> Added:
    """Give every row its cluster."""

    def label(start: int, chunk: Frame) -> dict[str, Indices]:
        if known is not None:
            return {"cluster": known[start : start + len(chunk)]}
        return {"cluster": model.predict(chunk)}

    return job.annotate(label)


def _result(
    model: Any,
    job: TableRun,
    finding: str,
    added: Added,
    descriptions: list[str],
    remarks: list[str],
    **facts: Any,
) -> Result:
    counts = added.counts("cluster")
    sizes = [counts.get(label, 0) for label in range(len(descriptions))]
    noise, total = counts.get(-1, 0), len(job.table)
    lines = [
        f"Cluster {label}: {counted(size, 'row')} ({size / total:.0%}){text and ': '}{text}"
        for label, (size, text) in enumerate(zip(sizes, descriptions, strict=True))
    ]
    if hidden := sizes[_SHOWN_CLUSTERS:]:
        lines[_SHOWN_CLUSTERS:] = [f"{len(hidden):,} more: {counted(sum(hidden), 'row')}"]
    if noise:
        lines.append(f"In no cluster (-1): {counted(noise, 'row')}")
    return job.result(
        finding,
        [Excerpt(lines), *remarks],
        {"clusters": len(sizes), "sizes": sizes, "noise": noise, **facts},
        output=TableOutput(job.table, added=added),
        model=model,
        sections=page("cluster", job, added, descriptions),
    ).deliver(job.options)
