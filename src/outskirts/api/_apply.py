"""Run a fitted model on new rows."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from outskirts._core.errors import InputError
from outskirts.api._gate import check_columns, limit_outliers
from outskirts.api._options import File, Options
from outskirts.api._result import Result
from outskirts.api._table_run import TableRun, read_checked
from outskirts.predictors import ColumnSpec, ModelCard
from outskirts.tables import Table

# The module of each family's job, which has `apply_model(model, run) -> Result`.
_JOBS = {
    "boundary": "_base",
    "outliers": "_detect",
    "series": "_series",
    "cluster": "_cluster",
    "imbalance": "_classify",
}
_NEEDED = ", which the model needs"


def apply(
    model: Any,
    data: Any,
    *,
    strict: bool = False,
    max_outliers: float | None = None,
    events: File | None = None,
    heatmaps: File | None = None,
    backbone: str | None = None,
    device: str | None = None,
    **options: Any,
) -> Result:
    """Give new rows, or new images, what the model's own job gives.

    Columns match by name, in any order, and are read as they were in training. Others pass through.
    Each is checked against the model's profile of it, and `summary["checks"]` lists changes.

    Parameters
    ----------
    model : estimator or path
        A fitted model, or its file. A service should `load` it once.
    data : path, frame, dict or list of dicts
        The rows, one record, or a folder of images.
    strict : bool, default=False
        Fail the result, as its `passed` shows, if a check fails.
    max_outliers : float, optional
        Fail the result if more than this share of the rows is flagged.
    events : path, optional
        For a series model, write a row for each incident.
    heatmaps, backbone, device : optional
        For an image model, as in `images`.
    **options
        The shared options, such as `output` and `report`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows gain what the model's job adds; for a base, `inside`, `distance` and
        `outside_reason`.

    Examples
    --------
    >>> from outskirts import api
    >>> model = api.detect({"mass": [9.8, 10.1, 10.0, 9.9, 10.2] * 20}).model
    >>> api.apply(model, {"batch": "B7", "mass": "250"}).rows["is_outlier"]
    1
    """
    shared = Options.of("apply", options, events)
    if max_outliers is not None and not 0 <= max_outliers <= 1:
        raise InputError(f"--max-outliers must be a share from 0 to 1, not {max_outliers:g}.")
    model, files = as_model(model)
    if (files or shared.jobs) and hasattr(model, "n_jobs"):
        model = copy.copy(model)
        model.n_jobs = shared.jobs
    family = family_of(model)
    if events and family != "series":
        raise InputError("--events is for a model from detect --time or --in-order.")
    if family == "images":
        from outskirts.api._images import apply_model

        maps = Path(heatmaps) if heatmaps else None
        result = apply_model(
            model, files, Path(data), shared, maps, backbone=backbone, device=device
        )
        result.facts |= {"checks": [], "passed": True}
        if max_outliers is not None:
            limit_outliers(result, max_outliers)
        return result
    for name, value in (("heatmaps", heatmaps), ("backbone", backbone), ("device", device)):
        if value is not None:
            raise InputError(f"--{name} is for image models, and this one is for tables.")
    job = open_for_model(model, data, shared, files)
    if shared.report:  # The page waits for the checks.
        job.options = replace(shared, report=None)
    result = import_module(f"outskirts.api.{_JOBS[family]}").apply_model(model, job)
    result.facts["passed"] = True
    check_columns(result, model.card_, job, strict=strict)
    if max_outliers is not None:
        limit_outliers(result, max_outliers)
    if shared.report:
        result.to_html(shared.report)
        result.written = [*result.written, shared.report]
    return result


def as_model(model: Any) -> tuple[Any, list[Path]]:
    """Give a fitted model with its card, and the file that it was loaded from, if any."""
    if isinstance(model, str | PathLike):
        from outskirts.persist import load

        try:
            return load(model), [Path(model)]
        except ImportError as error:  # The model's extra is not installed.
            raise InputError(str(error)) from error
    if not hasattr(model, "card_"):
        family_of(model)
        if not any(name.endswith("_") for name in vars(model)):
            raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
        model.card_ = ModelCard()
    return model, []


def open_for_model(
    model: Any, data: Any, options: Options, other_inputs: Iterable[Path]
) -> TableRun:
    """Read a table's columns as the model's training table was read, matching them by name."""
    table, inputs = read_checked(data, options, other_inputs)
    specs = table.specs_like(named_specs(model) or _positional_specs(model, table), _NEEDED)
    used = set(table.positions(spec.name for spec in specs))
    skipped = {name: "not used by the model" for j, name in enumerate(table.names) if j not in used}
    return TableRun(table, options, specs, skipped, inputs)


def family_of(model: Any) -> str:
    for kind in type(model).__mro__:  # A user's subclass belongs to its parent's family.
        package, _, rest = kind.__module__.partition(".")
        if package == "outskirts" and (family := rest.partition(".")[0]) in (*_JOBS, "images"):
            return family
    raise InputError(f"The model must be an outskirts estimator, not a {type(model).__name__}.")


def named_specs(model: Any) -> list[ColumnSpec]:
    """Give a model's columns, if it knows their names."""
    names = getattr(model, "feature_names_in_", ())
    if model.card_.columns or not len(names):
        return list(model.card_.columns)
    levels = model.encoding_.levels if hasattr(model, "encoding_") else [None] * len(names)
    return [
        ColumnSpec(name, "category" if known else "number", levels=known or ())
        for name, known in zip(names, levels, strict=True)
    ]


def _positional_specs(model: Any, table: Table) -> list[ColumnSpec]:
    width = model.n_features_in_
    for usable in ([spec for spec in table.specs if spec.role == "number"], table.specs):
        if len(usable) == width:
            return [replace(spec, role="number") for spec in usable]
    raise InputError(
        f"The model was fitted on {width} unnamed columns, so {table.name} must hold just that "
        "many columns of numbers."
    )
