"""Group a table's rows into clusters, and say what sets each apart."""

import math
import re
from dataclasses import asdict
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError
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
_CLARITY = (0.97, "are well apart"), (0.8, "touch"), (0, "overlap")


def cluster(
    data: Any,
    *,
    method: str = "importance",
    clusters: int | str | tuple[int, int] | None = None,
    min_size: float | str | None = None,
    scale: bool | str | None = None,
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
    clusters : int, pair of int or str, optional
        How many to find, or a range such as "3-8". By default the data decide.
    min_size : int, float or str, optional
        The fewest rows in a cluster, or a share such as 0.05 or "5%".
    scale : bool, optional
        True gives every column equal spread, and False keeps their units. By default like units
        are kept, unlike ones are evened out, and a wide table is reduced.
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
    model = estimator(
        _read_count(clusters),
        min_size=_read_size(min_size, len(rows), len(job.table)),
        scale="auto" if scale is None else scale,
        random_state=job.options.seed,
        n_jobs=job.options.jobs,
    )
    if not noise:
        model.set_params(noise=0)
    model.fit(frame)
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
    remarks = _about_clarity(model) + ([remark] if fitted < len(job.table) else [])
    known = {"clarity": model.clarity_, "alternatives": model.alternatives_, "method": method}
    return _result(model, job, finding, added, descriptions, remarks, traits=facts, **known)


def apply_model(model: Any, job: TableRun) -> Result:
    """Put new rows into a saved model's clusters."""
    added = _label_rows(model, job)
    descriptions = list(model.card_.descriptions) or [""] * model.n_clusters_
    finding = (
        f"Matched {counted(len(job.table), 'row')} to {counted(model.n_clusters_, 'cluster')}."
    )
    return _result(model, job, finding, added, descriptions, [])


def _read_count(clusters: Any) -> Any:
    if not isinstance(clusters, str):
        return clusters
    if not (found := re.fullmatch(r"\s*(\d+)\s*(?:(?:-|to)\s*(\d+)\s*)?", clusters)):
        raise InputError(f'--clusters must be a number or a range such as 3-8, not "{clusters}".')
    return (int(found[1]), int(found[2])) if found[2] else int(found[1])


def _read_size(min_size: Any, sampled: int, total: int) -> int | float | None:
    """Read a number of rows or a share, as the floor among the sampled rows."""
    if min_size is None:
        return None
    text = str(min_size).strip()
    try:
        size = float(text.removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        raise InputError(f'--min-size must be a number of rows or a share, not "{text}".') from None
    return size if size < 1 else math.ceil(size * sampled / total)


def _about_clarity(model: Any) -> list[str]:
    if model.n_clusters_ == 1:
        found = "The rows show no more structure than chance would. --clusters splits them anyway."
        return [found] * (model.n_clusters != 1 and not model.min_size)
    verdict = next(words for least, words in _CLARITY if model.clarity_ >= least)
    share = math.floor(100 * model.clarity_)
    lines = [f"The clusters {verdict}: {share}% of their rows are clear of every border."]
    if others := model.alternatives_:
        lines.append(f"Nearly as good a fit: {' or '.join(map(str, others))} clusters.")
    return lines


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
