"""Compress a table to its background base."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.files import updating
from outskirts.api._apply import as_model, open_for_model
from outskirts.api._options import File, Options
from outskirts.api._result import Result, counted, page
from outskirts.api._table_run import TableRun
from outskirts.boundary import Settings, Survey, check_shape_format, extend, fit_state, write_shape
from outskirts.predictors import BoundaryState
from outskirts.preprocessing.frame import Frame
from outskirts.tables import ColumnsOutput, Output, TableOutput

_HELD_ROWS, _HELD_CELLS = 1_000_000, 10_000_000  # A larger table is fitted in chunks.
_LISTED_OUTSIDE = 3000


def base(
    data: Any,
    *,
    radius: float | str = "auto",
    max_points: int | None = None,
    keep_outliers: bool = False,
    shape: File | None = None,
    update: Any = None,
    **options: Any,
) -> Result:
    """Compress a table to the rows on the boundary of its normal rows.

    Parameters
    ----------
    data : path, frame, dict or list of dicts
        The table. Text in it is read as in a file.
    radius : float or "auto", default="auto"
        The rolling ball's radius in the data's units; `inf` gives the convex hull.
    max_points : int, optional
        Cap the base. By default, 2,000 above three columns.
    keep_outliers : bool, default=False
        Remove no row before drawing the base.
    shape : path, optional
        Write the region: .geojson for two columns, .obj or .ply for three.
    update : path or BackgroundBase, optional
        Add the rows to this base. A file is updated in place unless `save` names another. An
        estimator is left as it is, and the result holds the new one.
    **options
        The shared options, such as `ignore`, `output` and `save`, as `outskirts.api` lists them.

    Returns
    -------
    Result
        Its rows are the base rows.

    Examples
    --------
    >>> from outskirts import api
    >>> square = {"x": [0, 4, 2, 4, 0], "y": [0, 0, 2, 4, 4]}
    >>> api.base(square, radius=float("inf"), keep_outliers=True).rows
    {'x': [0, 4, 4, 0], 'y': [0, 0, 4, 4]}
    """
    shared = Options.of("base", options, shape)
    if update is not None:
        choices = max_points, keep_outliers, shared.columns, shared.ignore, shared.scheduler
        if radius != "auto" or any(choices):
            raise InputError("--update uses the model's own columns and settings, and runs here.")
        if not isinstance(update, str | PathLike):
            return _update(copy.copy(update), data, shared, shape)
        with updating(Path(update)):
            return _update(
                Path(update), data, replace(shared, save=shared.save or Path(update)), shape
            )
    radius, cap = _read_radius(radius), max_points or "auto"
    job = _checked(TableRun.open(data, shared, categories=False), shape)
    detector = None if keep_outliers else "auto"
    rows = _CompleteRows(job)
    fitted = _fit(rows, Settings(radius, cap, detector, shared.seed, shared.jobs))

    def make_model() -> Any:
        from outskirts.boundary import BackgroundBase  # Loads scikit-learn, which is slow.

        model = BackgroundBase(radius, detector, cap, random_state=shared.seed)
        return job.with_card(_named(model.adopt(fitted), job))

    output = TableOutput(job.table, rows=rows.positions(fitted.drawn.indices[fitted.drawn.is_base]))
    return _finish(job, fitted, rows, output, make_model, shape)


def _read_radius(radius: float | str) -> float | str:
    try:
        return "auto" if str(radius).lower() == "auto" else float(radius)
    except ValueError:
        raise InputError(f'--radius must be a number, inf or auto, not "{radius}".') from None


def _update(earlier: Any, data: Any, options: Options, shape: File | None) -> Result:
    """Fold a table into a base, or into the one that a file holds."""
    from outskirts.boundary import BackgroundBase

    model, files = as_model(earlier)
    if not isinstance(model, BackgroundBase):
        raise InputError(f"{earlier} holds a {type(model).__name__}; only a base can be updated.")
    if files and options.save and options.save.exists() and options.save.samefile(earlier):
        files = []  # The one input that may be replaced.
    job = _checked(open_for_model(model, data, options, files), shape)
    settings = replace(model.settings(), n_jobs=options.jobs)
    rows, base, earlier_rows = _CompleteRows(job), model.state_, model.state_.n_rows
    for points in rows.chunks():
        base = extend(base, points, settings)
    # The earlier tables are not at hand, so only the model's columns are known.
    output = ColumnsOutput(
        dict(zip(job.names, model.adopt(base).base_points_.T, strict=True)), like=job.table
    )
    model = job.with_card(model.adopt(base), earlier_rows=earlier_rows)
    return _finish(job, base, rows, output, lambda: model, shape, earlier_rows)


def apply_model(model: Any, job: TableRun) -> Result:
    """Tell for each row whether it lies inside the region, and how far outside if not."""
    (region, unit), n_jobs = model.region(), job.options.jobs

    def locate(start: int, chunk: Frame) -> dict[str, Any]:
        points, complete = _complete(chunk)
        distances = np.full(len(chunk), np.nan)
        distances[complete] = unit * region.distance(points, n_jobs)
        inside = np.ma.array((distances == 0).astype(np.int64), mask=~complete)
        return {"inside": inside, "distance": distances}

    added = job.annotate(locate)
    counts = added.counts("inside")
    inside, outside, incomplete = (counts.get(key, 0) for key in (1, 0, None))
    finding = f"{outside:,} of {counted(inside + outside, 'row')} lie outside the base's region."
    details = [f"{counted(incomplete, 'row')} with a missing value got no answer."] * bool(
        incomplete
    )
    farthest = added.top("distance", min(outside, _LISTED_OUTSIDE))[0]
    return job.result(
        finding,
        details,
        {"inside": inside, "outliers": outside, "incomplete": incomplete},
        output=TableOutput(job.table, added=added),
        model=model,
        sections=page("base", job, model, farthest, outside),
    ).deliver(job.options)


@dataclass
class _CompleteRows:
    """A table's rows without a missing value. A base point is a real row, so none is filled in."""

    job: TableRun
    set_aside: list[Indices] = field(default_factory=list)
    gaps: Any = 0  # The number of missing cells in each column.

    def chunks(self) -> Iterator[Floats]:
        table, found = self.job.table, False
        for start, frame in self.job.chunks("Reading rows"):
            points, complete = _complete(frame)
            self.set_aside.append(start + np.flatnonzero(~complete))
            if len(points) < len(frame):
                self.gaps += np.array([np.isnan(column.values).sum() for column in frame.data])
            if len(points):
                found = True
                yield points
        if not found:
            raise InputError(f"Every row of {table.name} has a missing value. {self.advice()}")

    def positions(self, indices: Indices) -> Indices:
        """Turn numbers among the complete rows into positions in the table."""
        skipped = np.concatenate(self.set_aside)
        return indices + np.searchsorted(skipped - np.arange(len(skipped)), indices, side="right")

    def advice(self) -> str:
        worst = int(np.argmax(self.gaps))
        return (
            f'"{self.job.names[worst]}" lacks {self.gaps[worst]:,}; --ignore leaves a column out.'
        )


