"""Run a saved model on new rows."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from outskirts._core.errors import InputError
from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.api.table_run import TableRun, open_table
from outskirts.persist import load
from outskirts.predictors import ColumnSpec
from outskirts.tables import Table

# Each of these jobs has `apply_model(model, notes, run) -> Result`.
_JOBS = {"boundary": "base", "outliers": "detect", "cluster": "cluster", "imbalance": "classify"}


def run(model_path: Path, path: Path, options: Options, **for_images: Any) -> Result:
    """Give each row of a file, or each image of a folder, what the model's own command gives."""
    try:
        model = load(model_path)
    except ImportError as error:  # The model's extra is not installed.
        raise InputError(str(error)) from error
    notes = {name: value for name, value in vars(model.card_).items() if value not in (None, ())}
    family = type(model).__module__.split(".")[1]
    if "n_jobs" in model.get_params():
        model.n_jobs = options.jobs
    if family == "images":
        from outskirts.api import images

        return images.apply_model(model, model_path, path, options, **for_images)
    if given := [name for name, value in for_images.items() if value is not None]:
        raise InputError(f"--{given[0]} is for image models, and {model_path} is for tables.")
    job = import_module(f"outskirts.api.{_JOBS[family]}")
    return job.apply_model(model, notes, open_for_model(model, path, options, [model_path]))


def open_for_model(
    model: Any, path: Path, options: Options, other_inputs: Iterable[Path]
) -> TableRun:
    """Read a file's columns as the model's training file was read, matching them by name."""
    table = open_table(path, options, other_inputs)
    trained = _trained_readings(model, table)
    found = table.find((reading.name for reading in trained), ", which the model needs")
    readings = []
    for then, now in zip(trained, found, strict=True):
        if then.role == "number" and not now.numeric and now.role != "empty" and len(table) > 2:
            raise InputError(
                f'{table.name}: column "{now.name}" holds text; the model needs numbers.'
            )
        decimal = then.decimal if now.decimal == "?" else now.decimal
        codes = now.missing_codes if options.read.missing else then.missing_codes
        readings.append(
            replace(then, decimal=decimal, missing_codes=codes, unit=then.unit or now.unit)
        )
    used = {reading.name for reading in found}
    skipped = {name: "not used by the model" for name in table.names if name not in used}
    return TableRun(table, options, readings, skipped)


def _trained_readings(model: Any, table: Table) -> list[ColumnSpec]:
    if model.card_.columns:
        return list(model.card_.columns)
    # A model saved from Python: its columns go by name if it has names, and else by position.
    if hasattr(model, "feature_names_in_"):
        found = table.find(model.feature_names_in_, ", which the model needs")
        pairs = zip(model.feature_names_in_, found, strict=True)
        return [replace(r, name=n, role="number" if r.numeric else "category") for n, r in pairs]
    for usable in ([r for r in table.readings if r.role == "number"], table.readings):
        if len(usable) == model.n_features_in_:
            return [replace(reading, role="number") for reading in usable]
    raise InputError(
        f"The model was fitted on {model.n_features_in_} unnamed columns, so {table.name} must "
        "hold just that many columns of numbers."
    )
