"""Group a table's rows into clusters, and say what sets each apart."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
from outskirts.api.options import Options
from outskirts.api.pages import reported
from outskirts.api.result import Result, counted
from outskirts.api.table_run import TableRun
from outskirts.cluster import DensityPartition, ImportanceClustering, cluster_traits
from outskirts.preprocessing.frame import Frame
from outskirts.tables import Added

METHODS = {"importance": ImportanceClustering, "density": DensityPartition}

_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 20_000_000, 1_000_000, 2_000
_DESCRIBED_ROWS = 200_000
_SHOWN_CLUSTERS = 20


def run(
    path: Path,
    options: Options,
    *,
    method: str = "importance",
    n_clusters: int | None = None,
    scale: bool = True,
    noise: bool = True,
) -> Result:
    """Fit on the file, or on a sample of a very long one, and label every row."""
    if method not in METHODS:
        raise InputError(f"The method must be {' or '.join(METHODS)}, not {method!r}.")
    job = TableRun.open(path, options)
    most_rows = np.clip(_FITTED_CELLS // len(job.readings), _FEWEST_FITTED_ROWS, _MOST_FITTED_ROWS)
    rows, frame = job.sample(int(most_rows))
    _set_categories_aside(job)
    used = {reading.name for reading in job.readings}
    model = METHODS[method](n_clusters, scale=scale, random_state=options.seed, n_jobs=options.jobs)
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
    job.save(model, descriptions=tuple(descriptions))
    facts = [list(map(asdict, traits.get(k, []))) for k in range(model.n_clusters_)]
    finding = f"Found {counted(model.n_clusters_, 'cluster')} in {counted(len(job.table), 'row')}."
    fitted = min(len(rows), model.max_samples)
    remark = f"The clusters come from a sample of {counted(fitted, 'row')}; every row was labelled."
    remarks = [remark] if fitted < len(job.table) else []
    return _result(job, finding, added, descriptions, remarks, traits=facts, method=method)


def apply_model(model: Any, notes: dict[str, Any], job: TableRun) -> Result:
    """Put new rows into a saved model's clusters."""
    added = _label_rows(model, job)
    descriptions = notes.get("descriptions", [""] * model.n_clusters_)
    finding = (
        f"Matched {counted(len(job.table), 'row')} to {counted(model.n_clusters_, 'cluster')}."
    )
    return _result(job, finding, added, descriptions, [])


def _set_categories_aside(job: TableRun) -> None:
    """Every mix of levels would be a cluster of its own, so by default categories only describe."""
    numbers = [reading for reading in job.readings if reading.role == "number"]
    if numbers and not job.options.columns:
        for reading in job.readings:
            if reading.role != "number":
                job.skipped[reading.name] = "category, used only if named in --columns"
        job.readings = numbers


def _label_rows(model: Any, job: TableRun, known: Indices | None = None) -> Added:
    """Write every row with its cluster."""

    def label(start: int, chunk: Frame) -> dict[str, Indices]:
        if known is not None:
            return {"cluster": known[start : start + len(chunk)]}
        return {"cluster": model.predict(chunk)}

    added = job.annotate(label)
    job.write(added=added)
    return added


def _result(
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
    details = [
        f"  Cluster {label}: {counted(size, 'row')} ({size / total:.0%}){text and ': '}{text}"
        for label, (size, text) in enumerate(zip(sizes, descriptions, strict=True))
    ]
    if hidden := sizes[_SHOWN_CLUSTERS:]:
        details[_SHOWN_CLUSTERS:] = [f"  {len(hidden):,} more: {counted(sum(hidden), 'row')}"]
    if noise:
        details.append(f"  In no cluster (-1): {counted(noise, 'row')}")
    facts = {"clusters": len(sizes), "sizes": sizes, "noise": noise, **facts}
    result = job.result(finding, details + remarks, **facts)
    return reported(result, job.options, "cluster", job, added, descriptions)