def _complete(frame: Frame) -> tuple[Floats, Mask]:
    complete = np.logical_and.reduce([~np.isnan(column.values) for column in frame.data])
    return np.asarray(frame if complete.all() else frame.take(complete)), complete


def _checked(job: TableRun, shape: File | None) -> TableRun:
    if shape:
        check_shape_format(Path(shape), len(job.specs))
    return job


def _fit(rows: _CompleteRows, settings: Settings) -> BoundaryState:
    job, width = rows.job, len(rows.job.specs)
    if job.options.scheduler or len(job.table) > min(_HELD_ROWS, _HELD_CELLS // width):
        surveyed = settings.surveyed_rows(len(job.table), width)
        sample = _complete(job.table.frame(job.specs, surveyed))[0]
        if len(sample) < len(surveyed) / 4:  # Few rows are complete, so look for them everywhere.
            step = 1 + len(job.table) * len(sample) // len(surveyed) ** 2
            sample = np.vstack([points[::step].copy() for points in _CompleteRows(job).chunks()])
        return _fit_in_pieces(rows, Survey.of(sample, settings))
    return fit_state(np.concatenate(list(rows.chunks())), settings)


def _fit_in_pieces(rows: _CompleteRows, survey: Survey) -> BoundaryState:
    if address := rows.job.options.scheduler:
        from outskirts.distributed import Workers

        with Workers.at(address) as workers:
            leaves = workers.map(survey.draw, ((points,) for points in rows.chunks()))
            return workers.reduce(survey.merge, leaves)
    return reduce(lambda *states: survey.merge(states), map(survey.draw, rows.chunks()))


def _named(model: Any, job: TableRun) -> Any:
    model.feature_names_in_ = np.array(job.names, dtype=object)
    return model


def _finish(
    job: TableRun,
    base: BoundaryState,
    rows: _CompleteRows,
    output: Output,
    make_model: Callable[[], Any],
    shape: File | None,
    earlier_rows: int = 0,
) -> Result:
    outliers = rows.positions(base.outliers[base.outliers >= earlier_rows] - earlier_rows)
    removed = len(outliers)
    sketch, size = base.drawn, int(base.drawn.is_base.sum())
    if shape:
        write_shape(sketch, Path(shape))
    kept, incomplete = base.n_rows - base.n_outliers, sum(map(len, rows.set_aside))
    finding = f"{counted(size, 'base point')} outline {counted(kept, 'normal row')}"
    finding += f", a compression of {kept / size:,.1f} to 1."
    details = [f"Removed {counted(removed, 'row')} as anomalies ({removed / len(job.table):.1%})."]
    if earlier_rows:
        details.insert(0, f"Added this file to {counted(earlier_rows, 'earlier row')}.")
    if incomplete:
        details.append(f"Set aside {counted(incomplete, 'row')} with a missing value.")
        details[-1] += f" {rows.advice()}" if incomplete > len(job.table) / 5 else ""
    facts = {
        "base_points": size,
        "outliers": removed,
        "incomplete": incomplete,
        "kept": kept,
        "radius": sketch.plan.radius * sketch.plan.unit,
        "dimension": sketch.region.space.rank,
        "volume": sketch.volume,
        "exact": sketch.exact,
        "tolerance": sketch.data_tolerance,
    }
    sections = page("base", job, base, outliers, removed)
    result = job.result(finding, details + _describe(base), facts, output=output, sections=sections)
    return replace(result, make_model=make_model).deliver(job.options)


def _describe(base: BoundaryState) -> list[str]:
    """Say how the region was drawn, and claim only what was proved."""
    sketch, plan = base.drawn, base.drawn.plan
    rank, width = sketch.region.space.rank, len(plan.scale)
    if math.isfinite(plan.radius) and (rank <= 3 or not plan.automatic):
        units = " of each column's spread, chosen automatically" if plan.automatic else ""
        lines = [f"Radius: {plan.radius * plan.unit:.3g}{units}."]
    else:
        hulls = int(sketch.group.max()) + 1
        lines = [f"Region: {f'{hulls} separate convex hulls' if hulls > 1 else 'the convex hull'}."]
    if rank < width:
        lines.append(f"The rows are flat: they span {rank} of {counted(width, 'dimension')}.")
    if rank <= 3:
        lines.append(f"{('Length', 'Area', 'Volume')[rank - 1]}: {sketch.volume:.6g}.")
    if sketch.exact:
        return [*lines, "The base is exact."]
    if not sketch.tolerance:
        return [*lines, "The base is not proved complete: some boundary rows may be missing."]
    spreads = f" ({sketch.tolerance:.3g} on scaled columns)" if plan.automatic else ""
    bound = f"{sketch.data_tolerance * 1.005:.3g}{spreads}"  # Rounding must not lower a bound.
    return [*lines, f"The base is approximate: every normal row is within {bound} of its hull."]
